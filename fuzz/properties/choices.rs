//! An input read as a series of choices, so that a small mutation is a small change of structure.

pub struct Choices<'i>(pub &'i [u8]);

impl Choices<'_> {
    /// Zero once the input has run out.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0.split_off_first().map_or(0, |byte| usize::from(*byte) % limit.max(1))
    }

    pub fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

//! Lists come a page at a time. An answer's `next`, unless null, is the `cursor` for the page after it.

use serde::Deserialize;

use super::problem::Problem;

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "i64")]
pub struct Limit(u16);

impl Default for Limit {
    fn default() -> Self {
        Self(100)
    }
}

impl TryFrom<i64> for Limit {
    type Error = &'static str;
    fn try_from(limit: i64) -> Result<Self, &'static str> {
        u16::try_from(limit).ok().filter(|limit| (1..=500).contains(limit)).map(Self).ok_or("it is 1 to 500")
    }
}

impl Limit {
    /// One more than a page, which tells whether another follows.
    pub fn to_fetch(self) -> u16 {
        self.0 + 1
    }

    /// Cuts what was fetched down to a page, and gives the cursor for the rest.
    pub fn cut<T>(self, items: &mut Vec<T>, cursor: impl FnOnce(&T) -> String) -> Option<String> {
        let has_more = items.len() > self.0.into();
        items.truncate(self.0.into());
        items.last().filter(|_| has_more).map(cursor)
    }
}

pub fn bad_cursor() -> Problem {
    Problem::new(http::StatusCode::BAD_REQUEST, "cursor: pass the `next` of the page before")
}

//! The copy on standard output. It is read back from the files, so a slow reader loses no line and
//! holds up no request.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use super::chore::{Chore, bell};
use crate::audit::{Head, Reader};

pub(super) fn start(folder: &Path, after: Head) -> io::Result<Chore> {
    let mut reader = Reader::new(folder);
    let mut cursor = after.seq;
    let mut failing = false;
    Chore::start("audit-echo", Duration::from_millis(100), bell().1, move || {
        let mut out = BufWriter::with_capacity(64 << 10, io::stdout());
        let copied = reader.copy_lines(&mut cursor, &mut out).and_then(|()| Ok(out.flush()?));
        if let (Err(error), false) = (&copied, failing) {
            tracing::warn!("the audit log cannot be copied to standard output: {error:#}");
        }
        failing = copied.is_err();
    })
}

//! Files in the state folder that are made on first start.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, ensure};
use secrecy::SecretString;

use crate::config::read_text;

pub const PRIVATE: u32 = 0o600;
pub const PUBLIC: u32 = 0o644;

pub fn create(folder: &Path) -> anyhow::Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    created.with_context(|| format!("cannot make the state folder {}", folder.display()))
}

/// Leaves the whole file or none, whenever the process dies.
pub fn write(file: &Path, text: &str, mode: u32) -> anyhow::Result<()> {
    let draft = file.with_added_extension("new");
    let written = || {
        let _ = std::fs::remove_file(&draft);
        let mut opened = OpenOptions::new().write(true).create_new(true).mode(mode).open(&draft)?;
        opened.write_all(text.as_bytes())?;
        opened.sync_all()?;
        std::fs::rename(&draft, file)?;
        file.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
    };
    written().with_context(|| format!("cannot write {}", file.display()))
}

/// Refuses a key that every user of the machine can read.
pub fn read_private(file: &Path) -> anyhow::Result<SecretString> {
    let text = read_text(file)?;
    let is_private = file.metadata()?.permissions().mode() & 0o007 == 0;
    ensure!(is_private, "{0} is open to all users; run: chmod 600 {0}", file.display());
    ensure!(!text.trim().is_empty(), "{} is empty", file.display());
    Ok(text.trim().into())
}

/// The token in `file`, which is made if it is not there.
pub fn token(file: &Path, prefix: &str) -> anyhow::Result<SecretString> {
    if !file.exists() {
        let mut bytes = [0; 24];
        aws_lc_rs::rand::fill(&mut bytes).context("the system gave no random bytes")?;
        write(file, &format!("{prefix}_{}\n", hex::encode(bytes)), PRIVATE)?;
    }
    read_private(file)
}

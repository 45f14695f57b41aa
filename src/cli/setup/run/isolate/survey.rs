//! Walks the user's folders for what must be covered: sockets, stored tokens, and git's settings.
//! It follows no link, since an earlier run may have left one that leads anywhere.

use std::collections::BTreeSet;
use std::fs::{FileType, Metadata};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::view::{Mount, Mounts, View};
use super::{Tokens, git};

const MAX_READ_BYTES: u64 = 256 << 10;
/// Too large to read at each start. They are still searched for sockets.
const BULK: [&str; 5] = ["node_modules", "target", ".venv", "venv", "__pycache__"];
const CREDENTIAL_FILES: [&str; 2] = [".git-credentials", ".netrc"];

pub struct Survey<'a> {
    mounts: Mounts,
    absent: Vec<PathBuf>,
    view: &'a View,
    tokens: &'a Tokens,
    scratch: &'a Path,
}

impl<'a> Survey<'a> {
    /// Gives the covers, and the files that git would obey if they appeared, which no mount can guard.
    pub fn of(
        view: &'a View,
        tokens: &'a Tokens,
        scratch: &'a Path,
    ) -> anyhow::Result<(Mounts, Vec<PathBuf>)> {
        let mut survey = Self { mounts: Mounts::new(), absent: Vec::new(), view, tokens, scratch };
        let mut pending = Vec::new();
        for root in view.to_survey.iter().collect::<BTreeSet<_>>() {
            pending.push((root.clone(), root.symlink_metadata()?.file_type(), false));
        }
        while let Some((path, kind, is_bulk)) = pending.pop() {
            if view.hidden.contains(&path) {
                continue;
            }
            survey.visit(&path, kind, is_bulk).with_context(|| path.display().to_string())?;
            if !kind.is_dir() {
                continue;
            }
            let Ok(entries) = path.read_dir() else {
                survey.mounts.extend(path.exists().then_some((path, Mount::Empty)));
                continue;
            };
            let is_objects = path.ends_with("objects") && git::is_within_git(&path);
            for entry in entries.flatten().filter(|entry| !view.to_survey.contains(&entry.path())) {
                let is_bulk = is_bulk || is_objects || BULK.iter().any(|name| entry.file_name() == *name);
                pending.extend(entry.file_type().map(|kind| (entry.path(), kind, is_bulk)));
            }
        }
        for place in view.hidden.iter().filter(|place| place.exists()) {
            let is_covered = view.hidden.iter().any(|other| other != place && place.starts_with(other));
            if !is_covered && view.mount_over(place).is_some_and(|mount| *mount != Mount::Empty) {
                survey.hide(place)?;
            }
        }
        Ok((survey.mounts, survey.absent))
    }

    fn visit(&mut self, path: &Path, kind: FileType, is_bulk: bool) -> anyhow::Result<()> {
        if kind.is_socket() || kind.is_fifo() {
            // A read-only mount would not keep the command from using it.
            self.mounts.insert(path.to_owned(), Mount::ReadOnly("/dev/null".into()));
        } else if !is_bulk && kind.is_dir() && git::is_git_folder(path) && self.is_guarded(path) {
            self.guard_git_folder(path);
        } else if !is_bulk && kind.is_file() {
            self.clean_file(path)?;
        }
        Ok(())
    }

    fn clean_file(&mut self, file: &Path) -> anyhow::Result<()> {
        if CREDENTIAL_FILES.iter().any(|name| file.ends_with(name)) {
            return self.hide(file);
        }
        if git::is_settings_file(file) {
            let (clean, had_credentials) = git::without_credentials(file)?;
            if had_credentials || self.is_guarded(file) || self.tokens.are_in(&std::fs::read(file)?) {
                self.replace(file, clean.as_bytes())?;
            }
        } else if file.metadata().is_ok_and(|found| found.len() <= MAX_READ_BYTES)
            && let Ok(content) = std::fs::read(file)
            && (self.tokens.are_in(&content) || file.ends_with(".git") && self.is_guarded(file))
        {
            self.replace(file, &content)?;
        }
        Ok(())
    }

    /// The host's git runs what these name.
    fn guard_git_folder(&mut self, folder: &Path) {
        // A mount point cannot be renamed, so no other folder can take its place.
        for pinned in folder.ancestors().take_while(|step| git::is_within_git(step)) {
            if self.is_guarded(pinned) {
                self.mounts.insert(pinned.to_owned(), Mount::Writable);
            }
        }
        for path in git::OBEYED.map(|name| folder.join(name)) {
            match path.symlink_metadata().as_ref().map(Metadata::is_symlink) {
                Ok(false) if self.is_guarded(&path) => {
                    drop(self.mounts.insert(path.clone(), Mount::ReadOnly(path)))
                }
                Ok(_) => {}
                Err(_) => self.absent.push(path),
            }
        }
    }

    /// Writable, and not because `--rw` names it or its git folder.
    fn is_guarded(&self, path: &Path) -> bool {
        let is_opened = |opened: &PathBuf| path.starts_with(opened) && git::is_within_git(opened);
        self.view.mount_over(path) == Some(&Mount::Writable) && !self.view.opened.iter().any(is_opened)
    }

    fn hide(&mut self, path: &Path) -> anyhow::Result<()> {
        if path.is_dir() {
            self.mounts.insert(path.to_owned(), Mount::Empty);
            return Ok(());
        }
        self.replace(path, b"")
    }

    /// Shows a read-only copy, with a placeholder for each token.
    fn replace(&mut self, file: &Path, content: &[u8]) -> anyhow::Result<()> {
        let name = crate::appliance::fingerprint(&format!("{file:?}"));
        let copy = self.scratch.join(hex::encode(name));
        let _ = std::fs::remove_file(&copy);
        std::fs::write(&copy, self.tokens.replaced_in(content))?;
        std::fs::set_permissions(&copy, file.metadata()?.permissions())?;
        self.mounts.insert(file.to_owned(), Mount::ReadOnly(copy));
        Ok(())
    }
}

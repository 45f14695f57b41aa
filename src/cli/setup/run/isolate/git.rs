//! What the sandbox may know of git's settings, and where a clone keeps them.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::Tokens;
use crate::cli::sandbox::Variables;
use crate::cli::setup::host;

/// What, in a git folder, can make git run a program.
pub const OBEYED: [&str; 4] = ["config", "config.worktree", "commondir", "hooks"];
const CARRIED: &str =
    r"^(user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol)|pull\.(rebase|ff)|filter\.lfs\..*)$";

/// The user's own files are not shown, so their harmless settings travel in the environment.
pub fn carried_settings(tokens: &Tokens) -> Variables {
    let mut settings = host::git_settings(&["--get-regexp", CARRIED]).unwrap_or_default();
    settings.retain(|(_, value)| !tokens.are_in(value.as_bytes()));
    // With these, branches need no entry in the clone's read-only settings.
    let untracked = [("push.default", "current"), ("branch.autoSetupMerge", "false")];
    settings.extend(untracked.map(|(key, value)| (key.into(), value.into())));
    settings
}

pub fn is_within_git(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().ends_with(b".git"))
}

pub fn is_git_folder(folder: &Path) -> bool {
    let has = |name| folder.join(name).exists();
    is_within_git(folder) && has("HEAD") && (has("objects") || has("commondir"))
}

pub fn is_settings_file(file: &Path) -> bool {
    (file.ends_with("config") || file.ends_with("config.worktree"))
        && file.parent().is_some_and(is_git_folder)
}

/// The git folders of a linked worktree or a submodule, each with whether it is writable. They
/// count only if they point back, since the command could have written the `.git` file.
pub fn kept_elsewhere(work: &Path) -> Vec<(PathBuf, bool)> {
    let follow = |from: &Path, text: &str| from.join(text.trim()).canonicalize().ok();
    let read = |file: PathBuf| std::fs::read_to_string(file).ok();
    let found = || {
        let own = follow(work, read(work.join(".git"))?.strip_prefix("gitdir:")?)?;
        if let Some(back) = read(own.join("gitdir")) {
            let common = own.parent().filter(|folder| folder.ends_with("worktrees"))?.parent()?.to_owned();
            let data = ["objects", "refs", "logs", "lfs", "reftable"].map(|name| common.join(name));
            let is_folder = |path: &PathBuf| path.symlink_metadata().is_ok_and(|found| found.is_dir());
            let writable = data.into_iter().filter(is_folder).chain([own.clone()]).map(|path| (path, true));
            let points_back = follow(&own, &back)? == work.join(".git") && !work.starts_with(&own);
            return points_back.then(|| [(common, false)].into_iter().chain(writable).collect());
        }
        let back = host::ask("git", &["config", "--file", own.join("config").to_str()?, "core.worktree"])?;
        (follow(&own, &back)? == work && !work.starts_with(&own)).then(|| vec![(own, true)])
    };
    found().unwrap_or_default()
}

/// The file's text with no credential in it, and whether there was one.
pub fn without_credentials(file: &Path) -> anyhow::Result<(String, bool)> {
    let settings = file.to_str().and_then(|file| host::git_settings(&["--list", "--file", file]));
    let settings = settings.context("git is not installed, or cannot read this file")?;
    let clean: Variables = settings.iter().filter_map(|(key, value)| cleaned(key, value)).collect();
    Ok((as_text(&clean), clean != settings))
}

fn cleaned(key: &str, value: &str) -> Option<(String, String)> {
    let (section, name) = (key.split('.').next()?, key.rsplit('.').next()?);
    // `http` holds headers, cookies and proxies, and `url` could undo the rewriting of SSH remotes.
    let is_secret = matches!(section, "credential" | "http" | "url")
        || ["token", "pass", "secret", "proxy"].iter().any(|word| name.contains(word));
    (!is_secret).then(|| (without_user(key), without_user(value)))
}

fn without_user(text: &str) -> String {
    let stripped = || {
        let (scheme, rest) = text.split_once("://").filter(|(scheme, _)| !scheme.ends_with("ssh"))?;
        let user_end = rest.split('/').next()?.rfind('@')?;
        Some(format!("{scheme}://{}", rest.get(user_end + 1..)?))
    };
    stripped().unwrap_or_else(|| text.to_owned())
}

fn as_text(settings: &Variables) -> String {
    let quoted =
        |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    let mut text = String::new();
    for (key, value) in settings {
        let (head, name) = key.rsplit_once('.').unwrap_or_default();
        let head = head
            .split_once('.')
            .map_or(head.to_owned(), |(section, sub)| format!("{section} {}", quoted(sub)));
        let _ = writeln!(text, "[{head}]\n\t{name} = {}", quoted(value));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_all_else_reads_back_the_same() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("config");
        let harmless = "[core]\n bare\n[branch \"a.b/\\\"c\"]\n description = \"x\\ny # \\\\ \"\n\
                        [remote \"ssh\"]\n url = ssh://git@github.com/a/b\n";
        let secret = "# hunter2\n[remote \"origin\"]\n url = https://me:hunter2@github.com/a/b\n\
                      [http \"https://github.com/\"]\n extraheader = hunter2\n[github]\n oauth-token = hunter2\n\
                      [lfs \"https://hunter2@github.com/a\"]\n access = basic\n[credential]\n helper = \"!echo hunter2\"\n";
        let listed = || host::git_settings(&["--list", "--file", file.to_str().unwrap()]).unwrap();

        std::fs::write(&file, harmless).unwrap();
        let (before, (text, had_credentials)) = (listed(), without_credentials(&file).unwrap());
        std::fs::write(&file, text).unwrap();
        assert_eq!((listed(), had_credentials), (before, false));

        std::fs::write(&file, secret).unwrap();
        let (text, had_credentials) = without_credentials(&file).unwrap();
        assert!(
            had_credentials && !text.contains("hunter2") && text.contains("https://github.com/a/b"),
            "{text}"
        );
    }
}

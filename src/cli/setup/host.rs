//! What this machine's own git and gh know.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use crate::config::GitHubHost;
use crate::policy::RepoName;

/// The top of the clone that holds the current folder, or else that folder. git is not asked,
/// since a clone's own settings can name any folder as its top.
pub fn working_folder() -> anyhow::Result<PathBuf> {
    let here = std::env::current_dir().context("cannot find the current folder")?;
    let home = home().unwrap_or_default();
    let mut below_home = here.ancestors().take_while(|folder| !home.starts_with(folder));
    Ok(below_home.find(|folder| folder.join(".git").exists()).unwrap_or(&here).to_owned())
}

pub fn home() -> Option<PathBuf> {
    std::env::home_dir().map(|home| home.canonicalize().unwrap_or(home))
}

pub fn search_path() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect()
}

pub fn is_executable(file: &Path) -> bool {
    file.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

/// From `PATH`, but never from the working folder, where an agent may have left a program.
pub fn program(name: &str) -> Option<PathBuf> {
    let work = working_folder().ok().filter(|work| !home().unwrap_or_default().starts_with(work));
    let is_planted = |file: &PathBuf| {
        let real = file.canonicalize().unwrap_or_default();
        work.as_ref().is_some_and(|work| file.starts_with(work) || real.starts_with(work))
    };
    let files = search_path().into_iter().map(|folder| folder.join(name));
    files.filter(|file| file.is_absolute() && is_executable(file)).find(|file| !is_planted(file))
}

/// What a program prints, if it is installed and succeeds.
pub fn ask(name: &str, arguments: &[&str]) -> Option<String> {
    let output = Command::new(program(name)?).args(arguments).stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// git's settings as keys and values. `selection` is options of `git config`.
pub fn git_settings(selection: &[&str]) -> Option<Vec<(String, String)>> {
    let listing = ask("git", &[&["config", "--null"], selection].concat())?;
    let entries =
        listing.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
    Some(entries.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
}

pub fn origin(github: &GitHubHost) -> anyhow::Result<RepoName> {
    let url = ask("git", &["remote", "get-url", "origin"]);
    repository_at(&url.context("this is not a clone with a remote named origin")?, github)
}

/// No error quotes the URL, which may hold a password.
fn repository_at(url: &str, github: &GitHubHost) -> anyhow::Result<RepoName> {
    let parts = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/'),
        None => url.split_once(':'),
    };
    let (authority, path) = parts.unwrap_or_default();
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    ensure!(github.is_own(&host.to_lowercase()), "this clone's origin is not on {}", github.name());
    path.parse().ok().context("this clone's origin does not end in OWNER/NAME")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_origin_names_a_repository_only_on_github() {
        let read = |url| repository_at(url, &GitHubHost::default()).map(|repo| repo.to_string());
        for url in [
            "git@github.com:Acme/Widgets.git",
            "ssh://git@ssh.github.com:443/acme/widgets",
            "https://user:hunter2@GitHub.com/acme/widgets/",
        ] {
            assert_eq!(read(url).unwrap(), "acme/widgets", "{url}");
        }
        for url in [
            "/srv/acme/widgets",
            "https://github.com:hunter2@other.test/a/b",
            "https://x:hunter2@github.com/a",
        ] {
            assert!(!format!("{:#}", read(url).unwrap_err()).contains("hunter2"), "{url}");
        }
    }
}

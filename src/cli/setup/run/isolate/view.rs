//! Which of the host's files the sandbox has. What is not listed is not there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::{Environment, git};
use crate::cli::one_agent::default_state_dir;
use crate::cli::setup::host;

const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /gnu/store";
/// Not all of /etc, where a machine's credentials are.
const SETTINGS: &str = "alternatives bash.bashrc ca-certificates crypto-policies debian_version fonts group hosts \
    inputrc java* ld.so* locale.alias localtime mime.types nsswitch.conf os-release passwd perl pki/ca-trust \
    pki/tls/certs pki/tls/openssl.cnf protocols python* services shells ssl/certs ssl/openssl.cnf terminfo timezone";
/// Below the home folder. Programs on `PATH` lead into these.
const TOOLCHAINS: &str = ".rustup .pyenv .rbenv .nvm/versions .volta .asdf .sdkman/candidates .local/pipx \
    .local/share/claude .local/share/mise .local/share/pipx .local/share/uv/python .local/share/uv/tools";
/// Below the home folder.
const CREDENTIALS: &str = ".ssh .gnupg .netrc .git-credentials .gitconfig .config/gh .config/git .config/hub \
    .config/github-copilot .cache/git .git-credential-cache .docker .kube .aws .local/share/keyrings";
const NEVER_WHOLE: &str = "/usr /usr/local /etc /var /run /tmp /proc /sys /dev";

#[derive(clap::Args)]
pub struct Shares {
    /// Show a file or folder, read-only; repeat for more
    #[arg(long, value_name = "PATH")]
    ro: Vec<PathBuf>,
    /// Show a file or folder, and let the command change it
    #[arg(long, value_name = "PATH")]
    rw: Vec<PathBuf>,
    /// A home folder that lasts between runs [default: an empty one]
    #[arg(long, value_name = "FOLDER")]
    home: Option<PathBuf>,
}

#[derive(Clone, PartialEq)]
pub enum Mount {
    ReadOnly(PathBuf),
    Writable,
    Link(PathBuf),
    Empty,
}

/// By the path inside. The host's files keep their real paths.
pub type Mounts = BTreeMap<PathBuf, Mount>;

#[derive(Default)]
pub struct View {
    pub mounts: Mounts,
    /// Where the user's own files are, which may hold secrets.
    pub to_survey: Vec<PathBuf>,
    /// Left out even where they lie within what is shown.
    pub hidden: Vec<PathBuf>,
    /// From `--rw`.
    pub opened: Vec<PathBuf>,
    home: PathBuf,
    search_path: Vec<PathBuf>,
}

impl View {
    pub fn new(shares: &Shares, state_dir: &Path, program: &Path) -> anyhow::Result<Self> {
        let own_home = host::home().context("there is no home folder; set HOME")?;
        let mut view =
            Self { hidden: hidden(&own_home, state_dir), home: own_home.clone(), ..Self::default() };
        view.show_system();
        let work = host::working_folder()?;
        view.share(&work, true).context("the working folder")?;
        for (path, is_writable) in git::kept_elsewhere(&work) {
            view.share(&path, is_writable)?;
        }
        for path in &shares.ro {
            view.share(path, false).context("--ro")?;
        }
        for path in &shares.rw {
            let real = view.share(path, true).context("--rw")?;
            view.opened.push(real);
        }
        if let Some(home) = &shares.home {
            crate::appliance::state_folder::create(home).context("--home")?;
            view.home = view.share(home, true).context("--home")?;
        }
        view.show_tools(&own_home, program);
        for scratch in [Path::new("/tmp"), Path::new("/var/tmp"), &view.home] {
            if scratch.parent().is_some() {
                view.mounts.entry(scratch.to_owned()).or_insert(Mount::Empty);
            }
        }
        Ok(view)
    }

    pub fn environment(&self) -> anyhow::Result<Environment> {
        let mut variables = vec![
            ("HOME".into(), self.home.clone().into()),
            ("PATH".into(), std::env::join_paths(&self.search_path)?),
        ];
        variables.extend(rustup_home().map(|folder| ("RUSTUP_HOME".into(), folder.into())));
        Ok(variables)
    }

    /// What the sandbox finds at `path`, or at the nearest folder above it.
    pub fn mount_over(&self, path: &Path) -> Option<&Mount> {
        path.ancestors().find_map(|folder| self.mounts.get(folder))
    }

    fn show_system(&mut self) {
        let in_etc = |pattern: &str| match pattern.strip_suffix('*') {
            None => vec![Path::new("/etc").join(pattern)],
            Some(prefix) => (std::fs::read_dir("/etc").into_iter().flatten().flatten())
                .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
                .map(|entry| entry.path())
                .collect(),
        };
        for path in SYSTEM.split(' ').map(PathBuf::from) {
            if path.exists() {
                self.mounts.insert(path.clone(), path.read_link().map_or(Mount::ReadOnly(path), Mount::Link));
            }
        }
        let settings = SETTINGS.split(' ').flat_map(in_etc).filter(|path| path.exists());
        self.mounts.extend(settings.map(|path| (path.clone(), Mount::ReadOnly(path))));
    }

    /// Gives the real path.
    fn share(&mut self, path: &Path, is_writable: bool) -> anyhow::Result<PathBuf> {
        let real = path.canonicalize().with_context(|| path.display().to_string())?;
        self.check(&real)?;
        self.mounts
            .insert(real.clone(), if is_writable { Mount::Writable } else { Mount::ReadOnly(real.clone()) });
        self.to_survey.push(real.clone());
        Ok(real)
    }

    fn check(&self, real: &Path) -> anyhow::Result<()> {
        let mut wholes = NEVER_WHOLE.split(' ').map(PathBuf::from).chain(host::home());
        if let Some(whole) = wholes.find(|whole| whole.starts_with(real)) {
            bail!("{} would show all of {}; use a project's folder", real.display(), whole.display());
        }
        let is_kernels = ["/proc", "/sys", "/dev"].iter().any(|folder| real.starts_with(folder));
        ensure!(!is_kernels, "{} is the kernel's", real.display());
        if let Some(place) = self.hidden.iter().find(|place| real.starts_with(place)) {
            bail!("{} holds credentials or repogate's state, and is never shown", place.display());
        }
        Ok(())
    }

    /// The folders on `PATH`, what their programs load, and the command itself.
    fn show_tools(&mut self, home: &Path, program: &Path) {
        let toolchains = TOOLCHAINS.split(' ').map(|name| home.join(name));
        for folder in toolchains.chain(rustup_home()).chain(["/home/linuxbrew/.linuxbrew".into()]) {
            self.show_tool(&folder);
        }
        for folder in host::search_path() {
            let shown = self.show_tool(&folder);
            let real = shown.clone().or_else(|| folder.canonicalize().ok().filter(|_| folder.is_absolute()));
            self.search_path.push(real.unwrap_or(folder));
            let Some(shown) = shown else { continue };
            if let Some(prefix) = shown.parent().filter(|_| shown.ends_with("bin")) {
                // A user's own `share` is data rather than programs.
                let is_personal = prefix == home || prefix == home.join(".local");
                for name in ["lib", "lib64", "libexec", "share"] {
                    if !is_personal || name != "share" {
                        self.show_tool(&prefix.join(name));
                    }
                }
            }
            self.to_survey.push(shown);
        }
        let entries =
            self.search_path.iter().flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        let mut programs: Vec<_> = links.map(|link| link.path()).collect();
        programs.push(program.to_owned());
        for file in programs.iter().filter(|file| host::is_executable(file)) {
            let Some(real) = self.show_tool(file) else { continue };
            // A link often leads to another, such as tool/current/bin/tool.
            let step = file.read_link().unwrap_or_else(|_| file.clone());
            if step.is_absolute() && self.mount_over(&step).is_none() {
                self.mounts.insert(step, Mount::Link(real.clone()));
            }
            self.to_survey.push(real);
        }
    }

    /// Gives the real path, if this is what shows it.
    fn show_tool(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok().filter(|real| self.mount_over(real).is_none())?;
        if path.is_relative() || self.check(&real).is_err() || self.leads_through_writable(path) {
            return None;
        }
        self.mounts.insert(real.clone(), Mount::ReadOnly(real.clone()));
        Some(real)
    }

    /// A link that the command could have made must not bring its target in.
    fn leads_through_writable(&self, path: &Path) -> bool {
        path.ancestors().any(|step| {
            let Ok(real) = step.canonicalize() else { return true };
            let onward = step.parent().zip(step.read_link().ok()).map(|(folder, to)| folder.join(to));
            self.mount_over(&real) == Some(&Mount::Writable)
                || onward.is_some_and(|onward| self.leads_through_writable(&onward))
        })
    }
}

fn rustup_home() -> Option<PathBuf> {
    let named = std::env::var_os("RUSTUP_HOME").map(PathBuf::from);
    named.or_else(|| Some(host::home()?.join(".rustup"))).filter(|folder| folder.exists())
}

fn hidden(home: &Path, state_dir: &Path) -> Vec<PathBuf> {
    let named = |name: &str| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let mut places: Vec<_> = CREDENTIALS.split(' ').map(|name| home.join(name)).collect();
    let variables =
        ["GH_CONFIG_DIR", "GIT_CONFIG_GLOBAL", "GNUPGHOME", "NETRC", "SSH_AUTH_SOCK", "XDG_RUNTIME_DIR"];
    places.extend(variables.into_iter().filter_map(named));
    places.extend(
        named("XDG_CONFIG_HOME").iter().flat_map(|folder| ["gh", "git"].map(|name| folder.join(name))),
    );
    places.extend([state_dir.to_owned(), "/usr/local/etc".into()]);
    places.extend(default_state_dir());
    places.into_iter().map(|path| path.canonicalize().unwrap_or(path)).collect()
}

//! `repogate store`. It opens the database itself, and needs no running proxy.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::table::Table;
use crate::appliance::state_folder;
use crate::audit::{Log, Record};
use crate::cli::locate;
use crate::config::Config;
use crate::store::{Age, SQLITE_FILE, Store};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The configuration whose store it is [default: $REPOGATE_CONFIG, repogate.yaml, or that of `serve --repo`]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write the store, as it is at one moment, to a new file; the proxy can go on running
    Backup { file: PathBuf },
    /// Put a backup into the store, without its grants and minted credentials
    Restore {
        file: PathBuf,
        /// Discard the plans and the history that the store holds; its pauses and quarantines stay
        #[arg(long)]
        replace: bool,
    },
    /// Copy the state folder's SQLite store to the PostgreSQL database that `store.url` names
    Move,
}

type Counts = Vec<(&'static str, u64)>;

pub fn run(Args { command, config }: Args) -> anyhow::Result<()> {
    let config = locate::config(config.as_deref(), None)?;
    let counts = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        match command {
            Command::Backup { file } => back_up(&config, &file).await,
            Command::Restore { file, replace } => load(&config, &file, Age::Outdated, replace).await,
            Command::Move => {
                ensure!(config.settings.store.url.is_some(), "set `store.url` to the database to move to");
                load(&config, &config.state_dir().join(SQLITE_FILE), Age::Current, false).await
            }
        }
    })?;
    let mut table = Table::default();
    counts.iter().for_each(|(name, count)| table.field(name, &count.to_string()));
    Ok(table.print()?)
}

async fn back_up(config: &Config, file: &Path) -> anyhow::Result<Counts> {
    ensure!(!file.exists(), "{} exists already; name a new file", file.display());
    let own = config.state_dir().join(SQLITE_FILE);
    ensure!(config.settings.store.url.is_some() || own.exists(), "there is no store at {}", own.display());
    let source = Store::configured(config).await?;
    let file = std::path::absolute(file)?;
    let folder = file.parent().context("name a file")?;
    let scratch =
        tempfile::tempdir_in(folder).with_context(|| format!("cannot write in {}", folder.display()))?;
    let draft = scratch.path().join(SQLITE_FILE);
    let copy = Store::sqlite(&draft).await?;
    let counts = copy.fill_from(&source, Age::Current).await?;
    copy.close().await?;
    std::fs::rename(&draft, &file)?;
    File::open(folder)?.sync_all()?;
    Ok(counts)
}

async fn load(config: &Config, file: &Path, age: Age, replace: bool) -> anyhow::Result<Counts> {
    let state = config.state_dir();
    state_folder::create(&state)?;
    // A running proxy holds the log's lock.
    let log = Log::open(&state.join("audit"), &config.settings.audit).context("stop the proxy first")?;
    let scratch = tempfile::tempdir_in(&state)?;
    let source =
        open_copy(file, scratch.path()).await.with_context(|| format!("cannot use {}", file.display()))?;
    let target = Store::configured(config).await?;
    let mend = if age == Age::Outdated { "add --replace to discard it" } else { "name an empty database" };
    ensure!(replace || target.is_new().await?, "the store already holds state; {mend}");
    let action = if age == Age::Outdated { "store.restored" } else { "store.moved" };
    log.commit(&Record::admin(Timestamp::now(), "command", action, &file.to_string_lossy())).await?;
    let counts = target.fill_from(&source, age).await?;
    target.close().await?;
    Ok(counts)
}

/// Opening brings a store up to date, which must not change the original.
async fn open_copy(file: &Path, folder: &Path) -> anyhow::Result<Store> {
    let copy = folder.join(SQLITE_FILE);
    for (ending, is_needed) in [("", true), ("-wal", false)] {
        let [from, to] = [file, &copy].map(|path| {
            let mut name = path.as_os_str().to_owned();
            name.push(ending);
            PathBuf::from(name)
        });
        if is_needed || from.exists() {
            std::io::copy(&mut File::open(from)?, &mut File::create(to)?)?;
        }
    }
    let store = Store::sqlite(&copy).await.map_err(|error| anyhow::anyhow!("{}", error.root_cause()))?;
    ensure!(!store.is_new().await?, "it holds none of repogate's state");
    Ok(store)
}

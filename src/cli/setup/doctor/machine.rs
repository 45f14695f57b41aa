//! Checks of this machine, and of the store.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use anyhow::{Context, ensure};
use rustix::fs::Access;
use secrecy::ExposeSecret;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, PgConnection};

use super::Finding::{self, Fine, Warning};
use crate::cli::setup::host;
use crate::config::{Config, read_text};
use crate::proxy::Authority;

const CA_NOTICE_DAYS: i64 = 30;
const STORE_TIMEOUT: Duration = Duration::from_secs(10);
const NOT_YET: &str = "will be made at the first start";

pub fn state_folder(config: &Config) -> anyhow::Result<Finding> {
    let folder = config.state_dir();
    let nearest = folder.ancestors().find(|folder| folder.exists()).unwrap_or(&folder);
    ensure!(nearest.is_dir(), "{} is not a folder", nearest.display());
    rustix::fs::access(nearest, Access::WRITE_OK)
        .with_context(|| format!("cannot write to {}", nearest.display()))?;
    Ok(if nearest != folder {
        Fine(NOT_YET.into())
    } else if folder.metadata()?.permissions().mode() & 0o007 != 0 {
        Warning(format!("open to all users; run: chmod 700 {}", folder.display()))
    } else {
        Fine(folder.display().to_string())
    })
}

pub fn authority(config: &Config) -> anyhow::Result<Finding> {
    let (certificate, key) = Authority::files(config);
    if config.settings.ca.is_none() && !certificate.exists() {
        return Ok(Fine(NOT_YET.into()));
    }
    Authority::load(&certificate, &key)?;
    let text = read_text(&certificate)?;
    let mut blocks = x509_parser::pem::Pem::iter_from_buffer(text.as_bytes()).flatten();
    let pem = blocks.find(|block| block.label == "CERTIFICATE").context("the file holds no certificate")?;
    let days = pem.parse_x509()?.validity().time_to_expiration().unwrap_or_default().whole_days();
    Ok(if days < CA_NOTICE_DAYS {
        Warning(format!("expires in {days} days; rotate it"))
    } else {
        Fine(format!("fits its key, and lasts {days} more days"))
    })
}

/// The proxy looks into pushes with it.
pub fn git() -> anyhow::Result<Finding> {
    let said = host::ask("git", &["version"]).context("not on PATH, so pushes will fail")?;
    let version = said.trim_start_matches("git version ");
    let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    ensure!(*numbers >= [2, 39][..], "{version} is too old; pushes need 2.39 or later");
    let helper = host::ask("git", &["--exec-path"]).unwrap_or_default() + "/git-remote-http";
    ensure!(host::is_executable(helper.as_ref()), "{helper} is missing, so pushes will fail");
    Ok(Fine(version.into()))
}

pub fn port(address: SocketAddr) -> anyhow::Result<Finding> {
    match TcpListener::bind(address) {
        Ok(_) => Ok(Fine(format!("{address} is free"))),
        Err(error) if error.kind() == ErrorKind::AddrInUse => {
            Ok(Warning(format!("{address} is in use, which is right only if repogate is running")))
        }
        Err(error) => Err(error).context(format!("cannot open {address}")),
    }
}

/// Not through `Store`, which would migrate the database.
pub async fn store(config: &Config) -> anyhow::Result<Finding> {
    if let Some(source) = &config.settings.store.url {
        let url = config.secret(source)?;
        let connected = tokio::time::timeout(STORE_TIMEOUT, PgConnection::connect(url.expose_secret())).await;
        let mut database = connected.context("PostgreSQL did not answer in time")?.context("PostgreSQL")?;
        let is_standby: bool =
            sqlx::query_scalar("SELECT pg_is_in_recovery()").fetch_one(&mut database).await?;
        ensure!(!is_standby, "store.url leads to a standby, which takes no writes");
        return Ok(Fine("PostgreSQL answers".into()));
    }
    let file = config.state_dir().join("store.sqlite");
    if !file.exists() {
        return Ok(Fine(NOT_YET.into()));
    }
    let checked = async {
        let mut database = SqliteConnectOptions::new().filename(&file).connect().await?;
        let verdict: String = sqlx::query_scalar("PRAGMA quick_check(1)").fetch_one(&mut database).await?;
        database.close().await?;
        ensure!(verdict == "ok", verdict);
        Ok(Fine("SQLite finds it sound".into()))
    };
    checked.await.with_context(|| file.display().to_string())
}

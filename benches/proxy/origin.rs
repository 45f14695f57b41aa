//! nginx in GitHub's place, and the folder and certificates that one workload's processes share.

use std::fmt::Write as _;
use std::fs::{self, Permissions};
use std::io::Write as _;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Context;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use tempfile::TempDir;

use crate::Bench;
use crate::client::page;
use crate::exchange::Exchange;
use crate::process::{Server, free_port, pinned};

pub const GITHUB_HOSTS: [&str; 4] =
    ["api.github.com", "github.com", "codeload.github.com", "uploads.github.com"];

/// Signs for the origin, and for Squid and hudsucker. repogate makes its own.
pub const CA: &str = "ca.pem";
pub const CA_KEY: &str = "ca.key";

const GITHUB_HEADERS: [(&str, &str); 12] = [
    ("Cache-Control", "private, max-age=60, s-maxage=60"),
    ("Vary", "Accept, Authorization, Cookie, X-GitHub-OTP"),
    ("X-OAuth-Scopes", "read:org, repo"),
    ("X-GitHub-Media-Type", "github.v3; format=json"),
    ("X-GitHub-Request-Id", "C6A2:3B1F0E:1A2B3C4:1B2C3D4:67762A5D"),
    ("X-RateLimit-Limit", "5000"),
    ("X-RateLimit-Remaining", "4999"),
    ("X-RateLimit-Reset", "2000000000"),
    ("X-RateLimit-Resource", "core"),
    ("Strict-Transport-Security", "max-age=31536000; includeSubdomains; preload"),
    ("X-Content-Type-Options", "nosniff"),
    ("Content-Security-Policy", "default-src 'none'"),
];

pub struct Origin {
    // Before the folder, so that nginx stops before its files go.
    _nginx: Server,
    folder: TempDir,
    pub port: u16,
    status_port: u16,
}

impl Origin {
    /// Gives each exchange its answer, and passes other paths to the plain HTTP server on `backend`.
    pub async fn start(bench: &Bench, exchanges: &[&Exchange], backend: Option<u16>) -> anyhow::Result<Self> {
        // Started by root, nginx's workers and Squid become other users, who must read this.
        let readable = Permissions::from_mode(0o755);
        let folder = tempfile::Builder::new().prefix("repogate-bench-").permissions(readable).tempdir()?;
        let root = folder.path();
        write_certificates(root)?;
        let mut locations = String::new();
        for (index, exchange) in exchanges.iter().enumerate() {
            locations += &location(root, &format!("answer-{index}"), exchange)?;
        }
        if let Some(port) = backend {
            write!(locations, "location / {{ proxy_pass http://127.0.0.1:{port}; }}")?;
        }
        let (port, status_port) = (free_port()?, free_port()?);
        fs::write(root.join("nginx.conf"), configuration(port, status_port, &locations)?)?;
        let mut command = pinned(&bench.cores.load, "nginx");
        command.arg("-p").arg(root).args(["-c", "nginx.conf", "-e", "stderr"]);
        let nginx = Server::start(command, status_port, root.join("nginx.log")).await;
        Ok(Self { _nginx: nginx.context("nginx (Debian: nginx-light)")?, folder, port, status_port })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Connections accepted so far, this question's own included.
    pub async fn accepted(&self) -> anyhow::Result<u64> {
        let status = page(&format!("127.0.0.1:{}", self.status_port), "/").await?;
        let accepted = status.split_whitespace().skip_while(|word| *word != "requests").nth(1);
        Ok(accepted.context("nginx gave no status")?.parse()?)
    }
}

fn write_certificates(root: &Path) -> anyhow::Result<()> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "repogate benchmark");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
    let ca = CertifiedIssuer::self_signed(params, KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?)?;
    let names: Vec<_> = GITHUB_HOSTS.iter().chain(&["localhost"]).map(ToString::to_string).collect();
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let leaf = CertificateParams::new(names)?.signed_by(&key, &ca)?;
    fs::write(root.join(CA), ca.pem())?;
    fs::write(root.join(CA_KEY), ca.key().serialize_pem())?;
    Ok(fs::write(root.join("origin.pem"), leaf.pem() + &key.serialize_pem())?)
}

fn location(root: &Path, file: &str, exchange: &Exchange) -> anyhow::Result<String> {
    fs::write(root.join(file), &exchange.answer)?;
    if exchange.gzip {
        let packed = fs::File::create(root.join(format!("{file}.gz")))?;
        let mut encoder = flate2::write::GzEncoder::new(packed, flate2::Compression::default());
        encoder.write_all(&exchange.answer)?;
        encoder.finish()?;
    }
    let prefix = exchange.path.split(['{', '?']).next().unwrap_or_default();
    let kind = format!("default_type \"{}\";", exchange.answer_type);
    // A mirror makes nginx read a whole request before it answers; files are otherwise for GET only.
    let posts = exchange.body.as_ref().map(|_| format!("mirror /nothing; error_page 405 =200 /{file};"));
    Ok(format!(
        "location {prefix} {{ {kind} try_files /{file} =404; {} }} location = /{file} {{ internal; {kind} }}\n",
        posts.unwrap_or_default()
    ))
}

fn configuration(port: u16, status_port: u16, locations: &str) -> anyhow::Result<String> {
    let workers = std::thread::available_parallelism()?;
    let headers = GITHUB_HEADERS.map(|(name, value)| format!("add_header {name} \"{value}\";")).concat();
    let scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {kind};"))
        .concat();
    Ok(format!(
        "daemon off; pid nginx.pid; worker_processes {workers};
        events {{ worker_connections 4096; }}
        http {{
            {scratch}
            access_log off; keepalive_requests 1000000000; keepalive_timeout 1h; open_file_cache max=16;
            client_max_body_size 0; client_body_buffer_size 9m; gzip_static on; gzip_proxied any;
            proxy_http_version 1.1; proxy_buffering off; proxy_request_buffering off; proxy_read_timeout 10m;
            server {{
                listen 127.0.0.1:{port} ssl backlog=4096; root .;
                ssl_certificate origin.pem; ssl_certificate_key origin.pem; ssl_protocols TLSv1.3;
                ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
                {headers}
                location = /nothing {{ internal; return 204; }}
                {locations}
            }}
            server {{ listen 127.0.0.1:{status_port}; location / {{ stub_status; }} }}
        }}"
    ))
}

//! HTTP to addresses that the operator chose: a notification's receiver, or an admin port.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use aws_lc_rs::hmac;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use secrecy::{ExposeSecret, SecretString};

/// Trusts `ca_file` beside the system's roots. It follows no redirect and ignores the proxy
/// variables, which may well point at this very program.
pub fn client(url: &reqwest::Url, ca_file: Option<&Path>) -> anyhow::Result<reqwest::Client> {
    let mut roots = rustls::RootCertStore::empty();
    if url.scheme() == "https" {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        roots.add_parsable_certificates(ca_file.map(certificates).transpose()?.unwrap_or_default());
    }
    let tls = rustls::ClientConfig::builder_with_provider(crate::upstream::crypto())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    let builder = reqwest::Client::builder().tls_backend_preconfigured(tls).no_proxy();
    Ok(builder
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(10))
        .build()?)
}

pub fn certificates(file: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let found: Result<Vec<_>, _> =
        CertificateDer::pem_slice_iter(crate::config::read_text(file)?.as_bytes()).collect();
    found
        .ok()
        .filter(|found| !found.is_empty())
        .with_context(|| format!("{} holds no PEM certificate", file.display()))
}

/// As GitHub signs a webhook's body.
pub fn signature(secret: &SecretString, body: &[u8]) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.expose_secret().as_bytes());
    format!("sha256={}", hex::encode(hmac::sign(&key, body)))
}

//! hudsucker as its own `noop` example sets it up: no handler, no log, the default allocator and runtime.

use std::fs::read_to_string;
use std::net::Ipv4Addr;
use std::path::Path;

use hudsucker::Proxy;
use hudsucker::certificate_authority::RcgenAuthority;
use rcgen::{Issuer, KeyPair};
use rustls::crypto::aws_lc_rs::default_provider;

use crate::client::trusting;
use crate::origin::{CA, CA_KEY};

#[tokio::main]
pub async fn serve(port: u16) -> anyhow::Result<()> {
    let issuer =
        Issuer::from_ca_cert_pem(&read_to_string(CA)?, KeyPair::from_pem(&read_to_string(CA_KEY)?)?)?;
    // What `with_rustls_connector` builds, but for the roots: that trusts only public ones.
    let connector = hyper_rustls::HttpsConnectorBuilder::new()
        .with_tls_config(trusting(Path::new(CA), default_provider())?)
        .https_or_http()
        .enable_all_versions()
        .build();
    let proxy = Proxy::builder()
        .with_addr((Ipv4Addr::LOCALHOST, port).into())
        .with_ca(RcgenAuthority::new(issuer, 1_000, default_provider()))
        .with_http_connector(connector)
        .build()?;
    Ok(proxy.start().await?)
}

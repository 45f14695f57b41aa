//! The CA, and the leaf certificates that it signs for intercepted hosts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use quick_cache::sync::Cache;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PublicKeyData,
};
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use secrecy::ExposeSecret;
use time::{Duration, OffsetDateTime};

use crate::appliance::state_folder::{self, PRIVATE, PUBLIC};
use crate::config::{Config, read_text};

const CA_LIFE: Duration = Duration::days(3650);
const LEAF_LIFE: Duration = Duration::days(7);
const LEAF_RENEWAL: Duration = Duration::days(3);
/// A sandbox's clock may be behind ours.
const BACKDATING: Duration = Duration::days(1);
const MAX_LEAVES: usize = 1024;

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    /// The operator's intermediate certificates, which clients need beside a leaf.
    chain: Vec<CertificateDer<'static>>,
    /// Each with the time of its issue.
    leaves: Cache<String, (Arc<ServerConfig>, OffsetDateTime)>,
}

impl Authority {
    /// The certificate that sandboxes must trust, and its key.
    pub fn files(config: &Config) -> (PathBuf, PathBuf) {
        match &config.settings.ca {
            Some(own) => (config.path(&own.cert), config.path(&own.key)),
            None => (config.state_dir().join("ca.pem"), config.state_dir().join("ca.key")),
        }
    }

    /// Makes a CA in the state folder if there is none, and the operator names none.
    pub fn open(config: &Config) -> anyhow::Result<Self> {
        let (certificate, key) = Self::files(config);
        if config.settings.ca.is_none() && !certificate.exists() {
            create(&certificate, &key)?;
        }
        Self::load(&certificate, &key).with_context(|| format!("the CA in {}", certificate.display()))
    }

    pub fn load(certificate: &Path, key: &Path) -> anyhow::Result<Self> {
        let chain: Vec<_> =
            CertificateDer::pem_slice_iter(read_text(certificate)?.as_bytes()).flatten().collect();
        let first = chain.first().context("the file holds no PEM certificate")?;
        let key = read_key(key)?;
        let (_, parsed) = x509_parser::parse_x509_certificate(first)
            .map_err(|_| anyhow!("the certificate is not X.509"))?;
        ensure!(parsed.is_ca(), "the certificate is not a CA's: it needs basicConstraints CA:TRUE");
        ensure!(
            parsed.validity().is_valid(),
            "the certificate is valid only from {} to {}",
            parsed.validity().not_before,
            parsed.validity().not_after
        );
        ensure!(
            *parsed.public_key().subject_public_key.data == *key.der_bytes(),
            "the key does not belong to the certificate"
        );
        let is_root = parsed.subject() == parsed.issuer();
        let issuer = Issuer::from_ca_cert_der(first, key)?;
        Ok(Self { issuer, chain: if is_root { Vec::new() } else { chain }, leaves: Cache::new(MAX_LEAVES) })
    }

    pub(super) fn server_config(&self, host: &str, serves_git: bool) -> anyhow::Result<Arc<ServerConfig>> {
        self.server_config_at(host, serves_git, OffsetDateTime::now_utc())
    }

    fn server_config_at(
        &self,
        host: &str,
        serves_git: bool,
        now: OffsetDateTime,
    ) -> anyhow::Result<Arc<ServerConfig>> {
        self.leaves
            .remove_if(host, |(_, issued)| !(-BACKDATING / 2..LEAF_RENEWAL).contains(&(now - *issued)));
        Ok(self
            .leaves
            .get_or_insert_with(host, || self.issue(host, serves_git, now).map(|leaf| (leaf, now)))?
            .0)
    }

    fn issue(&self, host: &str, serves_git: bool, now: OffsetDateTime) -> anyhow::Result<Arc<ServerConfig>> {
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let mut params = valid_for(LEAF_LIFE, now, crate::text::clipped(host, 64));
        params.subject_alt_names = CertificateParams::new([host.to_owned()])?.subject_alt_names;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let chain = [params.signed_by(&key, &self.issuer)?.into()]
            .into_iter()
            .chain(self.chain.iter().cloned())
            .collect();
        let mut tls = ServerConfig::builder_with_provider(crate::upstream::crypto())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key.into())?;
        tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        if serves_git {
            // With libcurl 7.88, a large push over HTTP/2 can hang when flow control holds back its last piece.
            tls.alpn_protocols.reverse();
        }
        // gh and git are new processes each time, and never resume.
        tls.send_tls13_tickets = 0;
        Ok(Arc::new(tls))
    }
}

fn read_key(file: &Path) -> anyhow::Result<KeyPair> {
    let der = PrivateKeyDer::from_pem_slice(state_folder::read_private(file)?.expose_secret().as_bytes());
    let key = der.ok().and_then(|der| KeyPair::try_from(&der).ok());
    key.with_context(|| {
        format!("{} is not an unencrypted RSA, ECDSA or Ed25519 key in PEM form", file.display())
    })
}

fn valid_for(life: Duration, now: OffsetDateTime, name: &str) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, name);
    (params.not_before, params.not_after) = (now - BACKDATING, now + life);
    params
}

/// A key that is already there is kept, so sandboxes that trust its lost certificate go on working.
fn create(certificate: &Path, key_file: &Path) -> anyhow::Result<()> {
    if !key_file.exists() {
        state_folder::write(
            key_file,
            &KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?.serialize_pem(),
            PRIVATE,
        )?;
    }
    let key = read_key(key_file)?;
    let mark = hex::encode(key.der_bytes().get(1..5).unwrap_or_default());
    let mut params = valid_for(CA_LIFE, OffsetDateTime::now_utc(), &format!("repogate CA {mark}"));
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    state_folder::write(certificate, &params.self_signed(&key)?.pem(), PUBLIC)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leaf_is_kept_and_then_renewed_before_it_expires() {
        let folder = tempfile::tempdir().unwrap();
        let (certificate, key) = (folder.path().join("ca.pem"), folder.path().join("ca.key"));
        create(&certificate, &key).unwrap();
        let (authority, now) = (Authority::load(&certificate, &key).unwrap(), OffsetDateTime::now_utc());
        let leaf = |days| authority.server_config_at("github.com", true, now + Duration::days(days)).unwrap();
        let first = leaf(0);
        assert!(Arc::ptr_eq(&first, &leaf(2)));
        let second = leaf(4);
        assert!(!Arc::ptr_eq(&first, &second));
        assert!(
            !Arc::ptr_eq(&second, &leaf(0)),
            "a clock that jumps back must not meet a leaf from the future"
        );
    }
}

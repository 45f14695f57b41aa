//! Storage URLs that an allowed answer has just given an agent. They name no repository, and anyone
//! can own a storage host, so nothing else on those hosts is reachable.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::request::Parts;
use http::{HeaderMap, Method, Uri};
use jiff::Timestamp;
use quick_cache::sync::Cache;

use super::exchange::Exchange;
use crate::appliance::{Ledger, SharedPermit};
use crate::config::HostPort;
use crate::policy::{Access, Agent};
use crate::resolve::host_access;
use crate::screen::LfsLink;

/// As long as GitHub's own archive links last.
const REDIRECT_LIFE_S: u64 = 300;
const MAX_LINKS: usize = 20_000;

pub struct Link {
    /// What the request that gave the link was allowed. It is judged again when the link is used.
    pub accesses: Vec<Access>,
    /// Exactly as GitHub signed it.
    pub uri: Uri,
    pub headers: HeaderMap,
}

/// A link as it goes to other replicas: its accesses, URL and headers.
type Written = (Vec<Access>, String, Vec<(String, String)>);

/// Each entry has the time at which it expires.
pub struct SignedUrls {
    links: Cache<String, (Arc<Link>, Instant)>,
    /// For each agent and host, by its last link there.
    hosts: Cache<String, Instant>,
}

impl Default for SignedUrls {
    fn default() -> Self {
        Self { links: Cache::new(MAX_LINKS), hosts: Cache::new(MAX_LINKS) }
    }
}

impl SignedUrls {
    pub fn open_redirect(&self, exchange: &Exchange, agent: &Agent, url: &str) {
        let link =
            LfsLink { method: Method::GET, url: url.into(), headers: Vec::new(), seconds: REDIRECT_LIFE_S };
        self.open(exchange, agent, vec![link]);
    }

    pub fn open(&self, exchange: &Exchange, agent: &Agent, links: Vec<LfsLink>) {
        let (ledger, mut shared) = (replicas(exchange), Vec::new());
        for LfsLink { method, url, headers, seconds } in links {
            let written = (exchange.accesses.clone(), url, headers);
            let Some((link, target)) = Link::read(&written) else { continue };
            let life = Duration::from_secs(seconds);
            let (host, expiry) = (host_key(agent, &target), Instant::now() + life);
            let key = link_key(&host, &method, &link.uri);
            if ledger.is_some()
                && let (Ok(expires_at), Ok(document)) =
                    (Timestamp::now().checked_add(life), serde_json::to_string(&written))
            {
                shared.push(SharedPermit { key: key.clone(), expires_at, document });
                shared.push(SharedPermit { key: host.clone(), expires_at, document: String::new() });
            }
            self.links.insert(key, (Arc::new(link), expiry));
            let latest = self.hosts.get(&host).map_or(expiry, |other| other.max(expiry));
            self.hosts.insert(host, latest);
        }
        if let Some(ledger) = ledger.filter(|_| !shared.is_empty()) {
            ledger.share(shared);
        }
    }

    pub async fn opens(&self, exchange: &Exchange, agent: &Agent, target: &HostPort) -> bool {
        let key = host_key(agent, target);
        let access = || Access::host(&target.host, target.port);
        self.hosts.get(&key).is_some_and(|expiry| Instant::now() < expiry)
            || from_elsewhere(exchange, key, || exchange.decide(agent, &[access()]).is_err()).await.is_some()
    }

    pub async fn find(
        &self,
        exchange: &Exchange,
        agent: &Agent,
        target: &HostPort,
        head: &Parts,
    ) -> Option<Arc<Link>> {
        if !exchange.session.is_tls {
            return None;
        }
        let method = if head.method == Method::HEAD { &Method::GET } else { &head.method };
        let key = link_key(&host_key(agent, target), method, &head.uri);
        if let Some((link, _)) = self.links.get(&key).filter(|(_, expiry)| Instant::now() < *expiry) {
            return Some(link);
        }
        let access = || host_access(&target.host, target.port, true, &head.method, head.uri.path());
        let is_refused =
            || exchange.live.api.host.owns(&target.host) || exchange.decide(agent, &[access()]).is_err();
        let permit = from_elsewhere(exchange, key, is_refused).await?;
        Link::read(&serde_json::from_str(&permit.document).ok()?).map(|(link, _)| Arc::new(link))
    }
}

impl Link {
    fn read((accesses, url, headers): &Written) -> Option<(Self, HostPort)> {
        let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("https"))?;
        let target = HostPort::from_authority(uri.authority()?, Some(443))?;
        let headers =
            headers.iter().filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)));
        Some((Self { accesses: accesses.clone(), uri, headers: headers.collect() }, target))
    }
}

fn replicas(exchange: &Exchange) -> Option<&Arc<dyn Ledger>> {
    exchange.appliance().ledger.get().filter(|ledger| ledger.has_replicas())
}

/// Only a request that would otherwise be refused waits for what another replica may have given.
async fn from_elsewhere(
    exchange: &Exchange,
    key: String,
    is_refused: impl FnOnce() -> bool,
) -> Option<SharedPermit> {
    replicas(exchange).filter(|_| is_refused())?.shared(key).await
}

/// Neither an agent's name nor a host has a space.
fn host_key(agent: &Agent, target: &HostPort) -> String {
    format!("{} {target}", agent.name)
}

/// The path and query are decoded, since clients re-encode them.
fn link_key(host_key: &str, method: &Method, uri: &Uri) -> String {
    let rest = uri.path_and_query().map_or("", |rest| rest.as_str());
    let rest: Vec<u8> = percent_encoding::percent_decode_str(rest).collect();
    format!("{host_key} {method} {}", rest.escape_ascii())
}

//! Storage URLs that an allowed answer has just given an agent. They name no repository, and anyone
//! can own a storage host, so nothing else on those hosts is reachable.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::request::Parts;
use http::{HeaderMap, Method, Uri};
use quick_cache::sync::Cache;

use crate::config::HostPort;
use crate::policy::Access;
use crate::screen::LfsLink;

/// As long as GitHub's own archive links last.
const REDIRECT_LIFE: Duration = Duration::from_secs(300);
const LFS_LIFE: Duration = Duration::from_secs(900);
const LONGEST_LFS_LIFE: Duration = Duration::from_secs(3600);
const MAX_LINKS: usize = 20_000;

pub struct Link {
    /// What the request that gave the link was allowed. It is judged again when the link is used.
    pub accesses: Vec<Access>,
    /// Exactly as GitHub signed it.
    pub uri: Uri,
    pub headers: HeaderMap,
    expiry: Instant,
}

/// The agent, the host, the method, and the path and query decoded, since clients re-encode them.
type Key = (String, HostPort, Method, Vec<u8>);

pub struct SignedUrls {
    links: Cache<Key, Arc<Link>>,
    /// When the agent's last link on each host expires.
    hosts: Cache<(String, HostPort), Instant>,
}

impl Default for SignedUrls {
    fn default() -> Self {
        Self { links: Cache::new(MAX_LINKS), hosts: Cache::new(MAX_LINKS) }
    }
}

impl SignedUrls {
    pub fn open_redirect(&self, agent: &str, url: &str, accesses: &[Access]) {
        self.open(agent, Method::GET, url, HeaderMap::new(), REDIRECT_LIFE, accesses);
    }

    pub fn open_lfs(&self, agent: &str, links: Vec<LfsLink>, accesses: &[Access]) {
        for link in links {
            let headers = link
                .headers
                .iter()
                .filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)))
                .collect();
            let life = link.seconds.map_or(LFS_LIFE, Duration::from_secs).min(LONGEST_LFS_LIFE);
            self.open(agent, link.method, &link.url, headers, life, accesses);
        }
    }

    fn open(
        &self,
        agent: &str,
        method: Method,
        url: &str,
        headers: HeaderMap,
        life: Duration,
        accesses: &[Access],
    ) -> Option<()> {
        let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("https"))?;
        let host = (agent.to_owned(), HostPort::from_authority(uri.authority()?, Some(443))?);
        let expiry = Instant::now() + life;
        let link = Link { accesses: accesses.to_vec(), uri, headers, expiry };
        self.links.insert(key(agent, &host.1, &method, &link.uri), Arc::new(link));
        let latest = self.hosts.get(&host).map_or(expiry, |other| other.max(expiry));
        self.hosts.insert(host, latest);
        Some(())
    }

    pub fn opens(&self, agent: &str, target: &HostPort) -> bool {
        self.hosts.get(&(agent.to_owned(), target.clone())).is_some_and(|expiry| Instant::now() < expiry)
    }

    pub fn find(&self, agent: &str, target: &HostPort, head: &Parts) -> Option<Arc<Link>> {
        let method = if head.method == Method::HEAD { &Method::GET } else { &head.method };
        self.links.get(&key(agent, target, method, &head.uri)).filter(|link| Instant::now() < link.expiry)
    }
}

fn key(agent: &str, target: &HostPort, method: &Method, uri: &Uri) -> Key {
    let rest = uri.path_and_query().map_or("", |rest| rest.as_str());
    (agent.to_owned(), target.clone(), method.clone(), percent_encoding::percent_decode_str(rest).collect())
}

//! Which of GitHub's services a host name and path lead to.

use serde::Serialize;

use super::AGENT_API_HOST;
use crate::policy::{Denial, Reason};

/// Domains that are GitHub's on any deployment. `hosts` cannot open them.
const GITHUB_DOMAINS: [&str; 5] =
    ["github.com", "githubusercontent.com", "githubcopilot.com", "ghe.com", "github.dev"];

/// `github.host`: github.com, a `*.ghe.com` tenant or an Enterprise Server.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct GitHubHost(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Api,
    Uploads,
    /// git, LFS and downloads.
    Web,
    /// Raw files and archives, under `/{owner}/{repo}/`.
    Files,
    Copilot,
    /// GitHub's, and reachable only at a signed URL, if at all.
    Closed,
}

/// Where a request is bound for.
pub enum Bound<'p> {
    AgentApi,
    /// With the path as that service sees it.
    GitHub(Site, &'p str),
    Elsewhere,
}

impl Default for GitHubHost {
    fn default() -> Self {
        Self("github.com".into())
    }
}

impl GitHubHost {
    pub fn name(&self) -> &str {
        &self.0
    }

    /// An Enterprise Server keeps its API under `/api` on its one host.
    pub fn is_server(&self) -> bool {
        self.0 != "github.com" && !self.0.ends_with(".ghe.com")
    }

    pub fn api_host(&self) -> String {
        if self.is_server() { self.0.clone() } else { format!("api.{}", self.0) }
    }

    pub fn rest_prefix(&self) -> &'static str {
        if self.is_server() { "/api/v3" } else { "" }
    }

    pub fn graphql_path(&self) -> &'static str {
        if self.is_server() { "/api/graphql" } else { "/graphql" }
    }

    /// The configured host, or a name under it.
    pub fn is_own(&self, host: &str) -> bool {
        subdomain(host, &self.0).is_some()
    }

    /// Any host of GitHub's, on this deployment or another.
    pub fn owns(&self, host: &str) -> bool {
        self.locate(host, "/").is_some()
    }

    pub fn bound<'p>(&self, host: &str, port: u16, is_tls: bool, path: &'p str) -> Result<Bound<'p>, Denial> {
        match self.locate(host, path) {
            _ if host == AGENT_API_HOST => Ok(Bound::AgentApi),
            None => Ok(Bound::Elsewhere),
            Some((site, path)) if is_tls && port == 443 => Ok(Bound::GitHub(site, path)),
            Some(_) => Err(Denial::new(
                Reason::HostNotAllowed,
                "GitHub's hosts are served only over HTTPS, on port 443",
            )),
        }
    }

    /// The service, and the path as that service sees it. Nothing, if the host is not GitHub's.
    pub fn locate<'p>(&self, host: &str, path: &'p str) -> Option<(Site, &'p str)> {
        let site = match subdomain(host, &self.0) {
            Some("") if self.is_server() => return Some(on_server(path)),
            Some("") => Site::Web,
            Some("api") if !self.is_server() => Site::Api,
            Some("uploads") => Site::Uploads,
            Some("raw" | "codeload") => Site::Files,
            Some("copilot-api") => Site::Copilot,
            Some(_) => Site::Closed,
            None if self.0 == "github.com" && host == "raw.githubusercontent.com" => Site::Files,
            None if self.0 == "github.com" && subdomain(host, "githubcopilot.com").is_some() => Site::Copilot,
            None if is_githubs(host) => Site::Closed,
            None => return None,
        };
        Some((site, path))
    }
}

fn on_server(path: &str) -> (Site, &str) {
    if path == "/api/graphql" {
        return (Site::Api, "/graphql");
    }
    let under = |prefix| path.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with('/'));
    [
        ("/api/v3", Site::Api),
        ("/api/uploads", Site::Uploads),
        ("/api", Site::Closed),
        ("/raw", Site::Files),
        ("/codeload", Site::Files),
    ]
    .into_iter()
    .find_map(|(prefix, site)| Some((site, under(prefix)?)))
    .unwrap_or((Site::Web, path))
}

fn is_githubs(host: &str) -> bool {
    GITHUB_DOMAINS.iter().any(|domain| subdomain(host, domain).is_some())
        || host == "github-cloud.s3.amazonaws.com"
        || subdomain(host, "blob.core.windows.net")
            .is_some_and(|account| account.starts_with("productionresults"))
}

/// What stands before `domain`: empty for the domain itself.
fn subdomain<'h>(host: &'h str, domain: &str) -> Option<&'h str> {
    host.strip_suffix(domain)
        .and_then(|lead| if lead.is_empty() { Some(lead) } else { lead.strip_suffix('.') })
}

impl std::str::FromStr for GitHubHost {
    type Err = String;
    fn from_str(typed: &str) -> Result<Self, String> {
        let lowered = typed.trim().to_ascii_lowercase();
        let name = lowered.trim_start_matches("https://").trim_end_matches(['/', '.']);
        let is_service = name.starts_with("api.") && is_githubs(name) || name.ends_with(".github.com");
        if is_service || rustls::pki_types::DnsName::try_from(name).is_err() {
            return Err(format!(
                "{typed:?} is not GitHub's host: write github.com, NAME.ghe.com or your server's name"
            ));
        }
        Ok(Self(name.to_owned()))
    }
}

crate::text::deserialize_by_parsing!(GitHubHost);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_deployment_finds_its_api() {
        let locate = |github: &str, host, path| github.parse::<GitHubHost>().unwrap().locate(host, path);
        assert_eq!(locate("github.com", "api.github.com", "/user"), Some((Site::Api, "/user")));
        assert_eq!(locate("acme.ghe.com", "api.acme.ghe.com", "/user"), Some((Site::Api, "/user")));
        assert_eq!(locate("git.example", "git.example", "/api/v3/user"), Some((Site::Api, "/user")));
        assert_eq!(locate("git.example", "git.example", "/api/graphql"), Some((Site::Api, "/graphql")));
        assert_eq!(locate("git.example", "git.example", "/apis/x.git"), Some((Site::Web, "/apis/x.git")));
        assert_eq!(locate("git.example", "api.github.com", "/user"), Some((Site::Closed, "/user")));
        assert_eq!(locate("acme.ghe.com", "api.other.ghe.com", "/"), Some((Site::Closed, "/")));
        assert_eq!(locate("github.com", "notgithub.com", "/"), None);
    }
}

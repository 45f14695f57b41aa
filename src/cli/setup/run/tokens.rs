//! The real GitHub tokens: the one for the proxy, and all that must stay out of the sandbox.

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine;
use secrecy::SecretString;

use super::host;
use crate::cli::sandbox::PLACEHOLDER;
use crate::config::GitHubHost;

const USUAL: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const FOR_SERVERS: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const OTHERS: [&str; 2] = ["COPILOT_GITHUB_TOKEN", "GITHUB_PERSONAL_ACCESS_TOKEN"];
/// A shorter one could turn up in ordinary text.
const SHORTEST: usize = 8;

pub struct Tokens {
    pub for_proxy: Option<SecretString>,
    spellings: AhoCorasick,
}

impl Tokens {
    pub fn find(github: &GitHubHost) -> anyhow::Result<Self> {
        let read =
            |name: &str| Some(std::env::var(name).ok()?.trim().to_owned()).filter(|text| !text.is_empty());
        let preferred = FOR_SERVERS.into_iter().filter(|_| github.is_server()).chain(USUAL).find_map(read);
        let stored = || host::ask("gh", &["auth", "token", "--hostname", github.name()]);
        let for_proxy = preferred.or_else(stored).filter(|token| !token.is_empty());

        let all =
            [USUAL, FOR_SERVERS, OTHERS].into_iter().flatten().filter_map(read).chain(for_proxy.clone());
        let spellings =
            all.filter(|token| token.len() >= SHORTEST && token != PLACEHOLDER).flat_map(|token| {
                [base64::engine::general_purpose::STANDARD.encode(format!("x-access-token:{token}")), token]
            });
        let spellings = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings)?;
        Ok(Self { for_proxy: for_proxy.map(Into::into), spellings })
    }

    pub fn are_in(&self, text: &[u8]) -> bool {
        self.spellings.is_match(text)
    }

    pub fn replaced_in(&self, text: &[u8]) -> Vec<u8> {
        self.spellings.replace_all_bytes(text, &vec![PLACEHOLDER; self.spellings.patterns_len()])
    }
}

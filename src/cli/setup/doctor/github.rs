//! Checks that ask GitHub: whether it can be reached, and what each credential can do.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use http::{HeaderValue, StatusCode};
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::Finding::{self, Fine, Warning};
use super::{Report, width};
use crate::config::{Config, SecretSource};
use crate::github::{Api, Authorization, Credential};
use crate::policy::{Access, Action, Agent, RepoName};

/// For each credential.
const MAX_REPOSITORIES_TRIED: usize = 50;

pub async fn check(config: &Config, report: &mut Report) {
    let api = match reach(config).await {
        Ok(api) => api,
        Err(error) => return report.add("upstream", Err(error)),
    };
    report.add("upstream", Ok(Fine(format!("{} answers, with a trusted certificate", api.host.api_host()))));
    for (key, (source, agents)) in holders(config) {
        // One that cannot be read has been reported already.
        if source.is_some_and(|source| config.secret(source).is_err()) {
            continue;
        }
        if let Err(error) = credential(config, &api, (&key, source), &agents, report).await {
            report.add(&key, Err(error));
        }
    }
}

async fn reach(config: &Config) -> anyhow::Result<Api> {
    let api = Api::new(config)?;
    let status = api.get("/rate_limit", None).await?.status();
    ensure!(!status.is_server_error(), "GitHub answered {status}");
    Ok(api)
}

/// Each token's key, with the agents that use it. There is no token for an App, or for nobody.
fn holders(config: &Config) -> BTreeMap<String, (Option<&SecretSource>, Vec<&Agent>)> {
    let settings = &config.settings;
    let mut holders = BTreeMap::new();
    for (agent, (name, own)) in config.policy.agents.values().zip(&settings.agents) {
        let (key, source) = match (&own.token, &settings.defaults.token) {
            (Some(token), _) => (format!("agents.{name}.token"), Some(token)),
            (_, Some(token)) => ("defaults.token".into(), Some(token)),
            _ if settings.github.app.is_some() => ("github.app".into(), None),
            _ => ("github.token".into(), settings.github.token.as_ref()),
        };
        holders.entry(key).or_insert((source, Vec::new())).1.push(&**agent);
    }
    holders
}

async fn credential(
    config: &Config,
    api: &Api,
    (key, token): (&str, Option<&SecretSource>),
    agents: &[&Agent],
    report: &mut Report,
) -> anyhow::Result<()> {
    let credential = match (token, &config.settings.github.app) {
        (Some(source), _) => {
            let token = config.secret(source)?;
            for finding in token_width(api, Authorization::new(token.expose_secret())?.api, agents).await? {
                report.add(key, Ok(finding));
            }
            Credential::token(&token)?
        }
        (None, Some(app)) => Credential::app(&app.id, &config.secret(&app.private_key)?)?,
        (None, None) => {
            report.add(key, Ok(Warning("not set, so requests go to GitHub anonymously".into())));
            return Ok(());
        }
    };
    let named = agents.iter().flat_map(|agent| {
        let patterns = agent.repos.listed().iter().chain(agent.read_repos.listed());
        patterns.filter_map(move |pattern| Some((RepoName::exact(pattern.as_str())?, *agent)))
    });
    for (repo, agent) in named.collect::<BTreeMap<_, _>>().into_iter().take(MAX_REPOSITORIES_TRIED) {
        report.add(key, repository(api, &credential, agent, &repo).await.context(repo));
    }
    Ok(())
}

async fn token_width(api: &Api, token: HeaderValue, agents: &[&Agent]) -> anyhow::Result<Vec<Finding>> {
    #[derive(Deserialize)]
    struct Listed {
        full_name: String,
    }
    let answer = api.get("/user/repos?visibility=private&per_page=100", Some(token)).await?;
    ensure!(
        answer.status() != StatusCode::UNAUTHORIZED,
        "GitHub refuses it: it is wrong, expired or revoked"
    );
    let Ok(listed) = serde_json::from_slice::<Vec<Listed>>(answer.body()) else {
        let status = answer.status();
        return Ok(vec![Warning(format!(
            "GitHub would not list its repositories ({status}), so its width is unknown"
        ))]);
    };
    let text = |name| answer.headers().get(name).and_then(|value| value.to_str().ok());
    let reached: Vec<_> = listed.iter().filter_map(|repo| RepoName::exact(&repo.full_name)).collect();
    let is_partial = text("link").is_some_and(|links| links.contains(r#"rel="next""#));
    let mut findings = vec![width::of_repositories(&reached, is_partial, agents)];
    findings.extend(text("x-oauth-scopes").map(|scopes| width::of_scopes(scopes, agents)));
    Ok(findings)
}

async fn repository(
    api: &Api,
    credential: &Credential,
    agent: &Agent,
    repo: &RepoName,
) -> anyhow::Result<Finding> {
    let read = [Access::new(repo.clone(), Action::RepoRead)];
    let token = credential.header(api, agent, &read, |forms| &forms.api).await?;
    let answer = api.get(&format!("/repos/{repo}"), token).await?;
    let status = answer.status();
    ensure!(!status.is_redirection(), "it was renamed or moved; put its new name in the policy");
    ensure!(status.is_success(), "GitHub answered {status}; check the name, and the credential's access");
    Ok(Fine(format!("reads {repo}")))
}

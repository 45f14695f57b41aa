//! Whoever holds one login's secret must not thereby hold an operator's.

use anyhow::bail;
use secrecy::{ExposeSecret, SecretString};

/// The key of the token in the state folder.
const ROOT_KEY: &str = "admin.token";

/// `secrets` have the keys that [`super::Config::secret_sources`] gives. `root` is the state folder's token.
pub fn check_logins<'s>(
    secrets: impl IntoIterator<Item = (&'s String, &'s SecretString)>,
    root: Option<&'s SecretString>,
) -> anyhow::Result<()> {
    let is_admin = |key: &str| key.starts_with(ROOT_KEY);
    let mut logins: Vec<_> = (secrets.into_iter().map(|(key, secret)| (key.as_str(), secret)))
        .filter(|(key, _)| is_admin(key) || key.starts_with("agents.") && key.ends_with(".secret"))
        .chain(root.map(|root| (ROOT_KEY, root)))
        .map(|(key, secret)| (secret.expose_secret(), key))
        .collect();
    // Of the keys with one secret, an admin's comes first.
    logins.sort_unstable();
    for pair in logins.windows(2) {
        if let [(secret, key), (same, other)] = pair
            && secret == same
            && is_admin(key)
        {
            bail!("{key} and {other} have the same secret; give each its own");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(keys: [&str; 2], root: &str) -> Result<(), String> {
        let (keys, secret) = (keys.map(String::from), "shared".into());
        check_logins(keys.iter().map(|key| (key, &secret)), Some(&root.into()))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn an_admin_token_shares_its_secret_with_no_other_login() {
        let (ann, worker) = ("admin.tokens.ann.secret", "agents.worker.secret");
        for (keys, root, named) in [
            ([worker, ann], "own", [ann, worker]),
            (["admin.tokens.bob.secret", ann], "own", [ann, "admin.tokens.bob.secret"]),
            ([ann, "github.token"], "shared", [ROOT_KEY, ann]),
            ([worker, "github.token"], "shared", [ROOT_KEY, worker]),
        ] {
            assert!(check(keys, root).unwrap_err().starts_with(&named.join(" and ")), "{keys:?}");
        }
        assert_eq!(check([worker, "agents.other.secret"], "own"), Ok(()));
    }
}

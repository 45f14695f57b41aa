//! Grants and minted credentials. A row lasts until it is spent, revoked or swept away after its end.

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sqlx::{query, query_scalar};

use super::{Change, Link, Reader, Result, parsed};
use crate::audit::Id;
use crate::plans::Signature;
use crate::policy::{Access, Narrowing};

/// Something that one agent was given for a time.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pass<T> {
    pub id: String,
    pub agent: String,
    pub expires_at: Timestamp,
    pub given: Signature,
    pub terms: T,
}

pub trait Terms: Serialize + DeserializeOwned + Send + Sync {
    const KIND: &'static str;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GrantTerms {
    pub denial: Id,
    pub accesses: Vec<Access>,
    pub credential: Option<String>,
    pub once: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CredentialTerms {
    /// The SHA-256 of the secret, which itself is kept nowhere.
    pub fingerprint: [u8; 32],
    pub narrowing: Narrowing,
}

impl Terms for GrantTerms {
    const KIND: &'static str = "grant";
}

impl Terms for CredentialTerms {
    const KIND: &'static str = "credential";
}

impl<C: Link> Reader<C> {
    /// Those that still hold at `now`.
    pub async fn passes<T: Terms>(&mut self, now: Timestamp) -> Result<Vec<Pass<T>>> {
        let select = query_scalar("SELECT document FROM passes WHERE kind = $1 AND expires > $2");
        parsed(select.bind(T::KIND).bind(now.as_millisecond()).fetch_all(&mut *self.0).await?)
    }

    pub async fn pass<T: Terms>(&mut self, id: &str) -> Result<Option<Pass<T>>> {
        let select = query_scalar("SELECT document FROM passes WHERE kind = $1 AND id = $2");
        Ok(parsed(select.bind(T::KIND).bind(id).fetch_all(&mut *self.0).await?)?.pop())
    }

    pub async fn expired<T: Terms>(&mut self, now: Timestamp, limit: u16) -> Result<Vec<Pass<T>>> {
        let select = query_scalar("SELECT document FROM passes WHERE kind = $1 AND expires <= $2 LIMIT $3");
        let select = select.bind(T::KIND).bind(now.as_millisecond()).bind(i64::from(limit));
        parsed(select.fetch_all(&mut *self.0).await?)
    }
}

impl Change {
    pub async fn give<T: Terms>(&mut self, pass: &Pass<T>) -> Result<()> {
        let insert = query("INSERT INTO passes VALUES ($1, $2, $3, $4)").bind(T::KIND).bind(&pass.id);
        let insert = insert.bind(pass.expires_at.as_millisecond()).bind(serde_json::to_string(pass)?);
        insert.execute(self.link()).await?;
        self.touched.passes.insert((T::KIND.into(), pass.id.clone()));
        Ok(())
    }

    /// Removes the pass, and gives it if it was there.
    pub async fn take_back<T: Terms>(&mut self, id: &str) -> Result<Option<Pass<T>>> {
        // PostgreSQL would fail on a NUL, which no id has.
        let delete = query_scalar("DELETE FROM passes WHERE kind = $1 AND id = $2 RETURNING document");
        let delete = delete.bind(T::KIND).bind(id.replace('\0', " "));
        let taken: Option<Pass<T>> = parsed(delete.fetch_all(self.link()).await?)?.pop();
        self.touched.passes.extend(taken.as_ref().map(|pass| (T::KIND.into(), pass.id.clone())));
        Ok(taken)
    }
}

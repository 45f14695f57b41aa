//! Reading from the store what changes have touched.

use foldhash::HashSet;
use jiff::Timestamp;

use crate::policy::gate::Claim;
use crate::store::{CredentialTerms, GrantTerms, Link, Pass, Pauses, Reader, Result, Terms, Touched};

/// Past this many, one query for all is quicker than one for each.
const MAX_READ_SINGLY: usize = 500;

/// An id, and its pass unless that is gone.
pub type Update<T> = (String, Option<Pass<T>>);

pub struct News {
    /// What is not here is gone.
    pub is_whole: bool,
    pub pauses: Option<Pauses>,
    /// Those of which `claims` has all.
    pub epics: HashSet<String>,
    pub claims: Vec<Claim>,
    pub grants: Vec<Update<GrantTerms>>,
    pub credentials: Vec<Update<CredentialTerms>>,
}

impl News {
    pub async fn read(read: &mut Reader<impl Link>, mut touched: Touched, now: Timestamp) -> Result<Self> {
        if touched.everything || touched.claims.len() + touched.passes.len() > MAX_READ_SINGLY {
            touched = Touched::everything();
        }
        let is_whole = touched.everything;
        let mut held = if is_whole { read.held().await? } else { Vec::new() };
        for epic in &touched.claims {
            held.extend(read.held_in(*epic).await?);
        }
        Ok(Self {
            is_whole,
            pauses: if is_whole || touched.pauses { Some(read.pauses().await?) } else { None },
            epics: touched.claims.iter().map(ToString::to_string).collect(),
            claims: held.iter().filter_map(|live| live.task.claim(live.place.0, &live.repo)).collect(),
            grants: updates(read, &touched, now).await?,
            credentials: updates(read, &touched, now).await?,
        })
    }
}

async fn updates<T: Terms>(
    read: &mut Reader<impl Link>,
    touched: &Touched,
    now: Timestamp,
) -> Result<Vec<Update<T>>> {
    if touched.everything {
        return Ok(read.passes(now).await?.into_iter().map(|pass| (pass.id.clone(), Some(pass))).collect());
    }
    let mut updates = Vec::new();
    for (kind, id) in &touched.passes {
        if kind == T::KIND {
            updates.push((id.clone(), read.pass(id).await?));
        }
    }
    Ok(updates)
}

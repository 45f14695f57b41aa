//! Why the control plane did not do something.

use crate::plans::Refusal;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] crate::store::Error),
    #[error(transparent)]
    Log(#[from] crate::audit::Unwritable),
    #[error(transparent)]
    GitHub(#[from] crate::github::Error),
    /// GitHub, or the receiver of a notification, answered with something unusable.
    #[error("{0}")]
    Answer(String),
    #[error("{0:#}")]
    Fault(#[from] anyhow::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub fn is_rate_limit(&self) -> bool {
        matches!(self, Self::GitHub(crate::github::Error::RateLimited { .. }))
    }
}

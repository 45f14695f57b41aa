//! The dashboard: a page that is built into the binary and calls the public admin API.

mod assets;
mod guard;
pub mod sign_in;

use std::sync::Arc;

use axum::Router;
use axum::middleware::{from_fn_with_state, map_response};

use super::problem;
use crate::appliance::Appliance;

/// Adds the page to the admin API, and makes the whole safe to have within a browser's reach.
pub fn around(api: Router, appliance: Arc<Appliance>, is_tls: bool) -> Router {
    api.merge(assets::router())
        .layer(from_fn_with_state(guard::Port { appliance, is_tls }, guard::refuse_other_sites))
        .layer(map_response(problem::tidy))
        .layer(map_response(guard::confine_page))
}

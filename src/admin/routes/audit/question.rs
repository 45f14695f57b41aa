//! The query string of the audit routes: the log's own filters, and how to answer.

use axum::extract::{FromRequestParts, Query};
use http::request::Parts;
use http::{StatusCode, Uri};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::{Object, Type};

use crate::admin::paging::Limit;
use crate::admin::problem::Problem;
use crate::audit::{Filter, Format, Order};
use crate::governor::logs::Scope;

pub struct Question<T> {
    pub filter: Filter,
    pub how: T,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, default)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    /// `newest` (the default) or `oldest` first.
    #[param(value_type = Option<String>)]
    pub order: Order,
    /// 100 by default; with `format`, all.
    #[param(value_type = Option<u16>, minimum = 1, maximum = 500)]
    pub limit: Option<Limit>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// `table`, `json` (one record a line), `csv` or `ocsf`, instead of a page.
    #[param(value_type = Option<String>)]
    pub format: Option<Format>,
    #[param(inline)]
    pub scope: Scope,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, default)]
#[into_params(parameter_in = Query)]
pub struct Following {
    /// The id of the last event that is known.
    pub cursor: Option<String>,
    /// `json` (the default) or `ocsf`.
    #[param(value_type = Option<String>)]
    pub format: Option<Format>,
    #[param(inline)]
    pub scope: Scope,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, default)]
#[into_params(parameter_in = Query)]
pub struct Summing {
    /// `json` (the default), `table` or `csv`.
    #[param(value_type = Option<String>)]
    pub format: Option<Format>,
    #[param(inline)]
    pub scope: Scope,
}

impl<S: Sync, T: DeserializeOwned + IntoParams> FromRequestParts<S> for Question<T> {
    type Rejection = Problem;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, Problem> {
        let own = T::into_params(|| None);
        let pairs = head.uri.query().unwrap_or_default().split('&');
        let (how, filter) = pairs.partition::<Vec<_>, _>(|pair| {
            own.iter().any(|known| pair.split('=').next() == Some(known.name.as_str()))
        });
        Ok(Self { filter: parse(&filter)?, how: parse(&how)? })
    }
}

fn parse<T: DeserializeOwned>(pairs: &[&str]) -> Result<T, Problem> {
    let bad = |cause: String| Problem::new(StatusCode::BAD_REQUEST, cause);
    let uri = Uri::try_from(format!("/?{}", pairs.join("&"))).map_err(|error| bad(error.to_string()))?;
    Query::try_from_uri(&uri).map(|Query(parsed)| parsed).map_err(|error| bad(error.body_text()))
}

/// The filters for the OpenAPI document, from the flags of `repogate audit`.
pub struct Filters;

impl IntoParams for Filters {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let flags = <Filter as clap::Args>::augment_args(clap::Command::new("audit"));
        let parameter = |flag: &clap::Arg| {
            let named = ParameterBuilder::new().name(flag.get_long()?).parameter_in(ParameterIn::Query);
            let described = named.description(flag.get_help().map(ToString::to_string));
            Some(described.schema(Some(Object::with_type(Type::String))).build())
        };
        flags.get_arguments().filter_map(parameter).collect()
    }
}

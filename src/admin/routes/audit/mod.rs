//! Questions to the audit log.

mod export;
pub mod follow;
mod question;

use axum::Json;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use http::header;
use serde::Serialize;
use utoipa::ToSchema;

use self::question::{Filters, Listing, Question, Summing};
use super::Plane;
use crate::admin::paging::bad_cursor;
use crate::admin::problem::{Answer, Problem};
use crate::audit::{Entry, Format, Id};
use crate::explain::{Circumstances, Explanation, explain_record};
use crate::governor::logs::{Logbook, Scope, blocking};

#[derive(Serialize, ToSchema)]
pub struct RecordPage {
    /// As the log's lines, with each write's outcome filled in.
    #[schema(value_type = Vec<Object>)]
    records: Vec<Entry>,
    next: Option<String>,
    /// Parts of the log that could not be read.
    damage: Vec<String>,
    scope: Scope,
}

#[derive(Serialize, ToSchema)]
pub struct ChainHead {
    /// `SEQ:CHAIN`, as `repogate audit verify --anchor` takes it.
    head: String,
}

/// Query the audit log
#[utoipa::path(get, path = "/v1/audit", tag = "audit", operation_id = "list_records", params(Filters, Listing),
    responses((status = OK, description = "A page, or with `format`, that text", body = RecordPage)))]
pub async fn list(control: Plane, Question { filter, how }: Question<Listing>) -> Result<Response, Problem> {
    let log = control.logbook(how.scope);
    let (cursor, now) = (place(&log, how.cursor.as_deref()).await?, control.now());
    if let (Some(format), None) = (how.format, how.limit) {
        return export::everything(log.readers.separate(), filter, how.order, cursor, format, now).await;
    }
    let limit = usize::from(how.limit.unwrap_or_default().to_fetch() - 1);
    let page = log.readers.ask(move |reader| reader.page(&filter, how.order, cursor, limit, now)).await?;
    let next = page.next.and(page.records.last()).map(|last| log.cursor(last));
    let page = RecordPage { records: page.records, next, damage: page.damage, scope: log.scope };
    match how.format {
        Some(format) => export::page(&page, format),
        None => Ok(Json(page).into_response()),
    }
}

/// Count records by reason, agent, repository, action and time
#[utoipa::path(get, path = "/v1/audit/summary", tag = "audit", operation_id = "summarise_records",
    params(Filters, Summing), responses((status = OK, description = "The counts", body = Object)))]
pub async fn summary(
    control: Plane,
    Question { filter, how }: Question<Summing>,
) -> Result<Response, Problem> {
    let (log, now) = (control.logbook(how.scope), control.now());
    let summary = log.readers.ask(move |reader| reader.summary(&filter, now)).await?;
    let Some(format) = how.format.filter(|format| *format != Format::Json) else {
        return Ok(Json(summary).into_response());
    };
    let mut text = Vec::new();
    summary.export(format, &mut text).map_err(|error| Problem::invalid(error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, format.content_type())], text).into_response())
}

/// The head of this replica's hash chain, to keep elsewhere as an anchor
#[utoipa::path(get, path = "/v1/audit/head", tag = "audit", operation_id = "get_head",
    responses((status = OK, description = "The last record on disk", body = ChainHead)))]
pub async fn head(control: Plane) -> Json<ChainHead> {
    Json(ChainHead { head: control.appliance.audit.head().to_string() })
}

/// Read one record
#[utoipa::path(get, path = "/v1/audit/{id}", tag = "audit", operation_id = "get_record",
    params(("id" = String, Path)), responses((status = OK, description = "The record", body = Object)))]
pub async fn show(control: Plane, Path(id): Path<Id>) -> Answer<Entry> {
    Ok(Json(control.record(id).await?))
}

/// Explain a logged request
///
/// It is judged again under the policy, the gate and the levers as they are now.
#[utoipa::path(get, path = "/v1/audit/{id}/explain", tag = "audit", params(("id" = String, Path)),
    responses((status = OK, description = "Each step, and what would allow it", body = Explanation)))]
pub async fn explain(control: Plane, Path(id): Path<Id>) -> Answer<Explanation> {
    let (record, appliance, now) = (control.record(id).await?.record, &control.appliance, control.now());
    let (config, gate, levers) = (appliance.config(), appliance.gate.load_full(), appliance.levers().clone());
    let explained = move || {
        explain_record(&config, &record, Some(Circumstances::Live { gate: &gate, levers: &levers, now }))
    };
    Ok(Json(blocking(explained).await?))
}

async fn place(log: &Logbook, cursor: Option<&str>) -> Result<Option<u64>, Problem> {
    let Some(cursor) = cursor else { return Ok(None) };
    log.place(cursor).await?.map(Some).ok_or_else(bad_cursor)
}

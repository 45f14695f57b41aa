//! Questions to the audit log.

mod export;
pub mod follow;
mod question;

use std::sync::Arc;

use axum::Json;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use serde::Serialize;
use utoipa::ToSchema;

use self::question::{Filters, Listing, Question, Summing};
use super::Plane;
use crate::admin::paging::bad_cursor;
use crate::admin::problem::{Answer, Problem};
use crate::audit::{Entry, Format, Id, Reader};
use crate::explain::{Circumstances, Explanation, explain_record};
use crate::governor::{Control, Error};

#[derive(Serialize, ToSchema)]
pub struct RecordPage {
    /// As the log's lines, with each write's outcome filled in.
    #[schema(value_type = Vec<Object>)]
    records: Vec<Entry>,
    next: Option<String>,
    /// Parts of the log that could not be read.
    damage: Vec<String>,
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
    let (cursor, now) = (place(how.cursor.as_deref())?, control.now());
    if let (Some(format), None) = (how.format, how.limit) {
        return export::everything(reader(&control), filter, how.order, cursor, format, now).await;
    }
    let (limit, mut reader) = (how.limit.unwrap_or_default().to_fetch() - 1, reader(&control));
    let page = blocking(move || reader.page(&filter, how.order, cursor, limit.into(), now)).await?;
    let next = page.next.map(|next| next.to_string());
    let page = RecordPage { records: page.records, next, damage: page.damage };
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
    let (mut reader, now) = (reader(&control), control.now());
    let summary = blocking(move || reader.summary(&filter, now)).await?;
    let Some(format) = how.format.filter(|format| *format != Format::Json) else {
        return Ok(Json(summary).into_response());
    };
    let mut text = Vec::new();
    summary.export(format, &mut text).map_err(|error| Problem::invalid(error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, format.content_type())], text).into_response())
}

/// The head of the hash chain, to keep elsewhere as an anchor
#[utoipa::path(get, path = "/v1/audit/head", tag = "audit", operation_id = "get_head",
    responses((status = OK, description = "The last record on disk", body = ChainHead)))]
pub async fn head(control: Plane) -> Json<ChainHead> {
    Json(ChainHead { head: control.appliance.audit.head().to_string() })
}

/// Read one record
#[utoipa::path(get, path = "/v1/audit/{id}", tag = "audit", operation_id = "get_record",
    params(("id" = String, Path)), responses((status = OK, description = "The record", body = Object)))]
pub async fn show(control: Plane, Path(id): Path<Id>) -> Answer<Entry> {
    find(&control, id).await.map(Json)
}

/// Explain a logged request
///
/// It is judged again under the policy, the gate and the levers as they are now.
#[utoipa::path(get, path = "/v1/audit/{id}/explain", tag = "audit", params(("id" = String, Path)),
    responses((status = OK, description = "Each step, and what would allow it", body = Explanation)))]
pub async fn explain(control: Plane, Path(id): Path<Id>) -> Answer<Explanation> {
    let (record, appliance, now) = (find(&control, id).await?.record, &control.appliance, control.now());
    let (config, gate, levers) = (appliance.config(), appliance.gate.load_full(), appliance.levers().clone());
    let explained = move || {
        explain_record(&config, &record, Some(Circumstances::Live { gate: &gate, levers: &levers, now }))
    };
    blocking(explained).await.map(Json)
}

pub async fn find(control: &Arc<Control>, id: Id) -> Result<Entry, Problem> {
    let mut reader = reader(control);
    let found = blocking(move || reader.find(id)).await?;
    found.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, format!("the audit log has no record {id}")))
}

fn reader(control: &Control) -> Reader {
    Reader::new(control.appliance.audit.folder())
}

fn place(cursor: Option<&str>) -> Result<Option<u64>, Problem> {
    cursor.map(|cursor| cursor.parse().map_err(|_| bad_cursor())).transpose()
}

/// A failure is the question's, unless it comes from the disk.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> Result<T, Problem> {
    let outcome = tokio::task::spawn_blocking(work).await.map_err(|error| Error::Fault(error.into()))?;
    outcome.map_err(|error| match error.chain().any(|cause| cause.is::<std::io::Error>()) {
        true => Error::Fault(error).into(),
        false => Problem::invalid(format!("{error:#}")),
    })
}

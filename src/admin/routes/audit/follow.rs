//! Records as they are written.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{StreamExt, stream};
use http::HeaderMap;

use super::question::{Filters, Following, Question};
use super::{Plane, export, place};
use crate::admin::auth::Tokens;
use crate::admin::problem::Problem;
use crate::audit::{Entry, Follow, Format};
use crate::governor::Control;
use crate::governor::logs::blocking;

const POLL: Duration = Duration::from_millis(200);

/// Follow the audit log
///
/// Server-sent events, one for each record. It starts after `Last-Event-ID` or `cursor`, or else from now.
#[utoipa::path(get, path = "/v1/audit/stream", tag = "audit", operation_id = "follow_records",
    params(Filters, Following),
    responses((status = OK, description = "The stream", body = Object, content_type = "text/event-stream")))]
pub async fn stream(
    control: Plane,
    Extension(tokens): Extension<Arc<Tokens>>,
    Question { filter, how }: Question<Following>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    let format = how.format.unwrap_or(Format::Json);
    if !matches!(format, Format::Json | Format::Ocsf) {
        return Err(Problem::invalid("a stream's `format` is json or ocsf"));
    }
    let resumed = headers.get("last-event-id").map(|id| id.to_str().unwrap_or_default());
    let log = control.logbook(how.scope);
    let cursor = place(&log, resumed.or(how.cursor.as_deref())).await?;
    let (reader, now) = (log.readers.separate(), control.now());
    let (follow, first) = blocking(move || poll(reader.follow(&filter, cursor, now)?, now)).await?;
    let follower = Follower { control: control.0, tokens, headers, follow };
    let batches = stream::iter([first]).chain(stream::unfold(follower, Follower::next));
    let events = batches.flat_map(stream::iter).map(move |entry| {
        let event = Event::default().id(log.cursor(&entry));
        export::text(&[entry], format).map(|line| event.data(String::from_utf8_lossy(line.trim_ascii_end())))
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::new().interval(Duration::from_secs(15))))
}

struct Follower {
    control: Arc<Control>,
    tokens: Arc<Tokens>,
    headers: HeaderMap,
    follow: Follow,
}

impl Follower {
    /// Ends at shutdown, on a fault of the disk, and when the token has been withdrawn.
    async fn next(self) -> Option<(Vec<Entry>, Self)> {
        let (Self { control, tokens, headers, follow }, pause) = (self, tokio::time::sleep(POLL));
        control.appliance.shutdown.run_until_cancelled(pause).await?;
        tokens.caller(&headers)?;
        let now = control.now();
        let (follow, batch) = blocking(move || poll(follow, now)).await.ok()?;
        Some((batch, Self { control, tokens, headers, follow }))
    }
}

fn poll(mut follow: Follow, now: jiff::Timestamp) -> anyhow::Result<(Follow, Vec<Entry>)> {
    let batch = follow.poll(now)?;
    Ok((follow, batch))
}

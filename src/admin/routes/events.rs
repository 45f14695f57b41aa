//! The history of steps, as pages and as a live stream.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::Query;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::{Extension, Json};
use futures_util::{StreamExt, stream};
use http::HeaderMap;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Plane;
use crate::admin::auth::Tokens;
use crate::admin::paging::{Limit, bad_cursor};
use crate::admin::problem::{Answer, Problem};
use crate::governor::Control;
use crate::plans::EpicId;
use crate::store::StoredEvent;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields, default)]
#[into_params(parameter_in = Query)]
pub struct Listing {
    #[param(value_type = Option<i64>)]
    epic: Option<EpicId>,
    #[param(value_type = Option<u16>, minimum = 1, maximum = 500)]
    limit: Limit,
    /// The id of the last event that is known.
    #[param(value_type = Option<String>)]
    cursor: Option<i64>,
}

#[derive(Serialize, ToSchema)]
pub struct EventPage {
    events: Vec<StoredEvent>,
    next: Option<String>,
}

/// List events, the oldest first
#[utoipa::path(get, path = "/v1/events", tag = "events", operation_id = "list_events", params(Listing),
    responses((status = OK, description = "A page", body = EventPage)))]
pub async fn list(
    control: Plane,
    Query(Listing { epic, limit, cursor }): Query<Listing>,
) -> Answer<EventPage> {
    let mut events = control.store.read().await?.events(epic, cursor.unwrap_or(0), limit.to_fetch()).await?;
    let next = limit.cut(&mut events, |event| event.id.to_string());
    Ok(Json(EventPage { events, next }))
}

/// Follow events as they happen
///
/// Server-sent events, each with its id. It starts after `Last-Event-ID` or `cursor`, or else from now.
#[utoipa::path(get, path = "/v1/events/stream", tag = "events", operation_id = "follow_events", params(Listing),
    responses((status = OK, description = "The stream", body = StoredEvent, content_type = "text/event-stream")))]
pub async fn stream(
    control: Plane,
    Extension(tokens): Extension<Arc<Tokens>>,
    Query(listing): Query<Listing>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    let resumed = headers.get("last-event-id").map(|id| id.to_str().ok().and_then(|id| id.parse().ok()));
    let resumed = resumed.map(|id| id.ok_or_else(bad_cursor)).transpose()?;
    let after = resumed.or(listing.cursor).unwrap_or_else(|| control.changes().borrow().last_event);
    let follower = Follower { control: control.0, tokens, headers, listing, after };
    let batches = stream::unfold(follower, async |mut follower| Some((follower.next().await?, follower)));
    let events =
        batches.flat_map(stream::iter).map(|it| Event::default().id(it.id.to_string()).json_data(it));
    Ok(Sse::new(events).keep_alive(KeepAlive::new().interval(Duration::from_secs(15))))
}

struct Follower {
    control: Arc<Control>,
    tokens: Arc<Tokens>,
    headers: HeaderMap,
    listing: Listing,
    after: i64,
}

impl Follower {
    /// Ends at shutdown, on a fault of the store, and when the token has been withdrawn.
    async fn next(&mut self) -> Option<Vec<StoredEvent>> {
        let (mut changes, Listing { epic, limit, .. }) = (self.control.changes(), &self.listing);
        loop {
            self.tokens.caller(&self.headers)?;
            let store = &self.control.store;
            let read = async { store.read().await?.events(*epic, self.after, limit.to_fetch()).await };
            let events = store.unless_given_up(read).await.ok()?.ok()?;
            if let Some(last) = events.last() {
                self.after = last.id;
                return Some(events);
            }
            self.control.appliance.shutdown.run_until_cancelled(changes.changed()).await?.ok()?;
        }
    }
}

//! Reads as much of a request's body as its verdict needs, and no more.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, header};

use super::exchange::Exchange;
use crate::policy::Denial;
use crate::resolve::{Call, Intake, Site, push};
use crate::upstream::{Body, gunzip};

const MAX_JSON_BYTES: usize = 48 << 20;
const UPLOAD_BYTES_SCANNED: usize = 1 << 20;

/// Leaves `body` and `headers` as they are to be sent, and gives the number of bytes read.
pub async fn read(
    exchange: &mut Exchange,
    call: &mut Call<'_>,
    site: Site,
    headers: &mut HeaderMap,
    body: &mut Body,
) -> Result<usize, Denial> {
    let Exchange { session, live, memory, .. } = exchange;
    let (intake, limits) = (call.intake(), &live.config.settings.limits);
    let encoding = headers
        .remove(header::CONTENT_ENCODING)
        .filter(|encoding| !encoding.as_bytes().eq_ignore_ascii_case(b"identity"));
    let is_gzip = encoding.as_ref().is_some_and(|encoding| encoding.as_bytes().eq_ignore_ascii_case(b"gzip"));
    let bytes = match intake {
        Intake::Discard | Intake::Stream => return Ok(0),
        Intake::Json if is_gzip => {
            let packed = memory.read_all(limits, body, MAX_JSON_BYTES).await??;
            let _turn = session.share.turn_to_parse(usize::MAX).await;
            let plain = gunzip(&packed, MAX_JSON_BYTES)?;
            memory.add_bytes(limits, plain.len())?;
            plain
        }
        _ if encoding.is_some() => {
            return Err(Denial::malformed(
                "this body cannot be judged in its Content-Encoding; send it plain",
            ));
        }
        Intake::Json => memory.read_all(limits, body, MAX_JSON_BYTES).await??,
        Intake::Upload => {
            memory.read(limits, body, usize::MAX, |start| start.len() >= UPLOAD_BYTES_SCANNED).await??
        }
        Intake::Push => {
            let mut offset = 0;
            // A fault in the packets ends the reading too; parsing then reports it.
            let is_enough = |received: &[u8]| push::skip_commands(received, &mut offset).unwrap_or(true);
            memory.read(limits, body, push::MAX_COMMAND_BYTES, is_enough).await??
        }
    };
    if intake == Intake::Json {
        // It was judged as JSON, so GitHub must not read it as a form.
        let kind = if site == Site::Web {
            "application/vnd.git-lfs+json; charset=utf-8"
        } else {
            "application/json; charset=utf-8"
        };
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(kind));
    }
    let length = bytes.len();
    let _turn = session.share.turn_to_parse(length).await;
    let judged = call.read(bytes)?;
    if call.push().is_some_and(|push| push.changes.is_empty()) {
        // git's probe before a large push. Nothing may ride along behind it.
        *body = Bytes::from_static(b"0000").into();
    } else {
        body.unread(judged);
    }
    Ok(length)
}

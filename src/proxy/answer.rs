//! Reads GitHub's answer where it must be screened, and notes the signed URLs that it gives.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Response, StatusCode, header};
use hyper::body::Body as _;

use super::exchange::Exchange;
use super::refusal::Stop;
use crate::policy::{Agent, Denial, Reason};
use crate::resolve::{Screen, push};
use crate::screen::{self, Screened, Unfit};
use crate::upstream::{Body, gunzip};

const MAX_SCREENED_BYTES: usize = 64 << 20;
/// A short answer is gathered, so that it leaves with its head in one write.
const MAX_GATHERED_BYTES: u64 = 16 << 10;

/// Asks for an answer that can be screened: whole, and in an encoding that we read.
pub fn prepare(screen: &Screen, headers: &mut HeaderMap) {
    if matches!(screen, Screen::Through | Screen::Download) {
        return;
    }
    headers.remove(header::RANGE);
    if let Some(accepted) = headers.get_mut(header::ACCEPT_ENCODING)
        && accepted != "gzip"
    {
        let takes_gzip = accepted.to_str().is_ok_and(|list| {
            list.split(',').any(|item| item.trim().starts_with("gzip") && !item.trim().ends_with("q=0"))
        });
        *accepted = HeaderValue::from_static(if takes_gzip { "gzip" } else { "identity" });
    }
}

pub async fn screen(
    exchange: &mut Exchange,
    agent: &Agent,
    screen: Screen,
    mut response: Response<Body>,
) -> Result<Response<Body>, Stop> {
    if matches!(screen, Screen::Download) && response.status().is_redirection() {
        let location = response.headers().get(header::LOCATION).and_then(|location| location.to_str().ok());
        location.inspect(|url| exchange.session.proxy.signed_urls.open_redirect(exchange, agent, url));
    }
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        return Err(Stop::bad_gateway("GitHub switched protocols unasked"));
    }
    let passes = matches!(screen, Screen::Through | Screen::Download);
    let is_short = response.body().size_hint().upper().is_some_and(|length| length <= MAX_GATHERED_BYTES);
    if passes && !is_short || response.body().is_end_stream() || exchange.method == Method::HEAD {
        return Ok(response);
    }
    let unreadable = |error| Stop::bad_gateway(format!("GitHub's answer could not be screened: {error}"));
    let read = exchange
        .memory
        .read_all(&exchange.live.config.settings.limits, response.body_mut(), MAX_SCREENED_BYTES)
        .await;
    // The request has been forwarded, so this is no denial.
    let mut bytes = read
        .map_err(|full| {
            Stop::unavailable(format!("GitHub's answer could not be held: {}", full.message), full.retry_at)
        })?
        .map_err(unreadable)?;
    if !passes && !bytes.is_empty() {
        let session = exchange.session.clone();
        let inflation = if response.headers().contains_key(header::CONTENT_ENCODING) { 4 } else { 1 };
        let _turn = session.share.turn_to_parse(bytes.len() * inflation).await;
        let plain = match response.headers().get(header::CONTENT_ENCODING).map(HeaderValue::as_bytes) {
            None | Some(b"identity") => bytes.clone(),
            Some(b"gzip") => gunzip(&bytes, MAX_SCREENED_BYTES).map_err(unreadable)?,
            Some(_) => {
                return Err(Stop::bad_gateway("GitHub's answer is in an encoding that was not asked for"));
            }
        };
        if let Some(edited) = edit(exchange, agent, &screen, response.status(), &plain)? {
            bytes = edited;
            response.headers_mut().remove(header::CONTENT_ENCODING);
            response.headers_mut().remove(header::CONTENT_LENGTH);
        }
    }
    *response.body_mut() = bytes.into();
    Ok(response)
}

/// The new body, if it differs.
fn edit(
    exchange: &mut Exchange,
    agent: &Agent,
    screen: &Screen,
    status: StatusCode,
    plain: &[u8],
) -> Result<Option<Bytes>, Stop> {
    // GitHub's error pages are HTML, and hold no objects.
    if !status.is_success() && !matches!(plain.trim_ascii_start().first(), Some(b'{' | b'[')) {
        return Ok(None);
    }
    let screened = match screen {
        Screen::Through | Screen::Download => Ok(Screened::default()),
        Screen::Rest => screen::rest(plain, agent),
        Screen::PushAdvertisement => Ok(Screened { body: push::forbid_thin_packs(plain), removed: 0 }),
        Screen::Identity => screen::identity(plain),
        Screen::GraphQl(analysis) => screen::graphql(plain, analysis, agent),
        Screen::LfsBatch => screen::lfs_batch(plain, jiff::Timestamp::now()).map(|(screened, links)| {
            exchange.session.proxy.signed_urls.open(exchange, agent, links);
            screened
        }),
    };
    let Screened { body, removed } = screened.map_err(|unfit| match unfit {
        Unfit::Garbled => Stop::bad_gateway(unfit),
        Unfit::Foreign => Denial::new(
            Reason::RepoNotAllowed,
            format!("{unfit}; add it to `agents.{}.read_repos`", agent.name),
        )
        .by("repos")
        .into(),
    })?;
    exchange.screened = removed;
    if status.is_success() && exchange.is_write() {
        exchange.created = screen::created(body.as_deref().unwrap_or(plain)).unwrap_or_default();
    }
    Ok(body.map(Bytes::from))
}

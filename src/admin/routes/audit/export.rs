//! Records as a table, JSON lines, CSV or OCSF.

use std::io::{self, BufWriter, Write};
use std::ops::ControlFlow;

use axum::body::Body;
use axum::response::{AppendHeaders, IntoResponse, Response};
use bytes::Bytes;
use http::header;
use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::RecordPage;
use crate::admin::problem::Problem;
use crate::audit::{Entry, Exporter, Filter, Format, Order, Reader};
use crate::governor::Error;
use crate::governor::logs::blocking;

pub fn text(entries: &[Entry], format: Format) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    let mut exporter = Exporter::new(format, &mut text)?;
    entries.iter().try_for_each(|entry| exporter.write(entry))?;
    exporter.flush().map(|()| text)
}

pub fn page(page: &RecordPage, format: Format) -> Result<Response, Problem> {
    let text = check_whole(&page.damage).and_then(|()| Ok(text(&page.records, format)?));
    let next = AppendHeaders(page.next.clone().map(|next| ("x-next-cursor", next)));
    Ok((headers(format), next, text.map_err(Error::Fault)?).into_response())
}

/// In bounded memory. Should a part of the log be unreadable, the answer breaks off instead of ending.
pub async fn everything(
    mut reader: Reader,
    filter: Filter,
    order: Order,
    cursor: Option<u64>,
    format: Format,
    now: Timestamp,
) -> Result<Response, Problem> {
    // A scan of nothing, so that a bad filter is refused while there is still a status to send.
    let checked = move || {
        reader.page(&filter, Order::Oldest, Some(u64::MAX), 1, now)?;
        Ok((reader, filter))
    };
    let (mut reader, filter) = blocking(checked).await?;
    let (sender, chunks) = mpsc::channel(4);
    tokio::task::spawn_blocking(move || {
        let mut export = || {
            let mut exporter = Exporter::new(format, BufWriter::with_capacity(64 << 10, Chunks(&sender)))?;
            reader.scan(&filter, order, cursor, now, |entry| {
                Ok(ControlFlow::Continue(exporter.write(&entry)?))
            })?;
            exporter.flush()?;
            check_whole(&reader.damage())
        };
        if let Err(error) = export()
            && sender.blocking_send(Err(io::Error::other("cut short"))).is_ok()
        {
            tracing::warn!("an export of the audit log broke off: {error:#}");
        }
    });
    let body = Body::from_stream(ReceiverStream::new(chunks));
    Ok((headers(format), body).into_response())
}

fn headers(format: Format) -> [(header::HeaderName, &'static str); 2] {
    let saved_as = match format {
        Format::Table => "attachment; filename=audit.txt",
        Format::Json => "attachment; filename=audit.jsonl",
        Format::Csv => "attachment; filename=audit.csv",
        Format::Ocsf => "attachment; filename=audit.ocsf.jsonl",
    };
    [(header::CONTENT_TYPE, format.content_type()), (header::CONTENT_DISPOSITION, saved_as)]
}

/// These formats have no place to say that records are missing.
fn check_whole(damage: &[String]) -> anyhow::Result<()> {
    let what = damage.join("; ");
    anyhow::ensure!(damage.is_empty(), "records may be missing, so run `repogate audit verify`: {what}");
    Ok(())
}

struct Chunks<'a>(&'a mpsc::Sender<io::Result<Bytes>>);

impl Write for Chunks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes))).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

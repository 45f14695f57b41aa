//! Whether time and memory grow in step with the size of what is judged or screened.

use std::sync::Arc;
use std::time::Duration;

use crate::Bench;
use crate::client::{Client, Protocol};
use crate::contender::{Contender, Proxy};
use crate::exchange::Exchange;
use crate::origin::Origin;
use crate::report::Table;
use crate::throughput::bounded;

/// What is sent, at a multiple of its usual size.
type Scaled = fn(u32) -> Exchange;

const KINDS: [(&str, Scaled); 4] = [
    ("a new issue", |scale| Exchange::new_issue(6000 * scale)),
    ("a new gh query", |scale| Exchange::unique_query(scale as usize)),
    ("a new, heavy query", |scale| Exchange::unique_query(50 * scale as usize)),
    ("a screened timeline", |scale| Exchange::timeline(30 * scale)),
];

pub async fn measure(bench: &Bench) -> anyhow::Result<Table> {
    let mut table = Table::new(&["request", "KB sent", "KB answered", "CPU ms each", "peak MB"]);
    for (name, scaled) in KINDS {
        for scale in [1, 10] {
            let exchange = Arc::new(scaled(scale));
            let sizes = [exchange.request(0).1.unwrap_or_default().len(), exchange.answer.len()];
            let [sent, answered] = sizes.map(|bytes| (bytes / 1000).to_string());
            let origin = Origin::start(bench, &[&exchange], None).await?;
            let proxy = Proxy::start(bench, Contender::Repogate.into(), &origin).await?;
            let count = 1000 / scale;
            let cpu =
                proxy.blame(bounded(Duration::from_secs(300), repeat(&proxy, exchange, count)).await)?;
            let (each, peak) = (cpu.as_secs_f64() * 1e3 / f64::from(count), proxy.server.peak_megabytes()?);
            table.row(&[name.into(), sent, answered, format!("{each:.2}"), format!("{peak:.0}")]);
        }
    }
    Ok(table)
}

/// Gives the proxy's CPU time for `count` exchanges, one after another.
async fn repeat(proxy: &Proxy, exchange: Arc<Exchange>, count: u32) -> anyhow::Result<Duration> {
    let client = Client::new(proxy, exchange, Protocol::Http1).await?;
    let mut connection = client.connect(&proxy.credentials(0, 0)).await?;
    let before = proxy.server.cpu()?;
    for _ in 0..count {
        client.exchange(&mut connection).await?;
    }
    Ok(proxy.server.cpu()? - before)
}

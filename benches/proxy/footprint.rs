//! What a proxy costs while it does nothing.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::sleep;

use crate::Bench;
use crate::client::{Client, Protocol};
use crate::contender::{Entrant, Proxy};
use crate::exchange::Exchange;
use crate::origin::Origin;
use crate::report::{Table, median};
use crate::throughput::bounded;

pub async fn idle(bench: &Bench, entrants: &[Entrant]) -> anyhow::Result<Table> {
    let count = bench.options.idle_connections;
    let origin = Origin::start(bench, &[&Exchange::issue()], None).await?;
    let mut table = Table::new(&["proxy", "idle MB", &format!("MB with {count} connections"), "KB each"]);
    for entrant in entrants {
        let proxy = Proxy::start(bench, *entrant, &origin).await?;
        let (idle, holding) = proxy.blame(bounded(Duration::from_secs(300), hold(&proxy, count)).await)?;
        let each = (holding - idle) * 1024.0 / f64::from(count);
        table.row(&[
            entrant.to_string(),
            format!("{idle:.1}"),
            format!("{holding:.0}"),
            format!("{each:.1}"),
        ]);
    }
    Ok(table)
}

/// Megabytes after one request, and with `count` open connections that have each carried one.
async fn hold(proxy: &Proxy, count: u16) -> anyhow::Result<(f64, f64)> {
    let resting = async || {
        sleep(Duration::from_secs(1)).await;
        proxy.server.resident_megabytes()
    };
    let client = &Client::new(proxy, Exchange::issue().into(), Protocol::Http1).await?;
    let idle = resting().await?;
    let opening = stream::iter(0..count.into())
        .map(|number| async move { client.warm_connection(&proxy.credentials(0, number)).await });
    let mut connections: Vec<_> = opening.buffer_unordered(32).try_collect().await?;
    let holding = resting().await?;
    // A proxy that had dropped them would look thrifty.
    for connection in &mut connections {
        client.exchange(connection).await?;
    }
    Ok((idle, holding))
}

pub async fn startup(bench: &Bench, entrants: &[Entrant]) -> anyhow::Result<Table> {
    let mut timed: Vec<_> = entrants.iter().map(|entrant| (*entrant, [Vec::new(), Vec::new()])).collect();
    for _ in 0..bench.options.rounds {
        let origin = Origin::start(bench, &[&Exchange::issue()], None).await?;
        for (entrant, first_and_later) in &mut timed {
            for times in first_and_later {
                let proxy = Proxy::start(bench, *entrant, &origin).await?;
                let served = Client::new(&proxy, Exchange::issue().into(), Protocol::Http1);
                proxy.blame(bounded(Duration::from_secs(30), served).await)?;
                times.push(proxy.server.startup.as_secs_f64() * 1e3);
            }
        }
    }
    let mut table = Table::new(&["proxy", "first start ms", "restart ms"]);
    for (entrant, [first, later]) in timed {
        table.row(&[entrant.to_string(), format!("{:.0}", median(first)), format!("{:.0}", median(later))]);
    }
    Ok(table)
}

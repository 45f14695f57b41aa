//! A long, light load of every kind, under which memory and open files must stay flat.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures_util::future::try_join_all;

use crate::Bench;
use crate::client::{Client, Protocol};
use crate::contender::{Contender, Proxy};
use crate::exchange::Exchange;
use crate::origin::Origin;
use crate::push::Author;
use crate::remote::{Remote, Way};
use crate::report::{Table, median, quantile};
use crate::throughput::{Caller, Stream, bounded};

const PERIODS: u32 = 10;
/// Between a push with a reload and the next.
const CHORES: Duration = Duration::from_secs(10);
/// How much the last period may hold over the middle one, by which the caches are full.
const TOLERANCE: f64 = 1.1;

fn streams() -> Vec<Stream> {
    let paced = |exchange, milliseconds| Stream {
        pace: Some(Duration::from_millis(milliseconds)),
        ..Stream::new(exchange)
    };
    vec![
        // The origin has one answer for /graphql, and pushes need it to name the default branch.
        paced(Exchange { answer: Exchange::default_branch().answer, ..Exchange::unique_query(1) }, 40),
        paced(Exchange::pull_request(), 40),
        Stream { protocol: Protocol::Http2, ..paced(Exchange::forbidden_issue(), 50) },
        Stream { reconnect: true, ..paced(Exchange::new_issue(500), 100) },
        paced(Exchange::timeline(30), 500),
        paced(Exchange::download(), 5000),
        paced(Exchange::upload(), 10_000),
    ]
}

pub async fn measure(bench: &Bench) -> anyhow::Result<Table> {
    let (streams, remote) = (streams(), Remote::start().await?);
    let exchanges: Vec<_> = streams.iter().map(|stream| &*stream.exchange).collect();
    let origin = Origin::start(bench, &exchanges, Some(remote.port)).await?;
    let proxy = Proxy::start(bench, Contender::Repogate.into(), &origin).await?;
    let mut author = Author::with_history(&remote, 100).await?;
    let mut callers = Vec::new();
    for stream in &streams {
        let client = proxy.blame(Client::new(&proxy, stream.exchange.clone(), stream.protocol).await)?;
        callers.push(Caller::open(client.into(), stream, proxy.credentials(0, 0)).await?);
    }
    let mut table = Table::new(&["after, s", "requests", "median MB", "most MB", "median open files"]);
    let (started, length) =
        (Instant::now(), Duration::from_mins(bench.options.soak_minutes.into()) / PERIODS);
    let (mut requests, mut held) = (0, Vec::new());
    for period in 1..=PERIODS {
        let end = started + length * period;
        let calling = try_join_all(callers.iter_mut().map(|caller| caller.call_until(end)));
        let all = async { tokio::try_join!(calling, watch(&proxy, end), chores(&proxy, &mut author, end)) };
        let (answered, (memory, files), ()) = proxy.blame(bounded(length + 6 * CHORES, all).await)?;
        requests += answered.iter().map(Vec::len).sum::<usize>();
        let (most, memory, files) = (quantile(memory.clone(), 1.0), median(memory), median(files));
        let seconds = (length * period).as_secs().to_string();
        table.row(&[
            seconds,
            requests.to_string(),
            format!("{memory:.1}"),
            format!("{most:.1}"),
            files.to_string(),
        ]);
        held.push((memory, files));
    }
    let grew = |(middle, last): (&(f64, f64), &(f64, f64))| {
        last.0 > middle.0 * TOLERANCE || last.1 > middle.1 * TOLERANCE + 4.0
    };
    if held.get(held.len() / 2 - 1).zip(held.last()).is_some_and(grew) {
        table.print()?;
        anyhow::bail!("memory or open files grew in the second half");
    }
    Ok(table)
}

/// Resident megabytes and open files, each second.
async fn watch(proxy: &Proxy, end: Instant) -> anyhow::Result<(Vec<f64>, Vec<f64>)> {
    let (mut memory, mut files) = (Vec::new(), Vec::new());
    while Instant::now() < end {
        memory.push(proxy.server.resident_megabytes()?);
        files.push(proxy.server.open_files()? as f64);
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    ensure!(!memory.is_empty(), "a period passed unobserved; give --soak-minutes more");
    Ok((memory, files))
}

async fn chores(proxy: &Proxy, author: &mut Author, end: Instant) -> anyhow::Result<()> {
    while Instant::now() < end {
        proxy.server.reload()?;
        author.push(Way::Through(proxy), "agent/soak").await?;
        tokio::time::sleep_until(end.min(Instant::now() + CHORES).into()).await;
    }
    Ok(())
}

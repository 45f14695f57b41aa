//! Requests per CPU-second and latency, with the contenders taking turns.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use futures_util::future::try_join_all;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, sleep, timeout};

use crate::Bench;
use crate::client::{Client, Connection, Protocol};
use crate::contender::{Entrant, Proxy};
use crate::exchange::Exchange;
use crate::origin::Origin;
use crate::report::{Table, median, quantile};

/// How far a round may overrun before the proxy counts as stuck.
const GRACE: Duration = Duration::from_secs(60);
/// Work that a proxy puts off, such as writing its log, still counts as the round's.
const SETTLING: Duration = Duration::from_millis(200);

/// One agent's traffic. Each connection has one request in flight.
#[derive(Clone)]
pub struct Stream {
    pub exchange: Arc<Exchange>,
    pub connections: usize,
    pub protocol: Protocol,
    pub reconnect: bool,
    /// The time between a connection's requests. Without it, each follows the last answer at once.
    pub pace: Option<Duration>,
}

impl Stream {
    pub fn new(exchange: Exchange) -> Self {
        Self {
            exchange: exchange.into(),
            connections: 32,
            protocol: Protocol::Http1,
            reconnect: false,
            pace: None,
        }
    }
}

struct Round {
    per_cpu_second: f64,
    per_second: f64,
    /// In milliseconds, of the first stream.
    latencies: Vec<f64>,
    upstream_connections: u64,
}

struct Runner {
    proxy: Proxy,
    /// One for each stream.
    clients: Vec<Arc<Client>>,
    rounds: Vec<Round>,
}

pub async fn measure(bench: &Bench, entrants: &[Entrant], streams: Vec<Stream>) -> anyhow::Result<Table> {
    let mut exchanges: Vec<_> = streams.iter().map(|stream| &*stream.exchange).collect();
    exchanges.dedup_by(|one, other| std::ptr::eq(*one, *other));
    let origin = Origin::start(bench, &exchanges, None).await?;
    let mut runners = Vec::new();
    for entrant in entrants {
        let proxy = Proxy::start(bench, *entrant, &origin).await?;
        let clients =
            streams.iter().map(|stream| Client::new(&proxy, stream.exchange.clone(), stream.protocol));
        let clients = proxy.blame(bounded(GRACE, try_join_all(clients)).await)?;
        runners.push(Runner {
            clients: clients.into_iter().map(Arc::new).collect(),
            proxy,
            rounds: Vec::new(),
        });
    }
    let length = bench.options.seconds;
    // Round 0 fills pools and caches, and is not reported.
    for number in 0..=bench.options.rounds {
        for runner in &mut runners {
            let length = if number == 0 { length / 4 } else { length };
            let round = bounded(length + GRACE, runner.round(&streams, &origin, length)).await;
            let round = runner.proxy.blame(round)?;
            runner.rounds.extend((number > 0).then_some(round));
        }
    }
    table(&runners).await
}

pub async fn bounded<T>(limit: Duration, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    timeout(limit, work).await.with_context(|| format!("not done after {limit:?}"))?
}

impl Runner {
    async fn round(&self, streams: &[Stream], origin: &Origin, length: Duration) -> anyhow::Result<Round> {
        let mut opening = Vec::new();
        for (index, (stream, client)) in streams.iter().zip(&self.clients).enumerate() {
            opening.extend((0..stream.connections).map(|number| async move {
                let credentials = self.proxy.credentials(index, number);
                anyhow::Ok((index, Caller::open(client.clone(), stream, credentials).await?))
            }));
        }
        let callers = try_join_all(opening).await?;
        let (accepted, cpu, started) = (origin.accepted().await?, self.proxy.server.cpu()?, Instant::now());
        let mut calling = JoinSet::new();
        for (index, mut caller) in callers {
            // The caller comes back too, so that closing its connection is not charged to the round.
            calling.spawn(async move { (index, caller.call_until(started + length).await, caller) });
        }
        let finished = calling.join_all().await;
        let elapsed = started.elapsed();
        sleep(SETTLING).await;
        let cpu = self.proxy.server.cpu()? - cpu;
        let (mut requests, mut latencies) = (0, Vec::new());
        for (index, timed, _) in finished {
            let timed = timed?;
            requests += timed.len();
            latencies.extend(timed.into_iter().filter(|_| index == 0));
        }
        ensure!(!latencies.is_empty(), "no request was answered; give --seconds more");
        Ok(Round {
            per_cpu_second: requests as f64 / cpu.as_secs_f64(),
            per_second: requests as f64 / elapsed.as_secs_f64(),
            latencies,
            upstream_connections: origin.accepted().await? - accepted - 1,
        })
    }
}

pub struct Caller {
    client: Arc<Client>,
    connection: Connection,
    credentials: String,
    reconnect: bool,
    pace: Option<Duration>,
}

impl Caller {
    pub async fn open(client: Arc<Client>, stream: &Stream, credentials: String) -> anyhow::Result<Self> {
        let connection = client.warm_connection(&credentials).await?;
        Ok(Self { client, connection, credentials, reconnect: stream.reconnect, pace: stream.pace })
    }

    /// Gives each request's latency in milliseconds.
    pub async fn call_until(&mut self, end: Instant) -> anyhow::Result<Vec<f64>> {
        let mut ticks = self.pace.map(|pace| {
            // Out of step with the other connections, as separate clients are.
            let mut ticks =
                tokio::time::interval_at(tokio::time::Instant::now() + pace.mul_f64(fastrand::f64()), pace);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
            ticks
        });
        let mut latencies = Vec::new();
        while Instant::now() < end {
            if let Some(ticks) = &mut ticks {
                ticks.tick().await;
            }
            let sent = Instant::now();
            if self.reconnect {
                self.connection = self.client.connect(&self.credentials).await?;
            }
            self.client.exchange(&mut self.connection).await?;
            latencies.push(sent.elapsed().as_secs_f64() * 1e3);
        }
        Ok(latencies)
    }
}

async fn table(runners: &[Runner]) -> anyhow::Result<Table> {
    let mut table = Table::new(&[
        "proxy",
        "per CPU-second",
        "range",
        "first row's ratio",
        "per second",
        "p50 ms",
        "p99 ms",
        "peak MB",
        "new upstream connections",
        "records per sync",
    ]);
    let first = &runners.first().context("no contender ran")?.rounds;
    for Runner { proxy, rounds, .. } in runners {
        let rates = || rounds.iter().map(|round| round.per_cpu_second);
        ensure!(
            rates().all(f64::is_finite),
            "{} used too little CPU to measure; give --seconds more",
            proxy.entrant
        );
        let latency =
            |share| median(rounds.iter().map(|round| quantile(round.latencies.iter().copied(), share)));
        table.row(&[
            proxy.entrant.to_string(),
            format!("{:.0}", median(rates())),
            format!("{:.0}-{:.0}", quantile(rates(), 0.0), quantile(rates(), 1.0)),
            format!(
                "{:.2}",
                median(first.iter().zip(rates()).map(|(ours, theirs)| ours.per_cpu_second / theirs))
            ),
            format!("{:.0}", median(rounds.iter().map(|round| round.per_second))),
            format!("{:.2}", latency(0.5)),
            format!("{:.2}", latency(0.99)),
            format!("{:.0}", proxy.server.peak_megabytes()?),
            rounds.iter().map(|round| round.upstream_connections).sum::<u64>().to_string(),
            if proxy.enforces() { format!("{:.0}", proxy.records_per_sync().await?) } else { String::new() },
        ]);
    }
    Ok(table)
}

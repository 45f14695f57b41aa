//! What can be measured, and who takes part.

use std::time::Duration;

use clap::ValueEnum;

use crate::client::Protocol;
use crate::contender::{Contender, Entrant};
use crate::exchange::Exchange;
use crate::throughput::Stream;

#[derive(Clone, Copy, ValueEnum)]
pub enum Workload {
    /// An issue of 4 KB, over HTTP/1.1
    Rest,
    /// The same over HTTP/2, which Squid does not speak
    RestH2,
    /// The same at a fixed rate, to compare latency under equal load
    RestPaced,
    /// The same on four connections, where any wait in the proxy costs requests per second
    RestFew,
    /// A pull request of 12 KB, which is screened
    Pull,
    /// One gh query of 1 KB, with changing variables
    Graphql,
    /// Queries of 1 KB that never repeat
    GraphqlUnique,
    /// A query with doors, whose answer is screened
    GraphqlDoors,
    /// A gzipped timeline of 100 KB, which is screened
    List,
    /// A new connection and a full TLS handshake for each request
    Handshake,
    /// `handshake` with gh's own offer: HTTP/2 and a post-quantum key exchange
    HandshakeGh,
    /// Archives of 8 MB
    Download,
    /// Release assets of 8 MB
    Upload,
    /// Reads of a forbidden repository, 256 at a time
    Denials,
    /// New issues, 256 at a time
    Writes,
    /// `rest` under a policy of 1,000 agents and 10,000 repository patterns
    Agents,
    /// `rest` with a second core for the proxy
    TwoCores,
    /// The same with two agents' heavy queries, which leave the load little to do
    TwoCoresHeavy,
    /// Latency of one quiet agent while another floods the proxy with heavy queries
    Neighbour,
    /// Memory at rest, and for each idle connection
    Idle,
    /// Time from starting the process until the proxy port accepts
    Startup,
    /// A large push and clone with real git
    Git,
    /// Small pushes to a large repository, with and without the proxy, and packs that inflate hugely
    Push,
    /// Time and memory for requests and answers of ten times the usual size
    Tenfold,
    /// Memory and open files under a long, light load of every kind
    Soak,
}

pub enum Job {
    Throughput(Vec<Stream>),
    Idle,
    Startup,
    Git,
    Push,
    Tenfold,
    Soak,
}

impl Workload {
    pub fn title(self) -> String {
        let value = self.to_possible_value().unwrap_or_default();
        format!("{}: {}", value.get_name(), value.get_help().cloned().unwrap_or_default())
    }

    pub fn job(self) -> Job {
        let issue = || Stream::new(Exchange::issue());
        let stream = match self {
            Self::Rest | Self::Agents | Self::TwoCores => issue(),
            Self::RestH2 => Stream { protocol: Protocol::Http2, ..issue() },
            Self::RestPaced => Stream { pace: Some(Duration::from_millis(8)), ..issue() },
            Self::RestFew => Stream { connections: 4, ..issue() },
            Self::Pull => Stream::new(Exchange::pull_request()),
            Self::Graphql => Stream::new(Exchange::repeated_query()),
            Self::GraphqlUnique => Stream::new(Exchange::unique_query(1)),
            Self::GraphqlDoors => Stream::new(Exchange::query_with_doors()),
            Self::List => Stream::new(Exchange::timeline(30)),
            Self::Handshake => Stream { reconnect: true, ..issue() },
            Self::HandshakeGh => Stream { reconnect: true, protocol: Protocol::Gh, ..issue() },
            Self::Download => Stream { connections: 8, ..Stream::new(Exchange::download()) },
            Self::Upload => Stream { connections: 8, ..Stream::new(Exchange::upload()) },
            Self::Denials => Stream { connections: 256, ..Stream::new(Exchange::forbidden_issue()) },
            Self::Writes => Stream { connections: 256, ..Stream::new(Exchange::new_issue(500)) },
            Self::Neighbour => {
                let quiet = Stream { connections: 1, pace: Some(Duration::from_millis(5)), ..issue() };
                return Job::Throughput(vec![quiet, Stream::new(Exchange::unique_query(50))]);
            }
            Self::TwoCoresHeavy => {
                let heavy = Stream { connections: 8, ..Stream::new(Exchange::unique_query(50)) };
                return Job::Throughput(vec![heavy.clone(), heavy]);
            }
            Self::Idle => return Job::Idle,
            Self::Startup => return Job::Startup,
            Self::Git => return Job::Git,
            Self::Push => return Job::Push,
            Self::Tenfold => return Job::Tenfold,
            Self::Soak => return Job::Soak,
        };
        Job::Throughput(vec![stream])
    }

    /// The first is compared with each of the others.
    pub fn entrants(self) -> Vec<Entrant> {
        let [repogate, hudsucker, squid] =
            [Contender::Repogate, Contender::Hudsucker, Contender::Squid].map(Entrant::from);
        let crowded = Entrant { many_agents: true, ..repogate };
        match self {
            Self::RestH2 => vec![repogate, hudsucker],
            Self::Denials | Self::Push | Self::Tenfold | Self::Soak => vec![repogate],
            Self::Agents => vec![crowded, repogate],
            Self::TwoCores | Self::TwoCoresHeavy => vec![Entrant { two_cores: true, ..repogate }, repogate],
            Self::Idle | Self::Startup => vec![repogate, crowded, hudsucker, squid],
            _ => vec![repogate, hudsucker, squid],
        }
    }
}

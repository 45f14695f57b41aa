//! The one way out: a port on the sandbox's own loopback, carried to the proxy over a Unix socket.
//! The first connection to that socket carries signals inward instead, one byte each.

use std::ffi::OsString;
use std::fs::File;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::{Context, bail};
use futures_util::stream::{self, Stream, StreamExt};
use rustix::process::Signal;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::process::Child;

use super::signals;

/// Each sandbox has its own loopback, so this collides with nothing.
pub const PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 3128);
pub const SOCKET: &str = "/run/repogate/relay.sock";
const BUFFER_BYTES: usize = 64 << 10;
/// After a failed accept, which most often means that descriptors have run out.
const PAUSE: Duration = Duration::from_millis(50);

/// The end outside.
pub struct Relay {
    pub socket: PathBuf,
    listener: UnixListener,
}

impl Relay {
    pub fn open(folder: &Path) -> anyhow::Result<Self> {
        // A socket's path may have only 107 bytes, and the folder's may be longer.
        let opened = File::open(folder)?;
        let listener = UnixListener::bind(format!("/proc/self/fd/{}/relay.sock", opened.as_raw_fd()));
        let listener = listener.with_context(|| format!("cannot make a socket in {}", folder.display()))?;
        Ok(Self { socket: folder.join("relay.sock"), listener })
    }

    /// Until the sandbox ends.
    pub async fn serve(
        self,
        mut sandbox: Child,
        proxy: SocketAddr,
        signals: impl Stream<Item = Signal>,
    ) -> anyhow::Result<ExitStatus> {
        let mut control = tokio::select! {
            accepted = self.listener.accept() => accepted?.0,
            _ = sandbox.wait() => bail!(
                "bwrap failed, and says why above; it needs unprivileged user namespaces, \
                 which containers and some distributions switch off"
            ),
        };
        control.write_u8(0).await?;
        let mut signals = std::pin::pin!(signals);
        loop {
            tokio::select! {
                status = sandbox.wait() => return Ok(status?),
                Some(signal) = signals.next() => drop(control.write_u8(u8::try_from(signal.as_raw())?).await),
                accepted = self.listener.accept() => match accepted {
                    Ok((inner, _)) => drop(tokio::spawn(async move { join(TcpStream::connect(proxy).await?, inner).await })),
                    Err(_) => tokio::time::sleep(PAUSE).await,
                },
            }
        }
    }
}

/// The first program in the sandbox.
pub async fn inside(command: &[OsString]) -> anyhow::Result<ExitCode> {
    // Caught rather than ignored, as they came: the command would inherit that.
    let _swallowed = signals::catch(signals::FORWARDED)?;
    let port = TcpListener::bind(PORT).await?;
    let mut control = UnixStream::connect(SOCKET).await?;
    // Wait to be seen, or a quick command's end would look like bwrap's failure.
    control.read_u8().await?;
    tokio::spawn(async move {
        loop {
            match port.accept().await {
                Ok((client, _)) => {
                    drop(tokio::spawn(async { join(client, UnixStream::connect(SOCKET).await?).await }))
                }
                Err(_) => tokio::time::sleep(PAUSE).await,
            }
        }
    });
    let forwarded = stream::unfold(control, async |mut control| {
        Some((Signal::from_named_raw(control.read_u8().await.ok()?.into())?, control))
    });
    let hint = "; if it is installed, show its folder with --ro";
    signals::supervise(&mut signals::command(command)?, forwarded, hint).await
}

async fn join(mut tcp: TcpStream, mut unix: UnixStream) -> std::io::Result<()> {
    tcp.set_nodelay(true)?;
    tokio::io::copy_bidirectional_with_sizes(&mut tcp, &mut unix, BUFFER_BYTES, BUFFER_BYTES).await.map(drop)
}

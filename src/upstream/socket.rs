//! A connection as the proxy uses it. It reads in large pieces, and fails once nothing has moved on it
//! for a while, so that long transfers are never cut.

use std::cell::Cell;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

/// A stream is closed after one to two of these without traffic. Models can think for minutes.
const PERIOD: Duration = Duration::from_secs(600);

/// rustls asks for 4 KiB at a time, which would cost a system call each.
const READ_AHEAD_BYTES: usize = 128 << 10;

thread_local! {
    /// Lent to whichever socket is being read, so that an idle one holds no buffer.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    static BYTES_READ: Cell<usize> = const { Cell::new(0) };
}

/// What this thread has read from all sockets since it last asked.
pub fn take_bytes_read() -> usize {
    BYTES_READ.take()
}

pub struct Socket<S = TcpStream> {
    stream: S,
    ahead: Vec<u8>,
    taken: usize,
    has_ended: bool,
    /// Ticks once a period, which is cheaper than moving a deadline on every read.
    tick: Pin<Box<Sleep>>,
    moved: bool,
}

impl<S: Unpin> Socket<S> {
    pub fn new(stream: S) -> Self {
        Self::after(Vec::new(), stream)
    }

    /// `ahead` was read from the stream already.
    pub fn after(ahead: Vec<u8>, stream: S) -> Self {
        Self { stream, ahead, taken: 0, has_ended: false, tick: Box::pin(sleep(PERIOD)), moved: false }
    }

    fn watch<T>(&mut self, cx: &mut Context<'_>, polled: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        self.moved |= polled.is_ready();
        while polled.is_pending() && self.tick.as_mut().poll(cx).is_ready() {
            if !std::mem::take(&mut self.moved) {
                return Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
            }
            self.tick.as_mut().reset(Instant::now() + PERIOD);
        }
        polled
    }
}

impl<S: AsyncRead + Unpin> Socket<S> {
    /// Bytes that have arrived and are still to be read. None at the end of the stream.
    pub fn poll_ahead(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        if self.ahead.is_empty() && !self.has_ended {
            let mut spare = SPARE.take();
            spare.reserve(READ_AHEAD_BYTES);
            let polled = tokio_util::io::poll_read_buf(Pin::new(&mut self.stream), cx, &mut spare);
            if spare.is_empty() {
                SPARE.set(spare)
            } else {
                BYTES_READ.set(BYTES_READ.get().saturating_add(spare.len()));
                self.ahead = spare
            }
            self.has_ended = ready!(self.watch(cx, polled))? == 0;
        }
        Poll::Ready(Ok(self.ahead.get(self.taken..).unwrap_or_default()))
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Socket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = &mut *self;
        let rest = ready!(this.poll_ahead(cx))?;
        let piece = rest.get(..buffer.remaining()).unwrap_or(rest);
        buffer.put_slice(piece);
        this.taken += piece.len();
        if this.taken > 0 && this.taken == this.ahead.len() {
            this.taken = 0;
            this.ahead.clear();
            SPARE.set(std::mem::take(&mut this.ahead));
        }
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let stream = Pin::new(&mut self.stream);
        // `send` is a cheaper system call than `writev`.
        let polled = if let [only] = slices {
            stream.poll_write(cx, only)
        } else {
            stream.poll_write_vectored(cx, slices)
        };
        self.watch(cx, polled)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn each_byte_that_arrives_is_counted_once() {
        Socket::new(&[0; 300_000][..]).read_to_end(&mut Vec::new()).await.unwrap();
        assert_eq!([take_bytes_read(), take_bytes_read()], [300_000, 0]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_stream_lives_and_a_silent_one_ends() {
        let (near, mut far) = tokio::io::duplex(8);
        tokio::spawn(async move {
            for _ in 0..5 {
                sleep(PERIOD * 3 / 4).await;
                far.write_all(b"x").await.unwrap();
            }
            std::future::pending::<()>().await;
        });
        let mut near = Socket::new(near);
        near.read_exact(&mut [0; 5]).await.unwrap();
        assert_eq!(near.read_u8().await.unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}

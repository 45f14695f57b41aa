//! TLS as both legs use it.

use std::io::{self, IoSlice, Write};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use rustls::crypto::{CryptoProvider, aws_lc_rs};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::TlsStream;

use super::Socket;

/// How much may queue for one write to a socket. rustls's own limit of 64 KiB costs bulk transfers.
const SEND_BYTES: usize = 256 << 10;

/// AWS-LC, which has post-quantum key exchange and more kinds of key, with the faster AES-GCM for this processor.
pub fn crypto() -> Arc<CryptoProvider> {
    let provider = aws_lc_rs::default_provider();
    // AWS-LC uses vector AES only together with AVX-512, and ring never uses AVX-512.
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("vaes") && !is_x86_feature_detected!("avx512f") {
        let cipher_suites = rustls::crypto::ring::DEFAULT_CIPHER_SUITES.to_vec();
        return Arc::new(CryptoProvider { cipher_suites, ..provider });
    }
    Arc::new(provider)
}

/// A stream whose handshake is done.
pub struct Tls {
    /// Boxed, since every future and connection around it is copied as it moves.
    stream: Box<TlsStream<Socket>>,
    /// The peer has closed, and nothing has been written since.
    is_deserted: bool,
    /// Until the next flush has passed, writes only queue.
    is_holding: bool,
}

impl Tls {
    pub fn new(stream: impl Into<TlsStream<Socket>>) -> Self {
        let mut stream = Box::new(stream.into());
        match &mut *stream {
            TlsStream::Client(stream) => stream.get_mut().1.set_buffer_limit(Some(SEND_BYTES)),
            TlsStream::Server(stream) => stream.get_mut().1.set_buffer_limit(Some(SEND_BYTES)),
        }
        Self { stream, is_deserted: false, is_holding: false }
    }

    /// What is written up to the next flush leaves with the flush after it. The peer must not be waiting for it.
    pub fn hold_one_flush(&mut self) {
        self.is_holding = true;
    }

    /// The name that a client asked for.
    pub fn server_name(&self) -> Option<&str> {
        match &*self.stream {
            TlsStream::Server(stream) => stream.get_ref().1.server_name(),
            TlsStream::Client(_) => None,
        }
    }

    pub fn speaks_http2(&self) -> bool {
        self.stream.get_ref().1.alpn_protocol() == Some(b"h2")
    }
}

impl AsyncRead for Tls {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        // hyper asks several times for each message, and each time rustls would first clear a buffer.
        if let (socket, tls) = self.stream.get_mut()
            && tls.wants_read()
        {
            ready!(socket.poll_ahead(cx))?;
        }
        let room = buffer.remaining();
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        self.is_deserted = room > 0 && room == buffer.remaining();
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Tls {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.is_deserted = false;
        if self.is_holding
            && let TlsStream::Server(stream) = &mut *self.stream
        {
            return Poll::Ready(stream.get_mut().1.writer().write_vectored(slices));
        }
        Pin::new(&mut self.stream).poll_write_vectored(cx, slices)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if std::mem::take(&mut self.is_holding) {
            return Poll::Ready(Ok(()));
        }
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // A goodbye to a peer that has gone costs two system calls, and is answered with a reset.
        if self.is_deserted { self.poll_flush(cx) } else { Pin::new(&mut self.stream).poll_shutdown(cx) }
    }
}

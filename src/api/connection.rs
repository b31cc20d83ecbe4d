//! A client's TCP connection, as the HTTP server has it.
//!
//! The server stops polling an event stream while its client does not read, so the stream itself cannot notice that it
//! is over `limits.unsent`. The connection does, when a write has to wait.

use std::{
    cell::OnceCell,
    io,
    pin::Pin,
    rc::Rc,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};

use super::admission::Place;
use crate::actors::watch::Outbox;

pub struct Connection {
    pub tcp: TcpStream,
    pub place: Place,
    pub stream: StreamOutbox,
}

/// Where a route puts its event stream's outbox. A stream is the last answer on its connection.
#[derive(Clone, Default)]
pub struct StreamOutbox(pub Rc<OnceCell<Arc<Outbox>>>);

impl Connection {
    pub fn new(tcp: TcpStream, place: Place) -> Self {
        _ = tcp.set_nodelay(true);
        Self { tcp, place, stream: StreamOutbox::default() }
    }
}

impl AsyncRead for Connection {
    fn poll_read(mut self: Pin<&mut Self>, task: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_read(task, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(mut self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.tcp).poll_write(task, bytes);
        if written.is_pending() && self.stream.0.get().is_some_and(|outbox| outbox.poll_overflow(task).is_ready()) {
            // A reset, since an orderly close would leave the kernel waiting to send what it holds.
            socket2::SockRef::from(&self.tcp).set_linger(Some(Duration::ZERO))?;
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_shutdown(task)
    }
}

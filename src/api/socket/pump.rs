//! Writes a session's frames to its socket.
//!
//! The session is polled whether or not the client reads, so its timers always run. Watch frames are taken from the
//! outbox only as the socket drains. Nothing is buffered while it is idle.

use std::{
    future::poll_fn,
    io,
    pin::Pin,
    rc::Rc,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Duration,
};

use actix_http::ws::{OpCode, Parser};
use bytes::{Buf, Bytes, BytesMut};
use futures_util::{Stream, StreamExt};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use super::connection::SharedTcp;
use crate::actors::watch::Outbox;

/// How long a client has to read the close frame.
const LINGER: Duration = Duration::from_secs(5);

pub struct Pump {
    tcp: SharedTcp,
    unsent: BytesMut,
    /// How much of `unsent` is the rest of a watch frame, which the outbox has already judged.
    watch_bytes: usize,
    outbox: Arc<Outbox>,
}

impl Pump {
    pub fn new(tcp: SharedTcp, unsent: BytesMut, outbox: Arc<Outbox>) -> Self {
        Self { tcp, unsent, watch_bytes: 0, outbox }
    }

    /// Not an `async fn`, which would hold the session twice for the life of the socket.
    pub fn run(self, session: impl Stream<Item = Bytes> + Unpin + 'static) -> impl Future<Output = ()> {
        let mut running = Some((self, session));
        poll_fn(move |task| {
            if let Some((pump, session)) = &mut running {
                let finished = ready!(pump.poll_pump(session, task));
                if let (Ok(()), Some((pump, _))) = (finished, running.take()) {
                    actix::spawn(async { tokio::time::timeout(LINGER, pump.close()).await });
                }
            }
            Poll::Ready(())
        })
    }

    fn poll_pump(
        &mut self,
        session: &mut (impl Stream<Item = Bytes> + Unpin),
        task: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        if let Poll::Ready(frames) = session.poll_next_unpin(task) {
            let Some(frames) = frames else { return Poll::Ready(Ok(())) };
            self.unsent.extend_from_slice(&frames);
            // It may have more, or have stopped; nothing may follow a close frame, so that is learnt first.
            task.waker().wake_by_ref();
            _ = self.poll_flush(task)?;
        } else {
            while self.poll_flush(task)?.is_ready()
                && let Some(frame) = self.outbox.pop()
            {
                Parser::write_message(&mut self.unsent, frame, OpCode::Text, true, false);
                self.watch_bytes = self.unsent.len();
            }
        }
        self.outbox.set_other_bytes(self.unsent.len() - self.watch_bytes);
        Poll::Pending
    }

    fn poll_flush(&mut self, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        while !self.unsent.is_empty() {
            let written = ready!(Pin::new(&mut self.tcp.borrow_mut().stream).poll_write(task, &self.unsent))?;
            self.unsent.advance(written);
            self.watch_bytes = self.watch_bytes.saturating_sub(written);
        }
        self.unsent = BytesMut::new();
        Poll::Ready(Ok(()))
    }

    /// Closing with input unread would reset the connection, and the client might lose the close frame. A
    /// connection in a spare place has only had its handshake refused, and must make room.
    async fn close(self) -> io::Result<()> {
        let Some(mut tcp) = Rc::into_inner(self.tcp).map(|tcp| tcp.into_inner()) else { return Ok(()) };
        tcp.stream.write_all(&self.unsent).await?;
        tcp.stream.shutdown().await?;
        if !tcp.place.is_spare {
            tokio::io::copy(&mut tcp.stream, &mut tokio::io::sink()).await?;
        }
        Ok(())
    }
}

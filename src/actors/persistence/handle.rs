//! How the rest of the server talks to the persistence actor.

use std::{sync::Arc, time::Duration};

use actix::{Addr, ArbiterHandle};
use parking_lot::RwLock;
use tokio::{
    sync::{oneshot, watch},
    time::{Instant, MissedTickBehavior, interval, timeout},
};

use super::{
    actor::{Drain, Flush, PersistenceActor, WriteProgress},
    writer::{BatchWriter, WriteError},
};
use crate::{history, ledger::SignOfLife, live, time::Time};

/// How long a request waits for history to catch up.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);
/// A node records that it is alive at least every two seconds. This leaves time for the write itself.
const ALIVE_EVERY: Duration = Duration::from_millis(1800);
/// Once a change has waited this long, the queue is copied to the spool, even if no write has failed yet.
const SPOOL_AFTER: Duration = Duration::from_secs(4);
/// Once a change has waited this long, the node is not ready.
const NOT_READY_AFTER: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Persistence {
    actor: Addr<PersistenceActor>,
    writer: Arc<BatchWriter>,
    progress: watch::Receiver<WriteProgress>,
    watched_until: Arc<RwLock<Option<Time>>>,
}

impl Persistence {
    /// Starts the actor on `thread`, or else on the current one.
    pub fn start(writer: BatchWriter, thread: Option<&ArbiterHandle>) -> Self {
        let (publish, progress) = watch::channel(WriteProgress { written_until: writer.clock.now(), error: None });
        let writer = Arc::new(writer);
        let actor = PersistenceActor::new(writer.clone(), publish);
        let actor = match thread {
            Some(thread) => actix::Supervisor::start_in_arbiter(thread, |_| actor),
            None => actix::Supervisor::start(|_| actor),
        };
        Self { actor, writer, progress, watched_until: Arc::default() }
    }

    /// All that was queued before this time is in the database.
    pub fn written_until(&self) -> Time {
        self.progress.borrow().written_until
    }

    /// Until then, history has missed no client's silence or end. A single node misses none.
    pub fn watched_until(&self) -> Time {
        self.watched_until.read().unwrap_or(Time::NEVER)
    }

    pub fn note_watched(&self, until: Time) {
        *self.watched_until.write() = Some(until);
    }

    fn sign_of_life(&self) -> SignOfLife {
        SignOfLife { at: self.writer.clock.now(), watched_until: *self.watched_until.read() }
    }

    /// The most that the oldest unwritten change has waited.
    pub fn delay(&self) -> Duration {
        let waiting = self.writer.queue.backlog().changes > 0;
        if waiting { self.writer.clock.now().since(self.written_until()) } else { Duration::ZERO }
    }

    /// What keeps the node from being ready, if anything.
    pub fn fault(&self) -> Option<&'static str> {
        let error = self.progress.borrow().error.clone();
        match error.as_deref() {
            Some(WriteError::EverythingFails(_)) => Some("every change fails to be written"),
            _ => (self.delay() > NOT_READY_AFTER).then_some("history is behind"),
        }
    }

    /// Waits, without hurrying the actor, until all that was queued up to `time` is in the database.
    pub async fn until_written(&self, time: Time) {
        _ = self.progress.clone().wait_for(|progress| progress.written_until > time).await;
    }

    /// Waits until all that has been queued so far is in the database. It gives up after a few seconds.
    pub async fn flush(&self) -> history::Result<()> {
        let flushed = timeout(FLUSH_TIMEOUT, self.hurry(false)).await;
        flushed.ok().and_then(Result::ok).ok_or_else(|| match self.progress.borrow().error.as_deref() {
            Some(WriteError::Database(history::Error::Away(cause))) => history::Error::Away(cause.clone()),
            _ => history::Error::Busy,
        })
    }

    /// As [`Self::flush`], but it waits however long it takes, and gives up at the first error.
    pub async fn catch_up(&self) -> Result<(), Arc<WriteError>> {
        self.hurry(true).await
    }

    async fn hurry(&self, give_up_on_error: bool) -> Result<(), Arc<WriteError>> {
        let (now, mut progress) = (self.writer.clock.now(), self.progress.clone());
        progress.mark_unchanged();
        loop {
            self.actor.do_send(Flush);
            progress.changed().await.map_err(|_| WriteError::from(history::Error::Busy))?;
            match progress.borrow_and_update().clone() {
                WriteProgress { written_until, .. } if written_until > now => return Ok(()),
                WriteProgress { error: Some(error), .. } if give_up_on_error => return Err(error),
                _ => {}
            }
        }
    }

    /// Queues this node's sign of life for ever, and spools the queue whenever history has fallen behind.
    ///
    /// It must not start before the last run's sessions are restored, since the latest sign of life dates the outage.
    pub async fn keep_alive(&self) {
        let (queue, mut ticks) = (&self.writer.queue, interval(ALIVE_EVERY));
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            ticks.tick().await;
            let behind = self.delay() > SPOOL_AFTER;
            queue.note_alive(self.sign_of_life()).await;
            self.actor.do_send(Flush);
            if behind && let Err(error) = queue.spool().await {
                tracing::error!(%error);
            }
        }
    }

    /// For a clean stop. Returns whether the database took everything `within` that time; if not, the rest is spooled.
    pub async fn drain(&self, within: Duration) -> live::Result<bool> {
        let (clock, (reply, answer)) = (&self.writer.clock, oneshot::channel());
        self.writer.queue.note_alive(self.sign_of_life()).await;
        self.actor.do_send(Drain { queued_until: clock.now(), deadline: Instant::now() + within, reply });
        answer.await.unwrap_or_else(|_| Err(live::Away("the persistence actor has stopped".into())))
    }
}

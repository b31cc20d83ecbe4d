//! The persistence actor. It decides when to write, and has one batch under way at a time.
//!
//! Its mailbox carries signals and never events: those stay in the queue until the database has committed them. So
//! when a batch panics, the actor can stop, and `actix::Supervisor` can start it again with nothing lost.

use std::{sync::Arc, time::Duration};

use actix::{
    Actor, ActorContext, ActorFutureExt, AsyncContext, Context, Handler, Message, SpawnHandle, Supervised, WrapFuture,
};
use tokio::{
    sync::{oneshot, watch},
    time::{Instant, sleep},
};

use super::writer::{BatchWriter, Interruption, Unfinished, WriteError, Written};
use crate::{
    live::{self, BATCH},
    supervisor::Panicked,
    time::Time,
};

/// Long enough to gather a batch, and short enough for a write to be visible well within a second.
const PAUSE: Duration = Duration::from_millis(100);
/// Much of a transaction's cost is the same whatever it holds, so in a rush each entry lengthens the next pause.
const PAUSE_EACH: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(400);
/// A flush needs a batch that is taken in a later millisecond than the one in which it was asked for.
const FLUSH_PAUSE: Duration = Duration::from_millis(2);
const RETRY_AFTER: Duration = Duration::from_millis(500);

/// It is time to write the next batch.
#[derive(Message)]
#[rtype("()")]
struct Wake;

/// Somebody is waiting for history, so the pause before the next batch is cut short.
#[derive(Message)]
#[rtype("()")]
pub struct Flush;

/// The node is stopping: write what is queued until `deadline`, spool the rest, and then write no more.
#[derive(Message)]
#[rtype("()")]
pub struct Drain {
    /// When the last change was queued.
    pub queued_until: Time,
    pub deadline: Instant,
    /// Told whether the database has it all, or why the rest could not even be spooled.
    pub reply: oneshot::Sender<live::Result<bool>>,
}

/// Published after every batch.
#[derive(Clone)]
pub struct WriteProgress {
    /// All that was queued before this time is in the database.
    pub written_until: Time,
    /// Why the latest batch failed, if it did.
    pub error: Option<Arc<WriteError>>,
}

enum Phase {
    /// Waiting for the next batch to gather. A `Flush` cancels the wait.
    Resting(SpawnHandle),
    /// A `Wake` is on its way, and nothing brings it sooner.
    Scheduled,
    Writing {
        batch: SpawnHandle,
        flush_wanted: bool,
    },
    Drained,
}

pub struct PersistenceActor {
    writer: Arc<BatchWriter>,
    progress: watch::Sender<WriteProgress>,
    phase: Phase,
    drain: Option<Drain>,
    /// What a panic leaves for the restart: how long to wait, and the batch to go on with.
    restart_pause: Duration,
    unfinished: Option<Unfinished>,
}

impl PersistenceActor {
    pub fn new(writer: Arc<BatchWriter>, progress: watch::Sender<WriteProgress>) -> Self {
        Self { writer, progress, phase: Phase::Scheduled, drain: None, restart_pause: Duration::ZERO, unfinished: None }
    }

    fn schedule(&mut self, pause: Duration, context: &mut Context<Self>) {
        self.phase = Phase::Scheduled;
        context.notify_later(Wake, pause);
    }

    fn rest(&mut self, pause: Duration, context: &mut Context<Self>) {
        let queue = self.writer.queue.clone();
        let rested = async move {
            sleep(pause).await;
            queue.until_queued().await;
        };
        self.phase = Phase::Resting(context.spawn(rested.into_actor(self).map(|(), _, context| context.notify(Wake))));
    }

    fn after_batch(&mut self, outcome: Result<Written, Interruption>, context: &mut Context<Self>) {
        match outcome {
            Ok(written) => self.after_success(written, context),
            Err(Interruption::Failed(error)) => {
                if self.progress.borrow().error.is_none() {
                    tracing::warn!(error = ?error.to_string(), "history has to wait");
                }
                self.progress.send_modify(|progress| progress.error = Some(Arc::new(error)));
                self.schedule(RETRY_AFTER, context);
            }
            Err(Interruption::Panicked(Panicked { pause }, unfinished)) => {
                (self.phase, self.restart_pause, self.unfinished) = (Phase::Scheduled, pause, unfinished);
                context.stop();
            }
        }
    }

    fn after_success(&mut self, written: Written, context: &mut Context<Self>) {
        let written_until = self.progress.borrow().written_until.max(written.written_until);
        if self.progress.send_replace(WriteProgress { written_until, error: None }).error.is_some() {
            tracing::info!("history is being written again");
        }
        // A small batch that leaves something over means that the rest is in other nodes' hands.
        let more_waits = written_until < written.taken_at && written.entries >= BATCH / 16;
        match (&self.drain, &self.phase) {
            (Some(drain), _) if written_until > drain.queued_until => self.finish_drain(true, context),
            _ if more_waits => self.schedule(Duration::ZERO, context),
            (Some(_), _) | (_, Phase::Writing { flush_wanted: true, .. }) => self.schedule(FLUSH_PAUSE, context),
            _ => self.rest(LONGEST_PAUSE.min(PAUSE + PAUSE_EACH * written.entries as u32), context),
        }
    }

    fn time_drain(&self, context: &mut Context<Self>) {
        if let Some(drain) = &self.drain {
            let left = drain.deadline.saturating_duration_since(Instant::now());
            context.run_later(left, |actor, context| actor.finish_drain(false, context));
        }
    }

    fn finish_drain(&mut self, written: bool, context: &mut Context<Self>) {
        let Some(Drain { reply, .. }) = self.drain.take() else { return };
        if let Phase::Writing { batch, .. } = std::mem::replace(&mut self.phase, Phase::Drained)
            && !written
        {
            context.cancel_future(batch);
        }
        let queue = self.writer.queue.clone();
        let answer =
            async move { _ = reply.send(if written { Ok(true) } else { queue.postpone().await.map(|()| false) }) };
        context.spawn(answer.into_actor(self));
    }
}

impl Actor for PersistenceActor {
    type Context = Context<Self>;

    /// Also after each restart, which has dropped the actor's timers.
    fn started(&mut self, context: &mut Context<Self>) {
        self.schedule(self.restart_pause, context);
        self.time_drain(context);
    }
}

impl Supervised for PersistenceActor {}

impl Handler<Wake> for PersistenceActor {
    type Result = ();

    fn handle(&mut self, _: Wake, context: &mut Context<Self>) {
        match self.phase {
            Phase::Writing { .. } | Phase::Drained => return,
            Phase::Resting(wait) => _ = context.cancel_future(wait),
            Phase::Scheduled => {}
        }
        let (writer, unfinished) = (self.writer.clone(), self.unfinished.take());
        let written = async move { writer.write(unfinished).await }.into_actor(self);
        // Spawned, not waited for, so that `Flush` and `Drain` are heard while the database is slow.
        let batch = context.spawn(written.map(|outcome, actor, context| actor.after_batch(outcome, context)));
        self.phase = Phase::Writing { batch, flush_wanted: false };
    }
}

impl Handler<Flush> for PersistenceActor {
    type Result = ();

    fn handle(&mut self, _: Flush, context: &mut Context<Self>) {
        match &mut self.phase {
            Phase::Resting(wait) => {
                context.cancel_future(*wait);
                self.schedule(FLUSH_PAUSE, context);
            }
            Phase::Writing { flush_wanted, .. } => *flush_wanted = true,
            Phase::Scheduled | Phase::Drained => {}
        }
    }
}

impl Handler<Drain> for PersistenceActor {
    type Result = ();

    fn handle(&mut self, drain: Drain, context: &mut Context<Self>) {
        self.drain = Some(drain);
        self.time_drain(context);
        self.handle(Flush, context);
    }
}

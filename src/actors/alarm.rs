//! One timer for an actor's whole life. Moving it allocates nothing, unlike cancelling a `run_later`.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use actix::{Actor, ActorFuture};
use tokio::time::{Sleep, sleep_until};

use crate::{clock::Clock, time::Time};

pub(super) struct Alarm(Pin<Box<Sleep>>);

impl Alarm {
    pub fn new(clock: &Clock, at: Time) -> Self {
        Self(Box::pin(sleep_until(clock.instant(at))))
    }

    pub fn set(&mut self, clock: &Clock, at: Time) {
        self.0.as_mut().reset(clock.instant(at));
    }
}

pub(super) trait Alarmed: Actor {
    fn alarm(&mut self) -> &mut Alarm;

    /// Must set the alarm again. It may ring before its time.
    fn ring(&mut self, context: &mut Self::Context);
}

/// Spawned in an actor's context, this rings its alarm for as long as it lives.
pub(super) struct Ringing;

impl<A: Alarmed> ActorFuture<A> for Ringing {
    type Output = ();

    fn poll(self: Pin<&mut Self>, actor: &mut A, context: &mut A::Context, task: &mut Context<'_>) -> Poll<()> {
        ready!(actor.alarm().0.as_mut().poll(task));
        actor.ring(context);
        if actor.alarm().0.as_mut().poll(task).is_ready() {
            task.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

//! One timer for an actor's whole life. Moving it allocates nothing, unlike cancelling a `run_later`.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use actix::{Actor, ActorFuture};
use tokio::time::{Sleep, sleep_until};

use crate::{clock::Clock, time::Time};

pub struct Timer(Pin<Box<Sleep>>);

impl Timer {
    pub fn new(clock: &Clock, at: Time) -> Self {
        Self(Box::pin(sleep_until(clock.instant(at))))
    }

    pub fn set(&mut self, clock: &Clock, at: Time) {
        self.0.as_mut().reset(clock.instant(at));
    }
}

pub trait HasTimer: Actor {
    fn timer(&mut self) -> &mut Timer;

    /// Must set the timer again. It may be called early, since a timer is never set more than a day ahead.
    fn on_timer(&mut self, context: &mut Self::Context);
}

/// Spawned in an actor's context, this calls `on_timer` whenever the timer fires, for as long as the actor lives.
pub struct RunTimer;

impl<A: HasTimer> ActorFuture<A> for RunTimer {
    type Output = ();

    fn poll(self: Pin<&mut Self>, actor: &mut A, context: &mut A::Context, task: &mut Context<'_>) -> Poll<()> {
        ready!(actor.timer().0.as_mut().poll(task));
        actor.on_timer(context);
        if actor.timer().0.as_mut().poll(task).is_ready() {
            task.waker().wake_by_ref();
        }
        Poll::Pending
    }
}

//! The user actor. It runs one user's tasks in order, and lives for as long as it has a socket or a task.

use std::sync::Arc;

use actix::{Actor, ActorContext, ActorFutureExt, AsyncContext, Context, Handler, WrapFuture};
use tokio::sync::oneshot;

use super::{
    environment::Environment,
    registry::Registry,
    state::{USER_ACTOR, UserState},
    task::{Job, Task},
};
use crate::{
    directory::Key,
    time::Time,
    timer::{HasTimer, RunTimer, Timer},
};

pub struct UserActor {
    /// `None` while a task runs, since its future owns the state meanwhile.
    state: Option<UserState>,
    registry: Arc<Registry<Self>>,
    timer: Timer,
}

impl UserActor {
    pub fn new(shared: Arc<Environment>, registry: Arc<Registry<Self>>, key: Key) -> Self {
        let timer = Timer::new(&shared.clock, Time::NEVER);
        Self { state: Some(UserState::new(shared, key)), registry, timer }
    }

    fn after_job(&mut self, state: UserState, context: &mut Context<Self>) {
        if self.registry.finish(&state.record.key, state.has_sockets()) {
            return context.stop();
        }
        let deadline = state.shared.supervisor.catch_now(USER_ACTOR, || state.next_deadline());
        self.timer.set(&state.shared.clock, deadline.unwrap_or(Time::NEVER));
        self.state = Some(state);
    }
}

impl Actor for UserActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.spawn(RunTimer);
    }
}

impl HasTimer for UserActor {
    fn timer(&mut self) -> &mut Timer {
        &mut self.timer
    }

    fn on_timer(&mut self, _: &mut Context<Self>) {
        if let Some(UserState { shared, record, .. }) = &self.state {
            self.timer.set(&shared.clock, Time::NEVER);
            let job = Job { task: Task::TimerFired, at: shared.clock.now(), reply: None, pending_end: None };
            self.registry
                .send(&record.key, job, || Self::new(shared.clone(), self.registry.clone(), record.key.clone()));
        }
    }
}

impl Handler<Job> for UserActor {
    type Result = ();

    fn handle(&mut self, Job { task, at, reply, pending_end }: Job, context: &mut Context<Self>) {
        let Some(mut state) = self.state.take() else { return };
        let done = async move {
            let answer = state.run(task, at, || reply.as_ref().is_some_and(oneshot::Sender::is_closed)).await;
            drop(pending_end);
            if let Some(reply) = reply {
                _ = reply.send(answer);
            }
            state
        };
        context.wait(done.into_actor(self).map(|state, actor, context| actor.after_job(state, context)));
    }
}

//! The way in to every user's actor. Users have one engine, and sites' visitors have another.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt, TryFutureExt, stream};
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use super::{
    actor::UserActor,
    environment::{EngineParts, Environment},
    registry::Registry,
    task::{Answer, Failure, Job, Task},
};
use crate::{
    directory::Key,
    presence::{Input, Record},
};

/// How long a caller waits for a commit. After that the input stays queued with its time, unless it would start a session.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(5);
/// How many users are worked on at once when a task concerns many.
const AT_ONCE: usize = 256;

pub struct Engine {
    shared: Arc<Environment>,
    registry: Arc<Registry<UserActor>>,
}

/// The clock, the stores and the other actors are reached through the engine too.
impl std::ops::Deref for Engine {
    type Target = Environment;

    fn deref(&self) -> &Environment {
        &self.shared
    }
}

impl Engine {
    pub fn start(parts: EngineParts) -> Arc<Self> {
        let shared = Arc::new(Environment::start(parts));
        Arc::new(Self { registry: Arc::new(Registry::new(shared.metrics.clone())), shared })
    }

    fn send(&self, key: &Key, task: Task, reply: Option<oneshot::Sender<Answer>>) {
        let new_actor = || UserActor::new(self.shared.clone(), self.registry.clone(), key.clone());
        let pending_end = match &task {
            Task::Apply(Input::Drop { connection, end }) => self.pending_ends.add(*connection, end.at),
            _ => None,
        };
        self.registry.send(key, Job { task, at: self.clock.now(), reply, pending_end }, new_actor);
    }

    /// Queues a task for a user, dated now.
    pub fn tell(&self, key: &Key, task: Task) {
        self.send(key, task, None);
    }

    /// Queues a task at once, and gives its answer whenever that comes.
    pub fn submit(&self, key: &Key, task: Task) -> impl Future<Output = Answer> + use<> {
        let (reply, answer) = oneshot::channel();
        self.send(key, task, Some(reply));
        async { answer.await.unwrap_or(Err(Failure::Unavailable)) }
    }

    /// As `submit`, but waits only as long as a client would.
    pub fn ask(&self, key: &Key, task: Task) -> impl Future<Output = Answer> + use<> {
        let answer = self.submit(key, task);
        async { timeout(ANSWER_TIMEOUT, answer).await.unwrap_or(Err(Failure::Unavailable)) }
    }

    /// Runs a task for each of many users, a bounded number at a time, and gives their records afterwards.
    pub fn ask_each(
        &self,
        tasks: impl IntoIterator<Item = (Key, Task)>,
    ) -> impl Stream<Item = Result<(Key, Arc<Record>), Failure>> {
        let ask = |(key, task)| self.ask(&key, task).map_ok(|applied| (key, applied.record));
        stream::iter(tasks).map(ask).buffer_unordered(AT_ONCE)
    }

    /// As `ask_each`, for the effect alone. It gives up if the live store does not answer.
    pub async fn each(&self, tasks: impl IntoIterator<Item = (Key, Task)>) -> Result<(), Failure> {
        let (mut answers, mut outcome) = (self.ask_each(tasks), Ok(()));
        while let Some(answer) = answers.next().await {
            if let Err(Failure::Unavailable) = answer {
                return Err(Failure::Unavailable);
            }
            outcome = outcome.and(answer.map(drop));
        }
        outcome
    }

    /// How many users have an actor on this node.
    pub fn actors(&self) -> usize {
        self.registry.len()
    }

    pub fn has_actor(&self, key: &Key) -> bool {
        self.registry.has(key)
    }

    /// The users who have an actor on this node and are `wanted`.
    pub fn users_with_actors(&self, wanted: impl Fn(&Key) -> bool) -> BTreeSet<Key> {
        self.registry.keys(wanted)
    }

    /// How many tasks are queued or running, in all actors together.
    pub fn unfinished_tasks(&self) -> usize {
        self.registry.unfinished()
    }

    /// For a stop. It polls, so that finishing a job need not signal anyone.
    pub async fn until_no_actors(&self) {
        while self.actors() > 0 {
            sleep(Duration::from_millis(5)).await;
        }
    }
}

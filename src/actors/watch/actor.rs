//! The hub actor: keeps one space's board up to date, and sends its diffs at most ten times a second.
//!
//! After a panic the board may be half changed. So the actor stops, `actix::Supervisor` starts it again, and it builds
//! a new board from the live store. Each watcher then gets a new snapshot.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use actix::{Actor, ActorContext, ActorFutureExt, AsyncContext, Context, Handler, Message, Supervised, WrapFuture};
use async_trait::async_trait;
use tokio::time::sleep;

use super::{
    board::{Audience, Board, WatcherId},
    inbox::Inbox,
    outbox::WatchSender,
};
use crate::{
    directory::{Space, SpaceId, UserId},
    failpoint::failpoint,
    live::{self, RecordReader},
    presence::{Record, Scope},
    supervisor::{Panicked, Supervisor},
    time::Time,
};

const PART: &str = "watch hub";
/// Changes within this time go out as one diff.
const MERGE: Duration = Duration::from_millis(100);
/// How often the hub counts visitors, drops users who are no longer recent, and checks that anyone still watches.
const UPKEEP_EVERY: Duration = Duration::from_millis(500);

/// Counts of users include the number of visitors, which another engine has.
#[async_trait]
pub trait VisitorCount: Send + Sync {
    async fn count(&self, space: &Space) -> Option<usize>;
}

/// What all the hubs of a node share.
pub struct HubParts {
    pub reader: RecordReader,
    pub visitors: Option<Arc<dyn VisitorCount>>,
    pub supervisor: Arc<Supervisor>,
}

impl HubParts {
    /// The records of the users whom a scope names. They are listed even if they are offline.
    pub async fn named_in(&self, space: &SpaceId, scope: &Scope) -> live::Result<Vec<(UserId, Arc<Record>)>> {
        let Scope::Users(users) = scope else { return Ok(Vec::new()) };
        self.reader.records(space, &Vec::from_iter(users.iter().cloned())).await
    }

    pub async fn count_visitors(&self, space: &Space) -> Option<usize> {
        self.visitors.as_ref()?.count(space).await
    }
}

/// The inbox has records.
#[derive(Message)]
#[rtype("()")]
pub struct Changed;

/// The space's departments or settings have changed.
#[derive(Message)]
#[rtype("()")]
pub struct SpaceChanged(pub Arc<Space>);

/// Answered once the snapshot is in the watcher's outbox.
#[derive(Message)]
#[rtype("()")]
pub struct Subscribe {
    pub id: u64,
    pub audience: Audience,
    pub sender: WatchSender,
    pub named: Vec<(UserId, Arc<Record>)>,
    pub visitors: Option<usize>,
}

#[derive(Message)]
#[rtype("()")]
pub struct Unsubscribe(pub u64);

/// Asks whom the hub believes to be online.
#[derive(Message)]
#[rtype("Vec<UserId>")]
pub struct ListOnline;

struct Subscription {
    audience: Audience,
    sender: WatchSender,
    /// `None` while the board is being built again.
    on_board: Option<WatcherId>,
}

pub struct HubActor {
    parts: Arc<HubParts>,
    space: Arc<Space>,
    inbox: Arc<Inbox>,
    board: Board,
    subscriptions: HashMap<u64, Subscription>,
    /// Set for `MERGE` after diffs were sent, and then says whether more are due.
    merging: Option<bool>,
    /// Set from a panic until the restart.
    panicked: Option<Panicked>,
}

impl HubActor {
    pub fn new(parts: Arc<HubParts>, space: Arc<Space>, inbox: Arc<Inbox>) -> Self {
        let board = Board::new(space.clone(), parts.reader.timings.recent_window);
        Self { parts, space, inbox, board, subscriptions: HashMap::new(), merging: None, panicked: None }
    }

    /// Runs `edit` on a board that has every change so far. A panic stops the actor, for its supervisor to restart.
    fn on_board<T: Default>(&mut self, context: &mut Context<Self>, edit: impl FnOnce(&mut Self, Time) -> T) -> T {
        if self.panicked.is_some() {
            return T::default();
        }
        let parts = self.parts.clone();
        let edited = parts.supervisor.catch_now(PART, || {
            failpoint("hub");
            self.inbox.take().into_iter().for_each(|(user, record)| self.board.note(user, record));
            edit(self, parts.reader.clock.now())
        });
        edited.unwrap_or_else(|panicked| {
            self.panicked = Some(panicked);
            self.board = Board::new(self.space.clone(), parts.reader.timings.recent_window);
            self.subscriptions.values_mut().for_each(|subscription| subscription.on_board = None);
            context.stop();
            T::default()
        })
    }

    /// Sends diffs now, or when the current merge interval ends.
    fn flush(&mut self, context: &mut Context<Self>) {
        if let Some(due) = &mut self.merging {
            *due = true;
            return;
        }
        // Counts change with time alone, so they are always due again.
        self.merging = Some(self.on_board(context, |hub, now| hub.board.flush(now)));
        context.run_later(MERGE, |hub, context| {
            if hub.merging.take() == Some(true) {
                hub.flush(context);
            }
        });
    }

    fn upkeep(&mut self, context: &mut Context<Self>) {
        if !context.connected() {
            return context.stop();
        }
        self.on_board(context, |hub, now| hub.board.age(now));
        self.flush(context);
        // Spawned, so that counting a crowd of visitors holds up no diff.
        let (parts, space, counting) = (self.parts.clone(), self.space.clone(), self.board.is_counting());
        let counted = async move {
            sleep(UPKEEP_EVERY).await;
            if counting { parts.supervisor.catch(PART, parts.count_visitors(&space)).await.ok()? } else { None }
        };
        context.spawn(counted.into_actor(self).map(|visitors, hub, context| {
            visitors.into_iter().for_each(|online| hub.board.note_visitors(online));
            hub.upkeep(context);
        }));
    }

    /// Reads the roster again, and puts every watcher back on the board. Messages wait meanwhile.
    fn rebuild(&mut self, pause: Duration, context: &mut Context<Self>) {
        let (parts, space, inbox) = (self.parts.clone(), self.space.id.clone(), self.inbox.clone());
        let scopes = HashSet::<Scope>::from_iter(self.subscriptions.values().map(|watch| watch.audience.scope.clone()));
        let loaded = async move {
            sleep(pause).await;
            let load = async {
                let mut records = parts.reader.store.roster(&space).await?;
                for scope in &scopes {
                    records.extend(parts.named_in(&space, scope).await?);
                }
                records.into_iter().for_each(|(user, record)| _ = inbox.put(user, record));
                live::Result::Ok(())
            };
            matches!(parts.supervisor.catch(PART, load).await, Ok(Ok(())))
        };
        context.wait(loaded.into_actor(self).map(|loaded, hub, context| {
            if !loaded {
                return if context.connected() { hub.rebuild(UPKEEP_EVERY, context) } else { context.stop() };
            }
            hub.on_board(context, |hub, now| {
                for Subscription { audience, sender, on_board } in hub.subscriptions.values_mut() {
                    *on_board = Some(hub.board.add(audience.clone(), sender.clone(), Vec::new(), now));
                }
            });
            hub.upkeep(context);
        }));
    }
}

impl Actor for HubActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.merging = None;
        match self.panicked.take() {
            Some(Panicked { pause }) => self.rebuild(pause, context),
            None => self.upkeep(context),
        }
    }
}

impl Supervised for HubActor {}

impl Handler<Changed> for HubActor {
    type Result = ();

    fn handle(&mut self, _: Changed, context: &mut Context<Self>) {
        self.flush(context);
    }
}

impl Handler<SpaceChanged> for HubActor {
    type Result = ();

    fn handle(&mut self, SpaceChanged(space): SpaceChanged, context: &mut Context<Self>) {
        self.space = space.clone();
        self.on_board(context, |hub, _| hub.board.note_space(space));
        self.flush(context);
    }
}

impl Handler<Subscribe> for HubActor {
    type Result = ();

    fn handle(&mut self, Subscribe { id, audience, sender, named, visitors }: Subscribe, context: &mut Context<Self>) {
        let subscription = Subscription { audience: audience.clone(), sender: sender.clone(), on_board: None };
        let on_board = self.on_board(context, |hub, now| {
            visitors.into_iter().for_each(|online| hub.board.note_visitors(online));
            Some(hub.board.add(audience, sender, named, now))
        });
        self.subscriptions.insert(id, Subscription { on_board, ..subscription });
        self.flush(context);
    }
}

impl Handler<Unsubscribe> for HubActor {
    type Result = ();

    fn handle(&mut self, Unsubscribe(id): Unsubscribe, context: &mut Context<Self>) {
        if let Some(watcher) = self.subscriptions.remove(&id).and_then(|subscription| subscription.on_board) {
            self.on_board(context, |hub, _| hub.board.remove(watcher));
        }
    }
}

impl Handler<ListOnline> for HubActor {
    type Result = Vec<UserId>;

    fn handle(&mut self, _: ListOnline, context: &mut Context<Self>) -> Vec<UserId> {
        self.on_board(context, |hub, _| hub.board.online().cloned().collect())
    }
}

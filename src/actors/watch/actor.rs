//! The hub actor: keeps one space's board up to date, and sends its diffs when they are due.
//!
//! After a panic the board may be half changed. So the actor stops, `actix::Supervisor` starts it again, and it builds
//! a new board from the live store. Each watcher then gets a new snapshot.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use actix::{Actor, ActorContext, ActorFutureExt, AsyncContext, Context, Handler, Message, Supervised, WrapFuture};
use tokio::time::sleep;

use super::{
    audience::Audience,
    board::{Board, WatcherId},
    inbox::Inbox,
    outbox::WatchSender,
    sources::HubParts,
};
use crate::{
    directory::{Space, UserId},
    failpoint::failpoint,
    live,
    presence::{Scope, roster::Member},
    supervisor::Panicked,
    time::Time,
    timer::{HasTimer, RunTimer, Timer},
};

const PART: &str = "watch hub";
/// While a group is in a pause, the hub looks at its inbox this often, and is not woken for each change.
const LONGEST_REST: Duration = Duration::from_millis(10);
/// How often the hub counts visitors, drops users who are no longer recent, and checks that anyone still watches.
const UPKEEP_EVERY: Duration = Duration::from_millis(500);

/// The inbox has something new.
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
    pub visitors: Option<usize>,
    /// The board may have dropped these since they were loaded, as it does with offline users whom no watch names yet.
    pub named: Vec<Member>,
}

#[derive(Message)]
#[rtype("()")]
pub struct Unsubscribe(pub u64);

/// Changes may have been missed. The hub reads its rooms' `meta` again, and answers whom it believes to be online.
#[derive(Message)]
#[rtype("Vec<UserId>")]
pub struct Resynchronise;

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
    /// Whether a timer is set for the next flush.
    resting: bool,
    /// Fires when a timed key of some `meta` runs out.
    expiry: Timer,
    /// The scopes whose members have to be read again.
    outdated: HashSet<Scope>,
    /// Set from a panic until the restart.
    panicked: Option<Panicked>,
}

impl HubActor {
    pub fn new(parts: Arc<HubParts>, space: Arc<Space>, inbox: Arc<Inbox>) -> Self {
        let board = Board::new(space.clone(), parts.reader.timings.recent_window);
        Self {
            expiry: Timer::new(&parts.reader.clock, Time::NEVER),
            parts,
            space,
            inbox,
            board,
            subscriptions: HashMap::new(),
            resting: false,
            outdated: HashSet::new(),
            panicked: None,
        }
    }

    /// Runs `edit` on a board that has every change so far. A panic stops the actor, for its supervisor to restart.
    fn on_board<T: Default>(&mut self, context: &mut Context<Self>, edit: impl FnOnce(&mut Self, Time) -> T) -> T {
        if self.panicked.is_some() {
            return T::default();
        }
        let parts = self.parts.clone();
        let edited = parts.supervisor.catch_now(PART, || {
            failpoint("hub");
            self.inbox.empty_onto(&mut self.board);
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

    /// Sends what is due, unless a timer is set to do that.
    fn flush(&mut self, context: &mut Context<Self>) {
        if self.resting {
            return;
        }
        if let Some(rest) = self.on_board(context, |hub, now| Some(hub.board.flush(now)?.since(now))) {
            self.resting = true;
            context.run_later(rest.min(LONGEST_REST), |hub, context| {
                hub.resting = false;
                hub.flush(context);
            });
        }
        self.expiry.set(&self.parts.reader.clock, self.board.next_expiry().unwrap_or(Time::NEVER));
    }

    fn scopes(&self) -> HashSet<Scope> {
        self.subscriptions.values().map(|watch| watch.audience.scope.clone()).collect()
    }

    /// Puts the members of these scopes in the inbox, and gives whether it could.
    fn load(&self, scopes: HashSet<Scope>) -> impl Future<Output = bool> + use<> {
        let (parts, space, inbox) = (self.parts.clone(), self.space.clone(), self.inbox.clone());
        async move {
            let load = async {
                for scope in &scopes {
                    parts.load(&space, scope, &inbox).await?;
                }
                live::Result::Ok(())
            };
            matches!(parts.supervisor.catch(PART, load).await, Ok(Ok(())))
        }
    }

    /// Reads the outdated scopes. If that fails, the next upkeep tries again.
    fn reload(&mut self, context: &mut Context<Self>) {
        let scopes = std::mem::take(&mut self.outdated);
        if !scopes.is_empty() {
            context.spawn(self.load(scopes.clone()).into_actor(self).map(|loaded, hub, context| {
                hub.outdated.extend(scopes.into_iter().filter(|_| !loaded));
                hub.flush(context);
            }));
        }
    }

    fn upkeep(&mut self, context: &mut Context<Self>) {
        if !context.connected() {
            return context.stop();
        }
        self.on_board(context, |hub, now| hub.board.age(now));
        self.reload(context);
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

    /// Reads every scope again, and puts every watcher back on the board. Messages wait meanwhile.
    fn rebuild(&mut self, pause: Duration, context: &mut Context<Self>) {
        let load = self.load(self.scopes());
        let loaded = async move {
            sleep(pause).await;
            load.await
        };
        context.wait(loaded.into_actor(self).map(|loaded, hub, context| {
            if !loaded {
                return if context.connected() { hub.rebuild(UPKEEP_EVERY, context) } else { context.stop() };
            }
            hub.on_board(context, |hub, now| {
                for Subscription { audience, sender, on_board } in hub.subscriptions.values_mut() {
                    *on_board = Some(hub.board.add(audience.clone(), sender.clone(), now));
                }
            });
            hub.upkeep(context);
        }));
    }
}

impl Actor for HubActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        self.resting = false;
        context.spawn(RunTimer);
        match self.panicked.take() {
            Some(Panicked { pause }) => self.rebuild(pause, context),
            None => self.upkeep(context),
        }
    }
}

impl Supervised for HubActor {}

impl HasTimer for HubActor {
    fn timer(&mut self) -> &mut Timer {
        &mut self.expiry
    }

    fn on_timer(&mut self, context: &mut Context<Self>) {
        // If the hub is resting, the flush that ends its rest sets the timer.
        self.expiry.set(&self.parts.reader.clock, Time::NEVER);
        self.flush(context);
    }
}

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
        if self.on_board(context, |hub, _| hub.board.note_space(space)) {
            self.outdated.extend(self.scopes().into_iter().filter(|scope| matches!(scope, Scope::Department(_))));
            self.reload(context);
        }
        self.flush(context);
    }
}

impl Handler<Subscribe> for HubActor {
    type Result = ();

    fn handle(&mut self, Subscribe { id, audience, sender, visitors, named }: Subscribe, context: &mut Context<Self>) {
        let subscription = Subscription { audience: audience.clone(), sender: sender.clone(), on_board: None };
        let on_board = self.on_board(context, |hub, now| {
            visitors.into_iter().for_each(|online| hub.board.note_visitors(online));
            named.into_iter().for_each(|(user, record)| hub.board.note(&user, record));
            Some(hub.board.add(audience, sender, now))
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

impl Handler<Resynchronise> for HubActor {
    type Result = Vec<UserId>;

    fn handle(&mut self, _: Resynchronise, context: &mut Context<Self>) -> Vec<UserId> {
        self.on_board(context, |hub, _| hub.board.doubt_metas());
        self.outdated.extend(self.scopes().into_iter().filter(|scope| scope.room().is_some()));
        self.reload(context);
        self.on_board(context, |hub, _| hub.board.online().cloned().collect())
    }
}

//! Keeps a node's lines, and serves each with a task that lives for as long as the line has requests.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    time::{sleep, timeout},
};
use uuid::Uuid;

use super::{
    line::{Choice, Line, Outcome, Request},
    offer::offer,
    work::Work,
};
use crate::{
    actors::user::{Engine, Failure},
    directory::{ChannelId, Space, SpaceId},
    failpoint::failpoint,
    presence::OfferId,
};

/// How long after its wait a request is given up, if the live store has been away or is being restored.
const PATIENCE: Duration = Duration::from_secs(8);
/// A line is woken by new requests and by its roster. This is for all else: deadlines, a new capacity, a new roster.
const LOOK_EVERY: Duration = Duration::from_millis(50);
/// Between looks that find nobody, so that a busy roster does not keep a long line spinning.
const REST: Duration = Duration::from_millis(2);

type LatestSpace = dyn Fn(&SpaceId) -> Option<Arc<Space>> + Send + Sync;

pub struct Dispatcher {
    engine: Arc<Engine>,
    latest_space: Box<LatestSpace>,
    lines: Mutex<HashMap<(SpaceId, ChannelId), Arc<SharedLine>>>,
}

#[derive(Default)]
struct SharedLine {
    line: Mutex<Line>,
    joined: Notify,
}

impl Dispatcher {
    pub fn new(engine: Arc<Engine>, latest_space: Box<LatestSpace>) -> Arc<Self> {
        Arc::new(Self { engine, latest_space, lines: Mutex::default() })
    }

    /// Gives the work to someone, unless it is open already. A request whose future is dropped is given nobody.
    pub async fn assign(self: &Arc<Self>, space: &Arc<Space>, work: Work, wait: Duration) -> Outcome {
        let (reply, outcome) = oneshot::channel();
        self.join(
            space,
            Request { work: work.into(), waits_until: self.engine.clock.now() + wait, last_offer: None, reply },
        );
        timeout(wait + PATIENCE, outcome).await.ok().and_then(Result::ok).unwrap_or(Err(Failure::Unavailable))
    }

    fn join(self: &Arc<Self>, space: &Arc<Space>, request: Request) {
        let (mut lines, channel) = (self.lines.lock(), request.work.channel.clone());
        let shared = lines.entry((space.id.clone(), channel.clone())).or_insert_with(|| {
            let (dispatcher, space, shared) = (self.clone(), space.clone(), Arc::<SharedLine>::default());
            let served = shared.clone();
            self.engine.supervisor.spawn("dispatcher", async move || dispatcher.serve(&space, &channel, &served).await);
            shared
        });
        shared.line.lock().push(request);
        shared.joined.notify_one();
    }

    async fn serve(&self, first_space: &Arc<Space>, channel: &ChannelId, shared: &SharedLine) {
        // The roster has every change that was committed before the requests up to this one came.
        let mut caught_up = 0;
        while let Some(last_number) = self.close_if_empty(&first_space.id, channel, shared) {
            failpoint("dispatcher");
            let space = (self.latest_space)(&first_space.id).unwrap_or_else(|| first_space.clone());
            match self.serve_next(&space, shared, last_number, caught_up == last_number).await {
                Ok(is_roster_right) => caught_up = if is_roster_right { last_number } else { 0 },
                Err(_) => {
                    caught_up = 0;
                    shared.line.lock().drop_abandoned();
                    sleep(LOOK_EVERY).await;
                }
            }
        }
    }

    /// Returns the number of the latest request, if any is left.
    fn close_if_empty(&self, space: &SpaceId, channel: &ChannelId, shared: &SharedLine) -> Option<u64> {
        let (mut lines, line) = (self.lines.lock(), shared.line.lock());
        if line.requests.is_empty() {
            lines.remove(&(space.clone(), channel.clone()));
        }
        (!line.requests.is_empty()).then_some(line.last_number)
    }

    /// Makes one offer, or else waits for a reason to look again. Returns false if the roster proved to be behind.
    async fn serve_next(
        &self,
        space: &Arc<Space>,
        SharedLine { line, joined }: &SharedLine,
        last_number: u64,
        is_caught_up: bool,
    ) -> Result<bool, Failure> {
        let (engine, began) = (&*self.engine, self.engine.clock.now());
        let roster = if is_caught_up {
            engine.rosters.as_heard(&space.id).await?
        } else {
            engine.rosters.current(&space.id).await?
        };
        if !engine.outage.is_whole_since(began) {
            return Err(Failure::Unavailable);
        }
        let someone_available = roster.someone_available.notified();
        let choice = roster.ask(|roster| line.lock().next(roster, space, last_number, engine.clock.now()));
        let Some(Choice { number, work, member }) = choice else {
            if !line.lock().requests.is_empty() {
                tokio::select! {
                    biased;
                    () = joined.notified() => {}
                    _ = timeout(LOOK_EVERY, someone_available) => sleep(REST).await,
                }
            }
            return Ok(true);
        };
        let id = OfferId(Uuid::now_v7());
        let abandoned = || line.lock().requests.get(&number).is_none_or(|request| request.reply.is_closed());
        match offer(engine, space, &work, member, id, abandoned).await {
            Ok(None) => {
                // The live store of a single node never has to be waited for, and other tasks must get their turn.
                tokio::task::yield_now().await;
                return Ok(false);
            }
            Err(Failure::Unavailable) => {
                line.lock().requests.entry(number).and_modify(|request| request.last_offer = Some(id));
                return Err(Failure::Unavailable);
            }
            outcome => line.lock().answer(number, outcome),
        }
        Ok(true)
    }
}

//! Requests that wait for an event.
//!
//! One task on each node reads whom the new events are about, and wakes only the requests that want one of them. So a
//! request with nothing to return makes no queries, however busy the feed is.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use rollcall_entity::event;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect};
use slab::Slab;
use tokio::sync::{Notify, oneshot};

use super::{
    cursor::Cursor,
    table::{EXPIRED, FeedFilter},
};
use crate::{
    directory::SpaceId,
    history::db::{database::History, error::Result, sql::counter, values::from_word},
    presence::EventType,
};

/// The most events that are matched against the waiting requests at a time.
const AT_ONCE: usize = 1024;

/// An event's cursor, type, space, user, department and position: all that a filter tests.
type Heading = (i64, String, String, Option<String>, Option<String>, Option<String>);

struct Waiter {
    wanted: Arc<FeedFilter>,
    /// It wants no event up to here.
    checked: Cursor,
    /// `None` once it has been woken.
    wake: Option<oneshot::Sender<()>>,
}

#[derive(Default)]
struct Waiting {
    by_space: HashMap<SpaceId, Slab<Waiter>>,
    /// The cursor after which the task reads next, or `None` if it is waiting for a request.
    reads_after: Option<Cursor>,
}

pub struct FeedWaiters {
    history: Arc<History>,
    waiting: Mutex<Waiting>,
    /// Tells the task of a request that is behind `reads_after`.
    behind: Notify,
}

/// A request's entry among the waiters, which is removed when this is dropped.
pub struct Wait<'a> {
    waiters: &'a FeedWaiters,
    space: SpaceId,
    slot: usize,
    woken: oneshot::Receiver<()>,
}

impl FeedWaiters {
    pub fn new(history: Arc<History>) -> Self {
        Self { history, waiting: Mutex::default(), behind: Notify::new() }
    }

    /// Starts to wait for a wanted event of `space` that follows `after`.
    pub fn wait(&self, space: &SpaceId, wanted: Arc<FeedFilter>, after: Cursor) -> Wait<'_> {
        let ((wake, woken), mut waiting) = (oneshot::channel(), self.waiting.lock());
        let waiter = Waiter { wanted, checked: after, wake: Some(wake) };
        let slot = waiting.by_space.entry(space.clone()).or_default().insert(waiter);
        if waiting.reads_after.is_none_or(|cursor| after < cursor) {
            self.behind.notify_one();
        }
        Wait { waiters: self, space: space.clone(), slot, woken }
    }

    /// Runs for ever.
    pub async fn run(&self) {
        loop {
            let Some(after) = self.oldest_unchecked() else {
                self.behind.notified().await;
                continue;
            };
            tokio::select! {
                () = self.history.feed_passes(after) => {}
                () = self.behind.notified() => continue,
            }
            if self.check_events(after).await.is_err() {
                // Each request then reads the feed itself, and answers with the error if it lasts.
                self.waiting.lock().by_space.values_mut().flatten().for_each(|(_, waiter)| waiter.wake());
            }
        }
    }

    fn oldest_unchecked(&self) -> Option<Cursor> {
        let mut waiting = self.waiting.lock();
        let asleep = waiting.by_space.values().flatten().filter(|(_, waiter)| waiter.wake.is_some());
        waiting.reads_after = asleep.map(|(_, waiter)| waiter.checked).min();
        waiting.reads_after
    }

    async fn check_events(&self, after: Cursor) -> Result<()> {
        use event::Column::{Department, Kind, Position, Space, User};
        // In the order of `History::events`, and for the same reason.
        let (db, head) = (&self.history.reader, self.history.known_cursor());
        let headings = event::Entity::find()
            .select_only()
            .columns([event::Column::Cursor, Kind, Space, User, Department, Position])
            .filter(event::Column::Cursor.gt(after.0).and(event::Column::Cursor.lte(head.0)))
            .order_by_asc(event::Column::Cursor)
            .limit(AT_ONCE as u64);
        let headings: Vec<Heading> = headings.into_tuple().all(db).await?;
        let expired = Cursor(counter(db, EXPIRED).await?);
        let until = headings.get(AT_ONCE - 1).map_or(head, |last| Cursor(last.0));

        let mut by_space = HashMap::<&str, Vec<(EventType, &Heading)>>::new();
        for heading in &headings {
            by_space.entry(&heading.2).or_default().push((from_word(&heading.1)?, heading));
        }
        for (space, waiters) in &mut self.waiting.lock().by_space {
            let events = by_space.get(&**space).map_or(&[][..], Vec::as_slice);
            // One that came during the query may be behind `after`. The next query starts there.
            for (_, waiter) in waiters.iter_mut().filter(|(_, waiter)| waiter.checked >= after) {
                if waiter.checked < expired || events.iter().any(|(kind, heading)| waiter.wants(*kind, heading)) {
                    waiter.wake();
                } else if waiter.wake.is_some() {
                    waiter.checked = waiter.checked.max(until);
                }
            }
        }
        Ok(())
    }
}

impl Waiter {
    fn wants(&self, kind: EventType, (cursor, _, _, user, department, position): &Heading) -> bool {
        let FeedFilter { filter, types, .. } = &*self.wanted;
        Cursor(*cursor) > self.checked
            && (types.is_empty() || types.contains(&kind))
            && filter.iter().all(|filter| filter.matches(user.as_deref(), department.as_deref(), position.as_deref()))
    }

    fn wake(&mut self) {
        self.wake.take().into_iter().for_each(|wake| _ = wake.send(()));
    }
}

impl Wait<'_> {
    /// Resolves once the feed is worth reading again. Call it once.
    pub async fn woken(&mut self) {
        _ = (&mut self.woken).await;
    }

    /// The cursor up to which no event was wanted.
    pub fn checked(self) -> Cursor {
        self.waiters.waiting.lock().by_space[&self.space][self.slot].checked
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        let by_space = &mut self.waiters.waiting.lock().by_space;
        if let Some(waiters) = by_space.get_mut(&self.space) {
            waiters.remove(self.slot);
            if waiters.is_empty() {
                by_space.remove(&self.space);
            }
        }
    }
}

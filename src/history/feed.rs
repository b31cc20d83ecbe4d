//! The feed: events in commit order, and the two cursors between which it is whole.
//!
//! Cursors are handed out within a writer's turn, so no event ever appears behind one that a reader has passed.

use std::{collections::HashSet, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use rollcall_entity::event;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use serde::{Serialize, Serializer};
use tokio::{
    sync::watch,
    time::{Instant, sleep, timeout},
};
use utoipa::ToSchema;

use super::{
    Event, EventType, Filter, History, Result,
    database::Turn,
    rows::to_word,
    sql::{CHUNK, among, counter, insert_missing, set_counter},
};
use crate::presence::{SpaceId, Time};

/// The counters that hold the latest cursor, and the latest that retention has removed.
const HEAD: &str = "feed_head";
const EXPIRED: &str = "feed_expired";
/// While anyone waits, this is how soon a node learns of what other nodes have appended.
const POLL_EVERY: Duration = Duration::from_millis(200);
/// Some tens of milliseconds of a turn.
const EXPIRED_AT_ONCE: u64 = 2048;

/// A place in the feed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String)]
pub struct Cursor(pub i64);

impl Cursor {
    /// Cursors follow the clock, so that a database restored from a backup hands none out twice.
    pub fn at(time: Time) -> Self {
        Self(time.0.saturating_mul(1000))
    }

    /// About when the event was stored.
    pub fn time(self) -> Time {
        Time(self.0 / 1000)
    }
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

/// Which events a reader wants. An empty list admits all.
#[derive(Clone, Debug, Default)]
pub struct Interest {
    pub filter: Option<Filter>,
    pub spaces: Vec<SpaceId>,
    pub types: Vec<EventType>,
}

pub struct Excerpt {
    pub events: Vec<Event>,
    /// Where to go on. It passes over the events that were of no interest.
    pub next: Cursor,
    /// Nothing up to here is kept, so one who asked from further back has missed events.
    pub expired: Cursor,
}

/// The latest cursor that this node knows of.
#[derive(Default)]
pub(super) struct Head {
    known: watch::Sender<Cursor>,
    polled_at: Mutex<Option<Instant>>,
}

impl Head {
    fn note(&self, cursor: Cursor) {
        self.known.send_if_modified(|known| std::mem::replace(known, cursor.max(*known)) < cursor);
    }

    /// All who wait share one poll.
    fn claim_poll(&self) -> bool {
        let mut polled_at = self.polled_at.lock();
        let due = polled_at.is_none_or(|at| at.elapsed() >= POLL_EVERY);
        if due {
            *polled_at = Some(Instant::now());
        }
        due
    }
}

/// Stores those of the events that are not stored yet, and gives the last one's cursor.
async fn append(turn: &Turn<'_>, mut rows: Vec<event::Model>) -> Result<Cursor> {
    let mut known = HashSet::<String>::new();
    for chunk in rows.chunks(CHUNK) {
        let ids: Vec<&String> = chunk.iter().map(|row| &row.id).collect();
        let stored = event::Entity::find().select_only().column(event::Column::Id);
        known.extend(stored.filter(among(event::Column::Id, &ids)).into_tuple::<String>().all(&**turn).await?);
    }
    rows.retain(|row| known.insert(row.id.clone()));
    if rows.is_empty() {
        return Ok(Cursor::default());
    }
    let mut head = counter(&**turn, HEAD).await?.max(Cursor::at(Timestamp::now().into()).0);
    for row in &mut rows {
        head += 1;
        row.cursor = head;
    }
    insert_missing::<event::Entity>(&**turn, rows).await?;
    set_counter(&**turn, HEAD, head).await?;
    Ok(Cursor(head))
}

impl History {
    /// Ends a turn by appending events, and wakes those who wait for them.
    pub(super) async fn commit_with_events(&self, turn: Turn<'_>, rows: Vec<event::Model>) -> Result<()> {
        let head = append(&turn, rows).await?;
        turn.commit().await?;
        self.head.note(head);
        Ok(())
    }

    pub async fn latest_cursor(&self) -> Result<Cursor> {
        Ok(Cursor(counter(&self.lookup, HEAD).await?))
    }

    pub async fn events(&self, interest: &Interest, after: Cursor, limit: usize) -> Result<Excerpt> {
        let Interest { filter, spaces, types } = interest;
        let wanted = Condition::all()
            .add_option(filter.as_ref().map(|filter| filter.on(event::Entity)))
            .add_option((!spaces.is_empty()).then(|| among(event::Column::Space, spaces)))
            .add_option((!types.is_empty()).then(|| event::Column::Kind.is_in(types.iter().map(to_word))));
        // In this order, the three reads need no snapshot: all up to `head` is committed, and a removal shows.
        let head = counter(&self.reader, HEAD).await?;
        let rows = event::Entity::find()
            .filter(wanted.add(event::Column::Cursor.gt(after.0)).add(event::Column::Cursor.lte(head)))
            .order_by_asc(event::Column::Cursor)
            .limit(limit as u64)
            .all(&self.reader)
            .await?;
        let expired = Cursor(counter(&self.reader, EXPIRED).await?);
        let next = rows.get(limit - 1).map_or(head, |last| last.cursor);
        let events = rows.into_iter().map(Event::of).collect::<Result<_>>()?;
        Ok(Excerpt { events, next: Cursor(next).max(after).max(expired), expired })
    }

    /// Waits until the feed reaches past `cursor`.
    pub async fn feed_passes(&self, cursor: Cursor) {
        let mut known = self.head.known.subscribe();
        while timeout(POLL_EVERY, known.wait_for(|head| *head > cursor)).await.is_err() {
            if self.head.claim_poll() {
                self.head.note(self.latest_cursor().await.unwrap_or_default());
            }
        }
    }

    /// Removes the events that were stored before a time, oldest first.
    pub async fn expire_events(&self, before: Time) -> Result<()> {
        loop {
            let old = event::Entity::find()
                .select_only()
                .column(event::Column::Cursor)
                .filter(event::Column::Cursor.lt(Cursor::at(before).0))
                .order_by_asc(event::Column::Cursor)
                .limit(EXPIRED_AT_ONCE);
            let old: Vec<i64> = old.into_tuple().all(&self.reader).await?;
            let Some(&last) = old.last() else { return Ok(()) };
            let turn = self.turn().await?;
            event::Entity::delete_many().filter(event::Column::Cursor.lte(last)).exec(&*turn).await?;
            set_counter(&*turn, EXPIRED, counter(&*turn, EXPIRED).await?.max(last)).await?;
            turn.commit().await?;
            // So that writers on other nodes get their turn.
            sleep(Duration::from_millis(10)).await;
        }
    }
}

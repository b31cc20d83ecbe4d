//! The feed: events in commit order, and the two cursors between which it is whole.
//!
//! Cursors are handed out within a writer's turn, so no event ever appears behind one that a reader has passed.

use std::{collections::HashSet, time::Duration};

use jiff::Timestamp;
use rollcall_entity::event;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use tokio::time::{sleep, timeout};

use super::{
    cursor::{Cursor, POLL_EVERY},
    events::Event,
};
use crate::{
    directory::SpaceId,
    history::{
        db::{
            database::{History, WriteTransaction},
            error::Result,
            sql::{CHUNK, among, counter, insert_missing, set_counter},
            values::to_word,
        },
        query::filter::Filter,
    },
    presence::EventType,
    time::Time,
};

/// The counters that hold the latest cursor, and the latest that retention has removed.
const HEAD: &str = "feed_head";
const EXPIRED: &str = "feed_expired";
/// Some tens of milliseconds of a turn.
const EXPIRED_AT_ONCE: u64 = 2048;

/// Which events a reader wants. An empty list admits all.
#[derive(Clone, Debug, Default)]
pub struct FeedFilter {
    pub filter: Option<Filter>,
    pub spaces: Vec<SpaceId>,
    pub types: Vec<EventType>,
}

pub struct FeedPage {
    pub events: Vec<Event>,
    /// Where to go on. It passes over the events that were of no interest.
    pub next: Cursor,
    /// Nothing up to here is kept, so one who asked from further back has missed events.
    pub expired: Cursor,
}

/// Stores those of the events that are not stored yet, and gives the last one's cursor.
async fn append(transaction: &WriteTransaction<'_>, mut rows: Vec<event::Model>) -> Result<Cursor> {
    let mut known = HashSet::<String>::new();
    for chunk in rows.chunks(CHUNK) {
        let ids: Vec<&String> = chunk.iter().map(|row| &row.id).collect();
        let stored = event::Entity::find().select_only().column(event::Column::Id);
        known.extend(stored.filter(among(event::Column::Id, &ids)).into_tuple::<String>().all(&**transaction).await?);
    }
    rows.retain(|row| known.insert(row.id.clone()));
    if rows.is_empty() {
        return Ok(Cursor::default());
    }
    let mut head = counter(&**transaction, HEAD).await?.max(Cursor::at(Timestamp::now().into()).0);
    for row in &mut rows {
        head += 1;
        row.cursor = head;
    }
    insert_missing::<event::Entity>(&**transaction, rows).await?;
    set_counter(&**transaction, HEAD, head).await?;
    Ok(Cursor(head))
}

impl History {
    /// Ends a turn by appending events, and wakes those who wait for them.
    pub(in crate::history) async fn commit_with_events(
        &self,
        transaction: WriteTransaction<'_>,
        rows: Vec<event::Model>,
    ) -> Result<()> {
        let head = append(&transaction, rows).await?;
        transaction.commit().await?;
        self.head.note(head);
        Ok(())
    }

    pub async fn latest_cursor(&self) -> Result<Cursor> {
        Ok(Cursor(counter(&self.lookup, HEAD).await?))
    }

    pub async fn events(&self, interest: &FeedFilter, after: Cursor, limit: usize) -> Result<FeedPage> {
        let FeedFilter { filter, spaces, types } = interest;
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
        Ok(FeedPage { events, next: Cursor(next).max(after).max(expired), expired })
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
            let transaction = self.begin_write().await?;
            event::Entity::delete_many().filter(event::Column::Cursor.lte(last)).exec(&*transaction).await?;
            set_counter(&*transaction, EXPIRED, counter(&*transaction, EXPIRED).await?.max(last)).await?;
            transaction.commit().await?;
            // So that writers on other nodes get their turn.
            sleep(Duration::from_millis(10)).await;
        }
    }
}

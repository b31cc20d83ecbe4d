//! Appends, reads and expires the feed: the `events` table, in commit order.
//!
//! Cursors are assigned under the write lock. So once a reader has seen a cursor, no event can appear before it.

use std::{collections::HashSet, time::Duration};

use rollcall_entity::event;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use tokio::time::{sleep, timeout};

use super::{
    cursor::{Cursor, POLL_EVERY},
    events::Event,
};
use crate::{
    clock::Clock,
    directory::{SpaceId, UserId},
    history::{
        db::{
            database::{History, WriteTransaction},
            error::Result,
            sql::{among, counter, has_field, ids_at_once, insert_missing, set_counter},
            values::to_word,
        },
        partitions::{layout::EVENTS, pruning::stored_events_bound, rows::make_partitions_for},
        query::filter::Filter,
    },
    presence::EventType,
    time::{Time, WRONG_CLOCK},
};

/// The names of two counters: the latest cursor assigned, and the latest that retention has deleted. The feed is
/// complete between them.
const HEAD: &str = "feed_head";
pub(super) const EXPIRED: &str = "feed_expired";
/// How many events one transaction deletes. That holds the write lock for some tens of milliseconds.
const EXPIRED_AT_ONCE: u64 = 2048;

/// Which events a reader wants. An empty list matches everything.
#[derive(Clone, Debug, Default)]
pub struct FeedFilter {
    pub filter: Option<Filter>,
    pub spaces: Vec<SpaceId>,
    pub types: Vec<EventType>,
    /// Only the events of alerts about this user. A request cannot wait for those.
    pub about: Option<UserId>,
}

pub struct FeedPage {
    pub events: Vec<Event>,
    /// The cursor to continue from. It skips events that did not match the filter.
    pub next: Cursor,
    /// Events up to this cursor have been deleted. A reader who asked from an earlier cursor has missed some.
    pub expired: Cursor,
}

pub fn is_alert_about(user: &UserId) -> Condition {
    let kinds = [EventType::AlertFired, EventType::AlertResolved].map(to_word);
    Condition::all().add(event::Column::Kind.is_in(kinds)).add(has_field(event::Column::Data, "about", user))
}

/// Leaves out the events whose ids are stored.
pub async fn without_stored(
    transaction: &WriteTransaction<'_>,
    mut rows: Vec<event::Model>,
) -> Result<Vec<event::Model>> {
    let mut known = HashSet::<String>::new();
    for chunk in rows.chunks(ids_at_once(&**transaction)) {
        let ids: Vec<&String> = chunk.iter().map(|row| &row.id).collect();
        let stored = event::Entity::find().select_only().column(event::Column::Id);
        let stored = stored.filter(stored_events_bound(&**transaction, chunk));
        known.extend(stored.filter(among(event::Column::Id, &ids)).into_tuple::<String>().all(&**transaction).await?);
    }
    rows.retain(|row| !known.contains(&row.id));
    Ok(rows)
}

/// Stores each of the events once, and returns the last one's cursor, or zero if there is none.
async fn append(transaction: &WriteTransaction<'_>, mut rows: Vec<event::Model>) -> Result<Cursor> {
    let mut seen = HashSet::with_capacity(rows.len());
    rows.retain(|row| seen.insert(row.id.clone()));
    if rows.is_empty() {
        return Ok(Cursor::default());
    }
    let mut head = counter(&**transaction, HEAD).await?.max(Cursor::at(Clock::wall()).0);
    for row in &mut rows {
        head += 1;
        row.cursor = head;
    }
    make_partitions_for::<event::Entity>(transaction, &rows).await?;
    insert_missing::<event::Entity>(&**transaction, rows).await?;
    set_counter(&**transaction, HEAD, head).await?;
    Ok(Cursor(head))
}

async fn note_expired(transaction: &WriteTransaction<'_>, last: i64) -> Result<()> {
    set_counter(&**transaction, EXPIRED, counter(&**transaction, EXPIRED).await?.max(last)).await
}

impl History {
    /// Appends events, commits the transaction, and wakes the readers on this node that are waiting for events.
    pub(in crate::history) async fn commit_with_events(
        &self,
        transaction: WriteTransaction<'_>,
        rows: Vec<event::Model>,
    ) -> Result<()> {
        let rows = without_stored(&transaction, rows).await?;
        self.commit_with_new_events(transaction, rows).await
    }

    /// Like [`Self::commit_with_events`], for events that are known not to be stored yet.
    pub(in crate::history) async fn commit_with_new_events(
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

    /// The latest cursor that this node has seen committed. Another node may have gone further.
    pub(super) fn known_cursor(&self) -> Cursor {
        *self.head.known.borrow()
    }

    pub async fn events(&self, feed_filter: &FeedFilter, after: Cursor, limit: usize) -> Result<FeedPage> {
        let FeedFilter { filter, spaces, types, about } = feed_filter;
        let wanted = Condition::all()
            .add_option(filter.as_ref().map(|filter| filter.on(event::Entity)))
            .add_option(about.as_ref().map(is_alert_about))
            .add_option((!spaces.is_empty()).then(|| among(event::Column::Space, spaces)))
            .add_option((!types.is_empty()).then(|| event::Column::Kind.is_in(types.iter().map(to_word))));
        // These three reads need no snapshot, because of their order. Every event up to `head` is already committed,
        // and `expired` is read last, so it reveals any deletion that happened before or during the query.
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

    /// Waits until the feed has an event after `cursor`.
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
        self.drop_event_partitions(before).await?;
        self.delete_events(Condition::all().add(event::Column::Cursor.lt(Cursor::at(before).0))).await?;
        // Once a clock has been ahead, cursors no longer tell when events were stored.
        let ahead = event::Column::Cursor.gt(Cursor::at(Clock::wall() + WRONG_CLOCK).0);
        let first_kept = event::Entity::find().select_only().column(event::Column::Cursor).filter(ahead.clone());
        let first_kept = first_kept.filter(event::Column::At.between(before.0, (Clock::wall() + WRONG_CLOCK).0));
        let first_kept: Option<i64> =
            first_kept.order_by_asc(event::Column::Cursor).into_tuple().one(&self.reader).await?;
        let old = Condition::all().add(ahead).add(event::Column::At.lt(before.0));
        self.delete_events(old.add_option(first_kept.map(|cursor| event::Column::Cursor.lt(cursor)))).await
    }

    async fn drop_event_partitions(&self, before: Time) -> Result<()> {
        for partition in self.partitions_before(EVENTS, before).await? {
            let census = self.census(&[partition]).await?;
            if let Some(last) = census.spaces.values().map(|held| held.last_key).max() {
                let transaction = self.begin_write().await?;
                note_expired(&transaction, last).await?;
                transaction.commit().await?;
            }
            self.drop_partitions(&census).await?;
        }
        Ok(())
    }

    /// Deletes every event up to the last that is `old`.
    async fn delete_events(&self, old: Condition) -> Result<()> {
        loop {
            let old = event::Entity::find()
                .select_only()
                .column(event::Column::Cursor)
                .filter(old.clone())
                .order_by_asc(event::Column::Cursor)
                .limit(EXPIRED_AT_ONCE);
            let old: Vec<i64> = old.into_tuple().all(&self.reader).await?;
            let Some(&last) = old.last() else { return Ok(()) };
            let transaction = self.begin_write().await?;
            event::Entity::delete_many().filter(event::Column::Cursor.lte(last)).exec(&*transaction).await?;
            note_expired(&transaction, last).await?;
            transaction.commit().await?;
            // Give writers on other nodes a chance to take the write lock.
            sleep(Duration::from_millis(10)).await;
        }
    }
}

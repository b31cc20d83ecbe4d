//! Imports past sessions. The whole import is one transaction, but it loads and edits history in small batches.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use rollcall_entity::{OPEN, period};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter};
use uuid::Uuid;

use super::timelines;
use crate::{
    directory::{Space, SpaceId, Text, UserId},
    history::{
        db::{
            database::{History, WriteTransaction},
            error::{Error, Result},
        },
        directory::user_rows,
    },
    presence::{Choice, Client, End, EndReason, SessionId, SessionRow, SpanKind, State, Transport},
    time::{Stamp, Time},
};

/// The approximate size of a batch. Each imported session counts as one, and so does each day of history that must be
/// loaded around it.
const BATCH: i64 = 8192;
/// Sessions are sorted by start time and stored in slices of this many. A slice covers a short time, so its part of
/// each time-ordered index fits SQLite's cache. Storing one user's whole past after another's would instead rewrite
/// several pages for every row.
const SLICE_ROWS: usize = if cfg!(test) { 7 } else { 200_000 };
const DAY_MS: i64 = 86_400_000;
/// How much history to load before a user's first session. Where daylight saving ends by going back across midnight, a
/// session can run into the date before the one on which it started.
const CLOCKS_GO_BACK: Duration = Duration::from_secs(2 * 3600);

/// One row of an import.
#[derive(Clone, Debug, PartialEq)]
pub struct PastSession {
    /// The row's number in the file, for error messages.
    pub row: u32,
    pub user: UserId,
    pub start: Time,
    pub end: Time,
    pub device: Option<Text>,
}

impl History {
    /// Validates the sessions as [`Self::import_sessions`] does, but without taking the write lock.
    pub async fn check_sessions(&self, space: &Space, sessions: &[PastSession], now: Time) -> Result<()> {
        check(&self.reader, space, sessions, now).await
    }

    /// Stores all of the sessions or none, and returns each user's latest end. The caller must first make sure that
    /// every live change from before `now` has been written.
    pub async fn import_sessions(
        &self,
        space: &SpaceId,
        mut sessions: Vec<PastSession>,
        now: Time,
    ) -> Result<BTreeMap<UserId, Time>> {
        sessions.sort_by_key(|session| session.start);
        sessions.chunks_mut(SLICE_ROWS).for_each(|slice| slice.sort_by(|one, other| one.user.cmp(&other.user)));
        let transaction = self.begin_write().await?;
        let space = self.ensure_space(&transaction, space).await?;
        check(&*transaction, &space, &sessions, now).await?;
        let mut import = Import { space, now, last_id: Uuid::now_v7().as_u128(), last_seen: BTreeMap::new() };
        transaction.in_bulk(import.store_all(&transaction, &sessions)).await?;
        transaction.commit().await?;
        Ok(import.last_seen)
    }
}

/// Fails with the number of the first row that ends in the future, overlaps an open period or starts on a sealed day.
async fn check(db: &impl ConnectionTrait, space: &Space, sessions: &[PastSession], now: Time) -> Result<()> {
    let open = period::Column::Space.eq(&*space.id).and(period::Column::EndedAt.eq(OPEN));
    let open = period::Entity::find().filter(open).all(db).await?;
    let online: BTreeMap<&str, Time> = open.iter().map(|period| (&*period.user, Time(period.started_at))).collect();
    let unsealed = Ord::max(space.sealed_at, space.calendar.start_of(space.sealed_before));
    let local = |time: Time| {
        format!("{} ({})", space.calendar.0.to_datetime(time.timestamp()).strftime("%F %T"), space.timezone())
    };
    let fault = |PastSession { row, user, start, end, .. }: &PastSession| {
        let fault = if *end > now {
            format!("end {} is in the future; import only sessions that are over", local(*end))
        } else if let Some(since) = online.get(&**user).filter(|since| end > since) {
            format!(
                "end {} lies in the period that {:?} has had open since {}; import the row once they are offline",
                local(*end),
                &**user,
                Stamp(*since)
            )
        } else if *start < unsealed {
            format!(
                "start {} is on a day that retention has sealed; remove the rows before {}",
                local(*start),
                local(unsealed)
            )
        } else {
            return None;
        };
        Some((*row, fault))
    };
    let first = sessions.iter().filter_map(fault).min();
    first.map_or(Ok(()), |(row, fault)| Err(Error::Invalid(format!("row {row}: {fault}"))))
}

/// How many of `sessions` make up the next batch. A full batch is cut only between two users, or where a user's next
/// session starts on a later UTC day than the earlier ones end, so that no period is loaded and edited twice.
fn batch_length(sessions: &[PastSession]) -> usize {
    let (mut weight, mut latest_end) = (0, None::<(&UserId, Time)>);
    let ends_before = |session| {
        let &PastSession { ref user, start, end, .. } = session;
        let before = latest_end.filter(|(last, _)| *last == user).map(|(_, latest_end)| latest_end);
        let apart = before.is_none_or(|latest_end| latest_end.utc_midnight() < start.utc_midnight());
        let full = weight >= BATCH;
        weight += 1 + Ord::max(0, end.0 - before.unwrap_or(start).0) / DAY_MS;
        latest_end = Some((user, before.map_or(end, |latest_end| Ord::max(latest_end, end))));
        full && apart
    };
    sessions.iter().position(ends_before).unwrap_or(sessions.len())
}

struct Import {
    space: Space,
    now: Time,
    /// Session ids count up from one fresh UUID, so that inserts go to the end of the primary key's index.
    last_id: u128,
    last_seen: BTreeMap<UserId, Time>,
}

impl Import {
    async fn store_all(&mut self, transaction: &WriteTransaction<'_>, sessions: &[PastSession]) -> Result<()> {
        for mut rest in sessions.chunks(SLICE_ROWS) {
            while !rest.is_empty() {
                let (batch, later) = rest.split_at(batch_length(rest));
                self.store(transaction, batch).await?;
                rest = later;
            }
        }
        Ok(())
    }

    async fn store(&mut self, transaction: &WriteTransaction<'_>, batch: &[PastSession]) -> Result<()> {
        let by_user = || batch.chunk_by(|one, other| one.user == other.user);
        let extent = |sessions: &[PastSession]| {
            let last = sessions.iter().map(|session| session.end).fold(sessions[0].end, Ord::max);
            (sessions[0].user.clone(), sessions[0].start - CLOCKS_GO_BACK..last)
        };
        let extents: BTreeMap<_, _> = by_user().map(extent).collect();
        let mut stored =
            user_rows::load(&**transaction, &self.space.id, &Vec::from_iter(extents.keys().cloned())).await?;
        let mut drafts = timelines::load(&**transaction, &self.space, &extents).await?;
        let mut entries = Vec::new();
        for (sessions, (user, draft)) in by_user().zip(&mut drafts) {
            let mut entry = stored.remove(user).unwrap_or_else(|| user_rows::blank(&self.space.id, user));
            let profile = user_rows::profile_of(&entry)?;
            let kind = SpanKind {
                state: State::Active,
                excluded: None,
                status: Choice::default().id,
                department: profile.department().cloned(),
                position: profile.position().cloned(),
            };
            let version = self.now.0.unsigned_abs() * 1000;
            draft.timeline.fill(sessions.iter().map(|session| self.row(session, &kind)), &kind, version);
            draft.timeline.tile(self.now);
            draft.sum_days(&self.space);

            let seen = extents[user].end;
            user_rows::edit_record(&mut entry, |record| _ = record.note_seen(seen))?;
            self.last_seen.entry(user.clone()).and_modify(|last| *last = Ord::max(*last, seen)).or_insert(seen);
            entries.push(entry);
        }
        user_rows::save(transaction, entries).await?;
        timelines::save(transaction, &self.space.id, &drafts).await
    }

    fn row(&mut self, session: &PastSession, kind: &SpanKind) -> SessionRow {
        self.last_id += 1;
        let client = Client { device: session.device.clone(), ..Client::new(Transport::Import) };
        SessionRow {
            id: SessionId(Uuid::from_u128(self.last_id)),
            started_at: session.start,
            end: Some(End { at: session.end, reason: EndReason::Imported }),
            last_input: session.end,
            client: Arc::new(client),
            department: kind.department.clone(),
            position: kind.position.clone(),
        }
    }
}

//! Checks past sessions, and merges them into history.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use rollcall_entity::{OPEN, period, session};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect};
use uuid::Uuid;

use super::{
    drafts,
    parts::{Inexact, PastSession, Placement, StoredSession, UserSessions},
};
use crate::{
    directory::{Space, UserId},
    history::{
        db::{
            database::WriteTransaction,
            error::{Error, Result},
            sql::{CHUNK, among},
        },
        directory::user_rows,
        write::timelines,
    },
    ledger::ImportedSession,
    presence::{Client, End, EndReason, SessionId, SessionRow, Transport},
    time::{Stamp, Time},
};

/// The periods that a row covers are merged in one step, under the write lock. This many take about a second.
const MOST_MERGED: u64 = if cfg!(test) { 300 } else { 10_000 };
/// Only longer rows are checked for that, since it takes a query for each.
const LONG_ROW: Duration = Duration::from_secs(2 * 86_400);

/// Fails with the number of a row that ends in the future, overlaps an open period, starts on a sealed day, covers too
/// many periods, or is of an export and would not be credited as it was.
pub async fn check(db: &impl ConnectionTrait, space: &Space, sessions: &[PastSession], now: Time) -> Result<()> {
    let open = period::Column::Space.eq(&*space.id).and(period::Column::EndedAt.eq(OPEN));
    let open = period::Entity::find().filter(open).all(db).await?;
    let online: BTreeMap<&str, Time> = open.iter().map(|period| (&*period.user, Time(period.started_at))).collect();
    let unsealed = first_unsealed(space);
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
        } else if user.is_anonymous() {
            format!("user {:?} stands for someone who was erased; remove the row", &**user)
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
    if let Some((row, fault)) = first {
        return Err(Error::Invalid(format!("row {row}: {fault}")));
    }
    for PastSession { row, user, start, end, .. } in sessions.iter().filter(|it| it.end.since(it.start) > LONG_ROW) {
        let covered = period::Entity::find()
            .filter(period::Column::Space.eq(&*space.id).and(period::Column::User.eq(&**user)))
            .filter(period::Column::EndedAt.between(start.0, end.0));
        if covered.offset(MOST_MERGED).one(db).await?.is_some() {
            let fault = format!("it would merge more than {MOST_MERGED} periods of {:?}; check its times", &**user);
            return Err(Error::Invalid(format!("row {row}: {fault}")));
        }
    }
    check_inexact(db, space, sessions).await
}

async fn check_inexact(db: &impl ConnectionTrait, space: &Space, sessions: &[PastSession]) -> Result<()> {
    let inexact = Vec::from_iter(sessions.iter().filter_map(|session| Some((session, session.inexact.as_deref()?))));
    for some in inexact.chunks(CHUNK) {
        let ids = Vec::from_iter(some.iter().map(|(_, Inexact { id, .. })| id));
        let stored = session::Entity::find().filter(among(session::Column::Id, &ids)).all(db).await?;
        let stored = stored.iter().filter(|row| row.space == *space.id);
        let stored = BTreeSet::from_iter(stored.map(|row| (&*row.user, Time(row.started_at), Time(row.ended_at))));
        let is_new = |session: &PastSession| !stored.contains(&(&*session.user, session.start, session.end));
        if let Some((PastSession { row, .. }, Inexact { cause, .. })) = some.iter().find(|(session, _)| is_new(session))
        {
            return Err(Error::Invalid(format!(
                "row {row}: this export would not be credited as it was, because {cause}. To move history, use \
                 `rollcall copy`. To credit just each row's time from start to end, delete the column online_seconds or online_hours"
            )));
        }
    }
    Ok(())
}

pub fn first_unsealed(space: &Space) -> Time {
    space.calendars().map(|calendar| calendar.start_of(space.sealed_before)).fold(space.sealed_at.latest(), Ord::max)
}

/// Adds one part's sessions to history, and the users, departments and positions that are new to the directory. It notes in
/// the part where each user belongs now.
pub async fn apply(
    transaction: &WriteTransaction<'_>,
    space: &Space,
    sessions: &mut BTreeMap<UserId, UserSessions>,
    import: i64,
    checked_at: Time,
) -> Result<()> {
    let stored = user_rows::load(&**transaction, &space.id, &Vec::from_iter(sessions.keys().cloned())).await?;
    for (user, own) in sessions.iter_mut() {
        let profile = stored.get(user).map(user_rows::profile_of).transpose()?.unwrap_or_default();
        (own.department, own.position) = (profile.department().cloned(), profile.position().cloned());
    }
    let extents = BTreeMap::from_iter(sessions.iter().map(|(user, own)| (user, own.extent())));
    let mut drafts = drafts::load(&**transaction, space, &extents).await?;
    let mut ids = session_ids();
    let (mut entries, mut departments, mut positions) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for (user, draft) in &mut drafts {
        let mut entry = stored.get(user).cloned().unwrap_or_else(|| user_rows::blank(&space.id, user));
        let own = &sessions[user];
        let rows = own.rows.iter().zip(&mut ids).map(|(session, id)| row_of(session, id, own));
        for added in draft.timeline.fill(rows, import.cast_unsigned()) {
            // A department that was deleted stays so, and keeps its hours under its former parent.
            departments.extend(added.department.filter(|id| !space.former_parents.contains_key(id)));
            positions.extend(added.position);
        }
        draft.timeline.tile(checked_at);
        draft.sum_days(space);

        user_rows::edit_record(&mut entry, |record| _ = record.note_seen(extents[user].end))?;
        entries.extend((stored.get(user) != Some(&entry)).then_some(entry));
    }
    let in_space = |id: &str| (space.id.to_string(), id.to_owned());
    let (departments, positions) = (departments.iter().map(|id| in_space(id)), positions.iter().map(|id| in_space(id)));
    user_rows::create_units(transaction, departments.collect(), positions.collect()).await?;
    user_rows::save(transaction, entries).await?;
    timelines::save(transaction, &space.id, &drafts).await
}

/// Ids count up from one fresh UUID, so that inserts go to the end of the primary key's index.
pub fn session_ids() -> impl Iterator<Item = SessionId> {
    (Uuid::now_v7().as_u128()..).map(|id| SessionId(Uuid::from_u128(id)))
}

pub fn row_of(
    StoredSession(start, end, device, placement): &StoredSession,
    id: SessionId,
    own: &UserSessions,
) -> ImportedSession {
    let Placement { department, position, status } = placement.as_deref().cloned().unwrap_or_default();
    let row = SessionRow {
        id,
        started_at: *start,
        end: Some(End { at: *end, reason: EndReason::Imported }),
        last_input: *end,
        client: Arc::new(Client { device: device.clone(), ..Client::new(Transport::Import) }),
        department: department.unwrap_or_else(|| own.department.clone()),
        position: position.unwrap_or_else(|| own.position.clone()),
    };
    ImportedSession { row, status }
}

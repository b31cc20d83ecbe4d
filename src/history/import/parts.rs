//! Cuts an import into parts, and stores them. A part is small enough to be applied in one short step, and to be stored
//! by one statement. Field names are stored as JSON, so they must not change.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use rollcall_entity::{OPEN, import_part};
use sea_orm::{ConnectionTrait, EntityTrait};
use serde::{Deserialize, Serialize};
use serde_with::rust::double_option;

use crate::{
    directory::{DepartmentId, PositionId, SpaceId, StatusId, Text, Unit, UserId},
    history::{
        db::{
            error::{Error, Result},
            sql::upsert,
            values::{from_json, to_json},
        },
        directory::users::{ListedUser, UserEdit},
    },
    shifts::{Activity, Shift},
    time::Time,
};

const DAY_MS: i64 = 86_400_000;
/// Sessions are applied in bands of this many days, and by user within a band. Half of the indexes are ordered by time
/// and half by user, so either order alone would make each transaction write a page for nearly every row.
const BAND_DAYS: i64 = 16;
const MOST_USERS: usize = 128;
const MOST_SESSIONS: usize = if cfg!(test) { 3 } else { 2048 };
/// A step loads its part's whole range of days for each of the part's users.
const MOST_USER_DAYS: i64 = 4096;
const MOST_TEXT_BYTES: usize = 32 << 10;

/// One row of an import.
#[derive(Clone, Debug, PartialEq)]
pub struct PastSession {
    /// The row's number in the file, for error messages.
    pub row: u32,
    pub user: UserId,
    pub start: Time,
    pub end: Time,
    pub device: Option<Text>,
    /// These two are behind pointers, since most files have neither and may have millions of rows.
    pub placement: Option<Arc<Placement>>,
    pub inexact: Option<Box<Inexact>>,
}

/// What a row's time counts under. A department or position of `None` stands for what the user has in the directory, and
/// `Some(None)` for none.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct Placement {
    #[serde(with = "double_option", skip_serializing_if = "Option::is_none")]
    pub department: Option<Option<DepartmentId>>,
    #[serde(with = "double_option", skip_serializing_if = "Option::is_none")]
    pub position: Option<Option<PositionId>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<StatusId>,
}

/// Marks a row of an export that would not be credited as it was. It passes only if its session is stored already.
#[derive(Clone, Debug, PartialEq)]
pub struct Inexact {
    /// The session's id.
    pub id: String,
    pub cause: &'static str,
}

/// A start, an end, a device and a placement.
#[derive(Serialize, Deserialize)]
pub struct StoredSession(
    pub Time,
    pub Time,
    pub Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")] pub Option<Arc<Placement>>,
);

impl Placement {
    /// Where a row belongs whose user would otherwise be in `usual`.
    pub fn unit(placement: Option<&Self>, usual: Unit) -> Unit {
        let Self { department, position, .. } = placement.cloned().unwrap_or_default();
        Unit { department: department.unwrap_or(usual.department), position: position.unwrap_or(usual.position) }
    }
}

impl PastSession {
    fn text_bytes(&self) -> usize {
        let Placement { department, position, status } = self.placement.as_deref().cloned().unwrap_or_default();
        let texts = [
            self.device.as_deref().map(str::len),
            department.flatten().map(|id| id.len()),
            position.flatten().map(|id| id.len()),
            status.map(|id| id.len()),
        ];
        texts.into_iter().flatten().sum()
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Users(BTreeMap<UserId, UserEdit>),
    Sessions(BTreeMap<UserId, UserSessions>),
    /// Each user's are in order.
    Shifts(BTreeMap<UserId, Vec<ImportedShift>>),
    /// Users whom the parts before it created, and whom an undo deletes again. The time is the import's last end.
    NewUsers(BTreeSet<UserId>, Time),
}

#[derive(Serialize, Deserialize)]
pub struct ImportedShift {
    pub times: Range<Time>,
    pub activities: Vec<Activity>,
    pub placement: Option<Arc<Placement>>,
    /// Once it is applied, the shifts that it took the place of.
    pub replaced: Vec<Shift>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct UserSessions {
    /// There is at least one, and they are in the order of their starts.
    pub rows: Vec<StoredSession>,
    /// What the directory said when the rows were applied. An undo may apply them again after the user has moved.
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
}

impl UserSessions {
    /// From the first start to the last end.
    pub fn extent(&self) -> Range<Time> {
        self.rows.iter().map(|StoredSession(start, end, ..)| *start..*end).reduce(covering).unwrap_or_default()
    }
}

pub fn covering(one: Range<Time>, other: Range<Time>) -> Range<Time> {
    one.start.min(other.start)..one.end.max(other.end)
}

impl Part {
    /// Keeps only the rows of some users.
    pub fn retain(&mut self, keep: impl Fn(&UserId) -> bool) {
        match self {
            Self::Users(users) => users.retain(|user, _| keep(user)),
            Self::Sessions(users) => users.retain(|user, _| keep(user)),
            Self::Shifts(users) => users.retain(|user, _| keep(user)),
            Self::NewUsers(users, _) => users.retain(keep),
        }
    }

    /// A part without sessions or shifts starts at `OPEN`, so that it overlaps nothing.
    pub fn times(&self) -> Range<Time> {
        match self {
            Self::Users(_) => Time(OPEN)..Time(OPEN),
            Self::Sessions(users) => users.values().map(UserSessions::extent).reduce(covering).unwrap_or_default(),
            Self::Shifts(users) => {
                users.values().flatten().map(|it| it.times.clone()).reduce(covering).unwrap_or_default()
            }
            Self::NewUsers(_, last_end) => Time(OPEN)..*last_end,
        }
    }

    pub fn first_and_last_user(&self) -> (String, String) {
        let (first, last) = match self {
            Self::Users(users) => (users.keys().next(), users.keys().next_back()),
            Self::Sessions(users) => (users.keys().next(), users.keys().next_back()),
            Self::Shifts(users) => (users.keys().next(), users.keys().next_back()),
            Self::NewUsers(users, _) => (users.first(), users.last()),
        };
        [first, last].map(|user| user.map(UserId::to_string).unwrap_or_default()).into()
    }
}

/// `users` must be sorted by id.
pub fn of_users(users: &[ListedUser]) -> impl Iterator<Item = Part> {
    users.chunks(MOST_USERS).map(|some| Part::Users(some.iter().map(|it| (it.id.clone(), it.edit.clone())).collect()))
}

/// `users` must be sorted.
pub fn of_new_users(users: &[UserId], last_end: Time) -> impl Iterator<Item = Part> {
    users.chunks(MOST_USERS).map(move |some| Part::NewUsers(some.iter().cloned().collect(), last_end))
}

pub fn of_sessions(sessions: &mut [PastSession]) -> impl Iterator<Item = Part> {
    let row = |session: &PastSession| {
        StoredSession(session.start, session.end, session.device.clone(), session.placement.clone())
    };
    in_parts(sessions).map(move |part| {
        let users = part.chunk_by(|one, next| one.user == next.user);
        let own =
            |rows: &[PastSession]| UserSessions { rows: rows.iter().map(row).collect(), ..UserSessions::default() };
        Part::Sessions(users.map(|rows| (rows[0].user.clone(), own(rows))).collect())
    })
}

/// Sorts the sessions, and gives those of each part, by user. Each user's come in the order of their starts and ends,
/// as the ledger takes them.
pub fn in_parts(sessions: &mut [PastSession]) -> impl Iterator<Item = &[PastSession]> {
    let band = |session: &PastSession| session.start.0.div_euclid(BAND_DAYS * DAY_MS);
    sessions.sort_unstable_by_key(band);
    sessions.chunk_by_mut(move |one, next| band(one) == band(next)).flat_map(|band| {
        let place = |session: &PastSession| (session.start, session.end, session.row);
        band.sort_unstable_by(|one, other| (&one.user, place(one)).cmp(&(&other.user, place(other))));
        let mut rest = &*band;
        std::iter::from_fn(move || rest.split_off(..part_length(rest)?))
    })
}

/// How many of `sessions`, which are sorted by user, fit in the next part. `None` if there are none.
fn part_length(sessions: &[PastSession]) -> Option<usize> {
    let first = sessions.first()?;
    let (mut users, mut text_bytes, Range { mut start, mut end }) = (1, 0, first.start..first.end);
    let fits = |[before, session]: &&[PastSession; 2]| {
        users += usize::from(session.user != before.user);
        text_bytes += session.text_bytes();
        (start, end) = (start.min(session.start), end.max(session.end));
        let user_days = users as i64 * ((end.0 - start.0) / DAY_MS);
        users <= MOST_USERS && user_days <= MOST_USER_DAYS && text_bytes <= MOST_TEXT_BYTES
    };
    Some(1 + sessions.array_windows().take(MOST_SESSIONS - 1).take_while(fits).count())
}

pub async fn save(db: &impl ConnectionTrait, space: &SpaceId, job: i64, number: i64, part: &Part) -> Result<()> {
    let ((first_user, last_user), Range { start: Time(started_at), end: Time(ended_at) }) =
        (part.first_and_last_user(), part.times());
    let (space, content) = (space.to_string(), to_json(part));
    let row = import_part::Model { job, number, space, first_user, last_user, started_at, ended_at, content };
    upsert::<import_part::Entity>(db, vec![row]).await
}

pub async fn find(db: &impl ConnectionTrait, job: i64, number: i64) -> Result<Option<Part>> {
    import_part::Entity::find_by_id((job, number)).one(db).await?.map(|row| from_json(&row.content)).transpose()
}

pub async fn load(db: &impl ConnectionTrait, job: i64, number: i64) -> Result<Part> {
    find(db, job, number).await?.ok_or_else(|| Error::Unreadable(format!("part {number} of import {job} is missing")))
}

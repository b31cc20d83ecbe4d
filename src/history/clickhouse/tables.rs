//! ClickHouse's tables and their rows, in types that version 18.16 has.
//!
//! A day or month that is gone from SQL is replaced by a row of zeros with `deleted` set.

use std::collections::BTreeMap;

use rollcall_entity::{OPEN, day, month, session};
use serde::Serialize;

use super::log::DayId;
use crate::history::db::{error::Result, values::from_json};

/// Each table's name, columns and sorting key. `mark` holds the copy's checkpoint. It comes first so that it is dropped
/// first: without a checkpoint, the other tables are ignored.
pub const TABLES: [(&str, &str, &str); 4] = [
    ("mark", "generation Int64, version UInt64", "generation"),
    (
        "sessions",
        "space String, user String, id String, department String, position String, started_at Int64, \
         ended_at Nullable(Int64), duration_ms Nullable(Int64), end_reason String, last_input_at Int64, \
         transport String, device String, ip String, user_agent String, version UInt64",
        "space, user, id",
    ),
    (
        "days",
        "space String, date Int32, user String, department String, position String, active_ms Int64, idle_ms Int64, \
         excluded_ms Int64, sessions Int64, statuses Array(String), status_ms Array(Int64), \
         first_online_at Int64, last_offline_at Int64, deleted UInt8, version UInt64, corrected_ms Int64",
        "space, date, user, department, position",
    ),
    (
        "months",
        "space String, date Int32, user String, department String, position String, active_ms Int64, idle_ms Int64, \
         excluded_ms Int64, sessions Int64, statuses Array(String), status_ms Array(Int64), \
         own_days UInt8, shared_dates Int32, deleted UInt8, version UInt64, corrected_ms Int64",
        "space, date, user, department, position",
    ),
];

#[derive(Serialize)]
pub struct Session {
    space: String,
    user: String,
    id: String,
    department: String,
    position: String,
    started_at: i64,
    ended_at: Option<i64>,
    duration_ms: Option<i64>,
    end_reason: String,
    last_input_at: i64,
    transport: String,
    device: String,
    ip: String,
    user_agent: String,
    version: i64,
}

impl Session {
    pub fn of(row: session::Model, version: i64) -> Self {
        let ended_at = (row.ended_at != OPEN).then_some(row.ended_at);
        Self {
            space: row.space,
            user: row.user,
            id: row.id,
            department: row.department.unwrap_or_default(),
            position: row.position.unwrap_or_default(),
            started_at: row.started_at,
            ended_at,
            duration_ms: ended_at.map(|ended_at| ended_at - row.started_at),
            end_reason: row.end_reason.unwrap_or_default(),
            last_input_at: row.last_input_at,
            transport: row.transport,
            device: row.device.unwrap_or_default(),
            ip: row.ip.unwrap_or_default(),
            user_agent: row.user_agent.unwrap_or_default(),
            version,
        }
    }
}

/// A row of `days` or `months`. Columns that it leaves out are zero.
#[derive(Serialize)]
pub struct Row<T> {
    space: String,
    #[serde(flatten)]
    id: DayId,
    #[serde(flatten)]
    values: Option<T>,
    deleted: u8,
    version: i64,
}

impl<T> Row<T> {
    pub fn new(space: &str, id: DayId, values: Option<T>, version: i64) -> Self {
        Self { space: space.into(), id, deleted: values.is_none().into(), values, version }
    }
}

#[derive(Serialize)]
struct Totals {
    active_ms: i64,
    idle_ms: i64,
    excluded_ms: i64,
    corrected_ms: i64,
    sessions: i64,
    statuses: Vec<String>,
    status_ms: Vec<i64>,
}

impl Totals {
    fn new([active_ms, idle_ms, excluded_ms, corrected_ms, sessions]: [i64; 5], by_status: &str) -> Result<Self> {
        let (statuses, status_ms) = from_json::<BTreeMap<String, i64>>(by_status)?.into_iter().unzip();
        Ok(Self { active_ms, idle_ms, excluded_ms, corrected_ms, sessions, statuses, status_ms })
    }
}

#[derive(Serialize)]
pub struct Day {
    #[serde(flatten)]
    totals: Totals,
    first_online_at: i64,
    last_offline_at: i64,
}

impl Day {
    pub fn of(row: day::Model) -> Result<(DayId, Self)> {
        let day::Model { date, user, department, position, first_online_at, last_offline_at, .. } = row;
        let totals = Totals::new(
            [row.active_ms, row.idle_ms, row.excluded_ms, row.corrected_ms, row.sessions.into()],
            &row.status_ms,
        )?;
        Ok((DayId { user, date, department, position }, Self { totals, first_online_at, last_offline_at }))
    }
}

/// A month's values. Its days are split in two so that user-days can be counted exactly.
///
/// Most days appear in only one of a user's rows, and `own_days` can simply be summed. A day that the user spent in two
/// departments or positions appears in two rows; it goes into `shared_dates`, so that a group counts it once.
#[derive(Serialize)]
pub struct Month {
    #[serde(flatten)]
    totals: Totals,
    own_days: u32,
    /// A bit for each day that another row of this user and month has too.
    shared_dates: i32,
}

impl Month {
    /// Converts months. For each user and month in it, `rows` must include every row, or shared days would be missed.
    pub fn all(rows: Vec<month::Model>) -> Result<BTreeMap<DayId, Self>> {
        let mut dates = BTreeMap::<(String, i32), (i32, i32)>::new();
        for row in &rows {
            let (seen, shared) = dates.entry((row.user.clone(), row.date)).or_default();
            (*seen, *shared) = (*seen | row.dates, *shared | (*seen & row.dates));
        }
        let month = |row: month::Model| {
            let shared_dates = row.dates & dates[&(row.user.clone(), row.date)].1;
            let own_days = (row.dates ^ shared_dates).count_ones();
            let totals = Totals::new(
                [row.active_ms, row.idle_ms, row.excluded_ms, row.corrected_ms, row.sessions],
                &row.status_ms,
            )?;
            let month::Model { user, date, department, position, .. } = row;
            Ok((DayId { user, date, department, position }, Self { totals, own_days, shared_dates }))
        };
        rows.into_iter().map(month).collect()
    }
}

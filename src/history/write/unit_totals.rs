//! Keeps the totals of each department and position in step with the days, in the transaction that changes them.

use std::collections::BTreeMap;

use rollcall_entity::{day, unit_total};
use sea_orm::{ColumnTrait, Condition, ConnectionTrait, EntityTrait, QueryFilter};

use crate::{
    directory::SpaceId,
    history::db::{
        error::Result,
        rows::day_of,
        sql::{CHUNK, among, delete, upsert},
        values::{date_number, date_of, from_json, parse_some, some_string, to_json},
    },
    ledger::{Day, DayKey, Tally, Totals},
};

/// The most dates, each with its departments, in one query.
const DATES_AT_ONCE: usize = 128;

/// A row's key: its space, whether it is monthly, and its date, department and position.
pub type UnitKey = (SpaceId, bool, DayKey);

/// A row's values, or what to add to them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UnitTotal {
    pub tally: Tally,
    pub day_rows: i64,
}

impl UnitTotal {
    /// `sign` is 1 to add the day, and -1 to subtract it.
    pub fn count(&mut self, day: &Day, sign: i64) {
        self.tally.count(day, sign);
        self.day_rows += sign;
    }

    pub fn add(&mut self, other: &Self) {
        self.tally.add(&other.tally);
        self.day_rows += other.day_rows;
    }
}

/// Updates the totals for days that have changed, each given as it was before and as it is after.
pub async fn apply(
    db: &impl ConnectionTrait,
    days: Vec<(&SpaceId, &DayKey, Option<&Day>, Option<&Day>)>,
) -> Result<()> {
    let mut totals = BTreeMap::<UnitKey, UnitTotal>::new();
    for (space, key, before, after) in days {
        let total = totals.entry((space.clone(), false, key.clone())).or_default();
        before.into_iter().for_each(|day| total.count(day, -1));
        after.into_iter().for_each(|day| total.count(day, 1));
    }
    for ((space, _, key), of_day) in totals.clone() {
        totals.entry((space, true, key.month())).or_default().add(&of_day);
    }
    let (queries, mut stored) = (queries_for(&Vec::from_iter(totals.keys())), BTreeMap::new());
    for query in queries {
        stored.extend(find(db, query).await?);
    }
    for (key, stored) in stored {
        totals.entry(key).and_modify(|total| total.add(&stored));
    }
    save(db, &totals).await
}

/// Deletes the days that match, and takes them out of the totals.
pub async fn delete_days(db: &impl ConnectionTrait, space: &str, which: Condition) -> Result<()> {
    let space = SpaceId::stored(space);
    let rows = day::Entity::find().filter(which.clone()).all(db).await?;
    // A damaged day must not stop an erasure. `verify` then finds the totals wrong, and repairs them.
    let days = Vec::from_iter(rows.iter().flat_map(day_of));
    let gone = Vec::from_iter(days.iter().map(|(key, day)| (&space, key, Some(day), None)));
    apply(db, gone).await?;
    day::Entity::delete_many().filter(which).exec(db).await?;
    Ok(())
}

/// Queries for the rows that have these sorted keys. They also find those of other positions in the same departments.
fn queries_for(keys: &[&UnitKey]) -> Vec<Condition> {
    let same_date = |one: &&UnitKey, next: &&UnitKey| (&one.0, one.1, one.2.date) == (&next.0, next.1, next.2.date);
    let of_date = |keys: &[&UnitKey]| {
        let (space, monthly, DayKey { date, .. }) = keys[0];
        let mut departments =
            Vec::from_iter(keys.iter().map(|(.., key)| key.department.as_deref().unwrap_or_default()));
        departments.dedup();
        rows_of(space, *monthly)
            .add(unit_total::Column::Date.eq(date_number(*date)))
            .add(among(unit_total::Column::Department, &departments))
    };
    let mut queries = Vec::new();
    for some in keys.chunks(4 * CHUNK) {
        let dates = Vec::from_iter(some.chunk_by(same_date).map(of_date));
        queries.extend(
            dates.chunks(DATES_AT_ONCE).map(|dates| dates.iter().cloned().fold(Condition::any(), Condition::add)),
        );
    }
    queries
}

pub fn rows_of(space: &str, monthly: bool) -> Condition {
    Condition::all().add(unit_total::Column::Space.eq(space)).add(unit_total::Column::Monthly.eq(monthly))
}

/// Damaged statuses are read as none, so that one row stops nobody's history. `verify` reports and repairs it.
pub async fn find(db: &impl ConnectionTrait, which: Condition) -> Result<BTreeMap<UnitKey, UnitTotal>> {
    let read = |row: &unit_total::Model| {
        let (department, position) = (parse_some(Some(&row.department))?, parse_some(Some(&row.position))?);
        let key = DayKey { date: date_of(row.date)?, department, position };
        let totals = Totals {
            active_ms: row.active_ms,
            idle_ms: row.idle_ms,
            excluded_ms: row.excluded_ms,
            corrected_ms: row.corrected_ms,
        };
        let tally = Tally { totals, status_ms: from_json(&row.status_ms).unwrap_or_default(), sessions: row.sessions };
        Ok(((SpaceId::stored(&row.space), row.monthly, key), UnitTotal { tally, day_rows: row.day_rows }))
    };
    unit_total::Entity::find().filter(which).all(db).await?.iter().map(read).collect()
}

/// Writes totals, and deletes those that sum no days.
pub async fn save(db: &impl ConnectionTrait, totals: &BTreeMap<UnitKey, UnitTotal>) -> Result<()> {
    let rows = totals.iter().map(|((space, monthly, key), UnitTotal { tally, day_rows })| unit_total::Model {
        space: space.to_string(),
        monthly: *monthly,
        date: date_number(key.date),
        department: some_string(key.department.as_ref()).unwrap_or_default(),
        position: some_string(key.position.as_ref()).unwrap_or_default(),
        active_ms: tally.totals.active_ms,
        idle_ms: tally.totals.idle_ms,
        excluded_ms: tally.totals.excluded_ms,
        corrected_ms: tally.totals.corrected_ms,
        status_ms: to_json(&tally.status_ms),
        sessions: tally.sessions,
        day_rows: *day_rows,
    });
    let (empty, rows): (Vec<_>, Vec<_>) = rows.partition(|row| row.day_rows <= 0);
    delete::<unit_total::Entity>(db, &empty).await?;
    upsert::<unit_total::Entity>(db, rows).await
}

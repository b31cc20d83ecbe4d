//! Keeps the monthly rollup in step with the days, in the transaction that changes them.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_entity::month;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};

use crate::{
    directory::{SpaceId, UserId},
    history::db::{
        error::Result,
        sql::{CHUNK, among, upsert},
        values::{date_number, date_of, from_json, parse, parse_some, some_string, to_json},
    },
    ledger::{Day, DayKey, Month, Tally, Totals},
};

pub type Months = BTreeMap<(UserId, DayKey), Month>;

/// A day's row before and after a write. `None` means that the row does not exist.
pub struct DayChange<'a> {
    pub user: &'a UserId,
    pub key: &'a DayKey,
    pub before: Option<&'a Day>,
    pub after: Option<&'a Day>,
}

/// Updates the months of the changed days, by subtracting each day's old totals and adding its new ones.
pub async fn apply_day_changes(db: &impl ConnectionTrait, space: &SpaceId, changes: &[DayChange<'_>]) -> Result<()> {
    let Some(first) = changes.iter().map(|change| change.key.date.first_of_month()).min() else { return Ok(()) };
    let users: BTreeSet<&UserId> = changes.iter().map(|change| change.user).collect();
    let mut stored = load(db, space, &Vec::from_iter(users), date_number(first)).await?;
    let mut touched = Months::new();
    for DayChange { user, key, before, after } in changes {
        let month = touched.entry(((*user).clone(), key.month()));
        let month = month.or_insert_with_key(|month_key| stored.remove(month_key).unwrap_or_default());
        before.iter().for_each(|day| month.remove(key.date, day));
        after.iter().for_each(|day| month.add(key.date, day));
    }
    save(db, space, &touched).await
}

/// The users' months from the date `from` on.
pub async fn load(db: &impl ConnectionTrait, space: &SpaceId, users: &[&UserId], from: i32) -> Result<Months> {
    let mut months = Months::new();
    for chunk in users.chunks(CHUNK) {
        let found = month::Entity::find()
            .filter(month::Column::Space.eq(&**space))
            .filter(among(month::Column::User, chunk))
            .filter(month::Column::Date.gte(from));
        for row in found.all(db).await? {
            let (department, position) = (parse_some(Some(&row.department))?, parse_some(Some(&row.position))?);
            let totals = Totals { active_ms: row.active_ms, idle_ms: row.idle_ms, excluded_ms: row.excluded_ms };
            months.insert(
                (parse(&row.user)?, DayKey { date: date_of(row.date)?, department, position }),
                Month {
                    tally: Tally { totals, status_ms: from_json(&row.status_ms)?, sessions: row.sessions },
                    dates: row.dates,
                },
            );
        }
    }
    Ok(months)
}

/// Writes months, and deletes those that have no days.
pub async fn save(db: &impl ConnectionTrait, space: &SpaceId, months: &Months) -> Result<()> {
    let rows = months.iter().map(|((user, key), Month { tally, dates })| month::Model {
        space: space.to_string(),
        user: user.to_string(),
        date: date_number(key.date),
        department: some_string(key.department.as_ref()).unwrap_or_default(),
        position: some_string(key.position.as_ref()).unwrap_or_default(),
        active_ms: tally.totals.active_ms,
        idle_ms: tally.totals.idle_ms,
        excluded_ms: tally.totals.excluded_ms,
        status_ms: to_json(&tally.status_ms),
        sessions: tally.sessions,
        dates: *dates,
    });
    let (empty, rows): (Vec<_>, Vec<_>) = rows.partition(|row| row.dates == 0);
    for month::Model { space, user, date, department, position, .. } in empty {
        month::Entity::delete_by_id((space, user, date, department, position)).exec(db).await?;
    }
    upsert::<month::Entity>(db, rows).await
}

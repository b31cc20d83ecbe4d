//! Keeps the monthly rollup in step with the days, in the transaction that changes them.

use std::collections::BTreeMap;

use rollcall_entity::month;
use sea_orm::ConnectionTrait;

use super::unit_totals;
use crate::{
    directory::{Key, SpaceId, UserId},
    history::db::{
        error::Result,
        per_user::rows_from,
        sql::{delete, upsert},
        values::{date_number, date_of, from_json, key_of, parse_some, some_string, to_json},
    },
    ledger::{Day, DayKey, Month, Tally, Totals},
};

const BY_USER: [month::Column; 3] = [month::Column::Space, month::Column::User, month::Column::Date];

pub type Months = BTreeMap<(UserId, DayKey), Month>;

/// A day's row before and after a write. `None` means that the row does not exist.
pub struct DayChange<'a> {
    pub user: &'a Key,
    pub key: &'a DayKey,
    pub before: Option<&'a Day>,
    pub after: Option<&'a Day>,
}

/// Updates the months and unit totals of the changed days, by subtracting each day's old totals and adding its new
/// ones. Each user's changes must be next to each other.
pub async fn apply_day_changes(db: &impl ConnectionTrait, changes: &[DayChange<'_>]) -> Result<()> {
    let days = Vec::from_iter(changes.iter().map(|day| (&day.user.space, day.key, day.before, day.after)));
    unit_totals::apply(db, days).await?;
    let by_user = changes.chunk_by(|one, next| one.user == next.user).filter_map(|changes| {
        let (user, first) = (changes[0].user, changes.iter().map(|change| change.key.date).min()?);
        Some((&*user.space, &*user.user, date_number(first.first_of_month()).into()))
    });
    let mut stored = BTreeMap::new();
    for row in rows_from::<month::Entity>(db, BY_USER, &Vec::from_iter(by_user)).await? {
        let (key, month) = month_of(&row)?;
        stored.insert((key_of(&row.space, &row.user), key), month);
    }
    let mut touched = BTreeMap::<(Key, DayKey), Month>::new();
    for DayChange { user, key, before, after } in changes {
        let month = touched.entry(((*user).clone(), key.month()));
        let month = month.or_insert_with_key(|month_key| stored.remove(month_key).unwrap_or_default());
        before.iter().for_each(|day| month.remove(key.date, day));
        after.iter().for_each(|day| month.add(key.date, day));
    }
    save_rows(db, touched.iter().map(|((user, key), month)| month_model(&user.space, &user.user, key, month)).collect())
        .await
}

/// The users' months from the date `from` on.
pub async fn load(db: &impl ConnectionTrait, space: &SpaceId, users: &[&UserId], from: i32) -> Result<Months> {
    let wanted = Vec::from_iter(users.iter().map(|user| (&**space, &***user, from.into())));
    let read = |row: &month::Model| month_of(row).map(|(key, month)| ((UserId::stored(&row.user), key), month));
    rows_from::<month::Entity>(db, BY_USER, &wanted).await?.iter().map(read).collect()
}

/// Writes months, and deletes those that have no days. A month whose time is all voided has no `dates`, and stays.
pub async fn save(db: &impl ConnectionTrait, space: &SpaceId, months: &Months) -> Result<()> {
    save_rows(db, months.iter().map(|((user, key), month)| month_model(space, user, key, month)).collect()).await
}

async fn save_rows(db: &impl ConnectionTrait, rows: Vec<month::Model>) -> Result<()> {
    let (empty, rows): (Vec<_>, Vec<_>) =
        rows.into_iter().partition(|row| row.dates == 0 && row.corrected_ms == 0 && row.sessions == 0);
    delete::<month::Entity>(db, &empty).await?;
    upsert::<month::Entity>(db, rows).await
}

fn month_of(row: &month::Model) -> Result<(DayKey, Month)> {
    let (department, position) = (parse_some(Some(&row.department))?, parse_some(Some(&row.position))?);
    let totals = Totals {
        active_ms: row.active_ms,
        idle_ms: row.idle_ms,
        excluded_ms: row.excluded_ms,
        corrected_ms: row.corrected_ms,
    };
    let tally = Tally { totals, status_ms: from_json(&row.status_ms)?, sessions: row.sessions };
    Ok((DayKey { date: date_of(row.date)?, department, position }, Month { tally, dates: row.dates }))
}

fn month_model(space: &SpaceId, user: &UserId, key: &DayKey, Month { tally, dates }: &Month) -> month::Model {
    month::Model {
        space: space.to_string(),
        user: user.to_string(),
        date: date_number(key.date),
        department: some_string(key.department.as_ref()).unwrap_or_default(),
        position: some_string(key.position.as_ref()).unwrap_or_default(),
        active_ms: tally.totals.active_ms,
        idle_ms: tally.totals.idle_ms,
        excluded_ms: tally.totals.excluded_ms,
        corrected_ms: tally.totals.corrected_ms,
        status_ms: to_json(&tally.status_ms),
        sessions: tally.sessions,
        dates: *dates,
    }
}

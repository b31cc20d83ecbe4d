//! On which days each user was online, for a summary's counts of users and user-days.
//!
//! Those counts cannot be added up from totals, since a user may be in several rows. They come from the bitmask of
//! days in each row of `months`, even for a part of a month.

use std::{collections::BTreeMap, ops::RangeInclusive};

use jiff::civil::Date;
use rollcall_entity::{month, user};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, QueryTrait, Select, sea_query::Expr,
};

use super::filter::Filter;
use crate::{
    history::db::{
        error::Result,
        sql::{CHUNK, among, group_concat},
        values::{date_number, date_of, unreadable},
    },
    ledger::Month,
    time::CalendarUnit,
};

/// A month's date and its bitmask of days are selected as one number: `date * DAY_MASK_RANGE + dates`.
const DAY_MASK_RANGE: i64 = 1 << 31;

/// A set of dates: a bitmask for each month, by the number of its first date.
#[derive(Default)]
pub struct Dates(Vec<(i32, i32)>);

/// The dates of each user, in each of their groups.
pub type Attendance = BTreeMap<(String, String), Dates>;

impl Dates {
    pub fn insert(&mut self, date: Date) {
        self.insert_days(date_number(date.first_of_month()), Month::bit(date));
    }

    fn insert_days(&mut self, month: i32, days: i32) {
        match self.0.binary_search_by_key(&month, |(known, _)| *known) {
            Ok(index) => self.0[index].1 |= days,
            Err(index) => self.0.insert(index, (month, days)),
        }
    }

    /// Adds the dates within `range` from a list of packed months.
    fn insert_packed(&mut self, months: &str, range: &RangeInclusive<Date>) -> Result<()> {
        let (first, last) = (date_number(*range.start()), date_number(*range.end()));
        for packed in months.split(' ') {
            let packed: i64 = packed.parse().map_err(unreadable)?;
            let (month, days) = ((packed / DAY_MASK_RANGE) as i32, packed % DAY_MASK_RANGE);
            // The bits of the days before a date. Two dates of different months are at least 70 apart as numbers.
            let before = |date: i32| (1i64 << (date - month).clamp(0, 31)) - 1;
            self.insert_days(month, (days & before(last + 1) & !before(first)) as i32);
        }
        Ok(())
    }

    pub fn count(&self) -> i64 {
        self.0.iter().map(|(_, days)| i64::from(days.count_ones())).sum()
    }

    /// Counts this user in each date, and as a first visit in their earliest date of each day, week or month.
    pub fn count_into(&self, unit: CalendarUnit, counts: &mut BTreeMap<i32, [Turnout; 31]>) -> Result<()> {
        let mut counted_through = Date::MIN;
        for (month, days) in &self.0 {
            let counts = counts.entry(*month).or_default();
            for (day, turnout) in (0..).zip(counts).filter(|(day, _)| (days >> day) & 1 == 1) {
                turnout.users += 1;
                let date = date_of(month + day)?;
                if date > counted_through {
                    (turnout.first_visits, counted_through) = (turnout.first_visits + 1, *unit.around(date).end());
                }
            }
        }
        Ok(())
    }
}

/// Who was online on one date. Adding up the first visits of a week or month gives its distinct users.
#[derive(Clone, Copy, Default)]
pub struct Turnout {
    pub users: i64,
    pub first_visits: i64,
}

/// Adds the dates of `users` within `range`. Their groups are the values of the column `group`, or else "".
pub async fn add_attendance(
    db: &impl ConnectionTrait,
    (filter, users): (&Filter, &Select<user::Entity>),
    group: Option<&'static str>,
    range: &RangeInclusive<Date>,
    attendance: &mut Attendance,
) -> Result<()> {
    let group = || group.map_or(Expr::cust("''"), |name| Expr::col((month::Entity, name)));
    let by_user = month::Entity::find()
        .select_only()
        .column(month::Column::User)
        .expr_as(group_concat(db, &format!("date * {DAY_MASK_RANGE} + dates")), "packed")
        .expr_as(group().min(), "first_group")
        .expr_as(group().max(), "last_group")
        .filter(filter.on(month::Entity))
        .filter(month::Column::Date.between(date_number(range.start().first_of_month()), date_number(*range.end())))
        .group_by(month::Column::User);
    // Rows are stored by user, so this needs no sorting. Only the few who changed their group are then read again.
    let all = by_user.clone().filter(month::Column::User.in_subquery(users.clone().into_query()));
    let rows: Vec<(String, String, String, String)> = all.into_tuple().all(db).await?;
    let (mut rows, movers): (Vec<_>, Vec<_>) = rows.into_iter().partition(|(.., first, last)| first == last);
    for some in Vec::from_iter(movers.into_iter().map(|(user, ..)| user)).chunks(CHUNK) {
        let by_group = by_user.clone().filter(among(month::Column::User, some)).group_by(group());
        rows.extend(by_group.into_tuple::<(String, String, String, String)>().all(db).await?);
    }
    for (user, months, group, _) in rows {
        attendance.entry((user, group)).or_default().insert_packed(&months, range)?;
    }
    Ok(())
}

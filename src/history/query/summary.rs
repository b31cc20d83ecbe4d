//! The summary report: totals over a range of dates, grouped by user, department, position or date.
//!
//! It adds up three sources: `months` for whole months, `days` for the dates at either end, and the open spans. For 20
//! January to 10 April, it reads February and March from `months` and the rest from `days`. A report by date reads no
//! months. If there is a ClickHouse copy, that sums the earlier part of a long range.
//!
//! SQL adds up the numeric columns. The three databases have no common way to add up JSON objects (time by status) or
//! to merge sets of days, so SQL concatenates those values for each group, and this module parses and adds them.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use jiff::{ToSpan, civil::Date};
use rollcall_entity::{day, department, month, position, user};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DbBackend, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, Select, sea_query::Expr,
};
use serde::Deserialize;

use super::{
    filter::{Filter, Page},
    groups::{Group, GroupBy, Question},
    open::open_days,
};
use crate::{
    directory::{Text, UserId},
    history::{
        clickhouse::{store::ClickHouse, sums::CopiedSums},
        db::{
            database::History,
            error::Result,
            guard::Transaction,
            sql::{group_concat, sum},
            values::{date_number, date_of, unreadable},
        },
    },
    ledger::{Day, DayKey, Month, Tally, Totals},
    time::{Calendar, Time},
};

/// How many users are summed at a time, which bounds memory and lets a page of users stop early.
const USERS_AT_ONCE: u64 = 1024;
/// A month's date and its bitmask of days are selected as one number: `date * DAY_MASK_RANGE + dates`.
const DAY_MASK_RANGE: i64 = 1 << 31;

/// The groups by their key: a user, department, position or date. Time with no department or position has the key "".
type Groups = BTreeMap<String, Group>;

/// A group's sums from SQL: active, idle and excluded time, sessions, the number of rows, and the rows' `status_ms`
/// objects concatenated.
type Sums = (i64, i64, i64, i64, i64, String);

impl History {
    pub async fn summary(
        &self,
        question: &Question,
        calendar: &Calendar,
        page: &Page<String>,
        now: Time,
        clickhouse: Option<&ClickHouse>,
    ) -> Result<Vec<(String, Group)>> {
        let db = &self.snapshot().await?;
        if db.get_database_backend() == DbBackend::MySql {
            db.execute_unprepared("SET SESSION group_concat_max_len = 1073741824").await?;
        }
        let mut open = open_days(db, &question.filter, calendar, now).await?;
        open.retain(|(_, key, _)| question.dates.contains(&key.date));
        let stored = stored_dates(db, &question.filter).await?;
        let mut summary = Summary { db, question, page, open, stored, copied: CopiedSums::default() };
        if let Some((clickhouse, dates)) = clickhouse.zip(summary.past_dates(calendar.date_of(now))) {
            summary.copied = clickhouse.sums(db, &question.filter, question.group_by, dates).await;
        }
        let copied = std::mem::take(&mut summary.copied.groups);
        let mut groups = match question.group_by {
            GroupBy::Date => summary.by_date(copied).await?,
            _ => summary.by_users(copied).await?,
        };
        summary.name_units(&mut groups).await?;
        let after = |(key, _): &(String, Group)| page.after.as_ref().is_none_or(|after| key > after);
        Ok(groups.into_iter().filter(after).take(page.limit).collect())
    }
}

/// The state of one summary while it is being computed.
struct Summary<'a> {
    db: &'a Transaction,
    question: &'a Question,
    page: &'a Page<String>,
    /// What open spans add to each day, sorted by user.
    open: Vec<(UserId, DayKey, Day)>,
    /// The first and last date that has a stored day, for the filter's space or user.
    stored: Option<(Date, Date)>,
    copied: CopiedSums,
}

impl Summary<'_> {
    /// The first date that the page can hold, if the groups are dates.
    fn first_date(&self) -> Date {
        let after = self.page.after.as_ref().and_then(|after| after.parse::<Date>().ok()?.tomorrow().ok());
        after.into_iter().fold(*self.question.dates.start(), Ord::max)
    }

    /// The dates that ClickHouse may be asked for: those before today and before every open span.
    fn past_dates(&self, today: Date) -> Option<RangeInclusive<Date>> {
        let (from, to) = match self.question.group_by {
            GroupBy::Date => (self.first_date(), *self.question.dates.end()),
            _ => self.split().0?.into_inner(),
        };
        let present = self.open.iter().map(|(_, key, _)| key.date).fold(today, Ord::min);
        Some(from..=Ord::min(to, present.yesterday().ok()?))
    }

    /// The first date, at `from` or later, that ClickHouse has not summed and SQL therefore must.
    fn first_sql_date(&self, from: Date) -> Date {
        self.copied.rest_from.into_iter().fold(from, Ord::max)
    }

    /// Computes groups by user, department or position, for a slice of the directory's users at a time. No user is in
    /// two slices, so the slices' counts of distinct users can be added.
    async fn by_users(&self, mut groups: Groups) -> Result<Groups> {
        let Question { filter, group_by, .. } = self.question;
        let by_user = *group_by == GroupBy::User;
        if !by_user && self.open.is_empty() && self.split() == (None, Vec::new()) {
            return Ok(groups);
        }
        let mut after = self.page.after.clone().filter(|_| by_user).unwrap_or_default();
        loop {
            let rest = user::Entity::find()
                .select_only()
                .column(user::Column::Id)
                .filter(user::Column::Space.eq(&*filter.space).and(user::Column::Id.gt(&after)))
                .filter(Condition::all().add_option(filter.only_user().map(|user| user::Column::Id.eq(&**user))));
            let last = rest.clone().order_by_asc(user::Column::Id).offset(USERS_AT_ONCE - 1);
            let last: Option<String> = last.into_tuple().one(self.db).await?;
            let slice = rest.filter(Condition::all().add_option(last.as_ref().map(|last| user::Column::Id.lte(last))));
            let within = |user: &str| *user > *after && last.as_deref().is_none_or(|last| user <= last);
            self.add_slice(&slice, within, &mut groups).await?;
            if by_user {
                self.name_users(slice, &mut groups).await?;
            }
            match last {
                Some(last) if !by_user || groups.len() < self.page.limit => after = last,
                _ => return Ok(groups),
            }
        }
    }

    async fn add_slice(
        &self,
        users: &Select<user::Entity>,
        within: impl Fn(&str) -> bool,
        groups: &mut Groups,
    ) -> Result<()> {
        // For each group and user: a bitmask, for each month, of the days on which they were online.
        let mut online = BTreeMap::<(String, String), BTreeMap<i32, i32>>::new();
        let (months, edges) = self.split();
        if let Some(months) = months {
            let packed = format!("date * {DAY_MASK_RANGE} + dates");
            for (group_and_user, sums, dates) in self.sums_by_user::<month::Entity>(users, months, &packed).await? {
                add(&mut groups.entry(group_and_user.0.clone()).or_default().tally, &sums)?;
                let online = online.entry(group_and_user).or_default();
                for packed in dates.split(' ').map(str::parse::<i64>) {
                    let packed = packed.map_err(unreadable)?;
                    *online.entry((packed / DAY_MASK_RANGE) as i32).or_default() |= (packed % DAY_MASK_RANGE) as i32;
                }
            }
        }
        let mut note = |group_and_user, dates: &[Date]| {
            let online = online.entry(group_and_user).or_default();
            dates
                .iter()
                .for_each(|date| *online.entry(date_number(date.first_of_month())).or_default() |= Month::bit(*date));
        };
        for edge in edges {
            for (group_and_user, sums, dates) in self.sums_by_user::<day::Entity>(users, edge, "date").await? {
                add(&mut groups.entry(group_and_user.0.clone()).or_default().tally, &sums)?;
                let dates = dates.split(' ').map(|date| date_of(date.parse().map_err(unreadable)?));
                note(group_and_user, &dates.collect::<Result<Vec<_>>>()?);
            }
        }
        for (user, key, day) in self.open.iter().filter(|(user, ..)| within(user)) {
            let group = match self.question.group_by {
                GroupBy::Department => key.department.as_deref().unwrap_or_default(),
                GroupBy::Position => key.position.as_deref().unwrap_or_default(),
                _ => user,
            };
            groups.entry(group.to_owned()).or_default().tally.add_day(day);
            note((group.to_owned(), user.to_string()), &[key.date]);
        }
        for ((key, user), months) in online {
            let counted = self.copied.users.get(&key).is_some_and(|users| users.contains(&user));
            let group = groups.entry(key).or_default();
            group.users += i64::from(!counted);
            group.days += months.values().map(|dates| i64::from(dates.count_ones())).sum::<i64>();
        }
        Ok(())
    }

    /// Splits the range into the whole months to read from `months`, and the dates at its ends to read from `days`.
    ///
    /// A month also counts as whole if the range omits only dates before the first or after the last stored day, as
    /// "this month so far" does. Months that ClickHouse has summed are left out.
    fn split(&self) -> (Option<RangeInclusive<Date>>, Vec<RangeInclusive<Date>>) {
        let (from, to) = self.question.dates.clone().into_inner();
        let Some((first, last)) = self.stored.filter(|(first, last)| from <= *last && to >= *first) else {
            return (None, Vec::new());
        };
        let from = if from <= first { first.first_of_month() } else { from };
        let to = if to >= last { last.last_of_month() } else { to };
        let start = if from.day() == 1 { from } else { from.last_of_month().saturating_add(1.day()) };
        let end = if to == to.last_of_month() { to } else { to.first_of_month().saturating_sub(1.day()) };
        if start > end {
            return (None, vec![from..=to]);
        }
        let edges = [from..=start.saturating_sub(1.day()), end.saturating_add(1.day())..=to];
        let months = Some(self.first_sql_date(start)..=end).filter(|months| !months.is_empty());
        (months, edges.into_iter().filter(|edge| !edge.is_empty()).collect())
    }

    /// For each group and user: the sums of their rows in `E`, and the concatenated values of the expression `dates`.
    async fn sums_by_user<E: EntityTrait>(
        &self,
        users: &Select<user::Entity>,
        range: RangeInclusive<Date>,
        dates: &str,
    ) -> Result<Vec<((String, String), Sums, String)>> {
        let column = |name: &'static str| Expr::col((E::default(), name));
        let key = match self.question.group_by {
            GroupBy::Department => "department",
            GroupBy::Position => "position",
            _ => "user",
        };
        let rows = self
            .sums::<E>(range)
            .expr_as(group_concat(self.db, dates), "dates_online")
            .expr_as(column(key), "group_key")
            .expr_as(column("user"), "group_user")
            .filter(column("user").in_subquery(users.clone().into_query()))
            .group_by(column("user"))
            .apply_if((key != "user").then(|| column(key)), QuerySelect::group_by);
        let rows = rows.into_tuple().all(self.db).await?.into_iter();
        Ok(rows.map(|(a, b, c, d, e, f, dates, key, user)| ((key, user), (a, b, c, d, e, f), dates)).collect())
    }

    /// Selects [`Sums`].
    fn sums<E: EntityTrait>(&self, range: RangeInclusive<Date>) -> Select<E> {
        let totals = ["active_ms", "idle_ms", "excluded_ms", "sessions"].map(|column| sum(self.db, column));
        E::find()
            .select_only()
            .exprs(totals.into_iter().chain([Expr::cust("COUNT(*)"), group_concat(self.db, "status_ms")]))
            .filter(self.question.filter.on(E::default()))
            .filter(Expr::col((E::default(), "date")).between(date_number(*range.start()), date_number(*range.end())))
    }

    /// Computes groups by date. It queries a week at a time, which limits the size of the concatenated statuses.
    async fn by_date(&self, mut groups: Groups) -> Result<Groups> {
        let Question { filter, dates, include_absent, .. } = self.question;
        let (from, to) = (self.first_date(), *dates.end());
        let mut week = self.stored.map(|(first, _)| Ord::max(first, self.first_sql_date(from)));
        while let Some(start) = week.filter(|start| *start <= to && groups.len() < self.page.limit) {
            let end = Ord::min(to, start.saturating_add(6.days()));
            let users = Expr::col((day::Entity, day::Column::User)).count_distinct();
            let rows =
                self.sums::<day::Entity>(start..=end).column(day::Column::Date).expr(users).group_by(day::Column::Date);
            for (a, b, c, d, e, f, date, users) in rows.into_tuple().all(self.db).await? {
                let group = groups.entry(date_of(date)?.to_string()).or_default();
                add(&mut group.tally, &(a, b, c, d, e, f))?;
                (group.users, group.days) = (users, users);
            }
            week = end.tomorrow().ok().filter(|next| self.stored.is_some_and(|(_, last)| *next <= last));
        }
        if let Some(earliest) = self.open.iter().map(|(_, key, _)| key.date).min() {
            let counted = day::Entity::find()
                .select_only()
                .columns([day::Column::Date, day::Column::User])
                .filter(filter.on(day::Entity).add(day::Column::Date.between(date_number(earliest), date_number(to))));
            let counted: BTreeSet<(i32, String)> = counted.into_tuple().all(self.db).await?.into_iter().collect();
            for (user, key, day) in &self.open {
                let group = groups.entry(key.date.to_string()).or_default();
                group.tally.add_day(day);
                group.users += i64::from(!counted.contains(&(date_number(key.date), user.to_string())));
                group.days = group.users;
            }
        }
        if *include_absent {
            for date in from.series(1.day()).take_while(|date| *date <= to).take(self.page.limit) {
                groups.entry(date.to_string()).or_default();
            }
        }
        Ok(groups)
    }

    /// Fills in the names of a slice's users. With `include_absent`, it first adds an empty group for each enabled user
    /// who has no time and whose current department and position match the filter.
    async fn name_users(&self, slice: Select<user::Entity>, groups: &mut Groups) -> Result<()> {
        if self.question.include_absent {
            let staff = slice.clone().filter(self.question.filter.on_directory().add(user::Column::Enabled.eq(true)));
            staff.into_tuple().all(self.db).await?.into_iter().for_each(|user| _ = groups.entry(user).or_default());
        }
        name(groups, slice.column(user::Column::Name).into_tuple().all(self.db).await?);
        Ok(())
    }

    /// Fills in the names of departments or positions. With `include_absent`, it first adds an empty group for each one
    /// that has no time and matches the filter.
    async fn name_units(&self, groups: &mut Groups) -> Result<()> {
        let Question { filter, group_by, include_absent, .. } = self.question;
        let units: Vec<(String, Option<String>)> = match group_by {
            GroupBy::Department => self.units::<department::Entity>().await?,
            GroupBy::Position => self.units::<position::Entity>().await?,
            GroupBy::User | GroupBy::Date => return Ok(()),
        };
        let admitted = |id: &str| match group_by {
            GroupBy::Position => filter.position.as_deref().is_none_or(|position| position == id),
            _ => {
                let mut bounds = filter.departments.iter().chain(filter.reach.as_ref().map(|reach| &reach.departments));
                bounds.all(|departments| departments.contains(id))
            }
        };
        for (id, _) in units.iter().filter(|(id, _)| *include_absent && admitted(id)) {
            groups.entry(id.clone()).or_default();
        }
        name(groups, units);
        Ok(())
    }

    async fn units<E: EntityTrait>(&self) -> Result<Vec<(String, Option<String>)>> {
        let units = E::find().select_only().exprs(["id", "name"].map(Expr::col));
        Ok(units.filter(Expr::col("space").eq(&*self.question.filter.space)).into_tuple().all(self.db).await?)
    }
}

async fn stored_dates(db: &impl ConnectionTrait, filter: &Filter) -> Result<Option<(Date, Date)>> {
    let dates = day::Entity::find().select_only().column(day::Column::Date).filter(filter.on_users(day::Entity));
    let first = dates.clone().order_by_asc(day::Column::Date).into_tuple().one(db).await?;
    let last = dates.order_by_desc(day::Column::Date).into_tuple().one(db).await?;
    first.zip(last).map(|(first, last)| Ok((date_of(first)?, date_of(last)?))).transpose()
}

fn name(groups: &mut Groups, names: Vec<(String, Option<String>)>) {
    for (id, name) in names {
        groups.entry(id).and_modify(|group| group.name = name.as_deref().map(Text::from));
    }
}

fn add(tally: &mut Tally, &(active_ms, idle_ms, excluded_ms, sessions, rows, ref statuses): &Sums) -> Result<()> {
    #[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    struct Status<'a>(#[serde(borrow)] Cow<'a, str>);

    tally.totals += Totals { active_ms, idle_ms, excluded_ms };
    tally.sessions += sessions;
    let mut read = 0;
    for row in serde_json::Deserializer::from_str(statuses).into_iter::<BTreeMap<Status<'_>, i64>>() {
        row.map_err(unreadable)?.iter().for_each(|(status, ms)| tally.add_status(&status.0, *ms));
        read += 1;
    }
    if read == rows { Ok(()) } else { Err(unreadable("the database cut a long text short")) }
}

//! The summary report: whole months from the rollup, the days around them, and what open spans add.
//!
//! SQL adds up the numbers. The databases share no way to add up JSON objects or to unite sets of days, so SQL only
//! joins those columns into one text a group, and they are added up here. ClickHouse, if there is one, takes over the
//! first dates of a long range.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use jiff::{ToSpan, civil::Date};
use rollcall_entity::{day, department, month, position, user};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DatabaseTransaction, DbBackend, EntityTrait, ExprTrait, QueryFilter,
    QueryOrder, QuerySelect, QueryTrait, Select, sea_query::Expr,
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
            sql::{joined, sum},
            values::{date_number, date_of, unreadable},
        },
    },
    ledger::{Day, DayKey, Month, Tally, Totals},
    time::{Calendar, Time},
};

/// How many users are summed at a time, which bounds memory and lets a page of users stop early.
const USERS_AT_ONCE: u64 = 1024;
/// Packs a month and its days' bits into one number.
const DATES: i64 = 1 << 31;

/// By key, which is empty for the time of those who had no department, or no position.
type Groups = BTreeMap<String, Group>;

/// The sums of a group: active, idle and excluded time, sessions, the count of rows and their statuses.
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
        let mut reading = Reading { db, question, page, open, stored, copied: CopiedSums::default() };
        if let Some((clickhouse, dates)) = clickhouse.zip(reading.past_dates(calendar.date_of(now))) {
            reading.copied = clickhouse.sums(db, &question.filter, question.group_by, dates).await;
        }
        let copied = std::mem::take(&mut reading.copied.groups);
        let mut groups = match question.group_by {
            GroupBy::Date => reading.by_date(copied).await?,
            _ => reading.by_users(copied).await?,
        };
        reading.name_units(&mut groups).await?;
        let after = |(key, _): &(String, Group)| page.after.as_ref().is_none_or(|after| key > after);
        Ok(groups.into_iter().filter(after).take(page.limit).collect())
    }
}

struct Reading<'a> {
    db: &'a DatabaseTransaction,
    question: &'a Question,
    page: &'a Page<String>,
    /// In the order of users.
    open: Vec<(UserId, DayKey, Day)>,
    /// The first and last date that the space has rows for.
    stored: Option<(Date, Date)>,
    copied: CopiedSums,
}

impl Reading<'_> {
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

    /// The first date from `from` on that ClickHouse has not summed.
    fn unmirrored(&self, from: Date) -> Date {
        self.copied.rest_from.into_iter().fold(from, Ord::max)
    }

    /// Goes through the directory a slice at a time. Slices share no user, so their distinct counts add up.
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
        // For each group and user, the days online in each month.
        let mut online = BTreeMap::<(String, String), BTreeMap<i32, i32>>::new();
        let (months, edges) = self.split();
        if let Some(months) = months {
            let packed = format!("date * {DATES} + dates");
            for (place, sums, dates) in self.sums_by_user::<month::Entity>(users, months, &packed).await? {
                add(&mut groups.entry(place.0.clone()).or_default().tally, &sums)?;
                let online = online.entry(place).or_default();
                for packed in dates.split(' ').map(str::parse::<i64>) {
                    let packed = packed.map_err(unreadable)?;
                    *online.entry((packed / DATES) as i32).or_default() |= (packed % DATES) as i32;
                }
            }
        }
        let mut note = |place, dates: &[Date]| {
            let online = online.entry(place).or_default();
            dates
                .iter()
                .for_each(|date| *online.entry(date_number(date.first_of_month())).or_default() |= Month::bit(*date));
        };
        for edge in edges {
            for (place, sums, dates) in self.sums_by_user::<day::Entity>(users, edge, "date").await? {
                add(&mut groups.entry(place.0.clone()).or_default().tally, &sums)?;
                let dates = dates.split(' ').map(|date| date_of(date.parse().map_err(unreadable)?));
                note(place, &dates.collect::<Result<Vec<_>>>()?);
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

    /// The firsts of the months that the range holds whole, and the dates that remain at its ends. A month counts as
    /// whole where the range leaves out only dates beyond the stored ones, as "this month so far" does. Months that
    /// ClickHouse has summed are left out.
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
        let months = Some(self.unmirrored(start)..=end).filter(|months| !months.is_empty());
        (months, edges.into_iter().filter(|edge| !edge.is_empty()).collect())
    }

    /// For each group and user: the sums of their rows in `E`, and the rows' `dates`.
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
            .expr_as(joined(self.db, dates), "dates_online")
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
            .exprs(totals.into_iter().chain([Expr::cust("COUNT(*)"), joined(self.db, "status_ms")]))
            .filter(self.question.filter.on(E::default()))
            .filter(Expr::col((E::default(), "date")).between(date_number(*range.start()), date_number(*range.end())))
    }

    /// A week at a time, which bounds the joined text.
    async fn by_date(&self, mut groups: Groups) -> Result<Groups> {
        let Question { filter, dates, include_absent, .. } = self.question;
        let (from, to) = (self.first_date(), *dates.end());
        let mut week = self.stored.map(|(first, _)| Ord::max(first, self.unmirrored(from)));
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

    /// Names a slice's users, and adds the absent: those who are enabled, and whom the filter admits as they are now.
    async fn name_users(&self, slice: Select<user::Entity>, groups: &mut Groups) -> Result<()> {
        if self.question.include_absent {
            let staff = slice.clone().filter(self.question.filter.on_directory().add(user::Column::Enabled.eq(true)));
            staff.into_tuple().all(self.db).await?.into_iter().for_each(|user| _ = groups.entry(user).or_default());
        }
        name(groups, slice.column(user::Column::Name).into_tuple().all(self.db).await?);
        Ok(())
    }

    /// Names departments or positions, and adds those without time that the filter admits.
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
                bounds.all(|departments| departments.iter().any(|department| &**department == id))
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

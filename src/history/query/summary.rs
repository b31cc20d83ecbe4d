//! The summary report: totals over a range of dates, grouped by user, department, position, date, week or month.
//!
//! It adds up three sources: monthly rows for whole months, daily rows for the dates at either end, and the open spans.
//! For 20 January to 10 April, it reads February and March by month and the rest by day. If there is a ClickHouse
//! copy, that sums the earlier months of a long range. `sums` reads the time, and `attendance` who was online when.

use std::{collections::BTreeMap, ops::RangeInclusive};

use jiff::{ToSpan, civil::Date, tz::TimeZone};
use rollcall_entity::{day, department, position, user};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, Select,
    sea_query::Expr,
};

use super::{
    attendance::{Attendance, add_attendance},
    filter::{Filter, Page},
    groups::{Group, GroupBy, Groups, Question},
    open::open_days,
    sums::Stretch,
};
use crate::{
    directory::{Text, UserId},
    history::{
        clickhouse::{store::ClickHouse, sums::CopiedSums},
        db::{database::History, error::Result, guard::Transaction, sql::allow_long_concatenations, values::date_of},
    },
    ledger::{Day, DayKey},
    time::{Calendar, CalendarUnit, Time},
};

/// How many users are read at a time, which bounds memory and lets a page of users stop early.
const USERS_AT_ONCE: u64 = 1024;

impl History {
    pub async fn summary(
        &self,
        question: &Question,
        page: &Page<String>,
        now: Time,
        clickhouse: Option<&ClickHouse>,
    ) -> Result<Vec<(String, Group)>> {
        let db = &self.snapshot().await?;
        allow_long_concatenations(db).await?;
        let mut open = open_days(db, &question.filter, now).await?;
        open.retain(|(_, key, _)| question.dates.contains(&key.date));
        let stored = stored_dates(db, &question.filter).await?;
        let mut summary = Summary { db, question, page, open, stored, copied: CopiedSums::default() };
        // No zone is more than a day behind UTC.
        let earliest_today = Calendar(TimeZone::UTC).date_of(now).saturating_sub(1.day());
        if let Some((clickhouse, dates)) = clickhouse.zip(summary.past_months(earliest_today)) {
            summary.copied = clickhouse.sums(db, &question.filter, question.group_by, dates).await;
        }
        let mut groups = std::mem::take(&mut summary.copied.groups);
        summary.add_open_time(&mut groups);
        match question.group_by.calendar_unit() {
            Some(unit) => summary.by_date(unit, &mut groups).await?,
            None if question.group_by == GroupBy::User => summary.by_user(&mut groups).await?,
            None => summary.by_unit(&mut groups).await?,
        }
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

/// The users whose ids follow `after`, up to and including `last`.
struct UserSlice {
    after: String,
    /// `None` for the last slice.
    last: Option<String>,
    ids: Select<user::Entity>,
}

impl Summary<'_> {
    /// The dates that ClickHouse may be asked for: those of whole months, before today and before every open span.
    fn past_months(&self, today: Date) -> Option<RangeInclusive<Date>> {
        let (from, to) = self.stretches().into_iter().find(|stretch| stretch.monthly)?.dates.into_inner();
        let present = self.open.iter().map(|(_, key, _)| key.date).fold(today, Ord::min);
        Some(from..=Ord::min(to, present.yesterday().ok()?))
    }

    /// Splits the range, in order, into whole months and the dates at its ends.
    ///
    /// A month also counts as whole if the range omits only dates before the first or after the last stored day, as
    /// "this month so far" does. Months that ClickHouse has summed are left out.
    fn stretches(&self) -> Vec<Stretch> {
        let (from, to) = self.question.dates.clone().into_inner();
        let Some((first, last)) = self.stored.filter(|(first, last)| from <= *last && to >= *first) else {
            return Vec::new();
        };
        let from = if from <= first { first.first_of_month() } else { from };
        let to = if to >= last { last.last_of_month() } else { to };
        let start = if from.day() == 1 { from } else { from.last_of_month().saturating_add(1.day()) };
        let end = if to == to.last_of_month() { to } else { to.first_of_month().saturating_sub(1.day()) };
        if start > end {
            return vec![Stretch { dates: from..=to, monthly: false }];
        }
        let stretches = [
            Stretch { dates: from..=start.saturating_sub(1.day()), monthly: false },
            Stretch { dates: self.copied.rest_from.unwrap_or(start)..=end, monthly: true },
            Stretch { dates: end.saturating_add(1.day())..=to, monthly: false },
        ];
        stretches.into_iter().filter(|stretch| !stretch.dates.is_empty()).collect()
    }

    /// The dates of [`Self::stretches`], in as few ranges as possible.
    fn ranges(&self) -> Vec<RangeInclusive<Date>> {
        let stretches = self.stretches();
        let adjoining = stretches.chunk_by(|one, next| one.dates.end().tomorrow().ok() == Some(*next.dates.start()));
        adjoining.map(|run| *run[0].dates.start()..=*run[run.len() - 1].dates.end()).collect()
    }

    /// The group in which a user is counted for a day. A summary by date counts all days in one.
    fn counted_in<'a>(&self, user: &'a str, key: &'a DayKey) -> &'a str {
        match self.question.group_by {
            GroupBy::User => user,
            GroupBy::Department => key.department.as_deref().unwrap_or_default(),
            GroupBy::Position => key.position.as_deref().unwrap_or_default(),
            GroupBy::Date | GroupBy::Week | GroupBy::Month => "",
        }
    }

    fn add_open_time(&self, groups: &mut Groups) {
        for (user, key, day) in &self.open {
            let group =
                self.question.group_by.key_of(user, key.date, [key.department.as_deref(), key.position.as_deref()]);
            // The groups of earlier pages must not count towards a full one.
            if self.page.after.as_ref().is_none_or(|after| group > *after) {
                groups.entry(group).or_default().tally.add_day(day);
            }
        }
    }

    /// Whether the page is full with groups up to `last`, which are complete.
    fn is_full(&self, groups: &Groups, last: &str) -> bool {
        groups.keys().nth(self.page.limit - 1).is_some_and(|key| **key <= *last)
    }

    async fn by_user(&self, groups: &mut Groups) -> Result<()> {
        let mut next = Some(self.page.after.clone().unwrap_or_default());
        while let Some(after) = next {
            let slice = self.users_after(after).await?;
            for stretch in self.stretches() {
                stretch.add_users(self.db, (&self.question.filter, &slice.ids), groups).await?;
            }
            self.count_users(self.attendance(&slice, &self.ranges()).await?, groups);
            self.name_users(slice.ids, groups).await?;
            next = slice.last.filter(|last| !self.is_full(groups, last));
        }
        Ok(())
    }

    /// No user is in two slices, so the slices' counts of distinct users can be added.
    async fn by_unit(&self, groups: &mut Groups) -> Result<()> {
        for stretch in self.stretches() {
            stretch.add_all(self.db, &self.question.filter, self.question.group_by, groups).await?;
        }
        let ranges = self.ranges();
        let mut next = (!ranges.is_empty() || !self.open.is_empty()).then(String::new);
        while let Some(after) = next {
            let slice = self.users_after(after).await?;
            self.count_users(self.attendance(&slice, &ranges).await?, groups);
            next = slice.last;
        }
        Ok(())
    }

    async fn by_date(&self, unit: CalendarUnit, groups: &mut Groups) -> Result<()> {
        let Question { filter, dates, group_by, include_absent } = self.question;
        let after = self.page.after.as_ref().and_then(|after| Some(unit.next_start(unit.start_of_key(after)?)));
        let (from, to) = (after.into_iter().fold(*dates.start(), Ord::max), *dates.end());
        if *include_absent {
            let starts = std::iter::successors(Some(from), |date| Some(unit.next_start(*date)));
            for date in starts.take_while(|date| *date <= to).take(self.page.limit) {
                groups.entry(unit.key_of(date)).or_default();
            }
        }
        // A month at a time, until the page is full.
        let mut summed = None;
        if let Some((first, last)) = self.stored.map(|(first, last)| (Ord::max(first, from), Ord::min(last, to))) {
            let mut next = Some(first);
            while let Some(start) =
                next.filter(|start| *start <= last && !self.is_full(groups, &unit.key_of(*unit.before(*start).start())))
            {
                let end = Ord::min(last, start.last_of_month());
                Stretch { dates: start..=end, monthly: false }.add_all(self.db, filter, *group_by, groups).await?;
                (summed, next) = (Some(first..=end), end.tomorrow().ok());
            }
        }
        let mut counts = BTreeMap::new();
        let mut next = (summed.is_some() || !self.open.is_empty()).then(String::new);
        while let Some(after) = next {
            let slice = self.users_after(after).await?;
            for dates in self.attendance(&slice, summed.as_slice()).await?.values() {
                dates.count_into(unit, &mut counts)?;
            }
            next = slice.last;
        }
        for (month, counts) in counts {
            for (date, turnout) in (month..).zip(counts).filter(|(_, turnout)| turnout.users > 0) {
                if let Some(group) = groups.get_mut(&unit.key_of(date_of(date)?)) {
                    (group.users, group.days) = (group.users + turnout.first_visits, group.days + turnout.users);
                }
            }
        }
        Ok(())
    }

    async fn users_after(&self, after: String) -> Result<UserSlice> {
        let filter = &self.question.filter;
        let rest = user::Entity::find()
            .select_only()
            .column(user::Column::Id)
            .filter(user::Column::Space.eq(&*filter.space).and(user::Column::Id.gt(&after)))
            .filter(Condition::all().add_option(filter.only_user().map(|user| user::Column::Id.eq(&**user))));
        let last = rest.clone().order_by_asc(user::Column::Id).offset(USERS_AT_ONCE - 1);
        let last: Option<String> = last.into_tuple().one(self.db).await?;
        let ids = rest.filter(Condition::all().add_option(last.as_ref().map(|last| user::Column::Id.lte(last))));
        Ok(UserSlice { after, last, ids })
    }

    /// The stored dates of a slice's users within `ranges`, and the dates of their open spans.
    async fn attendance(&self, slice: &UserSlice, ranges: &[RangeInclusive<Date>]) -> Result<Attendance> {
        let (Question { filter, group_by, .. }, mut attendance) = (self.question, Attendance::new());
        let group = group_by.calendar_unit().is_none().then(|| group_by.column());
        for range in ranges {
            add_attendance(self.db, (filter, &slice.ids), group, range, &mut attendance).await?;
        }
        let within = |user: &str| *user > *slice.after && slice.last.as_deref().is_none_or(|last| user <= last);
        for (user, key, _) in self.open.iter().filter(|(user, ..)| within(user)) {
            attendance.entry((user.to_string(), self.counted_in(user, key).to_owned())).or_default().insert(key.date);
        }
        Ok(attendance)
    }

    fn count_users(&self, attendance: Attendance, groups: &mut Groups) {
        for ((user, key), dates) in attendance.into_iter().filter(|(_, dates)| dates.count() > 0) {
            let counted = self.copied.users.get(&key).is_some_and(|users| users.contains(&user));
            let group = groups.entry(key).or_default();
            group.users += i64::from(!counted);
            group.days += dates.count();
        }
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
            _ => return Ok(()),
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

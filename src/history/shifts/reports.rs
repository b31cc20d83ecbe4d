//! The shifts and staffing reports. They are worked out from spans when they are asked for, so they follow corrections,
//! imports and a status's `is_work` with nothing to rebuild.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::{Range, RangeInclusive},
    time::Duration,
};

use jiff::{ToSpan, civil::Date};
use rollcall_entity::shift::{self, Column};
use sea_orm::{ColumnTrait, Condition, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect, sea_query::Expr};

use super::table::{activities_of, overlapping, page_of};
use crate::{
    directory::{ShiftId, Space, Unit, UserId},
    history::{
        db::{
            database::History,
            error::Result,
            packed::{Packed, pack},
            per_user::grouped,
            sql::{CHUNK, allow_long_concatenations},
        },
        query::{
            filter::{Filter, ListPosition, Page},
            groups::GroupBy,
            online_time::online_time,
        },
    },
    shifts::{LONGEST_SHIFT, Outcome, REACH, Shift, Staffing, outcomes},
    time::Time,
};

/// The staffing report has this much of everyone's time in memory at once.
const STAFFED_AT_ONCE: Duration = Duration::from_secs(4 * 86_400);

pub struct ShiftQuestion<'a> {
    pub space: &'a Space,
    pub filter: &'a Filter,
    pub dates: RangeInclusive<Date>,
    pub now: Time,
}

impl ShiftQuestion<'_> {
    pub fn date_of(&self, shift: &Shift) -> Date {
        self.space.date_of(shift.unit.department.as_ref(), shift.times.start)
    }

    /// When the shifts in the report may start. One whose spans retention may have deleted would seem to be missed.
    fn starts(&self) -> Range<Time> {
        let Self { space, dates, .. } = self;
        let start = space.start_of_stored(*dates.start()).earliest();
        let end = space.start_of_stored(dates.end().saturating_add(1.day())).latest();
        start.max(space.sealed_at.earliest() + REACH)..end.min(Time(self.now.0 + 1))
    }

    fn condition(&self) -> Condition {
        let Range { start, end } = self.starts();
        self.filter.on(shift::Entity).add(Column::StartedAt.gte(start.0)).add(Column::StartedAt.lt(end.0))
    }

    /// Passes on the outcome of each shift in the report that is of one of `users` and starts within `starts`.
    async fn measure(
        &self,
        db: &impl ConnectionTrait,
        users: &[&UserId],
        starts: &Range<Time>,
        mut take: impl FnMut(&Shift, Date, Outcome),
    ) -> Result<()> {
        let Self { space, filter, now, .. } = *self;
        // A shift within two reaches of another shortens that one's.
        let with_neighbours = starts.start - REACH * 2..starts.end + LONGEST_SHIFT + REACH * 2;
        let shifts = packed_shifts(db, space, users, &with_neighbours).await?;
        let reached = starts.start - REACH..now.min(starts.end + LONGEST_SHIFT + REACH);
        let online = online_time(db, &Filter::all(space.id.clone()), Some(users), &reached).await?;
        for (user, shifts) in &shifts {
            for (shift, outcome) in outcomes(shifts, online.get(user).map_or(&[], Vec::as_slice), space, now) {
                let (date, Unit { department, position }) = (self.date_of(shift), &shift.unit);
                let is_wanted = filter.matches(Some(user), department.as_deref(), position.as_deref());
                if is_wanted && starts.contains(&shift.times.start) && self.dates.contains(&date) {
                    take(shift, date, outcome);
                }
            }
        }
        Ok(())
    }
}

/// Each user's shifts that overlap `times`, in order.
async fn packed_shifts(
    db: &impl ConnectionTrait,
    space: &Space,
    users: &[&UserId],
    times: &Range<Time>,
) -> Result<Vec<(UserId, Vec<Shift>)>> {
    let by_user = shift::Entity::find()
        .select_only()
        .column(Column::User)
        .expr_as(Expr::cust("COUNT(*)"), "shifts")
        .expr_as(
            pack(db, &["started_at", "ended_at"], &["id", "shifts.department", "shifts.position", "activities"]),
            "packed",
        )
        .filter(overlapping(times));
    let unpack = |(user, count, packed): (String, i64, String)| {
        let (user, mut packed) = (UserId::stored(&user), Packed(&packed));
        let read = |_| {
            let (times, id) = (Time(packed.number()?)..Time(packed.number()?), ShiftId::stored(packed.text()?));
            let unit = Unit::stored(Some(packed.text()?), Some(packed.text()?));
            Ok(Shift { id, user: user.clone(), times, unit, activities: activities_of(packed.text()?)?, import: None })
        };
        let mut shifts = (0..count).map(read).collect::<Result<Vec<_>>>()?;
        shifts.sort_unstable_by_key(|shift| shift.times.start);
        Ok((user, shifts))
    };
    grouped(db, by_user, [Column::Space, Column::User], (&space.id, users)).await?.into_iter().map(unpack).collect()
}

impl History {
    /// A page of the shifts that have begun, by their starts and then their users.
    pub async fn shift_outcomes(
        &self,
        question: &ShiftQuestion<'_>,
        page: &Page<ListPosition>,
    ) -> Result<Vec<(Shift, Date, Outcome)>> {
        let (db, mut found, mut page) = (&self.snapshot().await?, Vec::new(), page.clone());
        allow_long_concatenations(db).await?;
        // Some of the shifts that start at these times may be on other dates in their own zones.
        while found.len() < page.limit {
            let shifts = page_of(db, question.condition(), &page).await?;
            let Some((first, last)) = shifts.first().zip(shifts.last()) else { break };
            let (mut measured, starts) = (BTreeMap::new(), first.times.start..Time(last.times.start.0 + 1));
            for users in Vec::from_iter(BTreeSet::from_iter(shifts.iter().map(|shift| &shift.user))).chunks(CHUNK) {
                question
                    .measure(db, users, &starts, |shift, date, outcome| {
                        _ = measured.insert(shift.id.clone(), (date, outcome))
                    })
                    .await?;
            }
            page.after = Some(ListPosition::new(last.times.start, &last.user));
            found.extend(
                shifts
                    .into_iter()
                    .filter_map(|shift| measured.remove(&shift.id).map(|(date, outcome)| (shift, date, outcome))),
            );
        }
        found.truncate(page.limit);
        Ok(found)
    }

    /// A page of sums, in the order of their keys.
    pub async fn shift_totals(
        &self,
        question: &ShiftQuestion<'_>,
        group_by: GroupBy,
        page: &Page<String>,
    ) -> Result<Vec<(String, Outcome)>> {
        let (db, mut groups) = (&self.snapshot().await?, BTreeMap::<String, Outcome>::new());
        allow_long_concatenations(db).await?;
        let is_later = |key: &str| page.after.as_deref().is_none_or(|after| key > after);
        // Grouping by an expression keeps the planner from reading every shift of the space in the order of users.
        let users = shift::Entity::find().select_only().column(Column::User).filter(question.condition());
        let users = users.group_by(Expr::cust("started_at - started_at")).group_by(Column::User);
        let users: Vec<String> = users.into_tuple().all(db).await?;
        let users = users.iter().filter(|user| group_by != GroupBy::User || is_later(user));
        let users = BTreeSet::from_iter(users.map(|user| UserId::stored(user)));
        for some in Vec::from_iter(&users).chunks(CHUNK) {
            let add = |Shift { user, unit, .. }: &Shift, date, outcome| {
                let key = group_by.key_of(user, date, [unit.department.as_deref(), unit.position.as_deref()]);
                *groups.entry(key).or_default() += outcome;
            };
            question.measure(db, some, &question.starts(), add).await?;
            if group_by == GroupBy::User && groups.len() >= page.limit {
                break;
            }
        }
        Ok(groups.into_iter().filter(|(key, _)| is_later(key)).take(page.limit).collect())
    }

    /// Adds everyone's shifts, and their online time up to `now`, to the intervals.
    pub async fn fill_staffing(&self, staffing: &mut Staffing, filter: &Filter, now: Time) -> Result<()> {
        let Some((first, last)) = staffing.0.first().zip(staffing.0.last()) else { return Ok(()) };
        let (db, whole) = (&self.snapshot().await?, first.times.start..last.times.end);
        allow_long_concatenations(db).await?;
        let mut start = whole.start;
        while start < whole.end {
            let end = whole.end.min((start + STAFFED_AT_ONCE).utc_midnight());
            let shifts = shift::Entity::find().select_only().columns([Column::StartedAt, Column::EndedAt]);
            let shifts = shifts.filter(filter.on(shift::Entity).add(overlapping(&(start..end))));
            for (from, to) in shifts.into_tuple::<(i64, i64)>().all(db).await? {
                staffing.add_shift(&(start.max(Time(from))..end.min(Time(to))));
            }
            if start < now {
                let online = online_time(db, filter, None, &(start..end.min(now))).await?;
                online.values().flatten().for_each(|online| staffing.add_online(online));
            }
            start = end;
        }
        Ok(())
    }
}

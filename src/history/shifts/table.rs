//! The `shifts` table.

use std::ops::Range;

use rollcall_entity::shift::{self, Column};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect,
    sea_query::Expr,
};

use crate::{
    directory::{ShiftId, SpaceId, Unit, UserId},
    history::{
        db::{
            database::History,
            error::Result,
            sql::{CHUNK, among},
            values::{from_json, parse, some_string, to_json},
        },
        query::filter::{Filter, ListPosition, Page},
    },
    shifts::{Activity, LONGEST_SHIFT, Shift},
    time::Time,
};

pub fn shift_of(row: &shift::Model) -> Result<Shift> {
    Ok(Shift {
        id: parse(&row.id)?,
        user: parse(&row.user)?,
        times: Time(row.started_at)..Time(row.ended_at),
        activities: activities_of(row.activities.as_deref().unwrap_or_default())?,
        unit: Unit::stored(row.department.as_deref(), row.position.as_deref()),
        import: row.import,
    })
}

pub(super) fn activities_of(json: &str) -> Result<Vec<Activity>> {
    if json.is_empty() { Ok(Vec::new()) } else { from_json(json) }
}

pub fn shift_model(space: &SpaceId, Shift { id, user, times, activities, unit, import }: &Shift) -> shift::Model {
    shift::Model {
        space: space.to_string(),
        user: user.to_string(),
        started_at: times.start.0,
        ended_at: times.end.0,
        id: id.to_string(),
        department: some_string(unit.department.as_ref()),
        position: some_string(unit.position.as_ref()),
        activities: (!activities.is_empty()).then(|| to_json(activities)),
        import: *import,
    }
}

pub(super) fn overlapping(times: &Range<Time>) -> Expr {
    let starts = Column::StartedAt.gte((times.start - LONGEST_SHIFT).0).and(Column::StartedAt.lt(times.end.0));
    starts.and(Column::EndedAt.gt(times.start.0))
}

pub async fn with_ids(db: &impl ConnectionTrait, space: &SpaceId, ids: &[&ShiftId]) -> Result<Vec<Shift>> {
    let rows = shift::Entity::find().filter(Column::Space.eq(&**space).and(among(Column::Id, ids)));
    rows.all(db).await?.iter().map(shift_of).collect()
}

/// The shifts of at most [`CHUNK`] users that overlap `times`, by user and start.
pub async fn of_users(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    users: &[&UserId],
    times: &Range<Time>,
) -> Result<Vec<Shift>> {
    let rows = shift::Entity::find()
        .filter(Column::Space.eq(&**space).and(among(Column::User, users)).and(overlapping(times)));
    rows.order_by_asc(Column::User).order_by_asc(Column::StartedAt).all(db).await?.iter().map(shift_of).collect()
}

/// A page in the order of starts, and then of users.
pub(super) async fn page_of(
    db: &impl ConnectionTrait,
    wanted: Condition,
    page: &Page<ListPosition>,
) -> Result<Vec<Shift>> {
    use Column::{StartedAt, User};

    let after = page
        .after
        .as_ref()
        .map(|ListPosition(at, user)| StartedAt.gte(at.0).and(StartedAt.gt(at.0).or(User.gt(&**user))));
    let rows = shift::Entity::find().filter(wanted.add_option(after)).order_by_asc(StartedAt).order_by_asc(User);
    rows.limit(page.limit as u64).all(db).await?.iter().map(shift_of).collect()
}

impl History {
    pub async fn shift(&self, space: &SpaceId, id: &ShiftId) -> Result<Option<Shift>> {
        Ok(with_ids(&self.reader, space, &[id]).await?.pop())
    }

    /// Those that overlap `times`, by their starts.
    pub async fn shifts(&self, filter: &Filter, times: &Range<Time>, page: &Page<ListPosition>) -> Result<Vec<Shift>> {
        page_of(&self.reader, filter.on(shift::Entity).add(overlapping(times)), page).await
    }

    pub async fn running_shifts(&self, filter: &Filter, now: Time) -> Result<Vec<Shift>> {
        let rows = shift::Entity::find().filter(filter.on(shift::Entity).add(overlapping(&(now..Time(now.0 + 1)))));
        rows.all(&self.reader).await?.iter().map(shift_of).collect()
    }

    pub async fn running_shifts_of(&self, space: &SpaceId, users: &[UserId], now: Time) -> Result<Vec<Shift>> {
        let mut shifts = Vec::new();
        for some in Vec::from_iter(users).chunks(CHUNK) {
            shifts.extend(of_users(&self.reader, space, some, &(now..Time(now.0 + 1))).await?);
        }
        Ok(shifts)
    }
}

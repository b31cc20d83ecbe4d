//! The daily report: stored days, plus what open spans add.

use std::{collections::BTreeMap, ops::RangeInclusive};

use jiff::civil::Date;
use rollcall_entity::day;
use sea_orm::{ColumnTrait, Condition, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr};
use serde::{Deserialize, Serialize};

use super::{
    filter::{Filter, Page},
    open::open_days,
};
use crate::{
    directory::{DepartmentId, PositionId, UserId},
    history::db::{
        database::History,
        error::Result,
        rows::day_of,
        values::{date_number, parse},
    },
    ledger::{Day, DayKey},
    time::Time,
};

/// The key of a row in the daily report. Rows are sorted by it, so it also serves as the position for paging.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DayPosition {
    pub date: Date,
    pub user: UserId,
    pub department: Option<DepartmentId>,
    pub position: Option<PositionId>,
}

impl DayPosition {
    fn new(user: UserId, DayKey { date, department, position }: DayKey) -> Self {
        Self { date, user, department, position }
    }
}

impl History {
    /// A page of the daily report. A row that includes a span which is still running has `now` as its
    /// `last_offline_at`.
    pub async fn daily(
        &self,
        filter: &Filter,
        dates: RangeInclusive<Date>,
        page: &Page<DayPosition>,
        now: Time,
    ) -> Result<Vec<(DayPosition, Day)>> {
        let db = &self.snapshot().await?;
        let order = [day::Column::Date, day::Column::User, day::Column::Department, day::Column::Position];
        let after = page.after.as_ref().map(|DayPosition { date, user, department, position }| {
            let ids = [&**user, department.as_deref().unwrap_or(""), position.as_deref().unwrap_or("")];
            let row_key = std::iter::once(Expr::val(date_number(*date))).chain(ids.map(Expr::val));
            Expr::tuple(order.map(Expr::col)).gt(Expr::tuple(row_key))
        });
        let first = page.after.iter().map(|after| after.date).fold(*dates.start(), Ord::max);
        let stored = day::Entity::find()
            .filter(filter.on(day::Entity))
            .filter(Condition::all().add_option(after))
            .filter(day::Column::Date.between(date_number(first), date_number(*dates.end())));
        let stored = order.into_iter().fold(stored, QueryOrder::order_by_asc).limit(page.limit as u64);

        let mut rows = BTreeMap::<DayPosition, Day>::new();
        for model in stored.all(db).await? {
            let (key, day) = day_of(&model)?;
            rows.insert(DayPosition::new(parse(&model.user)?, key), day);
        }
        for (user, key, open) in open_days(db, filter, now).await? {
            let row_key = DayPosition::new(user, key);
            if dates.contains(&row_key.date) && page.after.as_ref().is_none_or(|after| row_key > *after) {
                rows.entry(row_key).and_modify(|day| day.merge(&open)).or_insert(open);
            }
        }
        Ok(rows.into_iter().take(page.limit).collect())
    }
}

//! Adds up stored time for a summary, from the table that has the fewest rows to read.
//!
//! SQL adds up the numeric columns. The three databases have no common way to add up JSON objects (time by status), so
//! SQL concatenates them for each group, and this module parses and adds them.

use std::{borrow::Cow, collections::BTreeMap, ops::RangeInclusive};

use jiff::civil::Date;
use rollcall_entity::{day, month, unit_total, user};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, ExprTrait, QueryTrait, Select,
    sea_query::{DynIden, Expr, IntoIden, Query},
};
use serde::Deserialize;

use super::{
    filter::Filter,
    groups::{GroupBy, Groups},
};
use crate::{
    history::db::{
        error::Result,
        sql::{group_concat, sum},
        values::{date_number, date_of, unreadable},
    },
    ledger::{Tally, Totals},
};

/// Dates that are read from one kind of row.
pub struct Stretch {
    pub dates: RangeInclusive<Date>,
    /// Whether they are whole months, to be read from monthly rows.
    pub monthly: bool,
}

impl Stretch {
    /// The table that has a row for each user.
    fn users_table(&self) -> DynIden {
        if self.monthly { month::Entity.into_iden() } else { day::Entity.into_iden() }
    }

    /// Adds the time of some users.
    pub async fn add_users(
        &self,
        db: &impl ConnectionTrait,
        (filter, users): (&Filter, &Select<user::Entity>),
        groups: &mut Groups,
    ) -> Result<()> {
        let rows = filter.on(self.users_table()).add(Expr::col("user").in_subquery(users.clone().into_query()));
        self.add(db, self.users_table(), rows, GroupBy::User, groups).await
    }

    /// Adds everyone's time, by any grouping but the user.
    pub async fn add_all(
        &self,
        db: &impl ConnectionTrait,
        filter: &Filter,
        group_by: GroupBy,
        groups: &mut Groups,
    ) -> Result<()> {
        if filter.only_user().is_some() {
            return self.add(db, self.users_table(), filter.on(self.users_table()), group_by, groups).await;
        }
        let rows = filter.on_units(unit_total::Entity).add(unit_total::Column::Monthly.eq(self.monthly));
        self.add(db, unit_total::Entity.into_iden(), rows, group_by, groups).await?;
        match filter.on_own_time_elsewhere(self.users_table()) {
            Some(own) => self.add(db, self.users_table(), own, group_by, groups).await,
            None => Ok(()),
        }
    }

    async fn add(
        &self,
        db: &impl ConnectionTrait,
        table: DynIden,
        rows: Condition,
        group_by: GroupBy,
        groups: &mut Groups,
    ) -> Result<()> {
        let dates = Expr::col("date").between(date_number(*self.dates.start()), date_number(*self.dates.end()));
        let sums = Query::select()
            .exprs(["active_ms", "idle_ms", "excluded_ms", "corrected_ms", "sessions"].map(|column| sum(db, column)))
            .exprs([Expr::cust("COUNT(*)"), group_concat(db, "status_ms")])
            .column(group_by.column())
            .from(table)
            .cond_where(rows.add(dates))
            .group_by_col(group_by.column())
            .take();
        for row in db.query_all(&sums).await? {
            let (active_ms, idle_ms, excluded_ms, corrected_ms, sessions, rows, statuses): (
                _,
                _,
                _,
                _,
                i64,
                _,
                String,
            ) = row.try_get_many_by_index()?;
            let key = match group_by.calendar_unit() {
                Some(unit) => unit.key_of(date_of(row.try_get_by_index(7)?)?),
                None => row.try_get_by_index(7)?,
            };
            let tally = &mut groups.entry(key).or_default().tally;
            tally.totals += Totals { active_ms, idle_ms, excluded_ms, corrected_ms };
            tally.sessions += sessions;
            add_statuses(tally, &statuses, rows)?;
        }
        Ok(())
    }
}

/// `statuses` is the concatenated `status_ms` of this many rows.
fn add_statuses(tally: &mut Tally, statuses: &str, rows: i64) -> Result<()> {
    #[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
    struct Status<'a>(#[serde(borrow)] Cow<'a, str>);

    let mut read = 0;
    for row in serde_json::Deserializer::from_str(statuses).into_iter::<BTreeMap<Status<'_>, i64>>() {
        row.map_err(unreadable)?.iter().for_each(|(status, ms)| tally.add_status(&status.0, *ms));
        read += 1;
    }
    if read == rows { Ok(()) } else { Err(unreadable("the database cut a long text short")) }
}

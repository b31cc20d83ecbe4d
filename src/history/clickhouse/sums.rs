//! Computes the earlier part of a summary in ClickHouse. SQL computes the remaining dates, or all of them if the copy
//! is behind or unreachable.

use std::{
    collections::{BTreeMap, HashSet},
    ops::RangeInclusive,
};

use anyhow::{Context, Result, ensure};
use jiff::{ToSpan, civil::Date};
use sea_orm::ConnectionTrait;
use serde::Deserialize;

use super::{
    client::{QUERY_TIMEOUT, literal},
    log::{self, LogBounds},
    store::ClickHouse,
};
use crate::{
    history::{
        db::values::{date_number, date_of},
        query::{
            department_set::DepartmentSet,
            filter::Filter,
            groups::{Group, GroupBy},
        },
    },
    ledger::{Tally, Totals},
};

/// The shortest range that ClickHouse is asked for. SQL is just as fast for less than a month.
const FEWEST_DAYS: i32 = 28;

/// ClickHouse's part of a summary: the groups for the dates before `rest_from`.
#[derive(Default)]
pub struct CopiedSums {
    /// The first date that SQL must sum. `None` if ClickHouse has summed nothing.
    pub rest_from: Option<Date>,
    pub groups: BTreeMap<String, Group>,
    /// The users already counted in each group, so that SQL's part does not count them again.
    pub users: BTreeMap<String, HashSet<String>>,
}

#[derive(Deserialize)]
struct Sums {
    key: String,
    /// Active, idle, excluded and corrected time, and sessions.
    totals: [i64; 5],
    /// Time by status. On old servers `sumMap` takes only numeric keys, so the keys are hashes of the statuses, which
    /// `names` and `hashes` translate back.
    by_hash: (Vec<u64>, Vec<i64>),
    names: Vec<String>,
    hashes: Vec<u64>,
    user_ids: HashSet<String>,
    plain_days: i64,
    shared: Vec<(String, i32, i32)>,
    newest: i64,
}

impl ClickHouse {
    /// Sums the leading part of `dates` for which the copy agrees with `snapshot`. If ClickHouse fails, it sums
    /// nothing.
    ///
    /// No open span may touch any of the dates. They must start on the first of a month.
    pub(in crate::history) async fn sums(
        &self,
        snapshot: &impl ConnectionTrait,
        filter: &Filter,
        group_by: GroupBy,
        dates: RangeInclusive<Date>,
    ) -> CopiedSums {
        // SQL is fast enough for a page of users, or for one user, because it reads only those users' rows. By
        // date it is faster, because it has each date's totals and ClickHouse would have to read every user's days.
        if !matches!(group_by, GroupBy::Department | GroupBy::Position)
            || filter.only_user().is_some()
            || !is_long(&dates)
        {
            return CopiedSums::default();
        }
        let (outcome, copied) = match self.try_sums(snapshot, filter, group_by, dates).await {
            Ok(Some(copied)) => ("answered", copied),
            Ok(None) => ("behind", CopiedSums::default()),
            Err(error) => {
                tracing::warn!(error = ?format!("{error:#}"), "a summary is left to the database");
                ("failed", CopiedSums::default())
            }
        };
        self.metrics.clickhouse_summaries.get_or_create(&[("outcome", outcome)]).inc();
        copied
    }

    async fn try_sums(
        &self,
        snapshot: &impl ConnectionTrait,
        filter: &Filter,
        group_by: GroupBy,
        dates: RangeInclusive<Date>,
    ) -> Result<Option<CopiedSums>> {
        let (from, mut rest_from) = (*dates.start(), dates.end().tomorrow()?);
        let pending = log::first_pending_date(snapshot, &filter.space).await?;
        if let Some(pending) = pending.filter(|date| *date < date_number(rest_from)) {
            rest_from = date_of(pending.max(date_number(from)))?;
        }
        rest_from = rest_from.first_of_month();
        let (dates, bounds) = (from..=rest_from.yesterday()?, LogBounds::of(snapshot).await?);
        let is_current = async || {
            let checkpoint = self.checkpoint().await?;
            anyhow::Ok(checkpoint.is_some_and(|checkpoint| {
                checkpoint.generation == bounds.copied.generation && checkpoint.version >= bounds.copied.version
            }))
        };
        if !is_long(&dates) || !is_current().await? {
            return Ok(None);
        }
        let rows: Vec<Sums> = self.client.select(self.query(filter, group_by, &dates), QUERY_TIMEOUT).await?;
        // While the query ran, the copy may have received rows newer than the snapshot, or been restarted.
        if rows.iter().any(|row| row.newest > bounds.latest) || !is_current().await? {
            return Ok(None);
        }
        let mut copied = CopiedSums { rest_from: Some(rest_from), ..CopiedSums::default() };
        for row in rows.into_iter().filter(|row| row.totals != [0; 5]) {
            copied.groups.insert(row.key.clone(), row.group()?);
            copied.users.insert(row.key, row.user_ids);
        }
        Ok(Some(copied))
    }

    fn query(&self, filter: &Filter, group_by: GroupBy, dates: &RangeInclusive<Date>) -> String {
        let key = group_by.column();
        format!(
            "SELECT {key} AS key, max(version) AS newest, \
                    groupUniqArrayIf(user, own_days != 0 OR shared_dates != 0) AS user_ids, sum(own_days) AS plain_days, \
                    groupArrayIf((user, date, shared_dates), shared_dates != 0) AS shared, \
                    [sum(active_ms), sum(idle_ms), sum(excluded_ms), sum(corrected_ms), sum(sessions)] AS totals, \
                    sumMap(arrayMap(name -> cityHash64(name), statuses), status_ms) AS by_hash, \
                    groupUniqArrayArray(statuses) AS names, arrayMap(name -> cityHash64(name), names) AS hashes \
             FROM {} FINAL WHERE {} AND date >= {} AND date <= {} GROUP BY {key}",
            self.table("months"),
            condition(filter),
            date_number(*dates.start()),
            date_number(*dates.end()),
        )
    }
}

impl Sums {
    fn group(&self) -> Result<Group> {
        let [active_ms, idle_ms, excluded_ms, corrected_ms, sessions] = self.totals;
        let mut tally =
            Tally { totals: Totals { active_ms, idle_ms, excluded_ms, corrected_ms }, sessions, ..Tally::default() };
        let names: BTreeMap<_, _> = self.hashes.iter().zip(&self.names).collect();
        ensure!(names.len() == self.names.len(), "two statuses have one hash");
        for (hash, ms) in self.by_hash.0.iter().zip(&self.by_hash.1) {
            tally.add_status(names.get(hash).context("a status has no name")?, *ms);
        }
        let mut shared = BTreeMap::<_, i32>::new();
        self.shared.iter().for_each(|(user, month, dates)| *shared.entry((user, month)).or_default() |= dates);
        let days = self.plain_days + shared.values().map(|dates| i64::from(dates.count_ones())).sum::<i64>();
        Ok(Group { name: None, tally, users: self.user_ids.len() as i64, days })
    }
}

fn is_long(dates: &RangeInclusive<Date>) -> bool {
    dates.start().saturating_add((FEWEST_DAYS - 1).days()) <= *dates.end()
}

/// The same test as [`Filter::on`].
fn condition(Filter { space, user, departments, position, reach }: &Filter) -> String {
    let is = |column: &str, id: &str| format!("{column} = {}", literal(id));
    let within = |departments: &DepartmentSet| match departments.len() {
        0 => "0".into(),
        _ => format!("department IN ({})", Vec::from_iter(departments.iter().map(|id| literal(id))).join(", ")),
    };
    let tests = [
        Some(is("space", space)),
        user.as_ref().map(|user| is("user", user)),
        departments.as_ref().map(within),
        position.as_ref().map(|position| is("position", position)),
        reach.as_ref().map(|reach| format!("({} OR {})", is("user", &reach.user), within(&reach.departments))),
    ];
    Vec::from_iter(tests.into_iter().flatten()).join(" AND ")
}

//! Stores the sums of a site's days once they are over, and removes old visits.

use std::{collections::BTreeMap, time::Duration};

use rollcall_entity::{OPEN, site_day, view, visit};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr};

use super::{
    days::sum_day,
    stale_days::{calendars, days_of, stale_site_day},
    store::Sites,
};
use crate::{
    directory::SpaceId,
    history::{
        db::{
            error::Result,
            sql::{CHUNK, among, insert_missing, reload, upsert_columns},
            values::{date_of, parse, to_json},
        },
        partitions::layout::{VIEWS, VISITS},
        write::stale_curves::Counted,
    },
    time::Time,
};

/// How many days one transaction stores.
const DAYS_AT_ONCE: u64 = 64;

impl Sites {
    /// Stores the totals of stale days that are over, and deletes the visits and views of days that ended more than
    /// `keep` ago. When nothing is due, it costs a few index reads.
    pub async fn tend(&self, keep: Duration, now: Time) -> Result<()> {
        let db = &self.history.reader;
        let first =
            |column: site_day::Column, by: Time| site_day::Entity::find().filter(column.lte(by.0)).order_by_asc(column);
        let due = first(site_day::Column::DueAt, now).limit(DAYS_AT_ONCE);
        while let Some(rows) = Some(due.clone().all(db).await?).filter(|rows| !rows.is_empty()) {
            self.store_days(&rows, now).await?;
        }
        let stored = site_day::Column::Stale.eq(0);
        let mut sealed = BTreeMap::new();
        while let Some(row) = first(site_day::Column::KeptSince, now - keep).filter(stored.clone()).one(db).await? {
            let (space, end) = (parse::<SpaceId>(&row.space)?, Time(row.kept_since));
            self.seal_day(&space, row.date, end, now).await?;
            sealed.insert(space, end);
        }
        self.drop_sealed_partitions(now - keep).await?;
        for (space, end) in sealed {
            self.remove_before(&space, end).await?;
        }
        Ok(())
    }

    /// Sums days without holding the write lock. One transaction then stores those that were not marked stale again
    /// meanwhile.
    async fn store_days(&self, rows: &[site_day::Model], now: Time) -> Result<()> {
        let (db, spaces) =
            (self.history.snapshot().await?, Vec::from_iter(rows.iter().map(|row| SpaceId::stored(&row.space))));
        let (calendars, mut summed) = (calendars(&db, spaces.iter().collect()).await?, Vec::new());
        for (row, space) in rows.iter().zip(&spaces) {
            let (mut fresh, mut next) = (site_day::Model { stale: 0, due_at: OPEN, ..row.clone() }, None);
            if let Some(calendar) = calendars.get(space).filter(|_| row.kept_since != OPEN) {
                let date = date_of(row.date)?;
                let (traffic, continues) = sum_day(&db, space, calendar, date, now).await?;
                (fresh.sums, fresh.kept_since) = (Some(to_json(&traffic)), calendar.end_of(date).0);
                // A visit runs into the next day. No write may ever touch that day, so create its row here.
                let tomorrow = date.tomorrow().ok().filter(|_| continues);
                next = tomorrow.map(|date| stale_site_day(space, date, calendar.end_of(date)));
            }
            summed.push((fresh, next));
        }
        drop(db);

        let transaction = self.history.begin_write().await?;
        let current = reload::<site_day::Entity>(&*transaction, rows).await?;
        let is_current = |row: &site_day::Model| {
            current.iter().any(|stored| (&stored.space, stored.date, stored.stale) == (&row.space, row.date, row.stale))
        };
        let unchanged = rows.iter().zip(summed).filter(|(row, _)| is_current(row));
        let (fresh, next): (Vec<_>, Vec<_>) = unchanged.map(|(_, summed)| summed).unzip();
        let columns =
            [site_day::Column::Stale, site_day::Column::DueAt, site_day::Column::Sums, site_day::Column::KeptSince];
        upsert_columns::<site_day::Entity>(&*transaction, fresh, columns).await?;
        insert_missing::<site_day::Entity>(&*transaction, next.into_iter().flatten().collect()).await?;
        transaction.commit().await
    }

    /// Makes a day's totals final, before its visits and views are removed. If the process crashes in between, the
    /// leftover rows are removed when the site's next day expires.
    async fn seal_day(&self, space: &SpaceId, date: i32, end: Time, now: Time) -> Result<()> {
        self.history.seal_curves(space, Counted::Visitors, end, now).await?;
        let transaction = self.history.begin_write().await?;
        let sealed = site_day::Entity::update_many()
            .col_expr(site_day::Column::KeptSince, Expr::val(OPEN))
            .col_expr(site_day::Column::SealedAt, Expr::val(end.0));
        sealed.filter(days_of(space).and(site_day::Column::Date.eq(date))).exec(&*transaction).await?;
        transaction.commit().await
    }

    /// Drops the partitions before `before` whose visits or views all ended on sealed days.
    async fn drop_sealed_partitions(&self, before: Time) -> Result<()> {
        let history = &self.history;
        for table in [VIEWS, VISITS] {
            for partition in history.partitions_before(table, before).await? {
                let (census, mut is_sealed) = (history.census(&[partition]).await?, true);
                for (space, held) in &census.spaces {
                    let later = days_of(space).and(site_day::Column::SealedAt.gt(held.last_key));
                    is_sealed &= site_day::Entity::find().filter(later).one(&history.reader).await?.is_some();
                }
                if is_sealed {
                    history.drop_partitions(&census).await?;
                }
            }
        }
        Ok(())
    }

    async fn remove_before(&self, space: &SpaceId, end: Time) -> Result<()> {
        let old = Expr::col("space")
            .eq(&**space)
            .and(Expr::col("ended_at").lte(end.0))
            .and(Expr::col("started_at").lt(end.0));
        self.remove::<view::Entity>(view::Column::Id, old.clone()).await?;
        self.remove::<visit::Entity>(visit::Column::Id, old).await
    }

    /// Deletes the rows that match `old` in small transactions, so that other writers are not kept waiting.
    async fn remove<E: EntityTrait>(&self, id: E::Column, old: Expr) -> Result<()> {
        loop {
            let some = E::find().select_only().column(id).filter(old.clone()).limit(CHUNK as u64);
            let ids = some.into_tuple::<String>().all(&self.history.reader).await?;
            if ids.is_empty() {
                return Ok(());
            }
            let transaction = self.history.begin_write().await?;
            E::delete_many().filter(among(id, &ids).and(old.clone())).exec(&*transaction).await?;
            transaction.commit().await?;
        }
    }
}

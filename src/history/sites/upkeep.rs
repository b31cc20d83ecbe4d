//! Stores the sums of a site's days once they are over, and removes old visits.

use std::time::Duration;

use rollcall_entity::{OPEN, site_day, view, visit, visitor};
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
            sql::{CHUNK, among, insert_missing},
            values::{date_of, parse, to_json},
        },
        write::stale_curves::Counted,
    },
    time::Time,
};

/// Outlasts any change that could still be on its way, and that a missing record would let in again.
const RECORDS_KEPT: Duration = Duration::from_secs(86_400);

impl Sites {
    /// Stores the days that are over, and removes the visits of those that ended more than `keep` ago. With nothing
    /// to do it is three reads of indexes.
    pub async fn tend(&self, keep: Duration, now: Time) -> Result<()> {
        let db = &self.history.reader;
        let first =
            |column: site_day::Column, by: Time| site_day::Entity::find().filter(column.lte(by.0)).order_by_asc(column);
        while let Some(row) = first(site_day::Column::DueAt, now).one(db).await? {
            self.store_day(row, now).await?;
        }
        let stored = site_day::Column::Stale.eq(0);
        while let Some(row) = first(site_day::Column::KeptSince, now - keep).filter(stored.clone()).one(db).await? {
            self.expire_day(row, now).await?;
        }
        self.remove::<visitor::Entity>(visitor::Column::Id, visitor::Column::DormantSince.lt((now - RECORDS_KEPT).0))
            .await
    }

    async fn store_day(&self, row: site_day::Model, now: Time) -> Result<()> {
        let (space, date, db) = (parse::<SpaceId>(&row.space)?, date_of(row.date)?, self.history.snapshot().await?);
        let calendar = calendars(&db, [&space].into()).await?.remove(&space).filter(|_| row.kept_since != OPEN);
        let mut stored = site_day::Entity::update_many()
            .col_expr(site_day::Column::Stale, Expr::val(0i64))
            .col_expr(site_day::Column::DueAt, Expr::val(OPEN))
            .filter(
                days_of(&space).and(site_day::Column::Date.eq(row.date)).and(site_day::Column::Stale.eq(row.stale)),
            );
        let mut next = Vec::new();
        if let Some(calendar) = calendar {
            let (traffic, stayed_on) = sum_day(&db, &space, &calendar, date, now).await?;
            stored = stored
                .col_expr(site_day::Column::Sums, Expr::val(to_json(&traffic)))
                .col_expr(site_day::Column::KeptSince, Expr::val(calendar.end_of(date).0));
            // Perhaps no write will ever fall on the next day.
            let tomorrow = date.tomorrow().ok().filter(|_| stayed_on);
            next.extend(tomorrow.map(|date| stale_site_day(&space, date, calendar.end_of(date))));
        }
        drop(db);
        let transaction = self.history.begin_write().await?;
        if stored.exec(&*transaction).await?.rows_affected > 0 {
            insert_missing::<site_day::Entity>(&*transaction, next).await?;
        }
        transaction.commit().await
    }

    /// The day is sealed before any row goes. What a crash leaves behind goes with the site's next day.
    async fn expire_day(&self, row: site_day::Model, now: Time) -> Result<()> {
        let (space, end) = (parse::<SpaceId>(&row.space)?, Time(row.kept_since));
        self.history.seal_curves(&space, Counted::Visitors, end, now).await?;
        let transaction = self.history.begin_write().await?;
        let sealed = site_day::Entity::update_many()
            .col_expr(site_day::Column::KeptSince, Expr::val(OPEN))
            .col_expr(site_day::Column::SealedAt, Expr::val(end.0));
        sealed.filter(days_of(&space).and(site_day::Column::Date.eq(row.date))).exec(&*transaction).await?;
        transaction.commit().await?;
        let old = Expr::col("space")
            .eq(&*space)
            .and(Expr::col("ended_at").lte(end.0))
            .and(Expr::col("started_at").add(0).lt(end.0));
        self.remove::<view::Entity>(view::Column::Id, old.clone()).await?;
        self.remove::<visit::Entity>(visit::Column::Id, old).await
    }

    /// A few rows at a time, so that other writers are not kept waiting.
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

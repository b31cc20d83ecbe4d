//! Checks the totals of departments and positions against the days that they sum, and repairs them.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use rollcall_entity::{day, unit_total};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, sea_query::Expr};

use crate::{
    directory::SpaceId,
    history::{
        db::{
            database::History,
            error::Result,
            rows::day_of,
            values::{date_number, date_of},
        },
        write::unit_totals::{UnitKey, UnitTotal, find, rows_of, save},
    },
    ledger::differences,
};

impl History {
    /// Describes each day and month whose totals are wrong. It takes the write lock only to repair, for one at a time.
    pub async fn verify_unit_totals(&self, space: &SpaceId, repair: bool) -> Result<Vec<String>> {
        let mut dates = dates_in::<day::Entity>(&self.reader, space).await?;
        dates.extend(dates_in::<unit_total::Entity>(&self.reader, space).await?);
        let months = BTreeSet::from_iter(dates.iter().map(|date| date.first_of_month()));
        // A month is checked against its days' totals, so those come first.
        let checks = dates.into_iter().map(|date| (false, date)).chain(months.into_iter().map(|first| (true, first)));
        let mut found = Vec::new();
        for (monthly, date) in checks {
            if corrections(&self.snapshot().await?, space, monthly, date).await?.is_empty() {
                continue;
            }
            if repair {
                let transaction = self.begin_write().await?;
                save(&*transaction, &corrections(&*transaction, space, monthly, date).await?).await?;
                transaction.commit().await?;
            }
            let unit = if monthly { "month from" } else { "day" };
            found.push(format!("space {:?}: the departments' totals of the {unit} {date} are wrong", &**space));
        }
        Ok(found)
    }
}

async fn dates_in<E: EntityTrait>(db: &impl ConnectionTrait, space: &str) -> Result<BTreeSet<Date>> {
    let dates = E::find().select_only().distinct().expr(Expr::col("date")).filter(Expr::col("space").eq(space));
    dates.into_tuple().all(db).await?.into_iter().map(date_of).collect()
}

/// The right values of the rows that are wrong.
async fn corrections(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    monthly: bool,
    date: Date,
) -> Result<BTreeMap<UnitKey, UnitTotal>> {
    let (number, mut expected) = (date_number(date), BTreeMap::<UnitKey, UnitTotal>::new());
    if monthly {
        let days = unit_total::Column::Date.between(number, date_number(date.last_of_month()));
        for ((.., key), total) in find(db, rows_of(space, false).add(days)).await? {
            expected.entry((space.clone(), true, key.month())).or_default().add(&total);
        }
    } else {
        let days = day::Entity::find().filter(day::Column::Space.eq(&**space).and(day::Column::Date.eq(number)));
        for row in days.all(db).await? {
            let (key, day) = day_of(&row)?;
            expected.entry((space.clone(), false, key)).or_default().count(&day, 1);
        }
    }
    let stored = find(db, rows_of(space, monthly).add(unit_total::Column::Date.eq(number))).await?;
    Ok(differences(&stored, &expected)
        .map(|(key, _, right)| (key.clone(), right.cloned().unwrap_or_default()))
        .collect())
}

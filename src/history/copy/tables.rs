//! The tables that are copied, and what is done with each.

use std::hash::{DefaultHasher, Hash, Hasher};

use async_trait::async_trait;
use rollcall_entity::{
    access_key, alert, alerted_user, assignment, audit_entry, correction, counter, curve, day, department, event,
    former_department, import, import_part, lease, month, node, pending_job, period, position, schedule, session,
    shift, site_day, space, span, tombstone, unit_total, unmirrored, unsaved, user, view, visit, webhook,
};
use sea_orm::{ConnectionTrait, DbBackend, EntityTrait, IntoActiveModel, sea_query::OnConflict};

use super::pages::{count, page_after};
use crate::history::{
    db::{
        error::Result,
        guard::Transaction,
        sql::{insert, insert_missing},
    },
    partitions::{catalog, conversion::note_longest_row, layout::Table, rows::numbers},
};

macro_rules! entities {
    ($($module:ident),*) => { &[$(&$module::Entity),*] };
}

/// A test fails if a migration creates a table or a column that is not here.
pub const ALL: &[&(dyn CopiedTable + Sync)] = entities![
    space,
    access_key,
    audit_entry,
    department,
    former_department,
    position,
    user,
    tombstone,
    period,
    span,
    session,
    correction,
    assignment,
    shift,
    day,
    month,
    unit_total,
    visit,
    view,
    site_day,
    curve,
    event,
    webhook,
    alert,
    alerted_user,
    schedule,
    pending_job,
    import,
    import_part,
    unmirrored,
    unsaved,
    node,
    lease,
    counter
];

/// What a table holds, in a form that does not depend on the order of its rows.
#[derive(Default, PartialEq)]
pub struct Digest {
    pub rows: u64,
    sum_of_hashes: u64,
}

/// `done` is told of each page's number of rows.
#[async_trait(?Send)]
pub trait CopiedTable {
    fn name(&self) -> &'static str;
    #[cfg(test)]
    fn columns(&self) -> Vec<&'static str>;
    async fn count(&self, db: &Transaction) -> Result<u64>;
    async fn copy(&self, from: &Transaction, to: &Transaction, done: &dyn Fn(u64)) -> Result<()>;
    async fn digest(&self, db: &Transaction, done: &dyn Fn(u64)) -> Result<Digest>;
}

#[async_trait(?Send)]
impl<E: EntityTrait<Model: IntoActiveModel<E::ActiveModel> + Sync>> CopiedTable for E {
    fn name(&self) -> &'static str {
        self.table_name()
    }

    #[cfg(test)]
    fn columns(&self) -> Vec<&'static str> {
        Vec::from_iter(<E::Column as sea_orm::Iterable>::iter().map(|column| sea_orm::IdenStatic::as_str(&column)))
    }

    async fn count(&self, db: &Transaction) -> Result<u64> {
        count::<E>(db).await
    }

    async fn copy(&self, from: &Transaction, to: &Transaction, done: &dyn Fn(u64)) -> Result<()> {
        let mut catalog = catalog::read(to).await?;
        let mut partitioned = Table::named(self.name()).and_then(|table| catalog.remove_entry(&table));
        let mut rows = page_after::<E>(from, None).await?;
        while let Some(last) = rows.last().cloned() {
            if let Some((table, partitions)) = &mut partitioned {
                for key in numbers::<E>(&rows, table.column()) {
                    catalog::create_for(to, *table, key, partitions).await?;
                }
            }
            done(rows.len() as u64);
            let (next, inserted) = tokio::join!(page_after::<E>(from, Some(&last)), add::<E>(to, rows));
            rows = inserted.and(next)?;
        }
        if let Some((table, _)) = partitioned {
            note_longest_row(to, table).await?;
        }
        Ok(())
    }

    async fn digest(&self, db: &Transaction, done: &dyn Fn(u64)) -> Result<Digest> {
        // The database counts the rows itself, so a row that paging had missed on both sides would still show.
        let mut digest = Digest { rows: count::<E>(db).await?, sum_of_hashes: 0 };
        let mut rows = page_after::<E>(db, None).await?;
        while !rows.is_empty() {
            for row in &rows {
                let mut hasher = DefaultHasher::new();
                format!("{row:?}").hash(&mut hasher);
                digest.sum_of_hashes = digest.sum_of_hashes.wrapping_add(hasher.finish());
            }
            done(rows.len() as u64);
            rows = page_after::<E>(db, rows.last()).await?;
        }
        Ok(digest)
    }
}

async fn add<E: EntityTrait<Model: IntoActiveModel<E::ActiveModel>>>(
    db: &Transaction,
    rows: Vec<E::Model>,
) -> Result<()> {
    match db.get_database_backend() {
        // A partitioned table's primary key is not its entity's, so none is named.
        DbBackend::Postgres => insert::<E>(db, rows, OnConflict::new().do_nothing().to_owned()).await,
        _ => insert_missing::<E>(db, rows).await,
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rollcall_migration::{Migrator, MigratorTrait};

    use super::*;
    use crate::history::db::{
        connect::{connect, plain},
        sql::first_column,
    };

    #[tokio::test]
    async fn every_column_of_every_table_is_copied() -> Result<()> {
        let db = connect(plain("sqlite::memory:")).await?;
        Migrator::up(&db, None).await?;
        let in_schema = "SELECT tables.name || '.' || columns.name \
                         FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns \
                         WHERE tables.type = 'table' AND tables.name NOT LIKE 'sqlite_%' AND tables.name <> 'seaql_migrations'";
        let copied =
            ALL.iter().flat_map(|table| table.columns().into_iter().map(|it| format!("{}.{it}", table.name())));
        assert_eq!(BTreeSet::from_iter(copied), BTreeSet::from_iter(first_column::<String>(&db, in_schema).await?));
        Ok(())
    }
}

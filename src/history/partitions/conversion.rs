//! Turns an ordinary table into a partitioned one, by copying its rows.
//!
//! All that defines the table is read from PostgreSQL's catalog. So migrations need not know of partitions, and an
//! index that an operator has added is kept.

use sea_orm::ConnectionTrait;

use super::{
    catalog::{self, select},
    layout::{DAY, Partition, PartitionKey, Table, holding},
};
use crate::{
    history::db::{
        error::{Error, Result},
        sql::set_counter,
    },
    time::Time,
};

/// The name of the old table while its rows are copied.
const OLD: &str = "rollcall_unpartitioned";

/// Returns the number of rows. `db` must be a transaction, so that the table is converted wholly or not at all.
pub async fn convert(db: &impl ConnectionTrait, table: Table, now: Time) -> Result<u64> {
    let (name, key) = (table.name, table.column());
    db.execute_unprepared(&format!("SET LOCAL statement_timeout = 0; LOCK TABLE {name}")).await?;
    let owner = owner_if_convertible(db, table).await?;
    let definitions = definitions(db, table).await?;
    let partitions = partitions_needed(db, table, now).await?;
    db.execute_unprepared(&format!(
        "ALTER TABLE {name} RENAME TO {OLD}; \
         CREATE TABLE {name} (LIKE {OLD} INCLUDING ALL EXCLUDING INDEXES) PARTITION BY RANGE ({key})"
    ))
    .await?;
    for partition in &partitions {
        catalog::create(db, partition).await?;
    }
    let rows = db.execute_unprepared(&format!("INSERT INTO {name} SELECT * FROM {OLD}")).await?.rows_affected();

    let mut statements = vec![format!("DROP TABLE {OLD}")];
    let new_tables = partitions.iter().map(|partition| &*partition.name).chain([name]);
    statements.extend(new_tables.map(|new| format!("ALTER TABLE {new} OWNER TO {owner}")));
    statements.extend(definitions);
    // Statistics that call a table empty would mislead the planner once it fills.
    statements.extend((rows > 0).then(|| format!("ANALYZE {name}")));
    db.execute_unprepared(&statements.join("; ")).await?;
    note_longest_row(db, table).await?;
    Ok(rows)
}

/// Sets the counter that [`super::pruning`] needs, from the rows that the table has.
pub async fn note_longest_row(db: &impl ConnectionTrait, table @ Table { name, .. }: Table) -> Result<()> {
    if table.key == PartitionKey::End {
        let sql = format!("SELECT MAX(ended_at - started_at) FROM {name} WHERE ended_at < {}", Time::NEVER.0);
        let longest = select::<Option<i64>>(db, sql).await?.into_iter().flatten();
        set_counter(db, &table.longest_row_counter(), longest.fold(DAY.as_millis() as i64, Ord::max)).await?;
    }
    Ok(())
}

/// Fails if the table has anything that would be lost, or that keeps it from being dropped.
async fn owner_if_convertible(db: &impl ConnectionTrait, Table { name, .. }: Table) -> Result<String> {
    let sql = format!(
        "SELECT relowner::regrole::text FROM pg_class WHERE oid = '{name}'::regclass AND NOT relrowsecurity \
         AND NOT EXISTS (SELECT FROM pg_publication_rel WHERE prrelid = pg_class.oid) \
         AND NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = pg_class.oid AND contype IN ('f', 'x')) \
         AND NOT EXISTS (SELECT FROM pg_constraint WHERE confrelid = pg_class.oid) \
         AND NOT EXISTS (SELECT FROM pg_depend WHERE refobjid = pg_class.oid AND classid = 'pg_rewrite'::regclass)"
    );
    select(db, sql).await?.pop().ok_or_else(|| {
        Error::InUse(format!(
            "`{name}` has row security, a foreign key or an exclusion constraint, or is in a view or a publication; \
             remove that, and add it again afterwards"
        ))
    })
}

/// The statements that give the new table the old one's primary key, indexes, triggers and grants. The primary key
/// gains the partition key, as PostgreSQL requires.
async fn definitions(db: &impl ConnectionTrait, table: Table) -> Result<Vec<String>> {
    let (name, key) = (table.name, table.column());
    let sql = format!(
        "SELECT format('ALTER TABLE {name} ADD CONSTRAINT %I PRIMARY KEY (%s%s)', conname, \
                       substring(pg_get_constraintdef(pg_constraint.oid) FROM '\\((.*?)\\)'), \
                       CASE WHEN attnum <> ALL (conkey) THEN ', {key}' END) \
         FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attname = '{key}' \
         WHERE conrelid = '{name}'::regclass AND contype = 'p' \
         UNION ALL SELECT pg_get_indexdef(indexrelid) FROM pg_index \
         WHERE indrelid = '{name}'::regclass AND indisvalid AND NOT indisprimary \
         UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger \
         WHERE tgrelid = '{name}'::regclass AND NOT tgisinternal \
         UNION ALL SELECT format('GRANT %s %s ON {name} TO %s %s', privilege_type, columns, \
                                 CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, \
                                 CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END) \
         FROM (SELECT relacl AS acl, '' AS columns FROM pg_class WHERE oid = '{name}'::regclass \
               UNION ALL SELECT attacl, format('(%I)', attname) FROM pg_attribute \
               WHERE attrelid = '{name}'::regclass AND NOT attisdropped) AS granted, aclexplode(acl)"
    );
    select(db, sql).await
}

/// The partitions for the present, and for the table's rows.
async fn partitions_needed(db: &impl ConnectionTrait, table: Table, now: Time) -> Result<Vec<Partition>> {
    let (name, key, day) = (table.name, table.column(), table.key_at(Time::default() + DAY));
    let sql = format!("SELECT MIN({key}), MAX({key}) FROM {name} GROUP BY {key} / {day} ORDER BY 1 DESC");
    let stored = select::<(i64, i64)>(db, sql).await?.into_iter().flat_map(<[i64; 2]>::from);
    let mut partitions = Vec::new();
    for key in table.keys_ahead(now).into_iter().chain(stored) {
        if holding(&partitions, key).is_none() {
            partitions.push(table.new_partition(key, &partitions, now));
            partitions.sort_by_key(|partition| *partition.keys.start());
        }
    }
    Ok(partitions)
}

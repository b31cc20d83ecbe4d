//! `rollcall partition`, on a PostgreSQL database with the tables and rows of release 0.1.

use rollcall_migration::{Migrator, MigratorTrait};
use sea_orm::{ConnectionTrait, DatabaseConnection, TransactionTrait};

use super::{assert_answers, frozen, server_of};
use crate::{services::database::Database, storage::strings, support::*};

const TABLES: [&str; 6] = ["events", "periods", "sessions", "spans", "views", "visits"];

async fn database_of_0_1(database: &Database) -> (Server, DatabaseConnection) {
    let (url, mut server, dump) = (database.fresh_url(), server_of("0.1"), frozen("0.1", "database.sql"));
    let db = sea_orm::Database::connect(&url).await.unwrap();
    Migrator::up(&db, Some(4)).await.unwrap();
    let rows = dump.lines().filter(|line| line.starts_with("INSERT") && !line.contains("seaql_migrations"));
    // SQLite has numbers for booleans.
    let booleans_as = |kind: &str| {
        format!(
            "ALTER TABLE spaces ALTER public_availability TYPE {kind} USING public_availability::{kind}; \
             ALTER TABLE users ALTER enabled TYPE {kind} USING enabled::{kind};"
        )
    };
    let sql =
        format!("DELETE FROM counters; {} {} {}", booleans_as("int"), String::from_iter(rows), booleans_as("bool"));
    db.execute_unprepared(&sql).await.unwrap();
    server.settings.insert("database.url".into(), url);
    (server, db)
}

async fn partitioned(db: &DatabaseConnection) -> Vec<String> {
    strings(db, "SELECT relname::text FROM pg_class WHERE relkind = 'p' ORDER BY 1").await
}

/// The tables' rows, owners, grants and indexes.
async fn contents(db: &DatabaseConnection) -> Vec<String> {
    let parts = TABLES.map(|table| {
        format!(
            "SELECT row_to_json(r)::text FROM {table} r \
             UNION ALL SELECT concat(relowner, relacl) FROM pg_class WHERE relname = '{table}' \
             UNION ALL SELECT replace(indexdef, 'ONLY ', '') FROM pg_indexes \
             WHERE tablename = '{table}' AND indexname NOT LIKE '%pkey'"
        )
    });
    strings(db, &format!("{} ORDER BY 1", parts.join(" UNION ALL "))).await
}

#[tokio::test]
async fn a_database_of_0_1_works_unpartitioned_and_is_converted_once_its_nodes_have_stopped() {
    let Some(database) = Database::postgres() else { return };
    let (mut server, db) = database_of_0_1(&database).await;
    server.launch().await;
    server.written().await;
    assert_answers(&server, "0.1").await;
    let refused = server.run(&["partition"]).await;
    assert!(String::from_utf8_lossy(&refused.stderr).contains("stop all nodes"), "{refused:?}");
    assert_eq!(partitioned(&db).await, [""; 0]);
    server.stop("TERM").await;

    let operators_own = "CREATE ROLE keeper; CREATE ROLE analyst; ALTER TABLE spans OWNER TO keeper; \
                         GRANT SELECT ON spans TO analyst; CREATE INDEX by_device ON sessions (device)";
    db.execute_unprepared(operators_own).await.unwrap();
    let before = contents(&db).await;
    for _ in 0..2 {
        let output = server.run(&["partition"]).await;
        assert!(output.status.success(), "{output:?}");
        assert_eq!(partitioned(&db).await, TABLES);
        assert_eq!(contents(&db).await, before);
    }
    server.launch().await;
    assert_answers(&server, "0.1").await;
    server.connect("zoe").await.bye().await;
    assert_eq!(server.ended("zoe").await.len(), 1);
}

#[tokio::test]
async fn a_conversion_that_is_killed_loses_nothing_and_can_be_repeated() {
    let Some(database) = Database::postgres() else { return };
    let (mut server, db) = database_of_0_1(&database).await;
    // Without signs of life, the command need not wait to see that they have stopped.
    let (signs, spare) =
        ("INSERT INTO nodes SELECT * FROM spare", "CREATE TABLE spare AS TABLE nodes; DELETE FROM nodes");
    db.execute_unprepared(&format!("{spare}; CREATE TABLE pause ()")).await.unwrap();
    // The conversion waits for `pause` when it has copied the spans and is dropping their old table.
    let trigger = "CREATE FUNCTION wait() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN \
                   IF EXISTS (SELECT FROM pg_class WHERE relname = 'spans' AND relkind = 'p') THEN PERFORM FROM pause; \
                   END IF; END$$; CREATE EVENT TRIGGER wait ON sql_drop EXECUTE FUNCTION wait()";
    db.execute_unprepared(trigger).await.unwrap();
    let rows = async || {
        Vec::from_iter(
            contents(&db)
                .await
                .into_iter()
                .filter(|line| line.starts_with('{'))
                .map(|row| row.parse::<Value>().unwrap()["started_at"].clone()),
        )
    };
    let before = rows().await;
    let pause = db.begin().await.unwrap();
    pause.execute_unprepared("LOCK TABLE pause").await.unwrap();
    let mut command = server.command().arg("partition").stdout(std::process::Stdio::null()).spawn().unwrap();
    until("it waits", async || !strings(&db, "SELECT mode FROM pg_locks WHERE NOT granted").await.is_empty()).await;
    command.kill().unwrap();
    command.wait().unwrap();
    pause.commit().await.unwrap();
    assert_eq!(rows().await, before);
    assert_eq!(partitioned(&db).await, ["periods", "sessions"]);

    let output = server.run(&["partition"]).await;
    assert!(output.status.success(), "{output:?}");
    assert_eq!(partitioned(&db).await, TABLES);
    db.execute_unprepared(signs).await.unwrap();
    server.launch().await;
    server.written().await;
    assert_answers(&server, "0.1").await;
}

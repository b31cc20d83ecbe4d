//! A database that another program, another node or an older version is using.

use std::time::Duration;

use tempfile::TempDir;

use super::*;

fn sqlite_url(folder: &TempDir) -> String {
    format!("sqlite:{}/shared.db?mode=rwc", folder.path().display())
}

async fn refuses_a_strangers_table(url: &str) {
    let (db, server) = (connect(url).await, Server::new(&[("database.url", url)]));
    db.execute_unprepared("CREATE TABLE events (id integer)").await.unwrap();
    for command in ["migrate", "serve"] {
        assert_refused(server.run(&[command]).await, "`events`");
    }
    assert_eq!([count(&db, "spaces").await, count(&db, "seaql_migrations").await], [None, None]);
    db.execute_unprepared("ALTER TABLE events RENAME TO their_events").await.unwrap();
    assert!(server.run(&["migrate"]).await.status.success());
}

#[tokio::test]
async fn another_programs_table_is_not_adopted() {
    refuses_a_strangers_table(&sqlite_url(&TempDir::new().unwrap())).await;
    let Some((postgres, mariadb)) = Database::postgres().zip(Database::mariadb()) else { return };
    refuses_a_strangers_table(&postgres.fresh_url()).await;
    let url = mariadb.fresh_url();
    refuses_a_strangers_table(&url).await;

    // MySQL keeps the tables of a migration that was cut short, and those are ours.
    let (db, server) = (connect(&url).await, Server::new(&[("database.url", &url)]));
    db.execute_unprepared("DELETE FROM seaql_migrations WHERE version = 'm0005_tombstones'").await.unwrap();
    let output = server.run(&["migrate"]).await;
    assert!(output.status.success(), "{output:?}");
}

#[tokio::test]
async fn a_second_node_without_redis_refuses_to_start() {
    let folder = TempDir::new().unwrap();
    let url = crate::services::database::chosen().unwrap_or_else(|| sqlite_url(&folder));
    let settings = [("database.url", &*url), ("presence.grace", "1m")];
    let (mut first, mut second) = (Server::start(&settings).await, Server::new(&settings));
    let ada = first.connect("ada").await;
    assert_refused(second.run(&["serve"]).await, "another node without Redis");
    assert_eq!(first.presence("ada").await["available"], true);

    // A node that is frozen looks dead, so it must give way when it wakes.
    first.written().await;
    first.signal("STOP");
    second.launch().await;
    let back = second.hello(&token("ada", json!({})), json!({"session": ada.welcome["session"]})).await;
    assert_eq!(back.welcome["session"], ada.welcome["session"]);
    assert!(!first.stop("CONT").await.success());
    assert!(first.log().contains("taken the database over"));
}

#[tokio::test]
async fn a_cluster_and_a_single_node_keep_each_other_out() {
    let (Some(redis), folder) = (Redis::start(), TempDir::new().unwrap()) else { return };
    let url = sqlite_url(&folder);
    let mut alone = Server::start(&[("database.url", &url)]).await;
    let mut clustered = Server::new(&[("database.url", &url), ("redis.url", &redis.url())]);
    assert_refused(clustered.run(&["serve"]).await, "another node without Redis");
    alone.stop("TERM").await;
    clustered.launch().await;
    assert_refused(alone.run(&["serve"]).await, "a cluster is using");
    let apart = Server::new(&[("database.url", &url), ("redis.url", &redis.url()), ("redis.prefix", "other")]);
    assert_refused(apart.run(&["serve"]).await, "a cluster is using");
}

#[tokio::test]
async fn only_a_migration_changes_the_database_of_0_1_and_only_once_its_nodes_are_gone() {
    let folder = TempDir::new().unwrap();
    let url = sqlite_url(&folder);
    let (db, server) = (connect(&url).await, Server::new(&[("database.url", &url)]));
    db.execute_unprepared(include_str!("../formats/0.1/database.sql")).await.unwrap();
    for command in ["verify", "replay"] {
        assert_refused(server.run(&[command]).await, "rollcall migrate");
    }
    assert!(server.run(&["backup", "copy.db"]).await.status.success());
    let copy = connect(&format!("sqlite:{}/copy.db", server.folder().display())).await;
    assert_eq!(count(&copy, "seaql_migrations").await, Some(4));

    let old_node = async {
        loop {
            db.execute_unprepared("UPDATE nodes SET alive_at = alive_at + 1").await.unwrap();
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::select! {
        () = old_node => {}
        refusal = server.run(&["serve"]) => assert_refused(refusal, "stop all 0.1 nodes"),
    }
    assert_eq!(count(&db, "seaql_migrations").await, Some(4));
    assert!(server.run(&["migrate"]).await.status.success());
    server.assert_sound().await;
}

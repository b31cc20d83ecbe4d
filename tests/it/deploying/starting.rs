//! What a start says, refuses and waits for.

use std::process::Stdio;

use sea_orm::{ConnectionTrait, TransactionTrait};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{
    services::{database::Database, free_port, redis::Redis},
    support::*,
};

#[tokio::test]
async fn a_start_names_the_version_the_database_and_redis_without_secrets() {
    let (Some(postgres), Some(redis)) = (Database::postgres(), Redis::start()) else { return };
    redis.command("config set requirepass quince");
    let database = postgres.fresh_url().replace('@', ":quince@") + "?pgbouncer=quince";
    let server =
        Server::start(&[("database.url", &database), ("redis.url", &redis.url().replace("//", "//:quince@"))]).await;
    let log = server.log();
    for part in [
        env!("CARGO_PKG_VERSION"),
        &postgres.service.port.to_string(),
        &redis.service.port.to_string(),
        "\"pgbouncer\"",
    ] {
        assert!(log.contains(part) && !log.contains("quince"), "{part}: {log}");
    }
}

#[tokio::test]
async fn a_postgres_that_is_not_utf_8_or_not_there_is_refused_with_the_cause() {
    let Some(postgres) = Database::postgres() else { return };
    let latin = postgres.fresh_url_with("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
    assert!(
        Server::new(&[("database.url", &latin)])
            .complaint(&["serve"])
            .await
            .contains("LATIN1, and Rollcall needs UTF-8")
    );
    let nowhere = format!("postgres://postgres@127.0.0.1:{}/rollcall", free_port());
    assert!(Server::new(&[("database.url", &nowhere)]).complaint(&["serve"]).await.contains("check its host and port"));
}

#[tokio::test]
async fn a_start_says_that_it_waits_for_the_migration_lock_and_then_goes_on() {
    let Some(postgres) = Database::postgres() else { return };
    let url = postgres.fresh_url();
    let holder = sea_orm::Database::connect(&url).await.unwrap().begin().await.unwrap();
    holder.execute_unprepared("SELECT pg_advisory_xact_lock(hashtext('rollcall'))").await.unwrap();
    let server = Server::new(&[("database.url", &url)]);
    let mut command = tokio::process::Command::from(server.command());
    let mut migrating =
        command.arg("migrate").stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut log = BufReader::new(migrating.stderr.take().unwrap()).lines();
    while !log.next_line().await.unwrap().unwrap().contains("migration lock, which the database's connection") {}
    holder.commit().await.unwrap();
    assert!(migrating.wait().await.unwrap().success());
}

//! The database and the data folder: what they keep, whom they keep out, and what happens when they fail.

mod connections;
mod damage;
mod distance;
mod erasure;
mod failover;
mod files;
mod partitions;
mod sharing;
mod space_cache;
mod statements;

use std::{path::PathBuf, process::Output};

use sea_orm::{ConnectionTrait, DatabaseConnection, Statement};

use crate::{
    services::{database::Database, redis::Redis},
    support::*,
};

/// For a test of SQLite's files, whichever database the other tests run on.
const SQLITE: (&str, &str) = ("database.url", "sqlite:data/rollcall.db");

fn data_file(server: &Server, name: &str) -> PathBuf {
    server.folder().join("data").join(name)
}

fn read(server: &Server, name: &str) -> String {
    std::fs::read_to_string(data_file(server, name)).unwrap_or_default()
}

async fn beat(server: &Server, credential: &str) -> u16 {
    server.call("POST", "/v1/heartbeat", Some(credential), Some(json!({}))).await.status
}

async fn restart(server: &mut Server) {
    server.stop("TERM").await;
    server.launch().await;
}

async fn connect(url: &str) -> DatabaseConnection {
    sea_orm::Database::connect(url).await.unwrap()
}

async fn count(db: &DatabaseConnection, table: &str) -> Option<i64> {
    let query = Statement::from_string(db.get_database_backend(), format!("SELECT COUNT(*) FROM {table}"));
    db.query_one_raw(query).await.ok()??.try_get_by_index(0).ok()
}

pub async fn strings(db: &DatabaseConnection, sql: &str) -> Vec<String> {
    let rows = db.query_all_raw(Statement::from_string(db.get_database_backend(), sql)).await.unwrap();
    rows.iter().map(|row| row.try_get_by_index(0).unwrap()).collect()
}

async fn post_as_visitor(server: &Server, path: &str, body: Value) -> Answer {
    let request = server.request("POST", path).header("user-agent", "Mozilla/5.0 Firefox/140.0");
    Answer::to(request.body(merged(json!({"space": "default"}), body).to_string())).await
}

async fn open_view(server: &Server) -> Value {
    post_as_visitor(server, "/v1/visit", json!({"url": "https://shop.example/"})).await.json
}

async fn leave_view(server: &Server, view: Value) {
    assert_eq!(post_as_visitor(server, "/v1/visit/leave", view).await.status, 204);
}

async fn until_a_visit_has_ended(server: &Server) {
    let path = format!(
        "/v1/visitors/visits?from={}&to={}",
        &stamp(now_ms() - 86_400_000)[..10],
        &stamp(now_ms() + 86_400_000)[..10]
    );
    let visits = async || server.call("GET", &path, Some(API_KEY), None).await.json;
    until("the visit is stored", async || visits().await["items"][0]["ended_at"].is_string()).await;
}

#[track_caller]
fn assert_refused(output: Output, cause: &str) {
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
}

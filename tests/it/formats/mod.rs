//! What each released version stored must open whole in every later one.
//!
//! A version's folder has its SQLite database as SQL text, its spool, and what it answered from them. Those files are
//! never edited: a release that changes a stored format adds a folder.

mod partitioning;
mod upgrade;

use std::{fs, path::Path};

use sea_orm::{ConnectionTrait, Database};

use crate::support::*;

/// A later version may add fields, but not change or drop any.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, then)| now.get(name).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

fn frozen(version: &str, name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/formats").join(version).join(name)).unwrap()
}

/// It has the version's spool, and no database yet.
fn server_of(version: &str) -> Server {
    // Or the files would expire.
    let server =
        Server::new(&[("retention.events", "100y"), ("visitors.keep", "100y"), ("presence.restart_window", "1ms")]);
    fs::create_dir(server.folder().join("data")).unwrap();
    fs::write(server.folder().join("data/spool.jsonl"), frozen(version, "spool.jsonl")).unwrap();
    server
}

async fn assert_answers(server: &Server, version: &str) {
    let answers: serde_json::Map<String, Value> = serde_json::from_str(&frozen(version, "answers.json")).unwrap();
    assert!(answers.len() > 15);
    for (path, then) in answers {
        let now = server.get(&path).await;
        assert!(holds(&now, &then), "{path}\nnow:  {now}\nthen: {then}");
    }
    server.assert_sound().await;
}

async fn opens_whole(version: &str) {
    let mut server = server_of(version);
    let url = format!("sqlite:{}?mode=rwc", server.folder().join("data/rollcall.db").display());
    Database::connect(&url).await.unwrap().execute_unprepared(&frozen(version, "database.sql")).await.unwrap();
    server.settings.insert("database.url".into(), url);
    server.launch().await;
    server.written().await;
    let is_over = |import: &Value| import["state"] == "done" || import["state"] == "undone";
    until("the pending jobs are done", async || server.items("/v1/imports").await.iter().all(is_over)).await;

    assert_answers(&server, version).await;
    let revoked = json!({"type": "hello", "token": token("revoked", json!({"iat": 1}))});
    assert_eq!(server.refusal(revoked).await, 4401);
    server.connect("ada").await.bye().await;
}

#[tokio::test]
async fn what_0_1_stored_opens_whole() {
    opens_whole("0.1").await;
}

/// Every table that is new since 0.1 has rows. An undo is under way, and a node of a cluster has crashed without Redis.
#[tokio::test]
async fn what_0_2_stored_opens_whole() {
    opens_whole("0.2").await;
}

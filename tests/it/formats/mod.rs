//! What each released version stored must open whole in every later one.
//!
//! A version's folder has its SQLite database as SQL text, its spool, and what it answered from them. Those files are
//! never edited: a release that changes a stored format adds a folder.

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

async fn opens_whole(version: &str) {
    let frozen = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/formats").join(version);
    let read = |name| fs::read_to_string(frozen.join(name)).unwrap();
    // Or the files would expire.
    let mut server =
        Server::new(&[("retention.events", "100y"), ("visitors.keep", "100y"), ("presence.restart_window", "1ms")]);
    let data = server.folder().join("data");
    fs::create_dir(&data).unwrap();
    fs::write(data.join("spool.jsonl"), read("spool.jsonl")).unwrap();
    let url = format!("sqlite:{}?mode=rwc", data.join("rollcall.db").display());
    Database::connect(&url).await.unwrap().execute_unprepared(&read("database.sql")).await.unwrap();
    server.settings.insert("database.url".into(), url);
    server.launch().await;
    server.written().await;

    let answers: serde_json::Map<String, Value> = serde_json::from_str(&read("answers.json")).unwrap();
    assert!(answers.len() > 15);
    for (path, then) in answers {
        let now = server.get(&path).await;
        assert!(holds(&now, &then), "{path}\nnow:  {now}\nthen: {then}");
    }
    assert!(server.run(&["verify"]).await.status.success());
    let revoked = json!({"type": "hello", "token": token("revoked", json!({"iat": 1}))});
    assert_eq!(server.refusal(revoked).await, 4401);
    server.connect("ada").await.bye().await;
}

#[tokio::test]
async fn what_0_1_stored_opens_whole() {
    opens_whole("0.1").await;
}

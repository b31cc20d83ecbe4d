//! Upgrades from what release 0.1 left when it was killed while its database was locked.
//!
//! Each folder has the database, the spools or the commands that fill Redis again, and in `facts.json` what 0.1 had
//! told its clients. `stays`, `absent` and `polls` were online in the database, and `late` only in the queue. Those
//! with an `ended_at` had come and gone, also only in the queue. One of two visitors is only in the queue too.

use std::{fs, path::Path};

use sea_orm::{ConnectionTrait, Database};

use crate::{services::redis::Redis, support::*};

fn read(folder: &str, name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/formats/0.1").join(folder).join(name))
        .unwrap()
}

async fn server_with_database(folder: &str) -> Server {
    // The files grow older, but the restart must stay within its window.
    let mut server =
        Server::new(&[("presence.restart_window", "100y"), ("visitors.keep", "100y"), ("presence.grace", "5s")]);
    fs::create_dir(server.folder().join("data")).unwrap();
    let url = format!("sqlite:{}?mode=rwc", server.folder().join("data/rollcall.db").display());
    Database::connect(&url).await.unwrap().execute_unprepared(&read(folder, "database.sql")).await.unwrap();
    server.settings.insert("database.url".into(), url);
    server
}

async fn nothing_is_lost(mut server: Server, folder: &str) {
    let facts: Value = serde_json::from_str(&read(folder, "facts.json")).unwrap();
    let (users, crashed_at) = (facts["users"].as_object().unwrap(), facts["crashed_at"].as_i64().unwrap());
    server.launch().await;

    let resume = |user: &str| json!({"session": users[user]["session"]});
    let resumed_at = now_ms() - CLOCK_SLACK_MS;
    let stays = server.hello(&token("stays", json!({"rooms": ["desk"]})), resume("stays")).await;
    let late = server.hello(&token("late", json!({})), resume("late")).await;
    let polls = token("polls", json!({}));
    let beat = server.call("POST", "/v1/heartbeat", Some(&polls), Some(resume("polls"))).await.json;
    for (user, answer) in [("stays", &stays.welcome), ("late", &late.welcome), ("polls", &beat)] {
        assert_eq!(answer["session"], users[user]["session"], "{user}");
    }
    assert_eq!(fields(&server.items("/v1/online?room=desk").await, "user status"), json!([["stays", "busy"]]));
    stays.bye().await;
    late.bye().await;
    server
        .call("POST", "/v1/leave", Some(&polls), Some(json!({"connection": beat["connection"], "final": true})))
        .await;

    for (user, then) in users {
        let [period] = &server.ended(user).await[..] else { panic!("{user} has not one period") };
        let ended_at = time_ms(&period["ended_at"]);
        assert_eq!(time_ms(&period["started_at"]), then["started_at"], "{period}");
        match then["ended_at"].as_i64() {
            Some(then) => assert_eq!(ended_at, then, "{period}"),
            None if user == "absent" => assert!((crashed_at - 2000..=crashed_at).contains(&ended_at), "{period}"),
            None => assert!(ended_at >= resumed_at, "{period}"),
        }
    }
    let views = async || server.items(&format!("/v1/visitors/views?{EVER}")).await.len();
    until("both views are stored", async || views().await == 2).await;
    assert_eq!(server.metric("rows_set_aside_total").await, 0);
    server.assert_sound().await;
}

#[tokio::test]
async fn a_single_node_of_0_1_is_upgraded_with_its_spools() {
    let server = server_with_database("crashed-node").await;
    for spool in ["spool.jsonl", "visitors-spool.jsonl"] {
        fs::write(server.folder().join("data").join(spool), read("crashed-node", spool)).unwrap();
    }
    nothing_is_lost(server, "crashed-node").await;
}

#[tokio::test]
async fn a_cluster_of_0_1_is_upgraded_with_what_is_in_redis() {
    let Some(redis) = Redis::start() else { return };
    let mut server = server_with_database("crashed-cluster").await;
    server.settings.insert("redis.url".into(), redis.url());
    for line in read("crashed-cluster", "redis.jsonl").lines() {
        let mut command: Vec<String> = serde_json::from_str(line).unwrap();
        if command[1].ends_with(":leases") {
            // The lease had not run out when the node was killed.
            command[3] = format!("{} {}", now_ms() + 2000, command[3].split_once(' ').unwrap().1);
        }
        let reply = redis.send(&Vec::from_iter(command.iter().map(String::as_str)));
        assert!(!reply.starts_with("ERR"), "{line}: {reply}");
    }
    assert!(redis.command("xpending {rollcall:4}:changes history").starts_with("2\n"));
    nothing_is_lost(server, "crashed-cluster").await;
}

//! Crashes and clean stops, and a database that is locked, away or refuses a row.

use rollcall_entity::node;
use sea_orm::{ConnectionTrait, EntityTrait, TransactionTrait};

use crate::support::*;

/// Every write begins with this table, so without it the database is as good as away.
const GO_AWAY: &str = "ALTER TABLE counters RENAME TO elsewhere";
const COME_BACK: &str = "ALTER TABLE elsewhere RENAME TO counters";

async fn last_sign_of_life(server: &Server) -> i64 {
    let nodes = node::Entity::find().all(&server.sqlite().await).await.unwrap();
    nodes.iter().map(|node| node.alive_at).max().unwrap_or_default()
}

/// Kills the server once it has outlived what has happened so far, and returns its last sign of life.
async fn crash(server: &mut Server) -> i64 {
    let now = now_ms() + CLOCK_SLACK_MS;
    until("the node records that it is alive", async || last_sign_of_life(server).await > now).await;
    server.stop("KILL").await;
    last_sign_of_life(server).await
}

async fn resume(server: &Server, old: &Socket) -> Socket {
    let token = token(old.welcome["user"].as_str().unwrap(), json!({}));
    server.hello(&token, json!({"session": old.welcome["session"]})).await
}

fn spool(server: &Server) -> String {
    std::fs::read_to_string(server.folder().join("data/spool.jsonl")).unwrap()
}

#[tokio::test]
async fn after_a_crash_those_who_return_keep_their_period() {
    let mut server = Server::start(&[("presence.grace", "3s")]).await;
    let (mut ada, _bob) = (server.connect("ada").await, server.connect("bob").await);
    ada.ask(json!({"type": "status", "status": "break"})).await;
    let alive_at = crash(&mut server).await;
    server.launch().await;
    let back = resume(&server, &ada).await;
    assert_eq!((&back.welcome["session"], &back.welcome["status"]), (&ada.welcome["session"], &json!("break")));

    let [lost] = &server.ended("bob").await[..] else { panic!("not one period") };
    assert_eq!((time_ms(&lost["ended_at"]), &lost["end_reason"]), (alive_at, &json!("server_lost")));
    let [kept] = &server.history("periods", "ada").await[..] else { panic!("not one period") };
    assert_eq!(kept["ended_at"], Value::Null);
}

#[tokio::test]
async fn a_long_outage_is_not_credited_and_a_timed_status_runs_out_in_it() {
    let mut server = Server::start(&[("presence.restart_window", "1ms"), ("presence.grace", "1h")]).await;
    let mut ada = server.connect("ada").await;
    ada.ask(json!({"type": "status", "status": "busy"})).await;
    ada.ask(json!({"type": "status", "status": "break", "expires_in_seconds": 2.5})).await;
    let since = time_ms(&server.presence("ada").await["status_since"]);
    let alive_at = crash(&mut server).await;
    until("the break is over", async || now_ms() > since + 2500 + CLOCK_SLACK_MS).await;
    server.launch().await;
    assert_eq!(time_ms(&server.ended("ada").await[0]["ended_at"]), alive_at);
    let back = resume(&server, &ada).await;
    assert!(back.welcome["session"] != ada.welcome["session"] && back.welcome["status"] == "busy");
    assert_eq!(time_ms(&server.presence("ada").await["status_since"]), since + 2500);
}

#[tokio::test]
async fn a_clean_stop_closes_with_1012_and_loses_nothing() {
    let mut server = Server::start(&[("presence.grace", "1m")]).await;
    let (mut ada, mut silent) = (server.connect("ada").await, Socket::open(&server).await);
    server.connect("bob").await.bye().await;
    assert!(server.stop("TERM").await.success());
    for socket in [&mut ada, &mut silent] {
        assert_eq!(socket.expect("closed").await["code"], 1012);
    }
    assert_eq!(spool(&server), "");
    server.launch().await;
    assert_eq!(server.history("periods", "bob").await[0]["end_reason"], "logout");
    assert_eq!(resume(&server, &ada).await.welcome["session"], ada.welcome["session"]);
}

#[tokio::test]
async fn history_waits_in_the_spool_while_the_database_is_locked() {
    let server = Server::start(&[]).await;
    let lock = server.sqlite().await.begin().await.unwrap();
    lock.execute_unprepared("UPDATE counters SET value = value").await.unwrap();
    server.connect("ada").await.bye().await;
    until("the changes are spooled", async || spool(&server).contains("logout")).await;
    server.until_fault("database").await;
    lock.rollback().await.unwrap();
    assert_eq!(server.ended("ada").await.len(), 1);
    until("the spool is empty", async || spool(&server).is_empty()).await;
}

#[tokio::test]
async fn the_spool_survives_a_crash_and_a_torn_line() {
    let mut server = Server::start(&[]).await;
    server.execute(GO_AWAY).await;
    server.hello(&token("ada", json!({"name": "Ada"})), json!({})).await.bye().await;
    let seen = server.presence("ada").await;
    until("the changes are spooled", async || spool(&server).contains("logout")).await;
    server.stop("KILL").await;
    let (file, lines) = (server.folder().join("data/spool.jsonl"), spool(&server));
    std::fs::write(&file, lines.repeat(2) + "\n{\"chan").unwrap();
    server.execute(COME_BACK).await;
    server.launch().await;
    let [period] = &server.history("periods", "ada").await[..] else { panic!("not one period") };
    assert_eq!((&period["ended_at"], &seen), (&seen["last_seen"], &server.presence("ada").await));

    // As after a crash between the database's commit and the emptying of the spool.
    let events = server.items("/v1/events").await;
    server.stop("KILL").await;
    std::fs::write(&file, lines).unwrap();
    server.launch().await;
    assert_eq!((events.len(), events), (4, server.items("/v1/events").await));
}

#[tokio::test]
async fn a_full_backlog_refuses_only_new_sessions() {
    let server = Server::start(&[("limits.backlog", "1 B")]).await;
    let ada = server.connect("ada").await;
    server.execute(GO_AWAY).await;
    let readiness = async || server.call("GET", "/readyz", None, None).await.json.to_string();
    until("the backlog is full", async || readiness().await.contains("backlog")).await;
    assert_eq!(server.metric("ready").await, 0);
    let bob = token("bob", json!({}));
    assert_eq!(server.refusal(json!({"type": "hello", "token": bob})).await, 1013);
    assert_eq!(server.call("POST", "/v1/heartbeat", Some(&bob), Some(json!({}))).await.status, 503);
    resume(&server, &ada).await.bye().await;

    server.execute(COME_BACK).await;
    assert_eq!(server.ended("ada").await[0]["end_reason"], "logout");
    until("the server is ready", async || readiness().await.contains("\"ok\"")).await;
    assert_eq!(server.metric("ready").await, 1);
    server.connect("bob").await;
}

#[tokio::test]
async fn a_row_that_the_database_refuses_is_set_aside_until_it_is_replayed() {
    let server = Server::start(&[]).await;
    let trigger =
        "CREATE TRIGGER picky BEFORE INSERT ON sessions WHEN NEW.user = 'bob' BEGIN SELECT RAISE(ABORT, 'no'); END";
    server.execute(trigger).await;
    for user in ["ada", "bob", "cy"] {
        server.connect(user).await.bye().await;
    }
    assert_eq!((server.ended("cy").await.len(), server.ended("ada").await.len()), (1, 1));
    let aside = std::fs::read_to_string(server.folder().join("data/set-aside.jsonl")).unwrap();
    assert_eq!((aside.lines().count(), server.metric("rows_set_aside_total").await), (2, 2));

    let refused = server.run(&["replay"]).await;
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stdout).contains(r#"user "bob""#));
    server.execute("DROP TRIGGER picky").await;
    assert_eq!(server.run(&["replay"]).await.stdout, b"Changes written: 2.\n");
    assert_eq!(fields(&server.ended("bob").await, "end_reason"), json!([["logout"]]));
    assert!(server.run(&["replay"]).await.stdout.starts_with(b"Nothing is set aside"));
    server.assert_sound().await;
}

#[tokio::test]
async fn a_visitors_change_is_replayed_as_a_view_and_a_line_that_cannot_be_parsed_is_kept() {
    let mut server = Server::new(&[]);
    std::fs::create_dir(server.folder().join("data")).unwrap();
    std::fs::write(server.folder().join("data/spool.jsonl"), "{\"from a later version\":1}").unwrap();
    server.launch().await;
    server.put("/v1/spaces/default", json!({"visitors": {"enabled": true}})).await;
    server.execute("CREATE TRIGGER picky BEFORE INSERT ON views BEGIN SELECT RAISE(ABORT, 'no'); END").await;
    server.ok("POST", "/v1/visit", Some(json!({"space": "default", "url": "/shoes"}))).await;
    until("both are set aside", async || server.metric("rows_set_aside_total").await == 2).await;

    server.execute("DROP TRIGGER picky").await;
    assert!(!server.run(&["replay"]).await.status.success());
    assert_eq!(fields(&server.items(&format!("/v1/visitors/views?{EVER}")).await, "url"), json!([["/shoes"]]));
    assert!(server.items("/v1/users").await.is_empty());
    let left = std::fs::read_to_string(server.folder().join("data/set-aside.jsonl")).unwrap();
    assert_eq!(left, "{\"from a later version\":1}\n");
}

#[tokio::test]
async fn a_restart_fires_no_alert_unless_people_stay_away() {
    let mut server = Server::start(&[("presence.grace", "6s")]).await;
    let tab = server.connect("ada").await;
    server.put("/v1/alerts/cover", json!({"kind": "coverage", "below": 1})).await;
    server.stop("TERM").await;
    server.launch().await;
    // Time for several counts.
    tokio::time::sleep(std::time::Duration::from_secs(1)).await;
    let _tab = server.hello(&token("ada", json!({})), json!({"session": tab.welcome["session"]})).await;
    assert_eq!(server.items("/v1/events?type=alert.fired").await, Vec::<Value>::new());

    server.stop("TERM").await;
    server.launch().await;
    until("it fires", async || server.items("/v1/events?type=alert.fired").await.len() == 1).await;
}

#[tokio::test]
async fn a_clean_stop_credits_a_silent_socket_only_up_to_its_last_pong() {
    let mut server = Server::start(&[("presence.doubt_after", "1s")]).await;
    let tab = server.connect("ada").await;
    tab.set_silent(true);
    let silent_at = now_ms();
    until("it is in doubt", async || server.presence("ada").await["available"] == false).await;
    server.stop("TERM").await;
    server.launch().await;
    assert!(time_ms(&server.ended("ada").await[0]["ended_at"]) <= silent_at + 500);
}

//! Redis or the database is away, or comes back without its data.

use std::collections::BTreeSet;

use super::*;
use crate::services::redis::Sentinel;

#[tokio::test]
async fn sockets_and_heartbeats_are_restored_when_redis_is_flushed_or_restarts_empty() {
    let Some((mut redis, database)) = services() else { return };
    let [a, b] = nodes(&redis.url(), &database, &[]).await;
    let (mut watcher, mut tab) = (watcher(&b).await, a.connect("ada").await);
    let mut beat = a.ok("POST", "/v1/heartbeat", Some(json!({"token": token("bob", json!({}))}))).await;
    beat["token"] = token("bob", json!({})).into();
    let before = open_period(&b, "ada").await;
    open_period(&b, "bob").await;

    redis.command("flushall");
    until_online(&b, 2).await;
    assert_eq!(b.ok("POST", "/v1/heartbeat", Some(beat.clone())).await["session"], beat["session"]);

    redis.service.stop();
    a.until_fault("Redis").await;
    assert_eq!(b.call("GET", "/v1/online", Some(API_KEY), None).await.status, 503);
    tab.send(json!({"type": "status", "status": "busy"}));
    assert_eq!(tab.ask(json!({"type": "ping"})).await["type"], "pong");
    let chosen_by = now_ms();
    redis.launch();

    watcher.until(|watcher| watcher.roster().get("ada").is_some_and(|ada| ada["status"] == "busy")).await;
    assert!(time_ms(&watcher.roster()["ada"]["status_since"]) <= chosen_by, "an input waits with its time");
    until_online(&a, 2).await;
    assert_eq!((times_offline(&watcher, "ada"), times_offline(&watcher, "bob")), (0, 0));
    ends_unbroken(&b, tab, &before).await;
}

#[tokio::test]
async fn a_period_survives_the_database_being_away_while_redis_loses_it() {
    let Some((redis, mut database)) = services() else { return };
    let [a, b] = nodes(&redis.url(), &database, &[]).await;
    database.service.stop();
    b.until_fault("database").await;
    let tab = a.connect("ada").await;
    let since = b.presence("ada").await["since"].clone();
    tab.bye().await;
    let last_seen = b.presence("ada").await["last_seen"].clone();

    redis.command("flushall");
    database.launch();
    until("history answers", async || b.call("GET", "/v1/periods", Some(API_KEY), None).await.status == 200).await;
    let [period] = &b.ended("ada").await[..] else { panic!("not one period") };
    assert_eq!((&period["started_at"], &period["ended_at"]), (&since, &last_seen));
    assert_eq!(length_ms(&period["online_seconds"]), time_ms(&last_seen) - time_ms(&since));
    let entries =
        || (0..8).map(|shard| redis.command(&format!("xlen {{rollcall:{shard}}}:changes"))).collect::<BTreeSet<_>>();
    until("acknowledged entries are trimmed", async || entries() == BTreeSet::from(["0".to_owned()])).await;
}

#[tokio::test]
async fn a_change_that_a_node_was_not_told_of_holds_while_the_database_is_away() {
    let Some((mut redis, mut database)) = services() else { return };
    let [node] = nodes(&redis.url(), &database, &[]).await;
    node.put("/v1/users/ada", json!({})).await;
    a_lease_passes().await;
    node.get("/v1/counts").await;

    redis.service.stop();
    node.until_fault("Redis").await;
    node.execute("UPDATE users SET enabled = false").await;
    redis.launch();
    node.until_ready().await;
    a_lease_passes().await;
    database.service.stop();
    assert_eq!(node.refusal(json!({"type": "hello", "token": token("ada", json!({}))})).await, 4403);
}

#[tokio::test]
async fn rows_that_nobody_owns_are_closed() {
    let Some((redis, database)) = services() else { return };
    let [mut a, b] = nodes(&redis.url(), &database, &[]).await;
    let _tab = a.connect("ada").await;
    open_period(&b, "ada").await;
    a.stop("KILL").await;
    let dead = now_ms();
    redis.command("flushall");
    let [period] = &b.ended("ada").await[..] else { panic!("not one period") };
    assert_eq!(period["end_reason"], "server_lost");
    assert!(time_ms(&period["ended_at"]) <= dead);
    until_online(&b, 0).await;
}

#[tokio::test]
async fn a_sentinel_failover_loses_nobody() {
    let Some((mut redis, database)) = Sentinel::start().zip(Database::postgres()) else { return };
    let [a, b] = nodes(&redis.sentinel.url(), &database, &[("redis.mode", "sentinel")]).await;
    let (mut watcher, tab) = (watcher(&b).await, a.connect("ada").await);
    let before = open_period(&b, "ada").await;
    redis.fail_over();
    a.until_ready().await;
    let _bob = a.connect("bob").await;
    watcher.until(|watcher| watcher.roster().contains_key("bob")).await;
    assert_eq!(times_offline(&watcher, "ada"), 0);
    ends_unbroken(&b, tab, &before).await;
}

#[tokio::test]
async fn an_old_snapshot_of_redis_takes_no_time_from_a_crashed_nodes_users() {
    let Some((mut redis, database)) = services() else { return };
    let [mut a, b] = nodes(&redis.url(), &database, &[]).await;
    let _tab = a.connect("ada").await;
    assert_eq!(redis.command("save"), "OK");
    let saved = now_ms();
    let stayed = async || {
        b.history("periods", "ada").await.pop().is_some_and(|period| length_ms(&period["online_seconds"]) > 7000)
    };
    until("she has stayed well past the snapshot", stayed).await;
    a.stop("KILL").await;
    redis.service.stop();
    redis.launch();
    assert!(time_ms(&b.ended("ada").await[0]["ended_at"]) > saved + 2000);
}

#[tokio::test]
async fn a_heartbeat_that_was_refused_starts_no_session_later() {
    let Some((mut redis, database)) = services() else { return };
    let [node] = nodes(&redis.url(), &database, &[]).await;
    redis.service.stop();
    assert_eq!(node.call("POST", "/v1/heartbeat", Some(&token("ada", json!({}))), Some(json!({}))).await.status, 503);
    redis.launch();
    node.until_ready().await;
    node.connect("ada").await.bye().await;
    assert_eq!(node.presence("ada").await["state"], "offline");
}

#[tokio::test]
async fn a_socket_that_times_out_while_redis_is_away_ends_at_its_last_proof() {
    let Some((mut redis, database)) = services() else { return };
    let [node] = nodes(&redis.url(), &database, &[("presence.timeout", "4s")]).await;
    let hello = Wire::text(json!({"type": "hello", "token": token("ada", json!({}))}));
    let (mut silent, _) = Wire::open(&node, "/v1/socket", "", &hello).await;
    let before = open_period(&node, "ada").await;
    node.put("/v1/users/ada/status", json!({"status": "busy"})).await;
    redis.service.stop();
    assert_eq!(silent.close_code().await, 4408);
    redis.launch();
    let [period] = &node.ended("ada").await[..] else { panic!("not one period") };
    assert_eq!((&period["end_reason"], &period["ended_at"]), (&json!("timeout"), &before["started_at"]));
}

#[tokio::test]
async fn a_node_that_is_stopped_while_redis_is_away_does_not_credit_those_who_had_left() {
    let Some((mut redis, database)) = services() else { return };
    let [mut node] = nodes(&redis.url(), &database, &[]).await;
    let (logs_out, closes, _stays) =
        (node.connect("logs out").await, node.connect("closes").await, node.connect("stays").await);
    until("all are stored", async || node.items(&format!("/v1/periods?{EVER}")).await.len() == 3).await;
    redis.service.stop();
    drop(closes);
    logs_out.bye().await;
    until("both sockets have closed", async || node.metric("connections").await == 1).await;
    let left = now_ms() + CLOCK_SLACK_MS;
    a_lease_passes().await;
    assert!(node.stop("TERM").await.success());
    redis.launch();
    node.launch().await;
    for (user, reason) in [("logs%20out", "logout"), ("closes", "closed"), ("stays", "server_lost")] {
        let [period] = &node.ended(user).await[..] else { panic!("not one period") };
        assert_eq!(period["end_reason"], reason);
        assert_eq!(time_ms(&period["ended_at"]) <= left, user != "stays", "{period}");
    }
}

#[tokio::test]
async fn a_crash_while_redis_is_away_credits_nobody_who_had_left() {
    let Some((mut redis, database)) = services() else { return };
    let [mut node] = nodes(&redis.url(), &database, &[]).await;
    let (leaves, _stays) = (node.connect("ada").await, node.connect("bob").await);
    node.ok("POST", "/v1/heartbeat", Some(json!({"token": token("cyd", json!({}))}))).await;
    for user in ["ada", "bob", "cyd"] {
        open_period(&node, user).await;
    }
    redis.service.stop();
    node.until_fault("Redis").await;
    leaves.close().await;
    let left_at = now_ms();
    // Long enough for two more signs of life.
    tokio::time::sleep(std::time::Duration::from_secs(5)).await;
    node.stop("KILL").await;

    redis.launch();
    node.launch().await;
    let ended_at = async |user| time_ms(&node.ended(user).await[0]["ended_at"]);
    assert!((left_at - 1000..=left_at + CLOCK_SLACK_MS).contains(&ended_at("ada").await));
    assert!(ended_at("bob").await > left_at + 1000, "one who stayed is credited up to the last sign of life");
    node.ok("POST", "/v1/users/cyd/disconnect", Some(json!({}))).await;
    assert!(ended_at("cyd").await <= left_at);
}

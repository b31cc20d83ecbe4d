//! Redis is out of memory, or refuses writes for another reason.

use super::*;

fn fill(redis: &Redis) {
    redis.command("setrange another-program 20000000 x");
    assert_eq!(redis.command("config set maxmemory 10mb"), "OK");
    assert!(redis.command("set more x").contains("OOM"));
}

#[tokio::test]
async fn a_redis_that_another_program_has_filled_still_tells_the_truth() {
    let Some((redis, database)) = services() else { return };
    let [a, b] = nodes(&redis.url(), &database, &[]).await;
    let (logs_out, closes, mut stays) = (a.connect("ada").await, a.connect("bob").await, a.connect("cy").await);
    let (mut watcher, before) = (watcher(&b).await, open_period(&b, "cy").await);
    b.put("/v1/alerts/cover", json!({"kind": "coverage", "below": 1, "for_seconds": 0})).await;
    fill(&redis);
    b.until_fault("memory").await;

    let leaving = now_ms() - CLOCK_SLACK_MS;
    logs_out.bye().await;
    closes.close().await;
    assert_eq!(stays.ask(json!({"type": "status", "status": "break"})).await["type"], "ok");
    let left = now_ms() + CLOCK_SLACK_MS;
    for (user, reason) in [("ada", "logout"), ("bob", "closed")] {
        let [period] = &b.ended(user).await[..] else { panic!("not one period") };
        assert_eq!(period["end_reason"], reason);
        assert!((leaving..=left).contains(&time_ms(&period["ended_at"])), "{period}");
    }
    assert_eq!(fields(&b.items("/v1/online").await, "user status"), json!([["cy", "break"]]));
    assert_eq!(b.get("/v1/available").await["available"], false);
    watcher.until(|watcher| watcher.roster().into_keys().eq(["cy"])).await;
    until("the alert fires", async || !b.items("/v1/events?type=alert.fired").await.is_empty()).await;

    let reloaded = b.connect("cy").await;
    stays.bye().await;
    ends_unbroken(&a, reloaded, &before).await;
}

#[tokio::test]
async fn nobody_comes_online_until_redis_has_room() {
    let Some(redis) = Redis::start() else { return };
    let node = lone_node(&redis, &[]).await;
    fill(&redis);
    let refused = heartbeat(&node, "ada").await;
    assert!(refused.status == 503 && refused.json["detail"].as_str().unwrap().contains("memory"), "{}", refused.json);
    assert_eq!(node.refusal(json!({"type": "hello", "token": token("ada", json!({}))})).await, 1013);

    redis.command("del another-program");
    node.until_ready().await;
    node.connect("ada").await.bye().await;
    assert_eq!(node.ended("ada").await.len(), 1);
    assert_eq!(node.history("sessions", "ada").await.len(), 1);
}

#[tokio::test]
async fn a_redis_that_our_own_data_has_filled_drains_even_after_a_restart() {
    let Some(redis) = Redis::start() else { return };
    let mut node = lone_node(&redis, &[("presence.restart_window", "1ms")]).await;
    for user in 0..20 {
        assert_eq!(heartbeat(&node, &user.to_string()).await.status, 200);
    }
    redis.command("config set maxmemory 1");
    assert!(node.stop("TERM").await.success());
    assert!(redis.command("hvals {rollcall}:leases").starts_with("0 "), "the node gave up its lease");

    node.spawn().await;
    node.until_fault("memory").await;
    until_online(&node, 0).await;
    assert_eq!(node.ended("19").await.len(), 1);
    until("the stream is trimmed", async || redis.command("xlen {rollcall:0}:changes") == "0").await;
}

#[tokio::test]
async fn the_queue_in_a_full_redis_still_reaches_the_database() {
    let Some((redis, mut database)) = services() else { return };
    let [node] = nodes(&redis.url(), &database, &[]).await;
    database.service.stop();
    node.connect("ada").await.bye().await;
    fill(&redis);
    node.until_fault("memory").await;
    database.launch();
    until("history answers", async || node.call("GET", "/v1/periods", Some(API_KEY), None).await.status == 200).await;
    assert_eq!(node.ended("ada").await.len(), 1);
}

#[tokio::test]
async fn a_redis_that_answers_reads_but_refuses_writes_is_not_believed() {
    let Some(redis) = Redis::start() else { return };
    let node = lone_node(&redis, &[]).await;
    let tab = node.connect("ada").await;
    redis.command("acl setuser default -@write");
    node.until_fault("unavailable").await;
    tab.bye().await;
    let left = now_ms() + CLOCK_SLACK_MS;
    for path in ["/v1/online", "/v1/counts", "/v1/available", "/v1/users/ada/presence"].repeat(25) {
        assert_eq!(node.call("GET", path, Some(API_KEY), None).await.status, 503, "{path}");
    }
    redis.command("acl setuser default +@all");
    assert!(time_ms(&node.ended("ada").await[0]["ended_at"]) <= left);
}

//! Counts, lists and `meta`, read on another node than the one that was told.

use super::*;

fn in_rooms(user: &str) -> String {
    token(user, json!({"rooms": ["*"], "department": "support"}))
}

fn join(meta: impl Into<Value>) -> Value {
    json!({"type": "join", "room": "ticket", "meta": meta.into()})
}

async fn metas(node: &Server) -> Value {
    fields(&node.items("/v1/online?room=ticket").await, "user meta")
}

#[tokio::test]
async fn a_caller_reads_their_own_write_on_any_node_without_a_scan() {
    let Some((redis, database)) = services() else { return };
    let [one, other] = nodes(&redis.url(), &database, &[("limits.frames_per_second", "1000")]).await;
    let mut ada = one.hello(&in_rooms("ada"), json!({})).await;
    let scans = || redis.command("info commandstats").lines().find(|line| line.contains("hscan")).map(String::from);
    // A node that has just started reconciles, and reads its roster.
    until("a read scans nothing", async || {
        let before = scans();
        for round in 0..20 {
            let available = round % 2;
            ada.ask(json!({"type": "status", "status": if available == 1 { "available" } else { "busy" }})).await;
            assert_eq!(other.get("/v1/counts?department=support").await["available"], available);
            assert_eq!(other.items("/v1/online?available=true").await.len(), available);
            ada.ask(join(round)).await;
            assert_eq!(metas(&other).await, json!([["ada", round]]));
            ada.ask(json!({"type": "leave", "room": "ticket"})).await;
            assert_eq!(other.items("/v1/rooms").await.len(), 0);
        }
        scans() == before
    })
    .await;
}

#[tokio::test]
async fn meta_reaches_other_nodes_while_the_database_is_away_and_is_no_backlog() {
    let Some((redis, mut database)) = services() else { return };
    let settings = [("limits.backlog", "64 KiB"), ("limits.frames_per_second", "1000")];
    let [one, other] = nodes(&redis.url(), &database, &settings).await;
    let (mut ada, mut watcher) = (one.hello(&in_rooms("ada"), json!({})).await, other.hello(API_KEY, json!({})).await);
    ada.ask(join("first")).await;
    watcher.watch(json!({"room": "ticket"})).await;
    assert_eq!(watcher.roster()["ada"]["meta"], "first");
    database.service.stop();
    for round in 0..200 {
        assert_eq!(ada.ask(join(round)).await["type"], "ok");
    }
    watcher.until(|watcher| watcher.roster()["ada"]["meta"] == 199).await;
    a_lease_passes().await;
    // At most her coming online, and her entering the room.
    assert!(one.metric("queue_depth").await <= 2);
    let _bob = one.connect("bob").await;
}

#[tokio::test]
async fn watchers_follow_meta_that_redis_has_rolled_back() {
    let Some((redis, database)) = services() else { return };
    let [one, other] = nodes(&redis.url(), &database, &[("presence.http_timeout", "10m")]).await;
    let (credential, mut watcher) = (in_rooms("ada"), other.hello(API_KEY, json!({})).await);
    watcher.watch(json!({"room": "ticket"})).await;
    let beat = json!({"rooms": {"ticket": "typing"}});
    assert_eq!(one.call("POST", "/v1/heartbeat", Some(&credential), Some(beat)).await.status, 200);
    watcher.until(|watcher| watcher.roster().get("ada").is_some_and(|ada| ada["meta"] == "typing")).await;
    one.written().await;
    redis.command("flushall");
    watcher.until(|watcher| watcher.roster().get("ada").is_some_and(|ada| ada["meta"].is_null())).await;
}

#[tokio::test]
async fn the_latest_meta_of_sockets_outlasts_an_empty_redis_and_goes_with_their_sessions() {
    let Some((redis, database)) = services() else { return };
    let [one, other] = nodes(&redis.url(), &database, &[]).await;
    let mut tabs = Vec::new();
    for node in [&one, &one, &other] {
        tabs.push(node.hello(&in_rooms("ada"), json!({})).await);
    }
    for tab in [2, 1, 0] {
        tabs[tab].ask(join(tab)).await;
        // Orders are kept to the millisecond, by two nodes' clocks.
        tokio::time::sleep(std::time::Duration::from_millis(250)).await;
    }
    one.written().await;
    redis.command("flushall");
    let key = || redis.command("keys *:meta:*");
    until("all are back", async || !key().is_empty() && redis.send(&["hlen", &key()]) == "3").await;
    until_online(&other, 1).await;
    other.until_ready().await;
    assert_eq!(metas(&other).await, json!([["ada", 0]]));
    join_all(tabs.into_iter().map(Socket::bye)).await;
    until("it is gone", async || redis.command("keys *:meta:*").is_empty()).await;
}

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
    one.written().await;
    database.service.stop();
    for round in 0..200 {
        assert_eq!(ada.ask(join(round)).await["type"], "ok");
    }
    watcher.until(|watcher| watcher.roster()["ada"]["meta"] == 199).await;
    a_lease_passes().await;
    assert_eq!(one.metric("queue_depth").await, 0);
    let _bob = one.connect("bob").await;
}

#[tokio::test]
async fn a_sockets_meta_outlasts_an_empty_redis_and_goes_with_its_session() {
    let Some((redis, database)) = services() else { return };
    let [one, other] = nodes(&redis.url(), &database, &[]).await;
    let mut ada = one.hello(&in_rooms("ada"), json!({})).await;
    ada.ask(join("typing")).await;
    one.written().await;
    redis.command("flushall");
    until("it is back", async || {
        let listed = other.call("GET", "/v1/online?room=ticket", Some(API_KEY), None).await;
        listed.json["items"][0]["meta"] == "typing"
    })
    .await;
    ada.bye().await;
    until("it is gone", async || redis.command("keys *:meta:*").is_empty()).await;
}

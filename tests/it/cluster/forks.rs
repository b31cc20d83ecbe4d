//! Redis loses changes that history has, and the records go on without them.

use super::*;
use crate::storage::strings;

async fn visit(node: &Server, path: &str, fields: Value) -> Value {
    let body = merged(json!({"space": "default", "url": "https://shop.example/"}), fields);
    node.ok("POST", &format!("/v1/visit{path}"), Some(body)).await
}

async fn visits(node: &Server) -> Vec<Value> {
    node.items(&format!("/v1/visitors/visits?{EVER}")).await
}

/// With the node that made the lost changes gone and the database away, nothing can tell `b` that its records are old.
async fn forks_are_mended(redis: Option<Redis>, database: Option<Database>) {
    let Some((mut redis, mut database)) = redis.zip(database) else { return };
    let settings = [LONG_GRACE, ("visitors.filter_bots", "false"), ("visitors.grace", "200ms")];
    let [mut a, b] = nodes(&redis.url(), &database, &settings).await;
    a.put("/v1/spaces/default", json!({"visitors": {"enabled": true}})).await;
    // Until a new node has compared Redis with history, its own life is no evidence that anyone was there.
    let (db, new_nodes) = (b.database().await, "SELECT id FROM nodes WHERE watched_until = 0");
    b.written().await;
    until("both have compared", async || strings(&db, new_nodes).await.is_empty()).await;
    let (returns, mut stays) = (a.connect("returns").await, a.connect("stays").await);
    let view = visit(&a, "", json!({})).await;
    assert_eq!(redis.command("save"), "OK");

    returns.bye().await;
    stays.ask(json!({"type": "status", "status": "break"})).await;
    let _goes = a.connect("goes").await;
    visit(&a, "/leave", view.clone()).await;
    let (first, lost) = (b.ended("returns").await.remove(0), open_period(&b, "goes").await);
    until("her break is stored", async || b.history("spans", "stays").await.len() == 2).await;
    until("the visit has ended", async || visits(&b).await.pop().is_some_and(|visit| visit["ended_at"].is_string()))
        .await;
    a_lease_passes().await;
    a.stop("KILL").await;
    redis.service.stop();
    database.service.stop();
    redis.launch();
    until_online(&b, 2).await;

    let returned = b.connect("returns").await;
    let _stays = b.hello(&token("stays", json!({})), json!({"session": stays.welcome["session"]})).await;
    b.put("/v1/users/goes/status", json!({"status": "busy"})).await;
    visit(&b, "", json!({"visitor": view["visitor"]})).await;
    let back_at = now_ms();
    database.launch();
    b.until_ready().await;

    until("her return is a period", async || b.history("periods", "returns").await.len() == 2).await;
    let since = b.history("sessions", "returns").await.remove(1)["started_at"].clone();
    assert_eq!(b.presence("returns").await["since"], since);
    returned.bye().await;
    let [before, after] = &b.ended("returns").await[..] else { panic!("not two periods") };
    assert_eq!((before, &after["started_at"]), (&first, &since));
    assert_eq!(length_ms(&after["online_seconds"]), time_ms(&after["ended_at"]) - time_ms(&since));

    until("her break ends in history as it has in Redis", async || b.history("spans", "stays").await.len() == 3).await;
    assert_eq!(b.history("spans", "stays").await[2]["status"], b.presence("stays").await["status"]);
    assert_eq!(b.history("periods", "stays").await.len(), 1);

    let [gone] = &b.ended("goes").await[..] else { panic!("not one period") };
    assert_eq!((&gone["id"], &gone["end_reason"]), (&lost["id"], &json!("server_lost")));
    assert!((time_ms(&lost["started_at"]) + LEASE_MS / 2..back_at).contains(&time_ms(&gone["ended_at"])), "{gone}");
    assert_eq!(b.items("/v1/events?user=goes&type=user.offline").await.len(), 1);

    until(
        "the second view is in an open visit",
        async || matches!(&visits(&b).await[..], [_, second] if second["ended_at"].is_null() && second["views"] == 1),
    )
    .await;
    assert!(b.run(&["verify"]).await.status.success());
}

#[tokio::test]
async fn forks_are_mended_on_postgres() {
    forks_are_mended(Redis::start(), Database::postgres()).await;
}

#[tokio::test]
async fn forks_are_mended_on_mysql() {
    forks_are_mended(Redis::start(), Database::mariadb()).await;
}

//! Timed keys, messages and notices between nodes.

use super::*;
use crate::{
    notices::beat,
    rooms::{enter, messages_until, send, until_meta, update, watcher},
    services::redis,
};

#[tokio::test]
async fn messages_notices_and_timed_keys_cross_nodes_on_redis_cluster() {
    let Some((masters, database)) = redis::cluster().zip(Database::postgres()) else { return };
    let rate = [("limits.changes_at_once", "6"), ("limits.changes_per_minute", "1")];
    let settings = [&rate[..], &[("redis.mode", "cluster"), ("presence.grace", "10m")]].concat();
    let [mut a, b] = nodes(&masters[0].url(), &database, &settings).await;
    let cy = token("cy", json!({}));
    let tab = beat(&a, &cy, &Value::Null).await;
    for text in ["One", "Two"] {
        a.ok("POST", "/v1/notices", Some(json!({"scope": {"users": ["cy"]}, "text": text}))).await;
    }
    let waiting = json!([{"text": "One", "data": null}, {"text": "Two", "data": null}]);
    assert_eq!(beat(&b, &cy, &tab).await["notices"], waiting);
    assert_eq!(beat(&a, &cy, &tab).await["notices"], json!([]));

    // Two sessions, a join and three messages use up Ada's allowance.
    let (mut other_tab, mut bob) = (watcher(&b, "ada", "member").await, watcher(&b, "bob", "member").await);
    let mut ada = enter(&a, "ada", json!({"kept": 1})).await;
    ada.ask(send(json!(1))).await;
    ada.ask(send(json!(2))).await;
    messages_until(&mut bob, json!(2)).await;
    other_tab.ask(send(json!(3))).await;
    assert_eq!(ada.ask(send(json!(4))).await["code"], "limit");
    assert_eq!(messages_until(&mut bob, json!(3)).await, json!([1, 2, 3]));

    // The node that set the keys is not needed to remove them.
    ada.ask(update(json!({"at": 1}), Some(3_600_000))).await;
    ada.ask(update(json!({"typing": true}), Some(1500))).await;
    until_meta(&mut bob, "ada", json!({"kept": 1, "at": 1, "typing": true})).await;
    a.stop("KILL").await;
    until_meta(&mut bob, "ada", json!({"kept": 1})).await;
}

#[tokio::test]
async fn a_message_is_refused_while_redis_is_away_and_never_arrives() {
    let Some(mut redis) = Redis::start() else { return };
    let node = lone_node(&redis, &[LONG_GRACE]).await;
    let (mut ada, mut bob) = (enter(&node, "ada", Value::Null).await, watcher(&node, "bob", "member").await);
    redis.service.stop();
    node.until_fault("Redis").await;
    assert_eq!(ada.ask(send(json!("late"))).await["code"], "unavailable");
    redis.launch();
    node.until_ready().await;
    assert_eq!(ada.ask(send(json!("fresh"))).await["type"], "ok");
    assert_eq!(messages_until(&mut bob, json!("fresh")).await, json!(["fresh"]));
}

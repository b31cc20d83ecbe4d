//! Keys with scopes. What each scope allows is in `roles.rs`.

use sea_orm::{ConnectionTrait, Statement};

use super::me;
use crate::{
    services::{database::Database, redis::Redis},
    support::*,
};

#[tokio::test]
async fn a_key_is_shown_once_stays_in_its_space_and_outlives_a_restart() {
    let mut server = Server::start(&[]).await;
    let body = json!({"name": "Payroll", "scopes": ["history:read", "presence:read"]});
    let made = server.ok("POST", "/v1/keys?space=ac_me%2F%C3%A9", Some(body)).await;
    let (key, list) = (made["key"].as_str().unwrap(), "/v1/keys?space=ac_me%2F%C3%A9");
    assert_eq!(
        fields(&server.items(list).await, "id name last_used_at key"),
        json!([[made["id"], "Payroll", null, null]])
    );
    assert_eq!(
        fields(&[me(&server, key).await.json], "space role scopes"),
        json!([["ac_me/é", null, ["presence:read", "history:read"]]])
    );
    assert_eq!(server.call("GET", "/v1/online?space=default", Some(key), None).await.status, 403);
    // The same secret, with the name of a space that exists.
    assert_eq!(me(&server, &format!("{}_ZGVmYXVsdA", &key[..44])).await.status, 401);
    assert!(server.items("/v1/keys").await.is_empty());

    server.stop("TERM").await;
    server.launch().await;
    let used_at = time_ms(&server.items(list).await[0]["last_used_at"]);
    assert!(used_at % 60_000 == 0 && now_ms() - used_at < 180_000);
    assert_eq!(me(&server, key).await.status, 200);
    let db = server.database().await;
    let stored =
        db.query_one_raw(Statement::from_string(db.get_database_backend(), "SELECT hash FROM access_keys")).await;
    let elsewhere = [
        stored.unwrap().unwrap().try_get_by_index(0).unwrap(),
        server.log(),
        server.get("/v1/audit?space=ac_me%2F%C3%A9").await.to_string(),
    ];
    assert!(elsewhere.iter().all(|text: &String| !text.contains(&key[4..44])));

    server.ok("DELETE", "/v1/spaces/ac_me%2F%C3%A9?erase=true", None).await;
    assert_eq!(me(&server, key).await.status, 401);
}

#[tokio::test]
async fn a_key_needs_a_name_and_scopes_and_ends_at_its_expiry() {
    let server = Server::start(&[]).await;
    let body = |more| Some(merged(json!({"name": "Wall", "scopes": ["presence:read"]}), more));
    for (bad, field) in [
        (json!({"name": " "}), "name"),
        (json!({"scopes": []}), "scopes"),
        (json!({"scopes": ["admin"]}), "scopes[0]"),
        (json!({"expires_at": "2020-01-01T00:00:00Z"}), "expires_at"),
        (json!({"expires": "2099-01-01T00:00:00Z"}), "expires"),
    ] {
        let refused = server.call("POST", "/v1/keys", Some(API_KEY), body(bad)).await;
        assert_eq!((refused.status, &refused.json["field"]), (422, &json!(field)));
    }
    let made = server.ok("POST", "/v1/keys", body(json!({"expires_at": stamp(now_ms() + 5000)}))).await;
    let key = made["key"].as_str().unwrap();
    assert_eq!(server.hello(key, json!({})).await.expect("closed").await["code"], 4401);
    until("the key is refused", async || me(&server, key).await.json["code"] == "token_expired").await;
}

#[tokio::test]
async fn a_revoked_key_is_refused_on_every_node_and_loses_its_sockets_and_streams() {
    let (Some(redis), Some(postgres)) = (Redis::start(), Database::postgres()) else { return };
    let shared = [
        ("redis.url", &*redis.url()),
        ("database.url", &postgres.fresh_url()),
        ("presence.heartbeat", "10m"),
        ("presence.timeout", "1h"),
        ("presence.http_timeout", "1h"),
    ];
    let (one, other) = tokio::join!(Server::start(&shared), Server::start(&shared));
    let scopes = json!(["presence:read", "history:read"]);
    let ((id, key), (_, spared)) = (one.make_key(scopes.clone()).await, one.make_key(scopes).await);
    let (mut socket, mut kept) = (other.hello(&key, json!({})).await, other.hello(&spared, json!({})).await);
    let stream = other.request("GET", "/v1/stream").bearer_auth(&key).send().await.unwrap();
    let poll = tokio::spawn(Answer::to(other.request("GET", "/v1/events?after=latest&wait=2m").bearer_auth(&key)));

    one.ok("DELETE", &format!("/v1/keys/{id}"), None).await;
    assert_eq!([me(&other, &key).await.status, me(&one, &key).await.status], [401, 401]);
    assert_eq!(socket.next().await["code"], 4401);
    tokio::time::timeout(PATIENCE, stream.bytes()).await.unwrap().unwrap();
    assert_eq!(tokio::time::timeout(PATIENCE, poll).await.unwrap().unwrap().status, 401);
    assert_eq!(kept.ask(json!({"type": "ping"})).await["type"], "pong");
}

use std::time::Duration;

use super::desk;
use crate::support::*;

#[tokio::test]
async fn the_least_loaded_agent_who_qualifies_gets_the_work() {
    let (server, _tabs) = desk().await;
    for (more, user) in [
        (json!({}), json!("ada")),
        (json!({}), json!("bob")),
        (json!({"prefer": "bob"}), json!("bob")),
        (json!({"prefer": "bob", "skills": ["de", "billing"]}), json!("ada")),
        (json!({"department": "support"}), json!("ada")),
        (json!({"exclude": ["bob"]}), json!("ada")),
        (json!({"skills": ["de", "fr"]}), Value::Null),
    ] {
        assert_eq!(server.assign("chat", more.clone()).await.json["user"], user, "{more}");
        server.step(API_KEY, "chat", "").await;
    }
    let answers = assign_at_once(&[&server], (0..20).map(|id| format!("chat-{}", id / 2))).await;
    let count = |status| answers.iter().filter(|answer| answer.status == status).count();
    assert_eq!([201, 200, 409].map(count), [3, 3, 14]);
    assert_eq!(
        fields(&server.items("/v1/online").await, "available load"),
        json!([[true, {"chat": 2}], [true, {"chat": 1}]])
    );
    assert_eq!(
        [server.available("channel=chat").await, server.available("channel=mail&skills=de").await],
        [json!([]), json!(["ada"])]
    );

    server.put("/v1/alerts/full", json!({"kind": "coverage", "below": 1, "channel": "chat"})).await;
    until("the alert fires", async || server.items("/v1/events?type=alert.fired").await.len() == 1).await;
    server.put("/v1/spaces/default", json!({"capacity": {"chat": 2}})).await;
    assert_eq!(server.available("channel=chat").await, json!(["bob"]));
}

#[tokio::test]
async fn those_who_wait_are_served_in_order_and_one_who_hung_up_gets_nobody() {
    let server = Server::start(&[]).await;
    let ask = |id: &str, more| {
        let body = merged(json!({"id": id, "channel": "chat"}), more);
        server.request("POST", "/v1/assignments?wait=60s").bearer_auth(API_KEY).json(&body)
    };
    let mut waiting = Vec::new();
    for (id, more) in [("picky", json!({"skills": ["fr"]})), ("first", json!({})), ("second", json!({}))] {
        waiting.push(tokio::spawn(Answer::to(ask(id, more))));
        // This also leaves time for the request before it to arrive.
        assert!(ask("gone", json!({})).timeout(Duration::from_millis(500)).send().await.is_err());
    }
    let _ada = server.connect("ada").await;
    for id in ["first", "second"] {
        assert_eq!(fields(&[waiting.remove(1).await.unwrap().json], "id user"), json!([[id, "ada"]]));
        server.step(API_KEY, id, "").await;
    }
    server.upload("users", "id,skills\nada,\"fr, de\"").await;
    assert_eq!(waiting.remove(0).await.unwrap().status, 201);
    assert_eq!(fields(&server.items("/v1/assignments").await, "id"), json!([["first"], ["second"], ["picky"]]));
    let body = Some(json!({"id": "late", "channel": "chat"}));
    assert_eq!(
        server.call("POST", "/v1/assignments?wait=50ms", Some(API_KEY), body).await.json["code"],
        "nobody_available"
    );
}

#[tokio::test]
async fn bad_requests_name_their_field() {
    let (server, _tabs) = desk().await;
    for (field, value) in
        [("channel", json!(" ")), ("skills", json!("de")), ("accept_within_seconds", json!(0)), ("wait", json!("1s"))]
    {
        assert_eq!(
            fields(&[server.assign("a", json!({field: value})).await.json], "status field"),
            json!([[422, field]])
        );
    }
    for body in [json!({"capacity": {"chat": -1}}), json!({"capacity": {"chat": 1001}}), json!({"skills": ["de,fr"]})] {
        assert_eq!(server.call("PUT", "/v1/users/ada", Some(API_KEY), Some(body)).await.status, 422);
    }
    let exported = server.call("GET", "/v1/users?format=csv", Some(API_KEY), None).await.bytes;
    assert_eq!(server.upload("users", exported).await.json["unchanged_rows"], 2);
}

//! Notices, on sockets and in heartbeats.

use crate::support::*;

/// Continues the connection of `welcome`, or starts a session if that is null.
pub async fn beat(node: &Server, token: &str, welcome: &Value) -> Value {
    let body = json!({"session": welcome["session"], "connection": welcome["connection"]});
    node.call("POST", "/v1/heartbeat", Some(token), Some(body)).await.json
}

async fn notify(server: &Server, data: Value) -> Answer {
    let notice = json!({"scope": {"all": true}, "text": "Hello", "data": data});
    server.call("POST", "/v1/notices", Some(API_KEY), Some(notice)).await
}

fn data_in(answer: &Value) -> Value {
    answer["notices"].as_array().unwrap().iter().map(|notice| notice["data"].clone()).collect()
}

#[tokio::test]
async fn a_notice_reaches_exactly_its_scope() {
    let server = Server::start(&[]).await;
    let mut ada = server.hello(&token("ada", json!({"department": "support"})), json!({})).await;
    let mut bob = server.hello(&token("bob", json!({"rooms": ["ticket:7"]})), json!({})).await;
    bob.ask(json!({"type": "join", "room": "ticket:7"})).await;
    let cy = token("cy", json!({"department": "support"}));
    let tab = beat(&server, &cy, &Value::Null).await;
    let notices = [
        ("acme", json!({"all": true})),
        ("default", json!({"users": ["ada"]})),
        ("default", json!({"department": "support"})),
        ("default", json!({"room": "ticket:7"})),
        ("default", json!({"all": true})),
    ];
    let mut reached = Vec::new();
    for (number, (space, scope)) in notices.into_iter().enumerate() {
        let notice = json!({"scope": scope, "text": "Hello", "data": number});
        let sent = server.call("POST", &format!("/v1/notices?space={space}"), Some(API_KEY), Some(notice)).await;
        reached.push(sent.headers["rollcall-reached"].clone());
    }
    assert_eq!(reached, ["0", "1", "2", "1", "3"]);
    for (socket, numbers) in [(&mut ada, &[1, 2, 4][..]), (&mut bob, &[3, 4])] {
        for number in numbers {
            assert_eq!(socket.next().await, json!({"type": "notice", "text": "Hello", "data": number}));
        }
    }
    let waiting = json!([{"text": "Hello", "data": 2}, {"text": "Hello", "data": 4}]);
    assert_eq!(beat(&server, &cy, &tab).await["notices"], waiting);
}

#[tokio::test]
async fn each_http_session_gets_its_latest_notices_once_even_if_it_moves_to_a_socket() {
    let (server, ada) = (Server::start(&[]).await, token("ada", json!({})));
    let (first, second) = (beat(&server, &ada, &Value::Null).await, beat(&server, &ada, &Value::Null).await);
    for number in 0..33 {
        notify(&server, number.into()).await;
    }
    assert_eq!(data_in(&beat(&server, &ada, &Value::Null).await), json!([]), "a later session gets none");
    assert_eq!(data_in(&beat(&server, &ada, &first).await), Value::from_iter(1..33));
    assert_eq!(data_in(&beat(&server, &ada, &first).await), json!([]));

    let mut socket = server.hello(&ada, json!({"session": second["session"]})).await;
    notify(&server, 33.into()).await;
    for number in 1..34 {
        assert_eq!(socket.next().await, json!({"type": "notice", "text": "Hello", "data": number}));
    }
}

#[tokio::test]
async fn too_many_waiting_notices_are_refused_before_anyone_gets_them() {
    let server = Server::start(&[("limits.frame", "256 KiB")]).await;
    beat(&server, &token("ada", json!({})), &Value::Null).await;
    let large = Value::from("x".repeat(250_000));
    for _ in 0..67 {
        assert_eq!(notify(&server, large.clone()).await.status, 204);
    }
    let mut bob = server.connect("bob").await;
    let refusal = notify(&server, large).await;
    assert_eq!((refusal.status, &refusal.json["code"]), (429, &json!("over_limit")));
    notify(&server, "small".into()).await;
    assert_eq!(bob.next().await["data"], "small");
}

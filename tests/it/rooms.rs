//! What people do together in a room: merged and timed `meta`, a `meta` for each tab, and messages.

use crate::support::*;

const ROOM: &str = "board";
const LONG_GRACE: (&str, &str) = ("presence.grace", "10m");
const AN_HOUR_MS: u64 = 3_600_000;

fn granted(user: &str, role: &str) -> String {
    token(user, json!({"role": role, "rooms": [ROOM]}))
}

pub async fn enter(node: &Server, user: &str, meta: Value) -> Socket {
    let mut socket = node.hello(&granted(user, "member"), json!({})).await;
    assert_eq!(socket.ask(json!({"type": "join", "room": ROOM, "meta": meta})).await["type"], "ok");
    socket
}

pub async fn watcher(node: &Server, user: &str, role: &str) -> Socket {
    let mut socket = node.hello(&granted(user, role), json!({})).await;
    socket.ask(json!({"type": "watch", "id": "w", "scope": {"room": ROOM}, "fields": ["meta", "sessions"]})).await;
    socket
}

pub fn update(meta: Value, ttl_ms: Option<u64>) -> Value {
    json!({"type": "update", "room": ROOM, "meta": meta, "ttl_ms": ttl_ms})
}

pub fn send(data: Value) -> Value {
    json!({"type": "send", "room": ROOM, "data": data})
}

pub async fn until_meta(watcher: &mut Socket, user: &str, meta: Value) {
    watcher.until(|watcher| watcher.roster().get(user).is_some_and(|entry| entry["meta"] == meta)).await;
}

/// The `data` of each message so far, once the one with `last` has come.
pub async fn messages_until(watcher: &mut Socket, last: Value) -> Value {
    watcher.until(|watcher| watcher.frames.iter().any(|frame| frame["data"] == last)).await;
    watcher.frames.iter().filter(|frame| frame["type"] == "message").map(|frame| frame["data"].clone()).collect()
}

async fn listed_meta(server: &Server) -> Value {
    server.items(&format!("/v1/online?room={ROOM}&user=ada")).await[0]["meta"].clone()
}

#[tokio::test]
async fn update_merges_keys_and_join_replaces_them() {
    let server = Server::start(&[LONG_GRACE]).await;
    let mut ada = enter(&server, "ada", json!("not an object")).await;
    let steps = [
        (
            update(json!({"colour": "red", "at": {"x": 1, "y": 1}}), None),
            json!({"colour": "red", "at": {"x": 1, "y": 1}}),
        ),
        (update(json!({"at": {"x": 2}, "absent": null}), None), json!({"colour": "red", "at": {"x": 2}})),
        (update(json!({"at": null}), None), json!({"colour": "red"})),
        (update(json!([]), None), json!({"colour": "red"})),
        (json!({"type": "join", "room": ROOM, "meta": {"page": 1}}), json!({"page": 1})),
    ];
    for (frame, expected) in steps {
        assert_eq!(ada.ask(frame.clone()).await["type"], "ok");
        assert_eq!(listed_meta(&server).await, expected, "{frame}");
    }

    // A new connection merges into what the last one set.
    let mut back = server.hello(&granted("ada", "member"), json!({"session": ada.welcome["session"]})).await;
    back.ask(update(json!({"note": "n".repeat(600)}), None)).await;
    let refusals = [
        (update(json!({"more": "m".repeat(600)}), None), "limit"),
        (update(json!(1), None), "bad_frame"),
        (update(Value::Null, None), "bad_frame"),
        (update(json!({"page": 2}), Some(0)), "bad_frame"),
        (update(json!({"page": 2}), Some(25 * AN_HOUR_MS)), "bad_frame"),
    ];
    for (frame, code) in refusals {
        assert_eq!(back.ask(frame.clone()).await["code"], code, "{frame}");
    }
    assert_eq!(listed_meta(&server).await, json!({"page": 1, "note": "n".repeat(600)}));
    back.ask(json!({"type": "leave", "room": ROOM})).await;
    assert_eq!(back.ask(update(json!({"page": 2}), None)).await["code"], "bad_frame");
}

#[tokio::test]
async fn timed_keys_go_when_their_time_runs_out_or_their_connection_drops() {
    let server = Server::start(&[LONG_GRACE]).await;
    let (mut ada, mut bob) = (enter(&server, "ada", Value::Null).await, watcher(&server, "bob", "member").await);
    // One key is made lasting, and one is renewed, before the time of the third runs out.
    ada.send(update(json!({"typing": true, "kept": 1, "renewed": 1}), Some(1000)));
    ada.send(update(json!({"kept": 2}), None));
    ada.send(update(json!({"renewed": 2}), Some(AN_HOUR_MS)));
    until_meta(&mut bob, "ada", json!({"typing": true, "kept": 2, "renewed": 2})).await;
    until_meta(&mut bob, "ada", json!({"kept": 2, "renewed": 2})).await;
    ada.ask(update(json!({"kept": 3}), None)).await;
    assert_eq!(listed_meta(&server).await, json!({"kept": 3, "renewed": 2}));

    let session = json!({"session": ada.welcome["session"]});
    drop(ada);
    until_meta(&mut bob, "ada", json!({"kept": 3})).await;
    let mut back = server.hello(&granted("ada", "member"), session).await;
    assert_eq!(listed_meta(&server).await, json!({"kept": 3}));
    back.ask(update(json!({"kept": 4}), None)).await;
    assert_eq!(listed_meta(&server).await, json!({"kept": 4}));
}

#[tokio::test]
async fn a_heartbeat_can_time_keys_too() {
    let server = Server::start(&[LONG_GRACE]).await;
    let (mut bob, ada) = (watcher(&server, "bob", "member").await, granted("ada", "member"));
    let post = async |route: &str, body| server.call("POST", route, Some(&ada), Some(body)).await.json;
    let tab = post("/v1/heartbeat", json!({})).await;
    let ttls = json!({"typing": 300, "at": AN_HOUR_MS, "absent": 1});
    let timed = json!({"rooms": {ROOM: {"typing": true, "at": 1, "kept": 1}}, "expires_in_ms": {ROOM: ttls}});
    post("/v1/heartbeat", merged(tab.clone(), timed)).await;
    until_meta(&mut bob, "ada", json!({"at": 1, "kept": 1})).await;
    post("/v1/leave", tab).await;
    until_meta(&mut bob, "ada", json!({"kept": 1})).await;
}

#[tokio::test]
async fn sessions_lists_each_tab_in_the_room_of_those_who_can_be_seen() {
    let server = Server::start(&[]).await;
    let (first, mut second) = (enter(&server, "ada", json!({"x": 1})).await, enter(&server, "ada", Value::Null).await);
    let _elsewhere = server.connect("ada").await;
    let (mut bob, mut lead) = (watcher(&server, "bob", "member").await, watcher(&server, "lea", "supervisor").await);
    second.ask(update(json!({"x": 2}), None)).await;
    until_meta(&mut bob, "ada", json!({"x": 2})).await;
    let tab = |socket: &Socket, x: u8| json!({"id": socket.welcome["session"], "meta": {"x": x}});
    assert_eq!(bob.roster()["ada"]["sessions"], json!([tab(&first, 1), tab(&second, 2)]));
    let all = json!({"type": "watch", "id": "all", "scope": {"users": ["ada"]}, "fields": ["sessions"]});
    assert_eq!(second.ask(all).await["users"][0]["sessions"], 3, "outside a room it is still a number");

    second.ask(json!({"type": "status", "status": "invisible"})).await;
    assert_eq!(bob.expect("diff").await["users"], json!([{"user": "ada", "sessions": [], "removed": true}]));
    first.bye().await;
    lead.until(|lead| lead.roster()["ada"]["sessions"] == json!([tab(&second, 2)])).await;
    assert!(watcher(&server, "cy", "member").await.roster().is_empty());
}

#[tokio::test]
async fn a_message_reaches_each_other_connection_that_watches_the_room_once() {
    let server = Server::start(&[]).await;
    let (mut ada, mut other_tab) = (watcher(&server, "ada", "member").await, watcher(&server, "ada", "member").await);
    let (mut gus, mut lead) = (watcher(&server, "gus", "guest").await, watcher(&server, "lea", "supervisor").await);
    gus.ask(json!({"type": "watch", "id": "again", "scope": {"room": ROOM}})).await;
    let mut elsewhere = server.hello(API_KEY, json!({"space": "acme"})).await;
    elsewhere.watch(json!({"room": ROOM})).await;

    assert_eq!(ada.ask(send(json!({"emoji": "👍"}))).await["type"], "ok");
    let frame = json!({"type": "message", "room": ROOM, "from": "ada", "data": {"emoji": "👍"}});
    assert_eq!(gus.expect("message").await, frame);
    assert_eq!(ada.ask(send("x".repeat(4095).into())).await["code"], "limit");
    ada.ask(json!({"type": "status", "status": "invisible"})).await;
    ada.ask(send(json!("hidden"))).await;
    let mut bob = enter(&server, "bob", Value::Null).await;
    bob.ask(send(json!("end"))).await;

    let heard = async |socket| messages_until(socket, json!("end")).await;
    assert_eq!(heard(&mut ada).await, json!(["end"]));
    assert_eq!(heard(&mut gus).await, json!([frame["data"], "end"]));
    for socket in [&mut other_tab, &mut lead] {
        assert_eq!(heard(socket).await, json!([frame["data"], "hidden", "end"]));
    }
    let mut stranger = server.hello(&token("cy", json!({"space": "acme", "rooms": [ROOM]})), json!({})).await;
    stranger.ask(send(json!("acme"))).await;
    assert_eq!(messages_until(&mut elsewhere, json!("acme")).await, json!(["acme"]));
}

#[tokio::test]
async fn messages_go_over_http_too_and_share_the_users_rate() {
    let server = Server::start(&[("limits.changes_at_once", "4"), ("limits.changes_per_minute", "1")]).await;
    let (mut bob, ada) = (watcher(&server, "bob", "member").await, granted("ada", "member"));
    let tab = server.call("POST", "/v1/heartbeat", Some(&ada), Some(json!({}))).await.json;
    let path = format!("/v1/stream?watch=room:{ROOM}&connection={}", tab["connection"].as_str().unwrap());
    let mut stream = server.request("GET", &path).bearer_auth(&ada).timeout(PATIENCE).send().await.unwrap();
    let post = async |data: Value| {
        let body = json!({"connection": tab["connection"], "room": ROOM, "data": data});
        server.call("POST", "/v1/send", Some(&ada), Some(body)).await
    };
    assert_eq!(post(json!("by http")).await.status, 204);
    assert_eq!(post("x".repeat(4095).into()).await.json["code"], "too_large");

    // Two sessions and two messages use up the allowance.
    let mut socket = server.hello(&ada, json!({})).await;
    assert_eq!(socket.ask(send(json!("by socket"))).await["type"], "ok");
    assert_eq!(socket.ask(send(json!("too many"))).await["code"], "limit");
    assert_eq!(post(json!("too many")).await.status, 429);
    assert_eq!(messages_until(&mut bob, json!("by socket")).await, json!(["by http", "by socket"]));

    let mut text = String::new();
    while !text.contains("by socket") {
        text += str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
    }
    assert!(!text.contains("by http"), "{text}");
}

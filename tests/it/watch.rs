//! Watches, statuses and rooms.

use futures_util::future::join_all;

use crate::support::*;

fn in_rooms(user: &str) -> String {
    token(user, json!({"rooms": ["ticket:*"]}))
}

fn join(meta: Value) -> Value {
    json!({"type": "join", "room": "ticket:7", "meta": meta})
}

#[tokio::test]
async fn watchers_who_start_amid_churn_end_with_the_true_roster() {
    let server = Server::start(&[]).await;
    let leavers = join_all((0..30).map(async |number| server.connect(&format!("leaver-{number}")).await)).await;
    let watching = leavers.into_iter().map(async |leaver| {
        let mut watcher = server.hello(API_KEY, json!({})).await;
        tokio::join!(leaver.bye(), watcher.watch(json!({"all": true})));
        watcher
    });
    let watchers = join_all(watching).await;
    let _last = server.connect("last").await;
    for mut watcher in watchers {
        watcher.until(|watcher| watcher.roster().into_keys().eq(["last"])).await;
        assert!(watcher.frames[1..].iter().zip(1..).all(|(frame, seq)| frame["seq"] == seq));
    }
}

#[tokio::test]
async fn a_crowd_that_watches_itself_ends_with_everyone_in_the_fields_that_it_named() {
    let server = Server::start(&[]).await;
    let mut crowd = Vec::new();
    for number in 0..100 {
        crowd.push(server.connect(&format!("user-{number}")).await);
        crowd[number].ask(json!({"type": "watch", "id": "all", "scope": {"all": true}, "fields": ["state"]})).await;
    }
    for user in &mut crowd {
        user.until(|user| user.roster().len() == 100).await;
        assert!(user.roster().into_iter().all(|(id, entry)| *entry == json!({"user": id, "state": "active"})));
    }
}

#[tokio::test]
async fn a_change_in_other_fields_sends_nothing_and_an_unknown_field_is_refused() {
    let server = Server::start(&[]).await;
    let (mut ada, mut watcher) = (server.connect("ada").await, server.hello(API_KEY, json!({})).await);
    let watch = |fields| json!({"type": "watch", "id": "w", "scope": {"all": true}, "fields": fields});
    let refusal = watcher.ask(watch(json!(["state", "colour"]))).await;
    assert!(refusal["code"] == "bad_frame" && refusal["detail"].as_str().unwrap().contains("colour"), "{refusal}");
    assert_eq!(server.call("GET", "/v1/stream?fields=colour", Some(API_KEY), None).await.status, 400);
    watcher.ask(watch(json!(["state"]))).await;
    ada.ask(json!({"type": "status", "status": "busy"})).await;
    ada.bye().await;
    assert_eq!(watcher.next().await["users"], json!([{"user": "ada", "state": "offline", "removed": true}]));
}

#[tokio::test]
async fn a_stream_that_stops_reading_is_cut_off_at_the_limit() {
    let server =
        Server::start(&[("limits.unsent", "64 KiB"), ("presence.heartbeat", "1m"), ("presence.timeout", "2m")]).await;
    let stream = server.request("GET", "/v1/stream?watch=room:ticket:7").bearer_auth(API_KEY);
    let _stalled = stream.send().await.unwrap().error_for_status().unwrap();
    let mut typists =
        join_all((0..20).map(async |number| server.hello(&in_rooms(&number.to_string()), json!({})).await)).await;
    let mut reader = server.hello(API_KEY, json!({})).await;
    reader.watch(json!({"room": "ticket:7"})).await;
    let mut round = 0;
    while server.metric("drops_total{bound=\"unsent\"}").await == 0 {
        // Each round is at least 20 KB. Most of what it takes goes into the client's own buffers.
        round += 1;
        assert!(round < 100, "the stream was never closed");
        let meta = json!(format!("{round:1000}"));
        join_all(typists.iter_mut().map(|typist| typist.ask(join(meta.clone())))).await;
        reader.frames.clear();
        reader.until(|reader| reader.roster().values().filter(|entry| entry["meta"] == meta).count() == 20).await;
    }
    until("its place is free", async || server.metric("connections").await == 21).await;
}

#[tokio::test]
async fn watchers_who_stop_reading_are_closed_and_others_go_on() {
    let server =
        Server::start(&[("limits.unsent", "64 KiB"), ("presence.heartbeat", "1m"), ("presence.timeout", "2m")]).await;
    let watch = |id| json!({"type": "watch", "id": id, "scope": {"room": "ticket:7"}});
    let opening = [json!({"type": "hello", "token": API_KEY}), watch(1), watch(2)].map(Wire::text).concat();
    let _stalled = join_all((0..300).map(|_| Wire::open(&server, "/v1/socket", "", &opening))).await;
    let mut typists =
        join_all((0..20).map(async |number| server.hello(&in_rooms(&number.to_string()), json!({})).await)).await;
    let mut reader = server.hello(API_KEY, json!({})).await;
    reader.watch(json!({"room": "ticket:7"})).await;
    let mut round = 0;
    while server.metric("drops_total{bound=\"unsent\"}").await < 300 {
        round += 1;
        assert!(round < 300, "the watchers were never closed");
        let meta = json!(format!("{round:1000}"));
        join_all(typists.iter_mut().map(|typist| typist.ask(join(meta.clone())))).await;
        reader.frames.clear();
        reader.until(|reader| reader.roster().values().filter(|entry| entry["meta"] == meta).count() == 20).await;
    }
    until("their places are free", async || server.metric("connections").await == 21).await;
}

#[tokio::test]
async fn new_text_or_meta_is_one_diff_and_a_user_stays_while_any_tab_does() {
    let server = Server::start(&[]).await;
    let (mut first, mut second) =
        (server.hello(&in_rooms("ada"), json!({})).await, server.hello(&in_rooms("ada"), json!({})).await);
    first.ask(join(json!(1))).await;
    let mut bob = server.hello(&in_rooms("bob"), json!({})).await;
    bob.watch(json!({"room": "ticket:7"})).await;
    let leave = json!({"type": "leave", "room": "ticket:7"});
    let steps = [
        (join(json!(2)), json!([2, null, null])),
        (json!({"type": "status", "status": "available", "text": "Hi"}), json!([2, "Hi", null])),
        (leave.clone(), json!([1, "Hi", null])),
    ];
    let shown =
        |diff: Value| Value::from_iter(["meta", "status_text", "removed"].map(|field| diff["users"][0][field].clone()));
    for (frame, expected) in steps {
        second.ask(frame).await;
        assert_eq!(shown(bob.next().await), expected);
    }
    assert_eq!(
        server.items("/v1/rooms?names=ticket:7,empty").await,
        [json!({"room": "empty", "users": 0}), json!({"room": "ticket:7", "users": 1})]
    );
    first.ask(leave).await;
    assert_eq!(shown(bob.next().await), json!([null, "Hi", true]));
}

#[tokio::test]
async fn a_refresh_takes_away_rooms_watches_and_sight() {
    let server = Server::start(&[]).await;
    let mut hidden = server.connect("bob").await;
    hidden.ask(json!({"type": "status", "status": "invisible"})).await;
    let mut ada = server.hello(&token("ada", json!({"role": "admin"})), json!({})).await;
    ada.ask(join(Value::Null)).await;
    ada.ask(json!({"type": "watch", "id": "room", "scope": {"room": "ticket:7"}})).await;
    let bob = ada.ask(json!({"type": "watch", "id": "bob", "scope": {"users": ["bob"]}})).await;
    assert_eq!(bob["users"][0]["state"], "active");

    ada.frames.clear();
    ada.ask(json!({"type": "refresh", "token": token("ada", json!({}))})).await;
    ada.until(|ada| ada.frames.iter().any(|frame| frame["id"] == "bob" && frame["users"][0]["state"] == "offline"))
        .await;
    assert!(ada.frames.iter().any(|frame| frame["id"] == "room" && frame["code"] == "forbidden"));
    assert_eq!(server.items("/v1/rooms").await.len(), 0);
    ada.ask(json!({"type": "refresh", "token": token("ada", json!({"role": "viewer"}))})).await;
    assert_eq!(server.ended("ada").await.len(), 1);
}

#[tokio::test]
async fn a_department_watch_follows_the_tree() {
    let server = Server::start(&[]).await;
    let _ada = server.hello(&token("ada", json!({"department": "tier-1"})), json!({})).await;
    let mut watcher = server.hello(API_KEY, json!({})).await;
    watcher.watch(json!({"department": "support"})).await;
    for (parent, users) in [(json!("support"), 1), (Value::Null, 0)] {
        server.put("/v1/departments/tier-1", json!({"parent": parent})).await;
        watcher.until(|watcher| watcher.roster().len() == users).await;
        assert_eq!(server.get("/v1/counts?department=support").await["users"], users);
    }
}

#[tokio::test]
async fn an_invisible_user_looks_like_one_who_has_left_in_every_output() {
    let server = Server::start(&[]).await;
    let viewer = token("wall", json!({"role": "viewer", "rooms": ["*"]}));
    let outputs = async || {
        let mut outputs = Vec::new();
        for path in [
            "online",
            "online?room=ticket:7",
            "online?status=invisible",
            "counts",
            "counts?room=ticket:7",
            "rooms",
            "available",
        ] {
            outputs.push(server.call("GET", &format!("/v1/{path}"), Some(&viewer), None).await.json);
        }
        for scope in [json!({"all": true}), json!({"department": "support"}), json!({"room": "ticket:7"})] {
            for counts in [false, true] {
                let mut watcher = server.hello(&viewer, json!({})).await;
                outputs.push(watcher.ask(json!({"type": "watch", "id": "w", "scope": scope, "counts": counts})).await);
            }
        }
        outputs
    };
    let ada = token("ada", json!({"department": "support", "rooms": ["ticket:7"]}));
    server.hello(&ada, json!({})).await.bye().await;
    let when_offline = outputs().await;

    let mut socket = server.hello(&ada, json!({})).await;
    socket.ask(join(json!({}))).await;
    socket.ask(json!({"type": "status", "status": "invisible", "text": "Hiding"})).await;
    assert_eq!(outputs().await, when_offline);
    let truth = server.presence("ada").await;
    let seen = server.call("GET", "/v1/users/ada/presence", Some(&viewer), None).await.json;
    assert_eq!(
        (&truth["state"], &seen["state"], &seen["last_seen"]),
        (&json!("active"), &json!("offline"), &truth["status_since"])
    );
    assert!(
        !seen.to_string().contains("invisible") && seen["status_text"].is_null() && seen["sessions"] == 0,
        "{seen}"
    );
    let beat = server.call("POST", "/v1/heartbeat", Some(&token("bob", json!({}))), Some(json!({}))).await;
    assert_eq!(beat.json["counts"]["by_status"].get("invisible"), None);
}

#[tokio::test]
async fn a_spaces_own_statuses_decide_who_is_available() {
    let server = Server::start(&[]).await;
    let public = async || server.call("GET", "/v1/available?space=default", None, None).await;
    assert_eq!(public().await.status, 401);
    server.put("/v1/spaces/default", json!({"public_availability": true})).await;
    server.put("/v1/statuses/triage", json!({"label": "Triage"})).await;
    let _ada = server.connect("ada").await;
    server.put("/v1/users/ada/status", json!({"status": "triage"})).await;
    assert_eq!(server.connect("ada").await.welcome["status"], "triage");
    assert_eq!(public().await.json, json!({"available": false}));
    assert_eq!(server.put("/v1/statuses/triage", json!({"takes_work": true})).await["label"], "Triage");
    assert_eq!(public().await.json, json!({"available": true}));
    assert_eq!(server.call("GET", "/v1/available?user=ada", None, None).await.status, 401);
    server.ok("DELETE", "/v1/statuses/triage", None).await;
    assert_eq!(server.presence("ada").await["status"], "available");
    assert_eq!(server.call("DELETE", "/v1/statuses/available", Some(API_KEY), None).await.status, 422);
}

#[tokio::test]
async fn a_presence_says_when_a_timed_status_ends_unless_that_would_reveal_an_invisible_user() {
    let server = Server::start(&[]).await;
    let timed = server.put("/v1/users/ada/status", json!({"status": "invisible", "expires_in_seconds": 600})).await;
    assert_eq!(time_ms(&timed["status_until"]) - time_ms(&timed["status_since"]), 600_000);
    let seen = server.call("GET", "/v1/users/ada/presence", Some(&token("bob", json!({}))), None).await;
    assert_eq!(seen.json.get("status_until"), Some(&Value::Null));
    assert!(server.put("/v1/users/ada/status", json!({"status": "busy"})).await["status_until"].is_null());
}

#[tokio::test]
async fn an_invisible_user_sees_themselves_as_they_are() {
    let server = Server::start(&[("presence.grace", "1m")]).await;
    for scope in [json!({"users": ["ada", "bob"]}), json!({"all": true}), json!({"room": "ticket:7"})] {
        server.put("/v1/users/ada/status", json!({"status": "available"})).await;
        let (mut ada, mut bob) =
            (server.hello(&in_rooms("ada"), json!({})).await, server.hello(&in_rooms("bob"), json!({})).await);
        ada.ask(join(json!(1))).await;
        for socket in [&mut ada, &mut bob] {
            socket.watch(scope.clone()).await;
        }
        server.put("/v1/users/ada/status", json!({"status": "invisible"})).await;
        ada.until(|ada| ada.roster()["ada"]["status"] == "invisible").await;
        bob.until(|bob| !bob.roster().contains_key("ada")).await;
        assert!(!json!(bob.frames).to_string().contains("invisible"));
    }
    let get = async |path: &str| server.call("GET", path, Some(&in_rooms("ada")), None).await.json;
    let listed = get("/v1/online?room=ticket:7&user=ada").await["items"][0].clone();
    let own = [get("/v1/users/ada/presence").await, listed];
    assert_eq!(fields(&own, "state status"), json!([["active", "invisible"], ["active", "invisible"]]));
}

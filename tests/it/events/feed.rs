use std::collections::BTreeSet;

use super::{VISIT, feed, hooked, metrics, types};
use crate::support::*;

#[tokio::test]
async fn each_happening_is_told_once_in_order_with_its_data() {
    let server = Server::start(&[("presence.idle_after", "1m")]).await;
    let claims = json!({"department": "support", "rooms": ["ticket"]});
    let mut tab = server.hello(&token("ada", claims), json!({"device": "desk", "idle_ms": 59_500})).await;
    let session = tab.welcome["session"].clone();
    feed(&server, "type=user.idle", 1).await;
    for frame in [
        json!({"type": "activity"}),
        json!({"type": "status", "status": "busy", "text": "写字"}),
        json!({"type": "join", "room": "ticket"}),
        json!({"type": "join", "room": "ticket", "meta": {"typing": true}}),
        json!({"type": "leave", "room": "ticket"}),
    ] {
        tab.ask(frame).await;
    }
    tab.bye().await;
    let period = &server.ended("ada").await[0];
    let ended = json!({"end_reason": "logout", "ended_at": period["ended_at"]});
    let expected = [
        ("session.online", json!({"session": session, "device": "desk"})),
        ("user.online", json!({"period": period["id"]})),
        ("user.idle", json!({})),
        ("user.active", json!({})),
        ("user.status", json!({"status": "busy", "text": "写字", "by": "ada"})),
        ("room.joined", json!({"room": "ticket"})),
        ("room.left", json!({"room": "ticket"})),
        ("session.offline", merged(ended.clone(), json!({"session": session}))),
        ("user.offline", merged(ended, json!({"period": period["id"]}))),
    ]
    .map(|(kind, data)| (kind, merged(data, json!({"department": "support", "position": null}))));
    let events = server.items("/v1/events?limit=2").await;
    assert_eq!(
        Vec::from_iter(types(&events).into_iter().zip(events.iter().map(|event| event["data"].clone()))),
        expected
    );
    assert_eq!((&events[1]["at"], &events[1]["space"]), (&period["started_at"], &json!("default")));
    assert!(events.is_sorted_by_key(|event| event["version"].as_i64()));
    assert_eq!(BTreeSet::from_iter(events.iter().map(|event| event["id"].as_str())).len(), events.len());
    let rest = server.get(&format!("/v1/events?after={}", events[6]["cursor"].as_str().unwrap())).await;
    assert_eq!(rest["items"], json!(events[7..]));
}

#[tokio::test]
async fn a_waiting_reader_gets_the_next_event_that_it_wants_or_is_let_go() {
    let mut server = Server::start(&[]).await;
    let empty = server.get("/v1/events?wait=50ms").await;
    assert_eq!(empty["items"], json!([]));
    let path = format!("/v1/events?user=bob&wait=25s&after={}", empty["next"].as_str().unwrap());
    let (woken, _tab) = tokio::join!(server.get(&path), async {
        server.connect("ada").await.bye().await;
        feed(&server, "", 4).await;
        server.connect("bob").await
    });
    assert_eq!(types(woken["items"].as_array().unwrap()), VISIT[..2]);
    assert_eq!(server.get("/v1/events?after=latest").await, json!({"items": [], "next": woken["next"]}));

    let waiting = server.request("GET", "/v1/events?user=nobody&wait=2m").bearer_auth(API_KEY);
    let waiting = tokio::spawn(Answer::to(waiting));
    server.get("/v1/events?user=nobody&wait=1s").await;
    assert!(server.stop("TERM").await.success());
    assert_eq!(waiting.await.unwrap().status, 200);
}

#[tokio::test]
async fn a_reader_gets_only_what_their_role_and_space_allow() {
    let server = Server::start(&[]).await;
    server.put("/v1/departments/tier-1", json!({"parent": "support"})).await;
    for (user, claims) in [
        ("ada", json!({"department": "tier-1"})),
        ("hidden", json!({"department": "tier-1"})),
        ("sam", json!({"department": "sales"})),
        ("ada", json!({"department": "tier-1", "space": "other"})),
    ] {
        let mut tab = server.hello(&token(user, claims), json!({})).await;
        tab.ask(json!({"type": "status", "status": if user == "hidden" { "invisible" } else { "busy" }})).await;
        tab.bye().await;
    }
    assert_eq!((feed(&server, "space=other", 5).await.len(), feed(&server, "", 15).await.len()), (5, 15));
    let seen = async |user: &str, role: &str, query: &str| {
        let token = token(user, json!({"role": role, "department": "support"}));
        let page = server.call("GET", &format!("/v1/events?{query}"), Some(&token), None).await.json;
        let users = page["items"].as_array().unwrap().iter().map(|event| event["user"].as_str().unwrap());
        Vec::from_iter(BTreeSet::from_iter(users)).join(" ")
    };
    assert_eq!(seen("ada", "member", "").await, "ada");
    assert_eq!(seen("ada", "member", "department=support").await, "ada");
    assert_eq!(seen("boss", "supervisor", "").await, "ada hidden");
    assert_eq!(seen("boss", "supervisor", "department=sales").await, "");
    assert_eq!(seen("root", "admin", "").await, "ada hidden sam");
    assert_eq!(seen("root", "admin", "department=sales").await, "sam");
}

#[tokio::test]
async fn a_bad_question_is_refused_with_its_cause() {
    let server = Server::start(&[]).await;
    for query in ["after=abc", "after=-1", "after=9000000000000000000", "wait=soon", "wait=1h", "type=user", "limit=0"]
    {
        let answer = server.call("GET", &format!("/v1/events?{query}"), Some(API_KEY), None).await;
        let cause = query.split('=').next().unwrap();
        assert!(
            answer.status == 400 && answer.json["detail"].as_str().unwrap().starts_with(cause),
            "{query}: {}",
            answer.json
        );
    }
}

#[tokio::test]
async fn a_cursor_that_retention_has_overtaken_is_gone_and_any_other_goes_on() {
    let stalled = Receiver::start(500).await;
    let mut server = hooked(Server::new(&[]), &[(&stalled, "name = 'stalled'")]);
    server.launch().await;
    server.connect("ada").await.bye().await;
    let events = feed(&server, "", 4).await;
    server.stop("TERM").await;
    server.settings.insert("retention.events".into(), "1s".into());
    server.launch().await;
    until("they expire", async || server.get("/v1/events").await["items"] == json!([])).await;
    until("the webhook's loss shows", async || metrics(&server).await.contains("outcome=\"expired\"")).await;
    let after = |event: &Value| format!("/v1/events?wait=20s&after={}", event["cursor"].as_str().unwrap());
    assert_eq!(server.call("GET", &after(&events[2]), Some(API_KEY), None).await.status, 410);
    let rest = after(&events[3]);
    let (later, _tab) = tokio::join!(server.get(&rest), server.connect("bob"));
    assert_eq!(later["items"][0]["user"], "bob");
}

#[tokio::test]
async fn an_erasure_leaves_only_its_own_event_in_the_feed() {
    let server = Server::start(&[]).await;
    for (admin, status) in [("boss", "busy"), ("Boss", "break")] {
        let credential = token(admin, json!({"role": "admin"}));
        server.hello(&credential, json!({})).await.bye().await;
        server.call("PUT", "/v1/users/ada/status", Some(&credential), Some(json!({"status": status}))).await;
    }
    server.ok("DELETE", "/v1/users/boss?erase=true", None).await;
    let events = server.items("/v1/events").await;
    let (erased, events) = events.split_last().unwrap();
    assert_eq!([&erased["type"], &erased["user"]], ["user.erased", "boss"]);
    assert!(events.len() == 6 && !json!(events).to_string().contains("boss"), "{events:?}");
    let setters = events.iter().filter(|event| event["user"] == "ada").map(|event| event["data"]["by"].clone());
    assert_eq!(Value::from_iter(setters), json!([null, "Boss"]));

    server.put("/v1/alerts/cover?space=shop", json!({"kind": "coverage", "below": 1})).await;
    feed(&server, "space=shop", 1).await;
    server.ok("DELETE", "/v1/spaces/shop?erase=true", None).await;
    for list in ["events", "alerts"] {
        assert!(server.items(&format!("/v1/{list}?space=shop")).await.is_empty(), "{list}");
    }
}

#[tokio::test]
async fn the_feed_names_only_rooms_that_the_token_grants() {
    let server = Server::start(&[]).await;
    let mut ada = server.hello(&token("ada", json!({"department": "support", "rooms": ["*"]})), json!({})).await;
    for room in ["hr:1", "hr:2", "ticket:1", "hr:3", "ticket:2", "ticket:3", "hr:4"] {
        ada.ask(json!({"type": "join", "room": room})).await;
    }
    ada.bye().await;
    server.ended("ada").await;
    let sue = token("sue", json!({"role": "supervisor", "department": "support", "rooms": ["ticket:*"]}));
    let (mut pages, mut after) = (Vec::new(), "0".to_owned());
    for _ in 0..4 {
        let path = format!("/v1/events?type=room.joined,room.left&limit=2&after={after}");
        let page = server.call("GET", &path, Some(&sue), None).await.json;
        pages.push(Value::from_iter(
            page["items"].as_array().unwrap().iter().map(|event| event["data"]["room"].clone()),
        ));
        after = page["next"].as_str().unwrap().to_owned();
    }
    assert_eq!(json!(pages), json!([["ticket:1", "ticket:2"], ["ticket:3", "ticket:1"], ["ticket:2", "ticket:3"], []]));
}

#[tokio::test]
async fn a_wait_for_events_ends_with_its_token() {
    let server = Server::start(&[]).await;
    // With the leeway of five seconds, it lasts another two.
    let brief = token("ada", json!({"exp": (now_ms() - 3000) as f64 / 1000.0}));
    let waited = tokio::time::timeout(PATIENCE, server.call("GET", "/v1/events?wait=2m", Some(&brief), None)).await;
    assert_eq!(waited.unwrap().json["items"], json!([]));
}

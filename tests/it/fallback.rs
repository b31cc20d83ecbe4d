//! Heartbeats, beacons and the event stream.

use crate::support::*;

/// Posts as a beacon does, naming the session and connection of `welcome`.
async fn post(server: &Server, route: &str, welcome: &Value, more: Value) -> Answer {
    let token = token("ada", json!({"rooms": ["ticket:*"]}));
    let body =
        merged(json!({"token": token, "session": welcome["session"], "connection": welcome["connection"]}), more);
    let request = server.request("POST", &format!("/v1/{route}")).header("content-type", "text/plain");
    Answer::to(request.bearer_auth("the field wins").body(body.to_string())).await
}

async fn beat(server: &Server, welcome: &Value) -> Answer {
    post(server, "heartbeat", welcome, json!({})).await
}

#[tokio::test]
async fn one_session_moves_between_socket_and_http() {
    let server = Server::start(&[]).await;
    let mut socket = server.hello(&token("ada", json!({"rooms": ["ticket:7"]})), json!({})).await;
    socket.ask(json!({"type": "join", "room": "ticket:7", "meta": 1})).await;
    let session = json!({"session": socket.welcome["session"]});
    let http = beat(&server, &session).await.json;
    assert_eq!((&http["session"], &http["counts"]["users"]), (&session["session"], &json!(1)));
    assert_eq!(socket.expect("closed").await["code"], 4409);
    assert_eq!(beat(&server, &http).await.json["connection"], http["connection"]);

    let back = server.hello(&token("ada", json!({"rooms": ["ticket:7"]})), session).await;
    assert_eq!(beat(&server, &http).await.status, 409);
    assert_eq!(post(&server, "leave", &http, json!({"final": true})).await.status, 204);
    assert_eq!(server.items("/v1/online?room=ticket:7").await[0]["meta"], 1);
    back.bye().await;
    assert_eq!((server.ended("ada").await.len(), server.history("sessions", "ada").await.len()), (1, 1));
}

#[tokio::test]
async fn a_late_heartbeat_does_not_bring_back_one_who_left_or_was_kicked() {
    let server = Server::start(&[("presence.grace", "200ms")]).await;
    for (last, reason) in [(false, "closed"), (true, "logout")] {
        let tab = beat(&server, &Value::Null).await.json;
        post(&server, "leave", &tab, json!({"final": last})).await;
        assert_eq!(beat(&server, &tab).await.status, 409);
        server.written().await;
        assert_eq!(server.ended("ada").await.last().unwrap()["end_reason"], reason);
        assert_eq!(beat(&server, &tab).await.status, 409);
    }
    let tab = beat(&server, &Value::Null).await.json;
    server.ok("POST", "/v1/users/ada/disconnect", None).await;
    assert_eq!(beat(&server, &tab).await.status, 403);
}

#[tokio::test]
async fn a_connection_that_timed_out_resumes_and_an_ended_session_starts_anew() {
    for (grace, resumes) in [("1h", true), ("0s", false)] {
        let server = Server::start(&[("presence.http_timeout", "600ms"), ("presence.grace", grace)]).await;
        let tab = beat(&server, &Value::Null).await.json;
        until("it times out", async || server.get("/v1/counts").await["connections"] == 0).await;
        if !resumes {
            let period = &server.ended("ada").await[0];
            assert_eq!((&period["ended_at"], &period["end_reason"]), (&period["started_at"], &json!("timeout")));
        }
        let again = beat(&server, &tab).await;
        assert_eq!((again.status, again.json["session"] == tab["session"]), (200, resumes));
    }
}

#[tokio::test]
async fn a_heartbeat_says_which_rooms_its_session_is_in() {
    let server = Server::start(&[]).await;
    let tab = beat(&server, &Value::Null).await.json;
    let too_many = Value::from_iter((0..65).map(|number| (format!("ticket:{number}"), 0)));
    let cases = [
        (json!({"ticket:1": null, "ticket:2": 2}), 200, 2),
        (Value::Null, 200, 2),
        (json!({"other": null}), 403, 2),
        (json!({"ticket:1": "m".repeat(1024)}), 422, 2),
        (too_many, 422, 2),
        (json!({"ticket:2": 3}), 200, 1),
    ];
    for (rooms, status, left) in cases {
        let answer = post(&server, "heartbeat", &tab, json!({"rooms": rooms})).await;
        assert_eq!((answer.status, server.items("/v1/rooms").await.len()), (status, left), "{rooms}");
    }
}

#[tokio::test]
async fn a_stream_carries_one_watch_and_is_in_no_count() {
    let server = Server::start(&[]).await;
    let path = format!("/v1/stream?watch=users:ada&token={}", token("bob", json!({})));
    let mut stream = server.request("GET", &path).timeout(PATIENCE).send().await.unwrap();
    assert_eq!(
        [&stream.headers()["content-type"], &stream.headers()["x-accel-buffering"]],
        ["text/event-stream", "no"]
    );
    let (_ada, mut text) = (server.connect("ada").await, String::new());
    while !(text.contains("diff") && text.ends_with("\n:\n\n")) {
        text += str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
    }
    let frames = text.lines().filter_map(|line| line.strip_prefix("data: ")?.parse::<Value>().ok());
    let told =
        Value::from_iter(frames.take(2).map(|frame| json!([frame["type"], frame["seq"], frame["users"][0]["state"]])));
    assert_eq!(told, json!([["snapshot", 1, "offline"], ["diff", 2, "active"]]));
    assert_eq!(server.get("/v1/counts").await["connections"], 1);
    drop(stream);
    until("the stream's place is free", async || server.metric("connections").await == 1).await;
}

//! The socket's bytes, bad frames, limits and close codes.

use tokio_tungstenite::tungstenite::Message;

use crate::support::*;

fn hello() -> Value {
    json!({"type": "hello", "token": token("ada", json!({"rooms": ["*"]}))})
}

#[tokio::test]
async fn a_hello_may_follow_the_handshake_at_once_and_in_fragments() {
    let server = Server::start(&[]).await;
    let text = merged(hello(), json!({"device": "é", "ref": 7})).to_string();
    let (first, rest) = text.as_bytes().split_at(text.find('é').unwrap() + 1);
    let frames =
        [Wire::frame(Wire::FIRST_FRAGMENT, first), Wire::frame(Wire::PING, ""), Wire::frame(Wire::LAST_FRAGMENT, rest)];
    let (mut wire, status) = Wire::open(&server, "/v1/socket", "", &frames.concat()).await;
    let welcome = wire.next().await;
    assert_eq!(json!([status, welcome["type"], welcome["ref"]]), json!([101, "welcome", 7]));
    for byte in Wire::text(json!({"type": "ping"})) {
        wire.send(&[byte]).await;
    }
    assert_eq!(wire.next().await["type"], "pong");
}

#[tokio::test]
async fn bad_bytes_close_only_their_own_socket() {
    let server = Server::start(&[]).await;
    let mut bystander = server.connect("bob").await;
    let cases = [
        // Only the header is sent, so the server cannot have waited for the payload.
        (Wire::header(Wire::TEXT, 16 * 1024 + 1), 1009),
        (Wire::header(Wire::TEXT, 1 << 40), 1009),
        ([Wire::frame(Wire::FIRST_FRAGMENT, [b' '; 9000]), Wire::header(Wire::LAST_FRAGMENT, 9000)].concat(), 1009),
        (Wire::frame(Wire::TEXT, [0xff]), 1007),
        (Wire::frame(Wire::LAST_FRAGMENT, "{}"), 1002),
        (vec![Wire::TEXT, 2, b'{', b'}'], 1002),
        (Wire::frame(Wire::TEXT, "hello"), 4400),
        (Wire::text(json!({"type": "ping"})), 4400),
        (Wire::text(json!({"type": "hello"})), 4400),
        (Wire::text(json!({"type": "hello", "token": "nonsense"})), 4401),
    ];
    for (index, (bytes, code)) in cases.into_iter().enumerate() {
        assert_eq!(Wire::open(&server, "/v1/socket", "", &bytes).await.0.close_code().await, code, "case {index}");
    }
    let largest = format!("{:<16384}", hello().to_string());
    let (mut wire, _) = Wire::open(&server, "/v1/socket", "", &Wire::frame(Wire::TEXT, largest)).await;
    assert_eq!(wire.next().await["type"], "welcome");
    assert_eq!(bystander.ask(json!({"type": "ping"})).await["type"], "pong");
}

#[tokio::test]
async fn after_hello_a_bad_frame_gets_an_error_that_names_the_cause() {
    let server = Server::start(&[]).await;
    let mut socket = server.hello(&token("ada", json!({"rooms": ["*"]})), json!({"unknown": 1})).await;
    let cases = [
        (json!({}), "bad_frame", "type"),
        (json!({"type": "dance"}), "bad_frame", "dance"),
        (hello(), "bad_frame", "refresh"),
        (json!({"type": "activity", "idle_ms": -1}), "bad_frame", "idle_ms"),
        (json!({"type": "status", "status": "napping"}), "bad_frame", "napping"),
        (json!({"type": "status", "status": "busy", "expires_in_seconds": 1e300}), "bad_frame", "expires_in_seconds"),
        (json!({"type": "watch", "id": "w", "scope": {"all": true, "room": "a"}}), "bad_frame", "scope"),
        (json!({"type": "watch", "id": "w", "scope": {"users": Vec::from_iter(0..1001)}}), "bad_frame", "1000"),
        (json!({"type": "join", "room": "r".repeat(129)}), "bad_frame", "128"),
        (json!({"type": "join", "room": "a", "meta": "m".repeat(1023)}), "limit", "1024"),
    ];
    for (frame, code, cause) in cases {
        let error = socket.ask(frame).await;
        assert!(error["code"] == code && error["detail"].as_str().unwrap().contains(cause), "{error}");
    }
    for message in [Message::text("[".repeat(9000)), Message::binary(&b"{}"[..])] {
        socket.send_message(message);
        assert_eq!(socket.expect("error").await["code"], "bad_frame");
    }
    assert_eq!(socket.ask(json!({"type": "activity", "idle_ms": 1e300})).await["type"], "ok");
}

#[tokio::test]
async fn watches_and_rooms_are_limited_and_the_socket_stays() {
    let server = Server::start(&[("limits.frames_per_second", "1000")]).await;
    let mut socket = server.hello(&token("ada", json!({"rooms": ["*"]})), json!({})).await;
    let watch: fn(u32) -> Value = |id| json!({"type": "watch", "id": id, "scope": {"users": ["bob"]}});
    for (frame, limit) in [(watch, 32), (|room| json!({"type": "join", "room": room}), 64)] {
        for number in (0..limit).chain([0]) {
            assert_ne!(socket.ask(frame(number)).await["type"], "error");
        }
        assert_eq!(socket.ask(frame(limit)).await["code"], "limit");
    }
    socket.bye().await;
}

#[tokio::test]
async fn a_flood_is_closed_and_a_seconds_worth_is_not() {
    let server = Server::start(&[]).await;
    let pings = |count| Wire::text(json!({"type": "ping"})).repeat(count);
    let (mut wire, _) = Wire::open(&server, "/v1/socket", "", &[Wire::text(hello()), pings(50)].concat()).await;
    for _ in 0..=50 {
        wire.next().await;
    }
    wire.send(&pings(1000)).await;
    assert_eq!(wire.close_code().await, 4429);
}

#[tokio::test]
async fn sessions_and_connections_are_limited() {
    let server = Server::start(&[("limits.sessions_per_user", "1"), ("limits.connections", "2")]).await;
    let ada = server.connect("ada").await;
    assert_eq!(server.refusal(hello()).await, 4429);
    assert_eq!(server.call("POST", "/v1/heartbeat", None, Some(hello())).await.status, 429);
    until("only one is connected", async || server.metric("connections").await == 1).await;

    let _bob = server.connect("bob").await;
    assert_eq!(server.refusal(json!({"type": "hello", "token": API_KEY})).await, 4429);
    assert_eq!(server.call("GET", "/v1/stream", Some(API_KEY), None).await.status, 429);
    ada.close().await;
    until("there is room", async || server.metric("connections").await == 1).await;
    server.connect("ada").await;
}

#[tokio::test]
async fn a_socket_that_says_nothing_is_closed() {
    let server = Server::start(&[("limits.hello_timeout", "100ms")]).await;
    assert_eq!(Socket::open(&server).await.expect("closed").await["code"], 4408);
}

#[tokio::test]
async fn the_handshake_checks_its_path_and_origin() {
    let server = Server::start(&[("server.allowed_origins", "https://app.example")]).await;
    let own = format!("Origin: http://{}\r\n", server.address);
    let cases = [
        ("/v1/socket", "", 101),
        ("/v1/socket", "Origin: https://app.example\r\n", 101),
        ("/v1/socket", &own, 101),
        ("/v1/socket", "Origin: https://app.example.other.example\r\n", 403),
        ("/v1/socket", "Origin: null\r\n", 403),
        ("/v1/socket?token=x", "", 400),
        ("/v1/online", "", 404),
    ];
    for (path, headers, status) in cases {
        assert_eq!(Wire::open(&server, path, headers, &[]).await.1, status, "{path} {headers}");
    }
    // Some HTTP clients offer HTTP/2 in this way on every request.
    let offer = server.request("GET", "/healthz").header("connection", "Upgrade").header("upgrade", "h2c");
    assert_eq!(Answer::to(offer).await.status, 200);
}

//! Frames that are damaged at random, beside a user who must not notice. `ROLLCALL_FUZZ_ROUNDS` runs for longer.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::*;

fn rounds() -> u64 {
    std::env::var("ROLLCALL_FUZZ_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap())
}

fn good_frames() -> [Value; 12] {
    [
        json!({"type": "activity", "idle_ms": 5}),
        json!({"type": "ping", "idle_ms": 5}),
        json!({"type": "status", "status": "break", "text": "Lunch", "expires_in_seconds": 0.01}),
        json!({"type": "watch", "id": "w", "scope": {"all": true}, "counts": true}),
        json!({"type": "watch", "id": "w", "scope": {"users": ["ada", 7]}}),
        json!({"type": "watch", "id": "x", "scope": {"department": "support"}}),
        json!({"type": "watch", "id": "x", "scope": {"room": "ticket:7"}}),
        json!({"type": "unwatch", "id": "w"}),
        json!({"type": "join", "room": "ticket:7", "meta": {"typing": true}}),
        json!({"type": "update", "room": "ticket:7", "meta": {"typing": true}, "ttl_ms": 5}),
        json!({"type": "send", "room": "ticket:7", "data": {"emoji": "👍"}}),
        json!({"type": "leave", "room": "ticket:7"}),
    ]
}

fn odd_value(random: &mut StdRng) -> Value {
    // Two of these, one within the other, are still shallow enough for a `ref` to be read.
    let deep = (0..60).fold(json!(1), |inner, _| json!([inner]));
    let plain = json!([null, true, 0, -1, 0.5, 1e-320, 1e18, 1e308, u64::MAX, i64::MIN, [], {}, [null], {"": {}}]);
    let texts = json!(["", " ", "\0", "\"\\", "\u{feff}\n", "*", "é".repeat(64), "é".repeat(65), "x".repeat(5000)]);
    let words = json!(["hello", "status", "watch", "join", "invisible", {"all": true, "room": "a"}, deep]);
    [plain, texts, words].choose(random).unwrap().as_array().unwrap().choose(random).unwrap().clone()
}

/// Replaces or removes one value, at any depth.
fn damage(value: &mut Value, random: &mut StdRng) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let name = Vec::from_iter(fields.keys()).choose(random).unwrap().to_string();
            match random.random_range(0..5) {
                0 => drop(fields.remove(&name)),
                1 | 2 => fields[&name] = odd_value(random),
                _ => damage(&mut fields[&name], random),
            }
        }
        Value::Array(items) if !items.is_empty() => damage(&mut items[0], random),
        _ => *value = odd_value(random),
    }
}

async fn start() -> (Server, Socket) {
    let server = Server::start(&[("limits.frames_per_second", "100000"), ("presence.heartbeat", "10s")]).await;
    let mut bystander = server.connect("bystander").await;
    bystander.watch(json!({"all": true})).await;
    (server, bystander)
}

async fn nobody_else_is_harmed(server: Server, mut bystander: Socket) {
    until("only the bystander is left", async || server.get("/v1/counts").await["sessions"] == 1).await;
    assert_eq!(bystander.ask(json!({"type": "ping"})).await["type"], "pong");
    assert_eq!(server.history("periods", "bystander").await.len(), 1);
    server.written().await;
    assert!(server.run(&["verify"]).await.status.success());
    assert!(!server.log().contains("panicked") && !server.log().contains("ERROR"), "{}", server.log());
}

#[tokio::test]
async fn a_frame_with_odd_values_is_answered_and_its_socket_stays_open() {
    let (server, bystander) = start().await;
    for seed in 0..rounds() {
        println!("seed {seed}");
        let random = &mut StdRng::seed_from_u64(seed);
        let mut socket = server.hello(&token("ada", json!({"role": "admin"})), json!({})).await;
        for _ in 0..100 {
            let mut frame = good_frames().choose(random).unwrap().clone();
            (0..random.random_range(0..3)).for_each(|_| damage(&mut frame, random));
            let answer = socket.ask(if frame.is_object() { frame.clone() } else { json!({}) }).await;
            assert_ne!(answer["code"], "unavailable", "{frame}");
        }
        socket.bye().await;
    }
    nobody_else_is_harmed(server, bystander).await;
}

#[tokio::test]
async fn a_hello_with_odd_values_or_claims_is_welcomed_or_refused_with_its_code() {
    let (server, bystander) = start().await;
    for seed in 0..rounds() * 10 {
        println!("seed {seed}");
        let random = &mut StdRng::seed_from_u64(seed);
        let mut claims =
            json!({"sub": "ada", "exp": 4e9, "iat": 1, "nbf": 1, "name": "A", "department": "d", "rooms": ["a*"]});
        let mut fields = json!({"session": "s", "device": "Desk", "idle_ms": 5, "observe": false, "space": "default"});
        damage(if random.random() { &mut claims } else { &mut fields }, random);
        let mut socket = Socket::open(&server).await;
        socket.send(merged(json!({"type": "hello", "token": token("ada", claims)}), fields));
        socket.send(json!({"type": "bye"}));
        let code = socket.expect("closed").await["code"].take();
        assert!([1000, 4400, 4401].map(Value::from).contains(&code), "{code}");
    }
    nobody_else_is_harmed(server, bystander).await;
}

#[tokio::test]
async fn damaged_bytes_end_only_their_own_socket() {
    let (server, bystander) = start().await;
    for seed in 0..rounds() * 10 {
        println!("seed {seed}");
        let random = &mut StdRng::seed_from_u64(seed);
        let hello = Wire::text(json!({"type": "hello", "token": token("ada", json!({}))}));
        let (mut wire, _) = Wire::open(&server, "/v1/socket", "", &hello).await;
        assert_eq!(wire.next().await["type"], "welcome");
        let mut bytes = Vec::new();
        for _ in 0..5 {
            let kinds = [Wire::TEXT, Wire::FIRST_FRAGMENT, Wire::LAST_FRAGMENT, Wire::PING, 0x88, random.random()];
            let mut frame =
                Wire::frame(*kinds.choose(random).unwrap(), good_frames().choose(random).unwrap().to_string());
            let place = random.random_range(0..frame.len().min(12));
            frame[place] ^= 1 << random.random_range(0..8);
            bytes.extend(frame);
        }
        // Enough to fill a frame whose length has grown. What is left over is unmasked, which is refused.
        wire.send(&[bytes, vec![0; 17 << 10]].concat()).await;
        let code = wire.close_code().await;
        assert!([1000, 1002, 1007, 1009].contains(&code), "{code}");
    }
    nobody_else_is_harmed(server, bystander).await;
}

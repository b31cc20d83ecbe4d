//! Names and notes as people and browsers really write them.

use jsonwebtoken::{EncodingKey, Header};
use serde_json::value::RawValue;
use tokio_tungstenite::tungstenite::Message;

use crate::support::*;

/// JSON with half an emoji in place of each `HALF`.
fn with_halves(value: Value) -> String {
    value.to_string().replace("HALF", r"\ud83c")
}

fn token_with_halves(claims: Value) -> String {
    let claims = RawValue::from_string(with_halves(merged(json!({"exp": now_ms() / 1000 + 3600}), claims))).unwrap();
    jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(SECRET.as_bytes()).unwrap()).unwrap()
}

#[tokio::test]
async fn half_an_emoji_is_replaced_in_tokens_bodies_and_frames() {
    let server = Server::start(&[]).await;
    let ada = token_with_halves(json!({"sub": "ada", "name": "Ada HALF", "nickname": "HALF", "rooms": ["r"]}));
    let beat = with_halves(json!({"device": "HALF", "rooms": {"r": {"HALF": "draft HALF"}}}));
    assert_eq!(Answer::to(server.request("POST", "/v1/heartbeat").bearer_auth(&ada).body(beat)).await.status, 200);
    let mut socket = server.hello(&ada, json!({})).await;
    let status = json!({"type": "status", "status": "break", "text": "Tea HALF", "ref": 1});
    socket.send_message(Message::text(with_halves(status)));
    assert_eq!(socket.next().await["type"], "ok");
    let shown = &server.items("/v1/online?room=r").await[0];
    assert_eq!(
        json!([shown["name"], shown["status_text"], shown["devices"], shown["meta"]]),
        json!(["Ada \u{fffd}", "Tea \u{fffd}", ["\u{fffd}"], {"\u{fffd}": "draft \u{fffd}"}])
    );

    let half_an_id = token_with_halves(json!({"sub": "adaHALF"}));
    assert_eq!(server.call("GET", "/v1/me", Some(&half_an_id), None).await.status, 401);
}

#[tokio::test]
async fn search_ignores_accents_and_word_order() {
    let server = Server::start(&[]).await;
    let _renee = server.hello(&token("u1", json!({"name": "Renée Núñez"})), json!({})).await;
    for (q, found) in [("renee", 1), ("nunez+REN%C3%89E", 1), ("nunez+u1", 1), ("renee+smith", 0)] {
        assert_eq!(server.items(&format!("/v1/online?q={q}")).await.len(), found, "{q}");
    }
}

#[tokio::test]
async fn no_cell_of_a_csv_is_a_formula_where_lines_are_split_at_semicolons() {
    let server = Server::start(&[]).await;
    server.put("/v1/statuses/x;=1", json!({})).await;
    server.put("/v1/users/ada", json!({"name": "x;=2;\n@3"})).await;
    let file = server.call("GET", "/v1/reports/summary?format=csv&include_absent=true", Some(API_KEY), None).await;
    let text = String::from_utf8(file.bytes).unwrap();
    assert!(text.contains("status_seconds.x;'=1") && text.contains("x;'=2;\n'@3"), "{text}");
}

//! Credentials: claims, expiry, rotation, revocation and key sets.

use std::sync::{Arc, Mutex};

use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
};

use crate::support::*;

async fn status_for(server: &Server, credential: &str) -> u16 {
    server.call("GET", "/v1/me", Some(credential), None).await.status
}

fn signed(header: &Header, key: &EncodingKey) -> String {
    let claims = json!({"sub": "ada", "exp": now_ms() / 1000 + 3600, "iss": "login", "aud": "rollcall"});
    jsonwebtoken::encode(header, &claims, key).unwrap()
}

#[tokio::test]
async fn a_bad_token_is_refused_with_its_cause_and_never_logged() {
    let server =
        Server::start(&[("auth.issuer", "login"), ("auth.audience", "rollcall"), ("log.level", "trace")]).await;
    let with = |claims| token("ada", merged(json!({"iss": "login", "aud": ["app", "rollcall"]}), claims));
    let good = with(json!({}));
    let payload = good.split('.').nth(1).unwrap();
    let cases = [
        (with(json!({"iss": "other"})), "iss"),
        (token("ada", json!({"aud": "rollcall"})), "iss"),
        (with(json!({"aud": "app"})), "aud"),
        (token("ada", json!({"iss": "login"})), "aud"),
        (with(json!({"exp": now_ms() / 1000 - 6})), "expired"),
        (with(json!({"nbf": now_ms() / 1000 + 600})), "nbf"),
        (with(json!({"iat": now_ms() / 1000 + 600})), "iat"),
        (with(json!({"iat": now_ms()})), "iat"),
        (with(json!({"sub": null})), "sub"),
        (with(json!({"sub": "a".repeat(129)})), "128"),
        (with(json!({"sub": 1.5})), "integer"),
        (with(json!({"role": "owner"})), "owner"),
        (signed(&Header::default(), &EncodingKey::from_secret(API_KEY.as_bytes()).unwrap()), "signature"),
        // {"alg":"none"}
        (format!("eyJhbGciOiJub25lIn0.{payload}."), "JWT"),
    ];
    for (bad, cause) in cases {
        let answer = server.call("GET", "/v1/me", Some(&bad), None).await;
        assert!(
            answer.status == 401 && answer.json["detail"].as_str().unwrap().contains(cause),
            "{cause}: {}",
            answer.json
        );
        assert_eq!(server.refusal(json!({"type": "hello", "token": bad})).await, 4401);
    }
    server.hello(&good, json!({})).await;
    server.request("GET", &format!("/v1/stream?token={good}")).send().await.unwrap();
    assert!(![payload, API_KEY, SECRET].iter().any(|secret| server.log().contains(secret)));
}

#[tokio::test]
async fn a_socket_is_warned_and_closed_at_expiry_unless_it_refreshes() {
    let server = Server::start(&[]).await;
    // With the leeway of five seconds, it lasts another three.
    let expires_ms = now_ms() - 2000;
    let brief = |user| token(user, json!({"exp": expires_ms as f64 / 1000.0}));
    let (mut ada, mut bob) =
        (server.hello(&brief("ada"), json!({})).await, server.hello(&brief("bob"), json!({})).await);
    let stream = server.request("GET", "/v1/stream").bearer_auth(brief("cy")).send().await.unwrap();
    ada.expect("expiring").await;
    assert_eq!(ada.ask(json!({"type": "refresh", "token": token("ada", json!({}))})).await["type"], "refreshed");
    assert_eq!(bob.expect("closed").await["code"], 4401);
    assert!(now_ms() + CLOCK_SLACK_MS >= expires_ms + 5000);
    tokio::time::timeout(PATIENCE, stream.bytes()).await.unwrap().unwrap();
    assert_eq!(ada.ask(json!({"type": "ping"})).await["type"], "pong");
}

#[tokio::test]
async fn a_refresh_cannot_change_the_user_or_space() {
    let server = Server::start(&[]).await;
    for other in [token("bob", json!({})), token("ada", json!({"space": "acme"})), API_KEY.into()] {
        let mut ada = server.connect("ada").await;
        ada.send(json!({"type": "refresh", "token": other}));
        assert_eq!(ada.expect("closed").await["code"], 4401);
    }
}

#[tokio::test]
async fn only_a_newer_token_replaces_what_an_older_one_claimed() {
    let server = Server::start(&[]).await;
    for (iat, claimed, shown) in [(200, "sales", "sales"), (100, "support", "sales"), (300, "legal", "legal")] {
        server.hello(&token("ada", json!({"iat": iat, "department": claimed})), json!({})).await.bye().await;
        assert_eq!(server.presence("ada").await["department"], shown);
    }
}

#[tokio::test]
async fn old_and_new_secrets_both_work_during_a_rotation() {
    let new = "the-new-secret-0123456789abcdef0123";
    let (secrets, keys) = (format!("{new},{SECRET}"), format!("{new}-key,{API_KEY}"));
    let server = Server::start(&[("auth.token_secret", &secrets), ("auth.api_key", &keys)]).await;
    let by_new = signed(&Header::default(), &EncodingKey::from_secret(new.as_bytes()).unwrap());
    for credential in [by_new, token("ada", json!({})), format!("{new}-key"), API_KEY.into()] {
        assert_eq!(status_for(&server, &credential).await, 200);
    }
    assert_eq!(status_for(&server, new).await, 401);
}

#[tokio::test]
async fn revocation_ends_everything_and_outlives_a_restart() {
    let mut server = Server::start(&[]).await;
    let issued = |ms: i64| token("ada", json!({"iat": ms as f64 / 1000.0}));
    let old = issued(now_ms() - 1000);
    let sockets = [server.hello(&old, json!({})).await, server.hello(&old, json!({"observe": true})).await];
    let stream = server.request("GET", "/v1/stream").bearer_auth(&old).send().await.unwrap();
    server.ok("POST", "/v1/users/ada/disconnect?revoke=true", None).await;
    for mut socket in sockets {
        assert_eq!(socket.expect("closed").await["code"], 4403);
    }
    tokio::time::timeout(PATIENCE, stream.bytes()).await.unwrap().unwrap();
    assert_eq!(server.ended("ada").await[0]["end_reason"], "kicked");
    server.stop("KILL").await;
    server.launch().await;
    for (credential, status) in [(old, 401), (token("ada", json!({})), 401), (issued(now_ms()), 200)] {
        assert_eq!(status_for(&server, &credential).await, status);
    }
}

#[tokio::test]
async fn a_token_from_a_clock_that_is_slightly_ahead_works_and_can_be_revoked() {
    let server = Server::start(&[]).await;
    let ahead = || token("ada", json!({"iat": (now_ms() + 1000) as f64 / 1000.0}));
    let old = ahead();
    assert_eq!(status_for(&server, &old).await, 200);
    server.ok("POST", "/v1/users/ada/disconnect?revoke=true", None).await;
    assert_eq!([status_for(&server, &old).await, status_for(&server, &ahead()).await], [401, 200]);
}

/// An identity provider on loopback. The keys in `keys/` were made for these tests alone.
#[derive(Default)]
struct Provider {
    keys: Vec<Value>,
    fetches: i64,
}

impl Provider {
    async fn start() -> (Arc<Mutex<Self>>, String) {
        let (provider, listener) = (Arc::<Mutex<Self>>::default(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let (shared, url) = (provider.clone(), format!("http://{}/jwks", listener.local_addr().unwrap()));
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let mut lines = BufReader::new(stream).lines();
                while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
                shared.lock().unwrap().fetches += 1;
                let set = json!({"keys": shared.lock().unwrap().keys});
                _ = lines
                    .get_mut()
                    .write_all(format!("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{set}").as_bytes())
                    .await;
            }
        });
        (provider, url)
    }
}

async fn trusting(key_set: &str) -> Server {
    Server::start(&[("auth.jwks_url", key_set), ("auth.issuer", "login"), ("auth.audience", "rollcall")]).await
}

/// A public key, and a token that is signed with it.
fn key_pair(kid: &str, algorithm: Algorithm, der: &[u8]) -> (Value, String) {
    let key =
        if algorithm == Algorithm::RS256 { EncodingKey::from_rsa_der(der) } else { EncodingKey::from_ec_der(der) };
    let public = merged(json!(Jwk::from_encoding_key(&key, algorithm).unwrap()), json!({"kid": kid}));
    let mut header = Header::new(algorithm);
    header.kid = Some(kid.into());
    (public, signed(&header, &key))
}

#[tokio::test]
async fn a_key_set_is_cached_and_refetched_at_a_limited_rate() {
    let (rsa, by_rsa) = key_pair("rsa", Algorithm::RS256, include_bytes!("keys/rsa.der"));
    let (old, by_old) = key_pair("old", Algorithm::ES256, include_bytes!("keys/ec-old.der"));
    let (new, by_new) = key_pair("new", Algorithm::ES256, include_bytes!("keys/ec-new.der"));
    let (_, by_impostor) = key_pair("old", Algorithm::ES256, include_bytes!("keys/ec-new.der"));
    let (provider, url) = Provider::start().await;
    provider.lock().unwrap().keys = vec![json!({"kty": "of the future"}), rsa, old];
    let server = trusting(&url).await;
    let by_secret = token("ada", json!({"iss": "login", "aud": "rollcall"}));
    for (credential, status) in [(&by_rsa, 200), (&by_old, 200), (&by_impostor, 401), (&by_secret, 200)] {
        assert_eq!(status_for(&server, credential).await, status);
    }
    assert_eq!(provider.lock().unwrap().fetches, 1);

    let began = now_ms();
    assert_eq!(status_for(&server, &by_new).await, 401);
    provider.lock().unwrap().keys = vec![new];
    until("the new key is fetched", async || status_for(&server, &by_new).await == 200).await;
    assert!(provider.lock().unwrap().fetches <= 2 + (now_ms() - began) / 5000);
    assert_eq!(status_for(&server, &by_old).await, 401);
}

#[tokio::test]
async fn a_key_set_that_cannot_be_read_means_try_later() {
    let (provider, url) = Provider::start().await;
    provider.lock().unwrap().keys = vec!["x".repeat(1 << 20).into()];
    let server = trusting(&url).await;
    let (_, token) = key_pair("old", Algorithm::ES256, include_bytes!("keys/ec-old.der"));
    assert_eq!(status_for(&server, &token).await, 503);
    assert_eq!(server.refusal(json!({"type": "hello", "token": token})).await, 1013);
}

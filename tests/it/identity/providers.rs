//! Tokens of identity providers. The console's sign-in is tested in a browser.

use std::sync::Arc;

use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
    task::JoinHandle,
};

use super::me;
use crate::support::*;

/// The keys in `keys/` were made for the tests alone.
fn key(kid: &str) -> (Algorithm, EncodingKey) {
    match kid {
        "rsa" => (Algorithm::RS256, EncodingKey::from_rsa_der(include_bytes!("../keys/rsa.der"))),
        "old" => (Algorithm::ES256, EncodingKey::from_ec_der(include_bytes!("../keys/ec-old.der"))),
        _ => (Algorithm::ES256, EncodingKey::from_ec_der(include_bytes!("../keys/ec-new.der"))),
    }
}

fn signed(kid: &str, claims: Value) -> String {
    let (algorithm, key) = key(kid);
    let mut header = Header::new(algorithm);
    header.kid = Some(kid.into());
    jsonwebtoken::encode(&header, &merged(json!({"exp": now_ms() / 1000 + 3600}), claims), &key).unwrap()
}

/// Serves discovery and a key set on loopback.
struct Provider {
    issuer: String,
    /// The ids of the keys that it publishes, and how many requests it has had.
    state: Arc<Mutex<(Vec<&'static str>, i64)>>,
    task: JoinHandle<()>,
}

impl Provider {
    async fn start(kids: &[&'static str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (issuer, state) =
            (format!("http://{}/realm/", listener.local_addr().unwrap()), Arc::new(Mutex::new((kids.to_vec(), 0))));
        let (own, shared) = (issuer.clone(), state.clone());
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let mut lines = BufReader::new(stream).lines();
                let request = lines.next_line().await.unwrap().unwrap_or_default();
                while lines.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
                shared.lock().1 += 1;
                let public = |kid: &&str| {
                    merged(json!(Jwk::from_encoding_key(&key(kid).1, key(kid).0).unwrap()), json!({"kid": kid}))
                };
                let body = match request.split(' ').nth(1) {
                    Some("/realm/.well-known/openid-configuration") => {
                        json!({"issuer": own, "jwks_uri": format!("{own}keys")})
                    }
                    Some("/realm/keys") => json!({"keys": Vec::from_iter(shared.lock().0.iter().map(public))}),
                    _ => Value::Null,
                };
                _ = lines
                    .get_mut()
                    .write_all(format!("HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}").as_bytes())
                    .await;
            }
        });
        Self { issuer, state, task }
    }

    fn settings(&self, more: &str) -> String {
        format!("[[auth.providers]]\nissuer = '{}'\naudience = ['rollcall', 'desk']\n{more}\n", self.issuer)
    }

    fn token(&self, kid: &str, claims: Value) -> String {
        signed(kid, merged(json!({"iss": self.issuer, "aud": "rollcall", "sub": "ada"}), claims))
    }
}

async fn start(settings: &str) -> Server {
    let mut server = Server::new(&[]);
    std::fs::write(server.folder().join("rollcall.toml"), settings).unwrap();
    server.launch().await;
    server
}

#[tokio::test]
async fn the_manuals_examples_accept_tokens_as_each_provider_shapes_them() {
    let keys = Provider::start(&["rsa", "old"]).await;
    // The examples name real hosts, so each is given the keys on loopback instead.
    let (_, examples) = include_str!("../../../docs/identity.md").split_once("### Examples").unwrap();
    let examples = examples.split("```toml\n").nth(1).unwrap().split_once("```").unwrap().0;
    let examples = Vec::from_iter(examples.lines().filter(|line| !line.starts_with("jwks_url"))).join("\n");
    let server = start(
        &examples.replace("[[auth.providers]]", &format!("[[auth.providers]]\njwks_url = '{}keys'", keys.issuer)),
    )
    .await;
    let entra = "https://login.microsoftonline.com/TENANT-ID/v2.0";
    for (kid, claims, expected) in [
        (
            "rsa",
            json!({"iss": "https://sso.example.com/realms/acme", "aud": "account", "azp": "rollcall", "sub": "f3", "name": "Ada",
                   "preferred_username": "ada", "realm_access": {"roles": ["offline_access", "team-lead", "it-admin"]}}),
            json!([["f3", "admin", "Ada"]]),
        ),
        (
            "rsa",
            json!({"iss": "https://acme.eu.auth0.com/", "aud": ["https://rollcall.example.com", "https://acme.eu.auth0.com/userinfo"],
                   "sub": "auth0|7", "https://example.com/roles": ["Team lead"]}),
            json!([["auth0|7", "supervisor", null]]),
        ),
        (
            "rsa",
            json!({"iss": entra, "aud": "CLIENT-ID", "sub": "pairwise", "oid": "0c9e", "name": "Bo", "roles": ["Rollcall.Auditor"]}),
            json!([["0c9e", "auditor", "Bo"]]),
        ),
        (
            "rsa",
            json!({"iss": "accounts.google.com", "aud": "CLIENT-ID.apps.googleusercontent.com", "sub": "1087", "hd": "example.com"}),
            json!([["1087", "member", null]]),
        ),
        (
            "old",
            json!({"iss": "https://PROJECT.supabase.co/auth/v1", "aud": "authenticated", "sub": "9d", "role": "authenticated",
                   "user_metadata": {"full_name": "Cy", "role": "admin"}, "app_metadata": {"provider": "email"}}),
            json!([["9d", "member", "Cy"]]),
        ),
    ] {
        let answer = me(&server, &signed(kid, claims)).await.json;
        assert_eq!(fields(std::slice::from_ref(&answer), "user role name"), expected, "{answer}");
    }
    let outsider =
        json!({"iss": "https://accounts.google.com", "aud": "CLIENT-ID.apps.googleusercontent.com", "sub": "1"});
    assert_eq!(me(&server, &signed("rsa", outsider)).await.json["code"], "no_role");
}

#[tokio::test]
async fn a_token_gets_only_what_its_own_providers_settings_give() {
    let (one, other) = (Provider::start(&["old"]).await, Provider::start(&["new"]).await);
    let mapped = "claims = { space = 'org.id', role = 'https://a.example/x.groups', department = 'teams' }\n\
                  roles = { supervisor = 'leads', guest = ['customers'] }";
    let server = start(&(one.settings("space = 'acme'") + &other.settings(mapped))).await;
    let seen = async |token: String| fields(&[me(&server, &token).await.json], "space user role departments");
    let bold = json!({"role": "admin", "space": "default", "aud": ["desk"], "sub": 7, "departments": ["sales"]});
    assert_eq!(seen(one.token("old", bold)).await, json!([["acme", "7", "member", []]]));
    let lead =
        json!({"org": {"id": "beta"}, "https://a.example/x": {"groups": ["customers", "leads"]}, "teams": ["a", "b"]});
    assert_eq!(seen(other.token("new", lead)).await, json!([["beta", "ada", "supervisor", ["a", "b"]]]));
    assert_eq!(seen(token("bo", json!({"role": "admin"}))).await, json!([["default", "bo", "admin", []]]));
    let untidy =
        json!({"sub": "cy", "name": {"given": "Cy"}, "position": true, "rooms": [{"id": 1}], "departments": [{}]});
    assert_eq!(seen(one.token("old", untidy)).await, json!([["acme", "cy", "member", []]]));
    server.hello(&one.token("old", json!({})), json!({})).await;

    for (bad, cause) in [
        (one.token("new", json!({})), "kid"),
        (one.token("old", json!({"aud": "another-app"})), "aud"),
        (one.token("old", json!({"aud": null})), "aud"),
        (one.token("old", json!({"iss": one.issuer.trim_end_matches('/')})), "iss"),
        (one.token("old", json!({"exp": now_ms() / 1000 - 60})), "expired"),
        (one.token("old", json!({"exp": null})), "exp"),
        (one.token("old", json!({"nbf": now_ms() / 1000 + 600})), "nbf"),
        (one.token("old", json!({"sub": null})), "sub"),
        (other.token("new", json!({})), "org.id"),
    ] {
        let answer = me(&server, &bad).await;
        assert!(answer.status == 401 && answer.json["detail"].to_string().contains(cause), "{cause}: {}", answer.json);
    }
}

#[tokio::test]
async fn keys_rotate_without_a_restart_and_outlast_their_provider() {
    let provider = Provider::start(&["old"]).await;
    let server = start(&provider.settings("")).await;
    assert_eq!(me(&server, &provider.token("old", json!({}))).await.status, 200);
    let began = now_ms();
    for number in 0..50 {
        assert_eq!(me(&server, &provider.token(&format!("made-up-{number}"), json!({}))).await.status, 401);
    }
    provider.state.lock().0 = vec!["new"];
    until("the new key is fetched", async || me(&server, &provider.token("new", json!({}))).await.status == 200).await;
    assert!(provider.state.lock().1 <= 2 * (2 + (now_ms() - began) / 5000));
    assert_eq!(me(&server, &provider.token("old", json!({}))).await.status, 401);

    provider.task.abort();
    let is_missed = async || {
        me(&server, &provider.token("unknown", json!({}))).await.status == 401 && server.log().contains("cannot fetch")
    };
    until("a fetch fails", is_missed).await;
    assert_eq!(me(&server, &provider.token("new", json!({}))).await.status, 200);
}

#[tokio::test]
async fn bad_settings_stop_the_start_with_their_name() {
    let server = Server::new(&[]);
    let good = "issuer = 'http://127.0.0.1:1/'\naudience = 'rollcall'\n";
    for (settings, named) in [
        ("issuer = 'http://127.0.0.1:1/'".into(), "audience"),
        ("issuer = 'http://127.0.0.1:1/'\naudience = []".into(), "auth.providers[0].audience"),
        ("issuer = 'login'\naudience = 'rollcall'".into(), "auth.providers[0].issuer"),
        (format!("{good}default_role = 'owner'"), "default_role"),
        (format!("{good}roles = {{ owner = ['x'] }}"), "owner"),
        (format!("{good}claims = {{ group = 'x' }}"), "group"),
        (format!("{good}space = 'a'\nclaims = {{ space = 'b' }}"), "claims.space"),
        (format!("{good}login = {{ client_secret = 'quince' }}"), "client_id"),
        (format!("{good}[[auth.providers]]\n{good}"), "auth.providers[1].audience"),
    ] {
        std::fs::write(server.folder().join("rollcall.toml"), format!("[[auth.providers]]\n{settings}")).unwrap();
        let complaint = server.complaint(&["serve"]).await;
        assert!(complaint.contains(named) && !complaint.contains("quince"), "{settings}: {complaint}");
    }
}

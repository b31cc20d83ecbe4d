//! Signing tokens and checking webhooks, in four languages.
//!
//! Each program prints a token for each line of `users.tsv`: a secret, a user and a name. It then prints `true` or
//! `false` for each line of `requests.tsv`: a secret, a body and any headers.

use base64::{Engine, prelude::BASE64_STANDARD};
use itertools::Itertools;
use ring::hmac;

use super::{CHECKING, Project, SIGNING, example};
use crate::{services::installed, support::*};

/// The first has both characters that base64 for URLs would replace.
const HOOK_SECRETS: [&str; 2] =
    ["whsec_+/+/dGVzdC13ZWJob29rLWtleS0wMTIz", "whsec_c2Vjb25kLXNlY3JldC0wMTIzNDU2Nzg5YQ=="];
const USER: &str = "阿达";
const NAME: &str = r#"Ada \ 😀 ???>>>","role":"admin"#;

/// A request as the server would have signed it, some time ago.
fn signed_earlier(body: &str, seconds: i64) -> String {
    let key = hmac::Key::new(hmac::HMAC_SHA256, &BASE64_STANDARD.decode(&HOOK_SECRETS[0]["whsec_".len()..]).unwrap());
    let sent_at = now_ms() / 1000 - seconds;
    let signature = BASE64_STANDARD.encode(hmac::sign(&key, format!("evt_1.{sent_at}.{body}").as_bytes()));
    format!("{body}\twebhook-id: evt_1\twebhook-timestamp: {sent_at}\twebhook-signature: v1,{signature}")
}

/// `files` are those of the program, and of the two examples.
async fn check(language: &str, files: [&str; 3], run: impl FnOnce(&Project) -> String) {
    let (mut server, receiver) = (Server::new(&[]), Receiver::start(200).await);
    let webhook = format!("[[webhooks]]\nurl = {:?}\nsecret = {HOOK_SECRETS:?}", receiver.url);
    std::fs::write(server.folder().join("rollcall.toml"), webhook).unwrap();
    server.launch().await;
    server.connect(USER).await.bye().await;
    let delivery = &receiver.at_least(1).await[0];
    let headers = delivery.headers.iter().map(|(name, value)| format!("{name}: {value}")).join("\t");
    let (body, [secret, second]) = (&delivery.body, HOOK_SECRETS);
    let sent = format!("{body}\t{headers}");
    let requests = [
        ("as it was sent", secret, sent.clone(), true),
        ("with the second secret", second, sent.clone(), true),
        ("with another secret", "whsec_YW5vdGhlci1zZWNyZXQtMDEyMzQ1Njc4OQ==", sent.clone(), false),
        ("with another body", secret, sent.replace(USER, "bob"), false),
        ("with another id", secret, sent.replace("webhook-id: ", "webhook-id: x"), false),
        ("with a time that is no number", secret, sent.replace("timestamp: ", "timestamp: x"), false),
        ("with longer signatures", secret, sent.replace("v1,", "v1,é"), false),
        ("without a signature", secret, sent.replace("webhook-signature", "other"), false),
        ("without headers", secret, body.clone(), false),
        ("a minute old", secret, signed_earlier(body, 60), true),
        ("ten minutes old", secret, signed_earlier(body, 600), false),
        ("ten minutes early", secret, signed_earlier(body, -600), false),
    ];

    let project = Project::with(&files[..1]);
    project.write(files[1], example(SIGNING, language));
    project.write(files[2], example(CHECKING, language));
    project.write("users.tsv", format!("{SECRET}\t{USER}\t{NAME}"));
    project.write(
        "requests.tsv",
        requests.iter().map(|(_, secret, request, _)| format!("{secret}\t{request}")).join("\n"),
    );
    let printed = run(&project);

    let mut lines = printed.lines();
    let me = server.call("GET", "/v1/me", lines.next(), None).await.json;
    assert_eq!(fields(&[me], "user name role"), json!([[USER, NAME, "member"]]));
    for ((what, .., is_genuine), verdict) in requests.iter().zip_eq(lines) {
        assert_eq!(verdict, is_genuine.to_string(), "a request {what}");
    }
}

#[tokio::test]
async fn in_node() {
    let Some(node) = installed("node") else { return };
    let run = |project: &Project| {
        project.write("package.json", r#"{"type": "module"}"#);
        project.run(node, &["main.js"])
    };
    check("js", ["main.js", "token.js", "webhook.js"], run).await;
}

#[tokio::test]
async fn in_python() {
    let Some(python) = installed("python3") else { return };
    check("python", ["main.py", "tokens.py", "webhooks.py"], |project| project.run(python, &["main.py"])).await;
}

#[tokio::test]
async fn in_go() {
    let Some(go) = installed("go") else { return };
    let run = |project: &Project| project.run(go, &["run", "main.go", "token.go", "webhook.go"]);
    check("go", ["main.go", "token.go", "webhook.go"], run).await;
}

#[tokio::test]
async fn in_java() {
    let (Some(javac), Some(java)) = (installed("javac"), installed("java")) else { return };
    let run = |project: &Project| {
        project.run(javac, &["Main.java", "Tokens.java", "Webhooks.java"]);
        project.run(java, &["-cp", ".", "Main"])
    };
    check("java", ["Main.java", "Tokens.java", "Webhooks.java"], run).await;
}

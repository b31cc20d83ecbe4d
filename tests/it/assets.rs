//! How the console and the SDK are served. What they do is tested in a browser, in `web/tests`.

use crate::support::*;

#[tokio::test]
async fn the_console_has_a_strict_policy_and_the_sdk_may_be_used_from_any_origin() {
    let server = Server::start(&[]).await;
    let page = server.call("GET", "/", None, None).await;
    let policy = page.headers["content-security-policy"].to_str().unwrap();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    assert_eq!(server.call("HEAD", "/", None, None).await.status, 200);

    let sdk = Answer::to(server.request("GET", "/sdk/rollcall.js").header("origin", "https://app.example")).await;
    assert_eq!(sdk.bytes, include_bytes!("../../web/sdk/rollcall.js"));
    assert_eq!(sdk.headers["access-control-allow-origin"], "https://app.example");
    let again = server.request("GET", "/sdk/rollcall.js").header("if-none-match", &sdk.headers["etag"]);
    assert_eq!(Answer::to(again).await.status, 304);
}

#[tokio::test]
async fn nothing_else_of_web_is_served() {
    let server = Server::start(&[]).await;
    for path in ["/sdk/package.json", "/console/missing.js", "/console/..%2Feslint.config.js", "/tests/minute.test.js"]
    {
        assert_eq!(server.call("GET", path, None, None).await.status, 404, "{path}");
    }
}

use super::desk;
use crate::support::*;

#[tokio::test]
async fn an_agent_on_the_phone_is_present_on_call_and_credited() {
    let (mut server, _tabs) = desk().await;
    let (path, call) =
        ("/v1/users/007/sessions/call%2F1", json!({"ttl_seconds": 600, "device": "Desk phone", "status": "on_call"}));
    assert_eq!(server.call("PUT", path, Some(API_KEY), Some(call.clone())).await.status, 404);
    server.put("/v1/users/007", json!({})).await;
    let started = server.put(path, call.clone()).await;
    server.put("/v1/users/007/status", json!({"status": "break"})).await;
    server.stop("KILL").await;
    server.launch().await;
    let renewed = server.put(path, call).await;
    let shown = json!([[started["session"], "active", "on_call", "break", false, ["Desk phone"]]]);
    assert_eq!(fields(&[renewed], "session state status next_status available devices"), shown);
    server.ok("DELETE", path, None).await;
    assert_eq!(
        fields(&[server.presence("007").await], "state status next_status"),
        json!([["offline", "break", null]])
    );
    assert_eq!(
        fields(&server.history("sessions", "007").await, "transport end_reason"),
        json!([["backend", "logout"]])
    );

    server.put("/v1/users/bot", json!({})).await;
    server.put("/v1/users/bot/sessions/s", json!({"ttl_seconds": 600, "takes_work": true})).await;
    assert_eq!(server.assign("chat", json!({"prefer": "bot"})).await.json["user"], "bot");
    server.put("/v1/users/bot/sessions/s", json!({"ttl_seconds": 0.05})).await;
    assert_eq!(server.assignment_ends(1).await, [json!(["chat", "lost"])]);
    assert_eq!(fields(&server.ended("bot").await, "end_reason"), json!([["timeout"]]));
    server.put("/v1/users/bot", json!({"enabled": false})).await;
    let refused = server.call("PUT", "/v1/users/bot/sessions/s", Some(API_KEY), Some(json!({"ttl_seconds": 9}))).await;
    assert_eq!(refused.json["code"], "user_disabled");
    server.assert_sound().await;
}

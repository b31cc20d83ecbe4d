//! Who may disconnect whom, and who then stays out.

use crate::support::*;

fn in_support(user: &str, role: &str) -> String {
    token(user, json!({"role": role, "department": "support"}))
}

async fn restart(server: &mut Server) {
    server.stop("TERM").await;
    server.launch().await;
}

#[tokio::test]
async fn a_tab_that_was_away_stays_out_even_after_a_restart() {
    let mut server = Server::start(&[("presence.grace", "0s")]).await;
    let tab = server.connect("ada").await;
    let (old, ada) = (tab.welcome.clone(), token("ada", json!({})));
    tab.close().await;
    server.ended("ada").await;
    server.ok("POST", "/v1/users/ada/disconnect", None).await;
    for restarted in [false, true] {
        if restarted {
            restart(&mut server).await;
        }
        assert_eq!(server.refusal(json!({"type": "hello", "token": ada, "session": old["session"]})).await, 4403);
        let beat = json!({"session": old["session"], "connection": old["connection"]});
        assert_eq!(server.call("POST", "/v1/heartbeat", Some(&ada), Some(beat)).await.status, 403);
        assert_eq!(server.presence("ada").await["state"], "offline");
    }

    let deliberate = server.connect("ada").await;
    let session = deliberate.welcome["session"].clone();
    deliberate.close().await;
    server.hello(&ada, json!({"session": session})).await;
}

#[tokio::test]
async fn a_supervisor_cannot_act_on_an_admin_online_or_not() {
    let mut server = Server::start(&[]).await;
    let attempts = async |server: &Server, role: &str| {
        let (caller, mut statuses) = (in_support("sue", role), Vec::new());
        for (method, path) in [("PUT", "status"), ("POST", "disconnect"), ("POST", "disconnect?revoke=true")] {
            let (path, body) = (format!("/v1/users/boss/{path}"), json!({"status": "busy"}));
            statuses.push(server.call(method, &path, Some(&caller), Some(body)).await.status);
        }
        statuses
    };
    let boss = server.hello(&in_support("boss", "admin"), json!({})).await;
    assert_eq!(attempts(&server, "supervisor").await, [403; 3]);
    boss.bye().await;
    restart(&mut server).await;
    assert_eq!(attempts(&server, "supervisor").await, [403; 3]);
    assert_eq!(
        server.call("GET", "/v1/periods?user=boss", Some(&in_support("sue", "supervisor")), None).await.status,
        200
    );
    assert_eq!(attempts(&server, "admin").await, [200, 204, 204]);
}

#[tokio::test]
async fn an_admin_who_only_uses_the_console_is_safe_too() {
    let server = Server::start(&[]).await;
    let issued = |role: &str, ago: i64| token("boss", json!({"role": role, "iat": now_ms() / 1000 - ago}));
    let (console, sue) = (issued("admin", 60), in_support("sue", "supervisor"));
    let revoke = async || server.call("POST", "/v1/users/boss/disconnect?revoke=true", Some(&sue), None).await.status;
    assert_eq!(server.call("GET", "/v1/users/boss", Some(&console), None).await.status, 404);

    server.put("/v1/users/boss", json!({"department": "support"})).await;
    until("the admin is known", async || {
        server.call("GET", "/v1/me", Some(&console), None).await;
        server.call("PUT", "/v1/users/boss/status", Some(&sue), Some(json!({"status": "busy"}))).await.status == 403
    })
    .await;
    assert_eq!(revoke().await, 403);
    let _app = server.hello(&issued("member", 0), json!({})).await;
    assert_eq!(revoke().await, 403);
}

//! Nothing brings an erased user back.

use super::*;

/// A token that was issued `seconds` from now.
fn issued(seconds: i64, user: &str, claims: Value) -> String {
    token(user, merged(json!({"iat": now_ms() / 1000 + seconds}), claims))
}

/// A token that counts as issued after all that has happened so far.
async fn new_token(user: &str, claims: Value) -> String {
    let second = now_ms() / 1000;
    until("the next second begins", async || now_ms() / 1000 > second).await;
    issued(0, user, claims)
}

#[tokio::test]
async fn only_tokens_from_after_an_erasure_are_accepted() {
    let mut server = Server::start(&[]).await;
    let old =
        [issued(-60, "revoked", json!({})), token("disabled", json!({})), issued(-60, "cy", json!({"space": "shop"}))];
    for credential in &old {
        assert_eq!(beat(&server, credential).await, 200);
    }
    server.ok("POST", "/v1/users/revoked/disconnect?revoke=true", None).await;
    server.put("/v1/users/disabled", json!({"enabled": false})).await;
    for path in ["users/revoked", "users/disabled", "spaces/shop"] {
        server.ok("DELETE", &format!("/v1/{path}?erase=true"), None).await;
    }
    for _ in 0..2 {
        for credential in &old {
            assert_eq!(beat(&server, credential).await, 401);
        }
        restart(&mut server).await;
    }
    assert_eq!(fields(&server.items("/v1/spaces").await, "id"), json!([["default"]]));

    server.hello(&new_token("revoked", json!({})).await, json!({})).await.bye().await;
    assert_eq!(server.ended("revoked").await.len(), 1);
    assert_eq!(beat(&server, &issued(0, "cy", json!({"space": "shop"}))).await, 200);
    until("the new space has her", async || server.items("/v1/users?space=shop").await.len() == 1).await;
}

#[tokio::test]
async fn the_feed_says_offline_and_then_erased_with_nothing_but_the_id() {
    let server = Server::start(&[]).await;
    for (space, path) in [("default", "users/ada"), ("shop", "spaces/shop")] {
        let credential = token("ada", json!({"space": space, "name": "Lovelace", "department": "night"}));
        let _tab = server.hello(&credential, json!({"device": "laptop"})).await;
        server.ok("DELETE", &format!("/v1/{path}?erase=true"), None).await;
        let events = server.items(&format!("/v1/events?space={space}")).await;
        assert_eq!(fields(&events, "type user"), json!([["user.offline", "ada"], ["user.erased", "ada"]]));
        assert!(events[0]["version"].as_i64() < events[1]["version"].as_i64());
        assert!(["Lovelace", "night", "laptop"].iter().all(|word| !json!(events).to_string().contains(word)));
    }
}

#[tokio::test]
async fn old_changes_leave_the_files_and_are_not_written_again() {
    let mut server = Server::start(&[SQLITE]).await;
    server.execute("CREATE TRIGGER picky BEFORE INSERT ON sessions BEGIN SELECT RAISE(ABORT, 'no'); END").await;
    for user in ["ada", "bob"] {
        server.connect(user).await.bye().await;
    }
    until("all are set aside", async || server.metric("rows_set_aside_total").await == 4).await;
    server.execute("DROP TRIGGER picky").await;
    let lines = read(&server, "set-aside.jsonl");
    server.ok("DELETE", "/v1/users/ada?erase=true", None).await;
    let left = read(&server, "set-aside.jsonl");
    assert!(left.lines().count() == 2 && !left.contains(r#""ada""#), "{left}");

    // She returns, and her old changes still stay out.
    server.hello(&new_token("ada", json!({})).await, json!({})).await.bye().await;
    std::fs::write(data_file(&server, "set-aside.jsonl"), &lines).unwrap();
    assert!(server.run(&["replay"]).await.status.success());
    server.stop("TERM").await;
    std::fs::write(data_file(&server, "spool.jsonl"), &lines).unwrap();
    std::fs::write(data_file(&server, "set-aside.jsonl"), &lines).unwrap();
    server.launch().await;
    assert_eq!(read(&server, "set-aside.jsonl"), left);
    assert_eq!((server.ended("ada").await.len(), server.ended("bob").await.len()), (1, 1));
    assert_eq!(server.items("/v1/events?user=ada&type=user.online").await.len(), 1);
}

#[tokio::test]
async fn an_old_snapshot_of_redis_does_not_bring_them_back() {
    let Some(mut redis) = Redis::start() else { return };
    let mut server = Server::start(&[("redis.url", &redis.url()), ("redis.lease", "1s")]).await;
    let claims = || json!({"name": "Lovelace"});
    let (_ada, _cy) = (server.hello(&token("ada", claims()), json!({})).await, server.connect("cy").await);
    server.hello(&token("bob", claims()), json!({})).await.bye().await;
    redis.command("save");
    for user in ["ada", "bob"] {
        server.ok("DELETE", &format!("/v1/users/{user}?erase=true"), None).await;
    }
    for node_restarts in [false, true] {
        if node_restarts {
            server.stop("TERM").await;
        }
        redis.service.stop();
        if !node_restarts {
            server.until_fault("Redis").await;
        }
        redis.launch();
        if node_restarts {
            server.launch().await
        } else {
            server.until_ready().await
        }
        server.written().await;
        assert!(server.items("/v1/online").await.iter().all(|entry| entry["user"] == "cy"));
        for user in ["ada", "bob"] {
            assert_eq!(
                merged(server.presence(user).await, json!({"user": "unknown"})),
                server.presence("unknown").await
            );
            assert!(server.history("periods", user).await.is_empty());
        }
        assert_eq!(fields(&server.items("/v1/users").await, "id"), json!([["cy"]]));
    }
}

#[tokio::test]
async fn a_deleted_departments_hours_stay_under_its_parent_until_an_admin_moves_it() {
    let server = Server::start(&[]).await;
    server.put("/v1/departments/tier2", json!({"parent": "support"})).await;
    server.put("/v1/departments/night", json!({"parent": "tier2"})).await;
    server.put("/v1/users/ada", json!({"department": "night"})).await;
    server.load(&["ada,2026-03-02 09:00,2026-03-02 10:00"]).await;
    server.put("/v1/users/ada", json!({"department": "sales"})).await;
    for department in ["night", "tier2"] {
        server.ok("DELETE", &format!("/v1/departments/{department}"), None).await;
    }
    let supervisor = token("sue", json!({"role": "supervisor", "department": "support"}));
    let hours = async || {
        let filtered = server.items(&format!("/v1/reports/summary?department=support&{EVER}")).await;
        let reached = server.call("GET", &format!("/v1/reports/summary?{EVER}"), Some(&supervisor), None).await.json;
        assert_eq!(json!(filtered), reached["items"]);
        Vec::from_iter(filtered.iter().map(|row| length_ms(&row["online_seconds"])))
    };
    assert_eq!(hours().await, [3_600_000]);
    assert_eq!(fields(&server.items("/v1/departments").await, "id"), json!([["sales"], ["support"]]));
    server.put("/v1/departments/night", json!({"parent": "sales"})).await;
    assert!(hours().await.is_empty());
}

//! The audit trail.

use crate::support::*;

async fn as_admin(server: &Server, method: &str, path: &str, body: Value) {
    let admin = token("root", json!({"role": "admin", "name": "Ruth"}));
    let answer =
        server.call(method, &format!("/v1/{path}"), Some(&admin), Some(body).filter(|body| !body.is_null())).await;
    assert!(answer.status < 300, "{method} {path}: {}", answer.json);
}

#[tokio::test]
async fn every_administrative_change_has_one_entry_and_nothing_else_has() {
    let server = Server::start(&[]).await;
    let mut expected = Vec::new();
    for (method, path, body, action, target) in [
        ("PUT", "users/ada", json!({"name": "Ada"}), "user.created", "ada"),
        ("PUT", "users/ada", json!({"enabled": false}), "user.changed", "ada"),
        ("PUT", "users/ada/status", json!({"status": "busy"}), "user.status_set", "ada"),
        ("POST", "users/ada/disconnect", Value::Null, "user.disconnected", "ada"),
        ("POST", "users/ada/disconnect?revoke=true", Value::Null, "user.disconnected", "ada"),
        ("PUT", "departments/night", json!({}), "department.created", "night"),
        ("PUT", "departments/night", json!({"name": "Night"}), "department.changed", "night"),
        ("DELETE", "departments/night", Value::Null, "department.deleted", "night"),
        ("PUT", "positions/lead", json!({}), "position.created", "lead"),
        ("DELETE", "positions/lead", Value::Null, "position.deleted", "lead"),
        ("PUT", "statuses/busy", json!({"label": "Occupied"}), "status.changed", "busy"),
        ("DELETE", "statuses/meeting", Value::Null, "status.deleted", "meeting"),
        ("PUT", "alerts/few", json!({"kind": "coverage", "below": 1}), "alert.created", "few"),
        ("DELETE", "alerts/few", Value::Null, "alert.deleted", "few"),
        ("PUT", "spaces/default", json!({"name": "Acme", "timezone": "Asia/Kolkata"}), "space.changed", "default"),
        ("POST", "notices", json!({"scope": {"all": true}, "text": "Hello"}), "notice.sent", "default"),
        ("GET", "reports/summary?format=csv", Value::Null, "report.exported", "summary"),
        ("DELETE", "users/ada", Value::Null, "user.erased", "ada"),
    ] {
        as_admin(&server, method, path, body).await;
        expected.push(json!([action, target, {"kind": "user", "id": "root"}, "Ruth", "127.0.0.1"]));
    }
    // None of these changes anything that an admin answers for.
    as_admin(&server, "PUT", "spaces/default", json!({"name": "Acme"})).await;
    as_admin(&server, "PUT", "users/root/status", json!({"status": "busy"})).await;
    assert_eq!(server.call("PUT", "/v1/departments/a", Some(API_KEY), Some(json!({"parent": "a"}))).await.status, 422);
    assert_eq!(server.upload("users?dry_run=true", "id\nbo").await.status, 200);
    assert_eq!(fields(&server.items("/v1/audit?limit=5").await, "action target actor actor_name ip"), json!(expected));

    let [zone] = &server.items("/v1/audit?action=space.changed").await[..] else { panic!() };
    assert_eq!(
        fields(&[zone["before"].clone(), zone["after"].clone()], "name timezone"),
        json!([[null, "UTC"], ["Acme", "Asia/Kolkata"]])
    );
    let (id, key) = server.make_key(json!(["directory:write"])).await;
    assert_eq!(
        Answer::to(server.request("POST", "/v1/import/users").bearer_auth(key).body("id\nbo")).await.status,
        200
    );
    server.ok("DELETE", &format!("/v1/keys/{id}"), None).await;
    for (query, actions) in [
        (format!("actor={id}"), json!([["import.created"]])),
        ("actor=api_key".into(), json!([["key.created"], ["key.revoked"]])),
        ("action=position&order=desc&limit=1".into(), json!([["position.deleted"], ["position.created"]])),
        ("target=few&actor=root".into(), json!([["alert.created"], ["alert.deleted"]])),
        ("from=2020-01-01&to=2020-12-31".into(), json!([])),
        ("space=other".into(), json!([])),
    ] {
        assert_eq!(fields(&server.items(&format!("/v1/audit?{query}")).await, "action"), actions, "{query}");
    }
    let file = server.call("GET", "/v1/audit?format=csv&action=key.created", Some(API_KEY), None).await.bytes;
    assert!(String::from_utf8(file).unwrap().contains(&format!(",api_key,,key.created,{id},,")));
}

#[tokio::test]
async fn an_import_shows_whom_it_changed_and_a_personal_notice_keeps_no_text() {
    let server = Server::start(&[]).await;
    for file in ["id,enabled\nada,true\nbo,true", "id,enabled\nada,false\nbo,true\ncy,true"] {
        let import = server.request("POST", "/v1/import/users").bearer_auth(API_KEY).body(file);
        assert_eq!(Answer::to(import).await.status, 200);
    }
    let entries = server.items("/v1/audit?action=user").await;
    assert_eq!(fields(&entries, "action target"), json!([["user.changed", "ada"]]));
    assert_eq!([&entries[0]["before"]["enabled"], &entries[0]["after"]["enabled"]], [true, false]);

    as_admin(&server, "POST", "notices", json!({"scope": {"users": ["bo"]}, "text": "Your doctor rang"})).await;
    assert_eq!(
        server.items("/v1/audit?action=notice").await[0]["after"],
        json!({"scope": {"users": ["bo"]}, "text": null})
    );
}

#[tokio::test]
async fn an_erasure_leaves_the_ids_and_no_personal_value() {
    let server = Server::start(&[]).await;
    server.put("/v1/users/root", json!({"name": "Ruth"})).await;
    server.put("/v1/users/root/status", json!({"status": "busy", "text": "Ruth is ill"})).await;
    as_admin(&server, "PUT", "departments/root", json!({"name": "Roots"})).await;
    as_admin(&server, "PUT", "users/bo", json!({"name": "Bo"})).await;
    server.ok("DELETE", "/v1/users/root?erase=true", None).await;
    let entries = server.items("/v1/audit").await;
    let kept = Vec::from_iter(
        entries.iter().map(|it| json!([it["actor"]["id"], it["target"], it["after"]["name"], it["ip"].is_string()])),
    );
    assert_eq!(
        json!(kept),
        json!([
            [null, "root", null, true],
            [null, "root", null, true],
            ["root", "root", "Roots", false],
            ["root", "bo", "Bo", false],
            [null, "root", null, true]
        ])
    );
    assert!(!json!(entries).to_string().contains("Ruth"));

    server.put("/v1/users/cy?space=other", json!({"name": "Cy"})).await;
    server.ok("DELETE", "/v1/spaces/other?erase=true", None).await;
    let entries = fields(&server.items("/v1/audit?space=other").await, "action target after ip");
    assert_eq!(entries, json!([["user.created", "cy", null, null], ["space.erased", "other", null, null]]));
}

#[tokio::test]
async fn a_change_in_sql_needs_its_entry_and_a_change_of_presence_gets_it_later() {
    let server = Server::start(&[("database.url", "sqlite:data/rollcall.db")]).await;
    let mut ada = server.connect("ada").await;
    server.written().await;
    server.execute("ALTER TABLE audit_entries RENAME TO away").await;
    assert_eq!(server.call("PUT", "/v1/users/bo", Some(API_KEY), Some(json!({}))).await.status, 503);
    server.ok("POST", "/v1/users/ada/disconnect", None).await;
    assert_eq!(ada.next().await["code"], 4403);
    server.execute("ALTER TABLE away RENAME TO audit_entries").await;
    assert_eq!(fields(&server.items("/v1/audit").await, "action"), json!([["user.disconnected"]]));
    assert_eq!(fields(&server.items("/v1/users").await, "id"), json!([["ada"]]));
}

#[tokio::test]
async fn a_repair_is_noted_and_entries_expire_only_if_that_is_set() {
    let mut server = Server::start(&[]).await;
    server.load(&["ada,2025-03-04 09:00,2025-03-04 10:00"]).await;
    sea_orm::ConnectionTrait::execute_unprepared(&server.database().await, "UPDATE days SET active_ms = 1")
        .await
        .unwrap();
    server.printed(&["verify", "--repair"]).await;
    let entries = fields(&server.items("/v1/audit?action=history").await, "action actor");
    assert_eq!(entries, json!([["history.repaired", {"kind": "command", "id": "verify"}]]));
    server.stop("TERM").await;
    server.settings.insert("retention.audit".into(), "1s".into());
    server.launch().await;
    until("the entries expire", async || server.items("/v1/audit").await.is_empty()).await;
}

//! Users, departments, positions and spaces; and erasure.

use crate::{
    services::{database::Database, redis::Redis},
    support::*,
};

async fn deleting(server: &Server, path: &str) -> u16 {
    server.call("DELETE", path, Some(API_KEY), None).await.status
}

#[tokio::test]
async fn a_move_reaches_an_online_user_and_splits_their_span() {
    let server = Server::start(&[]).await;
    let claims = token("ada", json!({"department": "night"}));
    let mut ada = server.hello(&claims, json!({})).await;
    ada.watch(json!({"users": ["ada"]})).await;
    server.put("/v1/users/ada", json!({"department": "sales"})).await;
    ada.until(|ada| ada.roster()["ada"]["department"] == "sales").await;
    ada.ask(json!({"type": "refresh", "token": claims})).await;
    ada.bye().await;

    let [period] = &server.ended("ada").await[..] else { panic!("not one period") };
    let rows = server.items(&format!("/v1/reports/summary?group_by=department&{EVER}")).await;
    assert_eq!(fields(&rows, "key"), json!([["night"], ["sales"]]));
    assert_eq!(
        rows.iter().map(|row| length_ms(&row["online_seconds"])).sum::<i64>(),
        length_ms(&period["online_seconds"])
    );
    server.assert_sound().await;
}

#[tokio::test]
async fn a_field_left_out_stays_and_a_cleared_one_stays_cleared() {
    let mut server = Server::start(&[("presence.recent_window", "1ms")]).await;
    server.hello(&token("ada", json!({"name": "Ada", "position": "agent"})), json!({})).await.bye().await;
    server.stop("TERM").await;
    server.launch().await;
    let cleared = json!({
        "id": "ada", "name": "Ada", "department": null, "position": null, "enabled": true, "skills": [], "capacity": {},
    });
    assert_eq!(server.put("/v1/users/ada", json!({"position": null})).await, cleared);
    let _ada = server.connect("ada").await;
    assert_eq!(server.presence("ada").await["position"], Value::Null);
    assert_eq!(server.get("/v1/users/ada").await, cleared);
}

#[tokio::test]
async fn disabling_ends_sessions_and_refuses_tokens_until_undone() {
    let server = Server::start(&[]).await;
    let mut ada = server.connect("ada").await;
    server.put("/v1/users/ada", json!({"enabled": false})).await;
    assert_eq!(ada.expect("closed").await["code"], 4403);
    assert_eq!(server.ended("ada").await[0]["end_reason"], "kicked");
    assert_eq!(server.refusal(json!({"type": "hello", "token": token("ada", json!({}))})).await, 4403);
    server.put("/v1/users/ada", json!({"enabled": true})).await;
    server.connect("ada").await;
}

#[tokio::test]
async fn what_is_in_use_cannot_be_deleted_and_its_hours_outlive_it() {
    let server = Server::start(&[]).await;
    server.put("/v1/users/ada", json!({"department": "night", "position": "agent"})).await;
    server.put("/v1/departments/night", json!({"parent": "support"})).await;
    server.load(&["ada,2026-03-02 09:00,2026-03-02 10:00"]).await;
    let cycle = server.call("PUT", "/v1/departments/support", Some(API_KEY), Some(json!({"parent": "night"}))).await;
    assert_eq!(cycle.status, 422);
    let units = ["/v1/departments/night", "/v1/departments/support", "/v1/positions/agent"];
    for unit in units {
        assert_eq!(deleting(&server, unit).await, 409, "{unit}");
    }
    server.put("/v1/users/ada", json!({"department": null, "position": null})).await;
    for unit in units {
        assert_eq!([deleting(&server, unit).await, deleting(&server, unit).await], [204, 404], "{unit}");
    }
    assert_eq!(server.items(&format!("/v1/reports/summary?group_by=department&{EVER}")).await[0]["key"], "night");
}

#[tokio::test]
async fn a_new_zone_rebuilds_the_days() {
    let server = Server::start(&[]).await;
    server.load(&["ada,2026-03-31 14:00,2026-03-31 18:00"]).await;
    server.put("/v1/spaces/default", json!({"timezone": "Asia/Tokyo"})).await;
    assert_eq!(server.hours().await, days([("2026-03-31", 1.0), ("2026-04-01", 3.0)]));
    assert_eq!(server.items("/v1/reports/summary?from=2026-04-01&to=2026-04-30").await[0]["online_seconds"], 10800.0);
    server.assert_sound().await;
}

#[tokio::test]
async fn erasing_an_online_user_leaves_no_trace_and_spares_the_others() {
    let mut server = Server::start(&[]).await;
    server.load(&["ada,2026-03-02 09:00,2026-03-02 10:00", "bob,2026-03-02 09:00,2026-03-02 11:00"]).await;
    let credential = token("ada", json!({"name": "Ada"}));
    let mut ada = server.hello(&credential, json!({})).await;
    ada.ask(json!({"type": "status", "status": "busy", "text": "At the doctor's"})).await;
    let beat = server.call("POST", "/v1/heartbeat", Some(&credential), Some(json!({}))).await.json;
    let mut watcher = server.hello(API_KEY, json!({})).await;
    watcher.watch(json!({"users": ["ada"]})).await;

    assert_eq!(deleting(&server, "/v1/users/ada").await, 409);
    assert_eq!(deleting(&server, "/v1/users/ada?erase=true").await, 204);
    assert_eq!(ada.expect("closed").await["code"], 4403);
    watcher.until(|watcher| watcher.told_of("ada").last().is_some_and(|ada| ada["name"].is_null())).await;
    assert_eq!(server.call("POST", "/v1/heartbeat", Some(&credential), Some(beat)).await.status, 401);
    for _ in 0..2 {
        assert_eq!(merged(server.presence("ada").await, json!({"user": "unknown"})), server.presence("unknown").await);
        assert_eq!(fields(&server.items("/v1/users").await, "id"), json!([["bob"]]));
        for list in ["sessions", "periods", "spans", "reports/daily", "reports/summary"] {
            assert_eq!(server.items(&format!("/v1/{list}?{EVER}")).await.len(), 1, "{list}");
        }
        server.assert_sound().await;
        server.stop("TERM").await;
        server.launch().await;
    }
}

#[tokio::test]
async fn deleting_a_space_takes_all_of_it_and_nothing_else() {
    let server = Server::start(&[]).await;
    server.load(&["ada,2026-03-02 09:00,2026-03-02 10:00"]).await;
    let mut ada = server.hello(&token("ada", json!({"space": "shop", "department": "till"})), json!({})).await;
    assert_eq!([deleting(&server, "/v1/spaces/shop").await, deleting(&server, "/v1/spaces/default").await], [409, 422]);
    assert_eq!(deleting(&server, "/v1/spaces/shop?erase=true").await, 204);
    assert_eq!(ada.expect("closed").await["code"], 4403);
    assert_eq!(fields(&server.items("/v1/spaces").await, "id"), json!([["default"]]));
    for list in ["users?".into(), "departments?".into(), format!("sessions?{EVER}&")] {
        assert!(server.items(&format!("/v1/{list}space=shop")).await.is_empty(), "{list}");
    }
    assert_eq!(server.hours().await, days([("2026-03-02", 1.0)]));
}

#[tokio::test]
async fn a_move_an_import_and_an_erasure_reach_a_user_on_another_node() {
    let Some((redis, database)) = Redis::start().zip(Database::postgres()) else { return };
    let (redis_url, database_url) = (redis.url(), database.fresh_url());
    let settings = [("redis.url", &*redis_url), ("database.url", &*database_url)];
    let (here, there) = (Server::start(&settings).await, Server::start(&settings).await);
    let mut ada = there.hello(&token("ada", json!({"name": "Ada", "department": "night"})), json!({})).await;
    here.put("/v1/users/ada", json!({"department": "sales"})).await;
    assert_eq!(there.presence("ada").await["department"], "sales");
    here.load(&["ada,2026-03-02 09:00,2026-03-02 10:00"]).await;
    assert_eq!(there.hours().await[..1], days([("2026-03-02", 1.0)]));

    assert_eq!(deleting(&here, "/v1/users/ada?erase=true").await, 204);
    assert_eq!(ada.expect("closed").await["code"], 4403);
    there.connect("bob").await.bye().await;
    here.ended("bob").await;
    assert_eq!(fields(&here.items("/v1/users").await, "id"), json!([["bob"]]));
    assert_eq!(fields(&here.items(&format!("/v1/sessions?{EVER}")).await, "user"), json!([["bob"]]));
    assert_eq!(there.presence("ada").await["name"], Value::Null);
}

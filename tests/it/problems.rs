//! Refusals: their codes and values, conditional edits, and blank ids and labels.

use crate::support::*;

/// A problem's status, code and values.
fn cause(answer: Answer) -> Value {
    let mut problem = answer.json;
    assert!(problem["detail"].is_string(), "{problem}");
    problem
        .as_object_mut()
        .unwrap()
        .retain(|name, _| !["type", "title", "detail", "headers", "columns"].contains(&&**name));
    problem
}

/// Each line has a request, its body and the cause that it must be refused with.
async fn assert_refused(server: &Server, table: &str) {
    for line in table.trim().lines() {
        let [request, body, expected] = Vec::from_iter(line.split('|').map(str::trim))[..] else { panic!("{line}") };
        let (method, path) = request.split_once(' ').unwrap();
        let request =
            server.request(method, &format!("/v1/{path}")).bearer_auth(API_KEY).body(body.replace("\\r", "\n"));
        assert_eq!(cause(Answer::to(request).await), serde_json::from_str::<Value>(expected).unwrap(), "{line}");
    }
}

#[tokio::test]
async fn a_refusal_has_a_code_and_the_values_to_word_it() {
    let server = Server::start(&[]).await;
    server.put("/v1/users/ada", json!({"position": "lead"})).await;
    server.put("/v1/departments/night", json!({"parent": "support"})).await;
    server.put("/v1/alerts/cover", json!({"kind": "coverage", "below": 1, "department": "night"})).await;
    let _bo = server.connect("bo").await;
    let table = r##"
        PUT alerts/a | {"kind": "coverage", "below": -1} | {"status": 422, "code": "invalid_value", "field": "below"}
        PUT alerts/a | {"kind": "coverage"} | {"status": 422, "code": "missing_field", "field": "below"}
        PUT alerts/a | {"hours": [{"to": "09:00"}]} | {"status": 422, "code": "missing_field", "field": "hours[0].from"}
        PUT alerts/cover | {"for_seconds": 1e6} | {"status": 422, "code": "out_of_range", "field": "for_seconds", "min": 0, "max": 86400}
        PUT spaces/default | {"timezone": "Mars/Base"} | {"status": 422, "code": "invalid_value", "field": "timezone"}
        PUT spaces/default | {"visitors": {"origins": ["x"]}} | {"status": 422, "code": "invalid_value", "field": "visitors.origins[0]"}
        PUT users/ada | { | {"status": 400, "code": "malformed"}
        PUT users/ada/status | {"status": "nap"} | {"status": 422, "code": "unknown_status", "id": "nap"}
        PUT users/ada/status | {"status": "busy", "expires_in_seconds": 0} | {"status": 422, "code": "not_positive", "field": "expires_in_seconds"}
        PUT departments/support | {"parent": "night"} | {"status": 422, "code": "department_cycle", "id": "support"}
        POST heartbeat | {"device": 7} | {"status": 422, "code": "invalid_value", "field": "device"}
        GET users?limit=x | | {"status": 400, "code": "invalid_value", "field": "limit"}
        GET users?colour=red | | {"status": 400, "code": "unknown_field", "field": "colour"}
        GET periods?from=2026-03-02&to=2026-03-01 | | {"status": 400, "code": "backwards_range"}
        GET users/nobody | | {"status": 404, "code": "not_found", "kind": "user", "id": "nobody"}
        POST users | | {"status": 405, "code": "wrong_method"}
        DELETE statuses/available | | {"status": 422, "code": "built_in", "kind": "status", "id": "available"}
        DELETE positions/lead | | {"status": 409, "code": "has_users", "kind": "position", "id": "lead", "count": 1}
        DELETE departments/support | | {"status": 409, "code": "has_subdepartments", "id": "support", "value": "night"}
        DELETE departments/night | | {"status": 409, "code": "has_alerts", "id": "night", "value": "cover"}
        DELETE users/bo | | {"status": 409, "code": "has_history"}
        POST import/users | | {"status": 422, "code": "invalid_file"}
        POST import/users | name\rAda | {"status": 422, "code": "missing_column", "row": 1, "field": "id"}
        POST import/users | id,name\r,Ada | {"status": 422, "code": "empty_cell", "row": 2, "field": "id"}
        POST import/users | id,name\rada,#N/A | {"status": 422, "code": "invalid_cell", "row": 2, "field": "name", "value": "#N/A"}
        POST import/users | id,name\rada,Ada,more | {"status": 422, "code": "invalid_row", "row": 2}
    "##;
    assert_refused(&server, table).await;
    server.get("/v1/departments/night").await;

    server.put("/v1/users/cy", json!({"enabled": false})).await;
    for (credential, status, code) in [
        (None, 401, "no_credential"),
        (Some("nonsense".to_owned()), 401, "bad_token"),
        (Some(token("ada", json!({"exp": 1}))), 401, "token_expired"),
        (Some(token("cy", json!({}))), 403, "user_disabled"),
        (Some(token("ada", json!({}))), 403, "forbidden"),
    ] {
        let answer = server.call("GET", "/v1/alerts", credential.as_deref(), None).await;
        assert_eq!(cause(answer), json!({"status": status, "code": code}));
    }
}

#[tokio::test]
async fn the_manual_lists_every_code() {
    let document = Server::start(&[]).await.get("/openapi.json").await;
    for code in document["components"]["schemas"]["ProblemCode"]["enum"].as_array().unwrap() {
        assert!(include_str!("../../docs/api.md").contains(&format!("`{}`", code.as_str().unwrap())), "{code}");
    }
}

#[tokio::test]
async fn a_conditional_put_neither_recreates_nor_overwrites() {
    let server = Server::start(&[]).await;
    for (list, kind, body) in [
        ("users", "user", json!({})),
        ("departments", "department", json!({})),
        ("positions", "position", json!({})),
        ("statuses", "status", json!({})),
        ("spaces", "space", json!({})),
        ("alerts", "alert", json!({"kind": "coverage", "below": 1})),
    ] {
        let path = format!("/v1/{list}/new");
        let put =
            |header, tag| Answer::to(server.request("PUT", &path).bearer_auth(API_KEY).header(header, tag).json(&body));
        let refusal = |code| json!({"status": 412, "code": code, "kind": kind, "id": "new"});
        assert_eq!(put("if-none-match", "*").await.status, 200);
        assert_eq!(cause(put("if-none-match", "*").await), refusal("already_exists"));
        assert_eq!(put("if-match", "*").await.status, 200);
        assert_eq!(put("if-match", "\"v1\"").await.status, 400);
        server.ok("DELETE", &path, None).await;
        assert_eq!(cause(put("if-match", "*").await), refusal("not_found"));
        assert_eq!(server.call("GET", &path, Some(API_KEY), None).await.status, 404);
    }
}

#[tokio::test]
async fn a_new_id_or_label_must_hold_more_than_white_space() {
    let server = Server::start(&[]).await;
    let blank = |request: &str, body: Value, field: &str| {
        format!("PUT {request} | {body} | {}\n", json!({"status": 422, "code": "blank", "field": field}))
    };
    let mut table = blank("users/%20/status", json!({"status": "busy"}), "id");
    for list in ["users", "departments", "positions", "spaces", "alerts", "statuses"] {
        let label = if list == "statuses" { "label" } else { "name" };
        let body = if list == "alerts" { json!({"kind": "coverage", "below": 1}) } else { json!({}) };
        table += &blank(&format!("{list}/%20%E3%80%80"), body.clone(), "id");
        table += &blank(&format!("{list}/new"), merged(body, json!({label: " \t\u{200b}"})), label);
    }
    table += &blank("users/ada", json!({"department": " "}), "department");
    table += &blank("users/ada", json!({"position": " "}), "position");
    table += &blank("departments/night", json!({"parent": " "}), "parent");
    table += &blank("users/ada?space=%20", json!({}), "space");
    assert_refused(&server, &table).await;
    assert_eq!(server.put("/v1/statuses/nap", json!({"label": ""})).await["label"], "nap");

    let _ada = server.hello(&token("ada", json!({"name": " ", "department": " "})), json!({})).await;
    let ada = server.presence("ada").await;
    assert!(ada["name"].is_null() && ada["department"].is_null(), "{ada}");
    assert_eq!(server.call("GET", "/v1/me", Some(&token(" ", json!({}))), None).await.status, 401);

    server.execute("INSERT INTO positions (space, id, name) VALUES ('default', ' ', ' ')").await;
    assert_eq!(server.get("/v1/positions/%20").await["name"], " ");
    assert_eq!(server.put("/v1/positions/%20", json!({"name": "Lead"})).await["name"], "Lead");
    server.ok("DELETE", "/v1/positions/%20", None).await;
}

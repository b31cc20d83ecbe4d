//! An export that is imported elsewhere comes back the same, or is refused.

use crate::support::*;

async fn export(server: &Server, list: &str, format: &str) -> Vec<u8> {
    let range = if ["users", "departments"].contains(&list) { "" } else { EVER };
    let answer = server.call("GET", &format!("/v1/{list}?format={format}&{range}"), Some(API_KEY), None).await;
    assert_eq!(answer.status, 200);
    answer.bytes
}

async fn until_past(server: &Server, user: &str) {
    let end = time_ms(&server.ended(user).await.last().unwrap()["ended_at"]);
    until("that end has passed", async || now_ms() > end + 2 * CLOCK_SLACK_MS).await;
}

async fn until_time_runs(server: &Server, user: &str) {
    let has_time = |period: &Value| period["online_seconds"].as_f64() > Some(0.0);
    until("time runs", async || server.history("periods", user).await.iter().any(has_time)).await;
}

#[tokio::test]
async fn users_and_sessions_come_back_with_their_ids_departments_and_time() {
    let server = Server::start(&[]).await;
    for (user, claims) in
        [("ann", json!({})), ("ann ", json!({"department": " night", "position": "=lead"})), ("'=cy", json!({}))]
    {
        let socket = server.hello(&token(user, claims), json!({"device": "Desk "})).await;
        until_time_runs(&server, &user.replace(' ', "%20")).await;
        socket.bye().await;
    }
    until_past(&server, "'=cy").await;
    server.put("/v1/users/ann", json!({"department": "sales", "enabled": false})).await;
    server.put("/v1/users/ann%20", json!({"department": "sales"})).await;
    let view = async |server: &Server| {
        let daily = server.items(&format!("/v1/reports/daily?{EVER}")).await;
        (server.items("/v1/users").await, fields(&daily, "date user department position online_seconds"))
    };
    for format in ["csv", "xlsx"] {
        let other = Server::start(&[]).await;
        for list in ["users", "sessions"] {
            let answer = other.upload(list, export(&server, list, format).await).await;
            assert_eq!(answer.json["rows"], 3, "{}", answer.json);
        }
        assert_eq!(view(&other).await, view(&server).await);
        assert_eq!(other.refusal(json!({"type": "hello", "token": token("ann", json!({}))})).await, 4403);
        assert_eq!(
            export(&other, "departments", "csv").await,
            "\u{feff}id,name,parent,timezone\r\n night,,,\r\nsales,,,\r\n".as_bytes()
        );
    }
}

#[tokio::test]
async fn an_export_that_would_be_credited_differently_is_refused_except_where_it_came_from() {
    let server = Server::start(&[("presence.grace", "25s")]).await;
    let unattended = server.hello(&token("unattended", json!({})), json!({"idle_ms": 7_200_000})).await;
    let (moved, reloaded) = (server.connect("moved").await, server.connect("reloaded").await);
    until_time_runs(&server, "reloaded").await;
    server.put("/v1/users/moved", json!({"department": "sales"})).await;
    drop(reloaded);
    until("the socket is gone", async || server.metric("connections").await == 2).await;
    let dropped_at = now_ms();
    until("there is a gap", async || now_ms() > dropped_at + 4 * CLOCK_SLACK_MS).await;
    let reloaded = server.connect("reloaded").await;
    let back_at = now_ms();
    until("time runs again", async || now_ms() > back_at + 2 * CLOCK_SLACK_MS).await;
    for socket in [unattended, moved, reloaded] {
        socket.bye().await;
    }

    let other = Server::start(&[]).await;
    for (user, cause) in [("unattended", "was not credited"), ("moved", "changed during"), ("reloaded", "reconnect")] {
        until_past(&server, user).await;
        let file =
            server.call("GET", &format!("/v1/sessions?format=csv&user={user}&{EVER}"), Some(API_KEY), None).await.bytes;
        let (periods, refused) = (server.ended(user).await, other.upload("sessions", file.clone()).await);
        let detail = refused.json["detail"].as_str().unwrap_or_default();
        assert!(
            refused.status == 422 && detail.contains(cause) && detail.contains("rollcall copy"),
            "{user}: {}",
            refused.json
        );
        assert_eq!((server.upload("sessions", file).await.status, server.ended(user).await), (200, periods));
    }
    for (list, kind) in
        [("periods", "sessions"), ("spans", "sessions"), ("sessions", "users"), ("departments", "users")]
    {
        let refused = other.upload(kind, export(&server, list, "csv").await).await;
        assert!(
            refused.status == 422 && refused.json["detail"].to_string().contains("an export of"),
            "{}",
            refused.json
        );
    }
}

#[tokio::test]
async fn a_row_names_its_department_or_else_gets_its_users() {
    let server = Server::start(&[]).await;
    let mut ada = server.connect("ada").await;
    assert_eq!(server.upload("users", "id,name,department,position,enabled\nada ,,support ,,FALSE").await.status, 200);
    assert_eq!(ada.next().await["code"], 4403);
    let file = "user,start,end,department\n\
                ada,2025-03-04 09:00,2025-03-04 11:00,sales\n\
                ada,2025-03-04 10:00,2025-03-04 12:00,\n\
                ada,2025-03-04 12:00,2025-03-04 16:00,billing";
    assert_eq!(server.upload("sessions", file).await.json["rows"], 3);
    let summary = server.items("/v1/reports/summary?group_by=department&from=2025-03-04&to=2025-03-04").await;
    let hours = Vec::from_iter(
        summary.iter().map(|row| (row["key"].as_str().unwrap(), length_ms(&row["online_seconds"]) / 3_600_000)),
    );
    assert_eq!(hours, [("billing", 4), ("sales", 2), ("support", 1)]);
    assert_eq!(fields(&server.items("/v1/departments").await, "id"), json!([["billing"], ["sales"], ["support"]]));
    server.assert_sound().await;
}

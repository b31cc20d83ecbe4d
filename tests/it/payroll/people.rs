use super::{company, hours_of};
use crate::support::*;

#[tokio::test]
async fn a_user_exports_all_that_is_held_about_them_and_nothing_of_others() {
    let server = company().await;
    server.correct(API_KEY, hours_of("ada", "credit", 8, 9)).await;
    server.put("/v1/users/ada", json!({"position": "lead"})).await;
    let export = async |user: &str, query: &str| {
        server.call("GET", &format!("/v1/users/ada/export{query}"), Some(&token(user, json!({}))), None).await
    };
    let all = export("ada", "?format=json").await.json;
    assert_eq!(
        (&all["user"]["name"], &all["presence"]["last_seen"]),
        (&json!("Ada Okafor"), &json!("2026-03-02T17:00:00.000Z"))
    );
    let counts = ["sessions", "periods", "spans", "days", "corrections", "events", "audit", "actions"]
        .map(|it| all[it].as_array().unwrap().len());
    assert_eq!(counts, [1, 1, 1, 1, 1, 3, 1, 0], "{all}");
    assert!(!all.to_string().contains("bob") && all["audit"][0]["ip"].is_null());

    let book = calamine::open_workbook_auto_from_rs(std::io::Cursor::new(export("ada", "").await.bytes)).unwrap();
    assert_eq!(calamine::Reader::sheet_names(&book).len(), all.as_object().unwrap().len());
    assert_eq!(export("bob", "").await.status, 403);
}

#[tokio::test]
async fn anonymising_removes_the_person_and_keeps_the_hours() {
    let server = company().await;
    let ada = token("ada", json!({"role": "admin"}));
    server.correct(API_KEY, hours_of("ada", "credit", 8, 9)).await;
    server.correct(&ada, merged(hours_of("bob", "void", 9, 10), json!({"reason": "Late"}))).await;
    let before = server.totals("department").await;
    server.ok("DELETE", "/v1/users/ada?anonymize=true", None).await;

    assert_eq!(server.totals("department").await, before);
    assert_eq!(fields(&server.items("/v1/users").await, "id"), json!([["bob"]]));
    assert_eq!(server.call("GET", "/v1/me", Some(&ada), None).await.status, 401);
    for list in ["reports/daily", "reports/summary", "sessions", "spans", "corrections"] {
        let rows = json!(server.items(&format!("/v1/{list}?{EVER}")).await).to_string();
        assert!(!rows.contains("\"ada\"") && !rows.contains("Okafor"), "{rows}");
    }
    let anonymous = server.totals("user").await[0][0].as_str().unwrap().to_owned();
    let trails = json!([server.get("/v1/audit").await, server.get("/v1/events").await]).to_string();
    assert!([&*anonymous, "private", "Okafor", "\"by\":\"ada\""].iter().all(|part| !trails.contains(part)), "{trails}");

    let reused =
        server.upload("sessions", format!("user,start,end\n{anonymous},2026-03-02 06:00,2026-03-02 07:00")).await;
    assert_eq!(reused.status, 422);
    server.assert_sound().await;
}

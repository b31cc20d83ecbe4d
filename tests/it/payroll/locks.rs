use super::{company, hours_of};
use crate::support::*;

#[tokio::test]
async fn nothing_changes_a_locked_day_until_it_is_unlocked() {
    let server = company().await;
    let import = server.upload("sessions", "user,start,end\nbob,2026-03-02 18:00,2026-03-02 19:00").await;
    let approved = server.correct(API_KEY, hours_of("ada", "credit", 8, 9)).await;
    let waiting = server.correct(&token("ada", json!({})), hours_of("ada", "credit", 7, 8)).await;
    let lock = async |date: Value| {
        server.call("PUT", "/v1/spaces/default", Some(API_KEY), Some(json!({"locked_through": date}))).await
    };
    assert_eq!(lock(stamp(now_ms() + 60_000)[..10].into()).await.json["code"], "not_over");
    assert_eq!(lock("2026-03-02".into()).await.json["locked_through"], "2026-03-02");

    let refusals = [
        server.correct(API_KEY, hours_of("bob", "void", 9, 10)).await,
        server.decide(API_KEY, &waiting, "approve").await,
        server.decide(API_KEY, &approved, "").await,
        server.upload("sessions?dry_run=true", "user,start,end\nada,2026-03-02 23:00,2026-03-03 01:00").await,
        server.undo(&import).await,
    ];
    for answer in refusals {
        assert_eq!((answer.status, &answer.json["code"]), (409, &json!("locked")), "{}", answer.json);
    }
    assert_eq!(server.decide(API_KEY, &waiting, "reject").await.status, 200);
    server.load(&["ada,2026-03-02 09:00,2026-03-02 17:00", "ada,2026-03-03 00:00,2026-03-03 02:00"]).await;

    // In Honolulu, the two hours after the lock are still on the 2nd, and the first two of that day on the 1st.
    server.put("/v1/spaces/default", json!({"timezone": "Pacific/Honolulu"})).await;
    assert_eq!(server.totals("date").await, json!([["2026-03-02", 18.0, 1.0], ["2026-03-03", 2.0, 0.0]]));
    server.assert_sound().await;
    lock(Value::Null).await;
    assert_eq!(server.totals("date").await, json!([["2026-03-01", 3.0, 1.0], ["2026-03-02", 17.0, 0.0]]));
    server.assert_sound().await;
}

#[tokio::test]
async fn erasing_keeps_the_locked_days_under_another_id() {
    let server = company().await;
    server.load(&["ada,2026-03-03 09:00,2026-03-03 10:00"]).await;
    server.put("/v1/spaces/default", json!({"locked_through": "2026-03-02"})).await;
    server.ok("DELETE", "/v1/users/ada?erase=true", None).await;
    assert_eq!(server.totals("department").await, json!([["sales", 8.0, 0.0], ["support", 8.0, 0.0]]));
    server.put("/v1/spaces/default", json!({"locked_through": null, "timezone": "Asia/Tokyo"})).await;
    assert_eq!(server.totals("department").await, json!([["sales", 8.0, 0.0], ["support", 8.0, 0.0]]));
    server.assert_sound().await;

    server.put("/v1/spaces/other", json!({"locked_through": "2026-03-02"})).await;
    assert_eq!(server.call("DELETE", "/v1/spaces/other?erase=true", Some(API_KEY), None).await.json["code"], "locked");
}

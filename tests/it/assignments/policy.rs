use super::desk;
use crate::support::*;

#[tokio::test]
async fn a_spaces_timings_reach_those_who_are_online() {
    let (server, _tabs) = desk().await;
    let _editor = server.hello(&token("cy", json!({})), json!({"takes_work": false})).await;
    assert_eq!(server.available("").await, json!(["ada", "bob"]));
    server.put("/v1/spaces/default", json!({"presence": {"idle_after": "100ms"}})).await;
    until("all are idle", async || server.get("/v1/counts").await["idle"] == 3).await;
    assert_eq!(server.assign("chat", json!({})).await.status, 409);
    let space = server.put("/v1/spaces/default", json!({"presence": {"idle_takes_work": true}})).await;
    assert_eq!(
        space["presence"],
        json!({"idle_after": "100ms", "unattended_after": null, "overlong_after": null, "idle_takes_work": true})
    );
    assert_eq!(server.available("").await, json!(["ada", "bob"]));
    assert_eq!(server.put("/v1/spaces/default", space.clone()).await, space);
    for presence in
        [json!({"idle_after": "2h"}), json!({"idle_after": "0s"}), json!({"idle_after": 5}), json!({"grace": "1s"})]
    {
        let refused =
            server.call("PUT", "/v1/spaces/default", Some(API_KEY), Some(json!({"presence": presence}))).await;
        assert!(
            refused.status == 422 && refused.json["field"].as_str().unwrap().starts_with("presence."),
            "{refused:?}"
        );
    }
}

#[tokio::test]
async fn a_space_without_history_stores_no_hours_or_addresses() {
    let server = Server::start(&[]).await;
    server.put("/v1/spaces/default", json!({"history": false})).await;
    let ada = server.connect("ada").await;
    server.assign("chat", json!({})).await;
    ada.bye().await;
    server.assignment_ends(1).await;
    assert_eq!([server.history("sessions", "ada").await.len(), server.hours().await.len()], [0, 0]);
    let report = server.items(&format!("/v1/reports/assignments?{EVER}")).await;
    assert_eq!(fields(&report, "key lost occupancy"), json!([["ada", 1, null]]));
    server.assert_sound().await;
}

#[tokio::test]
async fn retention_goes_by_each_spaces_own_times() {
    let (mut server, _tabs) = desk().await;
    server.assign("old", json!({})).await;
    server.step(API_KEY, "old", "").await;
    for space in ["default", "other"] {
        server.upload(&format!("sessions?space={space}"), "user,start,end\ncy,2026-03-02 09:00,2026-03-02 10:00").await;
    }
    server.written().await;
    server.execute("UPDATE assignments SET offered_at = 1000, ended_at = 2000").await;
    server.put("/v1/spaces/default", json!({"retention": {"sessions": "30d"}})).await;
    server.stop("TERM").await;
    server.launch().await;
    until("the assignment expires", async || server.items("/v1/assignments").await.is_empty()).await;
    let sessions = async |space| server.items(&format!("/v1/sessions?user=cy&space={space}&{EVER}")).await.len();
    assert_eq!([sessions("default").await, sessions("other").await], [0, 1]);
}

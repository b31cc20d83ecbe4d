use futures_util::future::join_all;

use super::{activity, at, company, running, shift};
use crate::support::*;

#[tokio::test]
async fn a_shift_is_checked_stored_and_sent_back() {
    let server = company(&[]).await;
    let activities = json!([activity("meeting", "03 04:00", "03 05:00"), activity("break", "03 02:00", "03 02:30")]);
    let saved = server
        .put("/v1/shifts/night", merged(shift("ada", "02 22:00", "03 06:00"), json!({"activities": activities})))
        .await;
    assert_eq!(
        fields(std::slice::from_ref(&saved), "name department timezone"),
        json!([["Ada Okafor", "support", "UTC"]])
    );
    assert_eq!(saved["activities"], json!([activities[1], activities[0]]));
    assert_eq!(server.put("/v1/shifts/night", saved.clone()).await, saved);

    let with = |activities: Value| json!({"activities": activities});
    for (change, field) in [
        (json!({"end": at("02 22:00")}), "end"),
        (json!({"end": at("03 22:01")}), "end"),
        (json!({"end": at("03 04:30")}), "activities[1].end"),
        (json!({"start": "2026-03-02 22:00"}), "start"),
        (with(json!([activity("nap", "03 02:00", "03 03:00")])), "activities[0].status"),
        (
            with(json!([activity("break", "03 02:00", "03 03:00"), activity("busy", "03 02:59", "03 04:00")])),
            "activities[1].start",
        ),
    ] {
        let answer = server.call("PUT", "/v1/shifts/night", Some(API_KEY), Some(change)).await;
        assert_eq!((answer.status, &answer.json["field"]), (422, &json!(field)), "{}", answer.json);
    }
    let overlapping = server.verdict("PUT", "/v1/shifts/day", Some(shift("ada", "03 05:59", "03 14:00"))).await;
    assert_eq!(overlapping, (409, "overlap".into()));
    server.put("/v1/shifts/day", shift("ada", "03 06:00", "03 14:00")).await;
    server.put("/v1/shifts/night", json!({"start": at("02 21:00"), "activities": null})).await;
    assert_eq!(server.rota().await, ["ada 02 21:00/03 06:00", "ada 03 06:00/03 14:00"]);
    assert_eq!(fields(&server.items("/v1/shifts?from=2026-03-02&to=2026-03-02").await, "id"), json!([["night"]]));

    server.ok("DELETE", "/v1/shifts/day", None).await;
    let trail = fields(&server.items("/v1/audit?action=shift").await, "action");
    assert_eq!(trail, json!([["shift.created"], ["shift.created"], ["shift.changed"], ["shift.deleted"]]));
}

#[tokio::test]
async fn of_overlapping_shifts_made_at_once_one_is_stored() {
    let server = company(&[]).await;
    let put = async |number| {
        server
            .verdict(
                "PUT",
                &format!("/v1/shifts/s{number}"),
                Some(shift("ada", &format!("02 0{number}:00"), "02 17:00")),
            )
            .await
            .0
    };
    let mut statuses = join_all((0..6).map(put)).await;
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409]);
}

#[tokio::test]
async fn shifts_follow_their_user_until_they_are_over() {
    let server = company(&[]).await;
    for user in ["ada", "new"] {
        server.put(&format!("/v1/shifts/{user}-past"), shift(user, "02 09:00", "02 17:00")).await;
        server.put(&format!("/v1/shifts/{user}-next"), running(user, -60, 120)).await;
    }
    server.put("/v1/users/ada", json!({"department": "sales"})).await;
    server.hello(&token("new", json!({"department": "billing"})), json!({})).await.bye().await;
    server.ended("new").await;
    let places = fields(&server.items("/v1/shifts").await, "id department");
    assert_eq!(
        places,
        json!([["ada-past", "support"], ["new-past", "billing"], ["ada-next", "sales"], ["new-next", "billing"]])
    );

    let seen_by = async |user, claims| {
        let list = server.call("GET", "/v1/shifts", Some(&token(user, claims)), None).await.json;
        fields(list["items"].as_array().unwrap(), "id")
    };
    assert_eq!(seen_by("bob", json!({"role": "supervisor"})).await, json!([["ada-past"]]));
    assert_eq!(seen_by("new", json!({})).await, json!([["new-past"], ["new-next"]]));
}

#[tokio::test]
async fn a_locked_date_keeps_its_shifts() {
    let server = company(&[]).await;
    let file = "user,start,end\nada,2026-03-02 22:00,2026-03-03 06:00";
    let import = server.upload("shifts", file).await;
    server.put("/v1/shifts/later", shift("bob", "03 09:00", "03 17:00")).await;
    server.put("/v1/spaces/default", json!({"locked_through": "2026-03-02"})).await;

    let night = format!("/v1/shifts/{}", server.items("/v1/shifts").await[0]["id"].as_str().unwrap());
    for (method, path, body) in [
        ("PUT", &*night, Some(json!({"start": at("03 00:00")}))),
        ("DELETE", &night, None),
        ("PUT", "/v1/shifts/later", Some(json!({"start": at("02 23:00")}))),
        ("DELETE", &format!("/v1/imports/{}", import.json["id"].as_str().unwrap()), None),
    ] {
        assert_eq!(server.verdict(method, path, body).await, (409, "locked".into()), "{method} {path}");
    }
    assert_eq!(server.upload("shifts", file.replace("06:00", "07:00")).await.json["code"], "locked");
    assert_eq!(server.upload("shifts", file).await.json["unchanged_rows"], 1);
    assert_eq!(server.rota().await, ["ada 02 22:00/03 06:00", "bob 03 09:00/03 17:00"]);
}

#[tokio::test]
async fn an_erasure_leaves_no_trace_in_shifts_alerts_or_schedules() {
    let server = company(&[]).await;
    server.upload("shifts", "user,start,end\nada,2026-03-02 09:00,2026-03-02 17:00").await;
    server.upload("shifts", "user,start,end\nada,2026-03-02 09:00,2026-03-02 18:00").await;
    for user in ["ada", "bob"] {
        server.put(&format!("/v1/shifts/{}", &user[1..]), running(user, 30, 60)).await;
    }
    let schedule = json!({"report": "shifts", "query": {"user": "ada"}, "every": "month", "at": "07:00", "to": {"webhook": "https://reports.invalid/"}});
    server.put("/v1/schedules/one", schedule).await;
    server.put("/v1/alerts/missing", json!({"kind": "absence", "after_seconds": 60})).await;
    until("it fires", async || server.get("/v1/alerts/missing").await["about"] == json!(["ada", "bob"])).await;
    let export = server.get("/v1/users/ada/export?format=json").await;
    let alerts = export["events"].as_array().unwrap().iter().filter(|event| event["type"] == "alert.fired");
    assert_eq!(Vec::from_iter(alerts.map(|event| &event["data"]["about"])), ["ada"]);
    assert_eq!(export["shifts"].as_array().unwrap().len(), 2);

    assert_eq!(server.verdict("DELETE", "/v1/users/ada", None).await, (409, "has_history".into()));
    server.ok("DELETE", "/v1/users/ada?erase=true", None).await;
    for import in server.items("/v1/imports").await.iter().filter(|it| it["kind"] == "shifts") {
        server.ok("DELETE", &format!("/v1/imports/{}", import["id"].as_str().unwrap()), None).await;
    }
    for list in [
        "shifts",
        "roster",
        "alerts",
        "schedules",
        "events?type=alert.fired,alert.resolved",
        "audit?action=shift",
        "audit?action=schedule",
    ] {
        let rows = server.get(&format!("/v1/{list}")).await.to_string();
        assert!(!rows.contains("\"ada\"") && !rows.contains("Okafor"), "{list}: {rows}");
        assert!(rows.contains("\"bob\"") || list.contains("schedule"), "{list}: {rows}");
    }
}

#[tokio::test]
async fn shifts_expire_with_the_spans_and_are_never_reported_as_missed() {
    let mut server = company(&[]).await;
    server.put("/v1/shifts/old", shift("ada", "02 09:00", "02 17:00")).await;
    server.put("/v1/shifts/new", running("ada", 30, 60)).await;
    server.load(&["ada,2026-03-02 09:00,2026-03-02 17:00"]).await;
    server.stop("TERM").await;
    server.settings.insert("retention.spans".into(), "30d".into());
    server.launch().await;
    until("the old shift has expired", async || fields(&server.items("/v1/shifts").await, "id") == json!([["new"]]))
        .await;
    server.put("/v1/shifts/old", shift("ada", "02 09:00", "02 17:00")).await;
    assert_eq!(fields(&server.items(&format!("/v1/reports/shifts?{EVER}")).await, "id"), json!([["new"]]));
}

use super::{company, hours_of};
use crate::support::*;

#[tokio::test]
async fn a_request_counts_once_someone_else_approves_it() {
    let server = company().await;
    let ada = &token("ada", json!({"role": "admin"}));
    let [lead, stranger] =
        ["support", "sales"].map(|team| token(team, json!({"role": "supervisor", "department": team})));
    let asked = server.correct(ada, merged(hours_of("ada", "credit", 7, 10), json!({"status": "meeting"}))).await;
    assert_eq!(
        fields(std::slice::from_ref(&asked.json), "state requested_by decided_by"),
        json!([["requested", "ada", null]])
    );
    assert_eq!(server.totals("user").await[0], json!(["ada", 8.0, 0.0]));
    for (credential, waiting) in [(&lead, 1), (&stranger, 0), (&token("bob", json!({})), 0)] {
        let list = server.call("GET", "/v1/corrections?state=requested", Some(credential), None).await;
        assert_eq!(list.json["items"].as_array().unwrap().len(), waiting);
    }
    for (credential, status) in [(ada, 403), (&stranger, 403), (&lead, 200), (&lead, 409)] {
        assert_eq!(server.decide(credential, &asked, "approve").await.status, status);
    }
    assert_eq!(server.totals("department").await, json!([["sales", 8.0, 0.0], ["support", 10.0, 2.0]]));
    let voided = server.correct(&lead, hours_of("ada", "void", 8, 12)).await;
    assert_eq!(server.totals("date").await, json!([["2026-03-02", 14.0, -2.0]]));

    let spans = server.items(&format!("/v1/spans?user=ada&corrected=true&limit=1&{EVER}")).await;
    let expected = json!([
        ["2026-03-02T07:00:00.000Z", "meeting", asked.json["id"]],
        ["2026-03-02T12:00:00.000Z", "available", null]
    ]);
    assert_eq!(fields(&spans, "started_at status correction"), expected);
    assert_eq!(fields(&server.history("periods", "ada").await, "online_seconds"), json!([[28800.0]]));

    assert_eq!(server.decide(ada, &voided, "").await.status, 403);
    assert_eq!(server.decide(&lead, &voided, "").await.status, 204);
    assert_eq!(server.totals("user").await[0], json!(["ada", 10.0, 2.0]));
    let steps =
        json!([["correction.requested"], ["correction.approved"], ["correction.approved"], ["correction.withdrawn"]]);
    assert_eq!(fields(&server.items("/v1/audit?action=correction").await, "action"), steps);
    let events = server.get("/v1/events?type=correction.requested,correction.approved,correction.withdrawn").await;
    assert_eq!(fields(events["items"].as_array().unwrap(), "type"), steps);
    server.assert_sound().await;
}

#[tokio::test]
async fn a_day_that_is_all_voided_is_not_a_day_online() {
    let server = company().await;
    server.correct(API_KEY, hours_of("ada", "void", 0, 23)).await;
    let summary = server.items(&format!("/v1/reports/summary?user=ada&{EVER}")).await;
    assert_eq!(fields(&summary, "days_online online_seconds corrected_seconds"), json!([[0, 0.0, -28800.0]]));
    let daily = server.items(&format!("/v1/reports/daily?user=ada&{EVER}")).await;
    assert_eq!(fields(&daily, "first_online_at last_offline_at"), json!([[null, null]]));
    server.assert_sound().await;
}

#[tokio::test]
async fn a_correction_of_someone_who_is_online_stands_when_they_leave() {
    let server = Server::start(&[]).await;
    let ada = server.connect("ada").await;
    let periods = until_some("she is stored", async || server.history("periods", "ada").await.pop()).await;
    let start = time_ms(&periods["started_at"]);
    until("time has passed", async || now_ms() > start + 200 + CLOCK_SLACK_MS).await;
    let range = json!({"from": stamp(start - 1000), "to": stamp(start + 200)});
    assert_eq!(server.correct(API_KEY, merged(hours_of("ada", "void", 0, 0), range)).await.status, 201);
    ada.bye().await;
    let recorded = length_ms(&server.ended("ada").await[0]["online_seconds"]);
    let total = server.items(&format!("/v1/reports/summary?{EVER}")).await.remove(0);
    assert_eq!((length_ms(&total["online_seconds"]), &total["corrected_seconds"]), (recorded - 200, &json!(-0.2)));
    server.assert_sound().await;
}

#[tokio::test]
async fn a_correction_that_makes_no_sense_is_refused() {
    let server = company().await;
    let faults = [
        (json!({"to": "2026-03-02T09:00:00Z"}), 422, "to"),
        (json!({"to": "2026-03-04T09:00:01Z"}), 422, "to"),
        (json!({"from": stamp(now_ms()), "to": stamp(now_ms() + 3_600_000)}), 422, "to"),
        (json!({"from": "2026-03-02 09:00"}), 422, "from"),
        (json!({"reason": " "}), 422, "reason"),
        (json!({"reason": "é".repeat(300)}), 422, "reason"),
        (json!({"status": "napping"}), 422, "status"),
        (json!({"user": "adda"}), 404, ""),
    ];
    for (change, status, field) in faults {
        let answer = server.correct(API_KEY, merged(hours_of("ada", "credit", 9, 10), change)).await;
        assert_eq!(
            (answer.status, answer.json["field"].as_str().unwrap_or_default()),
            (status, field),
            "{}",
            answer.json
        );
    }
    assert!(server.items("/v1/corrections").await.is_empty());
}

#[tokio::test]
async fn an_export_has_local_times_and_decimal_hours() {
    let server = company().await;
    server.put("/v1/spaces/default", json!({"timezone": "Asia/Kolkata"})).await;
    server.load(&["ada,2026-03-02T07:00Z,2026-03-02T07:45Z"]).await;
    let export = async |list: &str, format: &str| {
        let path = format!("/v1/{list}?format={format}&times=local&durations=hours&user=ada&{EVER}");
        server.call("GET", &path, Some(API_KEY), None).await.bytes
    };
    let daily = String::from_utf8(export("reports/daily", "csv").await.to_vec()).unwrap();
    for part in ["online_hours,", "status_hours.available,", ",8.75,", ",2026-03-02T12:30:00.000+05:30,"] {
        assert!(daily.contains(part) && !daily.contains("_seconds"), "{part}: {daily}");
    }
    // The offsets are read back, whatever the zone is by then.
    let files = [export("sessions", "csv").await, export("sessions", "xlsx").await];
    server.put("/v1/spaces/default", json!({"timezone": "UTC"})).await;
    for file in files {
        assert_eq!(fields(&[server.upload("sessions", file).await.json], "rows unchanged_rows"), json!([[2, 2]]));
    }
}

#[tokio::test]
async fn a_supervisor_cannot_void_time_that_was_spent_in_another_department() {
    let server = company().await;
    server.put("/v1/users/bob", json!({"department": "support"})).await;
    let lead = token("lead", json!({"role": "supervisor", "department": "support"}));
    assert_eq!(server.correct(&lead, hours_of("bob", "void", 9, 13)).await.status, 403);
    assert_eq!(server.correct(&lead, hours_of("ada", "void", 9, 13)).await.status, 201);
}

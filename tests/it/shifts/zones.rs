use super::{company, shift};
use crate::support::*;

async fn days_of(server: &Server, user: &str) -> Value {
    let rows = server.items(&format!("/v1/reports/daily?user={user}&{EVER}")).await;
    rows.iter()
        .map(|row| json!([row["date"].as_str().unwrap()[8..], length_ms(&row["online_seconds"]) / 3_600_000]))
        .collect()
}

#[tokio::test]
async fn a_departments_zone_divides_its_days_and_those_below_it() {
    let server = company(&[]).await;
    server.load(&["ada,2026-03-02 12:00,2026-03-02 20:00", "cy,2026-03-02 12:00,2026-03-02 20:00"]).await;
    server.put("/v1/shifts/late", shift("ada", "02 16:00", "02 20:00")).await;
    assert_eq!(server.verdict("PUT", "/v1/departments/asia", Some(json!({"timezone": "Tokyo"}))).await.0, 422);
    server.put("/v1/departments/asia", json!({"timezone": "Asia/Tokyo"})).await;
    assert_eq!(days_of(&server, "ada").await, json!([["02", 8]]));

    let support = server.put("/v1/departments/support", json!({"parent": "asia"})).await;
    assert_eq!((&support["timezone"], &support["effective_timezone"]), (&Value::Null, &json!("Asia/Tokyo")));
    assert_eq!(
        (days_of(&server, "ada").await, days_of(&server, "cy").await),
        (json!([["02", 3], ["03", 5]]), json!([["02", 8]]))
    );
    let on = async |date: &str| server.items(&format!("/v1/reports/shifts?from={date}&to={date}")).await.len();
    assert_eq!((on("2026-03-02").await, on("2026-03-03").await), (0, 1));
    let staffing = server.get("/v1/reports/staffing?department=support&from=2026-03-03&to=2026-03-03&limit=1").await;
    assert_eq!(staffing["items"][0]["start"], "2026-03-02T15:00:00.000Z");

    server
        .upload(
            "shifts?match=names",
            "name,date,start,end\nBob Lind,2026-03-05,09:00,17:00\nCy Tan,2026-03-05,09:00,17:00",
        )
        .await;
    assert_eq!(server.rota().await[1..], ["bob 05 00:00/05 08:00", "cy 05 09:00/05 17:00"]);
    server.assert_sound().await;
    server.put("/v1/departments/asia", json!({"timezone": null})).await;
    assert_eq!(days_of(&server, "ada").await, json!([["02", 8]]));
    server.assert_sound().await;
}

#[tokio::test]
async fn a_date_is_locked_up_to_each_departments_own_midnight() {
    let server = company(&[]).await;
    server.load(&["ada,2026-03-02 12:00,2026-03-02 20:00", "cy,2026-03-02 20:00,2026-03-03 10:00"]).await;
    for (department, zone) in [("support", "Asia/Tokyo"), ("sales", "America/Los_Angeles")] {
        server.put(&format!("/v1/departments/{department}"), json!({"timezone": zone})).await;
    }
    server.put("/v1/spaces/default", json!({"locked_through": "2026-03-02"})).await;
    let void = async |user: &str, from: &str, to: &str| {
        let correction = json!({"user": user, "action": "void", "from": from, "to": to, "reason": "Away"});
        server.verdict("POST", "/v1/corrections", Some(correction)).await.0
    };
    assert_eq!(void("ada", "2026-03-02T19:00Z", "2026-03-02T20:00Z").await, 201);
    assert_eq!(void("cy", "2026-03-03T07:00Z", "2026-03-03T08:00Z").await, 409);
    let import = async |row: &str| server.upload("sessions", format!("user,start,end\n{row}")).await.status;
    assert_eq!(import("bob,2026-03-03 00:00,2026-03-03 01:00").await, 200);
    assert_eq!(import("bob,2026-03-02 23:00,2026-03-03 00:00").await, 409);

    for department in ["support", "sales"] {
        server.put(&format!("/v1/departments/{department}"), json!({"timezone": null})).await;
    }
    assert_eq!(
        (days_of(&server, "ada").await, days_of(&server, "cy").await),
        (json!([["02", 3], ["03", 4]]), json!([["02", 12], ["03", 2]]))
    );
    server.assert_sound().await;
}

#[tokio::test]
async fn a_new_zone_moves_no_shift_into_or_out_of_the_locked_dates() {
    let server = company(&[]).await;
    server.put("/v1/shifts/locked", shift("ada", "02 20:00", "02 23:00")).await;
    server.put("/v1/shifts/open", shift("ada", "03 02:00", "03 04:00")).await;
    server.put("/v1/spaces/default", json!({"locked_through": "2026-03-02"})).await;
    for zone in ["Asia/Tokyo", "America/New_York"] {
        server.put("/v1/departments/support", json!({"timezone": zone})).await;
        for (date, id) in [("2026-03-02", "locked"), ("2026-03-03", "open")] {
            let rows = server.items(&format!("/v1/reports/shifts?from={date}&to={date}")).await;
            assert_eq!(fields(&rows, "id date"), json!([[id, date]]), "{zone}");
        }
    }
}

#[tokio::test]
async fn retention_keeps_every_zones_totals() {
    let mut server = company(&[]).await;
    for (department, zone) in [("support", "Pacific/Kiritimati"), ("sales", "Pacific/Pago_Pago")] {
        server.put(&format!("/v1/departments/{department}"), json!({"timezone": zone})).await;
    }
    let hour = |ago: i64| stamp((now_ms() / 3_600_000 - ago) * 3_600_000);
    let rows =
        ["ada", "cy"].map(|user| (1..40).map(move |step| format!("{user},{},{}", hour(step * 4 + 3), hour(step * 4))));
    server.load(&Vec::from_iter(rows.into_iter().flatten())).await;
    let before = server.hours().await;
    server.stop("TERM").await;
    server.settings.insert("retention.spans".into(), "2d".into());
    server.launch().await;
    until("old periods have expired", async || server.history("periods", "ada").await.len() < 39).await;
    server.assert_sound().await;
    assert_eq!(server.hours().await, before);

    server.put("/v1/departments/sales", json!({"timezone": "Asia/Tokyo"})).await;
    server.put("/v1/departments/support", json!({"timezone": null})).await;
    assert_eq!(server.hours().await.iter().map(|(_, hours)| hours).sum::<f64>(), 2.0 * 39.0 * 3.0);
    server.assert_sound().await;
}

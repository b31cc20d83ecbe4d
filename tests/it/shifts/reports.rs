use jiff::{Timestamp, ToSpan, tz::TimeZone};

use super::{activity, at, company, running, shift};
use crate::support::*;

const FIGURES: &str =
    "scheduled_seconds online_seconds worked_seconds late_seconds left_early_seconds extra_seconds adherent_seconds";
const MARCH: &str = "from=2026-03-01&to=2026-03-31";

/// Ada works a night with a long break, Bob never comes, and Cy has two shifts close together.
async fn worked_week() -> Server {
    let server = company(&[]).await;
    let night = merged(
        shift("ada", "02 22:00", "03 06:00"),
        json!({"activities": [activity("break", "03 02:00", "03 02:30")]}),
    );
    let others = [
        shift("bob", "02 09:00", "02 17:00"),
        shift("cy", "09 08:00", "09 12:00"),
        shift("cy", "09 13:00", "09 17:00"),
    ];
    for (id, shift) in ["a", "b", "c1", "c2"].into_iter().zip([night].into_iter().chain(others)) {
        server.put(&format!("/v1/shifts/{id}"), shift).await;
    }
    let rows = [
        ("ada", "02 22:10", "03 02:10", "available"),
        ("ada", "03 02:10", "03 02:45", "break"),
        ("ada", "03 02:45", "03 06:20", "busy"),
        ("cy", "09 08:00", "09 16:00", "available"),
    ];
    let rows = rows.map(|(user, start, end, status)| format!("\n{user},{},{},{status}", at(start), at(end)));
    server.upload("sessions", format!("user,start,end,status{}", rows.concat())).await;
    server
}

fn whole_seconds(rows: &[Value]) -> Value {
    rows.iter().map(|row| Value::from_iter(FIGURES.split(' ').map(|name| length_ms(&row[name]) / 1000))).collect()
}

#[tokio::test]
async fn each_shift_is_measured_and_groups_have_the_ratios_of_their_sums() {
    let server = worked_week().await;
    let report = async |query: &str| server.items(&format!("/v1/reports/shifts?{MARCH}&limit=1{query}")).await;
    let rows = report("").await;
    let kept = json!([
        ["b", "2026-03-02", true],
        ["a", "2026-03-02", false],
        ["c1", "2026-03-09", false],
        ["c2", "2026-03-09", false]
    ]);
    assert_eq!(fields(&rows, "id date absent"), kept);
    let figures = [
        [28_800, 0, 0, 0, 0, 0, 0],
        [28_800, 29_400, 27_300, 600, 0, 1200, 26_700],
        [14_400, 16_200, 16_200, 0, 0, 1800, 14_400],
        [14_400, 12_600, 12_600, 0, 3600, 1800, 10_800],
    ];
    assert_eq!(whole_seconds(&rows), json!(figures));
    let ratios = |row: &Value| ["adherence", "conformance"].map(|name| format!("{:.3}", row[name].as_f64().unwrap()));
    assert_eq!(ratios(&rows[1]), ["0.927", "1.011"]);

    let groups = report("&group_by=department").await;
    assert_eq!(fields(&groups, "key shifts absent late"), json!([["sales", 2, 0, 0], ["support", 2, 1, 1]]));
    assert_eq!(ratios(&groups[1]), ["0.464", "0.489"]);
    assert_eq!(fields(&report("&group_by=week").await, "key shifts"), json!([["2026-03-02", 2], ["2026-03-09", 2]]));
    assert_eq!(
        fields(&report("&group_by=user&department=support").await, "name"),
        json!([["Ada Okafor"], ["Bob Lind"]])
    );
    let table = server.printed(&["report", "--shifts", "--month", "2026-03", "--user", "ada"]).await;
    assert!(table.contains("92.7%") && table.contains("0:10:00"), "{table}");

    for (user, action, from, to) in [("bob", "credit", "02 09:30", "02 17:00"), ("cy", "void", "09 08:00", "09 12:30")]
    {
        let correction = json!({"user": user, "action": action, "from": at(from), "to": at(to), "reason": "Checked"});
        server.ok("POST", "/v1/corrections", Some(correction)).await;
    }
    server.put("/v1/statuses/busy", json!({"is_work": false})).await;
    let rows = fields(&report("").await, "absent late_seconds worked_seconds");
    assert_eq!(
        rows,
        json!([[false, 1800.0, 27_000.0], [false, 600.0, 14_400.0], [true, 0.0, 0.0], [false, 0.0, 12_600.0]])
    );
}

#[tokio::test]
async fn a_running_shift_counts_so_far_and_one_to_come_not_at_all() {
    let server = company(&[]).await;
    server.put("/v1/shifts/now", running("ada", 10, 60)).await;
    server.put("/v1/shifts/next", running("bob", -10, 60)).await;
    let _tab = server.connect("ada").await;
    let report = async || server.items(&format!("/v1/reports/shifts?{EVER}")).await;
    until("Ada has been here for a millisecond", async || report().await[0]["absent"] == false).await;
    let [row] = &report().await[..] else { panic!("not one row") };
    let [scheduled, late, online, early] =
        ["scheduled", "late", "online", "left_early"].map(|it| length_ms(&row[format!("{it}_seconds")]));
    assert!(late >= 600_000 && scheduled < 660_000 && late + online == scheduled && early == 0, "{row}");
}

#[tokio::test]
async fn staffing_is_the_mean_number_in_each_interval() {
    let server = worked_week().await;
    let credit = json!({"user": "bob", "action": "credit", "status": "meeting", "from": at("03 01:30"), "to": at("03 02:15"), "reason": "Call"});
    server.ok("POST", "/v1/corrections", Some(credit)).await;
    let staffing = async |query: &str| {
        server.items(&format!("/v1/reports/staffing?from=2026-03-03&to=2026-03-03&limit=50&{query}")).await
    };
    let (quarters, hours) = (staffing("").await, staffing("step=1h&department=support").await);
    assert_eq!((quarters.len(), hours.len()), (96, 24));
    assert_eq!(
        fields(&quarters[8..11], "start online scheduled"),
        json!([[at("03 02:00"), 2.0, 1.0], [at("03 02:15"), 1.0, 1.0], [at("03 02:30"), 1.0, 1.0]])
    );
    let minutes = |mean: &Value| (mean.as_f64().unwrap() * 60.0).round();
    let by_status = ["available", "break", "busy", "meeting"].map(|status| minutes(&hours[2]["by_status"][status]));
    assert_eq!((minutes(&hours[2]["working"]), by_status), (40.0, [10.0, 35.0, 15.0, 15.0]));
    assert_eq!((minutes(&hours[6]["online"]), minutes(&hours[6]["scheduled"])), (20.0, 0.0));
    assert!(staffing("department=sales").await.iter().all(|row| row["online"] == 0.0 && row["scheduled"] == 0.0));

    let month = server.items(&format!("/v1/reports/staffing?{MARCH}&step=1h&limit=1000")).await;
    let sum = |field: &str| month.iter().map(|row| minutes(&row[field])).sum::<f64>();
    assert_eq!((sum("online"), sum("scheduled")), (490.0 + 480.0 + 45.0, 24.0 * 60.0));
    let csv = server.call("GET", "/v1/reports/staffing?format=csv", Some(API_KEY), None).await.bytes;
    assert!(String::from_utf8(csv).unwrap().contains("start,online,working,scheduled,by_status,by_status.available"));
}

#[tokio::test]
async fn summaries_have_worked_time_weeks_months_and_named_ranges() {
    let server = worked_week().await;
    let summary = async |query: &str| server.items(&format!("/v1/reports/summary?limit=1&{query}")).await;
    let by_week = fields(
        &summary(&format!("{MARCH}&group_by=week")).await,
        "key users days_online online_seconds worked_seconds",
    );
    assert_eq!(by_week, json!([["2026-03-02", 1, 2, 29_400.0, 27_300.0], ["2026-03-09", 1, 1, 28_800.0, 28_800.0]]));
    let months = summary("from=2026-02-20&to=2026-04-01&group_by=month&include_absent=true").await;
    assert_eq!(
        fields(&months, "key users days_online"),
        json!([["2026-02", 0, 0], ["2026-03", 2, 3], ["2026-04", 0, 0]])
    );
    let days = server.items(&format!("/v1/reports/daily?{MARCH}&user=ada")).await;
    assert_eq!(fields(&days, "worked_seconds"), json!([[6600.0], [20_700.0]]));

    let today = || Timestamp::now().to_zoned_datetime(TimeZone::UTC).date();
    let (before, week) = (today(), summary("range=last-week&group_by=date&include_absent=true").await);
    let mondays =
        [before, today()].map(|date| json!((date - (date.weekday().to_monday_zero_offset() + 7).days()).to_string()));
    assert!(week.len() == 7 && mondays.contains(&week[0]["key"]), "{week:?}");
    assert_eq!(server.verdict("GET", "/v1/reports/summary?range=today&to=2026-03-02", None).await.0, 400);
    assert!(server.printed(&["report", "--range", "yesterday"]).await.contains("No time was recorded"));
}

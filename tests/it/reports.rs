//! Daily rows, summaries and exports.

use std::{collections::BTreeSet, io::Cursor};

use calamine::{Data, Reader, Xlsx};

use crate::support::*;

const MARCH: &str = "from=2026-03-01&to=2026-03-31";

/// Ada works at night and then in sales, Bob in sales, and Cy nowhere. Dee and the disabled Eve have no time.
async fn company() -> Server {
    let server = Server::start(&[]).await;
    server.put("/v1/departments/night", json!({"name": "Night shift", "parent": "support"})).await;
    let staff =
        "id,name,department,position\nada,Ada,night,agent\nbob,Bob,sales,agent\ndee,Dee,night,lead\neve,,night,";
    server.upload("users", staff).await;
    server.put("/v1/users/eve", json!({"enabled": false})).await;
    server.load(&["ada,2026-02-27 09:00,2026-02-27 10:00", "ada,2026-03-02 09:00,2026-03-02 12:00"]).await;
    server.put("/v1/users/ada", json!({"department": "sales"})).await;
    server.load(&["ada,2026-03-02 12:00,2026-03-02 15:00", "ada,2026-04-01 09:00,2026-04-01 13:00"]).await;
    server.load(&["bob,2026-03-02 09:00,2026-03-02 10:00", "cy,2026-03-04 09:00,2026-03-04 09:30"]).await;
    server
}

async fn summary(server: &Server, query: &str) -> Value {
    let rows = server.items(&format!("/v1/reports/summary?limit=2&{query}")).await;
    fields(&rows, "key name users days_online online_seconds")
}

#[tokio::test]
async fn imported_time_is_shared_among_local_days() {
    let cases = [
        (
            "UTC",
            "2026-03-02 23:30,2026-03-04 01:30",
            days([("2026-03-02", 0.5), ("2026-03-03", 24.0), ("2026-03-04", 1.5)]),
        ),
        ("Europe/Berlin", "2025-10-26 00:00,2025-10-27 00:00", days([("2025-10-26", 25.0)])),
        (
            "Asia/Kolkata",
            "2026-03-02T18:20Z,2026-03-02T18:40Z",
            days([("2026-03-02", 1.0 / 6.0), ("2026-03-03", 1.0 / 6.0)]),
        ),
    ];
    for (zone, times, expected) in cases {
        let server = Server::start(&[("presence.timezone", zone)]).await;
        server.load(&[format!("ada,{times}")]).await;
        assert_eq!(server.hours().await, expected, "{zone}");
    }
}

#[tokio::test]
async fn each_department_keeps_its_half_of_a_day_that_counts_once() {
    let server = company().await;
    let daily = server.items(&format!("/v1/reports/daily?user=ada&{EVER}")).await;
    assert_eq!(
        fields(&daily[..3], "date department online_seconds"),
        json!([["2026-02-27", "night", 3600.0], ["2026-03-02", "night", 10800.0], ["2026-03-02", "sales", 10800.0]])
    );
    // From the rollup, and then from the days.
    for range in [MARCH, "from=2026-02-28&to=2026-03-30"] {
        assert_eq!(
            summary(&server, range).await,
            json!([["ada", "Ada", 1, 1, 21600.0], ["bob", "Bob", 1, 1, 3600.0], ["cy", null, 1, 1, 1800.0]])
        );
        assert_eq!(
            summary(&server, &format!("group_by=department&{range}")).await,
            json!([
                [null, null, 1, 1, 1800.0],
                ["night", "Night shift", 1, 1, 10800.0],
                ["sales", null, 2, 2, 14400.0]
            ])
        );
        assert_eq!(
            summary(&server, &format!("group_by=position&position=agent&{range}")).await,
            json!([["agent", null, 2, 2, 25200.0]])
        );
        assert_eq!(
            summary(&server, &format!("group_by=date&{range}")).await,
            json!([["2026-03-02", null, 2, 2, 25200.0], ["2026-03-04", null, 1, 1, 1800.0]])
        );
    }
    let ever = server.items(&format!("/v1/reports/summary?user=ada&{EVER}")).await;
    assert_eq!(
        fields(&ever, "days_online average_daily_seconds status_seconds sessions"),
        json!([[3, 13200.0, {"available": 39600.0}, 4]])
    );
    assert_eq!(summary(&server, "from=2000-01-01&to=3000-01-01&user=cy").await, json!([["cy", null, 1, 1, 1800.0]]));
}

#[tokio::test]
async fn the_absent_are_listed_within_the_filter_and_the_callers_reach() {
    let server = company().await;
    let absent = async |query: &str| summary(&server, &format!("include_absent=true&{query}")).await;
    let support = json!([["ada", "Ada", 1, 1, 10800.0], ["dee", "Dee", 0, 0, 0.0]]);
    assert_eq!(absent(&format!("department=support&{MARCH}")).await, support);
    assert_eq!(
        absent(&format!("group_by=department&department=support&{MARCH}")).await,
        json!([["night", "Night shift", 1, 1, 10800.0], ["support", null, 0, 0, 0.0]])
    );
    assert_eq!(
        absent("group_by=date&from=2026-03-03&to=2026-03-05").await,
        json!([["2026-03-03", null, 0, 0, 0.0], ["2026-03-04", null, 1, 1, 1800.0], ["2026-03-05", null, 0, 0, 0.0]])
    );

    let lead = token("lea", json!({"role": "supervisor", "department": "support"}));
    for (caller, expected) in [(lead, support), (token("bob", json!({})), json!([["bob", "Bob", 1, 1, 3600.0]]))] {
        let answer =
            server.call("GET", &format!("/v1/reports/summary?include_absent=true&{MARCH}"), Some(&caller), None).await;
        assert_eq!(
            fields(answer.json["items"].as_array().unwrap(), "key name users days_online online_seconds"),
            expected
        );
    }
}

#[tokio::test]
async fn an_open_period_counts_up_to_now_and_its_user_once() {
    let server = Server::start(&[]).await;
    let mut ada = server.connect("ada").await;
    until("time runs", async || server.hours().await.iter().any(|(_, hours)| *hours > 0.0)).await;
    ada.ask(json!({"type": "status", "status": "busy"})).await;
    until("the span is split", async || server.history("spans", "ada").await.len() > 1).await;
    let started = time_ms(&server.history("periods", "ada").await[0]["started_at"]);
    for group_by in ["user", "department", "position", "date"] {
        let before = now_ms();
        let rows = server.items(&format!("/v1/reports/summary?group_by={group_by}&{EVER}")).await;
        let total = |of: fn(&Value) -> i64| rows.iter().map(of).sum::<i64>();
        let online = total(|row| length_ms(&row["online_seconds"]));
        assert!((before - CLOCK_SLACK_MS..now_ms() + CLOCK_SLACK_MS).contains(&(started + online)), "{rows:?}");
        assert_eq!(total(|row| row["status_seconds"].as_object().unwrap().values().map(length_ms).sum()), online);
        assert_eq!(total(|row| row["days_online"].as_i64().unwrap()), server.hours().await.len() as i64);
        assert!(rows.iter().all(|row| row["users"] == 1) && rows.last().unwrap()["status_seconds"]["busy"].is_number());
    }
}

#[tokio::test]
async fn an_export_has_the_fields_and_rows_of_its_list() {
    let server = company().await;
    for list in ["reports/daily", "reports/summary", "sessions", "periods", "spans"] {
        let rows = server.items(&format!("/v1/{list}?{EVER}")).await;
        let file = server.call("GET", &format!("/v1/{list}?format=csv&limit=1&{EVER}"), Some(API_KEY), None).await;
        assert_eq!(file.headers["content-type"], "text/csv; charset=utf-8");
        let mut table = csv::Reader::from_reader(file.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap());
        let header = table.headers().unwrap().clone();
        let columns: BTreeSet<&str> = header.iter().filter(|name| !name.starts_with("status_seconds.")).collect();
        assert_eq!(columns, rows[0].as_object().unwrap().keys().map(String::as_str).collect(), "{list}");
        assert_eq!(table.records().count(), rows.len(), "{list}");
    }
}

#[tokio::test]
async fn in_a_workbook_text_is_intact_durations_are_numbers_and_nothing_is_a_formula() {
    let server = Server::start(&[]).await;
    server.upload("users", "id,name\n007,李雷\nada,=1+1").await;
    server.load(&["007,2026-03-02 09:00,2026-03-02 09:00:01.001", "ada,2026-03-02 09:00,2026-03-02 10:00"]).await;
    let file = server.call("GET", &format!("/v1/reports/summary?format=xlsx&{MARCH}"), Some(API_KEY), None).await;
    let mut book = Xlsx::new(Cursor::new(file.bytes)).unwrap();
    assert!(book.worksheet_formula("summary").unwrap().is_empty());
    let sheet = book.worksheet_range("summary").unwrap();
    let column = |name: &str| {
        let place = sheet.rows().next().unwrap().iter().position(|cell| cell == name).unwrap();
        Vec::from_iter(sheet.rows().skip(1).map(|row| row[place].clone()))
    };
    assert_eq!(column("key"), ["007", "ada"].map(|text| Data::String(text.into())));
    assert_eq!(column("name"), ["李雷", "=1+1"].map(|text| Data::String(text.into())));
    assert_eq!(column("online_seconds"), [1.001, 3600.0].map(Data::Float));
    assert_eq!(column("status_seconds.available"), column("online_seconds"));
}

/// More users than a summary takes at once, and more rows than an import's batch or an export's page.
#[tokio::test]
async fn many_rows_add_up_across_batches_and_pages() {
    let server = Server::start(&[]).await;
    let shift = |row: usize| format!("u{},2026-03-0{day} 09:00,2026-03-0{day} 10:00", row % 1100, day = 1 + row / 1100);
    server.load(&Vec::from_iter((0..5500).map(shift))).await;
    assert_eq!(
        summary(&server, &format!("group_by=position&{MARCH}")).await,
        json!([[null, null, 1100, 5500, 19_800_000.0]])
    );
    assert_eq!(server.items(&format!("/v1/reports/summary?limit=1000&{MARCH}")).await.len(), 1100);
    let file = server.call("GET", &format!("/v1/reports/daily?format=csv&{MARCH}"), Some(API_KEY), None).await;
    assert_eq!(BTreeSet::from_iter(String::from_utf8(file.bytes).unwrap().lines()).len(), 5501);
}

#[tokio::test]
async fn the_report_command_prints_a_table_or_writes_a_file() {
    let server = company().await;
    let printed = async |arguments: &[&str]| {
        let output = server.run(&[&["report", "--month", "2026-03"], arguments].concat()).await;
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let table = printed(&["--by", "department"]).await;
    let lines = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
    assert_eq!(
        lines[3..],
        [
            "sales 2 4:00:00 4:00:00 0:00:00 0:00:00 0:00:00 2:00:00",
            "total 4 7:30:00 7:30:00 0:00:00 0:00:00 0:00:00 1:52:30"
        ]
    );
    let rows: Vec<Value> =
        serde_json::from_str(&printed(&["--daily", "--user", "cy", "--format", "json"]).await).unwrap();
    assert_eq!(fields(&rows, "date online_seconds"), json!([["2026-03-04", 1800.0]]));
    assert!(printed(&["--format", "csv"]).await.contains("\r\nbob,Bob,1,1,3600,3600,"));
    printed(&["--output", "hours.xlsx"]).await;
    assert_eq!(calamine::open_workbook_auto(server.folder().join("hours.xlsx")).unwrap().sheet_names(), ["summary"]);
}

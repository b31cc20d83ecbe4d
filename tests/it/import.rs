//! Imports, beside live presence.

use futures_util::{future::join_all, stream};

use crate::support::*;

const HOUR_MS: i64 = 3_600_000;

#[tokio::test]
async fn a_refused_import_or_a_dry_run_stores_nothing() {
    let server = Server::start(&[]).await;
    let _online = server.connect("on").await;
    until("time has passed", async || server.hours().await.iter().any(|(_, hours)| *hours * 3600.0 > 0.3)).await;
    let good = "user,start,end\nada,2026-03-02 09:00,2026-03-02 10:00\n";
    let faults = [
        ("bob,03/04/2025 09:00,03/04/2025 10:00".into(), "start \"03/04/2025 09:00\" is ambiguous"),
        ("bob,2026-03-02 22:00,2026-03-02 06:00".into(), "before the start"),
        ("bob,2016-03-02 09:00,2026-03-02 10:00".into(), "more than a year"),
        (format!("bob,{},{}", stamp(now_ms()), stamp(now_ms() + HOUR_MS)), "in the future"),
        (format!("on,{},{}", stamp(now_ms() - HOUR_MS), stamp(now_ms() - CLOCK_SLACK_MS)), "has had open"),
    ];
    for ((row, cause), path) in faults.iter().flat_map(|fault| [(fault, "sessions"), (fault, "sessions?dry_run=true")])
    {
        let answer = server.upload(path, format!("{good}{row}")).await;
        let detail = answer.json["detail"].as_str().unwrap_or_default();
        assert!(answer.status == 422 && detail.starts_with("row 3: ") && detail.contains(cause), "{}", answer.json);
    }
    assert_eq!(server.upload("sessions?dry_run=true", good).await.json["added_seconds"], 3600.0);
    let users = server.upload("users?dry_run=true", "id,departmnet\nada,night").await;
    assert_eq!(fields(&[users.json], "id rows ignored_columns"), json!([[null, 1, ["departmnet"]]]));
    assert_eq!(server.items("/v1/imports").await, [Value::Null; 0]);
    assert_eq!(fields(&server.items("/v1/users").await, "id"), json!([["on"]]));
    assert!(server.history("sessions", "ada").await.is_empty());
}

#[tokio::test]
async fn an_export_of_recorded_sessions_changes_nothing_when_it_is_imported() {
    let server = Server::start(&[]).await;
    server.connect("ada").await.bye().await;
    let (periods, sessions) = (server.ended("ada").await, server.history("sessions", "ada").await);
    until("that end has passed", async || now_ms() > time_ms(&periods[0]["ended_at"]) + CLOCK_SLACK_MS).await;
    let file = server.call("GET", &format!("/v1/sessions?format=csv&{EVER}"), Some(API_KEY), None).await.bytes;
    assert_eq!(server.upload("sessions", file).await.json["rows"], 1);
    assert_eq!((server.ended("ada").await, server.history("sessions", "ada").await), (periods, sessions));
}

#[tokio::test]
async fn an_import_joins_a_recorded_period_and_leaves_its_spans_alone() {
    let server = Server::start(&[]).await;
    server.put("/v1/users/ada/status", json!({"status": "busy"})).await;
    let ada = server.connect("ada").await;
    until("time runs", async || server.hours().await.iter().any(|(_, hours)| *hours > 0.0)).await;
    ada.bye().await;
    let recorded = server.ended("ada").await.remove(0);
    let (start, end) = (time_ms(&recorded["started_at"]) - HOUR_MS, time_ms(&recorded["ended_at"]) + 1);
    until("that end has passed", async || now_ms() > end + CLOCK_SLACK_MS).await;
    for _ in 0..2 {
        server.load(&[format!("ada,{},{}", stamp(start), stamp(end))]).await;
        let periods = server.history("periods", "ada").await;
        assert_eq!(fields(&periods, "id end_reason"), json!([[recorded["id"], "imported"]]));
        assert_eq!(length_ms(&periods[0]["online_seconds"]), end - start);
        let total = server.items(&format!("/v1/reports/summary?{EVER}")).await.remove(0);
        assert_eq!((&total["status_seconds"]["busy"], &total["sessions"]), (&recorded["online_seconds"], &json!(2)));
    }
    assert_eq!(time_ms(&server.presence("ada").await["last_seen"]), end);

    server.connect("ada").await.bye().await;
    until("the next period is its own", async || server.ended("ada").await.len() == 2).await;
    server.assert_sound().await;
}

#[tokio::test]
async fn imports_at_the_same_time_merge_and_set_last_seen() {
    let server = Server::start(&[]).await;
    let rows = [9, 12, 10, 14, 11].map(|hour| [format!("ada,2026-03-02 {hour}:00,2026-03-02 {}:00", hour + 1)]);
    join_all(rows.iter().map(|row| server.load(row))).await;
    assert_eq!(fields(&server.history("periods", "ada").await, "online_seconds"), json!([[14400.0], [3600.0]]));
    assert_eq!(server.presence("ada").await["last_seen"], "2026-03-02T15:00:00.000Z");
    server.assert_sound().await;
}

#[tokio::test]
async fn an_import_of_users_reaches_those_online_and_clears_nothing() {
    let server = Server::start(&[]).await;
    let _ada = server.hello(&token("ada", json!({"name": "Ada", "department": "night"})), json!({})).await;
    assert_eq!(server.upload("users", "id;name;department\nada;;sales").await.json["rows"], 1);
    assert_eq!(fields(&[server.presence("ada").await], "name department"), json!([["Ada", "sales"]]));
}

#[tokio::test]
async fn a_file_past_the_limit_is_refused_with_or_without_a_length() {
    let server = Server::start(&[("limits.import", "1 KiB")]).await;
    let file = format!("id\n{}", "ada\n".repeat(300));
    let chunked = reqwest::Body::wrap_stream(stream::iter([Ok::<_, std::io::Error>(file.clone())]));
    for body in [file.into(), chunked] {
        let answer = server.upload("users", body).await;
        assert!(answer.status == 413 && answer.json["detail"].to_string().contains("limits.import"), "{answer:?}");
    }
}

#[tokio::test]
async fn the_import_command_takes_an_encoding_and_a_date_order() {
    let server = Server::start(&[]).await;
    let file = encoding_rs::GBK.encode("user,start,end\n李雷,03/04/2025 09:00,03/04/2025 10:00\n").0;
    std::fs::write(server.folder().join("shifts.csv"), file).unwrap();
    let run = async |options: &str| {
        let arguments = format!("import sessions shifts.csv {options}");
        let output = server.run(&Vec::from_iter(arguments.split_whitespace())).await;
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    for (options, remedy) in [("", "--encoding"), ("--encoding klingon", "klingon"), ("--encoding gbk", "--date-order")]
    {
        let (succeeded, said) = run(options).await;
        assert!(!succeeded && said.contains(remedy), "{said}");
    }
    let (succeeded, said) = run("--encoding gbk --date-order dmy --column device=").await;
    assert!(succeeded && said.contains("New users (1): 李雷\nImported 1 row, adding 1.00 hours."), "{said}");
    assert_eq!(fields(&server.history("periods", "李雷").await, "started_at"), json!([["2025-04-03T09:00:00.000Z"]]));
}

//! Retention, `verify` and `backup`.

use std::io::read_to_string;

use flate2::read::MultiGzDecoder;
use sea_orm::ConnectionTrait;

use crate::support::*;

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;

async fn restart(server: &mut Server, settings: &[(&str, &str)]) {
    server.stop("TERM").await;
    server.settings.extend(settings.iter().map(|(key, value)| (key.to_string(), value.to_string())));
    server.launch().await;
}

async fn until_left(server: &Server, list: &str, rows: usize) {
    until(&format!("{rows} {list} are left"), async || server.items(&format!("/v1/{list}?{EVER}")).await.len() == rows)
        .await;
}

#[tokio::test]
async fn retention_archives_and_removes_old_rows_and_keeps_their_hours() {
    let mut server = Server::start(&[]).await;
    let shift = |user: i64, days_ago: i64| {
        let start = (now_ms() / DAY_MS - days_ago) * DAY_MS + user * 1000;
        format!("u{user},{},{}", stamp(start), stamp(start + HOUR_MS))
    };
    let rows = Vec::from_iter((0..300).map(|user| shift(user, 200)).chain([shift(0, 50), shift(0, 5)]));
    server.load(&rows).await;
    let hours = server.hours().await;

    restart(&mut server, &[("retention.sessions", "30d"), ("retention.spans", "100d"), ("retention.archive", "old")])
        .await;
    for (list, rows) in [("sessions", 1), ("periods", 2), ("spans", 2)] {
        until_left(&server, list, rows).await;
    }
    assert_eq!(server.hours().await, hours);
    server.assert_sound().await;
    let sealed = server.upload("sessions", format!("user,start,end\n{}", shift(1, 140))).await;
    assert!(sealed.status == 422 && sealed.json["detail"].to_string().contains("sealed"), "{sealed:?}");

    restart(&mut server, &[("retention.days", "150d")]).await;
    until_left(&server, "reports/daily", 2).await;
    assert_eq!(
        fields(&server.items(&format!("/v1/reports/summary?{EVER}")).await, "key days_online"),
        json!([["u0", 2]])
    );
    server.assert_sound().await;
    let mut archived = Vec::new();
    for file in server.folder().join("old").read_dir().unwrap().map(Result::unwrap) {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o077, 0);
        let text = read_to_string(MultiGzDecoder::new(std::fs::File::open(file.path()).unwrap())).unwrap();
        let rows = text.lines().filter(|line| line.parse::<Value>().unwrap()["space"] == "default").count();
        archived.push(format!("{} {rows}", file.file_name().to_string_lossy().split('-').next().unwrap()));
    }
    archived.sort();
    assert_eq!(archived, ["days 300", "periods 300", "sessions 301", "spans 300"]);
}

#[tokio::test]
async fn days_that_have_lost_only_their_sessions_keep_that_count_and_are_not_sealed() {
    let mut server = Server::start(&[]).await;
    let shift = |user| format!("{user},2026-03-02T08:00Z,2026-03-02T20:00Z");
    server.load(&[shift("ada")]).await;
    restart(&mut server, &[("retention.sessions", "10d")]).await;
    until_left(&server, "sessions", 0).await;
    server.put("/v1/spaces/default", json!({"timezone": "Asia/Tokyo"})).await;
    server.load(&[shift("bob")]).await;
    let rows = server.items(&format!("/v1/reports/daily?user=ada&{EVER}")).await;
    let expected = json!([["2026-03-02", 7.0 * 3600.0, 1], ["2026-03-03", 5.0 * 3600.0, 0]]);
    assert_eq!(fields(&rows, "date online_seconds sessions"), expected);
    server.assert_sound().await;
}

#[tokio::test]
async fn a_new_zone_neither_loses_nor_doubles_an_hour_at_the_seal() {
    let mut server = Server::start(&[]).await;
    let today = now_ms() / DAY_MS * DAY_MS;
    let shift = |from, to| format!("ada,{},{}", stamp(today - from * DAY_MS), stamp(today - to * DAY_MS));
    server.load(&[shift(20, 19), shift(13, 7)]).await;
    restart(&mut server, &[("retention.spans", "10d")]).await;
    until_left(&server, "periods", 1).await;
    for zone in ["Asia/Tokyo", "America/Los_Angeles", "UTC"] {
        server.put("/v1/spaces/default", json!({"timezone": zone})).await;
        assert_eq!(server.hours().await.iter().map(|(_, hours)| hours).sum::<f64>(), 7.0 * 24.0, "{zone}");
        server.assert_sound().await;
    }
}

#[tokio::test]
async fn verify_finds_and_repairs_each_kind_of_damage() {
    let server = Server::start(&[]).await;
    server.load(&["ada,2026-03-02 23:00,2026-03-03 02:00"]).await;
    let database = server.database().await;
    let report = async || (server.hours().await, server.items(&format!("/v1/reports/summary?{EVER}")).await);
    let sound = report().await;
    let damage = [
        ("UPDATE days SET active_ms = 1", "day 2026-03-02 has 0.001 s online and should have 3600 s online"),
        ("DELETE FROM days", "has no row"),
        ("UPDATE days SET date = date + 100", "should have no row"),
        ("UPDATE months SET sessions = 9", "month from 2026-03-01"),
        ("UPDATE spans SET ended_at = ended_at + 5", "do not tile"),
        ("UPDATE sessions SET ended_at = ended_at + 5", "outlasts its period"),
        ("DELETE FROM periods", "is missing"),
        ("DELETE FROM users", "not in the directory"),
    ];
    for (statement, finding) in damage {
        database.execute_unprepared(statement).await.unwrap();
        let output = server.run(&["verify"]).await;
        let said = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.code() == Some(1) && said.contains(finding), "{statement}: {said}");
        assert!(server.run(&["verify", "--repair"]).await.status.success());
        server.assert_sound().await;
        assert_eq!(report().await, sound, "{statement}");
    }
}

#[tokio::test]
async fn a_backup_of_a_running_server_can_be_served() {
    let mut server = Server::new(&[]);
    server.settings.remove("database.url");
    assert!(!server.run(&["backup", "copy.db"]).await.status.success(), "there is nothing to copy yet");
    server.launch().await;
    server.load(&["ada,2026-03-02 09:00,2026-03-02 10:00"]).await;
    assert!(server.run(&["backup", "copy.db"]).await.status.success());
    server.load(&["ada,2026-03-03 09:00,2026-03-03 10:00"]).await;
    assert!(!server.run(&["backup", "copy.db"]).await.status.success(), "it must not overwrite");
    restart(&mut server, &[("database.url", "sqlite:copy.db")]).await;
    assert_eq!(server.hours().await, days([("2026-03-02", 1.0)]));
}

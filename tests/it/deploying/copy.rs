//! `rollcall copy`.

use std::collections::BTreeMap;

use sea_orm::ConnectionTrait;

use crate::{
    services::{database::Database, redis::Redis},
    support::*,
};

/// Gives a server some of everything.
async fn fill(server: &Server) {
    server.put("/v1/spaces/default", json!({"timezone": "Asia/Kolkata", "visitors": {"enabled": true}})).await;
    server.put("/v1/departments/night", json!({"parent": "support", "name": "Nuit 🌙"})).await;
    server.put("/v1/users/ann%20", json!({"name": "Łukasz \\ \"", "department": "night", "position": "agent"})).await;
    server.put("/v1/users/gone", json!({"enabled": false})).await;
    server.put("/v1/alerts/few", json!({"kind": "coverage", "below": 1, "for_seconds": 3600})).await;
    server.make_key(json!(["history:read"])).await;
    // More than a page of rows, in several partitions, and one row that is far longer than a day.
    let row = |row: i64| {
        let start = 1_735_700_000_000 + row / 50 * 86_400_000;
        format!("user{},{},{}", row % 50, stamp(start), stamp(start + 3_600_000))
    };
    server.load(&Vec::from_iter((0..4500).map(row).chain(["Ann,2024-01-01 09:00,2024-03-15 09:00".into()]))).await;
    for user in ["ann", "ann ", "erased"] {
        let tab = server.connect(user).await;
        server.assign("chat", json!({})).await;
        tab.bye().await;
    }
    let credit = json!({"user": "Ann", "action": "credit", "from": "2024-04-01T09:00Z", "to": "2024-04-01T10:00Z", "reason": "Nuit"});
    server.ok("POST", "/v1/corrections", Some(credit)).await;
    server.put("/v1/spaces/default", json!({"locked_through": "2024-06-30"})).await;
    server.ok("DELETE", "/v1/users/erased?erase=true", None).await;
    let visit = |path: &str, body: Value| {
        let request = server.request("POST", path).header("user-agent", "Mozilla/5.0 Firefox/140.0");
        Answer::to(request.body(merged(json!({"space": "default"}), body).to_string()))
    };
    visit("/v1/visit/leave", visit("/v1/visit", json!({"url": "https://shop.example/"})).await.json).await;
    let visits = format!("/v1/visitors/visits?{EVER}");
    until("the visit ends", async || server.get(&visits).await["items"][0]["ended_at"].is_string()).await;
    server.written().await;
}

async fn answers(server: &Server) -> BTreeMap<String, Vec<Value>> {
    let lists =
        ["sessions", "periods", "spans", "reports/daily", "reports/summary", "visitors/visits", "visitors/views"];
    let others = [
        "users",
        "departments",
        "positions",
        "spaces",
        "statuses",
        "alerts",
        "events",
        "keys",
        "audit",
        "corrections",
        "assignments",
        "imports",
        "periods?from=2024-01-02&to=2024-01-02",
        "reports/summary?group_by=department&from=2000-01-01&to=2100-01-01",
    ];
    let mut answers = BTreeMap::new();
    for path in lists.map(|list| format!("{list}?{EVER}")).into_iter().chain(others.map(String::from)) {
        let items = server.items(&format!("/v1/{path}{}limit=1000", if path.contains('?') { '&' } else { '?' })).await;
        assert!(!items.is_empty(), "{path}");
        answers.insert(path, items);
    }
    answers
}

#[tokio::test]
async fn every_list_answers_the_same_after_a_copy_through_all_three_databases() {
    let (Some(postgres), Some(mariadb)) = (Database::postgres(), Database::mariadb()) else { return };
    let mut server = Server::start(&[("database.url", "sqlite:first.db"), ("visitors.grace", "1ms")]).await;
    fill(&server).await;
    let before = answers(&server).await;
    for to in [postgres.fresh_url(), mariadb.fresh_url(), "sqlite:last.db".into()] {
        assert!(server.stop("TERM").await.success());
        let output = server.run(&["copy", "--to", &to]).await;
        assert!(output.status.success(), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("comparing sessions: 4503"), "{output:?}");
        server.settings.insert("database.url".into(), to);
        server.launch().await;
        for (path, items) in answers(&server).await {
            assert!(items == before[&path], "{path} differs in {}", server.settings["database.url"]);
        }
        for barred in ["gone", "erased"] {
            assert!(
                server.refusal(json!({"type": "hello", "token": token(barred, json!({"iat": 1}))})).await.is_number()
            );
        }
    }
    server.assert_sound().await;
}

#[tokio::test]
async fn a_copy_that_would_lose_or_mix_anything_is_refused() {
    let mut server = Server::start(&[("database.url", "sqlite:first.db")]).await;
    server.load(&["ada,2025-03-04 09:00,2025-03-04 10:00"]).await;
    let copy = ["copy", "--to", "sqlite:second.db"];
    assert!(server.complaint(&copy).await.contains("stop all nodes"));
    server.stop("TERM").await;
    assert!(server.complaint(&["copy", "--to", "sqlite:first.db"]).await.contains("has data already"));
    assert!(server.complaint(&["copy", "--to", "second.db"]).await.contains("--to must start with"));
    let spool = server.folder().join("data/spool.jsonl");
    std::fs::write(&spool, "\n{}").unwrap();
    assert!(server.complaint(&copy).await.contains("spool.jsonl has history"));
    std::fs::write(&spool, "").unwrap();

    // A target that changes what it is given.
    let second = format!("sqlite:{}", server.folder().join("second.db").display());
    Server::new(&[("database.url", &second)]).printed(&["migrate"]).await;
    let db = sea_orm::Database::connect(&second).await.unwrap();
    db.execute_unprepared("CREATE TRIGGER skew AFTER INSERT ON days BEGIN UPDATE days SET idle_ms = 1; END")
        .await
        .unwrap();
    assert!(server.complaint(&copy).await.contains("`days` differs"));
    db.execute_unprepared("DROP TRIGGER skew").await.unwrap();
    assert!(server.printed(&copy).await.contains("hold the same"));
}

#[tokio::test]
async fn history_that_waits_in_redis_is_not_left_behind() {
    let Some(redis) = Redis::start() else { return };
    let mut node = Server::new(&[("redis.url", &redis.url())]);
    node.settings.remove("database.url");
    node.launch().await;
    let ada = node.connect("ada").await;
    node.written().await;
    node.execute("ALTER TABLE periods RENAME TO away").await;
    ada.bye().await;
    node.stop("TERM").await;
    node.execute("ALTER TABLE away RENAME TO periods").await;
    let copy = ["copy", "--to", "sqlite:second.db"];
    assert!(node.complaint(&copy).await.contains("Redis has history"));
    node.launch().await;
    node.ended("ada").await;
    node.stop("TERM").await;
    assert!(node.printed(&copy).await.contains("hold the same"));
}

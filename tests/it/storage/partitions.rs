//! PostgreSQL's partitions: which exist, which a statement touches, and how retention drops them.

use std::{collections::BTreeSet, fs, io::read_to_string};

use flate2::read::MultiGzDecoder;
use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};

use super::*;

const TABLES: [&str; 6] = ["events", "periods", "sessions", "spans", "views", "visits"];

fn today() -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

/// The first day of the month that began this many months before the present one.
fn month(ago: i32) -> Date {
    today().first_of_month() - ago.months()
}

fn partition(table: &str, first: Date) -> String {
    format!("{table}_from_{}", first.strftime("%Y%m%d"))
}

fn shift(user: &str, day: Date) -> String {
    format!("{user},{day} 09:00,{day} 17:00")
}

/// A shift from the last evening of the month before `first`.
fn night_into(user: &str, first: Date) -> String {
    format!("{user},{} 22:00,{first} 06:00", first - 1.day())
}

async fn partitions(db: &DatabaseConnection) -> BTreeSet<String> {
    strings(db, "SELECT relname::text FROM pg_class WHERE relispartition AND relkind = 'r'").await.into_iter().collect()
}

/// Stores a visit, a view and an event at noon on a day, in partitions made by hand.
async fn add_old_rows(db: &DatabaseConnection, day: Date) {
    let ms = |day: Date| TimeZone::UTC.to_timestamp(day.into()).unwrap().as_millisecond();
    let (from, to, noon, date) = (ms(day), ms(day + 1.month()), ms(day) + 43_200_000, day.strftime("%Y%m%d"));
    for (table, scale) in [("visits", 1), ("views", 1), ("events", 1000)] {
        let (name, from, to) = (partition(table, day), from * scale, to * scale);
        let sql = format!("CREATE TABLE {name} PARTITION OF {table} FOR VALUES FROM ({from}) TO ({to})");
        db.execute_unprepared(&sql).await.unwrap();
    }
    let columns = "id, space, visitor, started_at, ended_at, end_reason, version";
    let values = format!("'01a2ad0a-ea15-73f9-aa37-5141{date}', 'default', 'v', {noon}, {noon} + 1000, 'closed', 1");
    let sql = format!(
        "INSERT INTO visits ({columns}, marks) VALUES ({values}, '[[{noon},\"active\",null,1]]'); \
         INSERT INTO views ({columns}, url) VALUES ({values}, 'https://shop.example/'); \
         INSERT INTO site_days (space, date, stale, due_at, kept_since, sealed_at, bots) \
         VALUES ('default', {date}, 1, 0, {from} + 86400000, 0, 0); \
         INSERT INTO events (cursor, id, kind, at, space, version, data) \
         VALUES ({noon}000, 'evt_{date}', 'user.idle', {noon}, 'default', 1, '{{}}')"
    );
    db.execute_unprepared(&sql).await.unwrap();
}

#[tokio::test]
async fn a_new_database_is_partitioned_and_a_node_makes_partitions_ahead() {
    let Some(database) = Database::postgres() else { return };
    let url = database.fresh_url();
    let (mut server, db) = (Server::new(&[("database.url", &url)]), connect(&url).await);
    assert!(server.run(&["migrate"]).await.status.success());
    assert_eq!(strings(&db, "SELECT relname::text FROM pg_class WHERE relkind = 'p' ORDER BY 1").await, TABLES);
    let all = Vec::from_iter(partitions(&db).await).join(", ");
    db.execute_unprepared(&format!("DROP TABLE {all}")).await.unwrap();
    server.launch().await;
    until("the next ones are made", async || {
        let tomorrow = today() + 1.day();
        let next = |table| partition(table, if table == "events" { tomorrow } else { month(-1) });
        let made = partitions(&db).await;
        // Past midnight, the node would take an hour to notice.
        made.is_superset(&TABLES.map(next).into()) || made.contains(&partition("events", tomorrow - 2.days()))
    })
    .await;
    server.load(&[shift("ada", "1999-12-31".parse().unwrap()), night_into("ada", month(5))]).await;
    server.connect("ada").await.bye().await;
    until("all have ended", async || server.history("periods", "ada").await.len() == 2).await;
    server.ended("ada").await;
    assert_eq!((count(&db, "periods").await, count(&db, "periods_open").await), (Some(3), Some(0)));
    assert_eq!(count(&db, "sessions_from_19990101").await, Some(1));
    server.assert_sound().await;
}

/// PostgreSQL logs the plan of every statement that it runs, as `EXPLAIN` shows it.
#[tokio::test]
async fn live_writes_and_queries_by_time_touch_only_their_partitions() {
    let Some(database) = Database::postgres() else { return };
    let url = database.fresh_url();
    let kept = [("retention.events", "100y"), ("visitors.keep", "100y"), ("visitors.grace", "200ms")];
    let mut server = Server::start(&[&kept[..], &[("database.url", &url)]].concat()).await;
    let db = connect(&url).await;
    server.put("/v1/spaces/default", json!({"visitors": {"enabled": true}})).await;
    server.put("/v1/departments/sales", json!({})).await;
    server.put("/v1/users/ada", json!({"department": "sales"})).await;
    let (early, middle, late) = (month(12), month(8), month(4));
    server.load(&[early, middle + 9.days(), late].map(|day| shift("ada", day))).await;
    for first in [early, middle, late] {
        add_old_rows(&db, first).await;
    }
    // Once the days that are over have been summed, the node has no reason of its own to read them.
    restart(&mut server).await;
    let due =
        format!("(SELECT due_at FROM curves UNION ALL SELECT due_at FROM site_days) d WHERE due_at < {}", now_ms());
    until("nothing is due", async || count(&db, &due).await == Some(0)).await;
    let name = url.rsplit_once('/').unwrap().1;
    for setting in ["session_preload_libraries = auto_explain", "auto_explain.log_min_duration = 0"] {
        db.execute_unprepared(&format!("ALTER DATABASE {name} SET {setting}")).await.unwrap();
    }
    restart(&mut server).await;

    let log = || fs::read_to_string(database.service.folder.path().join("log")).unwrap();
    let mut seen = 0;
    let mut assert_touched = |what: &str, touched: String, untouched: &[Date]| {
        let all = log();
        let plans = &all[std::mem::replace(&mut seen, all.len())..];
        assert!(plans.contains(&touched), "{what} did not touch {touched}: {plans}");
        for name in untouched.iter().flat_map(|first| TABLES.map(|table| partition(table, *first))) {
            let plan = plans.split("LOG:").find(|plan| plan.contains(&format!(" on {name} ")));
            assert!(plan.is_none(), "{what} touched {name}: {}", plan.unwrap());
        }
    };

    let ended = format!("periods WHERE end_reason = 'logout' AND ended_at > {}", now_ms() - 60_000);
    for round in 1..=2 {
        server.connect("ada").await.bye().await;
        until("the period ends", async || count(&db, &ended).await == Some(round)).await;
    }
    leave_view(&server, open_view(&server).await).await;
    until_a_visit_has_ended(&server).await;
    assert_touched("writing", "sessions_open".into(), &[early, middle, late]);

    let range = format!("from={middle}&to={}", middle + 15.days());
    for (path, table) in [
        ("sessions?", "sessions"),
        ("sessions?department=sales&", "sessions"),
        ("periods?user=ada&", "periods"),
        ("periods?department=sales&", "periods"),
        ("spans?", "spans"),
        ("concurrency?kind=users&step=1d&user=ada&", "periods"),
        ("concurrency?kind=sessions&step=1d&department=sales&", "sessions"),
        ("visitors/visits?", "visits"),
        ("visitors/views?", "views"),
    ] {
        let answer = server.get(&format!("/v1/{path}{range}")).await;
        assert!(answer["items"].as_array().is_none_or(|items| !items.is_empty()), "{path}: {answer}");
        assert_touched(path, partition(table, middle), &[early, late]);
    }
}

#[tokio::test]
async fn retention_archives_and_drops_whole_partitions_and_deletes_rows_at_the_edge() {
    let Some(database) = Database::postgres() else { return };
    let url = database.fresh_url();
    let (mut server, db) = (Server::start(&[("database.url", &url)]).await, connect(&url).await);
    let (oldest, old, edge) = (month(9), month(8), month(4));
    let mut rows = Vec::from_iter((0..300).map(|user| shift(&format!("u{user}"), oldest + 3.days())));
    rows.extend([night_into("ada", old), shift("ada", old + 3.days())]);
    rows.extend([shift("ada", edge + 3.days()), shift("ada", edge + 20.days())]);
    server.load(&rows).await;
    let other = server.upload("sessions?space=other", format!("user,start,end\n{}", shift("bob", oldest))).await;
    assert_eq!(other.status, 200);
    add_old_rows(&db, oldest).await;
    let hours = server.hours().await;
    db.execute_unprepared(
        "CREATE TABLE deleted (id text); \
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS \
         'BEGIN INSERT INTO deleted VALUES (TG_TABLE_NAME); RETURN NULL; END'",
    )
    .await
    .unwrap();
    for table in TABLES {
        let sql = format!("CREATE TRIGGER note AFTER DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION note()");
        db.execute_unprepared(&sql).await.unwrap();
    }

    let days = today().duration_since(edge + 10.days()).as_hours() / 24;
    server.settings.insert("retention.spans".into(), format!("{days}d"));
    server.settings.insert("retention.archive".into(), "old".into());
    restart(&mut server).await;
    until("only the latest shift is left", async || {
        let mut left = Vec::new();
        for table in TABLES {
            left.push(count(&db, table).await.unwrap());
        }
        left == [0, 1, 1, 1, 0, 0]
    })
    .await;
    let left = partitions(&db).await;
    let dropped = BTreeSet::from_iter([oldest, old].map(|first| TABLES.map(|table| partition(table, first))).concat());
    assert!(left.is_disjoint(&dropped), "{left:?}");
    // Only the edge and the night that crossed from one partition to the next were deleted row by row.
    let one_by_one =
        [("periods", old), ("periods", edge), ("sessions", edge), ("spans", oldest), ("spans", old), ("spans", edge)];
    let one_by_one = one_by_one.map(|(table, first)| partition(table, first));
    assert_eq!(strings(&db, "SELECT id FROM deleted ORDER BY id COLLATE \"C\"").await, one_by_one);

    let mut archived = Vec::new();
    for file in server.folder().join("old").read_dir().unwrap().map(Result::unwrap) {
        let text = read_to_string(MultiGzDecoder::new(fs::File::open(file.path()).unwrap())).unwrap();
        let rows = Vec::from_iter(text.lines().map(|line| line.parse::<Value>().unwrap()));
        let names = |row: &Value| BTreeSet::from_iter(row.as_object().unwrap().keys().cloned());
        assert!(rows.iter().all(|row| names(row) == names(&rows[0]) && row["started_at"].is_i64()));
        archived.push(format!("{} {}", file.file_name().to_string_lossy().split('-').next().unwrap(), rows.len()));
    }
    archived.sort();
    assert_eq!(archived, ["periods 304", "sessions 304", "spans 305"]);
    assert_eq!(server.hours().await, hours);
    assert_eq!(server.get(&format!("/v1/visitors/summary?from={oldest}&to={old}")).await["views"], 1);
    assert_eq!(server.call("GET", "/v1/events?after=1", Some(API_KEY), None).await.status, 410);
    server.assert_sound().await;
}

#[tokio::test]
async fn a_period_that_has_not_expired_keeps_its_spans_in_old_partitions() {
    let Some(database) = Database::postgres() else { return };
    let url = database.fresh_url();
    let (mut server, db) = (Server::start(&[("database.url", &url)]).await, connect(&url).await);
    let (old, edge) = (month(5), month(4));
    let long = format!("ada,{} 00:00,{} 00:00", edge - 2.days(), edge + 20.days());
    server.load(&[long, shift("bob", old)]).await;
    let days = today().duration_since(edge + 10.days()).as_hours() / 24;
    server.settings.insert("retention.spans".into(), format!("{days}d"));
    restart(&mut server).await;
    until("the short period is deleted", async || count(&db, "periods").await == Some(1)).await;
    assert_eq!((count(&db, "spans").await, count(&db, &partition("spans", old)).await), (Some(22), Some(2)));
    let first_day = server.items(&format!("/v1/periods?from={0}&to={0}", edge - 2.days())).await;
    assert_eq!(fields(&first_day, "user online_seconds"), json!([["ada", 22.0 * 86_400.0]]));
    server.assert_sound().await;
}

//! Jobs, such as imports and erasures, that are held halfway by a failpoint. Only a debug build has those.

#![cfg(debug_assertions)]

use jiff::{ToSpan, civil::date};
use sea_orm::{ConnectionTrait, Statement};
use tokio::task::JoinHandle;

use crate::{
    services::{database::Database, redis::Redis},
    support::*,
};

const STORING: &str = "storing an import";
const APPLYING: &str = "applying an import";
const REZONING: &str = "changing a zone";
const LOCKING: &str = "moving a lock";
const UNDOING: &str = "undoing an import";
const ERASING: &str = "erasing";

const STAFF: [&str; 3] = ["ada", "bob", "cyd"];
/// Enough for an import of six or seven parts.
const DAYS: usize = 96;

async fn start(settings: &[(&str, &str)]) -> Server {
    let mut server = Server::new(settings);
    server.environment.insert("ROLLCALL_FAILPOINTS".into(), server.folder().into());
    server.launch().await;
    server
}

/// Two hours for each user on each day, which are on the next day in Tokyo.
fn shifts() -> Vec<String> {
    let dates = date(2025, 1, 1).series(1.day()).take(DAYS);
    dates.flat_map(|date| STAFF.map(|user| format!("{user},{date} 20:00Z,{date} 22:00Z"))).collect()
}

fn whole(users: &[&str]) -> Value {
    users.iter().map(|user| json!([user, DAYS as f64 * 7200.0])).collect()
}

impl Server {
    /// Sends a request, and returns once its job stands still at `stage`. The task gives the answer's status.
    async fn hold(&self, stage: &str, request: reqwest::RequestBuilder) -> JoinHandle<u16> {
        std::fs::write(self.folder().join(stage), "").unwrap();
        let answer = in_background(request);
        // An import's first slice stores its parts.
        let slices = if stage == APPLYING {
            r#"task LIKE '%"applied":%' AND task NOT LIKE '%"applied":0,%'"#
        } else {
            "slices > 0"
        };
        until("the job has begun", async || self.count(&format!("pending_jobs WHERE {slices}")).await > 0).await;
        answer
    }

    fn release(&self, stage: &str) {
        std::fs::remove_file(self.folder().join(stage)).unwrap();
    }

    async fn crash_and_release(&mut self, stage: &str) {
        self.stop("KILL").await;
        self.release(stage);
        self.launch().await;
    }

    fn import_of_shifts(&self, space: &str) -> reqwest::RequestBuilder {
        let file = format!("user,start,end\n{}", shifts().join("\n"));
        self.request("POST", &format!("/v1/import/sessions?space={space}")).body(file)
    }

    async fn count(&self, rows: &str) -> i64 {
        let db = self.database().await;
        let query = Statement::from_string(db.get_database_backend(), format!("SELECT COUNT(*) FROM {rows}"));
        let count = db.query_one_raw(query).await.unwrap().unwrap().try_get_by_index(0).unwrap();
        db.close().await.unwrap();
        count
    }

    async fn until_no_job_is_left(&self) {
        until("every job is finished", async || self.count("pending_jobs").await == 0).await;
        let of_no_import =
            "import_parts WHERE job NOT IN (SELECT id FROM imports WHERE kind = 'sessions' AND state = 'done')";
        assert_eq!(self.count(of_no_import).await, 0);
        self.assert_sound().await;
    }

    /// Each user's time online in the first half of 2025.
    async fn imported(&self, space: &str) -> Value {
        let path = format!("/v1/reports/summary?space={space}&group_by=user&from=2025-01-01&to=2025-06-30");
        fields(&self.items(&path).await, "key online_seconds")
    }

    async fn first_date_of(&self, user: &str) -> Value {
        self.items(&format!("/v1/reports/daily?user={user}&{EVER}")).await[0]["date"].clone()
    }
}

/// The status is 0 if the server dies first.
fn in_background(request: reqwest::RequestBuilder) -> JoinHandle<u16> {
    tokio::spawn(async move { request.bearer_auth(API_KEY).send().await.map_or(0, |answer| answer.status().as_u16()) })
}

#[tokio::test]
async fn other_writes_go_on_during_an_import_and_it_outlives_its_client() {
    let server = start(&[]).await;
    server.hold(APPLYING, server.import_of_shifts("default")).await.abort();
    server.connect("ada").await.bye().await;
    let logged_out = async || server.history("periods", "ada").await.iter().any(|row| row["end_reason"] == "logout");
    until("her period is stored", logged_out).await;
    server.put("/v1/users/dee?space=shop", json!({"name": "Dee"})).await;
    assert_ne!(server.imported("default").await, whole(&STAFF));

    server.release(APPLYING);
    server.until_no_job_is_left().await;
    assert_eq!(server.imported("default").await, whole(&STAFF));
}

#[tokio::test]
async fn an_import_that_a_crash_interrupts_is_absent_or_whole() {
    let mut server = start(&[]).await;
    for (stage, users) in [(STORING, &[][..]), (APPLYING, &STAFF)] {
        server.hold(stage, server.import_of_shifts("default")).await;
        server.crash_and_release(stage).await;
        server.until_no_job_is_left().await;
        assert_eq!(server.imported("default").await, whole(users));
        assert_eq!(server.items("/v1/users").await.len(), users.len());
        assert_eq!(server.count("sessions").await as usize, users.len() * DAYS);
    }
}

#[tokio::test]
async fn an_import_of_users_is_finished_after_a_crash() {
    let mut server = start(&[]).await;
    let file = (0..500).fold("id,department".to_owned(), |file, user| format!("{file}\nuser-{user},night"));
    server.hold(APPLYING, server.request("POST", "/v1/import/users").body(file)).await;
    assert!(server.count("users").await < 500);
    server.crash_and_release(APPLYING).await;
    server.until_no_job_is_left().await;
    assert_eq!(server.count("users WHERE department = 'night' AND name IS NULL").await, 500);
}

#[tokio::test]
async fn another_node_finishes_an_import_and_tells_the_live_records() {
    let (Some(redis), Some(database)) = (Redis::start(), Database::postgres()) else { return };
    let (redis_url, database_url) = (redis.url(), database.fresh_url());
    let settings = [("redis.url", &*redis_url), ("database.url", &*database_url)];
    let (mut first, second) = tokio::join!(start(&settings), start(&settings));
    second.put("/v1/users/ada/status", json!({"status": "busy"})).await;
    first.hold(APPLYING, first.import_of_shifts("default")).await;
    first.stop("KILL").await;
    second.until_no_job_is_left().await;
    assert_eq!(second.imported("default").await, whole(&STAFF));
    assert_eq!(second.presence("ada").await["last_seen"], "2025-04-06T22:00:00.000Z");
}

#[tokio::test]
async fn an_erased_user_leaves_a_pending_import() {
    for stage in [STORING, APPLYING] {
        let server = start(&[]).await;
        server.put("/v1/users/bob", json!({})).await;
        let import = server.hold(stage, server.import_of_shifts("default")).await;
        assert_eq!(in_background(server.request("DELETE", "/v1/users/bob")).await.unwrap(), 409);
        server.ok("DELETE", "/v1/users/bob?erase=true", None).await;
        assert_eq!(server.count(r#"import_parts WHERE content LIKE '%"bob"%'"#).await, 0);
        assert_eq!(server.count(r#"pending_jobs WHERE task LIKE '%"bob"%'"#).await, 0);
        server.release(stage);
        assert_eq!(import.await.unwrap(), 200);
        assert_eq!(server.imported("default").await, whole(&["ada", "cyd"]));
        assert_eq!(fields(&server.items("/v1/users").await, "id"), json!([["ada"], ["cyd"]]));
    }
}

#[tokio::test]
async fn erasing_a_space_ends_its_pending_import() {
    let server = start(&[]).await;
    for (stage, status) in [(STORING, 409), (APPLYING, 200)] {
        let import = server.hold(stage, server.import_of_shifts("shop")).await;
        server.ok("DELETE", "/v1/spaces/shop?erase=true", None).await;
        assert_eq!(server.count("import_parts").await, 0);
        server.release(stage);
        assert_eq!(import.await.unwrap(), status);
        for (table, left) in [("pending_jobs", 0), ("import_parts", 0), ("users", 0), ("sessions", 0), ("spaces", 1)] {
            assert_eq!(server.count(table).await, left, "{table}");
        }
    }
}

#[tokio::test]
async fn a_change_of_zone_waits_for_a_pending_import() {
    let server = start(&[]).await;
    let import = server.hold(APPLYING, server.import_of_shifts("default")).await;
    let change = in_background(server.request("PUT", "/v1/spaces/default").json(&json!({"timezone": "Asia/Tokyo"})));
    until("both are pending", async || server.count("pending_jobs").await == 2).await;
    server.release(APPLYING);
    assert_eq!((import.await.unwrap(), change.await.unwrap()), (200, 200));
    server.until_no_job_is_left().await;
    assert_eq!(server.imported("default").await, whole(&STAFF));
    assert_eq!(server.first_date_of("cyd").await, "2025-01-02");
}

#[tokio::test]
async fn an_import_behind_a_change_of_zone_is_read_in_the_new_zone() {
    let server = start(&[]).await;
    server.load(&shifts()).await;
    server.hold(REZONING, server.request("PUT", "/v1/spaces/default").json(&json!({"timezone": "Asia/Tokyo"}))).await;
    let file = "user,start,end\ndee,2025-05-05 09:00,2025-05-05 17:00";
    let import = in_background(server.request("POST", "/v1/import/sessions").body(file));
    until("both are pending", async || server.count("pending_jobs").await == 2).await;
    server.release(REZONING);
    assert_eq!(import.await.unwrap(), 200);
    let periods = server.items(&format!("/v1/periods?user=dee&{EVER}")).await;
    assert_eq!(fields(&periods, "started_at"), json!([["2025-05-05T00:00:00.000Z"]]));
}

#[tokio::test]
async fn retention_seals_no_day_under_a_pending_import() {
    let mut server = start(&[]).await;
    assert_eq!(in_background(server.import_of_shifts("shop")).await.unwrap(), 200);
    server.hold(APPLYING, server.import_of_shifts("default")).await;
    server.stop("KILL").await;
    server.settings.insert("retention.spans".into(), "1d".into());
    server.launch().await;
    // Retention comes to `shop` after `default`.
    until("retention has run", async || server.count("spans WHERE space = 'shop'").await == 0).await;
    server.release(APPLYING);
    server.until_no_job_is_left().await;
    assert_eq!(server.imported("default").await, whole(&STAFF));
}

#[tokio::test]
async fn each_user_is_wholly_in_one_zone_while_it_changes_and_a_crash_does_not_stop_it() {
    // These two zones are never on the same date.
    let mut server = start(&[("presence.timezone", "Pacific/Pago_Pago")]).await;
    server.load(&shifts()).await;
    server.load(&["dee,2025-01-01 20:00Z,2025-01-01 22:00Z"]).await;
    let change = server.request("PUT", "/v1/spaces/default").json(&json!({"timezone": "Pacific/Kiritimati"}));
    server.hold(REZONING, change).await;
    assert_eq!([server.first_date_of("ada").await, server.first_date_of("dee").await], ["2025-01-02", "2025-01-01"]);
    for user in ["ada", "dee"] {
        let socket = server.connect(user).await;
        let online = async || server.history("periods", user).await.iter().any(|row| row["ended_at"].is_null());
        until("the period is stored", online).await;
        socket.bye().await;
        server.ended(user).await;
    }
    server.assert_sound().await;

    server.crash_and_release(REZONING).await;
    server.until_no_job_is_left().await;
    assert_eq!(server.get("/v1/spaces/default").await["timezone"], "Pacific/Kiritimati");
    assert_eq!(server.first_date_of("dee").await, "2025-01-02");
}

#[tokio::test]
async fn an_erasure_keeps_its_users_out_and_is_finished_after_a_crash() {
    let mut server = start(&[]).await;
    assert_eq!(in_background(server.import_of_shifts("shop")).await.unwrap(), 200);
    for (path, barred, left) in [("users/bob?space=shop&", "bob", &["ada", "cyd"][..]), ("spaces/shop?", "new", &[])] {
        server.hold(ERASING, server.request("DELETE", &format!("/v1/{path}erase=true"))).await;
        let credential = token(barred, json!({"space": "shop"}));
        assert_eq!(server.call("POST", "/v1/heartbeat", Some(&credential), Some(json!({}))).await.status, 403);
        server.crash_and_release(ERASING).await;
        server.until_no_job_is_left().await;
        assert_eq!(server.count("users").await as usize, left.len());
        for table in ["sessions", "periods", "spans", "days"] {
            assert_eq!(server.count(table).await as usize, left.len() * DAYS, "{table}");
        }
        assert_eq!(server.count("events WHERE kind = 'user.erased'").await as usize, STAFF.len() - left.len());
    }
}

#[tokio::test]
async fn a_space_of_more_rows_than_one_batch_is_erased_whole() {
    let server = Server::start(&[]).await;
    let row = |file, user| format!("{file}\nuser-{user},2025-01-01 09:{0:02},2025-01-01 10:{0:02}", user % 60);
    assert_eq!(
        server.upload("sessions?space=shop", (0..2100).fold("user,start,end".to_owned(), row)).await.status,
        200
    );
    server.load(&shifts()).await;
    server.ok("DELETE", "/v1/spaces/shop?erase=true", None).await;
    for table in ["users", "sessions", "periods", "spans", "days", "months"] {
        assert_eq!(server.count(&format!("{table} WHERE space = 'shop'")).await, 0, "{table}");
    }
    assert_eq!(server.count("events WHERE kind = 'user.erased'").await, 2100);
    assert_eq!(server.imported("default").await, whole(&STAFF));
}

#[tokio::test]
async fn an_unlocking_an_anonymising_and_an_undo_that_a_crash_interrupts_are_finished() {
    let mut server = start(&[]).await;
    let import = Answer::to(server.import_of_shifts("default").bearer_auth(API_KEY)).await.json;
    server.put("/v1/spaces/default", json!({"locked_through": "2025-12-31", "timezone": "Asia/Tokyo"})).await;
    assert_eq!(server.first_date_of("cyd").await, "2025-01-01");

    server.hold(LOCKING, server.request("PUT", "/v1/spaces/default").json(&json!({"locked_through": null}))).await;
    assert_eq!(server.imported("default").await, whole(&STAFF));
    server.crash_and_release(LOCKING).await;
    server.until_no_job_is_left().await;
    assert_eq!(server.first_date_of("cyd").await, "2025-01-02");

    server.hold(ERASING, server.request("DELETE", "/v1/users/ada?anonymize=true")).await;
    server.crash_and_release(ERASING).await;
    server.until_no_job_is_left().await;
    let anonymous = server.imported("default").await[0][0].as_str().unwrap().to_owned();
    assert_eq!(server.imported("default").await, whole(&[&anonymous, "bob", "cyd"]));

    server.hold(UNDOING, server.request("DELETE", &format!("/v1/imports/{}", import["id"].as_str().unwrap()))).await;
    assert_eq!(server.items("/v1/imports").await[0]["state"], "undoing");
    server.crash_and_release(UNDOING).await;
    server.until_no_job_is_left().await;
    assert_eq!(server.imported("default").await, whole(&[&anonymous]));
}

#[tokio::test]
async fn an_import_that_a_lock_overtakes_is_refused() {
    let server = start(&[]).await;
    let answer = server.hold(STORING, server.import_of_shifts("default")).await;
    server.put("/v1/spaces/default", json!({"locked_through": "2025-01-31"})).await;
    server.release(STORING);
    assert_eq!(answer.await.unwrap(), 409);
    server.until_no_job_is_left().await;
    assert_eq!(server.imported("default").await, whole(&[]));
}

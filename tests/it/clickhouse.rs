//! The mirror in ClickHouse. A second server on the same database, with no ClickHouse, says what is right.

use jiff::{SignedDuration, Timestamp};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{
    services::{self, clickhouse::ClickHouse},
    support::*,
};

const USERS: [&str; 7] = ["ada", "Ada", "ada ", "o'hara\\", "李雷", "bob", "eve"];
const DEPARTMENTS: [Option<&str>; 4] = [None, Some("support"), Some("night"), Some("r'n\\d")];
const POSITIONS: [Option<&str>; 3] = [None, Some("agent"), Some("lead")];

struct Site {
    server: Server,
    plain: Server,
    _redis: services::redis::Redis,
    clickhouse: ClickHouse,
    random: StdRng,
    /// Open periods count up to now, so their times differ between two answers.
    someone_online: bool,
}

fn encoded(id: &str) -> String {
    url::form_urlencoded::byte_serialize(id.as_bytes()).collect::<String>().replace('+', "%20")
}

fn date(days_ago: i64) -> String {
    (Timestamp::now() - SignedDuration::from_hours(24 * days_ago)).strftime("%F").to_string()
}

impl Site {
    /// Its server has history and no copy in ClickHouse yet.
    async fn start(clickhouse: ClickHouse) -> Option<Self> {
        let redis = services::redis::Redis::start()?;
        let cluster = [("redis.url", &*redis.url()), ("redis.lease", "2s")];
        let mut server = Server::new(&cluster);
        let file = format!("sqlite:{}", server.folder().join("shared.db").display());
        let url = services::database::chosen().unwrap_or(file);
        server.settings.insert("database.url".into(), url.clone());
        server.launch().await;
        let plain = Server::start(&[&cluster[..], &[("database.url", &url)]].concat()).await;
        let mut site =
            Self { server, plain, _redis: redis, clickhouse, random: StdRng::seed_from_u64(8), someone_online: false };
        site.server.put("/v1/departments/night", json!({"parent": "support"})).await;
        // More than are filled in at once.
        let crowd = String::from_iter((0..70).map(|user| format!("\nuser-{user},{0} 08:00,{0} 09:00", date(70))));
        site.import(&format!("user,start,end{crowd}")).await;
        site.work().await;
        Some(site)
    }

    async fn restart_with(&mut self, key: &str, value: &str) {
        self.server.stop("TERM").await;
        self.server.settings.insert(key.into(), value.into());
        self.server.launch().await;
    }

    async fn import(&self, file: &str) {
        let answer =
            Answer::to(self.server.request("POST", "/v1/import/sessions").bearer_auth(API_KEY).body(file.to_owned()))
                .await;
        assert_eq!(answer.status, 200, "{}", answer.json);
    }

    /// Moves everyone, and imports sessions all over the last months, so that days get several departments.
    async fn work(&mut self) {
        let mut file = "user,start,end".to_owned();
        for user in USERS {
            let place = json!({"department": DEPARTMENTS.choose(&mut self.random), "position": POSITIONS.choose(&mut self.random)});
            self.server.put(&format!("/v1/users/{}", encoded(user)), place).await;
            for action in ["credit", "void"] {
                let from = Timestamp::now() - SignedDuration::from_mins(self.random.random_range(3000..150 * 1440));
                let to = from + SignedDuration::from_hours(48);
                let correction = json!({"user": user, "action": action, "from": from, "to": to, "reason": "a test"});
                self.server.ok("POST", "/v1/corrections", Some(correction)).await;
            }
            for _ in 0..25 {
                let start = Timestamp::now() - SignedDuration::from_mins(self.random.random_range(3000..150 * 1440));
                let end = start + SignedDuration::from_millis(self.random.random_range(1..36_000_000));
                file += &format!("\n\"{user}\",{start:.3},{end:.3}");
            }
        }
        self.import(&file).await;
        self.import(&file).await;
    }

    async fn answered(&self) -> u64 {
        let text = self.server.call("GET", "/metrics", Some(API_KEY), None).await.bytes;
        let text = String::from_utf8(text).unwrap();
        let count = text
            .lines()
            .find_map(|line| line.strip_prefix("rollcall_clickhouse_summaries_total{outcome=\"answered\"} "));
        count.map_or(0, |count| count.parse().unwrap())
    }

    /// Demands the same answers from both servers, and says whether ClickHouse had a part in all of them.
    async fn compare(&self) -> bool {
        let boss = token("bob", json!({"role": "supervisor", "department": "support"}));
        let part = format!("from={}&to={}", date(135), date(9));
        let mut mirrored = true;
        for (query, credential) in [
            (format!("group_by=department&{EVER}"), API_KEY),
            (format!("group_by=department&include_absent=true&position=agent&{part}"), API_KEY),
            (format!("group_by=position&{part}"), API_KEY),
            (format!("group_by=position&department={}&{EVER}", encoded("r'n\\d")), API_KEY),
            (format!("group_by=position&{EVER}"), boss.as_str()),
        ] {
            let (path, before) = (format!("/v1/reports/summary?{query}"), self.answered().await);
            let ask = async |server: &Server| {
                let mut answer = server.call("GET", &path, Some(credential), None).await.json;
                for row in answer["items"].as_array_mut().unwrap().iter_mut().filter(|_| self.someone_online) {
                    row.as_object_mut().unwrap().retain(|name, _| !name.ends_with("_seconds"));
                }
                answer
            };
            assert_eq!(ask(&self.server).await, ask(&self.plain).await, "{query}");
            mirrored &= self.answered().await > before;
        }
        mirrored
    }

    /// The answers must be right all the while.
    async fn catches_up(&self) {
        let rows = async |path| self.server.items(&format!("/v1/{path}?limit=1000&{EVER}")).await.len().to_string();
        until("ClickHouse has every row", async || {
            self.ask("SELECT count() FROM rollcall.sessions FINAL").await == rows("sessions").await
                && self.ask("SELECT count() FROM rollcall.days FINAL WHERE NOT deleted").await
                    == rows("reports/daily").await
        })
        .await;
        until("ClickHouse answers", async || self.compare().await).await;
    }

    async fn ask(&self, statement: &str) -> String {
        ask(&self.clickhouse, statement).await
    }
}

/// The one value that a statement gives.
async fn ask(clickhouse: &ClickHouse, statement: &str) -> String {
    let format = if statement.starts_with("SELECT") { " FORMAT JSONEachRow" } else { "" };
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let row = Answer::to(client.post(clickhouse.url()).body(format!("{statement}{format}"))).await.json;
    row.as_object().into_iter().flat_map(|row| row.values()).map(|value| value.to_string().replace('"', "")).collect()
}

async fn summaries_stay_equal(clickhouse: ClickHouse) {
    let Some(mut site) = Site::start(clickhouse).await else { return };
    site.restart_with("clickhouse.url", &site.clickhouse.url()).await;
    site.catches_up().await;

    // Late corrections: more time on old days, and a new zone, which moves time between days and removes some.
    site.work().await;
    site.compare().await;
    site.server.put("/v1/spaces/default", json!({"timezone": "Pacific/Auckland"})).await;
    site.plain.put("/v1/spaces/default", json!({})).await;
    site.compare().await;
    site.catches_up().await;
    assert_ne!(site.ask("SELECT count() FROM rollcall.days FINAL WHERE deleted").await, "0");

    let crowd = &site.server.items("/v1/imports").await[0];
    site.server.ok("DELETE", &format!("/v1/imports/{}", crowd["id"].as_str().unwrap()), None).await;
    site.catches_up().await;
    assert_eq!(site.ask("SELECT count() FROM rollcall.sessions WHERE user LIKE 'user-%'").await, "0");

    site.server.ok("DELETE", &format!("/v1/users/{}?erase=true", encoded("o'hara\\")), None).await;
    site.compare().await;
    site.catches_up().await;
    for table in ["sessions", "days", "months"] {
        assert_eq!(site.ask(&format!("SELECT count() FROM rollcall.{table} WHERE user LIKE 'o%'")).await, "0");
    }

    let tab = site.server.connect("ada").await;
    until("the session is stored", async || {
        site.plain.history("sessions", "ada").await.iter().any(|row| row["ended_at"].is_null())
    })
    .await;
    site.someone_online = true;
    assert!(site.compare().await, "the present keeps no summary from ClickHouse");
    tab.bye().await;
    site.server.ended("ada").await;
    site.someone_online = false;
    site.restart_with("retention.days", "100d").await;
    let oldest =
        async || site.plain.get(&format!("/v1/reports/daily?limit=1&{EVER}")).await["items"][0]["date"].to_string();
    let kept_from = (Timestamp::now() - SignedDuration::from_hours(2400)).in_tz("Pacific/Auckland").unwrap();
    until("old days expire", async || oldest().await >= kept_from.strftime("\"%Y-%m").to_string()).await;
    site.catches_up().await;
}

#[tokio::test]
async fn summaries_stay_equal_through_repeats_corrections_an_erasure_and_retention() {
    let Some(clickhouse) = ClickHouse::server() else { return };
    summaries_stay_equal(clickhouse).await;
}

#[tokio::test]
async fn they_do_so_on_a_current_engine_too() {
    let Some(clickhouse) = ClickHouse::chdb() else { return };
    summaries_stay_equal(clickhouse).await;
}

#[tokio::test]
async fn sql_answers_while_clickhouse_is_away_or_holds_other_data() {
    let Some(clickhouse) = ClickHouse::server() else { return };
    let Some(mut site) = Site::start(clickhouse).await else { return };
    site.server.stop("TERM").await;
    site.server.settings.insert("clickhouse.url".into(), site.clickhouse.url());
    assert!(site.server.run(&["backfill"]).await.status.success());
    assert_eq!(site.ask("SELECT uniqExact(user) FROM rollcall.months WHERE user LIKE 'user-%'").await, "70");
    site.server.launch().await;

    site.clickhouse.service.stop();
    site.work().await;
    site.server.ok("DELETE", "/v1/users/eve?erase=true", None).await;
    assert!(!site.compare().await);
    site.clickhouse = site.clickhouse.launched();
    site.catches_up().await;

    // As when the database has been restored from a backup.
    site.ask("INSERT INTO rollcall.mark SELECT 1, 1000000").await;
    assert!(!site.compare().await);
    until("the log names the remedy", async || site.server.log().contains("rollcall backfill")).await;
    assert!(site.server.run(&["backfill"]).await.status.success());
    site.catches_up().await;
    assert!(!site.server.log().contains("secret"), "{}", site.server.log());
}

#[tokio::test]
async fn a_table_that_is_not_rollcalls_is_left_alone() {
    let Some(clickhouse) = ClickHouse::server() else { return };
    let Some(mut site) = Site::start(clickhouse).await else { return };
    site.ask("CREATE DATABASE rollcall").await;
    site.ask("CREATE TABLE rollcall.sessions ENGINE = Log AS SELECT 7 AS treasure").await;
    site.restart_with("clickhouse.url", &site.clickhouse.url()).await;
    until("the log names the remedy", async || site.server.log().contains("clickhouse.database")).await;
    assert_eq!(site.ask("SELECT treasure FROM rollcall.sessions").await, "7");
}

async fn a_failing_mutation_is_noticed(clickhouse: ClickHouse) {
    let mut server = Server::new(&[("clickhouse.url", &clickhouse.url())]);
    server.launch().await;
    server.load(&["ada,2025-03-04 09:00,2025-03-04 10:00", "bo,2025-03-04 09:00,2025-03-04 10:00"]).await;
    let copied = async || ask(&clickhouse, "SELECT count() FROM rollcall.sessions").await == "2";
    until("the sessions are copied", copied).await;
    ask(&clickhouse, "ALTER TABLE rollcall.sessions DELETE WHERE toUInt8(user) = 1").await;
    server.ok("DELETE", "/v1/users/ada?erase=true", None).await;
    until("the failure is noticed", async || server.metric("clickhouse_failing").await == 1).await;
    until("the log names it", async || server.log().contains("on `sessions`")).await;
}

#[tokio::test]
async fn a_mutation_that_keeps_failing_is_noticed_on_an_old_server() {
    let Some(clickhouse) = ClickHouse::server() else { return };
    a_failing_mutation_is_noticed(clickhouse).await;
}

#[tokio::test]
async fn a_mutation_that_keeps_failing_is_noticed_on_a_current_engine() {
    let Some(clickhouse) = ClickHouse::chdb() else { return };
    a_failing_mutation_is_noticed(clickhouse).await;
}

//! Long summaries from ClickHouse, over more days than are worth importing for a benchmark.
//!
//! Rollcall imports the directory and one user's first and last day, and mirrors them. ClickHouse then generates
//! everyone's days, and their months, straight into the mirror's tables.

use std::{fmt::Write, time::Instant};

use anyhow::{Context, Result, ensure};
use reqwest::Method;

use crate::{
    server::{Kind, Server},
    services::clickhouse::ClickHouse,
    wait::until,
};

const DEPARTMENTS: usize = 200;
const DAYS: usize = 250;
const SHIFT_SECONDS: f64 = 8.0 * 3600.0;
const RUNS: usize = 9;
const YEAR: &str = "from=2025-01-01&to=2025-12-31";

#[derive(clap::Args)]
pub struct Options {
    /// Each works 250 days
    #[arg(long, default_value_t = 100_000)]
    users: usize,
}

pub async fn run(Options { users }: Options) -> Result<()> {
    let clickhouse = ClickHouse::server().context("ClickHouse is not installed")?;
    let (url, http) = (clickhouse.url(), reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?);
    let sql = async |statement: String| {
        let answer = http.post(&url).body(statement).send().await?;
        let (succeeded, text) = (answer.status().is_success(), answer.text().await?);
        ensure!(succeeded, "ClickHouse: {text}");
        Ok(text.trim().to_owned())
    };

    let server = Server::start(Kind::Rollcall, &[("clickhouse.url", &url)]).await?;
    let months = async || anyhow::Ok(sql("SELECT count() FROM rollcall.months".into()).await.unwrap_or_default());
    until("the tables exist", async || Ok(months().await? == "0")).await?;
    let mut staff = "id,department\n".to_owned();
    (0..users).try_for_each(|user| writeln!(staff, "user-{user},team-{}", user % DEPARTMENTS))?;
    let ends = "user,start,end\nends,2025-01-01 08:00,2025-01-01 16:00\nends,2025-12-31 08:00,2025-12-31 16:00";
    for (route, file) in [("users", staff), ("sessions", ends.into())] {
        server.request(Method::POST, &format!("/v1/import/{route}")).body(file).send().await?.error_for_status()?;
    }
    until("the mirror has caught up", async || Ok(months().await? == "2")).await?;

    let columns = "space, date, user, department, position, active_ms, idle_ms, sessions, statuses, status_ms";
    sql(format!(
        "INSERT INTO rollcall.days ({columns}) \
         SELECT 'default', toYYYYMMDD(toDate('2025-01-01') + intDiv(intDiv(number, {users}) * 365, {DAYS})), \
                concat('user-', toString(number % {users} AS n)), concat('team-', toString(n % {DEPARTMENTS})), \
                concat('grade-', toString(n % 5)), 28800000 - (rand() % 3600000 AS idle), idle, 2, \
                ['available', 'break', 'busy'], [21600000 - idle, idle, 7200000] \
         FROM numbers({})",
        users * DAYS
    ))
    .await?;
    sql(format!(
        "INSERT INTO rollcall.months ({columns}, own_days) \
         SELECT space, intDiv(date, 100) * 100 + 1 AS month, user, department, position, sum(active_ms), sum(idle_ms), \
                sum(sessions), any(statuses), sumForEach(status_ms), count() \
         FROM rollcall.days WHERE user != 'ends' GROUP BY space, month, user, department, position"
    ))
    .await?;
    until("ClickHouse has done merging", async || Ok(sql("SELECT count() FROM system.merges".into()).await? == "0"))
        .await?;
    let (days, version) =
        (sql("SELECT count() FROM rollcall.days".into()).await?, sql("SELECT version()".into()).await?);
    println!("{days} days and {} months in ClickHouse {version}", months().await?);

    for group_by in ["department", "position"] {
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let began = Instant::now();
            let rows = server.items(&format!("/v1/reports/summary?group_by={group_by}&{YEAR}")).await?;
            times.push(began.elapsed());
            let seconds: f64 = rows.iter().filter_map(|row| row["online_seconds"].as_f64()).sum();
            ensure!(seconds == (users * DAYS + 2) as f64 * SHIFT_SECONDS, "the year adds up to {seconds} s");
        }
        times.sort_unstable();
        println!("the year by {group_by:12}{:8.0} ms, the median of {RUNS}", times[RUNS / 2].as_secs_f64() * 1000.0);
    }
    Ok(())
}

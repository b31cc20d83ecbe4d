//! How fast sessions are imported, and how long everyone else has to wait meanwhile.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use jiff::{ToSpan, civil::Date};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    client::{token, user_id},
    server::{EVER, Kind, Server},
    services::database::Database,
    wait::until,
};

const SHIFT_SECONDS: f64 = 8.0 * 3600.0;
/// Those who come and go meanwhile are in the default space.
const SPACE: &str = "space=importing";

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 4_000)]
    users: usize,
    /// Working days, up to the end of 2025. A tenth of them is imported first, for comparison
    #[arg(long, default_value_t = 250, value_parser = clap::value_parser!(u16).range(10..))]
    days: u16,
    #[arg(long, value_enum, default_value = "sqlite")]
    database: DatabaseKind,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum DatabaseKind {
    Sqlite,
    Postgres,
    Mariadb,
}

pub async fn run(Options { users, days, database: kind }: Options) -> Result<()> {
    let database = match kind {
        DatabaseKind::Sqlite => None,
        DatabaseKind::Postgres => Database::postgres(),
        DatabaseKind::Mariadb => Database::mariadb(),
    };
    ensure!(database.is_some() || matches!(kind, DatabaseKind::Sqlite), "that database is not installed");
    let start = async || {
        let url = database.as_ref().map(Database::fresh_url);
        let mut settings = vec![("presence.timezone", "Europe/Berlin")];
        settings.extend(url.as_deref().map(|url| ("database.url", url)));
        Server::start(Kind::Rollcall, &settings).await
    };
    let tenth = import(&start().await?, users, usize::from(days) / 10).await?;
    let server = start().await?;
    let whole = import(&server, users, days.into()).await?;
    println!("ten times the rows took {:.1} times as long", whole.div_duration_f64(tenth));

    let (rows, path) = (users * usize::from(days), "/v1/spaces/importing");
    let change = server.request(Method::PUT, path).json(&json!({"timezone": "Asia/Tokyo"}));
    measure(&server, "new zone", rows, change).await?;
    expect_shifts(&server, rows).await?;
    measure(&server, "erasure", rows, server.request(Method::DELETE, &format!("{path}?erase=true"))).await?;
    Ok(())
}

/// Imports one shift for each user on each working day, from one file in the order of time.
async fn import(server: &Server, users: usize, days: usize) -> Result<Duration> {
    let weekdays =
        Date::constant(2025, 12, 31).series(-1.day()).filter(|date| date.weekday().to_monday_one_offset() <= 5);
    let mut shifts = "user,start,end\n".to_owned();
    for (number, date) in Vec::from_iter(weekdays.take(days)).iter().rev().enumerate() {
        for user in 0..users {
            let (hour, minute) = (7 + user % 4, (user * 7 + number * 13) % 60);
            writeln!(shifts, "{},{date} {hour:02}:{minute:02},{date} {}:{minute:02}", user_id(user), hour + 8)?;
        }
    }
    let request = server.request(Method::POST, &format!("/v1/import/sessions?{SPACE}")).body(shifts);
    let took = measure(server, "import", users * days, request).await?;
    expect_shifts(server, users * days).await.map(|()| took)
}

async fn expect_shifts(server: &Server, shifts: usize) -> Result<()> {
    let totals = server.items(&format!("/v1/reports/summary?group_by=department&{SPACE}&{EVER}")).await?;
    let seconds: f64 = totals.iter().filter_map(|row| row["online_seconds"].as_f64()).sum();
    ensure!(seconds == shifts as f64 * SHIFT_SECONDS, "{shifts} shifts add up to {seconds} s");
    Ok(())
}

/// Sends a request for long work, and goes on writing in another space until it is answered.
async fn measure(server: &Server, name: &str, rows: usize, request: reqwest::RequestBuilder) -> Result<Duration> {
    let (mut latest_history, mut slowest_write) = (Duration::ZERO, Duration::ZERO);
    let others = async {
        loop {
            latest_history = latest_history.max(come_and_go(server, rand::random_range(0..1 << 30)).await?);
            let began = Instant::now();
            server.request(Method::PUT, "/v1/positions/lead").json(&json!({})).send().await?.error_for_status()?;
            slowest_write = slowest_write.max(began.elapsed());
            sleep(Duration::from_millis(100)).await;
        }
    };
    let (began, cpu_before) = (Instant::now(), server.process.meter().cpu()?);
    tokio::select! {
        answer = request.send() => drop(answer?.error_for_status()?),
        failed = others => return failed,
    }
    let (took, cpu) = (began.elapsed(), server.process.meter().cpu()? - cpu_before);
    println!(
        "{name:9}{rows:9} rows{:7.1} s{:8.0} rows/s   CPU {:5.1} µs a row   others' history {} ms late at most   \
         slowest write {} ms",
        took.as_secs_f64(),
        rows as f64 / took.as_secs_f64(),
        cpu.as_secs_f64() * 1e6 / rows as f64,
        latest_history.as_millis(),
        slowest_write.as_millis(),
    );
    Ok(took)
}

/// Gives the time from a user's arrival until history shows their ended period.
async fn come_and_go(server: &Server, user: usize) -> Result<Duration> {
    let (began, token) = (Instant::now(), token(user)?);
    let beat = server.request(Method::POST, "/v1/heartbeat").json(&json!({"token": token})).send().await?;
    let mut leave: Value = beat.error_for_status()?.json().await?;
    (leave["token"], leave["final"]) = (token.into(), true.into());
    server.request(Method::POST, "/v1/leave").json(&leave).send().await?.error_for_status()?;
    let periods = format!("/v1/periods?user={}&{EVER}", user_id(user));
    until("the period is stored", async || Ok(server.get(&periods).await?["items"][0]["ended_at"].is_string())).await?;
    Ok(began.elapsed())
}

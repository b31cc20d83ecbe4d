//! A year of working days for everyone: how fast it is imported, reported and exported.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use jiff::{ToSpan, civil::Date};
use reqwest::Method;

use crate::{
    client::{token, user_id},
    server::{Kind, Server},
    services::database::Database,
};

const DEPARTMENTS: usize = 50;
/// The first of those who come and go meanwhile.
const GUESTS: usize = 1 << 30;
const SHIFT_SECONDS: f64 = 8.0 * 3600.0;
const RUNS: usize = 9;
const MARCH: &str = "from=2025-03-01&to=2025-03-31";
const YEAR: &str = "from=2025-01-01&to=2025-12-31";

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 10_000)]
    users: usize,
    /// Working days, from the start of 2025
    #[arg(long, default_value_t = 250, value_parser = clap::value_parser!(u16).range(10..=261))]
    days: u16,
    #[arg(long, value_enum, default_value = "sqlite")]
    database: Backend,
    /// Time only the questions: no smaller company first, and no exports
    #[arg(long)]
    questions_only: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Backend {
    Sqlite,
    Postgres,
    Mariadb,
}

impl Backend {
    /// SQLite needs no server.
    pub fn start(self) -> Result<Option<Database>> {
        Ok(match self {
            Self::Sqlite => None,
            Self::Postgres => Some(Database::postgres().context("PostgreSQL is not installed")?),
            Self::Mariadb => Some(Database::mariadb().context("MariaDB is not installed")?),
        })
    }
}

pub async fn run(Options { users, days, database, questions_only }: Options) -> Result<()> {
    let weekdays = Date::constant(2025, 1, 1).series(1.day()).filter(|date| date.weekday().to_monday_one_offset() <= 5);
    let days: Vec<Date> = weekdays.take(days.into()).collect();
    let tenth = &days[..days.len() / 10];

    let database = database.start()?;
    let formats: &[&str] = if questions_only { &[] } else { &["csv", "xlsx"] };
    if !questions_only {
        let small = company(database.as_ref(), users, tenth).await?;
        for format in formats {
            export(&small, format, users * tenth.len()).await?;
        }
    }

    let server = company(database.as_ref(), users, &days).await?;
    let year = server.items(&format!("/v1/reports/summary?group_by=department&{YEAR}")).await?;
    let seconds: f64 = year.iter().filter_map(|row| row["online_seconds"].as_f64()).sum();
    ensure!(seconds == (users * days.len()) as f64 * SHIFT_SECONDS, "the year adds up to {seconds} s");
    let user = user_id(users / 2);
    let questions = [
        ("one user's month, by day", format!("daily?user={user}&{MARCH}")),
        ("one user's month, in all", format!("summary?user={user}&{MARCH}")),
        ("the month by department", format!("summary?group_by=department&{MARCH}")),
        ("the year by department", format!("summary?group_by=department&{YEAR}")),
        ("the month by user, 1,000 rows", format!("summary?limit=1000&{MARCH}")),
        ("the month by date", format!("summary?group_by=date&{MARCH}")),
        ("30 days across two months", "summary?group_by=department&from=2025-03-16&to=2025-04-14".into()),
        ("the year by date", format!("summary?group_by=date&limit=1000&{YEAR}")),
    ];
    let periods = format!("periods?department=team-7&from={}&to=2025-12-31", days[days.len() / 2]);
    let reports = questions.into_iter().map(|(name, path)| (name, format!("reports/{path}")));
    for (name, path) in reports.chain([("a department's periods, 100 rows", periods)]) {
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let began = Instant::now();
            server.get(&format!("/v1/{path}")).await?;
            times.push(began.elapsed());
        }
        times.sort_unstable();
        println!("{name:32}{:8.1} ms, the median of {RUNS}", times[RUNS / 2].as_secs_f64() * 1000.0);
    }
    for format in formats {
        export(&server, format, users * days.len()).await?;
    }
    Ok(())
}

/// A new server that has imported one shift for each user on each of the days, from one file in the order of time.
async fn company(database: Option<&Database>, users: usize, days: &[Date]) -> Result<Server> {
    let url = database.map(Database::fresh_url);
    let settings = url.iter().map(|url| ("database.url", url.as_str())).chain([("presence.timezone", "Europe/Berlin")]);
    let server = Server::start(Kind::Rollcall, &Vec::from_iter(settings)).await?;
    let (mut staff, mut shifts) = ("id,name,department,position\n".to_owned(), "user,start,end\n".to_owned());
    for user in 0..users {
        writeln!(staff, "{},Person {user},team-{},grade-{}", user_id(user), user % DEPARTMENTS, user % 5)?;
    }
    for (number, date) in days.iter().enumerate() {
        for user in 0..users {
            let (hour, minute) = (7 + user % 4, (user * 7 + number * 13) % 60);
            writeln!(shifts, "{},{date} {hour:02}:{minute:02},{date} {}:{minute:02}", user_id(user), hour + 8)?;
        }
    }
    server.request(Method::POST, "/v1/import/users").body(staff).send().await?.error_for_status()?;

    let began = Instant::now();
    let import = server.request(Method::POST, "/v1/import/sessions").body(shifts).send();
    let slowest = beside_joins(&server, async { Ok(_ = import.await?.error_for_status()?) }).await?;
    report(&server, "import", users * days.len(), began.elapsed(), slowest)?;
    Ok(server)
}

async fn export(server: &Server, format: &str, rows: usize) -> Result<()> {
    server.process.meter().reset_peak()?;
    let began = Instant::now();
    let download = async {
        let request = server.request(Method::GET, &format!("/v1/reports/daily?format={format}&{YEAR}"));
        let (mut response, mut lines) = (request.send().await?.error_for_status()?, 0);
        while let Some(chunk) = response.chunk().await? {
            lines += chunk.iter().filter(|byte| **byte == b'\n').count();
        }
        ensure!(format != "csv" || lines == rows + 1, "the export has {lines} lines for {rows} rows");
        Ok(())
    };
    let slowest = beside_joins(server, download).await?;
    report(server, &format!("export {format}"), rows, began.elapsed(), slowest)
}

/// Does `work`, while someone joins and leaves ten times a second. Gives the longest that a join took.
async fn beside_joins(server: &Server, work: impl Future<Output = Result<()>>) -> Result<Duration> {
    let mut slowest = Duration::ZERO;
    let joining = async {
        for user in (GUESTS..GUESTS + 50).cycle() {
            let body = serde_json::json!({"token": token(user)?});
            let began = Instant::now();
            let beat = server.request(Method::POST, "/v1/heartbeat").json(&body).send().await?;
            let mut leave: serde_json::Value = beat.error_for_status()?.json().await?;
            slowest = slowest.max(began.elapsed());
            (leave["token"], leave["final"]) = (body["token"].clone(), true.into());
            server.request(Method::POST, "/v1/leave").json(&leave).send().await?.error_for_status()?;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    };
    tokio::select! {
        done = work => done,
        failed = joining => failed,
    }?;
    Ok(slowest)
}

fn report(server: &Server, name: &str, rows: usize, took: Duration, slowest: Duration) -> Result<()> {
    let (seconds, peak_mb) = (took.as_secs_f64(), server.process.meter().peak_resident_bytes()? / 1e6);
    println!(
        "{name:12}{rows:9} rows{seconds:7.1} s{:8.0} rows/s   peak {peak_mb:4.0} MB   slowest join {} ms",
        rows as f64 / seconds,
        slowest.as_millis(),
    );
    Ok(())
}

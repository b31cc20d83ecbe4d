//! A month of shifts for everyone: how fast it is imported and reported, for some staff and for ten times as many.

use std::{fmt::Write, time::Instant};

use anyhow::{Context, Result, ensure};
use jiff::{ToSpan, civil::Date};
use reqwest::Method;

use super::reports::Backend;
use crate::{
    client::user_id,
    server::{Kind, Server},
};

const TEAM: usize = 40;
const RUNS: usize = 7;
const MARCH: &str = "from=2025-03-01&to=2025-03-31";
/// The spans of a shift from 09:00 to 17:00: each one's start in minutes from 09:00, and its status.
const DAY: [(i64, &str); 9] = [
    (3, "available"),
    (70, "busy"),
    (95, "available"),
    (185, "break"),
    (220, "available"),
    (300, "meeting"),
    (330, "available"),
    (420, "busy"),
    (485, ""),
];

#[derive(clap::Args)]
pub struct Options {
    /// It also runs with a tenth of them
    #[arg(long, default_value_t = 2000)]
    users: usize,
    /// Of rota and history, up to March. The reports are always of March alone
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(i16).range(1..=12))]
    months: i16,
    #[arg(long, value_enum, default_value = "sqlite")]
    database: Backend,
}

pub async fn run(Options { users, months, database }: Options) -> Result<()> {
    let database = database.start()?;
    let first = Date::constant(2025, 4, 1) - months.months();
    let dates = first.series(1.day()).take_while(|date| *date < Date::constant(2025, 4, 1));
    let dates = Vec::from_iter(dates.filter(|date| date.weekday().to_monday_one_offset() <= 5));
    for users in [users / 10, users] {
        let url = database.as_ref().map(|database| database.fresh_url());
        let settings = Vec::from_iter(url.iter().map(|url| ("database.url", url.as_str())));
        let server = Server::start(Kind::Rollcall, &settings).await?;
        load(&server, users, &dates).await?;

        let month = server.items(&format!("/v1/reports/shifts?group_by=month&{MARCH}")).await?;
        let (month, shifts) = (month.first().context("the report is empty")?, users * 21);
        ensure!(month["shifts"] == shifts && month["late_seconds"] == shifts as f64 * 180.0, "the month is {month}");
        println!("{users} staff, {shifts} shifts in March, {} spans each", DAY.len() - 1);
        for (name, path) in [
            ("by department", format!("reports/shifts?group_by=department&limit=1000&{MARCH}")),
            ("by user, 1,000 rows", format!("reports/shifts?group_by=user&limit=1000&{MARCH}")),
            ("1,000 shifts", format!("reports/shifts?limit=1000&{MARCH}")),
            ("every shift, as CSV", format!("reports/shifts?format=csv&{MARCH}")),
            ("one team by user", format!("reports/shifts?group_by=user&department=team-1&{MARCH}")),
            ("one user", format!("reports/shifts?user={}&{MARCH}", user_id(1))),
            ("staffing for a day", "reports/staffing?from=2025-03-12&to=2025-03-12".into()),
            ("staffing for the month", format!("reports/staffing?step=1h&limit=1000&{MARCH}")),
            ("the roster, 100 rows", "roster".into()),
        ] {
            let mut times = Vec::new();
            for _ in 0..RUNS {
                let began = Instant::now();
                server.request(Method::GET, &format!("/v1/{path}")).send().await?.error_for_status()?.bytes().await?;
                times.push(began.elapsed());
            }
            times.sort_unstable();
            println!("  {name:28}{:8.1} ms, the median of {RUNS}", times[RUNS / 2].as_secs_f64() * 1000.0);
        }
    }
    Ok(())
}

async fn load(server: &Server, users: usize, dates: &[Date]) -> Result<()> {
    let mut staff = "id,name,department\n".to_owned();
    let (mut shifts, mut sessions) =
        ("user,date,start,end,break_start,break_end\n".to_owned(), "user,start,end,status\n".to_owned());
    for user in 0..users {
        let id = user_id(user);
        writeln!(staff, "{id},Person {user},team-{}", user / TEAM)?;
        for date in dates {
            writeln!(shifts, "{id},{date},09:00,17:00,12:00,12:30")?;
            let at = |minutes: i64| date.at(9, 0, 0, 0) + minutes.minutes();
            for [(start, status), (end, _)] in DAY.array_windows() {
                writeln!(sessions, "{id},{},{},{status}", at(*start), at(*end))?;
            }
        }
    }
    for (kind, file) in [("users", staff), ("sessions", sessions), ("shifts", shifts)] {
        let began = Instant::now();
        server.request(Method::POST, &format!("/v1/import/{kind}")).body(file).send().await?.error_for_status()?;
        if kind == "shifts" {
            println!("{} shifts imported in {:.1} s", users * dates.len(), began.elapsed().as_secs_f64());
        }
    }
    Ok(())
}

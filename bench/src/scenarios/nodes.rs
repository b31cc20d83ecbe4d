//! How many joins a second one, two and three nodes store in a PostgreSQL that is some way off.
//!
//! On one machine, sockets would take the CPU that the writers need. So the users join while history's write lock is
//! held, and the rate is that at which the nodes then work the backlog off.

use std::{
    io::{BufRead, BufReader, Write},
    process::{ChildStdin, ChildStdout, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use tokio::time::{Instant, sleep};

use crate::{
    crowd::{Arrival, Crowd, Load},
    process::Process,
    server::{Kind, Server},
    services::{database::Database, installed, redis::Redis},
    wait::patiently,
};

const COUNT_EVERY: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 18_000)]
    users: usize,
    /// The time of a round trip to PostgreSQL
    #[arg(long, default_value_t = 5)]
    away_ms: u64,
}

pub async fn run(Options { users, away_ms }: Options) -> Result<()> {
    let postgres = Database::postgres().context("PostgreSQL is not installed")?;
    println!("nodes  joins stored a second  the nodes' CPU µs for each");
    for count in 1..=3 {
        let redis = Redis::start().context("Redis is not installed")?;
        let (near, distant) = postgres.distant_url(Duration::from_millis(away_ms));
        let settings = [("redis.url", &*redis.url()), ("database.url", &distant), ("log.level", "error")];
        let nodes = try_join_all((0..count).map(|_| Server::start(Kind::Rollcall, &settings))).await?;
        let cpu = || nodes.iter().map(|node| node.process.meter().cpu()).sum::<Result<Duration>>();

        let mut psql = Psql::open(&near)?;
        psql.number("BEGIN; SELECT value FROM counters WHERE name = 'writes' FOR UPDATE;")?;
        let mut arrivals = Vec::from_iter(nodes.iter().map(|_| Vec::<Arrival>::new()));
        Load { users, rate: 2000 }
            .schedule()
            .into_iter()
            .for_each(|arrival| arrivals[arrival.user % count].push(arrival));
        let gather = |(node, arrivals): (&Server, _)| Crowd::gather(node.endpoint, arrivals);
        let _crowds = try_join_all(nodes.iter().zip(arrivals).map(gather)).await?;

        psql.number("COMMIT; SELECT 0;")?;
        let (began, began_cpu) = (Instant::now(), cpu()?);
        let stored = async {
            while psql.number("SELECT COUNT(*) FROM periods;")? < users {
                sleep(COUNT_EVERY).await;
            }
            Ok(())
        };
        patiently("all periods are stored", stored).await?;
        let rate = users as f64 / began.elapsed().as_secs_f64();
        println!("{count:5}{rate:23.0}{:28.0}", (cpu()? - began_cpu).as_micros() as f64 / users as f64);
    }
    Ok(())
}

/// A connection to PostgreSQL that stays open, and so can hold a lock.
struct Psql {
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    _process: Process,
}

impl Psql {
    fn open(url: &str) -> Result<Self> {
        let mut command = Command::new(installed("psql").context("psql is not installed")?);
        command.args(["-XAtq", "-v", "ON_ERROR_STOP=1", url]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Process::spawn(&mut command)?;
        let (input, output) = process.0.stdin.take().zip(process.0.stdout.take()).context("psql has no pipes")?;
        Ok(Self { input, output: BufReader::new(output), _process: process })
    }

    /// Runs statements that together print one number.
    fn number(&mut self, sql: &str) -> Result<usize> {
        writeln!(self.input, "{sql}")?;
        let mut line = String::new();
        self.output.read_line(&mut line)?;
        Ok(line.trim().parse()?)
    }
}

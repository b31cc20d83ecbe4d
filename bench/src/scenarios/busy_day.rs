//! Users change their status 400 times, and then come and go 400 times. The last changes should cost what the first do.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde_json::json;

use crate::{
    client::Client,
    server::{Kind, Server},
};

const ROUNDS: usize = 400;
/// How many rounds are measured at each end. Each of those is stored before the next begins.
const MEASURED: usize = 15;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 200)]
    users: usize,
}

pub async fn run(Options { users }: Options) -> Result<()> {
    let settings = [
        ("presence.heartbeat", "10m"),
        ("presence.timeout", "1h"),
        ("presence.http_timeout", "1h"),
        ("limits.frames_per_second", "10000"),
    ];
    let server = Server::start(Kind::Rollcall, &settings).await?;
    let join = |user| Client::join(server.endpoint, user, None);
    println!("{:24}{:>8}{:>8}{:>8}", "CPU µs", "first", "last", "ratio");

    let mut clients = try_join_all((0..users).map(join)).await?;
    measure("a status change", &server, users, async |round| {
        let change = async |client: &mut Client| {
            let status = ["busy", "break"][round % 2];
            client.send(json!({"type": "status", "status": status, "ref": round})).await?;
            ensure!(client.frame().await?.kind == "ok", "a status was refused");
            Ok(())
        };
        try_join_all(clients.iter_mut().map(change)).await.map(drop)
    })
    .await?;

    measure("a period", &server, users, async |_| {
        let come_and_go = async |user| {
            let mut client = join(user).await?;
            client.send(json!({"type": "bye"})).await?;
            // The server closes the socket once the period has ended.
            while client.frame().await.is_ok() {}
            anyhow::Ok(())
        };
        try_join_all((users..2 * users).map(come_and_go)).await.map(drop)
    })
    .await?;
    server.expect_periods(users + users * ROUNDS).await
}

async fn measure(
    name: &str,
    server: &Server,
    users: usize,
    mut round: impl AsyncFnMut(usize) -> Result<()>,
) -> Result<()> {
    // The first few rounds would also pay for filling caches and preparing statements.
    let (warm, meter, mut cpu) = (3, server.process.meter(), Vec::<Duration>::new());
    for (numbers, is_measured) in [
        (0..warm, false),
        (warm..warm + MEASURED, true),
        (warm + MEASURED..ROUNDS - MEASURED, false),
        (ROUNDS - MEASURED..ROUNDS, true),
    ] {
        let before = meter.cpu()?;
        for number in numbers.clone() {
            round(number).await?;
            if is_measured || number % 20 == 0 || number + 1 == numbers.end {
                server.until_stored().await?;
            }
        }
        cpu.extend(is_measured.then_some(meter.cpu()? - before));
    }
    let [first, last] = [cpu[0], cpu[1]].map(|cpu| cpu.as_micros() as f64 / (users * MEASURED) as f64);
    println!("{name:24}{first:8.0}{last:8.0}{:7.2}x", last / first);
    Ok(())
}

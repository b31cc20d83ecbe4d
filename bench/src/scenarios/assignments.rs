//! Assignments at a steady rate, each completed soon afterwards, with some agents online and with ten times as many.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Method;
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until};

use super::latency::percentiles;
use crate::{
    client::{Client, user_id},
    crowd::{Crowd, Load},
    server::{Kind, Server},
};

const SKILLS: usize = 10;
const UNDER_WAY: usize = 512;
const HANDLED_IN: Duration = Duration::from_millis(100);
const WAITS: usize = 50;

#[derive(Clone, Copy, clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 10_000)]
    users: usize,
    /// Assignments a second
    #[arg(long, default_value_t = 2_000)]
    rate: u32,
    #[arg(long, default_value_t = 10)]
    seconds: u32,
}

pub async fn run(options: Options) -> Result<()> {
    let (few, many) = (measure(Options { users: options.users / 10, ..options }).await?, measure(options).await?);
    println!("ten times the agents took {:.2} times the CPU", many.div_duration_f64(few));
    Ok(())
}

/// Returns the server's CPU time.
async fn measure(Options { users, rate, seconds }: Options) -> Result<Duration> {
    let server = &Server::start(Kind::Rollcall, &[]).await?;
    let staff = (0..users).map(|user| format!("\n{},\"skill-{},chat\"", user_id(user), user / 50 % SKILLS));
    let import =
        server.request(Method::POST, "/v1/import/users").body(format!("id,skills{}", String::from_iter(staff)));
    import.send().await?.error_for_status()?;
    let space = server.request(Method::PUT, "/v1/spaces/default").json(&json!({"capacity": {"chat": 3}}));
    space.send().await?.error_for_status()?;
    let _crowd = Crowd::gather(server.endpoint, Load { users, rate: 2000 }.schedule()).await?;
    server.until_stored().await?;

    let (count, began, cpu_before) = (rate * seconds, Instant::now(), server.process.meter().cpu()?);
    let one = async |number: u32| {
        sleep_until(began + Duration::from_secs(1) / rate * number).await;
        let mut work = json!({"id": number, "channel": "chat"});
        match number % 3 {
            0 => work["skills"] = json!([format!("skill-{}", number as usize % SKILLS), "chat"]),
            1 => work["department"] = format!("team-{}", number % 50).into(),
            _ => {}
        }
        let sent = Instant::now();
        server.request(Method::POST, "/v1/assignments").json(&work).send().await?.error_for_status()?.bytes().await?;
        let took = sent.elapsed();
        sleep(HANDLED_IN).await;
        server.request(Method::DELETE, &format!("/v1/assignments/{number}")).send().await?.error_for_status()?;
        anyhow::Ok(took)
    };
    let times: Vec<_> = stream::iter(0..count).map(one).buffer_unordered(UNDER_WAY).try_collect().await?;
    let reached = f64::from(count) / (began.elapsed() - HANDLED_IN).as_secs_f64();
    server.until_stored().await?;
    let (cpu, [median, slow, _]) = (server.process.meter().cpu()? - cpu_before, percentiles(times));
    println!(
        "{users:6} agents{reached:7.0} a second   median {median:.2} ms, 99th percentile {slow:.2} ms   CPU {:.0} µs each, \
         with its completion and history",
        cpu.as_secs_f64() * 1e6 / f64::from(count)
    );
    let ends = server.items("/v1/assignments?state=ended").await?;
    ensure!(BTreeSet::from_iter(ends.iter().map(|end| end["id"].as_str())).len() == count as usize, "history is wrong");
    measure_waits(server, users).await.map(|()| cpu)
}

/// From the request that frees the only agent with a skill until a waiting request is answered.
async fn measure_waits(server: &Server, agent: usize) -> Result<()> {
    let only = json!({"skills": ["rare"], "capacity": {"chat": 1}});
    server
        .request(Method::PUT, &format!("/v1/users/{}", user_id(agent)))
        .json(&only)
        .send()
        .await?
        .error_for_status()?;
    let (_tab, mut times) = (Client::join(server.endpoint, agent, None).await?, Vec::new());
    let ask = async |number: usize| {
        let work = json!({"id": format!("rare-{number}"), "channel": "chat", "skills": ["rare"]});
        server.request(Method::POST, "/v1/assignments?wait=30s").json(&work).send().await?.error_for_status()?;
        anyhow::Ok(Instant::now())
    };
    ask(0).await?;
    for number in 0..WAITS {
        let free = async {
            sleep(Duration::from_millis(20)).await;
            let freed = Instant::now();
            server
                .request(Method::DELETE, &format!("/v1/assignments/rare-{number}"))
                .send()
                .await?
                .error_for_status()?;
            Ok(freed)
        };
        let (answered, freed) = tokio::try_join!(ask(number + 1), free)?;
        times.push(answered - freed);
    }
    let [median, _, slow] = percentiles(times);
    println!("       a waiting request is answered after {median:.1} ms, and at worst {slow:.1} ms");
    Ok(())
}

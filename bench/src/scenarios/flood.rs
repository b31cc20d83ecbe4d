//! Staff are online while a flood of views arrives, and then the server is restarted cleanly.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde_json::json;
use tokio::{io::BufReader, net::TcpStream, time::sleep_until};

use super::visitors::post;
use crate::{
    client::Client,
    crowd::{Arrival, Crowd, Load},
    server::{EVER, Kind, Server},
    wait::until,
};

const CONNECTIONS: u32 = 128;
const STAFF: usize = 50;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 100_000)]
    views: u32,
    /// How long they take to arrive
    #[arg(long, default_value_t = 25)]
    seconds: u64,
}

pub async fn run(Options { views, seconds }: Options) -> Result<()> {
    let settings = [("server.trusted_proxies", "127.0.0.1")];
    let mut server = Server::start(Kind::Rollcall, &settings).await?;
    let space = server.request(reqwest::Method::PUT, "/v1/spaces/default");
    space.json(&json!({"visitors": {"enabled": true}})).send().await?.error_for_status()?;
    let staff = Crowd::gather(server.endpoint, Load { users: STAFF, rate: 1000 }.schedule()).await?;

    let (began, address) = (Instant::now(), server.endpoint.address);
    let browse = async |first| {
        let mut connection = BufReader::new(TcpStream::connect(address).await?);
        for number in (first..views).step_by(CONNECTIONS as usize) {
            sleep_until((began + Duration::from_secs(seconds) * number / views).into()).await;
            let page = json!({"space": "default", "url": format!("https://shop.example/{}", number % 97)});
            post(&mut connection, "/v1/visit", number, &page).await?;
        }
        anyhow::Ok(())
    };
    try_join_all((0..CONNECTIONS).map(browse)).await?;
    println!("s until all views are accepted  {:.1}", began.elapsed().as_secs_f64());

    let (clients, stopped) = (staff.disperse().await?, Instant::now());
    server.restart(&settings).await?;
    let at = tokio::time::Instant::now();
    let arrivals = clients.into_iter().map(|Client { user, session, .. }| Arrival { user, at, session }).collect();
    let _staff = Crowd::gather(server.endpoint, arrivals).await?;
    println!("s from the stop until staff are back  {:.1}", stopped.elapsed().as_secs_f64());

    let summary = format!("/v1/visitors/summary?{EVER}");
    until("every view is stored", async || Ok(server.get(&summary).await.is_ok_and(|sums| sums["views"] == views)))
        .await?;
    println!("s until every view is stored  {:.1}", stopped.elapsed().as_secs_f64());
    let periods = server.items(&format!("/v1/periods?{EVER}")).await?;
    ensure!(periods.len() == STAFF && periods.iter().all(|period| period["ended_at"].is_null()), "a period was cut");
    Ok(())
}

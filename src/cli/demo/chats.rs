//! A simulated customer of the help desk, who has one chat after another with an agent that Rollcall picks.

use std::{rc::Rc, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use reqwest::Method;
use serde_json::json;
use tokio::time::sleep;

use crate::cli::client::Client;

pub const CUSTOMERS: u64 = 24;

pub async fn ask_for_help(client: Rc<Client>, seed: u64) {
    let mut random = StdRng::seed_from_u64(seed);
    for number in 1.. {
        sleep(Duration::from_millis(random.random_range(500..8000))).await;
        if let Err(error) = chat(&client, &format!("chat-{seed}-{number}"), &mut random).await {
            tracing::debug!(%error, "a simulated chat was cut short");
        }
    }
}

async fn chat(client: &Client, id: &str, random: &mut StdRng) -> anyhow::Result<()> {
    let language = if random.random_ratio(1, 5) { "german" } else { "english" };
    let work = json!({"id": id, "channel": "chat", "department": "support", "skills": [language], "accept_within_seconds": 10});
    client.send(client.request(Method::POST, "/v1/assignments?wait=60s").json(&work)).await?;
    sleep(Duration::from_millis(random.random_range(500..3000))).await;
    let path = format!("/v1/assignments/{id}");
    match random.random_range(0..20) {
        // The offer expires.
        0 => {}
        1 | 2 => drop(client.send(client.request(Method::POST, &format!("{path}/decline"))).await?),
        _ => {
            client.send(client.request(Method::POST, &format!("{path}/accept"))).await?;
            sleep(Duration::from_secs(random.random_range(10..60))).await;
            client.send(client.request(Method::DELETE, &path)).await?;
        }
    }
    Ok(())
}

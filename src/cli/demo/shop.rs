//! The made-up company's shop: simulated visitors who make the calls that the tracker makes.

use std::{rc::Rc, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{cli::client::Client, directory::SpaceId};

/// About two thirds of them are in the shop at any time.
pub const SHOPPERS: u64 = 36;

const SITE: &str = "https://shop.acme.example";
/// Path, title, and how often it is chosen.
const PAGES: [(&str, &str, u32); 8] = [
    ("/", "Acme shop", 10),
    ("/anvils", "Anvils", 7),
    ("/anvils/classic", "Classic anvil, 50 kg", 5),
    ("/skates", "Rocket skates", 6),
    ("/magnets", "Giant magnets", 3),
    ("/help/delivery", "Delivery and returns", 2),
    ("/basket", "Your basket", 3),
    ("/checkout", "Checkout", 1),
];
const REFERRERS: [(Option<&str>, u32); 4] = [
    (None, 4),
    (Some("https://search.example/"), 5),
    (Some("https://forum.example/desert-gear"), 2),
    (Some("https://mail.example/"), 1),
];

/// A URL and its title.
pub fn choose_page(random: &mut StdRng) -> anyhow::Result<(String, &'static str)> {
    let (path, title, _) = PAGES.choose_weighted(random, |(.., weight)| *weight)?;
    Ok((format!("{SITE}{path}"), title))
}

pub fn choose_referrer(random: &mut StdRng) -> anyhow::Result<Option<&'static str>> {
    Ok(REFERRERS.choose_weighted(random, |(_, weight)| *weight)?.0)
}

/// Makes one visit after another for ever, each as a new visitor.
pub async fn browse(client: Rc<Client>, seed: u64) {
    let mut random = StdRng::seed_from_u64(seed);
    loop {
        sleep(Duration::from_secs(random.random_range(0..=2 * seed))).await;
        if let Err(error) = visit(&client, &mut random).await {
            tracing::debug!(%error, "a simulated visit was cut short");
            sleep(Duration::from_secs(10)).await;
        }
    }
}

async fn visit(client: &Client, random: &mut StdRng) -> anyhow::Result<()> {
    let post = async |path, body: &Value| client.send(client.public_request(Method::POST, path).json(body)).await;
    let (space, mut visitor) = (SpaceId::default(), Value::Null);
    let mut referrer = choose_referrer(random)?;
    for _ in 0..random.random_range(1..6) {
        let (url, title) = choose_page(random)?;
        let page = json!({"space": space, "visitor": visitor, "url": url, "title": title, "referrer": referrer});
        let mut opened: Value = post("/v1/visit", &page).await?.json().await?;
        (visitor, referrer) = (opened["visitor"].take(), None);

        let view = json!({"space": space, "visitor": visitor, "view": opened["view"], "idle_ms": 0});
        for _ in 0..random.random_range(1..6) {
            sleep(Duration::from_secs(random.random_range(5..10))).await;
            post("/v1/visit/beat", &view).await?;
        }
        post("/v1/visit/leave", &view).await?;
    }
    Ok(())
}

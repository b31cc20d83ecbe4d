//! The feed, webhooks and alerts.

mod alerts;
mod cluster;
mod feed;
mod webhooks;

use crate::support::*;

const HOOK_SECRET: &str = "whsec_dGVzdC13ZWJob29rLWtleS0wMTIzNDU2Nzg5";
/// What one who connects and says goodbye leaves in the feed.
const VISIT: [&str; 4] = ["session.online", "user.online", "session.offline", "user.offline"];

/// Gives a server that has not started a webhook for each receiver, with more lines of settings.
fn hooked(server: Server, hooks: &[(&Receiver, &str)]) -> Server {
    let table = |(receiver, more): &(&Receiver, &str)| {
        let secret = if more.contains("secret") { String::new() } else { format!("secret = {HOOK_SECRET:?}") };
        format!("[[webhooks]]\nurl = {:?}\n{secret}\n{more}\n", receiver.url)
    };
    std::fs::write(server.folder().join("rollcall.toml"), String::from_iter(hooks.iter().map(table))).unwrap();
    server
}

fn types(events: &[Value]) -> Vec<&str> {
    events.iter().map(|event| event["type"].as_str().unwrap()).collect()
}

/// The events that a query admits, once there are this many.
async fn feed(server: &Server, query: &str, count: usize) -> Vec<Value> {
    let path = format!("/v1/events?{query}");
    until_some("the events are stored", async || Some(server.items(&path).await).filter(|all| all.len() >= count)).await
}

async fn metrics(server: &Server) -> String {
    String::from_utf8(server.call("GET", "/metrics", Some(API_KEY), None).await.bytes).unwrap()
}

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::{VISIT, alerts::ALERTS, feed, hooked, metrics, types};
use crate::{
    services::{database::Database, redis::Redis},
    support::*,
};

async fn three_nodes(hooks: &[(&Receiver, &str)]) -> Option<(Vec<Server>, Redis, Database)> {
    let (redis, database) = (Redis::start()?, Database::postgres()?);
    let (redis_url, database_url) = (redis.url(), database.fresh_url());
    let settings = [("redis.url", &*redis_url), ("redis.lease", "3s"), ("database.url", &database_url)];
    let mut nodes = Vec::from_iter((0..3).map(|_| hooked(Server::new(&settings), hooks)));
    join_all(nodes.iter_mut().map(Server::launch)).await;
    Some((nodes, redis, database))
}

/// The one node that sends to the endpoint `name`.
async fn sender(nodes: &[Server], name: &str) -> usize {
    let gauge = format!("rollcall_webhook_failing{{webhook=\"{name}\"}}");
    until_some("one node sends", async || {
        let all = join_all(nodes.iter().map(metrics)).await;
        let senders = Vec::from_iter((0..nodes.len()).filter(|&node| all[node].contains(&gauge)));
        assert!(senders.len() <= 1, "{senders:?} all send");
        senders.first().copied()
    })
    .await
}

#[tokio::test]
async fn a_reader_and_a_receiver_see_every_event_though_the_sending_node_is_killed() {
    const VISITS: usize = 12;
    let receiver = Receiver::start(200).await;
    let Some((mut nodes, _redis, _database)) = three_nodes(&[(&receiver, "name = 'all'")]).await else { return };
    let mut doomed = nodes.swap_remove(sender(&nodes, "all").await);
    let visit = async |node: &Server, name: &str| {
        for number in 0..VISITS {
            node.connect(&format!("{name}-{number}")).await.bye().await;
            feed(node, &format!("user={name}-{}", number.saturating_sub(3)), 1).await;
        }
    };
    let dying = async {
        visit(&doomed, "doomed").await;
        let _stranded = doomed.connect("stranded").await;
        doomed.stop("KILL").await;
    };
    let steady = async |node, name: &str| {
        visit(node, &format!("{name}-early")).await;
        visit(node, &format!("{name}-late")).await;
    };
    let users = VISITS * 5 + 1;
    let reading = async {
        let (mut read, mut after) = (Vec::new(), "0".to_owned());
        for node in nodes.iter().cycle() {
            let page = node.get(&format!("/v1/events?wait=30s&limit=7&after={after}")).await;
            assert_ne!(page["items"], json!([]), "the feed ended after {} events", read.len());
            read.extend(page["items"].as_array().unwrap().iter().cloned());
            after = page["next"].as_str().unwrap().to_owned();
            if read.len() >= users * VISIT.len() {
                break;
            }
        }
        read
    };
    let (read, ..) = tokio::join!(reading, dying, steady(&nodes[0], "a"), steady(&nodes[1], "b"));

    assert_eq!(read, nodes[0].items("/v1/events").await);
    let named = BTreeSet::from_iter(read.iter().map(|event| event["user"].as_str().unwrap()));
    assert_eq!(named.len(), users);
    for user in named {
        assert_eq!(types(&Vec::from_iter(read.iter().filter(|event| event["user"] == user).cloned())), VISIT, "{user}");
    }
    until("the receiver has the last", async || receiver.deliveries().last().map(|last| &last.event) == read.last())
        .await;
    assert_eq!(receiver.taken(), read);
}

#[tokio::test]
async fn one_sender_retries_under_one_id_over_restarts_and_delays_no_other_endpoint() {
    let (failing, healthy) = (Receiver::start(500).await, Receiver::start(200).await);
    let hooks = [(&failing, "name = 'failing'"), (&healthy, "")];
    let Some((mut nodes, _redis, _database)) = three_nodes(&hooks).await else { return };
    nodes[0].connect("ada").await.bye().await;
    failing.at_least(2).await;
    until("the other endpoint has it all", async || healthy.taken().len() == 4).await;
    for signal in ["TERM", "KILL"] {
        let sender = sender(&nodes, "failing").await;
        nodes[sender].stop(signal).await;
        let tried = failing.deliveries().len();
        nodes[sender].launch().await;
        failing.at_least(tried + 1).await;
    }
    assert_eq!(BTreeSet::from_iter(failing.deliveries().iter().map(|tried| &tried.headers["webhook-id"])).len(), 1);
    failing.answer(200);
    join_all(nodes.iter_mut().map(|node| node.stop("TERM"))).await;
    nodes[0].launch().await;
    until("the rest follows", async || failing.taken() == healthy.taken()).await;
}

#[tokio::test]
async fn an_alert_fires_and_resolves_once_whichever_nodes_are_lost() {
    let Some((mut nodes, redis, _database)) = three_nodes(&[]).await else { return };
    nodes[0].put("/v1/alerts/cover", json!({"kind": "coverage", "below": 1})).await;
    feed(&nodes[1], ALERTS, 1).await;
    join_all(nodes[..2].iter_mut().map(|node| node.stop("KILL"))).await;
    let _tab = nodes[2].connect("ada").await;
    feed(&nodes[2], ALERTS, 2).await;

    nodes[0].launch().await;
    redis.command("flushall");
    until("the user is back", async || {
        nodes[0].call("GET", "/v1/counts", Some(API_KEY), None).await.json["users"] == 1
    })
    .await;
    nodes[0].put("/v1/alerts/witness", json!({"kind": "coverage", "below": 2, "for_seconds": 1})).await;
    let events = feed(&nodes[0], ALERTS, 3).await;
    assert_eq!(types(&events), ["alert.fired", "alert.resolved", "alert.fired"]);
    assert_eq!(events[2]["data"]["alert"], "witness");
}

//! Nodes that crash, freeze and restart.

use super::*;

#[tokio::test]
async fn survivors_announce_a_killed_nodes_users_offline_once() {
    let Some((redis, database)) = services() else { return };
    let [mut a, b, c] = nodes(&redis.url(), &database, &[]).await;
    let mut watcher = watcher(&b).await;
    let (_goes, _first_tab, second_tab) = (a.connect("goes").await, a.connect("stays").await, c.connect("stays").await);
    let before = open_period(&b, "stays").await;

    let killed = now_ms();
    a.stop("KILL").await;
    let dead = now_ms();
    watcher.until(|watcher| times_offline(watcher, "goes") > 0).await;
    let [lost] = &c.ended("goes").await[..] else { panic!("not one period") };
    assert_eq!(lost["end_reason"], "server_lost");
    assert!((killed - LEASE_MS..=dead).contains(&time_ms(&lost["ended_at"])), "{lost}");

    until("the lost tab has ended", async || b.presence("stays").await["sessions"] == 1).await;
    ends_unbroken(&b, second_tab, &before).await;
    watcher.until(|watcher| times_offline(watcher, "stays") > 0).await;
    assert_eq!((times_offline(&watcher, "goes"), times_offline(&watcher, "stays")), (1, 1));
}

#[tokio::test]
async fn a_rolling_restart_and_then_a_full_one_break_no_period() {
    let Some((redis, database)) = services() else { return };
    let mut nodes: [Server; 2] = nodes(&redis.url(), &database, &[LONG_GRACE]).await;
    let mut tab = nodes[0].connect("ada").await;
    let (before, session) = (open_period(&nodes[1], "ada").await, json!({"session": tab.welcome["session"]}));
    for (stopped, other) in [(0, 1), (1, 0)] {
        assert!(nodes[stopped].stop("TERM").await.success());
        assert_eq!(tab.expect("closed").await["code"], 1012);
        tab = nodes[other].hello(&token("ada", json!({})), session.clone()).await;
        nodes[stopped].launch().await;
        let ada = nodes[stopped].presence("ada").await;
        assert_eq!((&ada["since"], &ada["available"]), (&before["started_at"], &json!(true)));
    }
    join_all(nodes.iter_mut().map(|node| node.stop("TERM"))).await;
    redis.command("flushall");
    join_all(nodes.iter_mut().map(Server::launch)).await;
    tab = nodes[1].hello(&token("ada", json!({})), session.clone()).await;
    assert_eq!(tab.welcome["session"], session["session"]);
    ends_unbroken(&nodes[0], tab, &before).await;
}

#[tokio::test]
async fn a_node_that_was_frozen_past_its_lease_reattaches_its_sockets() {
    let Some((redis, database)) = services() else { return };
    let [a, b] = nodes(&redis.url(), &database, &[]).await;
    let mut tab = a.hello(&token("ada", json!({"rooms": ["desk"]})), json!({})).await;
    tab.ask(json!({"type": "join", "room": "desk"})).await;
    a.signal("STOP");
    until_online(&b, 0).await;
    a.signal("CONT");
    until_online(&b, 1).await;
    assert_eq!(b.items("/v1/online?room=desk").await.len(), 1);
    tab.bye().await;
    until("both periods are stored", async || b.ended("ada").await.len() == 2).await;
    let periods = b.ended("ada").await;
    assert!(time_ms(&periods[0]["ended_at"]) + LEASE_MS <= time_ms(&periods[1]["started_at"]), "{periods:?}");
}

#[tokio::test]
async fn a_user_who_was_revoked_while_their_node_was_frozen_is_not_brought_back() {
    let Some((redis, database)) = services() else { return };
    let [a, b] = nodes(&redis.url(), &database, &[]).await;
    let mut tab = a.connect("ada").await;
    a.signal("STOP");
    until_online(&b, 0).await;
    let revoke =
        async || b.call("POST", "/v1/users/ada/disconnect?revoke=true", Some(API_KEY), None).await.status == 204;
    until("she is revoked", revoke).await;
    a.signal("CONT");
    assert_eq!(tab.expect("closed").await["code"], 4403);
    until_online(&b, 0).await;
}

#[tokio::test]
async fn a_node_that_restarts_within_its_old_lease_restores_the_sessions_at_once() {
    let Some((redis, database)) = services() else { return };
    let [mut node] = nodes(&redis.url(), &database, &[("redis.lease", "5m")]).await;
    let _tab = node.connect("ada").await;
    node.stop("KILL").await;
    // As if the service had been up for longer than a lease.
    redis.command("del {rollcall}:outage");
    node.launch().await;
    assert_eq!(node.presence("ada").await["available"], false);
    assert_eq!(node.ended("ada").await[0]["end_reason"], "server_lost");
}

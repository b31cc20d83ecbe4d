//! Several nodes on Redis and PostgreSQL, through faults.

mod forks;

use std::collections::BTreeSet;

use futures_util::future::join_all;

use crate::{
    services::{
        database::Database,
        redis::{self, Redis, Sentinel},
    },
    support::*,
};

const LEASE_MS: i64 = 2000;
/// A grace that a test can resume within however busy the machine is.
const LONG_GRACE: (&str, &str) = ("presence.grace", "25s");

/// Nodes that start together on one new database.
async fn nodes<const N: usize>(redis: &str, database: &Database, settings: &[(&str, &str)]) -> [Server; N] {
    let url = database.fresh_url();
    let shared = [("redis.url", redis), ("redis.lease", "2s"), ("database.url", &url)];
    let settings = [&shared, settings].concat();
    join_all((0..N).map(|_| Server::start(&settings))).await.try_into().ok().unwrap()
}

fn services() -> Option<(Redis, Database)> {
    Some((Redis::start()?, Database::postgres()?))
}

async fn watcher(node: &Server) -> Socket {
    let mut watcher = node.hello(API_KEY, json!({})).await;
    watcher.watch(json!({"all": true})).await;
    watcher
}

async fn open_period(node: &Server, user: &str) -> Value {
    until_some("the period is stored", async || node.history("periods", user).await.pop()).await
}

async fn until_online(node: &Server, users: usize) {
    until("the users are listed", async || {
        node.call("GET", "/v1/counts", Some(API_KEY), None).await.json["users"] == users
    })
    .await;
}

async fn until_fault(node: &Server, name: &str) {
    let named = |answer: Answer| answer.json["detail"].as_str().is_some_and(|detail| detail.contains(name));
    until("readiness names the fault", async || named(node.call("GET", "/readyz", None, None).await)).await;
}

fn times_offline(watcher: &Socket, user: &str) -> usize {
    watcher.told_of(user).iter().filter(|entry| entry["state"] == "offline").count()
}

/// Says goodbye, and demands that the period stored before the fault ran unbroken until then.
async fn ends_unbroken(node: &Server, socket: Socket, before: &Value) {
    socket.bye().await;
    let periods = node.ended(before["user"].as_str().unwrap()).await;
    let [period] = &periods[..] else { panic!("{periods:?}") };
    assert_eq!((&period["id"], &period["started_at"]), (&before["id"], &before["started_at"]));
    assert_eq!(period["end_reason"], "logout");
    assert_eq!(length_ms(&period["online_seconds"]), time_ms(&period["ended_at"]) - time_ms(&period["started_at"]));
}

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
async fn sockets_and_heartbeats_are_restored_when_redis_is_flushed_or_restarts_empty() {
    let Some((mut redis, database)) = services() else { return };
    let [a, b] = nodes(&redis.url(), &database, &[]).await;
    let (mut watcher, mut tab) = (watcher(&b).await, a.connect("ada").await);
    let mut beat = a.ok("POST", "/v1/heartbeat", Some(json!({"token": token("bob", json!({}))}))).await;
    beat["token"] = token("bob", json!({})).into();
    let before = open_period(&b, "ada").await;
    open_period(&b, "bob").await;

    redis.command("flushall");
    until_online(&b, 2).await;
    assert_eq!(b.ok("POST", "/v1/heartbeat", Some(beat.clone())).await["session"], beat["session"]);

    redis.service.stop();
    until_fault(&a, "Redis").await;
    assert_eq!(b.call("GET", "/v1/online", Some(API_KEY), None).await.status, 503);
    tab.send(json!({"type": "status", "status": "busy"}));
    assert_eq!(tab.ask(json!({"type": "ping"})).await["type"], "pong");
    let chosen_by = now_ms();
    redis.launch();

    watcher.until(|watcher| watcher.roster().get("ada").is_some_and(|ada| ada["status"] == "busy")).await;
    assert!(time_ms(&watcher.roster()["ada"]["status_since"]) <= chosen_by, "an input waits with its time");
    until_online(&a, 2).await;
    assert_eq!((times_offline(&watcher, "ada"), times_offline(&watcher, "bob")), (0, 0));
    ends_unbroken(&b, tab, &before).await;
}

#[tokio::test]
async fn a_period_survives_the_database_being_away_while_redis_loses_it() {
    let Some((redis, mut database)) = services() else { return };
    let [a, b] = nodes(&redis.url(), &database, &[]).await;
    database.service.stop();
    until_fault(&b, "database").await;
    let tab = a.connect("ada").await;
    let since = b.presence("ada").await["since"].clone();
    tab.bye().await;
    let last_seen = b.presence("ada").await["last_seen"].clone();

    redis.command("flushall");
    database.launch();
    until("history answers", async || b.call("GET", "/v1/periods", Some(API_KEY), None).await.status == 200).await;
    let [period] = &b.ended("ada").await[..] else { panic!("not one period") };
    assert_eq!((&period["started_at"], &period["ended_at"]), (&since, &last_seen));
    assert_eq!(length_ms(&period["online_seconds"]), time_ms(&last_seen) - time_ms(&since));
    let entries =
        || (0..8).map(|shard| redis.command(&format!("xlen {{rollcall:{shard}}}:changes"))).collect::<BTreeSet<_>>();
    until("acknowledged entries are trimmed", async || entries() == BTreeSet::from(["0".to_owned()])).await;
}

#[tokio::test]
async fn rows_that_nobody_owns_are_closed() {
    let Some((redis, database)) = services() else { return };
    let [mut a, b] = nodes(&redis.url(), &database, &[]).await;
    let _tab = a.connect("ada").await;
    open_period(&b, "ada").await;
    a.stop("KILL").await;
    let dead = now_ms();
    redis.command("flushall");
    let [period] = &b.ended("ada").await[..] else { panic!("not one period") };
    assert_eq!(period["end_reason"], "server_lost");
    assert!(time_ms(&period["ended_at"]) <= dead);
    until_online(&b, 0).await;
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
async fn a_sentinel_failover_loses_nobody() {
    let Some((mut redis, database)) = Sentinel::start().zip(Database::postgres()) else { return };
    let [a, b] = nodes(&redis.sentinel.url(), &database, &[("redis.mode", "sentinel")]).await;
    let (mut watcher, tab) = (watcher(&b).await, a.connect("ada").await);
    let before = open_period(&b, "ada").await;
    redis.fail_over();
    until("the node is ready again", async || a.call("GET", "/readyz", None, None).await.status == 200).await;
    let _bob = a.connect("bob").await;
    watcher.until(|watcher| watcher.roster().contains_key("bob")).await;
    assert_eq!(times_offline(&watcher, "ada"), 0);
    ends_unbroken(&b, tab, &before).await;
}

#[tokio::test]
async fn resumes_statuses_notices_and_kicks_cross_nodes_on_redis_cluster() {
    let Some((masters, database)) = redis::cluster().zip(Database::postgres()) else { return };
    let [a, b] = nodes(&masters[0].url(), &database, &[("redis.mode", "cluster")]).await;
    let ada = token("ada", json!({"department": "night"}));
    let mut old = a.hello(&ada, json!({})).await;
    let mut tab = b.hello(&ada, json!({"session": old.welcome["session"]})).await;
    assert_eq!(old.expect("closed").await["code"], 4409);

    let mut watcher = b.hello(API_KEY, json!({})).await;
    watcher.watch(json!({"department": "support"})).await;
    a.put("/v1/departments/night", json!({"parent": "support"})).await;
    watcher.until(|watcher| watcher.roster().contains_key("ada")).await;
    a.put("/v1/statuses/training", json!({})).await;
    assert_eq!(tab.ask(json!({"type": "status", "status": "training"})).await["type"], "ok");
    assert_eq!(a.presence("ada").await["status"], "training");
    a.ok("POST", "/v1/notices", Some(json!({"scope": {"department": "support"}, "text": "Fire drill"}))).await;
    assert_eq!(tab.expect("notice").await["text"], "Fire drill");

    let others = join_all((0..20).map(async |number| a.connect(&format!("user{number}")).await)).await;
    masters[1].command("flushall");
    until_online(&b, others.len() + 1).await;

    a.ok("POST", "/v1/users/ada/disconnect?revoke=true", None).await;
    assert_eq!(tab.expect("closed").await["code"], 4403);
    until("the token is refused", async || b.call("GET", "/v1/me", Some(&ada), None).await.status == 401).await;
    assert_eq!(a.ended("ada").await[0]["end_reason"], "kicked");
}

#[tokio::test]
async fn input_on_one_node_keeps_a_user_active_with_no_write_for_each() {
    let Some((redis, database)) = services() else { return };
    let [a, b] = nodes(&redis.url(), &database, &[("presence.idle_after", "3s")]).await;
    let mut untouched = b.hello(&token("ada", json!({})), json!({})).await;
    let mut used = a.connect("ada").await;
    let began = now_ms();
    let record_commands = || {
        redis
            .command("info commandstats")
            .lines()
            .find(|line| line.starts_with("cmdstat_xadd"))
            .map(|line| line.split(',').next().unwrap().to_owned())
    };
    let (mut written, mut inputs) = (None, 0);
    // The first tab turns idle after three seconds, which is one write. There must be no other after it.
    while now_ms() < began + 6000 {
        used.ask(json!({"type": "activity"})).await;
        untouched.ask(json!({"type": "ping"})).await;
        if now_ms() > began + 4000 {
            written = written.or_else(record_commands);
            inputs += 1;
        }
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
    }
    assert!(inputs > 0);
    assert_eq!(record_commands(), written);
    untouched.bye().await;
    used.bye().await;
    assert_eq!(b.ended("ada").await[0]["idle_seconds"], 0.0);
}

#[tokio::test]
async fn redis_is_reached_over_tls_with_a_password() {
    let Some(redis) = Redis::with_tls() else { return };
    let mut node = Server::new(&[("redis.url", &format!("rediss://:secret@127.0.0.1:{}", redis.service.port))]);
    let refused = node.run(&["serve"]).await;
    let complaint = String::from_utf8_lossy(&refused.stderr);
    assert!(complaint.contains("certificate") && !complaint.contains(":secret"), "{complaint}");

    node.environment.insert("SSL_CERT_FILE".into(), redis.service.folder.path().join("ca.pem").into());
    node.launch().await;
    node.connect("ada").await.bye().await;
    assert_eq!(node.ended("ada").await.len(), 1);
}

#[tokio::test]
async fn the_count_of_shards_is_fixed_at_the_first_start() {
    let Some(redis) = Redis::start() else { return };
    let _first = Server::start(&[("redis.url", &redis.url())]).await;
    let refused = Server::new(&[("redis.url", &redis.url()), ("redis.shards", "3")]).run(&["serve"]).await;
    assert!(String::from_utf8_lossy(&refused.stderr).contains("redis.shards must be 8"));
}

#[tokio::test]
async fn ids_that_differ_in_case_or_padding_are_different_users_on_mysql() {
    let Some((redis, database)) = Redis::start().zip(Database::mariadb()) else { return };
    let [a, b] = nodes(&redis.url(), &database, &[]).await;
    let users = ["Ann", "ann", "ann ", "安😀"];
    for user in users {
        a.hello(&token(user, json!({"name": format!("😀 {user}")})), json!({})).await.bye().await;
    }
    for user in users {
        let periods = b.ended(&user.replace(' ', "%20")).await;
        assert_eq!(periods.iter().map(|period| &period["user"]).collect::<Vec<_>>(), [user]);
    }
}

#[tokio::test]
async fn an_old_snapshot_of_redis_takes_no_time_from_a_crashed_nodes_users() {
    let Some((mut redis, database)) = services() else { return };
    let [mut a, b] = nodes(&redis.url(), &database, &[]).await;
    let _tab = a.connect("ada").await;
    assert_eq!(redis.command("save"), "OK");
    let saved = now_ms();
    let stayed = async || {
        b.history("periods", "ada").await.pop().is_some_and(|period| length_ms(&period["online_seconds"]) > 7000)
    };
    until("she has stayed well past the snapshot", stayed).await;
    a.stop("KILL").await;
    redis.service.stop();
    redis.launch();
    assert!(time_ms(&b.ended("ada").await[0]["ended_at"]) > saved + 2000);
}

#[tokio::test]
async fn a_heartbeat_that_was_refused_starts_no_session_later() {
    let Some((mut redis, database)) = services() else { return };
    let [node] = nodes(&redis.url(), &database, &[]).await;
    redis.service.stop();
    assert_eq!(node.call("POST", "/v1/heartbeat", Some(&token("ada", json!({}))), Some(json!({}))).await.status, 503);
    redis.launch();
    until("the node is ready", async || node.call("GET", "/readyz", None, None).await.status == 200).await;
    node.connect("ada").await.bye().await;
    assert_eq!(node.presence("ada").await["state"], "offline");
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

#[tokio::test]
async fn a_session_that_resumes_on_another_node_stays_as_attentive_as_it_was() {
    let Some((redis, database)) = services() else { return };
    let [a, b] = nodes(&redis.url(), &database, &[("presence.idle_after", "3s")]).await;
    let (mut tab, began) = (a.connect("ada").await, now_ms());
    until("her first input is old", async || {
        tab.ask(json!({"type": "activity"})).await["type"] == "ok" && now_ms() > began + 3500
    })
    .await;
    b.hello(&token("ada", json!({})), json!({"session": tab.welcome["session"]})).await.bye().await;
    assert_eq!(b.ended("ada").await[0]["idle_seconds"], 0.0);
}

#[tokio::test]
async fn a_change_to_a_space_shows_on_every_node_once_it_is_answered() {
    let Some((redis, database)) = services() else { return };
    let [a, b] = nodes(&redis.url(), &database, &[]).await;
    for public in [true, false].repeat(5) {
        a.put("/v1/spaces/default", json!({"public_availability": public})).await;
        assert_eq!(b.call("GET", "/v1/available", None, None).await.status == 200, public);
    }
}

//! Healthy nodes behave as one, on each kind of Redis and database.

use super::*;
use crate::services::{certificates::Certificates, redis, redis::Access};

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
    let notice = json!({"scope": {"department": "support"}, "text": "Fire drill"});
    assert_eq!(a.call("POST", "/v1/notices", Some(API_KEY), Some(notice)).await.headers["rollcall-reached"], "1");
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
    let Some(certificates) = Certificates::make() else { return };
    let Some(redis) = Redis::with_access(&Access::with_tls(&certificates, "secret")) else { return };
    let mut node = Server::new(&[("redis.url", &format!("rediss://:secret@127.0.0.1:{}", redis.service.port))]);
    let refused = node.run(&["serve"]).await;
    let complaint = String::from_utf8_lossy(&refused.stderr);
    assert!(complaint.contains("SSL_CERT_FILE") && !complaint.contains(":secret"), "{complaint}");

    node.environment.insert("SSL_CERT_FILE".into(), certificates.file("ca.pem").into());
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

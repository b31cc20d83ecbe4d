//! One node cannot reach Redis, while another can.

use super::*;

/// The first node has a Redis account of its own, which `cut` turns off.
async fn pair(redis: &Redis, database: &Database, settings: &[(&str, &str)]) -> (Server, Server) {
    redis.command("acl setuser first on >secret ~* +@all");
    let (own, url) = (redis.url().replace("//", "//first:secret@"), database.fresh_url());
    (start(&own, &url, settings).await, start(&redis.url(), &url, settings).await)
}

async fn cut(redis: &Redis, first: &Server) {
    redis.command("acl setuser first off");
    redis.command("client kill user first");
    first.until_fault("Redis").await;
}

fn heal(redis: &Redis) {
    redis.command("acl setuser first on");
}

#[tokio::test]
async fn the_sockets_that_it_served_meanwhile_are_credited() {
    let Some((redis, database)) = services() else { return };
    let (a, b) = pair(&redis, &database, &[("presence.grace", "5s")]).await;
    let (stays, leaves, early) = (a.connect("stays").await, a.connect("leaves").await, a.connect("early").await);
    cut(&redis, &a).await;
    early.bye().await;
    until_online(&b, 0).await;
    let given_up = now_ms();
    a_lease_passes().await;
    leaves.bye().await;
    let left = now_ms();
    a_lease_passes().await;
    heal(&redis);

    a.until_ready().await;
    stays.bye().await;
    for user in ["stays", "leaves"] {
        until("both periods are stored", async || b.ended(user).await.len() == 2).await;
        let [before, after] = &b.ended(user).await[..] else { panic!("not two periods") };
        let since = time_ms(&after["started_at"]);
        assert!((time_ms(&before["ended_at"])..given_up + CLOCK_SLACK_MS).contains(&since), "{before} {after}");
    }
    let ended_at = time_ms(&b.ended("leaves").await[1]["ended_at"]);
    assert!((given_up + LEASE_MS / 2..left + LEASE_MS / 2).contains(&ended_at));
    assert_eq!(b.ended("early").await.len(), 1);
}

#[tokio::test]
async fn input_meanwhile_makes_no_earlier_time_active() {
    let Some((redis, database)) = services() else { return };
    let (a, b) = pair(&redis, &database, &[]).await;
    let tab = a.hello(&token("ada", json!({})), json!({"idle_ms": 600_000})).await;
    cut(&redis, &a).await;
    until_online(&b, 0).await;
    a_lease_passes().await;
    let input_at = now_ms() - CLOCK_SLACK_MS;
    tab.send(json!({"type": "activity"}));
    heal(&redis);

    let active = async || b.history("spans", "ada").await.pop().filter(|span| span["state"] == "active");
    assert!(time_ms(&until_some("she is active", active).await["started_at"]) >= input_at);
}

#[tokio::test]
async fn stopping_it_undoes_nothing_that_the_other_has_done() {
    let Some((redis, database)) = services() else { return };
    let (mut a, b) = pair(&redis, &database, &[LONG_GRACE]).await;
    let (old, erased) = (a.connect("ada").await, a.connect("eve").await);
    let before = open_period(&b, "ada").await;
    cut(&redis, &a).await;
    let _tab = b.connect("ada").await;
    b.put("/v1/users/ada/status", json!({"status": "busy"})).await;
    let erase = async || b.call("DELETE", "/v1/users/eve?erase=true", Some(API_KEY), None).await.status == 204;
    until("she is erased", erase).await;
    old.bye().await;
    erased.bye().await;
    assert!(a.stop("TERM").await.success());

    assert_eq!(b.call("GET", "/v1/users/eve", Some(API_KEY), None).await.status, 404);
    let [period] = &b.history("periods", "ada").await[..] else { panic!("not one period") };
    assert_eq!((&period["id"], &period["ended_at"]), (&before["id"], &Value::Null));
    // A `hello` takes history's copy of the record, if that is newer.
    let _another = b.connect("ada").await;
    assert_eq!(b.presence("ada").await["status"], "busy");
}

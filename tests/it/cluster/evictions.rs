//! Redis loses one key and keeps the others, as when it evicts.

use super::*;

/// The key is created again at once by `recreate`, as the next write would do, so that its absence is never seen.
async fn survives_losing(key: &str, recreate: &str) {
    let Some(redis) = Redis::start() else { return };
    let mut node = lone_node(&redis, &[("presence.http_timeout", "3s")]).await;
    let (leaves, stays) = (node.connect("leaves").await, node.connect("stays").await);
    let before = open_period(&node, "stays").await;
    assert_eq!(heartbeat(&node, "polls").await.status, 200);

    let script = format!("local deleted = redis.call('DEL', KEYS[1]) {recreate} return deleted");
    assert_eq!(redis.send(&["eval", &script, "1", key]), "1");
    leaves.bye().await;
    assert_eq!(node.ended("leaves").await[0]["end_reason"], "logout");
    assert_eq!(node.ended("polls").await.len(), 1);
    until_online(&node, 1).await;
    node.until_ready().await;
    assert!(redis.command("smembers {rollcall:0}:spaces").contains("default"));
    ends_unbroken(&node, stays, &before).await;
    node.written().await;
    assert_eq!(node.metric("rows_set_aside_total").await, 0);

    node.stop("TERM").await;
    redis.send(&["eval", &script, "1", key]);
    node.launch().await;
    node.connect("later").await.bye().await;
    assert_eq!(node.ended("later").await.len(), 1);
}

#[tokio::test]
async fn the_stream() {
    let append = r#"redis.call('XADD', KEYS[1], '*', 'origin', 'other', 'signal', '{"answer":1}')"#;
    survives_losing("{rollcall:0}:changes", append).await;
}

#[tokio::test]
async fn the_deadlines() {
    let add = r#"redis.call('ZADD', KEYS[1], 0, '{"space":"default","user":"nobody"}')"#;
    survives_losing("{rollcall:0}:wakes", add).await;
}

#[tokio::test]
async fn the_records_of_a_space() {
    survives_losing("{rollcall:0}:records:default", "").await;
}

#[tokio::test]
async fn the_list_of_spaces() {
    survives_losing("{rollcall:0}:spaces", "redis.call('SADD', KEYS[1], 'other')").await;
}

#[tokio::test]
async fn the_count_of_waiting_entries() {
    survives_losing("{rollcall:0}:waiting", "redis.call('DECRBY', KEYS[1], 100)").await;
}

#[tokio::test]
async fn the_epoch() {
    survives_losing("{rollcall:0}:epoch", "").await;
}

#[tokio::test]
async fn the_leases() {
    survives_losing("{rollcall}:leases", "").await;
}

#[tokio::test]
async fn a_crashed_nodes_users_are_found_without_the_list_of_spaces() {
    let Some((redis, database)) = services() else { return };
    let [mut a, b] = nodes(&redis.url(), &database, &[("redis.shards", "1")]).await;
    let _tab = a.connect("ada").await;
    open_period(&b, "ada").await;
    a.stop("KILL").await;
    redis.command("del {rollcall:0}:spaces {rollcall:0}:wakes");
    assert_eq!(b.ended("ada").await[0]["end_reason"], "server_lost");
}

#[tokio::test]
async fn a_policy_that_evicts_is_named_in_the_log_even_if_config_is_forbidden() {
    let Some(redis) = Redis::start() else { return };
    redis.command("acl setuser managed on >secret ~* +@all -config");
    let url = redis.url().replace("//", "//managed:secret@");
    let mut node = lone_node(&redis, &[("redis.url", &url)]).await;
    assert!(!node.log().contains("maxmemory-policy"));
    redis.command("config set maxmemory-policy allkeys-lru");
    redis.command("del {rollcall:0}:changes");
    until("the policy is named", async || node.log().contains("maxmemory-policy allkeys-lru")).await;

    node.stop("TERM").await;
    redis.command("config set maxmemory-policy allkeys-lfu");
    node.launch().await;
    assert!(node.log().contains("maxmemory-policy allkeys-lfu"));

    node.stop("TERM").await;
    redis.command("acl setuser managed -info");
    node.launch().await;
}

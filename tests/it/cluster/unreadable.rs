//! Redis holds something that this release cannot read.

use super::*;

/// The dead letters, once there are `count`. Each must be a line of JSON, and counted.
async fn set_aside(node: &Server, count: u64) -> Vec<Value> {
    until("all is set aside", async || node.metric("rows_set_aside_total").await >= count).await;
    node.written().await;
    let text = std::fs::read_to_string(node.folder().join("data/set-aside.jsonl")).unwrap();
    assert_eq!((text.lines().count() as u64, node.metric("rows_set_aside_total").await), (count, count), "{text}");
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn stream_entries_are_set_aside_and_hold_up_no_others() {
    let Some(redis) = Redis::start() else { return };
    let node = lone_node(&redis, &[]).await;
    let (tab, before) = (node.connect("ada").await, open_period(&node, "ada").await);
    for fields in [
        r#"'origin', 'x', 'change', '{"later":\n1}'"#,
        r#"'origin', 'x', 'signal', '{"later":2}'"#,
        r#"'origin', 'x', 'assignment', '{"later":3}'"#,
        r"'origin', 'x', 'change', 'not\nJSON\255'",
        "'one', 'field'",
    ] {
        redis.send(&["eval", &format!("redis.call('XADD', KEYS[1], '*', {fields})"), "1", "{rollcall:0}:changes"]);
    }
    let expected = [
        json!({"change": {"later": 1}}),
        json!({"signal": {"later": 2}}),
        json!({"assignment": {"later": 3}}),
        json!({"key": null, "fields": ["origin", "x", "change", "not\nJSON\u{fffd}"]}),
        json!({"key": null, "fields": ["one", "field"]}),
    ];
    assert_eq!(set_aside(&node, 5).await, expected);
    ends_unbroken(&node, tab, &before).await;
    node.written().await;
    assert_eq!(redis.command("xpending {rollcall:0}:changes history"), "0");
}

#[tokio::test]
async fn a_record_is_set_aside_and_restored_and_its_space_still_answers() {
    let Some(redis) = Redis::start() else { return };
    let node = lone_node(&redis, &[]).await;
    let (ada, bob, _cy) = (node.connect("ada").await, node.connect("bob").await, node.connect("cy").await);
    assert_eq!(heartbeat(&node, "polls").await.status, 200);
    let before = [open_period(&node, "ada").await, open_period(&node, "bob").await, open_period(&node, "polls").await];
    let records = "{rollcall:0}:records:default";

    // Found by the user's own actor.
    let later = redis.send(&["hget", records, "ada"]).replace("active", "dozing");
    redis.send(&["hset", records, "ada", &later]);
    ends_unbroken(&node, ada, &before[0]).await;
    assert_eq!(
        set_aside(&node, 1).await,
        [json!({"record": {"key": {"space": "default", "user": "ada"}, "text": later}})]
    );

    // Found by a list.
    redis.send(&["eval", r"redis.call('HSET', KEYS[1], 'bob', '\255', 'polls', '', '\255', 'x')", "1", records]);
    assert!(node.items("/v1/online").await.iter().any(|found| found["user"] == "cy"));
    until_online(&node, 3).await;
    assert_eq!(node.presence("polls").await["since"], before[2]["started_at"]);
    ends_unbroken(&node, bob, &before[1]).await;
    set_aside(&node, 4).await;
}

#[tokio::test]
async fn an_erasure_removes_what_was_set_aside_of_its_user() {
    let Some(redis) = Redis::start() else { return };
    let node = lone_node(&redis, &[]).await;
    node.connect("ada").await.bye().await;
    node.ended("ada").await;
    let cut_short = r#"{"key":{"space":"default","user":"ada"},"record":{"ver"#;
    redis.send(&["xadd", "{rollcall:0}:changes", "*", "origin", "x", "change", cut_short]);
    redis.send(&["hset", "{rollcall:0}:records:default", "ada", "junk"]);
    node.get("/v1/online").await;
    set_aside(&node, 2).await;
    node.ok("DELETE", "/v1/users/ada?erase=true", None).await;
    assert!(!node.folder().join("data/set-aside.jsonl").exists());
}

#[tokio::test]
async fn a_deadline_is_set_aside_and_the_others_still_come() {
    let Some(redis) = Redis::start() else { return };
    let node = lone_node(&redis, &[]).await;
    let tab = node.connect("ada").await;
    let add = r#"redis.call('ZADD', KEYS[1], 0, 'junk', 0, '\255', 0, '{"user":"ada","space":"default"}')"#;
    redis.send(&["eval", add, "1", "{rollcall:0}:wakes"]);
    tab.close().await;
    assert_eq!(node.ended("ada").await[0]["end_reason"], "closed");
    assert!(set_aside(&node, 3).await.contains(&json!({"deadline": {"text": "junk"}})));
}

#[tokio::test]
async fn a_lease_is_set_aside_and_stops_neither_renewals_nor_a_start() {
    let Some(redis) = Redis::start() else { return };
    let leases = "{rollcall}:leases";
    redis.send(&["hset", leases, "no-node", "1 0 1", "01a2c444-9156-7410-936e-b2db676e809c", "junk"]);
    let node = lone_node(&redis, &[]).await;
    assert!(set_aside(&node, 2).await.contains(&json!({"lease": {"node": "no-node", "text": "1 0 1"}})));

    let (tab, before) = (node.connect("ada").await, open_period(&node, "ada").await);
    redis.send(&["hset", leases, &redis.send(&["hkeys", leases]), "its own"]);
    set_aside(&node, 3).await;
    node.until_ready().await;
    ends_unbroken(&node, tab, &before).await;
}

//! Nodes that must not share a cluster, and changes that must stay possible.

use super::*;

const OTHER_SECRET: &str = "another-secret-0123456789abcdef0123";

/// What a node with these settings says as it refuses to start.
async fn refusal(redis: &Redis, settings: &[(&str, &str)]) -> String {
    let node = Server::new(&[&[("redis.url", &*redis.url())], settings].concat());
    let output = tokio::time::timeout(PATIENCE, node.run(&["serve"])).await.expect("the node has started");
    assert!(!output.status.success());
    String::from_utf8_lossy(&output.stderr).into()
}

#[tokio::test]
async fn a_node_with_another_database_or_other_secrets_refuses_to_start_and_says_which() {
    let Some((redis, database)) = services() else { return };
    let [first] = nodes(&redis.url(), &database, &[]).await;
    let (same, other) = (first.settings["database.url"].clone(), database.fresh_url());
    let differences = [("database.url", &*other), ("auth.token_secret", OTHER_SECRET), ("auth.api_key", OTHER_SECRET)];
    for difference in differences {
        let said = refusal(&redis, &[("database.url", &same), difference]).await;
        assert!(differences.iter().all(|(name, _)| said.contains(name) == (*name == difference.0)), "{said}");
        assert!(!said.contains(OTHER_SECRET));
    }
    let leases = redis.command("hvals {rollcall}:leases");
    assert!(leases.lines().count() == 1 && !leases.contains(SECRET) && !leases.contains(API_KEY), "{leases}");

    let renamed = same.replace("postgres://", "postgresql://");
    let second = start(&redis.url(), &renamed, &[("presence.grace", "2s")]).await;
    assert!(second.log().contains("presence.grace"), "{}", second.log());
}

#[tokio::test]
async fn secrets_are_rotated_one_node_at_a_time() {
    let Some((redis, database)) = services() else { return };
    let mut nodes: [Server; 2] = nodes(&redis.url(), &database, &[]).await;
    for secrets in [format!("{OTHER_SECRET},{SECRET}"), OTHER_SECRET.into()] {
        for node in &mut nodes {
            node.stop("TERM").await;
            node.settings.insert("auth.token_secret".into(), secrets.clone());
            node.launch().await;
        }
    }
    assert_eq!(nodes[0].refusal(json!({"type": "hello", "token": token("ada", json!({}))})).await, 4401);
}

#[tokio::test]
async fn the_database_and_the_secrets_may_change_while_no_node_runs() {
    let Some(redis) = Redis::start() else { return };
    lone_node(&redis, &[("auth.token_secret", OTHER_SECRET)]).await.stop("TERM").await;
    lone_node(&redis, &[("auth.api_key", OTHER_SECRET)]).await.stop("KILL").await;
    let node = lone_node(&redis, &[]).await;
    node.connect("ada").await.bye().await;
    assert_eq!(node.ended("ada").await.len(), 1);
}

#[tokio::test]
async fn a_wrong_node_that_got_in_while_the_leases_were_lost_gives_way() {
    let Some(redis) = Redis::start() else { return };
    let mut first = lone_node(&redis, &[]).await;
    first.signal("STOP");
    redis.command("flushall");
    let second = lone_node(&redis, &[]).await;
    first.signal("CONT");
    second.until_fault("different").await;
    // The users' engine and the visitors' each have a lease, and readiness fails with the first that is given up.
    until("both have given way", async || second.log().matches("presence has to wait").count() >= 2).await;
    assert_eq!(second.call("GET", "/v1/online", Some(API_KEY), None).await.status, 503);
    first.until_ready().await;
    first.connect("ada").await.close().await;
    assert_eq!(first.ended("ada").await.len(), 1);

    first.stop("TERM").await;
    second.until_ready().await;
}

#[tokio::test]
async fn a_node_refuses_to_start_beside_release_0_1() {
    let Some(redis) = Redis::start() else { return };
    let renewing = async {
        loop {
            let lease = format!("{} 0 {}", now_ms() + 10_000, now_ms());
            redis.send(&["hset", "{rollcall}:leases", "01a2c444-9156-7410-936e-b2db676e809c", &lease]);
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    };
    let said = tokio::select! { biased; () = renewing => unreachable!(), said = refusal(&redis, &[]) => said };
    assert!(said.contains("Stop every 0.1 node"), "{said}");
    assert_eq!(redis.command("keys *"), "{rollcall}:leases");
}

#[tokio::test]
async fn a_node_neither_starts_nor_goes_on_with_a_format_that_it_cannot_read() {
    let Some(redis) = Redis::start() else { return };
    let node = lone_node(&redis, &[]).await;
    assert!(redis.command("hvals {rollcall}:leases").contains(r#""formats":[1]"#));
    assert_eq!(redis.command("getset {rollcall}:format 2"), "1");
    node.until_fault("release").await;
    assert_eq!(node.call("GET", "/v1/online", Some(API_KEY), None).await.status, 503);
    assert!(refusal(&redis, &[("redis.shards", "1")]).await.contains("format 2"));
}

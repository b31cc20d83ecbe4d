//! Panics in the running server, caused through its failpoints. Only a debug build has those.

#![cfg(debug_assertions)]

use crate::{services::redis::Redis, support::*};

async fn start(settings: &[(&str, &str)]) -> Server {
    let mut server = Server::new(settings);
    server.environment.insert("ROLLCALL_FAILPOINTS".into(), server.folder().into());
    server.launch().await;
    server
}

impl Server {
    fn break_at(&self, failpoint: &str) {
        std::fs::write(self.folder().join(failpoint), "").unwrap();
    }

    /// Waits until `part` has panicked so often that the node is not ready, and then lets it work again.
    async fn mend_once_failing(&self, failpoint: &str, part: &str) {
        self.until_fault(&format!("{part} keeps panicking")).await;
        std::fs::remove_file(self.folder().join(failpoint)).unwrap();
        assert!(self.metric(&format!(r#"panics_total{{part="{part}"}}"#)).await >= 5);
        assert!(self.log().contains(&format!("the failpoint {failpoint} is set")));
    }
}

async fn the_writer_loses_and_repeats_nothing(failpoint: &str, settings: &[(&str, &str)]) {
    let server = start(settings).await;
    server.break_at(failpoint);
    for user in ["ada", "bob"] {
        server.connect(user).await.bye().await;
    }
    server.mend_once_failing(failpoint, "persistence").await;
    for user in ["ada", "bob"] {
        assert_eq!(fields(&server.ended(user).await, "end_reason"), json!([["logout"]]));
        let events = fields(&server.items(&format!("/v1/events?user={user}")).await, "type");
        assert_eq!(events, json!([["session.online"], ["user.online"], ["session.offline"], ["user.offline"]]));
    }
    assert_eq!(server.metric("rows_set_aside_total").await, 0);
    server.assert_sound().await;
    server.until_ready().await;
}

#[tokio::test]
async fn the_writer_survives_panics_before_its_commit() {
    the_writer_loses_and_repeats_nothing("before commit", &[]).await;
}

#[tokio::test]
async fn the_writer_survives_panics_after_its_commit() {
    the_writer_loses_and_repeats_nothing("after commit", &[]).await;
}

#[tokio::test]
async fn the_writer_survives_panics_with_its_queue_in_redis() {
    let Some(redis) = Redis::start() else { return };
    for failpoint in ["before commit", "after commit"] {
        the_writer_loses_and_repeats_nothing(failpoint, &[("redis.url", &redis.url()), ("redis.prefix", failpoint)])
            .await;
    }
}

#[tokio::test]
async fn the_reaper_starts_again_and_ends_a_period_at_its_true_time() {
    let server = start(&[]).await;
    let ada = server.connect("ada").await;
    server.break_at("reaper");
    ada.close().await;
    let closed_by = now_ms();
    server.mend_once_failing("reaper", "reaper").await;
    assert!(time_ms(&server.ended("ada").await[0]["ended_at"]) <= closed_by + 1000);
}

#[tokio::test]
async fn a_hub_starts_again_and_its_watchers_learn_what_happened_meanwhile() {
    let server = start(&[]).await;
    let mut watcher = server.hello(API_KEY, json!({})).await;
    watcher.watch(json!({"all": true})).await;
    server.break_at("hub");
    let _ada = server.connect("ada").await;
    server.mend_once_failing("hub", "watch hub").await;
    assert_eq!(watcher.expect("snapshot").await["users"][0]["user"], "ada");
    let _bob = server.connect("bob").await;
    watcher.until(|watcher| !watcher.told_of("bob").is_empty()).await;
}

#[tokio::test]
async fn a_user_actor_keeps_its_sockets_and_their_ends_through_panics() {
    let server = start(&[]).await;
    let (mut stays, leaves) = (server.connect("ada").await, server.connect("bob").await);
    server.break_at("user");
    assert_eq!(stays.ask(json!({"type": "status", "status": "busy"})).await["code"], "unavailable");
    leaves.send(json!({"type": "bye"}));
    server.mend_once_failing("user", "user actor").await;
    assert_eq!(server.ended("bob").await[0]["end_reason"], "logout");
    assert_eq!(stays.ask(json!({"type": "status", "status": "busy"})).await["type"], "ok");
    server.ok("POST", "/v1/users/ada/disconnect", None).await;
    assert_eq!(stays.expect("closed").await["code"], 4403);
}

#[tokio::test]
async fn a_job_starts_again() {
    let server = start(&[]).await;
    server.break_at("alerts");
    server.put("/v1/alerts/cover", json!({"kind": "coverage", "below": 1})).await;
    server.mend_once_failing("alerts", "alerts").await;
    until("the alert fires", async || server.get("/v1/alerts/cover").await["firing"] == true).await;
}

#[tokio::test]
async fn a_request_for_an_assignment_keeps_its_place_through_panics() {
    let server = start(&[]).await;
    let _ada = server.connect("ada").await;
    server.break_at("dispatcher");
    let body = Some(json!({"id": "chat", "channel": "chat"}));
    let request = server.call("POST", "/v1/assignments?wait=60s", Some(API_KEY), body);
    let (answer, ()) = tokio::join!(request, server.mend_once_failing("dispatcher", "dispatcher"));
    assert_eq!(answer.status, 201);
}

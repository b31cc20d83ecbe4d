//! Sessions, periods and days, through sockets and REST.

use crate::support::*;

#[tokio::test]
async fn tabs_are_one_user_and_one_period() {
    let server = Server::start(&[]).await;
    let (first, second) = (server.connect("ada").await, server.connect("ada").await);
    assert_eq!(server.presence("ada").await["sessions"], 2);
    first.close().await;
    until("one tab has ended", async || server.presence("ada").await["sessions"] == 1).await;
    second.close().await;

    let [period] = &server.ended("ada").await[..] else { panic!("not one period") };
    let lasted = time_ms(&period["ended_at"]) - time_ms(&period["started_at"]);
    assert_eq!((length_ms(&period["online_seconds"]), &period["end_reason"]), (lasted, &json!("closed")));
    let days = server.items(&format!("/v1/reports/daily?{EVER}")).await;
    assert_eq!(days.iter().map(|day| length_ms(&day["online_seconds"])).sum::<i64>(), lasted);
}

#[tokio::test]
async fn reloads_leave_nothing_behind() {
    let server = Server::start(&[("presence.grace", "3s")]).await;
    let hello = Wire::text(json!({"type": "hello", "token": token("ada", json!({}))}));
    for _ in 0..5 {
        server.connect("ada").await.close().await;
        // This one is gone before its `welcome`.
        Wire::open(&server, "/v1/socket", "", &hello).await;
    }
    assert_eq!(server.ended("ada").await.len(), 1);
    assert!(server.history("sessions", "ada").await.iter().all(|session| session["end_reason"] == "closed"));
    until("no actor is left", async || server.metric("users").await + server.metric("connections").await == 0).await;
}

#[tokio::test]
async fn a_silent_socket_is_doubted_then_dropped_and_ends_at_its_last_proof() {
    let timings = [("presence.doubt_after", "200ms"), ("presence.timeout", "3s"), ("presence.grace", "200ms")];
    let server = Server::start(&timings).await;
    let (mut watcher, mut phone) = (server.hello(API_KEY, json!({})).await, server.connect("ada").await);
    watcher.watch(json!({"all": true})).await;
    let before = now_ms();
    phone.ask(json!({"type": "ping"})).await;
    phone.set_silent(true);
    let after = now_ms();
    watcher.until(|watcher| watcher.roster().is_empty()).await;
    let told = watcher.told_of("ada");
    assert!(told.iter().any(|entry| entry["state"] == "active" && entry["available"] == false), "{told:?}");

    let [period] = &server.ended("ada").await[..] else { panic!("not one period") };
    assert_eq!(period["end_reason"], "timeout");
    assert!((before - CLOCK_SLACK_MS..after + 1500).contains(&time_ms(&period["ended_at"])), "{period}");
    phone.set_silent(false);
    assert_eq!(phone.expect("closed").await["code"], 4408);
}

#[tokio::test]
async fn a_resumed_session_closes_its_old_socket_and_is_nobody_elses() {
    let server = Server::start(&[]).await;
    let mut old = server.connect("ada").await;
    let session = json!({"session": old.welcome["session"]});
    assert_ne!(server.hello(&token("bob", json!({})), session.clone()).await.welcome["session"], session["session"]);
    let new = server.hello(&token("ada", json!({})), session.clone()).await;
    assert_eq!(
        (&new.welcome["session"], old.expect("closed").await["code"].as_u64()),
        (&session["session"], Some(4409))
    );
    new.bye().await;
    assert_eq!(server.ended("ada").await[0]["end_reason"], "logout");
    assert_eq!(server.history("sessions", "ada").await.len(), 1);
}

#[tokio::test]
async fn a_frozen_tab_turns_idle_and_then_earns_nothing() {
    let server = Server::start(&[("presence.idle_after", "300ms"), ("presence.unattended_after", "700ms")]).await;
    let tab = server.connect("ada").await;
    until("time is excluded", async || {
        server.history("spans", "ada").await.iter().any(|span| span["excluded"] == true)
    })
    .await;
    tab.bye().await;
    let period = &server.ended("ada").await[0];
    assert_eq!(
        json!([period["active_seconds"], period["idle_seconds"], period["flags"]]),
        json!([0.3, 0.4, ["unattended"]])
    );
}

#[tokio::test]
async fn text_is_cleaned_and_clipped() {
    let server = Server::start(&[]).await;
    let (long, clipped) = (format!("a\0{}", "é".repeat(2500)), format!("a{}", "é".repeat(255)));
    let hello = json!({"type": "hello", "token": token("ada", json!({"name": long})), "device": long});
    let agent = format!("User-Agent: {}\r\n", "x".repeat(5000));
    let (mut tab, _) = Wire::open(&server, "/v1/socket", &agent, &Wire::text(hello)).await;
    assert_eq!(tab.next().await["type"], "welcome");
    server.written().await;
    let session = &server.history("sessions", "ada").await[0];
    assert_eq!(json!([session["device"], session["user_agent"]]), json!([clipped, "x".repeat(512)]));
    assert_eq!(server.presence("ada").await["name"], clipped);
}

#[tokio::test]
async fn an_integer_is_the_same_id_as_its_digits() {
    let server = Server::start(&[]).await;
    for id in [42, 9_007_199_254_740_993_u64] {
        let mut number = server.hello(&token("", json!({"sub": id, "rooms": [id]})), json!({})).await;
        let _text = server.connect(&id.to_string()).await;
        number.watch(json!({"users": [id]})).await;
        assert_eq!(number.roster()[&*id.to_string()]["sessions"], 2);
        assert_eq!(number.ask(json!({"type": "join", "room": id})).await["type"], "ok");
    }
}

#[tokio::test]
async fn nothing_crosses_spaces() {
    let server = Server::start(&[]).await;
    let mut here = server.connect("ada").await;
    let _there = server.hello(&token("ada", json!({"space": "acme"})), json!({})).await;
    server.ok("POST", "/v1/users/ada/disconnect", None).await;
    assert_eq!(here.expect("closed").await["code"], 4403);
    assert_eq!(server.get("/v1/counts").await["users"], 0);
    assert_eq!(server.get("/v1/counts?space=acme").await["sessions"], 1);
    assert_eq!(server.ended("ada").await.len(), 1);
}

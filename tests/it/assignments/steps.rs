use super::desk;
use crate::support::*;

#[tokio::test]
async fn an_offer_is_told_to_every_tab_and_only_its_user_accepts_it() {
    let (server, [mut tab, _bob]) = desk().await;
    let [ada, bob] = ["ada", "bob"].map(|user| token(user, json!({})));
    let [lead, stranger] =
        ["support", "sales"].map(|team| token(team, json!({"role": "supervisor", "department": team})));
    let offer = server.assign("42", json!({"accept_within_seconds": 600})).await.json;
    let frame = merged(json!({"type": "assignment"}), offer.clone());
    assert_eq!(tab.expect("assignment").await, frame);
    assert_eq!(server.connect("ada").await.expect("assignment").await, frame);
    assert_eq!(
        server.call("POST", "/v1/heartbeat", Some(&ada), Some(json!({}))).await.json["assignments"],
        json!([offer])
    );

    for (credential, step, status) in [
        (&bob, "accept", 403),
        (&lead, "accept", 403),
        (&ada, "accept", 200),
        (&ada, "accept", 200),
        (&ada, "decline", 409),
        (&bob, "", 403),
        (&stranger, "", 403),
        (&lead, "", 204),
        (&ada, "", 204),
        (&ada, "accept", 409),
    ] {
        assert_eq!(server.step(credential, "42", step).await.status, status, "{step}");
    }
    let told = [tab.expect("assignment").await, tab.expect("assignment").await];
    assert_eq!(fields(&told, "state end_reason"), json!([["accepted", null], ["ended", "completed"]]));
    let (_, key) = server.make_key(json!(["assignments"])).await;
    let feed = server.call("GET", "/v1/events", Some(&key), None).await.json;
    let types = json!([["assignment.offered"], ["assignment.accepted"], ["assignment.ended"]]);
    assert_eq!(fields(feed["items"].as_array().unwrap(), "type"), types);
    assert_eq!(server.call("GET", "/v1/assignments", Some(&bob), None).await.json["items"], json!([]));
}

#[tokio::test]
async fn every_way_to_end_is_in_the_feed_once_and_in_the_report() {
    let (server, [ada, _bob]) = desk().await;
    server.assign("a", json!({"prefer": "ada", "accept_within_seconds": 600})).await;
    server.step(API_KEY, "a", "decline").await;
    server.assign("a", json!({"prefer": "ada", "accept_within_seconds": 0.05})).await;
    server.assignment_ends(2).await;
    let first = server.assign("a", json!({"prefer": "ada"})).await.json;
    server.assign("b", json!({"prefer": "ada"})).await;
    server.step(API_KEY, "a", "").await;
    assert_eq!(fields(&server.items("/v1/assignments?state=open&channel=chat").await, "id"), json!([["b"]]));
    ada.close().await;
    assert_eq!(
        json!(server.assignment_ends(4).await),
        json!([["a", "declined"], ["a", "expired"], ["a", "completed"], ["b", "lost"]])
    );

    let handling = time_ms(&server.get("/v1/assignments/b").await["ended_at"]) - time_ms(&first["accepted_at"]);
    let worked = length_ms(&server.ended("ada").await[0]["online_seconds"]);
    let report = server.items(&format!("/v1/reports/assignments?group_by=department&department=support&{EVER}")).await;
    assert_eq!(fields(&report, "key assignments completed declined expired lost"), json!([["night", 4, 1, 1, 1, 1]]));
    assert_eq!(["handling_seconds", "worked_seconds"].map(|name| length_ms(&report[0][name])), [handling, worked]);
    assert!((report[0]["occupancy"].as_f64().unwrap() - handling as f64 / worked as f64).abs() < 1e-9);
    assert_eq!(server.items("/v1/assignments?limit=1").await.len(), 4);
    assert_eq!(server.get("/v1/users/ada/export?format=json").await["assignments"].as_array().unwrap().len(), 4);

    server.assign("c", json!({})).await;
    for user in ["ada", "bob"] {
        server.ok("DELETE", &format!("/v1/users/{user}?erase=true"), None).await;
    }
    assert_eq!(
        (server.assignment_ends(1).await, server.items("/v1/assignments").await),
        (vec![json!(["c", "lost"])], vec![])
    );
}

#[tokio::test]
async fn a_crash_keeps_the_work_of_those_who_come_back() {
    let (mut server, [ada, _bob]) = desk().await;
    let kept = server.assign("kept", json!({"prefer": "ada"})).await.json;
    server.assign("lost", json!({"prefer": "bob"})).await;
    server.stop("KILL").await;
    server.settings.insert("presence.grace".into(), "4s".into());
    server.launch().await;
    let mut back = server.hello(&token("ada", json!({})), json!({"session": ada.welcome["session"]})).await;
    assert_eq!((&back.welcome["open_assignments"], back.welcome.get("assignments")), (&json!(1), None));
    assert_eq!(back.next().await, merged(json!({"type": "assignment"}), kept.clone()));
    assert_eq!(server.assign("kept", json!({})).await.json, kept);
    assert_eq!(server.assignment_ends(1).await, [json!(["lost", "lost"])]);

    server.execute("UPDATE assignments SET ended_at = 9223372036854775807, end_reason = NULL").await;
    assert_eq!(server.run(&["verify"]).await.status.code(), Some(1));
    server.printed(&["verify", "--repair"]).await;
    assert_eq!(fields(&server.items("/v1/assignments").await, "state"), json!([["accepted"], ["ended"]]));
}

#[tokio::test]
async fn a_late_step_is_about_the_callers_own_assignment() {
    let (server, _tabs) = desk().await;
    let ada = token("ada", json!({}));
    server.assign("chat", json!({"accept_within_seconds": 600})).await;
    server.step(&ada, "chat", "decline").await;
    server.assign("chat", json!({"accept_within_seconds": 600})).await;
    for (step, status) in [("decline", 200), ("accept", 409), ("", 409)] {
        assert_eq!(server.step(&ada, "chat", step).await.status, status, "{step}");
    }
    assert_eq!(fields(&[server.get("/v1/assignments/chat").await], "user state"), json!([["bob", "offered"]]));
}

use super::{company, running};
use crate::{
    services::{database::Database, redis::Redis},
    support::*,
};

/// Each alert event as its alert, its verb and whom it is about, in sorted order.
async fn told(server: &Server) -> Vec<String> {
    let events = server.items("/v1/events?type=alert.fired,alert.resolved").await;
    let line = |event: &Value| format!("{} {} {}", event["data"]["alert"], event["type"], event["data"]["about"]);
    let mut told = Vec::from_iter(events.iter().map(|event| line(event).replace('"', "").replace("alert.", "")));
    told.sort();
    told
}

async fn until_about(server: &Server, alert: &str, users: &[&str]) {
    until(&format!("{alert} is about {users:?}"), async || {
        server.get(&format!("/v1/alerts/{alert}")).await["about"] == json!(users)
    })
    .await;
}

#[tokio::test]
async fn the_roster_has_everyone_and_shows_shifts_only_to_those_who_oversee_them() {
    let server = company(&[]).await;
    server.upload("users", "id,department,enabled\ndee,support,true\neve,support,false").await;
    let mut on_break = running("bob", 60, 60);
    on_break["activities"] = json!([{"status": "break", "start": on_break["start"], "end": on_break["end"]}]);
    for (id, shift) in
        [running("ada", 60, 60), on_break, running("cy", 60, 60), running("eve", 60, 60)].into_iter().enumerate()
    {
        server.put(&format!("/v1/shifts/{id}"), shift).await;
    }
    let (mut ada, _bob) = (server.connect("ada").await, server.connect("bob").await);
    let roster = server.items("/v1/roster?limit=3").await;
    let expected = json!([
        ["ada", "active", "work", true],
        ["bob", "active", "break", false],
        ["cy", "offline", "work", false],
        ["dee", "offline", null, null]
    ]);
    assert_eq!(fields(&roster, "user state expected adherent"), expected);
    assert_eq!((&roster[2]["name"], &roster[2]["shift"]["id"]), (&json!("Cy Tan"), &json!("2")));

    ada.ask(json!({"type": "status", "status": "invisible"})).await;
    let seen_by = async |role: &str, query: &str| {
        let credential = token("lead", json!({"role": role, "department": "support"}));
        server.call("GET", &format!("/v1/roster{query}"), Some(&credential), None).await.json["items"]
            .as_array()
            .unwrap()
            .clone()
    };
    let with_shifts = |rows: Vec<Value>| Vec::from_iter(rows.iter().map(|row| row.get("shift").is_some()));
    assert_eq!(with_shifts(seen_by("supervisor", "").await), [true, true, false, true]);
    assert_eq!(fields(&seen_by("supervisor", "?adherent=false").await, "user"), json!([["bob"]]));
    assert_eq!(fields(&seen_by("auditor", "?adherent=false").await, "user"), json!([["bob"], ["cy"]]));
    for role in ["member", "viewer"] {
        assert_eq!(seen_by(role, "?user=ada").await[0]["state"], "offline");
        assert_eq!(with_shifts(seen_by(role, "").await), [false; 4]);
    }
}

#[tokio::test]
async fn a_status_without_self_set_is_given_by_someone_else() {
    let server = company(&[]).await;
    let training = server.put("/v1/statuses/training", json!({"self_set": false})).await;
    assert_eq!(
        (&training["is_work"], &server.get("/v1/statuses/break").await["is_work"]),
        (&json!(true), &json!(false))
    );
    assert_eq!(
        server.connect("ada").await.ask(json!({"type": "status", "status": "training"})).await["code"],
        "forbidden"
    );
    for (by, role, status) in [("ada", "member", 403), ("bob", "supervisor", 200)] {
        let answer = server
            .call(
                "PUT",
                "/v1/users/ada/status",
                Some(&token(by, json!({"role": role}))),
                Some(json!({"status": "training"})),
            )
            .await;
        assert_eq!(answer.status, status);
    }
    assert_eq!(
        server.verdict("PUT", "/v1/statuses/available", Some(json!({"self_set": false}))).await,
        (422, "built_in".into())
    );
}

#[tokio::test]
async fn absence_and_overrun_fire_once_for_each_user_and_never_for_a_restart() {
    let mut server = company(&[("presence.grace", "3s"), ("presence.restart_window", "1ms")]).await;
    let (mut ada, _cy) = (server.connect("ada").await, server.connect("cy").await);
    for user in ["ada", "bob", "cy"] {
        server.put(&format!("/v1/shifts/{user}"), running(user, 30, 60)).await;
    }
    server.put("/v1/alerts/gone", json!({"kind": "absence", "after_seconds": 1})).await;
    server.put("/v1/alerts/not-yet", json!({"kind": "absence", "after_seconds": 3600})).await;
    server.put("/v1/alerts/sales", json!({"kind": "absence", "after_seconds": 1, "department": "sales"})).await;
    server.put("/v1/alerts/long", json!({"kind": "overrun", "status": "break", "after_seconds": 0.5})).await;
    ada.ask(json!({"type": "status", "status": "break"})).await;
    until_about(&server, "long", &["ada"]).await;
    assert_eq!(told(&server).await, ["gone fired bob", "long fired ada"]);

    server.stop("KILL").await;
    server.launch().await;
    let (mut ada, cy) = (server.connect("ada").await, server.connect("cy").await);
    // Once this fires, the others have been judged since the grace ended.
    server.put("/v1/shifts/dee", running("dee", 30, 60)).await;
    until_about(&server, "gone", &["bob", "dee"]).await;
    assert_eq!(told(&server).await, ["gone fired bob", "gone fired dee", "long fired ada"]);

    let _bob = server.connect("bob").await;
    ada.ask(json!({"type": "status", "status": "available"})).await;
    server.ok("DELETE", "/v1/shifts/dee", None).await;
    cy.bye().await;
    for (alert, users) in [("gone", &["cy"][..]), ("sales", &["cy"]), ("long", &[])] {
        until_about(&server, alert, users).await;
    }
    server.ok("DELETE", "/v1/alerts/sales", None).await;
    let all = "gone fired bob,gone fired cy,gone fired dee,gone resolved bob,gone resolved dee,long fired ada,long resolved ada,\
        sales fired cy,sales resolved cy";
    assert_eq!(told(&server).await.join(","), all);
}

#[tokio::test]
async fn a_planned_break_is_no_absence() {
    let server = company(&[]).await;
    let mut shift = running("ada", 30, 60);
    shift["activities"] = json!([{"status": "break", "start": shift["start"], "end": stamp(now_ms() + 1_800_000)}]);
    server.put("/v1/shifts/ada", shift).await;
    server.put("/v1/shifts/bob", running("bob", 30, 60)).await;
    server.put("/v1/alerts/gone", json!({"kind": "absence", "after_seconds": 60})).await;
    until_about(&server, "gone", &["bob"]).await;
    assert_eq!(fields(&server.items("/v1/roster?arrived=false&adherent=true").await, "user"), json!([["ada"]]));
    server.connect("ada").await.bye().await;
    assert_eq!(fields(&server.items("/v1/roster?arrived=false").await, "user"), json!([["bob"]]));
    let unknown = json!({"kind": "overrun", "status": "nap", "after_seconds": 60});
    assert_eq!(server.verdict("PUT", "/v1/alerts/gone", Some(unknown)).await, (422, "unknown_status".into()));
    server.put("/v1/alerts/gone", json!({"kind": "drop", "percent": 50, "within_seconds": 60})).await;
    until_about(&server, "gone", &[]).await;
    assert_eq!(told(&server).await, ["gone fired bob", "gone resolved bob"]);
}

#[tokio::test]
async fn a_supervisor_hears_of_their_own_people_from_an_alert_for_everyone() {
    let server = company(&[]).await;
    for user in ["ada", "cy"] {
        server.put(&format!("/v1/shifts/{user}"), running(user, 30, 60)).await;
    }
    server.put("/v1/alerts/gone", json!({"kind": "absence", "after_seconds": 60})).await;
    server
        .put(
            "/v1/alerts/long",
            json!({"kind": "overrun", "status": "break", "after_seconds": 60, "department": "support"}),
        )
        .await;
    server.put("/v1/alerts/fall", json!({"kind": "drop", "percent": 50, "within_seconds": 60})).await;
    until_about(&server, "gone", &["ada", "cy"]).await;
    let lead = token("lead", json!({"role": "supervisor", "department": "sales"}));
    let seen =
        async |path: &str| server.call("GET", path, Some(&lead), None).await.json["items"].as_array().unwrap().clone();
    assert_eq!(fields(&seen("/v1/alerts").await, "id about"), json!([["gone", ["cy"]]]));
    let events = seen("/v1/events?type=alert.fired").await;
    assert_eq!(Vec::from_iter(events.iter().map(|event| &event["data"]["about"])), ["cy"]);
    assert_eq!(server.verdict("DELETE", "/v1/statuses/break", None).await, (409, "has_alerts".into()));
}

#[tokio::test]
async fn in_a_cluster_an_absence_fires_once_whichever_node_judges_it() {
    let Some((redis, database)) = Redis::start().zip(Database::postgres()) else { return };
    let shared = [("redis.url", &*redis.url()), ("redis.lease", "2s"), ("database.url", &database.fresh_url())];
    let mut first = company(&shared).await;
    first.put("/v1/shifts/ada", running("ada", 30, 60)).await;
    first.put("/v1/alerts/gone", json!({"kind": "absence", "after_seconds": 60})).await;
    let second = Server::start(&shared).await;
    until_about(&second, "gone", &["ada"]).await;
    first.stop("KILL").await;
    second.put("/v1/shifts/bob", running("bob", 30, 60)).await;
    until_about(&second, "gone", &["ada", "bob"]).await;
    assert_eq!(told(&second).await, ["gone fired ada", "gone fired bob"]);
}

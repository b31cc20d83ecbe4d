use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use sea_orm::ConnectionTrait;

use super::{feed, types};
use crate::support::*;

pub(super) const ALERTS: &str = "type=alert.fired,alert.resolved";

#[tokio::test]
async fn coverage_counts_the_available_of_a_department_and_outlives_a_restart() {
    let mut server = Server::start(&[]).await;
    server.put("/v1/departments/tier-1", json!({"parent": "support"})).await;
    let _elsewhere = server.hello(&token("sam", json!({"department": "sales"})), json!({})).await;
    let rule = json!({
        "kind": "coverage", "department": "support", "skills": [], "channel": null, "below": 1, "for_seconds": 0.5,
        "name": null, "hours": null,
    });
    let saved = server.put("/v1/alerts/cover", rule.clone()).await;
    assert_eq!(saved, merged(rule.clone(), json!({"id": "cover", "firing": false, "fired_at": null, "about": []})));
    let fired = feed(&server, ALERTS, 1).await.remove(0);
    assert_eq!(fired["data"], merged(rule, json!({"alert": "cover", "count": 0, "baseline": null})));
    assert_eq!(server.items("/v1/alerts").await[0]["fired_at"], fired["at"]);

    server.stop("KILL").await;
    server.launch().await;
    assert_eq!(server.put("/v1/alerts/cover", json!({"name": "Desk"})).await["firing"], true);
    let mut tab = server.hello(&token("ada", json!({"department": "tier-1"})), json!({})).await;
    feed(&server, ALERTS, 2).await;
    tab.ask(json!({"type": "status", "status": "break"})).await;
    feed(&server, ALERTS, 3).await;
    server.ok("DELETE", "/v1/alerts/cover", None).await;

    let events = feed(&server, ALERTS, 4).await;
    assert_eq!(types(&events), ["alert.fired", "alert.resolved"].repeat(2));
    let (cleared, deleted) = (&events[1]["data"], &events[3]["data"]);
    assert_eq!(
        (&cleared["reason"], &cleared["count"], &cleared["fired_at"]),
        (&json!("cleared"), &json!(1), &fired["at"])
    );
    assert_eq!((&deleted["reason"], &deleted["name"]), (&json!("deleted"), &json!("Desk")));
    for method in ["GET", "DELETE"] {
        assert_eq!(server.call(method, "/v1/alerts/cover", Some(API_KEY), None).await.status, 404);
    }
}

#[tokio::test]
async fn hours_are_those_of_the_spaces_zone() {
    let server = Server::start(&[("presence.timezone", "Asia/Kathmandu")]).await;
    let around_now = |zone: &str| {
        let clock = |hours| {
            (Timestamp::now() + SignedDuration::from_hours(hours)).in_tz(zone).unwrap().strftime("%H:%M").to_string()
        };
        json!({"kind": "coverage", "below": 1, "hours": [{"from": clock(-1), "to": clock(1)}]})
    };
    server.put("/v1/alerts/by-utc", around_now("UTC")).await;
    server.put("/v1/alerts/local", around_now("Asia/Kathmandu")).await;
    feed(&server, ALERTS, 1).await;
    server.put("/v1/alerts/local", around_now("UTC")).await;
    let events = feed(&server, ALERTS, 2).await;
    let told = Vec::from_iter(events.iter().map(|event| [&event["data"]["alert"], &event["data"]["reason"]]));
    assert_eq!(json!(told), json!([["local", null], ["local", "out_of_hours"]]));
}

#[tokio::test]
async fn a_rush_of_users_is_a_spike_and_their_leaving_a_drop() {
    let server = Server::start(&[]).await;
    for kind in ["drop", "spike"] {
        let rule = json!({"kind": kind, "of": "users", "percent": 100, "within_seconds": 600, "minimum": 4});
        server.put(&format!("/v1/alerts/{kind}"), rule).await;
    }
    // Once this fires, the others have been given a count too.
    server.put("/v1/alerts/witness", json!({"kind": "coverage", "below": 100})).await;
    feed(&server, ALERTS, 1).await;
    let tabs = join_all(["a", "b", "c", "d"].map(|user| server.connect(user))).await;
    feed(&server, ALERTS, 2).await;
    join_all(tabs.into_iter().map(Socket::bye)).await;
    let events = feed(&server, ALERTS, 4).await;
    let mut told = Vec::from_iter(events[1..].iter().map(|event| {
        let Value::Object(data) = &event["data"] else { panic!("{event}") };
        format!("{} {} from {}", data["alert"], event["type"], data["baseline"]).replace('"', "")
    }));
    told.sort();
    assert_eq!(told, ["drop alert.fired from 4", "spike alert.fired from 0", "spike alert.resolved from 0"]);
}

#[tokio::test]
async fn a_bad_rule_is_refused_with_its_cause_and_changes_nothing() {
    let server = Server::start(&[]).await;
    for (rule, cause) in [
        (json!({}), "kind"),
        (json!({"kind": "flood"}), "kind"),
        (json!({"kind": "coverage"}), "below"),
        (json!({"kind": "coverage", "below": -1}), "below"),
        (json!({"kind": "coverage", "below": 1, "hours": [{"from": "25:00", "to": "06:00"}]}), "hours[0].from"),
    ] {
        let answer = server.call("PUT", "/v1/alerts/bad", Some(API_KEY), Some(rule)).await;
        assert!(answer.status == 422 && answer.json["detail"].as_str().unwrap().contains(cause), "{}", answer.json);
    }
    assert!(server.items("/v1/alerts").await.is_empty());
}

#[tokio::test]
async fn a_drop_right_after_its_alert_is_set_fires_it() {
    let server = Server::start(&[]).await;
    server
        .put(
            "/v1/alerts/other",
            json!({"kind": "spike", "of": "visitors", "percent": 50, "within_seconds": 60, "minimum": 9}),
        )
        .await;
    let tabs = join_all(["a", "b", "c"].map(|user| server.connect(user))).await;
    server
        .put(
            "/v1/alerts/exodus",
            json!({"kind": "drop", "of": "users", "percent": 100, "within_seconds": 60, "minimum": 3}),
        )
        .await;
    join_all(tabs.into_iter().map(Socket::bye)).await;
    assert_eq!(feed(&server, ALERTS, 1).await[0]["data"]["baseline"], 3);
}

#[tokio::test]
async fn an_alert_whose_department_an_earlier_release_deleted_stops_firing() {
    let server = Server::start(&[]).await;
    server.put("/v1/alerts/cover", json!({"kind": "coverage", "below": 1, "department": "night"})).await;
    until("it fires", async || server.get("/v1/alerts/cover").await["firing"] == true).await;
    server.database().await.execute_unprepared("DELETE FROM departments").await.unwrap();
    server.put("/v1/spaces/default", json!({})).await;
    until("it is resolved", async || server.get("/v1/alerts/cover").await["firing"] == false).await;
    let events = server.get("/v1/events?type=alert.resolved").await;
    assert_eq!(events["items"][0]["data"]["reason"], "department_deleted");
}

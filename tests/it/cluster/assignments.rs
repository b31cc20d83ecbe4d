//! Assignments across nodes.

use std::collections::BTreeSet;

use super::*;

fn named(prefix: &str, different: usize) -> impl Iterator<Item = String> {
    (0..50).map(move |number| format!("{prefix}-{}", number % different))
}

#[tokio::test]
async fn nobody_is_over_capacity_and_no_work_is_open_twice_through_a_crash_and_a_flush() {
    let Some((redis, database)) = services() else { return };
    let [one, two, mut three] = nodes(&redis.url(), &database, &[]).await;
    one.put("/v1/spaces/default", json!({"capacity": {"chat": 3}})).await;
    let (mut ada, _bob, _cy) = (one.connect("ada").await, two.connect("bob").await, two.connect("cy").await);

    let same = assign_at_once(&[&three, &two, &one], named("same", 1)).await;
    assert_eq!(same.iter().filter(|answer| answer.status == 201).count(), 1);
    assert!(same.iter().all(|answer| answer.json == same[0].json), "{same:?}");
    assert_eq!(ada.expect("assignment").await["id"], "same-0");

    for (asked, told) in [(&one, &two), (&two, &three), (&three, &one)].repeat(6) {
        asked.assign("again", json!({})).await;
        told.ok("DELETE", "/v1/assignments/again", None).await;
    }
    one.assignment_ends(18).await;
    let feed = one.items("/v1/events?type=assignment.accepted,assignment.ended").await;
    let steps =
        Vec::from_iter(feed.iter().filter(|event| event["data"]["id"] == "again").map(|event| &event["data"]["state"]));
    assert_eq!(json!(steps), json!(["accepted", "ended"].repeat(18)));

    // A node died between claiming some work and offering it.
    let shard = crc32fast::hash(b"default\0stuck") % 8;
    let claim = r#"{"offer":"00000000-0000-0000-0000-000000000001","user":"ada","fence":0,"made_at":1}"#;
    redis.command(&format!(r#"set {{rollcall:{shard}}}:claim:["default","stuck"] {claim}"#));
    assert_eq!(two.assign("stuck", json!({})).await.status, 201);
    assert_eq!(redis.command("keys *:claim:*"), "");

    let survivors = [&one, &two];
    let rush = assign_at_once(&survivors, named("rush", 25));
    let faults = async {
        three.stop("KILL").await;
        redis.command("flushall");
    };
    let (mut answers, ()) = tokio::join!(rush, faults);
    answers.extend(assign_at_once(&[&two, &one], named("rush", 25)).await);
    let open = async || Some(one.items("/v1/assignments?state=open").await).filter(|open| open.len() == 9);
    let open = until_some("everyone is full", open).await;
    assert_eq!(BTreeSet::from_iter(open.iter().map(|it| it["id"].as_str())).len(), 9);
    assert_eq!(fields(&two.items("/v1/online").await, "load"), json!([[{"chat": 3}], [{"chat": 3}], [{"chat": 3}]]));
    let all = one.items("/v1/assignments").await;
    for answer in answers.iter().chain(&same).filter(|answer| answer.status < 300) {
        assert!(
            all.iter().any(|it| (&it["id"], &it["offered_at"]) == (&answer.json["id"], &answer.json["offered_at"]))
        );
    }
    for user in ["ada", "bob", "cy"] {
        one.ok("POST", &format!("/v1/users/{user}/disconnect"), None).await;
    }
    assert_eq!(two.assignment_ends(all.len()).await.len(), all.len());
}

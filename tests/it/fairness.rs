//! One noisy user, address or space harms nobody else.

use futures_util::{StreamExt, stream::FuturesUnordered};
use rollcall_entity::department;
use sea_orm::{EntityTrait, IntoActiveModel};

use crate::{
    services::{database::Database, redis::Redis},
    support::*,
};

/// No test lasts long enough to earn many changes at this rate.
const FEW_CHANGES: [(&str, &str); 2] = [("limits.changes_at_once", "12"), ("limits.changes_per_minute", "1")];

async fn set_status(server: &Server, credential: &str, text: usize) -> Answer {
    let status = json!({"status": "busy", "text": text.to_string()});
    server.call("PUT", "/v1/users/ada/status", Some(credential), Some(status)).await
}

/// Ada sets statuses in turn over a socket to each node, and over REST, until she is refused.
async fn statuses_share_one_rate(nodes: [&Server; 2]) {
    let (ada, began) = (token("ada", json!({})), now_ms());
    let mut tabs = [nodes[0].connect("ada").await, nodes[1].connect("ada").await];
    let mut accepted = 0;
    for round in 0..10 {
        for (index, tab) in tabs.iter_mut().enumerate() {
            let answer =
                tab.ask(json!({"type": "status", "status": "break", "text": format!("{round} {index}")})).await;
            assert!(answer["type"] == "ok" || answer["code"] == "limit", "{answer}");
            accepted += usize::from(answer["type"] == "ok");
        }
        let answer = set_status(nodes[round % 2], &ada, round).await;
        assert!(answer.status == 200 || answer.json["detail"].to_string().contains("changes_per_minute"), "{answer:?}");
        accepted += usize::from(answer.status != 429);
    }
    let earned = ((now_ms() - began) / 59_000) as usize;
    assert!((10..=10 + earned).contains(&accepted), "{accepted}");

    assert_eq!(set_status(nodes[0], API_KEY, 99).await.status, 200);
    assert_eq!(nodes[1].connect("bob").await.ask(json!({"type": "status", "status": "busy"})).await["type"], "ok");
    nodes[1].connect("ada").await.bye().await;
    for tab in tabs {
        tab.bye().await;
    }
    assert_eq!(fields(&nodes[0].ended("ada").await, "end_reason"), json!([["logout"]]));
    assert_eq!(nodes[0].items("/v1/events?user=ada&type=user.status").await.len(), accepted + 1);
}

#[tokio::test]
async fn a_users_tabs_and_requests_share_one_rate() {
    let server = Server::start(&FEW_CHANGES).await;
    statuses_share_one_rate([&server, &server]).await;
    assert!(server.metric("drops_total{bound=\"changes_per_minute\"}").await > 0);
}

#[tokio::test]
async fn nodes_share_a_users_rate() {
    let Some((redis, database)) = Redis::start().zip(Database::postgres()) else { return };
    let shared =
        [("redis.url", &*redis.url()), ("database.url", &*database.fresh_url()), FEW_CHANGES[0], FEW_CHANGES[1]];
    statuses_share_one_rate([&Server::start(&shared).await, &Server::start(&shared).await]).await;
}

#[tokio::test]
async fn a_socket_whose_claims_flap_is_closed_and_can_resume() {
    let settings = [FEW_CHANGES[0], FEW_CHANGES[1], ("limits.frames_per_second", "10000"), ("presence.grace", "1m")];
    let (server, issued) = (Server::start(&settings).await, now_ms() / 1000 - 10);
    let tokens = ["sales", "support"].map(|department| token("ada", json!({"department": department, "iat": issued})));
    let mut tab = server.hello(&tokens[1], json!({})).await;
    tokens.iter().cycle().take(300).for_each(|token| tab.send(json!({"type": "refresh", "token": token})));
    assert_eq!(tab.expect("closed").await["code"], 4429);
    let resumed = server.hello(&tokens[1], json!({"session": tab.welcome["session"]})).await;
    assert_eq!(resumed.welcome["session"], tab.welcome["session"]);
    assert_eq!(server.presence("ada").await["department"], "support");
}

#[tokio::test]
async fn ten_thousand_years_are_refused_and_all_time_is_not() {
    let server = Server::start(&[]).await;
    server.load(&["ada,2003-03-02 09:00,2003-03-02 10:00", "ada,2021-03-02 09:00,2021-03-02 10:00"]).await;
    let reports = ["reports/daily", "reports/summary", "concurrency", "sessions", "periods", "spans"];
    let of_sites = ["visitors/daily", "visitors/summary", "visitors/referrers", "visitors/visits", "visitors/views"];
    for route in reports.into_iter().chain(of_sites) {
        let answer =
            server.call("GET", &format!("/v1/{route}?from=0001-01-01&to=9999-12-31"), Some(API_KEY), None).await;
        assert!(
            answer.status == 400 && answer.json["detail"].to_string().contains("1000 years"),
            "{route}: {answer:?}"
        );
        server.get(&format!("/v1/{route}?{EVER}")).await;
    }
    for filter in ["kind=users", "kind=sessions", "user=ada"] {
        let days = server.items(&format!("/v1/concurrency?{filter}&step=1d&limit=1000&{EVER}")).await;
        let busy = Vec::from_iter(days.into_iter().filter(|day| day["peak"] == 1));
        assert_eq!(fields(&busy, "peak_at"), json!([["2003-03-02T09:00:00.000Z"], ["2021-03-02T09:00:00.000Z"]]));
    }
}

#[tokio::test]
async fn one_members_exports_leave_room_for_others_and_stop_when_they_hang_up() {
    let server = Server::start(&[]).await;
    let export = |user, range| {
        let path = format!("/v1/reports/summary?group_by=date&include_absent=true&format=csv&{range}");
        Answer::to(server.request("GET", &path).bearer_auth(token(user, json!({}))))
    };
    // The sixteen that are let in take turns, and together have six million rows to write.
    let mut long = FuturesUnordered::from_iter((0..17).map(|_| export("ada", "from=2000-01-01&to=2999-12-31")));
    assert_eq!(long.next().await.unwrap().status, 429);
    assert_eq!(export("bob", "from=2026-03-01&to=2026-03-31").await.status, 200);
    assert_eq!(export("ada", "from=2026-03-01&to=2026-03-31").await.status, 429);
    drop(long);
    let short = async || export("ada", "from=2026-03-01&to=2026-03-31").await.status == 200;
    until("all her places are free", async || {
        FuturesUnordered::from_iter((0..16).map(|_| short())).all(async |ok| ok).await
    })
    .await;
}

#[tokio::test]
async fn one_members_long_polls_leave_others_their_own() {
    let server = Server::start(&[]).await;
    let poll = |user, space, wait| {
        let request = server.request("GET", &format!("/v1/events?type=user.online&wait={wait}"));
        Answer::to(request.bearer_auth(token(user, json!({"space": space}))))
    };
    let mut held = FuturesUnordered::from_iter((0..70).map(|_| poll("ada", "default", "2m")));
    for _ in 64..70 {
        assert_eq!(held.next().await.unwrap().status, 429);
    }
    for (user, space) in [("bob", "default"), ("ada", "other")] {
        assert_eq!(poll(user, space, "1s").await.json["items"], json!([]));
        let credential = token(user, json!({"space": space}));
        let (answer, _tab) = tokio::join!(poll(user, space, "2m"), server.hello(&credential, json!({})));
        assert_eq!(fields(answer.json["items"].as_array().unwrap(), "user space"), json!([[user, space]]));
    }
    let _tab = server.connect("ada").await;
    let users = held.map(|answer| fields(answer.json["items"].as_array().unwrap(), "user space"));
    assert_eq!(users.collect::<Vec<_>>().await, vec![json!([["ada", "default"]]); 64]);
}

#[tokio::test]
async fn a_supervisor_over_20_000_departments_gets_answers() {
    let server = Server::start(&[]).await;
    server.put("/v1/departments/top", json!({})).await;
    let db = server.database().await;
    let below_top = |number| {
        let (space, id) = ("default".into(), format!("it's \\ ? $1 é {number}"));
        department::Model { space, id, name: None, parent: Some("top".into()), timezone: None }.into_active_model()
    };
    for first in (0..20_000).step_by(5000) {
        department::Entity::insert_many((first..first + 5000).map(below_top))
            .exec_without_returning(&db)
            .await
            .unwrap();
    }
    // This also makes the node load the tree again.
    server.put("/v1/departments/top", json!({"name": "Top"})).await;
    let mut tabs = Vec::new();
    for (user, department) in [("ada", "it's \\ ? $1 é 19999"), ("bob", "It's \\ ? $1 é 19999")] {
        tabs.push(server.hello(&token(user, json!({"department": department})), json!({})).await);
        until("time runs", async || server.hours().await.len() >= tabs.len()).await;
    }
    server.load(&["ada,2026-03-02 09:00,2026-03-02 10:00", "bob,2026-03-02 09:00,2026-03-02 10:00"]).await;

    let sue = token("sue", json!({"role": "supervisor", "department": "top"}));
    let items = async |path: String| {
        let answer = server.call("GET", &path, Some(&sue), None).await;
        assert_eq!(answer.status, 200, "{path}: {}", answer.json);
        answer.json["items"].as_array().unwrap().clone()
    };
    let day = "department=top&from=2026-03-02&to=2026-03-02";
    for list in ["sessions", "periods", "spans", "reports/daily"] {
        assert_eq!(fields(&items(format!("/v1/{list}?{day}")).await, "user"), json!([["ada"]]), "{list}");
    }
    for group_by in ["user", "department", "position", "date"] {
        let rows = items(format!("/v1/reports/summary?group_by={group_by}&{day}")).await;
        assert_eq!(fields(&rows, "users online_seconds"), json!([[1, 3600.0]]), "{group_by}");
    }
    assert_eq!(fields(&items(format!("/v1/concurrency?step=1d&{day}")).await, "peak"), json!([[1]]));
    assert_eq!(fields(&items("/v1/events?type=user.online".into()).await, "user"), json!([["ada"]]));
    assert_eq!(fields(&items("/v1/online?department=top".into()).await, "user"), json!([["ada"]]));
    for path in ["/v1/alerts", "/v1/users", "/v1/spans?user=ada"] {
        items(path.into()).await;
    }
}

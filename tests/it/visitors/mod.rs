//! Site visitors.

mod curves;
mod ignored;

use rollcall_entity::counter;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::{
    services::{database::Database, redis::Redis},
    support::*,
};

const BROWSER: &str = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0";
const SHORT_GRACE: (&str, &str) = ("visitors.grace", "200ms");

async fn shop(settings: &[(&str, &str)]) -> Server {
    let server = Server::start(settings).await;
    server.put("/v1/spaces/default", json!({"visitors": {"enabled": true}})).await;
    server
}

async fn post(server: &Server, path: &str, headers: &[(&str, &str)], fields: Value) -> Answer {
    let body = merged(json!({"space": "default", "url": "https://shop.example/"}), fields);
    let request = server.request("POST", &format!("/v1/visit{path}")).body(body.to_string());
    let agent =
        [("user-agent", BROWSER)].into_iter().filter(|(agent, _)| headers.iter().all(|(name, _)| name != agent));
    Answer::to(agent.chain(headers.iter().copied()).fold(request, |request, (name, value)| request.header(name, value)))
        .await
}

async fn open(server: &Server, fields: Value) -> Value {
    let answer = post(server, "", &[], fields).await;
    assert_eq!(answer.status, 200, "{}", answer.json);
    answer.json
}

async fn leave(server: &Server, view: &Value) {
    assert_eq!(post(server, "/leave", &[], view.clone()).await.status, 204);
}

/// A list, once it has this many rows; if `ended`, once they have all ended too.
async fn listed(server: &Server, list: &str, count: usize, ended: bool) -> Vec<Value> {
    let ready = |rows: &Vec<Value>| rows.len() == count && rows.iter().all(|row| !ended || row["ended_at"].is_string());
    until_some("the rows are stored", async || {
        Some(server.items(&format!("/v1/visitors/{list}?limit=2&{EVER}")).await).filter(ready)
    })
    .await
}

async fn summary(server: &Server) -> Value {
    server.get(&format!("/v1/visitors/summary?{EVER}")).await
}

fn column(rows: &[Value], field: &str) -> Value {
    rows.iter().map(|row| row[field].clone()).collect()
}

#[tokio::test]
async fn views_make_visits_and_stay_out_of_staff_figures() {
    let server = shop(&[SHORT_GRACE]).await;
    let landing = json!({"url": "https://ann:secret@shop.example/hats?token=1#top", "title": "Hats", "referrer": "https://search.example/?q=hats"});
    let first = open(&server, landing).await;
    let second =
        open(&server, json!({"visitor": first["visitor"], "page": "cart", "referrer": "https://shop.example/hats"}))
            .await;
    let other = open(&server, json!({"url": "https://shop.example/hats"})).await;
    assert_eq!(post(&server, "/beat", &[], first.clone()).await.json, json!({"online": null}));

    let now = server.get("/v1/visitors/now").await;
    assert_eq!((&now["online"], &now["peak_today"]["count"]), (&json!(2), &json!(2)));
    assert_eq!(column(now["pages"].as_array().unwrap(), "online"), json!([2, 1]));
    assert_eq!(server.items("/v1/visitors/online?limit=1").await.len(), 2);
    let counts = server.get("/v1/counts").await;
    assert_eq!((&counts["visitors"], &counts["users"]), (&json!(2), &json!(0)));

    for view in [&first, &second, &other] {
        leave(&server, view).await;
    }
    assert_eq!(post(&server, "/beat", &[], first.clone()).await.json["ended"], true);
    let (visits, views) = (listed(&server, "visits", 2, true).await, listed(&server, "views", 3, true).await);
    assert_eq!(column(&visits, "views"), json!([2, 1]));
    assert_eq!(
        length_ms(&visits[0]["total_seconds"]),
        time_ms(&visits[0]["ended_at"]) - time_ms(&visits[0]["started_at"])
    );
    assert_eq!(column(&views, "visit"), json!([visits[0]["id"], visits[0]["id"], visits[1]["id"]]));
    assert_eq!((&views[0]["url"], &views[0]["title"]), (&json!("https://shop.example/hats"), &json!("Hats")));
    let referrers = server.items(&format!("/v1/visitors/referrers?{EVER}")).await;
    assert_eq!(referrers, [json!({"referrer": "https://search.example/", "visits": 1})]);

    let sum = summary(&server).await;
    assert_eq!(
        ["views", "visits", "visitors", "addresses", "peak"].map(|field| sum[field].as_i64().unwrap()),
        [3, 2, 2, 1, 2]
    );
    assert_eq!(
        length_ms(&sum["total_seconds"]),
        visits.iter().map(|visit| length_ms(&visit["total_seconds"])).sum::<i64>()
    );
    assert_eq!(server.get("/v1/visitors/now").await["views_15m"], 3);
    assert!(
        server.items(&format!("/v1/periods?{EVER}")).await.is_empty() && server.items("/v1/users").await.is_empty()
    );
    let file = server.call("GET", &format!("/v1/visitors/views?format=csv&{EVER}"), Some(API_KEY), None).await;
    assert_eq!(String::from_utf8(file.bytes).unwrap().lines().count(), 4);
}

#[tokio::test]
async fn a_page_can_leave_before_it_is_answered_and_with_no_origin() {
    let server = shop(&[SHORT_GRACE]).await;
    server.put("/v1/spaces/default", json!({"visitors": {"origins": ["https://shop.example"]}})).await;
    let named = |nonce| json!({"visitor": "ann", "nonce": nonce});
    let stays = open(&server, named("stays")).await;
    assert_eq!(open(&server, named("stays")).await["view"], stays["view"], "a repeated request opens no second view");
    open(&server, named("in order")).await;
    leave(&server, &named("in order")).await;
    leave(&server, &named("overtaken")).await;
    open(&server, named("overtaken")).await;
    assert_eq!(server.items("/v1/visitors/online").await[0]["views"], 1);
    assert_eq!(post(&server, "/beat", &[], stays.clone()).await.json, json!({"online": null}));

    assert_eq!(post(&server, "/leave", &[], json!({"visitor": "ann"})).await.status, 422);
    assert_eq!(post(&server, "", &[("origin", "null")], json!({})).await.status, 403);
    assert_eq!(post(&server, "/leave", &[("origin", "null")], stays).await.status, 204);
    assert_eq!(column(&listed(&server, "views", 3, true).await, "end_reason"), json!(["closed", "closed", "closed"]));
}

#[tokio::test]
async fn a_beat_can_revise_its_view() {
    let server = shop(&[]).await;
    let view = open(&server, json!({"title": "Loading", "referrer": "https://blog.example/"})).await;
    listed(&server, "views", 1, false).await;
    let revised = json!({"revised": {"url": "https://shop.example/en?token=1", "title": "Home"}});
    post(&server, "/beat", &[], merged(view, revised)).await;
    assert_eq!(server.get("/v1/visitors/now").await["pages"][0]["title"], "Home");
    until("history has it", async || listed(&server, "views", 1, false).await[0]["title"] == "Home").await;
    let visit = listed(&server, "visits", 1, false).await.remove(0);
    assert_eq!(
        (&visit["url"], &visit["referrer"]),
        (&json!("https://shop.example/en"), &json!("https://blog.example/"))
    );
}

#[tokio::test]
async fn past_pages_are_ranked_and_can_be_listed_newest_first() {
    let server = shop(&[]).await;
    for path in ["crème", "cr%c3%a8me;jsessionid=1", "cr%C3%A8me", "Cr%C3%A8me"] {
        open(&server, json!({"url": format!("https://shop.example/{path}"), "title": "Crème"})).await;
    }
    for path in ["a", "b"] {
        open(&server, json!({"url": format!("https://shop.example/{path}"), "page": "cart"})).await;
    }
    let mut views = listed(&server, "views", 6, false).await;
    let pages = server.items(&format!("/v1/visitors/pages?{EVER}")).await;
    assert_eq!(pages[0], json!({"url": "https://shop.example/cr%C3%A8me", "title": "Crème", "page": null, "views": 3}));
    assert_eq!((column(&pages, "views"), &pages[1]["page"]), (json!([3, 2, 1]), &json!("cart")));

    views.reverse();
    for list in ["views", "visits"] {
        let newest_first = server.items(&format!("/v1/visitors/{list}?order=desc&limit=4&{EVER}")).await;
        assert_eq!(column(&newest_first, "id"), column(&views, "id"));
    }
}

#[tokio::test]
async fn a_silent_view_ends_at_its_last_beat() {
    let server = shop(&[SHORT_GRACE, ("visitors.heartbeat", "100ms"), ("visitors.timeout", "2s")]).await;
    let view = open(&server, json!({})).await;
    post(&server, "/beat", &[], view.clone()).await;
    let beaten = now_ms();
    let visit = listed(&server, "visits", 1, true).await.remove(0);
    assert!(visit["end_reason"] == "timeout" && time_ms(&visit["ended_at"]) <= beaten + 100, "{visit}");
    assert_eq!(post(&server, "/beat", &[], view).await.json["ended"], true);
    assert_eq!(server.get("/v1/counts").await["visitors"], 0);
}

#[tokio::test]
async fn a_forwarded_address_counts_only_from_a_trusted_proxy_and_is_hashed_by_default() {
    let forwarded = async |settings: &[(&str, &str)]| {
        let server = shop(settings).await;
        for address in ["203.0.113.1", "203.0.113.2"] {
            post(&server, "", &[("x-forwarded-for", address)], json!({})).await;
        }
        let addresses = column(&listed(&server, "views", 2, false).await, "address");
        (summary(&server).await["addresses"].clone(), addresses)
    };
    let proxy = ("server.trusted_proxies", "127.0.0.1");
    let (count, hashes) = forwarded(&[proxy]).await;
    assert!(count == 2 && !hashes.to_string().contains("203."), "{hashes}");
    assert_eq!(forwarded(&[("visitors.addresses", "plain")]).await, (json!(1), json!(["127.0.0.1", "127.0.0.1"])));
    assert_eq!(forwarded(&[proxy, ("visitors.addresses", "none")]).await, (json!(0), json!([null, null])));
}

#[tokio::test]
async fn a_bot_gets_the_same_answers_and_is_counted_only_in_bots() {
    let server = shop(&[]).await;
    let crawler = [("user-agent", "Mozilla/5.0 (compatible; Googlebot/2.1)")];
    let view = post(&server, "", &crawler, json!({})).await.json;
    assert_eq!(post(&server, "/beat", &crawler, view).await.json, json!({"online": null}));
    until("the bot is counted", async || summary(&server).await["bots"] == 1).await;
    assert_eq!((&summary(&server).await["views"], &server.get("/v1/counts").await["visitors"]), (&json!(0), &json!(0)));
}

#[tokio::test]
async fn the_public_routes_refuse_what_is_not_allowed_and_create_nothing() {
    let limits = [("visitors.views_per_visitor", "2"), ("visitors.capacity", "2"), ("visitors.beats_per_minute", "3")];
    let server = shop(&limits).await;
    let site = server.put("/v1/spaces/default", json!({"visitors": {"origins": ["https://shop.example/"]}})).await;
    let expected =
        json!({"enabled": true, "origins": ["https://shop.example"], "public_counts": false, "ignored_addresses": []});
    assert_eq!(site["visitors"], expected);
    let status = async |origin, fields| post(&server, "", &[("origin", origin)], fields).await.status;
    let own = "https://shop.example";
    assert_eq!(status("https://other.example", json!({})).await, 403);
    assert_eq!(status(own, json!({"space": "made-up"})).await, 403);
    assert_eq!(status(own, json!({"title": "x".repeat(70_000)})).await, 413);
    assert_eq!(status(own, json!({"url": null})).await, 422);
    assert_eq!(server.call("GET", "/v1/visit/stream", None, None).await.status, 403);
    for (visitor, expected) in [("ann", 200), ("ann", 200), ("ann", 429), ("bo", 200), ("cy", 429)] {
        assert_eq!(status(own, json!({"visitor": visitor, "url": "é\0".repeat(3000)})).await, expected, "{visitor}");
    }
    assert_eq!(listed(&server, "views", 3, false).await[0]["url"], "é".repeat(1024));
    for expected in [200, 200, 200, 429] {
        assert_eq!(post(&server, "/beat", &[], json!({"visitor": "ann", "view": "?"})).await.status, expected);
    }
    assert_eq!(server.items("/v1/spaces").await.len(), 1);
}

#[tokio::test]
async fn counts_reach_beats_streams_heartbeats_and_watchers() {
    let server = shop(&[]).await;
    server.put("/v1/spaces/default", json!({"visitors": {"public_counts": true}})).await;
    let mut stream = server.request("GET", "/v1/visit/stream?space=default").send().await.unwrap();
    assert_eq!(stream.chunk().await.unwrap().unwrap(), "data: {\"online\":0}\n\n");
    let mut watcher = server.hello(API_KEY, json!({})).await;
    watcher.send(json!({"type": "watch", "id": "w", "scope": {"all": true}, "counts": true}));
    assert_eq!(watcher.expect("counts").await["visitors"], 0);

    let view = open(&server, json!({})).await;
    while stream.chunk().await.unwrap().unwrap() != "data: {\"online\":1}\n\n" {}
    while watcher.expect("counts").await["visitors"] != 1 {}
    assert_eq!(post(&server, "/beat", &[], view).await.json, json!({"online": 1}));
    let beat = server.call("POST", "/v1/heartbeat", Some(&token("ada", json!({}))), Some(json!({}))).await;
    assert_eq!(beat.json["counts"]["visitors"], 1);
}

#[tokio::test]
async fn a_visit_outlives_a_restart_and_goes_with_its_space() {
    let mut server = Server::start(&[SHORT_GRACE]).await;
    server.put("/v1/spaces/shop", json!({"visitors": {"enabled": true}})).await;
    let view = merged(open(&server, json!({"space": "shop", "title": "Hats"})).await, json!({"space": "shop"}));
    assert!(server.stop("TERM").await.success());
    server.launch().await;
    assert_eq!(post(&server, "/beat", &[], view.clone()).await.json, json!({"online": null}));
    assert_eq!(server.items("/v1/visitors/online?space=shop").await[0]["title"], "Hats");
    leave(&server, &view).await;
    let visits = format!("/v1/visitors/visits?space=shop&{EVER}");
    until("the visit ends", async || column(&server.items(&visits).await, "end_reason") == json!(["closed"])).await;

    assert!(server.call("DELETE", "/v1/spaces/shop", Some(API_KEY), None).await.status >= 400);
    server.ok("DELETE", "/v1/spaces/shop?erase=true", None).await;
    assert!(server.items(&visits).await.is_empty());
    assert_eq!(post(&server, "", &[], json!({"space": "shop"})).await.status, 403);
}

#[tokio::test]
async fn users_do_not_wait_for_a_backlog_of_views_and_none_of_it_is_lost() {
    let mut server = Server::new(&[("presence.grace", "20s")]);
    server.settings.remove("database.url");
    server.launch().await;
    server.put("/v1/spaces/default", json!({"visitors": {"enabled": true}})).await;
    let tab = server.connect("ada").await;
    server.execute("ALTER TABLE views RENAME TO elsewhere").await;
    for _ in 0..5 {
        open(&server, json!({})).await;
    }
    assert!(server.stop("TERM").await.success());

    server.launch().await;
    let resumed = server.hello(&token("ada", json!({})), json!({"session": tab.welcome["session"]})).await;
    assert_eq!(resumed.welcome["session"], tab.welcome["session"]);
    assert_eq!(post(&server, "", &[], json!({})).await.status, 503);

    server.execute("ALTER TABLE elsewhere RENAME TO views").await;
    listed(&server, "views", 5, false).await;
    until("visitors are served", async || post(&server, "", &[], json!({})).await.status == 200).await;
}

#[tokio::test]
async fn a_visit_goes_on_through_any_node_and_an_emptied_redis() {
    let Some((redis, database)) = Redis::start().zip(Database::postgres()) else { return };
    let (redis_url, database_url) = (redis.url(), database.fresh_url());
    let settings = [SHORT_GRACE, ("redis.url", &redis_url), ("redis.lease", "2s"), ("database.url", &database_url)];
    let (mut a, b) = (shop(&settings).await, Server::start(&settings).await);
    let view = open(&a, json!({})).await;
    assert_eq!(b.get("/v1/counts").await["visitors"], 1);
    listed(&b, "visits", 1, false).await;
    a.stop("KILL").await;
    redis.command("FLUSHALL");
    until("a beat is taken", async || post(&b, "/beat", &[], view.clone()).await.json == json!({"online": null})).await;
    leave(&b, &view).await;
    assert_eq!(listed(&b, "visits", 1, true).await[0]["end_reason"], "closed");
}

#[tokio::test]
async fn erasing_a_space_leaves_none_of_its_visitors() {
    let server = Server::start(&[SHORT_GRACE]).await;
    let create =
        async || server.put("/v1/spaces/shop", json!({"visitors": {"enabled": true, "public_counts": true}})).await;
    create().await;
    open(&server, json!({"space": "shop"})).await;
    server.ok("DELETE", "/v1/spaces/shop?erase=true", None).await;
    create().await;
    assert_eq!(server.get("/v1/visitors/now?space=shop").await["online"], 0);

    for online in 1..=2 {
        let view = open(&server, json!({"space": "shop", "page": 7})).await;
        assert_eq!(post(&server, "/beat", &[], merged(view, json!({"space": "shop"}))).await.json["online"], online);
    }
    let views = async || server.items(&format!("/v1/visitors/views?space=shop&{EVER}")).await;
    until("only the new views are stored", async || column(&views().await, "page") == json!(["7", "7"])).await;
}

#[tokio::test]
async fn referrers_that_differ_in_case_are_ranked_apart() {
    let server = shop(&[]).await;
    for referrer in ["https://short.example/Ann", "https://short.example/ann"] {
        open(&server, json!({"referrer": referrer})).await;
    }
    listed(&server, "visits", 2, false).await;
    assert_eq!(column(&server.items(&format!("/v1/visitors/referrers?{EVER}")).await, "visits"), json!([1, 1]));
}

#[tokio::test]
async fn an_address_has_a_daily_limit_that_outlasts_a_restart_and_ends_no_view() {
    let mut server = shop(&[("visitors.daily_per_address", "60 KB")]).await;
    let long = || json!({"url": "u".repeat(3000), "referrer": "r".repeat(3000), "title": "t".repeat(600)});
    let is_refused = async |server: &Server| {
        let answer = post(server, "", &[], long()).await;
        answer.status == 429 && answer.json["detail"].to_string().contains("daily_per_address")
    };
    let (day, first) = ((now_ms() - CLOCK_SLACK_MS) / 86_400_000, open(&server, long()).await);
    let mut refused = Vec::new();
    for _ in 0..6 {
        refused.push(is_refused(&server).await);
    }
    assert_eq!(
        post(&server, "/beat", &[], merged(first.clone(), json!({"idle_ms": 0}))).await.json,
        json!({"online": null})
    );
    leave(&server, &first).await;
    // The limit starts again at midnight.
    let is_same_day = || (now_ms() + CLOCK_SLACK_MS) / 86_400_000 == day;
    assert!(refused == [false, false, false, false, true, true] || !is_same_day(), "{refused:?}");
    let (db, five_views) = (server.database().await, counter::Column::Value.gt(50_000));
    let totals = counter::Entity::find().filter(counter::Column::Name.starts_with("visitor_bytes")).filter(five_views);
    until("the node has reported", async || totals.clone().one(&db).await.unwrap().is_some() || !is_same_day()).await;
    server.stop("KILL").await;
    server.launch().await;
    assert!(is_refused(&server).await || !is_same_day());
}

//! The manual's own example for nginx.

use std::cell::Cell;

use futures_util::future::join_all;

use crate::{
    services::{database::Database, free_port, nginx, redis::Redis},
    support::*,
};

#[tokio::test]
async fn no_request_fails_in_a_rolling_restart_behind_the_manuals_nginx() {
    let (Some(postgres), Some(redis)) = (Database::postgres(), Redis::start()) else { return };
    let (url, addresses) = (postgres.fresh_url(), [(); 2].map(|()| format!("127.0.0.1:{}", free_port())));
    let mut nodes = Vec::new();
    for address in &addresses {
        let settings = [("server.listen", &**address), ("database.url", &url), ("redis.url", &redis.url())];
        nodes.push(Server::start(&[&settings[..], &[("server.trusted_proxies", "127.0.0.1")]].concat()).await);
    }
    nodes[0].put("/v1/spaces/default", json!({"visitors": {"enabled": true}})).await;
    let Some(proxy) = nginx::start(nginx::manuals_example(), [&addresses[0], &addresses[1]]) else { return };
    let mut front = Server::new(&[]);
    front.address = format!("127.0.0.1:{}/presence", proxy.port);

    let socket = front.connect("emea/ada").await;
    assert_eq!(front.presence("emea%2Fada").await["state"], "active");
    assert_eq!(front.get("/v1/users/a%2F%2Fb%3F%25%20c/presence?space=default").await["user"], "a//b?% c");
    let forged = front.request("GET", "/v1/node").bearer_auth(API_KEY).header("x-forwarded-for", "192.0.2.7");
    assert_eq!(Answer::to(forged).await.json["request"]["client"], "192.0.2.7");
    socket.bye().await;

    let (done, answered) = (Cell::new(false), Cell::new(0));
    let client = async |number: usize| {
        let user = token(&format!("user{number}"), json!({}));
        let (mut beat, mut failed) = (json!({}), Vec::new());
        while !done.get() {
            let visit = json!({"space": "default", "url": "https://shop.example/"});
            let answers = [
                front.call("POST", "/v1/heartbeat", Some(&user), Some(beat.clone())).await,
                front.call("GET", "/v1/online", Some(API_KEY), None).await,
                front.call("GET", "/v1/reports/summary", Some(API_KEY), None).await,
                front.call("PUT", &format!("/v1/users/user{number}"), Some(API_KEY), Some(json!({"name": "A"}))).await,
                front.call("POST", "/v1/visit", None, Some(visit)).await,
            ];
            beat = json!({"session": answers[0].json["session"], "connection": answers[0].json["connection"]});
            answered.set(answered.get() + answers.len());
            failed.extend(answers.into_iter().filter(|answer| answer.status != 200).map(|it| (it.status, it.json)));
        }
        failed
    };
    let restart = async {
        for node in [0, 1, 0, 1] {
            let before = answered.get();
            until("requests go on", async || answered.get() > before + 20).await;
            assert!(nodes[node].stop("TERM").await.success());
            nodes[node].launch().await;
        }
        done.set(true);
    };
    let (failed, ()) = tokio::join!(join_all((0..3).map(client)), restart);
    assert_eq!(failed.concat(), []);
}

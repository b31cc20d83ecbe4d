//! The addresses whose visits a site leaves out.

use std::collections::BTreeSet;

use super::*;

#[tokio::test]
async fn ignored_addresses_are_answered_but_not_counted() {
    let mut server = shop(&[("server.trusted_proxies", "127.0.0.1"), ("visitors.addresses", "plain")]).await;
    let written = ["192.0.2.77/24", "198.51.100.7", "2001:DB8:1::/48", "::ffff:203.0.113.0/124"];
    let site = json!({"visitors": {"ignored_addresses": written, "public_counts": true}});
    server.put("/v1/spaces/default", site).await;
    server.stop("TERM").await;
    server.launch().await;
    let kept = json!(["192.0.2.0/24", "198.51.100.7", "2001:db8:1::/48", "203.0.113.0/28"]);
    assert_eq!(server.get("/v1/spaces/default").await["visitors"]["ignored_addresses"], kept);

    let from = async |address, path, body| post(&server, path, &[("x-forwarded-for", address)], body).await;
    for address in ["192.0.2.1", "::ffff:192.0.2.255", "198.51.100.7", "2001:db8:1:ffff::1", "203.0.113.15"] {
        let view = from(address, "", json!({})).await.json;
        assert_eq!(from(address, "/beat", view.clone()).await.json, json!({"online": 0}), "{address}");
        assert_eq!(from(address, "/leave", view).await.status, 204);
    }
    // Someone who leaves the office is told to open a view, which counts.
    let view = from("192.0.2.1", "", json!({})).await.json;
    assert_eq!(from("192.0.3.1", "/beat", view).await.json["ended"], true);
    // In the last, only the client itself claims an ignored address.
    for address in ["192.0.3.1", "198.51.100.8", "2001:db8:2::1", "192.0.2.1, 203.0.113.16"] {
        assert_eq!(from(address, "", json!({})).await.status, 200);
    }
    let views = listed(&server, "views", 4, false).await;
    let addresses = BTreeSet::from_iter(views.iter().map(|view| view["address"].as_str().unwrap()));
    assert_eq!(addresses, BTreeSet::from(["192.0.3.1", "198.51.100.8", "2001:db8:2::1", "203.0.113.16"]));
    assert_eq!(fields(&[summary(&server).await], "views bots"), json!([[4, 0]]));
}

#[tokio::test]
async fn an_open_view_ends_once_its_address_is_ignored() {
    let server = shop(&[SHORT_GRACE, ("visitors.heartbeat", "200ms"), ("visitors.timeout", "1s")]).await;
    let ignore = async |list| server.put("/v1/spaces/default", json!({"visitors": {"ignored_addresses": list}})).await;
    // No proxy is trusted, so the header counts for nothing.
    ignore(json!(["192.0.2.1"])).await;
    let view = post(&server, "", &[("x-forwarded-for", "192.0.2.1")], json!({})).await.json;
    listed(&server, "views", 1, false).await;

    ignore(json!(["127.0.0.0/8"])).await;
    until("the view ends in spite of its beats", async || {
        assert_eq!(post(&server, "/beat", &[], view.clone()).await.json, json!({"online": null}));
        listed(&server, "views", 1, false).await[0]["end_reason"] == "timeout"
    })
    .await;
    assert_eq!(ignore(Value::Null).await["visitors"]["ignored_addresses"], json!([]));
    open(&server, json!({})).await;
    listed(&server, "views", 2, false).await;
}

#[tokio::test]
async fn a_list_of_ignored_addresses_is_refused_if_it_is_wrong_or_too_long() {
    let server = shop(&[]).await;
    let put = async |list: Value| {
        let site = json!({"visitors": {"ignored_addresses": list}});
        server.call("PUT", "/v1/spaces/default", Some(API_KEY), Some(site)).await.json
    };
    let many = |count| Value::from_iter((0..count).map(|host| format!("192.0.2.{host}")));
    assert_eq!(put(many(100)).await["visitors"]["ignored_addresses"], many(100));
    let refusals = [put(many(101)).await, put(json!(["192.0.2.1", "192.0.2.*"])).await];
    assert_eq!(
        fields(&refusals, "status code field limit"),
        json!([
            [422, "too_many", "visitors.ignored_addresses", 100],
            [422, "invalid_value", "visitors.ignored_addresses[1]", null]
        ])
    );
    assert!(refusals[1]["detail"].as_str().unwrap().contains(r#""192.0.2.*" is not an IP address"#));
    let site = server.put("/v1/spaces/default", json!({"visitors": {"public_counts": true}})).await;
    assert_eq!(site["visitors"]["ignored_addresses"], many(100));
}

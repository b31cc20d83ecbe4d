//! After a failover or a stuck pooler, every part of a node goes on by itself: both writers, readers and leased jobs.

use super::{connections::proxy, *};

/// With visitors, and with a webhook, whose job holds a lease.
async fn node(url: &str) -> (Server, Receiver) {
    let receiver = Receiver::start(200).await;
    let mut server = Server::new(&[("database.url", url), ("visitors.grace", "200ms"), ("redis.lease", "2s")]);
    let secret = "whsec_dGVzdC13ZWJob29rLWtleS0wMTIzNDU2Nzg5";
    let hook = format!("[[webhooks]]\nurl = {:?}\nsecret = {secret:?}", receiver.url);
    std::fs::write(server.folder().join("rollcall.toml"), hook).unwrap();
    server.launch().await;
    server.put("/v1/spaces/default", json!({"visitors": {"enabled": true}})).await;
    server.connect("first").await.bye().await;
    receiver.at_least(4).await;
    (server, receiver)
}

async fn until_all_has_arrived(server: &Server, receiver: &Receiver) {
    let is_hers = |event: &Value| event["user"] == "ada" && event["type"] == "user.offline";
    until("the webhook is told", async || receiver.taken().iter().any(is_hers)).await;
    until_a_visit_has_ended(server).await;
    assert_eq!(server.ended("ada").await.len(), 1);
    server.until_ready().await;
    assert_eq!(server.metric("rows_set_aside_total").await, 0);
}

#[tokio::test]
async fn all_resumes_after_mariadb_was_read_only() {
    let Some(database) = Database::mariadb() else { return };
    let url = database.fresh_url();
    let ((server, receiver), (host, name)) = (node(&url).await, url.rsplit_once('/').unwrap());
    let (admin, ada, view) = (connect(host).await, server.connect("ada").await, open_view(&server).await);
    // A connection that is made meanwhile stays read-only, like one to the old primary.
    admin.execute_unprepared("SET GLOBAL tx_read_only = 1").await.unwrap();
    let ids = format!("SELECT CAST(id AS CHAR) FROM information_schema.processlist WHERE db = '{name}'");
    until("a write is refused", async || {
        for id in strings(&admin, &ids).await {
            // It may have closed already.
            _ = admin.execute_unprepared(&format!("KILL {id}")).await;
        }
        server.call("PUT", "/v1/positions/p", Some(API_KEY), Some(json!({}))).await.status == 503
    })
    .await;
    ada.bye().await;
    server.until_fault("database").await;
    // Several connections in turn are refused, so none of the errors is only that of the killing.
    let connections = "SELECT CAST(variable_value AS CHAR) FROM information_schema.global_status \
                       WHERE variable_name = 'connections'";
    let made = async || strings(&admin, connections).await[0].parse::<u32>().unwrap();
    let before = made().await;
    until("it has connected again", async || made().await >= before + 3).await;
    leave_view(&server, view).await;
    admin.execute_unprepared("SET GLOBAL tx_read_only = 0").await.unwrap();
    until_all_has_arrived(&server, &receiver).await;
}

/// The connections go silent during a read that may take ten minutes, as a report's and a job's may.
#[tokio::test]
async fn all_resumes_after_every_connection_has_gone_silent() {
    let Some(database) = Database::postgres() else { return };
    let (url, port) = (database.fresh_url(), database.service.port);
    let url = url.replace(&format!(":{port}/"), &format!(":{}/", proxy(port, "trapdoor").await));
    let (server, receiver) = node(&url).await;
    let (ada, view) = (server.connect("ada").await, open_view(&server).await);
    let path = format!("/v1/periods?user=trapdoor&{EVER}");
    let hung = tokio::time::timeout(PATIENCE, server.call("GET", &path, Some(API_KEY), None)).await;
    assert_eq!(hung.unwrap().status, 503);
    ada.bye().await;
    leave_view(&server, view).await;
    until_all_has_arrived(&server, &receiver).await;
}

//! TLS to the databases and to Redis.

use super::records_a_period;
use crate::{
    services::{
        certificates::Certificates,
        database::Database,
        redis::{self, Access, Sentinel},
    },
    support::*,
};

/// What `migrate` complains of, if anything.
async fn complaint(url: &str, options: &str) -> Option<String> {
    let output = Server::new(&[("database.url", &format!("{url}?{options}"))]).run(&["migrate"]).await;
    (!output.status.success()).then(|| String::from_utf8(output.stderr).unwrap())
}

/// `options` turns TLS on in the server, with the certificate that it is given.
async fn options_do_what_they_say(
    mut database: Database,
    certificates: Certificates,
    options: impl Fn(&str) -> String,
) {
    let (url, [ca, other]) = (database.fresh_url(), ["ca.pem", "other-ca.pem"].map(|name| certificates.file(name)));
    for demand in ["ssl=true", "sslmode=require", &format!("sslrootcert={ca}")] {
        assert!(complaint(&url, demand).await.unwrap().contains("does not support TLS"), "{demand}");
    }
    certificates.copy_key_to(database.service.folder.path());
    database.restart_with(&options(&certificates.file("cert.pem")));
    let by_name = url.replace("127.0.0.1", "localhost");
    for (url, options, refusal) in [
        (&url, "ssl=true".into(), None),
        (&url, format!("sslmode=verify-full&sslrootcert={ca}"), None),
        (&by_name, format!("sslmode=require&sslrootcert={ca}"), None),
        (&by_name, format!("sslmode=verify-full&sslrootcert={ca}"), Some("subjectAltName must have the host")),
        (&url, format!("sslmode=require&sslrootcert={other}"), Some("no trusted authority")),
        (&url, "sslmode=verify-full".into(), Some("no trusted authority")),
    ] {
        let complaint = complaint(url, &options).await;
        assert!(complaint.is_some() == refusal.is_some(), "{options}: {complaint:?}");
        assert!(
            complaint.as_deref().unwrap_or_default().contains(refusal.unwrap_or_default()),
            "{options}: {complaint:?}"
        );
    }
    records_a_period(
        &Server::start(&[("database.url", &format!("{url}?sslmode=verify-full&sslrootcert={ca}"))]).await,
        "ada",
    )
    .await;
    if certificates.has_version_1() {
        database.restart_with(&options(&certificates.file("v1.pem")));
        assert!(complaint(&url, "sslmode=require").await.unwrap().contains("X.509 version 1"));
    }
}

#[tokio::test]
async fn tls_to_postgres_does_what_its_options_say() {
    let (Some(database), Some(certificates)) = (Database::postgres(), Certificates::make()) else { return };
    let options = |certificate: &str| format!("-c ssl=on -c ssl_cert_file={certificate} -c ssl_key_file=../key.pem");
    options_do_what_they_say(database, certificates, options).await;
}

#[tokio::test]
async fn tls_to_mariadb_does_what_its_options_say() {
    let (Some(mut database), Some(certificates)) = (Database::mariadb(), Certificates::make()) else { return };
    // From 11.4 on, it makes a certificate by itself.
    database.restart_with("--skip-ssl");
    let key = certificates.file("key.pem");
    options_do_what_they_say(database, certificates, |it| format!("--ssl --ssl-cert={it} --ssl-key={key}")).await;
}

fn node(certificates: &Certificates, port: u16, settings: &[(&str, &str)]) -> Server {
    let mut node = Server::new(&[&[("redis.url", &*format!("rediss://:secret@127.0.0.1:{port}"))], settings].concat());
    node.environment.insert("SSL_CERT_FILE".into(), certificates.file("ca.pem").into());
    node
}

#[tokio::test]
async fn sentinel_fails_over_with_tls_and_passwords() {
    let Some(certificates) = Certificates::make() else { return };
    let [to_master, to_sentinel] = ["secret", "watch"].map(|password| Access::with_tls(&certificates, password));
    let Some(mut servers) = Sentinel::with_access(&to_master, &to_sentinel) else { return };
    let settings = [("redis.mode", "sentinel"), ("redis.sentinel_password", "watch"), ("presence.grace", "25s")];
    let mut node = node(&certificates, servers.sentinel.service.port, &settings);
    node.launch().await;
    let ada = node.connect("ada").await;
    let fail_over = move || {
        servers.fail_over();
        servers
    };
    let servers = tokio::task::spawn_blocking(fail_over).await.unwrap();
    let beat = async || node.call("POST", "/v1/heartbeat", Some(&token("bob", json!({}))), Some(json!({}))).await;
    until("the new master is used", async || beat().await.status == 200).await;
    ada.bye().await;
    assert_eq!(fields(&node.ended("ada").await, "end_reason"), json!([["logout"]]));
    assert_ne!(servers.replica.command("dbsize"), "0");
}

#[tokio::test]
async fn redis_cluster_works_with_tls_and_a_password() {
    let Some(certificates) = Certificates::make() else { return };
    let Some(masters) = redis::cluster_with_access(&Access::with_tls(&certificates, "secret")) else { return };
    let mut node = node(&certificates, masters[0].service.port, &[("redis.mode", "cluster")]);
    node.launch().await;
    records_a_period(&node, "ada").await;
    assert!(masters.iter().all(|master| master.command("dbsize") != "0"));
}

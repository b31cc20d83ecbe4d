//! `rollcall doctor`.

use crate::{
    services::{database::Database, nginx, redis::Redis},
    support::*,
};

/// The lines that ask for a change.
async fn changes(server: &Server, arguments: &[&str]) -> Vec<String> {
    let output = server.run(&[&["doctor"], arguments].concat()).await;
    let text = String::from_utf8(output.stdout).unwrap();
    let changes = Vec::from_iter(text.lines().filter(|line| line.starts_with("CHANGE")).map(String::from));
    assert!(output.status.success() == changes.is_empty() && text.contains("database"), "{text}");
    changes
}

#[track_caller]
fn assert_about(changes: &[String], subjects: &[&str]) {
    let is_about = |(change, subject): (&String, &&str)| change.contains(subject);
    assert!(changes.len() == subjects.len() && changes.iter().zip(subjects).all(is_about), "{changes:#?}");
}

/// Limits that any machine which runs the tests can meet.
const MODEST: [(&str, &str); 2] = [("limits.connections", "500"), ("limits.backlog", "50 MiB")];

#[tokio::test]
async fn doctor_names_what_is_wrong_with_the_database_redis_and_the_limits() {
    let (Some(postgres), Some(mariadb), Some(redis)) = (Database::postgres(), Database::mariadb(), Redis::start())
    else {
        return;
    };
    let mut server = Server::new(&[&MODEST[..], &[("redis.url", &redis.url())]].concat());
    for url in [mariadb.fresh_url(), postgres.fresh_url()] {
        server.settings.insert("database.url".into(), url);
        assert_about(&changes(&server, &[]).await, &[]);
    }
    assert!(!server.folder().join("data").exists());

    redis.command("config set maxmemory 20mb");
    redis.command("config set maxmemory-policy allkeys-lru");
    let latin = postgres.fresh_url_with("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
    server.settings.insert("database.url".into(), latin + "?options=-c%20default_transaction_read_only=on");
    server.open_files = Some(512);
    assert_about(&changes(&server, &[]).await, &["UTF-8", "read-only", "allkeys-lru", "raise maxmemory", "ulimit -n"]);
}

#[tokio::test]
async fn doctor_passes_the_manuals_nginx_and_names_the_faults_of_a_careless_one() {
    let mut server = Server::start(&[&MODEST[..], &[("server.trusted_proxies", "127.0.0.1")]].concat()).await;
    let through = async |server: &Server, example: &str| {
        let proxy = nginx::start(example, [&server.address; 2].map(String::as_str))?;
        Some(changes(server, &["--url", &format!("http://127.0.0.1:{}/presence", proxy.port)]).await)
    };
    let Some(found) = through(&server, nginx::manuals_example()).await else { return };
    assert_about(&found, &[]);

    server.stop("TERM").await;
    server.settings.remove("server.trusted_proxies");
    server.launch().await;
    let careless = "\nserver { location /presence/ { proxy_pass http://10.0.0.11:7655/; } }";
    assert_about(&through(&server, careless).await.unwrap(), &["X-Forwarded-For", "trusted_proxies", "%2F", "Upgrade"]);
}

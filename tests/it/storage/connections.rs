//! Connections that stay open but are of no more use.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use super::*;

#[tokio::test]
async fn writing_resumes_after_a_read_only_spell() {
    let Some(database) = Database::postgres() else { return };
    let url = database.fresh_url();
    let (server, (host, name)) = (Server::start(&[("database.url", &url)]).await, url.rsplit_once('/').unwrap());
    let admin = connect(&format!("{host}/postgres")).await;
    let run = async |sql: String| _ = admin.execute_unprepared(&sql).await.unwrap();
    run(format!("ALTER DATABASE {name} SET default_transaction_read_only = on")).await;
    run(format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")).await;
    let refused = || std::fs::read_to_string(database.service.folder.path().join("log")).unwrap().contains("read-only");
    until("a write is refused", async || refused()).await;
    run(format!("ALTER DATABASE {name} RESET default_transaction_read_only")).await;
    server.connect("ada").await.bye().await;
    assert_eq!(server.ended("ada").await.len(), 1);
}

#[tokio::test]
async fn a_read_does_not_fail_on_a_connection_that_postgres_has_closed() {
    let Some(database) = Database::postgres() else { return };
    let url = database.fresh_url();
    let (server, (host, name)) = (Server::start(&[("database.url", &url)]).await, url.rsplit_once('/').unwrap());
    let admin = connect(&format!("{host}/postgres")).await;
    let close_all = format!("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'");
    for route in ["/v1/users".into(), format!("/v1/periods?{EVER}"), format!("/v1/reports/daily?{EVER}")] {
        server.get(&route).await;
        admin.execute_unprepared(&close_all).await.unwrap();
        assert_eq!(server.call("GET", &route, Some(API_KEY), None).await.status, 200, "{route}");
    }
}

/// Passes connections on to `port`. When `word` is first sent, every connection made so far goes silent for good.
pub async fn proxy(port: u16, word: &'static str) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (own_port, cuts) = (listener.local_addr().unwrap().port(), Arc::new(AtomicUsize::new(0)));
    let relay = move |mut client: TcpStream, cuts: Arc<AtomicUsize>| async move {
        let (mut server, born) = (TcpStream::connect(("127.0.0.1", port)).await.ok()?, cuts.load(Relaxed));
        let (mut up, mut down) = (vec![0; 1 << 16], vec![0; 1 << 16]);
        loop {
            let (bytes, to) = tokio::select! {
                length = client.read(&mut up) => (&up[..length.ok()?], &mut server),
                length = server.read(&mut down) => (&down[..length.ok()?], &mut client),
            };
            if String::from_utf8_lossy(bytes).contains(word) {
                cuts.store(1, Relaxed);
            }
            if cuts.load(Relaxed) != born {
                return std::future::pending::<Option<()>>().await;
            }
            to.write_all(Some(bytes).filter(|bytes| !bytes.is_empty())?).await.ok()?;
        }
    };
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(relay(client, cuts.clone()));
        }
    });
    own_port
}

/// The connection hangs in the middle of a request's transaction, which holds the node's write lock.
async fn writing_resumes_after_a_hang(database: Database) {
    let (url, port) = (database.fresh_url(), database.service.port);
    let url = url.replace(&format!(":{port}/"), &format!(":{}/", proxy(port, "trapdoor").await));
    let server = Server::start(&[("database.url", &url)]).await;
    let hung = server.call("PUT", "/v1/positions/trapdoor", Some(API_KEY), Some(json!({}))).await;
    assert_eq!(hung.status, 503);
    server.connect("ada").await.bye().await;
    let periods = async || server.call("GET", &format!("/v1/periods?{EVER}"), Some(API_KEY), None).await.json;
    until("the period is stored", async || periods().await["items"][0]["end_reason"] == "logout").await;
}

#[tokio::test]
async fn writing_resumes_after_a_hang_on_postgres() {
    let Some(database) = Database::postgres() else { return };
    writing_resumes_after_a_hang(database).await;
}

#[tokio::test]
async fn writing_resumes_after_a_hang_on_mariadb() {
    let Some(database) = Database::mariadb() else { return };
    writing_resumes_after_a_hang(database).await;
}

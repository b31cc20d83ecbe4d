//! More clients than the limit on open files allows.

use std::time::Duration;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use crate::support::*;

const HANDSHAKE: &str = "GET /v1/socket HTTP/1.1\r\nhost: rollcall\r\nconnection: upgrade\r\nupgrade: websocket\r\n\
    sec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";

/// The connection, and the status that it was answered with. That is empty if it was just closed.
async fn ask(server: &Server, request: &str) -> (TcpStream, String) {
    let (mut tcp, mut start) = (TcpStream::connect(&server.address).await.unwrap(), [0; 12]);
    _ = tcp.write_all(request.as_bytes()).await;
    let read = tokio::time::timeout(PATIENCE, tcp.read_exact(&mut start)).await.expect("a client hangs");
    (tcp, read.map(|_| String::from_utf8_lossy(&start[9..]).into()).unwrap_or_default())
}

#[tokio::test]
async fn clients_past_the_limit_are_refused_and_the_server_goes_on() {
    rlimit::increase_nofile_limit(4096).unwrap();
    let mut server = Server::new(&[("limits.hello_timeout", "10m")]);
    server.open_files = Some(1024);
    server.launch().await;
    assert!(server.log().contains("the limit of 1024 open files allows 824 connections"), "{}", server.log());
    let ada = server.connect("ada").await;

    let mut clients = Vec::new();
    for _ in 0..14 {
        clients.extend(futures_util::future::join_all((0..100).map(|_| ask(&server, HANDSHAKE))).await);
    }
    let accepted = clients.iter().filter(|(_, status)| status == "101").count();
    assert!((820..824).contains(&accepted), "{accepted}");
    // Those that never say anything take no place from a health check either.
    let mut silent = Vec::new();
    for _ in 0..100 {
        silent.push(TcpStream::connect(&server.address).await.unwrap());
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    until("the health check answers", async || {
        ask(&server, "GET /healthz HTTP/1.1\r\nhost: a\r\n\r\n").await.1 == "200"
    })
    .await;
    let stream = format!("GET /v1/stream?token={API_KEY} HTTP/1.1\r\nhost: a\r\n\r\n");
    assert_eq!(ask(&server, &stream).await.1, "503");
    ada.bye().await;
    assert_eq!(server.ended("ada").await.len(), 1);

    drop(clients);
    until("there is room again", async || ask(&server, HANDSHAKE).await.1 == "101").await;
}

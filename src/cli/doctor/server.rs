//! Checks a running node, and the proxy on the way to it.

use std::{net::IpAddr, time::Duration};

use jiff::Timestamp;
use reqwest::{Method, RequestBuilder, Response, StatusCode, header};
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::{findings::Findings, machine::check_open_files};
use crate::{
    cli::client::{Client, Target},
    clock::Clock,
    open_files::OpenFiles,
    settings::Settings,
    time::Time,
};

const PATIENCE: Duration = Duration::from_secs(10);

/// The answer of `GET /v1/node`.
#[derive(Deserialize)]
struct Node {
    version: String,
    time: Timestamp,
    open_files: OpenFiles,
    request: SeenRequest,
}

#[derive(Deserialize)]
struct SeenRequest {
    peer: IpAddr,
    peer_is_trusted: bool,
    forwarded: bool,
    client: IpAddr,
}

pub async fn check(settings: &Settings, url: Option<String>, findings: &mut Findings) {
    if settings.server.trusted_proxies.iter().any(|network| network.has_every_address()) {
        findings.change(
            "proxy",
            "server.trusted_proxies trusts every address, so a client can choose its own; list only proxies",
        );
    }
    let must_answer = url.is_some();
    let (client, node, has_proxys_header) = match ask_node(settings, url).await {
        Ok(answer) => answer,
        Err(error) => {
            check_open_files("this shell", OpenFiles::raise(settings), settings, findings);
            let text = format!("it and its proxy are not checked: {error:#}");
            return if must_answer { findings.change("server", text) } else { findings.note("server", text) };
        }
    };
    findings.clock("the server's", Time::from(node.time).distance(Clock::wall()));
    check_open_files("the server", node.open_files, settings, findings);
    match send(&client, client.public_request(Method::GET, "/readyz")).await {
        Ok(_) => findings.good("server", format!("Rollcall {} is ready", node.version)),
        Err(error) => findings.change("server", format!("it is not ready: {error:#}")),
    }
    let has_prefix = Url::parse(&client.url).is_ok_and(|url| url.path() != "/" || url.scheme() == "https");
    if !(has_proxys_header || has_prefix || node.request.forwarded) {
        return findings.note("proxy", "none is on this way to the server; to check one, give its address as --url");
    }
    check_addresses(&node.request, findings);
    check_slashes(&client, findings).await;
    check_socket(&client, findings).await;
}

/// Also tells whether the answer has a header that Rollcall does not write, and proxies do.
async fn ask_node(settings: &Settings, url: Option<String>) -> anyhow::Result<(Client, Node, bool)> {
    let client = Client::new(settings.clone(), Target { url, space: None })?;
    let answer = send(&client, client.request(Method::GET, "/v1/node")).await?;
    let has_proxys_header = [header::SERVER, header::VIA].iter().any(|name| answer.headers().contains_key(name));
    let node = answer.json().await.map_err(|_| anyhow::anyhow!("what answers there is not Rollcall"))?;
    Ok((client, node, has_proxys_header))
}

async fn send(client: &Client, request: RequestBuilder) -> anyhow::Result<Response> {
    client.send(request.timeout(PATIENCE)).await
}

fn check_addresses(SeenRequest { peer, peer_is_trusted, forwarded, client }: &SeenRequest, findings: &mut Findings) {
    if !forwarded {
        findings.change("proxy", "it does not pass on the client's address; have it set X-Forwarded-For");
    }
    if !peer_is_trusted {
        findings.change("proxy", format!("every client counts as {peer}; add that address to server.trusted_proxies"));
    } else if *forwarded {
        findings.good("proxy", format!("clients' addresses arrive; this machine's is {client}"));
    }
}

async fn check_slashes(client: &Client, findings: &mut Findings) {
    let presence = async {
        send(client, client.request(Method::GET, "/v1/users/a%2Fb/presence")).await.ok()?.json::<Value>().await.ok()
    };
    if presence.await.is_some_and(|presence| presence["user"] == "a/b") {
        findings.good("proxy", "ids with a slash arrive whole");
    } else {
        findings
            .change("proxy", "it decodes %2F, so ids with a slash are lost; have it pass the path on as it was sent");
    }
}

/// Asks as the console does, from the server's own origin.
async fn check_socket(client: &Client, findings: &mut Findings) {
    let origin = Url::parse(&client.url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
    let handshake = client
        .public_request(Method::GET, "/v1/socket")
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, "AAAAAAAAAAAAAAAAAAAAAA==")
        .header(header::ORIGIN, &origin);
    match handshake.timeout(PATIENCE).send().await.map(|answer| answer.status()) {
        Ok(StatusCode::SWITCHING_PROTOCOLS) => findings.good("proxy", "WebSockets get through"),
        Ok(StatusCode::FORBIDDEN) => {
            findings.change("proxy", format!("a socket from {origin} is refused; have it pass on the Host header"));
        }
        _ => findings.change(
            "proxy",
            "WebSockets do not get through; have it pass on the Upgrade and Connection headers, over HTTP/1.1",
        ),
    }
}

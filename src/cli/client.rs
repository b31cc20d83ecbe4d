//! The HTTP client for the commands that call a running server's REST API.

use std::{
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use itertools::Itertools;
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::Serialize;
use serde_json::Value;

use super::output::cell;
use crate::{
    directory::SpaceId,
    settings::{Address, SecretName, Settings},
};

const NAMES_SHOWN: usize = 10;

#[derive(clap::Args, Default)]
pub struct Target {
    /// The server [default: from server.listen]
    #[arg(long)]
    pub url: Option<String>,
    /// [default: default]
    #[arg(long)]
    pub space: Option<SpaceId>,
}

/// Calls a server with the API key from the settings.
pub struct Client {
    http: reqwest::Client,
    pub url: String,
    space: SpaceId,
    api_key: String,
}

/// Where a server that listens on `address` is reached from its own machine.
pub fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    format!("http://{address}")
}

impl Client {
    pub fn new(mut settings: Settings, Target { url, space }: Target) -> anyhow::Result<Self> {
        settings.find_secret(SecretName::ApiKey)?;
        let http = reqwest::Client::builder().connect_timeout(Duration::from_secs(5));
        Ok(Self {
            http: if url.is_some() { http } else { http.no_proxy().tls_certs_only([]) }.build()?,
            url: url.map_or_else(|| local_url(settings.server.listen), |url| url.trim_end_matches('/').to_owned()),
            space: space.unwrap_or_default(),
            api_key: settings.auth.api_key.first().context("auth.api_key is not set")?.reveal().to_owned(),
        })
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.public_request(method, path).bearer_auth(&self.api_key).query(&[("space", &self.space)])
    }

    /// Builds a request that does not carry the API key.
    pub fn public_request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    /// Sends the request. A status other than 2xx becomes an error that includes the server's explanation.
    pub async fn send(&self, request: RequestBuilder) -> anyhow::Result<Response> {
        let response = request.send().await.map_err(reqwest::Error::without_url);
        let response = response
            .with_context(|| format!("cannot reach {}; is the server running?", Address::from(self.url.clone())))?;
        let status = response.status();
        if !status.is_success() {
            let problem: Value = response.json().await.unwrap_or_default();
            bail!("{status}: {}", problem["detail"].as_str().unwrap_or("the server gave no reason"));
        }
        Ok(response)
    }

    /// Fails unless the space exists. The server would take a mistyped one for a new space.
    pub async fn check_space(&self) -> anyhow::Result<()> {
        // It always exists, and a list of who is online should not need the database.
        if self.space == SpaceId::default() {
            return Ok(());
        }
        let ids = Vec::from_iter(self.items("/v1/spaces", &()).await?.iter().map(|space| cell(&space["id"])));
        if ids.iter().any(|id| *id == *self.space) {
            return Ok(());
        }
        let more = if ids.len() > NAMES_SHOWN { ", and more" } else { "" };
        let known = ids.iter().take(NAMES_SHOWN).map(|id| format!("{id:?}")).join(", ");
        bail!(
            "there is no space {:?}, only {known}{more}; the console or PUT /v1/spaces/{{id}} creates one",
            &*self.space
        )
    }

    /// Fails unless `id` is in the directory, or has ever had hours. `kind` is `user`, `department` or `position`.
    pub async fn check_known(&self, kind: &str, id: Option<&str>) -> anyhow::Result<()> {
        let Some(id) = id else { return Ok(()) };
        let escaped = url::form_urlencoded::byte_serialize(id.as_bytes()).collect::<String>().replace('+', "%20");
        let entry = self.request(Method::GET, &format!("/v1/{kind}s/{escaped}")).send().await;
        if entry.is_ok_and(|entry| entry.status() == StatusCode::NOT_FOUND) {
            let ever = [(kind, id), ("group_by", "department"), ("from", "1970-01-01"), ("to", "2200-01-01")];
            let hours = self.items("/v1/reports/summary", &ever).await?;
            ensure!(!hours.is_empty(), "there is no {kind} {id:?} in the space {:?}", &*self.space);
        }
        Ok(())
    }

    /// Fetches every page of a paginated list, and returns all the items.
    pub async fn items(&self, path: &str, query: &impl Serialize) -> anyhow::Result<Vec<Value>> {
        #[derive(serde::Deserialize)]
        struct Page {
            items: Vec<Value>,
            next: Option<String>,
        }
        let (mut items, mut after) = (Vec::new(), None);
        loop {
            let request = self
                .request(Method::GET, path)
                .query(query)
                .query(&[("limit", Some("1000".to_owned())), ("after", after)]);
            let page: Page = self.send(request).await?.json().await?;
            items.extend(page.items);
            after = page.next;
            if after.is_none() {
                return Ok(items);
            }
        }
    }
}

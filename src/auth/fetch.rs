//! Requests to an identity provider, with limits on their time and size.

use std::time::Duration;

use anyhow::ensure;
use reqwest::{Client, RequestBuilder, Response};
use serde::de::DeserializeOwned;

const TIMEOUT: Duration = Duration::from_secs(3);
const ANSWER_BYTES: usize = 1 << 20;

pub fn client() -> reqwest::Result<Client> {
    Client::builder().timeout(TIMEOUT).build()
}

/// No error holds the URL, which may hold a secret.
pub async fn json<T: DeserializeOwned>(request: RequestBuilder) -> anyhow::Result<T> {
    let response = request.send().await.and_then(Response::error_for_status).map_err(reqwest::Error::without_url)?;
    Ok(serde_json::from_slice(&body(response).await?)?)
}

pub async fn body(mut response: Response) -> anyhow::Result<Vec<u8>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend_from_slice(&chunk);
        ensure!(body.len() <= ANSWER_BYTES, "the answer is larger than {ANSWER_BYTES} bytes");
    }
    Ok(body)
}

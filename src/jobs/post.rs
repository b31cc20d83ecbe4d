//! Makes one request to a webhook.

use std::time::Duration;

use anyhow::Context;
use base64::{Engine as _, prelude::BASE64_STANDARD};
use bytes::Bytes;
use jiff::{Timestamp, fmt::rfc2822};
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, StatusCode, header::RETRY_AFTER, redirect};
use ring::hmac;

use crate::{clock::Clock, time::Time};

/// An answer is read only so that its connection can be used again.
const ANSWER_BYTES: usize = 64 << 10;

pub fn client(timeout: Duration) -> ClientBuilder {
    Client::builder()
        .redirect(redirect::Policy::none())
        .timeout(timeout)
        .user_agent(concat!("rollcall/", env!("CARGO_PKG_VERSION")))
}

/// Sends `body` with the headers that Standard Webhooks specifies, signed once with each of `keys`.
pub async fn post(request: RequestBuilder, id: &str, body: Bytes, keys: &[Vec<u8>]) -> Result<(), Failure> {
    let timestamp = Timestamp::now().as_second();
    let mut request = request.header("webhook-id", id).header("webhook-timestamp", timestamp);
    if !keys.is_empty() {
        let signed = [format!("{id}.{timestamp}.").as_bytes(), &body].concat();
        let sign = |key: &Vec<u8>| BASE64_STANDARD.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), &signed));
        request = request
            .header("webhook-signature", Vec::from_iter(keys.iter().map(|key| format!("v1,{}", sign(key)))).join(" "));
    }
    let mut answer = request.body(body).send().await.map_err(reqwest::Error::without_url).context("no answer")?;
    if !answer.status().is_success() {
        return Err(Failure::Refused { status: answer.status(), retry_after: retry_after(&answer) });
    }
    let mut read = 0;
    while read < ANSWER_BYTES
        && let Ok(Some(chunk)) = answer.chunk().await
    {
        read += chunk.len();
    }
    Ok(())
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0:#}")]
    Unanswered(#[from] anyhow::Error),
    #[error("it answered {status}")]
    Refused { status: StatusCode, retry_after: Option<Duration> },
}

/// The header has a number of seconds, or a date.
fn retry_after(answer: &Response) -> Option<Duration> {
    let header = answer.headers().get(RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date = || Some(Time::from(rfc2822::parse(header).ok()?.timestamp()).since(Clock::wall()));
    header.parse().ok().map(Duration::from_secs).or_else(until_date)
}

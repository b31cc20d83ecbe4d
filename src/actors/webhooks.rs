//! Sends the feed to webhooks. Each endpoint has a courier and a position of its own, so none waits for another.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::future::join_all;
use jiff::Timestamp;
use reqwest::{Client, header::CONTENT_TYPE, redirect};
use ring::hmac;
use tokio::time::{Instant, sleep, timeout};

use super::node::Node;
use crate::{
    clock::Clock,
    history::{self, Event, FeedFilter, History, Progress},
    settings::Webhook,
};

const PAGE: usize = 100;
/// Each wait is as long as the event has failed for, within these bounds: 1 s, 1 s, 2 s, 4 s and so on.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
/// Bounds what is sent again after a crash, at no more than one write in this time while events keep coming.
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// An answer is read only so that its connection can be used again.
const ANSWER_BYTES: usize = 64 << 10;

pub struct Webhooks(Vec<Endpoint>);

struct Endpoint {
    name: String,
    settings: Webhook,
    client: Client,
}

impl Webhooks {
    /// Must come before this node writes any event, or a new endpoint would start after it.
    pub async fn enrol(webhooks: &[Webhook], history: &History) -> anyhow::Result<Self> {
        let mut endpoints = Vec::new();
        for settings in webhooks {
            let client = Client::builder()
                .redirect(redirect::Policy::none())
                .timeout(settings.timeout)
                .user_agent(concat!("rollcall/", env!("CARGO_PKG_VERSION")))
                .build()?;
            history.enrol_webhook(&settings.name()).await?;
            endpoints.push(Endpoint { name: settings.name(), settings: settings.clone(), client });
        }
        Ok(Self(endpoints))
    }

    /// Until the node stops.
    pub async fn run(self, node: Arc<Node>) {
        let serve = async |endpoint: &Endpoint| {
            let courier = async || WebhookSender::run(&node, endpoint).await;
            node.on_duty(&format!("webhook {}", endpoint.name), courier).await;
        };
        join_all(self.0.iter().map(serve)).await;
    }
}

impl Endpoint {
    /// Signs as Standard Webhooks specifies, once for each secret.
    async fn post(&self, event: &Event) -> anyhow::Result<()> {
        let (body, timestamp) = (serde_json::to_string(event)?, Timestamp::now().as_second());
        let signed = format!("{}.{timestamp}.{body}", event.id);
        let sign = |key: Vec<u8>| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), signed.as_bytes());
        let signatures: Vec<_> =
            self.settings.keys().map(|key| format!("v1,{}", BASE64_STANDARD.encode(sign(key)))).collect();
        let request = self
            .client
            .post(self.settings.url.reveal())
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", &event.id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", signatures.join(" "))
            .body(body);
        let mut answer = request.send().await.map_err(reqwest::Error::without_url).context("no answer")?;
        ensure!(answer.status().is_success(), "it answered {}", answer.status());
        let mut read = 0;
        while read < ANSWER_BYTES
            && let Ok(Some(chunk)) = answer.chunk().await
        {
            read += chunk.len();
        }
        Ok(())
    }
}

struct WebhookSender<'a> {
    node: &'a Node,
    endpoint: &'a Endpoint,
    interest: FeedFilter,
    progress: Progress,
    saved: Progress,
    saved_at: Instant,
}

impl<'a> WebhookSender<'a> {
    async fn run(node: &'a Node, endpoint: &'a Endpoint) {
        let load = async {
            loop {
                match node.history.webhook_progress(&endpoint.name).await {
                    Ok(progress) => return progress,
                    Err(_) => sleep(FIRST_RETRY).await,
                }
            }
        };
        let Some(progress) = node.stopping.run_until_cancelled(load).await else { return };
        let Webhook { spaces, events, .. } = &endpoint.settings;
        let interest = FeedFilter { filter: None, spaces: spaces.clone(), types: events.clone() };
        let mut courier = Self { node, endpoint, interest, progress, saved: progress, saved_at: Instant::now() };
        while !node.stopping.is_cancelled() {
            if let Err(error) = courier.round().await {
                tracing::debug!(webhook = endpoint.name, error = ?error.to_string(), "a webhook waits for the database");
                node.stopping.run_until_cancelled(sleep(FIRST_RETRY)).await;
            }
        }
        _ = courier.save().await;
    }

    /// Sends a page, or waits for one. The page is read again after a failure, so an erased event is not sent.
    async fn round(&mut self) -> history::Result<()> {
        let Node { history, stopping, .. } = self.node;
        let excerpt = history.events(&self.interest, self.progress.cursor, PAGE).await?;
        if self.progress.cursor < excerpt.expired {
            tracing::error!(
                webhook = self.endpoint.name,
                "retention has removed events that a webhook had not reached"
            );
            self.count("expired");
            self.progress = Progress { cursor: excerpt.expired, failing_since: None };
        }
        for event in &excerpt.events {
            self.report(Clock::wall().since(event.cursor.time()));
            if stopping.is_cancelled() {
                return Ok(());
            }
            if let Some(pause) = self.deliver(event).await {
                self.report(Clock::wall().since(event.cursor.time()));
                // The retry must not come early because the position could not be saved.
                let saved = self.save().await;
                stopping.run_until_cancelled(sleep(pause)).await;
                return saved;
            }
            self.progress = Progress { cursor: event.cursor, failing_since: None };
            self.save_if_due().await?;
        }
        self.progress = Progress { cursor: excerpt.next, failing_since: None };
        self.report(Duration::ZERO);
        self.save_if_due().await?;
        let more = async || stopping.run_until_cancelled(history.feed_passes(excerpt.next)).await;
        if excerpt.events.len() < PAGE && timeout(SAVE_EVERY / 4, more()).await.is_err() {
            self.save().await?;
            more().await;
        }
        Ok(())
    }

    /// Gives the time to wait before trying again, unless the event is done with.
    async fn deliver(&mut self, event: &Event) -> Option<Duration> {
        let (webhook, event_id) = (&self.endpoint.name, &event.id);
        let Err(error) = self.endpoint.post(event).await else {
            self.count("delivered");
            if self.progress.failing_since.is_some() {
                tracing::info!(webhook, "a webhook works again");
            }
            return None;
        };
        self.count("failed");
        let (error, now) = (format!("{error:#}"), Clock::wall());
        let failing_for = now.since(*self.progress.failing_since.get_or_insert(now));
        if failing_for >= self.endpoint.settings.retry_for {
            tracing::error!(webhook, event_id, ?error, "a webhook never took an event, which is given up");
            self.count("abandoned");
            return None;
        }
        let pause = failing_for.clamp(FIRST_RETRY, LONGEST_RETRY);
        tracing::warn!(webhook, event_id, ?error, retry_in_seconds = pause.as_secs(), "a webhook failed");
        Some(pause)
    }

    async fn save_if_due(&mut self) -> history::Result<()> {
        if self.saved_at.elapsed() >= SAVE_EVERY { self.save().await } else { Ok(()) }
    }

    async fn save(&mut self) -> history::Result<()> {
        if self.saved != self.progress {
            self.node.history.save_webhook_progress(&self.endpoint.name, self.progress).await?;
            (self.saved, self.saved_at) = (self.progress, Instant::now());
        }
        Ok(())
    }

    fn count(&self, outcome: &'static str) {
        self.node.engine.metrics.webhooks.count(&self.endpoint.name, outcome);
    }

    fn report(&self, lag: Duration) {
        self.node.engine.metrics.webhooks.report(&self.endpoint.name, self.progress.failing_since.is_some(), lag);
    }
}

/// Only the node that sends has gauges for an endpoint.
impl Drop for WebhookSender<'_> {
    fn drop(&mut self) {
        self.node.engine.metrics.webhooks.forget(&self.endpoint.name);
    }
}

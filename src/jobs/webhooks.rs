//! Sends the feed to webhooks. Each endpoint has a job and a position in the feed of its own, so none waits for another.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use reqwest::{Client, StatusCode, header::CONTENT_TYPE};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    lease::LeasedJob,
    post::{self, Failure},
};
use crate::{
    clock::Clock,
    history::{self, Event, FeedFilter, History, Progress},
    metrics::Metrics,
    settings::{Settings, Webhook},
};

const PAGE: usize = 100;
/// Each wait is as long as the event has failed for, within these bounds: 1 s, 1 s, 2 s, 4 s and so on.
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
/// Bounds what is sent again after a crash, at no more than one write in this time while events keep coming.
const SAVE_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Endpoint {
    name: String,
    settings: Webhook,
    client: Client,
}

/// Sends the feed to one endpoint.
pub struct WebhookJob {
    pub endpoint: Endpoint,
    pub history: Arc<History>,
    pub settings: Arc<Settings>,
    pub metrics: Arc<Metrics>,
    pub stopping: CancellationToken,
}

impl WebhookJob {
    /// Until the node stops.
    pub async fn run(&self) {
        let name = format!("webhook {}", self.endpoint.name);
        let send = async || WebhookSender::run(self).await;
        LeasedJob::new(&self.history, &name, &self.settings).hold_if_in_cluster(&self.stopping, send).await;
    }
}

impl Endpoint {
    /// Must come before this node writes any event, or a new endpoint would start after that event.
    pub async fn enrol(settings: &Webhook, history: &History) -> anyhow::Result<Self> {
        let client = post::client(settings.timeout).build()?;
        history.enrol_webhook(&settings.name()).await?;
        Ok(Self { name: settings.name(), settings: settings.clone(), client })
    }

    async fn post(&self, event: &Event) -> Result<(), Failure> {
        let body = serde_json::to_vec(event).context("the event cannot be written")?;
        let request = self.client.post(self.settings.url.reveal()).header(CONTENT_TYPE, "application/json");
        post::post(request, &event.id, body.into(), &Vec::from_iter(self.settings.keys())).await
    }
}

struct WebhookSender<'a> {
    job: &'a WebhookJob,
    endpoint: &'a Endpoint,
    wanted: FeedFilter,
    progress: Progress,
    saved: Progress,
    saved_at: Instant,
}

impl<'a> WebhookSender<'a> {
    async fn run(job: &'a WebhookJob) {
        let endpoint = &job.endpoint;
        let load = async {
            loop {
                match job.history.webhook_progress(&endpoint.name).await {
                    Ok(progress) => return progress,
                    Err(_) => sleep(FIRST_RETRY).await,
                }
            }
        };
        let Some(progress) = job.stopping.run_until_cancelled(load).await else { return };
        let Webhook { spaces, events, .. } = &endpoint.settings;
        let wanted = FeedFilter { spaces: spaces.clone(), types: events.clone(), ..FeedFilter::default() };
        let mut sender = Self { job, endpoint, wanted, progress, saved: progress, saved_at: Instant::now() };
        while !job.stopping.is_cancelled() {
            if let Err(error) = sender.round().await {
                tracing::debug!(webhook = endpoint.name, error = ?error.to_string(), "a webhook waits for the database");
                job.stopping.run_until_cancelled(sleep(FIRST_RETRY)).await;
            }
        }
        _ = sender.save().await;
    }

    /// Sends a page, or waits for one. The page is read again after a failure, so an erased event is not sent.
    async fn round(&mut self) -> history::Result<()> {
        let WebhookJob { history, stopping, .. } = self.job;
        let page = history.events(&self.wanted, self.progress.cursor, PAGE).await?;
        if self.progress.cursor < page.expired {
            tracing::error!(
                webhook = self.endpoint.name,
                "retention has removed events that a webhook had not reached"
            );
            self.count("expired");
            self.progress = Progress { cursor: page.expired, failing_since: None };
        }
        for event in &page.events {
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
        self.progress = Progress { cursor: page.next, failing_since: None };
        self.report(Duration::ZERO);
        self.save_if_due().await?;
        let more = async || stopping.run_until_cancelled(history.feed_passes(page.next)).await;
        if page.events.len() < PAGE && timeout(SAVE_EVERY / 4, more()).await.is_err() {
            self.save().await?;
            more().await;
        }
        Ok(())
    }

    /// Gives the time to wait before trying again, unless the event is done with.
    async fn deliver(&mut self, event: &Event) -> Option<Duration> {
        let (webhook, event_id) = (&self.endpoint.name, &event.id);
        let Err(failure) = self.endpoint.post(event).await else {
            self.count("delivered");
            if self.progress.failing_since.is_some() {
                tracing::info!(webhook, "a webhook works again");
            }
            return None;
        };
        self.count("failed");
        let (error, now) = (failure.to_string(), Clock::wall());
        let failing_for = now.since(*self.progress.failing_since.get_or_insert(now));
        let retry_for = self.endpoint.settings.retry_for;
        let asked_for = match failure {
            Failure::Refused { status: StatusCode::GONE, .. } => {
                tracing::error!(webhook, event_id, "a webhook answered 410 Gone, and gets nothing until a restart");
                return Some(Duration::MAX);
            }
            Failure::Refused { retry_after, .. } => retry_after.map(|pause| pause.min(retry_for)),
            Failure::Unanswered(_) => None,
        };
        if failing_for >= retry_for {
            tracing::error!(webhook, event_id, ?error, "a webhook never took an event, which is given up");
            self.count("abandoned");
            return None;
        }
        let pause = failing_for.clamp(FIRST_RETRY, LONGEST_RETRY).max(asked_for.unwrap_or_default());
        tracing::warn!(webhook, event_id, ?error, retry_in_seconds = pause.as_secs(), "a webhook failed");
        Some(pause)
    }

    async fn save_if_due(&mut self) -> history::Result<()> {
        if self.saved_at.elapsed() >= SAVE_EVERY { self.save().await } else { Ok(()) }
    }

    async fn save(&mut self) -> history::Result<()> {
        if self.saved != self.progress {
            self.job.history.save_webhook_progress(&self.endpoint.name, self.progress).await?;
            (self.saved, self.saved_at) = (self.progress, Instant::now());
        }
        Ok(())
    }

    fn count(&self, outcome: &'static str) {
        self.job.metrics.webhooks.count(&self.endpoint.name, outcome);
    }

    fn report(&self, lag: Duration) {
        self.job.metrics.webhooks.report(&self.endpoint.name, self.progress.failing_since.is_some(), lag);
    }
}

/// Only the node that sends has gauges for an endpoint.
impl Drop for WebhookSender<'_> {
    fn drop(&mut self) {
        self.job.metrics.webhooks.forget(&self.endpoint.name);
    }
}

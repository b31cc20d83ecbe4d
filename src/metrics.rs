//! What `/metrics` reports about this node.

use std::{
    fmt::{self, Write},
    time::Duration,
};

use prometheus_client::{
    encoding::{EncodeLabelSet, EncodeLabelValue, LabelValueEncoder},
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

pub struct Metrics {
    registry: Registry,
    pub ready: Gauge,
    pub users: Gauge,
    pub connections: Gauge,
    pub joins: Counter,
    views: Counter,
    pub visitor_queue_depth: Gauge,
    closes: Family<[(&'static str, u16); 1], Counter>,
    drops: Family<[(&'static str, &'static str); 1], Counter>,
    pub queue_depth: Gauge,
    pub queue_age_seconds: Gauge,
    pub write_seconds: Histogram,
    pub rows_set_aside: Counter,
    panics: Counter,
    panics_by_part: Family<[(&'static str, &'static str); 1], Counter>,
    pub requests: Requests,
    pub online: BySpace,
    pub available: BySpace,
    pub webhooks: Webhooks,
    pub clickhouse_failing: Gauge,
    pub clickhouse_summaries: Family<[(&'static str, &'static str); 1], Counter>,
}

pub type BySpace = Family<[(&'static str, Label); 1], Gauge>;

/// A label's value that may be any text. The encoder escapes nothing by itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub String);

impl EncodeLabelValue for Label {
    fn encode(&self, encoder: &mut LabelValueEncoder<'_>) -> fmt::Result {
        encoder.write_str(&self.0.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Route {
    method: &'static str,
    route: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answered {
    status: u16,
    #[prometheus(flatten)]
    route: Route,
}

pub struct Requests {
    answered: Family<Answered, Counter>,
    errors: Counter,
    seconds: Family<Route, Histogram, fn() -> Histogram>,
}

impl Requests {
    /// `route` is a route's pattern. What a client makes up is counted as `other`, so that the labels stay few.
    pub fn note(&self, method: &str, route: Option<String>, status: u16, took: Duration) {
        let method = ["GET", "POST", "PUT", "DELETE", "HEAD"].into_iter().find(|known| *known == method);
        let route = Route { method: method.unwrap_or("other"), route: route.unwrap_or_else(|| "other".into()) };
        self.seconds.get_or_create(&route).observe(took.as_secs_f64());
        self.answered.get_or_create(&Answered { status, route }).inc();
        if status >= 500 {
            self.errors.inc();
        }
    }
}

/// By the endpoint's name.
pub struct Webhooks {
    outcomes: Family<[(&'static str, String); 2], Counter>,
    failing: Family<[(&'static str, String); 1], Gauge>,
    lag_seconds: Family<[(&'static str, String); 1], Gauge>,
}

impl Webhooks {
    pub fn count(&self, name: &str, outcome: &str) {
        self.outcomes.get_or_create(&[("webhook", name.into()), ("outcome", outcome.into())]).inc();
    }

    pub fn report(&self, name: &str, failing: bool, lag: Duration) {
        let labels = [("webhook", name.into())];
        self.failing.get_or_create(&labels).set(i64::from(failing));
        self.lag_seconds.get_or_create(&labels).set(lag.as_secs().cast_signed());
    }

    pub fn forget(&self, name: &str) {
        let labels = [("webhook", name.into())];
        self.failing.remove(&labels);
        self.lag_seconds.remove(&labels);
    }
}

impl Metrics {
    /// For the visitors' engine, whose sessions are views. Its faults are counted with the others.
    pub fn of_visitors(&self) -> Self {
        let (drops, rows_set_aside) = (self.drops.clone(), self.rows_set_aside.clone());
        Self { joins: self.views.clone(), drops, rows_set_aside, ..Self::default() }
    }

    pub fn panicked(&self, part: &'static str) {
        self.panics.inc();
        self.panics_by_part.get_or_create(&[("part", part)]).inc();
    }

    pub fn closed(&self, code: u16) {
        self.closes.get_or_create(&[("code", code)]).inc();
    }

    /// Counts something that was refused or dropped at a bound.
    pub fn dropped(&self, bound: &'static str) {
        self.drops.get_or_create(&[("bound", bound)]).inc();
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("rollcall");
        let write_seconds = Histogram::new(exponential_buckets(0.001, 2.0, 14));
        registry.register("write_seconds", "Time to write one batch to the database", write_seconds.clone());
        let seconds: Family<_, _, fn() -> _> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 3.0, 10)));
        registry.register("http_request_seconds", "Time until an answer begins, by route", seconds.clone());
        let all = &mut registry;
        Self {
            ready: add(all, "ready", "1 if /readyz would succeed"),
            users: add(all, "users", "Users with a socket or work in hand on this node"),
            connections: add(all, "connections", "Open sockets and event streams"),
            joins: add(all, "joins", "Sessions started"),
            views: add(all, "views", "Views that visitors opened"),
            visitor_queue_depth: add(all, "visitor_queue_depth", "Visitors' changes that wait for the database"),
            closes: add(all, "closes", "Sockets closed, by close code; 1006 where there was no close frame"),
            drops: add(all, "drops", "What was refused or dropped, by the bound that it met"),
            queue_depth: add(all, "queue_depth", "Changes that wait for the database"),
            queue_age_seconds: add(all, "queue_age_seconds", "Time since the queue was last written to its end"),
            rows_set_aside: add(all, "rows_set_aside", "Changes that could not be written, and were set aside"),
            panics: add(all, "actor_panics", "Panics that the server survived"),
            panics_by_part: add(all, "panics", "The same panics, by the part of the server that had them"),
            clickhouse_failing: add(
                all,
                "clickhouse_failing",
                "Whether this node's latest copying to ClickHouse failed",
            ),
            clickhouse_summaries: add(all, "clickhouse_summaries", "Long summaries, by whether ClickHouse answered"),
            requests: Requests {
                answered: add(all, "http_requests", "Requests answered, by route and status"),
                errors: add(all, "http_errors", "Requests answered with a status of 500 or above"),
                seconds,
            },
            online: add(all, "online_users", "Users who are online, on any node, by space"),
            available: add(all, "available_users", "Users who can take work, on any node, by space"),
            webhooks: Webhooks {
                outcomes: add(all, "webhook_outcomes", "Requests delivered or failed, and events abandoned or expired"),
                failing: add(all, "webhook_failing", "Whether the endpoint's latest request failed"),
                lag_seconds: add(all, "webhook_lag_seconds", "Age of the event in hand, at its latest try"),
            },
            write_seconds,
            registry,
        }
    }
}

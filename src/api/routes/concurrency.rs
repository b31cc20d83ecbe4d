//! How many were online at once.

use std::time::Duration;

use actix_web::{HttpResponse, get};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    actors::{Engine, Node},
    api::{
        access::{Access, Who},
        export::{Formatting, Tabular},
        extract::Query,
        paging::{List, Paging},
        problem::{Problem, Result},
        range::Between,
    },
    history::Counted,
    ledger::Resolution,
    time::{Stamp, Time},
};

const SECONDS_AT_MOST: u64 = 3600;
/// Ten years of hours, or two of minutes: what a spreadsheet holds.
const BUCKETS_AT_MOST: u64 = 1 << 20;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Counting {
    /// `users` by default.
    #[serde(default)]
    #[param(inline)]
    kind: Counted,
    /// `1h` by default. `1s` is for ranges of up to an hour.
    #[param(inline)]
    step: Option<Resolution>,
}

#[derive(Serialize, ToSchema)]
struct Concurrent {
    /// The start of the bucket.
    at: Stamp,
    peak: i64,
    /// When the peak was first reached. Null if nobody was there.
    peak_at: Option<Stamp>,
    /// Over the bucket, or as much of it as has passed.
    average: f64,
    /// Whether a backdated end could still lower the figures.
    provisional: bool,
}

impl Tabular for Concurrent {
    const NAME: &str = "concurrency";
    const FIELDS: &[&str] = &["at", "peak", "peak_at", "average", "provisional"];
    const SLOW: bool = true;
}

/// Report how many were online at once
///
/// There is a bucket for each step that the range touches, up to now. Peaks are exact, not sampled.
#[utoipa::path(tag = "Reports", params(Counting, Who, Between, Paging, Formatting), responses((status = OK, body = List<Concurrent>)))]
#[get("/v1/concurrency")]
pub async fn concurrency(
    access: Access,
    Query(Counting { kind, step }): Query<Counting>,
    Query(who): Query<Who>,
    Query(between): Query<Between>,
    Query(paging): Query<Paging>,
    Query(formatting): Query<Formatting>,
) -> Result<HttpResponse> {
    let (filter, step, node) = (access.filter(who).await?, step.unwrap_or(Resolution::Hour), &access.node);
    if kind == Counted::Visitors {
        access.caller.may_administer()?;
    }
    let now = counting(node, kind).0.clock.now();
    let range = between.times(&access.space.calendar, now)?;
    let seconds = range.end.min(now).since(range.start).as_secs();
    let fault = match step {
        _ if kind == Counted::Visitors && !filter.is_all() => Some("visitors have no user, department or position"),
        Resolution::Second if seconds > SECONDS_AT_MOST => Some("step: 1s is for ranges of up to an hour"),
        Resolution::Minute if seconds > BUCKETS_AT_MOST * 60 => Some("step: 1m is for ranges of up to 728 days"),
        Resolution::Hour | Resolution::Day if seconds > BUCKETS_AT_MOST * 3600 => {
            Some("from: a range may span up to 119 years")
        }
        _ => None,
    };
    fault.map_or(Ok(()), |fault| Err(Problem::bad_request(fault)))?;

    let list = async move |access: &Access, paging: &Paging| {
        let (page, history, calendar) = (paging.page::<Time>()?, &access.node.history, &access.space.calendar);
        if range.is_empty() || range.start > now {
            return Ok(List { items: Vec::new(), next: None });
        }
        // Read first: an end that is written meanwhile must not make an older figure look final.
        let certain_until = certain_until(access, kind).await;
        let open_since = history.open_since(&filter, kind).await?;
        let from =
            page.after.map_or(range.start, |after| after.clamp(range.start, range.end.min(now).max(range.start)));
        let buckets = step.onwards(from, calendar).take_while(|bucket| bucket.start < range.end && bucket.start <= now);
        let buckets = Vec::from_iter(buckets.filter(|bucket| Some(bucket.start) > page.after).take(page.limit));
        let whole = buckets.first().zip(buckets.last()).map_or(now..now, |(first, last)| first.start..last.end);
        let curve = history.concurrency((&filter, kind), whole, (step, calendar), now).await?;
        Ok(List::of(buckets, &page, |last| last.start).map(|times| {
            let bucket = curve.0.get(&times.start).copied().unwrap_or_default();
            let passed_ms = (times.end.min(now).0 - times.start.0).max(1);
            Concurrent {
                at: Stamp(times.start),
                peak: bucket.peak,
                peak_at: bucket.peak_at.map(Stamp),
                average: bucket.area_ms as f64 / passed_ms as f64,
                provisional: times.end > certain_until && open_since.is_some_and(|since| since < times.end),
            }
        }))
    };
    formatting.answer(access, paging, list).await
}

/// The engine that has this kind, and the longest that one of its sessions can be silent before it is dropped.
fn counting(node: &Node, kind: Counted) -> (&Engine, Duration) {
    match kind {
        Counted::Visitors => (&node.visitors.engine, node.settings.visitors.timeout),
        _ => (&node.engine, node.settings.presence.timeout.max(node.settings.presence.http_timeout)),
    }
}

/// No end that is still to come, or still to be written, is dated before this.
async fn certain_until(access: &Access, kind: Counted) -> Time {
    let (node, (engine, silence)) = (&access.node, counting(&access.node, kind));
    let lease = node.membership.as_ref().map(|_| node.settings.redis.lease).unwrap_or_default();
    let usually = engine.written_until() - (silence.max(lease) + engine.timings.grace);
    // After an outage, sessions wait to be resumed with ends from before it.
    let Ok(roster) = engine.store.roster(&access.space.id).await else { return Time::default() };
    roster.iter().flat_map(|(_, record)| record.pending_ends()).fold(usually, Time::min)
}

//! The feed.

use std::time::Duration;

use actix_web::{get, http::StatusCode, web::Json};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout_at},
};
use utoipa::{IntoParams, ToSchema};

use crate::{
    api::{
        access::{Access, Who},
        extract::Query,
        paging::checked_limit,
        problem::{Problem, Result},
    },
    clock::Clock,
    history::{Cursor, Event, FeedFilter},
};

const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// Each request that waits reads the feed whenever that grows. Tokens and the API key have this many places each.
const WAITING: usize = 256;
static PLACES: [Semaphore; 2] = [Semaphore::const_new(WAITING), Semaphore::const_new(WAITING)];

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Reading {
    /// An answer's `next`, an event's `cursor`, or `latest`. Left out, the feed starts at the oldest event kept.
    after: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
    /// How long to hold an answer that would be empty, such as `30s`; two minutes at most.
    #[serde(default, with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    wait: Option<Duration>,
    /// Comma-separated event types.
    #[serde(rename = "type")]
    types: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Events {
    items: Vec<Event>,
    /// Never null: go on from here, even after an empty answer.
    next: Cursor,
}

/// Read events, in commit order
///
/// A member gets their own, and a supervisor those of their departments too. A cursor that retention has overtaken
/// gets 410.
#[utoipa::path(tag = "Events", params(Reading, Who), responses((status = OK, body = Events)))]
#[get("/v1/events")]
pub async fn events(access: Access, Query(reading): Query<Reading>, Query(who): Query<Who>) -> Result<Json<Events>> {
    let (node, filter) = (&access.node, access.filter(who).await?);
    let types = reading.types.iter().flat_map(|types| types.split(',')).map(serde_plain::from_str);
    let types = types.collect::<std::result::Result<_, _>>();
    let types = types.map_err(|error| Problem::bad_request(format!("type: {error}")))?;
    let interest = FeedFilter { filter: Some(filter), spaces: Vec::new(), types };
    let (limit, wait) = (checked_limit(reading.limit)?, reading.wait.unwrap_or_default());
    if wait > LONGEST_WAIT {
        return Err(Problem::bad_request("wait: it may be two minutes at most"));
    }
    let (deadline, mut place) = (Instant::now() + wait, None);
    let mut after = start(&access, reading.after.as_deref()).await?;
    loop {
        let excerpt = node.history.events(&interest, after.unwrap_or_default(), limit).await?;
        if after.is_some_and(|after| after < excerpt.expired) {
            let detail =
                "retention has removed events after this cursor; leave `after` out to start at the oldest kept";
            return Err(Problem::new(StatusCode::GONE, detail));
        }
        let answer = Json(Events { items: excerpt.events, next: excerpt.next });
        if !answer.items.is_empty() || deadline <= Instant::now() {
            return Ok(answer);
        }
        place = place.or_else(|| PLACES[usize::from(access.caller.is_api_key())].try_acquire().ok());
        if place.is_none() {
            node.engine.metrics.dropped("feed_waits");
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, "too many requests are waiting for events"));
        }
        let grown = node.stopping.run_until_cancelled(timeout_at(deadline, node.history.feed_passes(answer.next)));
        if !matches!(grown.await, Some(Ok(()))) {
            return Ok(answer);
        }
        node.recheck(&access.caller)?;
        after = Some(answer.next);
    }
}

async fn start(access: &Access, after: Option<&str>) -> Result<Option<Cursor>> {
    let (history, Some(after)) = (&access.node.history, after) else { return Ok(None) };
    if after == "latest" {
        return Ok(Some(history.latest_cursor().await?));
    }
    // One that lies ahead would pass over events in silence.
    match after.parse().map(Cursor) {
        Ok(cursor) if (Cursor(0)..=Cursor::at(Clock::wall())).contains(&cursor) => Ok(Some(cursor)),
        Ok(cursor) if (Cursor(0)..=history.latest_cursor().await?).contains(&cursor) => Ok(Some(cursor)),
        _ => Err(Problem::bad_request("after: this is not a cursor of the feed")),
    }
}

//! Reads the feed, and waits for it to grow.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;
use utoipa::{IntoParams, ToSchema};

use super::{
    common::{
        error::{Error, Result},
        paging::{checked_limit, checked_wait},
        permissions::{Permissions, Who},
    },
    sign_in::SignInService,
};
use crate::{
    auth::{Access, Caller},
    clock::Clock,
    history::{Cursor, Event, FeedFilter, FeedPage, FeedWaiters, History},
    metrics::Metrics,
    presence::EventType,
    shares::{Place, Shares, Sizes},
};

/// How many requests may wait at once. A user gets one for each tab.
pub const FEED_WAITS: Sizes = Sizes { user: 64, api_key: 256, space: 2048, node: 8192 };
/// The fewest events that are read at once after some were hidden, so that a small `limit` does not mean many queries.
const READ_AHEAD: usize = 256;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct FeedQuery {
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
pub struct Events {
    items: Vec<Event>,
    /// Never null: go on from here, even after an empty answer.
    next: Cursor,
}

pub struct FeedService {
    pub history: Arc<History>,
    pub permissions: Permissions,
    pub sign_in: SignInService,
    pub waiters: Arc<FeedWaiters>,
    pub places: Arc<Shares>,
    pub short_reads: Arc<Shares>,
    pub metrics: Arc<Metrics>,
    pub stopping: CancellationToken,
}

impl FeedService {
    pub async fn read(&self, access: &Access, who: Who, query: FeedQuery) -> Result<Events> {
        let only_assignments = access.caller.may_read_history().is_err() && access.caller.may_assign().is_ok();
        let filter = Some(match only_assignments {
            true => self.permissions.filter_of_assignments(access, who).await?,
            false => self.permissions.filter(access, who).await?,
        });
        let types = query.types.iter().flat_map(|types| types.split(',')).map(serde_plain::from_str);
        let mut types: Vec<_> =
            types.collect::<Result<_, _>>().map_err(|error| Error::Malformed(format!("type: {error}")))?;
        if only_assignments && types.is_empty() {
            types.extend(EventType::OF_ASSIGNMENTS);
        } else if !types.iter().all(|kind| EventType::OF_ASSIGNMENTS.contains(kind)) {
            access.caller.may_read_history()?;
        }
        let wanted = Arc::new(FeedFilter { filter, types, ..FeedFilter::default() });
        let (limit, wait) = (checked_limit(query.limit)?, checked_wait(query.wait)?);
        let token_lasts = access.caller.refused_from().since(Clock::wall());
        let (deadline, mut place) = (Instant::now() + wait.min(token_lasts), None);
        let mut after = self.cursor(query.after.as_deref()).await?;
        loop {
            let page = self.visible_page(&access.caller, &wanted, after.unwrap_or_default(), limit).await?;
            if after.is_some_and(|after| after < page.expired) {
                return Err(Error::Gone(
                    "retention has removed events after this cursor; leave `after` out to start at the oldest kept",
                ));
            }
            let answer = Events { items: page.events, next: page.next };
            if !answer.items.is_empty() || deadline <= Instant::now() {
                return Ok(answer);
            }
            if place.is_none() {
                place = Some(self.place_to_wait(&access.caller)?);
            }
            let mut wait = self.waiters.wait(&access.space.id, wanted.clone(), answer.next);
            let woken = tokio::select! {
                woken = self.stopping.run_until_cancelled(timeout_at(deadline, wait.woken())) => woken,
                () = self.sign_in.until_refused(&access.caller) => None,
            };
            let next = wait.checked();
            self.sign_in.recheck(&access.caller)?;
            if !matches!(woken, Some(Ok(()))) {
                return Ok(Events { next, ..answer });
            }
            after = Some(next);
        }
    }

    /// A page without the events of rooms that the caller may not see. A room is only in an event's JSON, so SQL cannot
    /// filter by it. This reads on until the page is full, so a short page still means that the feed has no more.
    async fn visible_page(
        &self,
        caller: &Caller,
        wanted: &FeedFilter,
        after: Cursor,
        limit: usize,
    ) -> Result<FeedPage> {
        let _turn = self.short_reads.take(Some(&caller.owner())).await;
        let (mut page, mut at_once) = (FeedPage { events: Vec::new(), next: after, expired: Cursor(0) }, limit);
        loop {
            let FeedPage { events, next, expired } = self.history.events(wanted, page.next, at_once).await?;
            let is_last = events.len() < at_once;
            let is_visible = |event: &Event| event.room().is_none_or(|room| caller.sees_events_in(&room));
            page.events.extend(events.into_iter().filter(is_visible));
            (page.next, page.expired, at_once) = (next, expired, limit.max(READ_AHEAD));
            if page.events.len() > limit {
                page.events.truncate(limit);
                page.next = page.events[limit - 1].cursor;
            }
            if is_last || page.events.len() == limit {
                return Ok(page);
            }
        }
    }

    fn place_to_wait(&self, caller: &Caller) -> Result<Place> {
        self.places.try_take(Some(&caller.owner())).map_err(|full| {
            self.metrics.dropped("feed_waits");
            Error::OverLimit(format!("{full} requests waiting for events"))
        })
    }

    async fn cursor(&self, after: Option<&str>) -> Result<Option<Cursor>> {
        let Some(after) = after else { return Ok(None) };
        if after == "latest" {
            return Ok(Some(self.history.latest_cursor().await?));
        }
        // A cursor that lies ahead would skip events without a word.
        match after.parse().map(Cursor) {
            Ok(cursor) if (Cursor(0)..=Cursor::at(Clock::wall())).contains(&cursor) => Ok(Some(cursor)),
            Ok(cursor) if (Cursor(0)..=self.history.latest_cursor().await?).contains(&cursor) => Ok(Some(cursor)),
            _ => Err(Error::malformed("after: this is not a cursor of the feed")),
        }
    }
}

//! Reports how many were online at once.

use std::{ops::Range, sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::common::{
    error::{Error, Result},
    pages::Pages,
    paging::{List, Paging},
    permissions::{Permissions, Who},
    range::Between,
};
use crate::{
    actors::user::Engine,
    auth::Access,
    directory::SpaceId,
    history::{Counted, Filter, History},
    ledger::Resolution,
    settings::Settings,
    time::{Calendar, Stamp, Time},
};

const SECONDS_AT_MOST: u64 = 3600;
/// Ten years of hours, or two of minutes: what a spreadsheet holds.
const BUCKETS_AT_MOST: u64 = 1 << 20;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Counting {
    /// `users` by default.
    #[serde(default)]
    #[param(inline)]
    kind: Counted,
    /// `1h` by default. `1s` is for ranges of up to an hour.
    #[param(inline)]
    step: Option<Resolution>,
}

#[derive(Serialize, ToSchema)]
pub struct Concurrent {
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

#[derive(Clone)]
pub struct ConcurrencyService {
    pub users: Arc<Engine>,
    pub visitors: Arc<Engine>,
    pub history: Arc<History>,
    pub permissions: Permissions,
    pub settings: Arc<Settings>,
}

/// One request's report.
struct Report {
    service: ConcurrencyService,
    filter: Filter,
    kind: Counted,
    step: Resolution,
    range: Range<Time>,
    calendar: Calendar,
    now: Time,
}

impl ConcurrencyService {
    pub async fn report(
        &self,
        access: &Access,
        who: Who,
        between: Between,
        Counting { kind, step }: Counting,
    ) -> Result<Pages<Concurrent>> {
        let (filter, step) = (self.permissions.filter(access, who).await?, step.unwrap_or(Resolution::Hour));
        if kind == Counted::Visitors {
            access.caller.may_administer()?;
        }
        let (now, calendar) = (self.engine(kind).clock.now(), access.space.calendar.clone());
        let range = between.times(&calendar, now)?;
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
        fault.map_or(Ok(()), |fault| Err(Error::malformed(fault)))?;
        let report = Report { service: self.clone(), filter, kind, step, range, calendar, now };
        Ok(Pages::new(async move |paging| report.page(paging).await).slow())
    }

    fn engine(&self, kind: Counted) -> &Engine {
        if kind == Counted::Visitors { &self.visitors } else { &self.users }
    }

    /// No end that is still to come, or still to be written, will be dated before this.
    async fn certain_until(&self, space: &SpaceId, kind: Counted) -> Time {
        let (engine, Settings { presence, visitors, redis, .. }) = (self.engine(kind), &*self.settings);
        // An end is dated back by as long as its session, or its node, was silent before that was noticed.
        let silence =
            if kind == Counted::Visitors { visitors.timeout } else { presence.timeout.max(presence.http_timeout) };
        let lease = if redis.url.is_empty() { Duration::ZERO } else { redis.lease };
        let usually = engine.persistence.written_until() - (silence.max(lease) + engine.timings.grace);
        // After an outage, sessions wait to be resumed with ends from before it.
        let Ok(roster) = engine.rosters.current(space).await else { return Time::default() };
        roster.ask(|roster| roster.earliest_pending_end()).map_or(usually, |end| end.min(usually))
    }
}

impl Report {
    async fn page(&self, paging: &Paging) -> Result<List<Concurrent>> {
        let Self { ref service, ref filter, kind, step, ref range, ref calendar, now } = *self;
        let page = paging.page::<Time>()?;
        if range.is_empty() || range.start > now {
            return Ok(List { items: Vec::new(), next: None });
        }
        // Read first: an end that is written meanwhile must not make an older figure look final.
        let certain_until = service.certain_until(&filter.space, kind).await;
        let open_since = service.history.open_since(filter, kind).await?;
        let from =
            page.after.map_or(range.start, |after| after.clamp(range.start, range.end.min(now).max(range.start)));
        let buckets = step.onwards(from, calendar).take_while(|bucket| bucket.start < range.end && bucket.start <= now);
        let buckets = Vec::from_iter(buckets.filter(|bucket| Some(bucket.start) > page.after).take(page.limit));
        let whole = buckets.first().zip(buckets.last()).map_or(now..now, |(first, last)| first.start..last.end);
        let curve = service.history.concurrency((filter, kind), whole, (step, calendar), now).await?;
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
    }
}

//! A month of the shop's past visits. The API cannot backdate a visit, so these are put through the rules and written
//! straight to history.

use std::{sync::Arc, time::Duration};

use rand::{RngExt, SeedableRng, rngs::StdRng};
use uuid::Uuid;

use super::shop;
use crate::{
    directory::{Key, SpaceId, UserId},
    ledger::Entry,
    presence::{
        Attach, Attached, End, EndReason, Input, NodeId, Record, RuleContext, SessionId, Timings, Viewed, apply,
    },
    settings::Settings,
    time::{Calendar, Time},
};

const HISTORY: Duration = Duration::from_secs(31 * 24 * 3600);
/// Longer than any visit, so that the last one has ended.
const MARGIN: Duration = Duration::from_secs(30 * 60);
/// Visits are shared among this many visitors, so that some come back.
const VISITORS: usize = 600;

/// The changes that the visits up to `now` made.
pub fn changes(settings: &Settings, now: Time) -> anyhow::Result<Vec<Entry>> {
    // No view times out, so none needs heartbeats.
    let timings = Timings { http_timeout: MARGIN, ..settings.visitor_timings() };
    let (mut random, calendar) = (StdRng::seed_from_u64(0), Calendar(settings.presence.timezone.clone()));
    let (mut changes, mut at) = (Vec::new(), now - HISTORY);
    while at < now - MARGIN {
        let user = UserId::stored(&format!("shopper{:03}", random.random_range(0..VISITORS)));
        let key = Key { space: SpaceId::default(), user };
        let mut visitor = Visitor { key, record: Arc::default(), timings: &timings, changes: &mut changes };
        visitor.visit(at, &mut random)?;
        let is_daytime = (8..22).contains(&calendar.0.to_datetime(at.timestamp()).hour());
        at = at + Duration::from_secs(random.random_range(0..if is_daytime { 3600 } else { 12_000 }));
    }
    Ok(changes)
}

struct Visitor<'a> {
    key: Key,
    record: Arc<Record>,
    timings: &'a Timings,
    changes: &'a mut Vec<Entry>,
}

impl Visitor<'_> {
    fn visit(&mut self, mut at: Time, random: &mut StdRng) -> anyhow::Result<()> {
        let mut referrer = shop::choose_referrer(random)?.map(Box::from);
        for _ in 0..random.random_range(1..5) {
            let ((url, title), view) = (shop::choose_page(random)?, SessionId(Uuid::now_v7()));
            let (address, referrer) = (Some((*self.key.user).into()), referrer.take());
            let viewed = Viewed { url: url.into(), title: Some(title.into()), page: None, referrer, address };
            self.apply(&Input::Attach(Box::new(Attach::view(view, viewed))), at);
            at = at + Duration::from_secs(random.random_range(8..150));
            let end = End { at, reason: EndReason::Closed };
            self.apply(&Input::Drop { connection: Attached::view(view).connection, end }, at);
        }
        self.apply(&Input::Tick, at + self.timings.grace);
        Ok(())
    }

    fn apply(&mut self, input: &Input, now: Time) {
        let context = RuleContext {
            key: &self.key,
            now,
            timings: self.timings,
            node: NodeId(Uuid::nil()),
            held: &[],
            directory: None,
            lost_at: None,
            unchecked_since: None,
            blind: None,
            watched_until: Time::NEVER,
            frozen: None,
        };
        let change = apply(&self.record, input, context).change;
        self.record = change.record.clone();
        self.changes.push(Entry::Change(Arc::new(change)));
    }
}

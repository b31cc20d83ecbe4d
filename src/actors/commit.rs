//! The commit loop: load, apply the rules, write if nobody else has, and otherwise start again.

use std::{sync::Arc, time::Duration};

use super::{
    Engine, Failure,
    engine::{Answer, Applied},
    trouble::OTHERS_FOLLOW,
};
use crate::{
    history::Filed,
    live::{self, Stored, Write, WriteId},
    presence::{Change, Circumstances, Effect, Event, Happening, Held, Input, Key, Record, Time, apply},
};

const RETRY_AFTER: Duration = Duration::from_millis(200);
/// A dormant record stays this long after history has caught up with it: another node may still hold its last change.
const SAFELY_WRITTEN: Duration = Duration::from_secs(30);

/// Where to look for the record before applying an input.
#[derive(PartialEq)]
pub(super) enum Source {
    /// The copy in hand. If the input changes nothing, the store is not touched at all.
    Known,
    /// The live store. If it has no record, there is nothing to do.
    LiveOnly,
    /// The live store, or history if that has none.
    Live,
    /// The live store, and the user's directory entry.
    Directory,
    /// Whichever is newest, of the live store's, history's and a spare. The live store gets it if it lacks it.
    Everywhere(Option<Spare>),
}

/// A copy of a record from outside the live store.
#[derive(PartialEq)]
pub enum Spare {
    /// Just read from history, which need not be asked again.
    Filed(Box<Record>),
    /// From a change that this node made and the live store lost.
    Kept(Arc<Record>),
}

/// One user's record, as one node last saw it.
pub(super) struct Desk {
    pub key: Key,
    pub known: Option<Stored>,
}

/// The record that an input is applied to.
struct Base {
    record: Arc<Record>,
    write: Option<WriteId>,
    /// Whether `record` is the live store's own, rather than a stand-in for what it lacks.
    live: bool,
}

impl Desk {
    pub fn record(&self) -> Arc<Record> {
        self.known.as_ref().map(|known| known.record.clone()).unwrap_or_default()
    }

    pub async fn commit(
        &mut self,
        engine: &Engine,
        input: &Input,
        mut at: Time,
        held: &[Held],
        mut source: Source,
        abandoned: impl Fn() -> bool,
    ) -> Answer {
        let (mut filed, mut looking_up) = (None, Duration::ZERO);
        loop {
            let Some(base) = self.load(engine, &source, &mut filed, &mut looking_up).await else {
                return Ok(Applied { record: Arc::default(), attached: None });
            };
            let others_restoring = engine.blind().is_some_and(|(_, until)| engine.clock.now() < until);
            if base.record.version == 0
                && matches!(input, Input::Attach(_))
                && others_restoring
                && looking_up < OTHERS_FOLLOW * 2
            {
                // Another node may be about to restore an earlier period of this user, and the earliest wins.
                tokio::time::sleep(RETRY_AFTER).await;
                looking_up += RETRY_AFTER;
                continue;
            }
            if !base.record.is_online() {
                // A period starts when its user can be listed, not while a slow database is being asked who they are.
                at = at + std::mem::take(&mut looking_up);
            }
            let circumstances = Circumstances {
                held,
                directory: filed
                    .as_ref()
                    .filter(|_| source == Source::Directory || !base.live)
                    .map(|filed| &filed.profile),
                lost_at: (!base.live).then(|| engine.troubled_since().unwrap_or(at)),
                ..engine.circumstances(&self.key, at)
            };
            let outcome = apply(&base.record, input, circumstances);
            let started = |event: &Event| matches!(event.what, Happening::SessionOnline { .. });
            let starts_session = outcome.change.events.iter().any(started);
            if starts_session && abandoned() {
                // No client would know of it, so none would end it.
                return Err(Failure::Unavailable);
            }
            if (starts_session || matches!(input, Input::SetStatus { .. } | Input::Join { .. }))
                && engine.store.backlog().full
            {
                engine.metrics.dropped("backlog");
                return Err(Failure::Backlog);
            }
            let answer = outcome.answer.map(|attached| Applied { record: outcome.change.record.clone(), attached });
            let restores = matches!(source, Source::Everywhere(_)) && !base.live && base.record.version > 0;
            if outcome.effect == Effect::None && !restores {
                self.known = base.write.filter(|_| base.live).map(|write| Stored { record: base.record, write });
            } else if self.write(engine, outcome.change, outcome.effect, base.write).await {
                engine.metrics.joins.inc_by(starts_session.into());
            } else {
                source = if source == Source::Known { Source::Live } else { source };
                continue;
            }
            return Ok(answer?);
        }
    }

    async fn load(
        &self,
        engine: &Engine,
        source: &Source,
        filed: &mut Option<Filed>,
        looking_up: &mut Duration,
    ) -> Option<Base> {
        let of = |stored: &Stored| Base { record: stored.record.clone(), write: Some(stored.write), live: true };
        if let Some(known) = self.known.as_ref().filter(|_| *source == Source::Known) {
            return Some(of(known));
        }
        let stored = persevere(|| engine.store.load(&self.key)).await;
        let version = |copy: &Option<Stored>| copy.as_ref().map(|copy| copy.record.version);
        let behind = version(&stored) < version(&self.known);
        if stored.is_none() && !behind && *source == Source::LiveOnly {
            return None;
        }
        let spare = match source {
            Source::Everywhere(Some(Spare::Filed(record))) => Some(&**record),
            Source::Everywhere(Some(Spare::Kept(record))) => Some(&**record),
            _ => None,
        };
        let needs_history = match source {
            Source::Everywhere(Some(Spare::Filed(_))) => false,
            Source::Everywhere(_) | Source::Directory => true,
            _ => stored.is_none() || behind || engine.troubled_since().is_some(),
        };
        if needs_history && filed.is_none() {
            let began = engine.clock.now();
            *filed = engine.look_up(&self.key).await;
            *looking_up += engine.clock.now().since(began);
        }
        let known = self.known.as_ref().map(|known| &*known.record);
        let copies = [known, spare, filed.as_ref().and_then(|filed| filed.record.as_ref())];
        let newer = copies.into_iter().flatten().filter(|copy| Some(copy.version) > version(&stored));
        Some(match (newer.max_by_key(|copy| copy.version), &stored) {
            (None, Some(stored)) => of(stored),
            (copy, _) => Base {
                record: Arc::new(copy.cloned().unwrap_or_default()),
                write: stored.map(|stored| stored.write),
                live: false,
            },
        })
    }

    async fn write(&mut self, engine: &Engine, change: Change, effect: Effect, replaces: Option<WriteId>) -> bool {
        let record = change.record.clone();
        let wake_at = match record.deadline(&engine.timings) {
            Some(deadline) => deadline,
            None if record.is_online() => Time::NEVER,
            None => forgettable_at(engine, &record),
        };
        let quiet = effect == Effect::Quiet;
        let write = Write { id: WriteId(rand::random()), replaces, change: Arc::new(change), quiet, wake_at };
        let written = persevere(|| engine.store.commit(&write)).await;
        if written {
            if !quiet {
                engine.hubs.note(&self.key, &record);
            }
            self.known = Some(Stored { record, write: write.id });
        }
        written
    }

    /// Lets the live store drop a dormant record that history has.
    pub async fn forget_if_dormant(&mut self, engine: &Engine) {
        let done_with = |known: &mut Stored| {
            known.record.is_dormant()
                && forgettable_at(engine, &known.record) <= engine.clock.now()
                && known.record.changed_at + SAFELY_WRITTEN <= engine.written_until()
        };
        if let Some(known) = self.known.take_if(done_with) {
            // If this fails, the reaper's claim lapses and it comes again.
            _ = engine.store.forget(&self.key, known.write).await;
        }
    }
}

/// Until then, the user counts as `recent`.
fn forgettable_at(engine: &Engine, record: &Record) -> Time {
    record.changed_at + engine.timings.recent_window.max(SAFELY_WRITTEN * 2)
}

/// While the store is away, inputs wait with their times.
async fn persevere<T, F: Future<Output = live::Result<T>>>(attempt: impl Fn() -> F) -> T {
    loop {
        match attempt().await {
            Ok(value) => return value,
            Err(_) => tokio::time::sleep(RETRY_AFTER).await,
        }
    }
}

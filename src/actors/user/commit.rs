//! The commit loop: load, apply the rules, write if nobody else has, and otherwise start again.
//!
//! While the store is away, inputs wait here with their times.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::{
    environment::Environment,
    task::{Answer, Applied, Backup, Failure},
};
use crate::{
    directory::Key,
    failpoint::failpoint,
    history::StoredUser,
    live::{self, OTHERS_FOLLOW, Stored, Write, WriteId},
    presence::{Effect, End, EndReason, Event, EventData, Input, LocalSocket, MetaAction, Record, RuleContext, apply},
    time::Time,
};

const RETRY_AFTER: Duration = Duration::from_millis(200);
const OFFER_STANDS: Duration = Duration::from_secs(5);
/// A dormant record stays this long after history has caught up with it: another node may still hold its last change.
const SAFELY_WRITTEN: Duration = Duration::from_secs(30);

/// Where to look for the record before applying an input.
#[derive(Clone, PartialEq)]
pub enum Source {
    /// The copy in hand. If the input changes nothing, the store is not touched at all.
    Known,
    /// The live store. If it has no record, there is nothing to do.
    LiveOnly,
    /// The live store, or history if that has none.
    Live,
    /// The live store, and the user's directory entry.
    Directory,
    /// Whichever is newest, of the live store's, history's and a spare. The live store gets it if it lacks it.
    Everywhere(Option<Backup>),
}

/// One user's record, as one node last saw it.
pub struct RecordHandle {
    pub key: Key,
    pub known: Option<Stored>,
    /// Set when a commit finds that the user was erased, until the actor has closed the sockets from before that.
    pub found_erased: bool,
}

/// The record that an input is applied to.
struct Base {
    record: Arc<Record>,
    write: Option<WriteId>,
    /// Whether `record` is the live store's own, rather than a stand-in for what it lacks.
    live: bool,
    /// Whether a copy of the record was ignored because the user has been erased since.
    erased: bool,
}

/// What history has said of the user during one commit.
#[derive(Default)]
struct HistoryLookup {
    stored_user: Option<StoredUser>,
    failed: bool,
    took: Duration,
    /// Set if history has just been asked, ahead of the commit's first try.
    is_unused: bool,
}

impl HistoryLookup {
    async fn ask(&mut self, shared: &Environment, key: &Key) {
        let began = shared.clock.now();
        let found = shared.lookups.find(key).await;
        (self.failed, self.stored_user) = (found.is_err(), found.unwrap_or_default());
        self.took += shared.clock.now().since(began);
    }
}

impl RecordHandle {
    pub fn current(&self) -> Arc<Record> {
        self.known.as_ref().map(|known| known.record.clone()).unwrap_or_default()
    }

    pub async fn commit(
        &mut self,
        shared: &Environment,
        input: &Input,
        mut at: Time,
        held: &[LocalSocket],
        mut source: Source,
        abandoned: impl Fn() -> bool,
    ) -> Answer {
        let (mut lookup, mut may_guess) = (HistoryLookup::default(), source == Source::Directory);
        // A late message is worse than none, so it does not wait for the store.
        let is_message = matches!(input, Input::Send(_));
        loop {
            failpoint("user");
            if shared.uncommitted.is_open() {
                return self.apply_without_store(shared, input, at, held);
            }
            let guessed = std::mem::take(&mut may_guess) && self.seems_missing(shared, &mut lookup).await;
            let Ok(stored) = (if guessed { Ok(None) } else { self.load(shared, &source).await }) else {
                if is_message {
                    return Err(Failure::Unavailable);
                }
                // What history has said may be out of date by the time that the store is back.
                (lookup.stored_user, lookup.is_unused) = (None, false);
                sleep(RETRY_AFTER).await;
                continue;
            };
            let Some(base) = self.newest(shared, stored, &source, &mut lookup).await else {
                return Ok(Applied::default());
            };
            if lookup.failed && matches!(input, Input::Restate { .. }) {
                // History may have a newer record, which this one must not overrule.
                return Err(Failure::Unavailable);
            }
            if lookup.failed && base.record.version == 0 && matches!(input, Input::Kick) {
                // The user may have tabs that are away, and the record that would keep them out is in history.
                return Err(Failure::Unavailable);
            }
            if is_void_offer(shared, input) {
                return Err(Failure::Unavailable);
            }
            let others_restoring = shared.outage.blind().is_some_and(|(_, until)| shared.clock.now() < until);
            if base.record.version == 0
                && matches!(input, Input::Attach(_) | Input::Renew(_))
                && others_restoring
                && lookup.took < OTHERS_FOLLOW * 2
            {
                // Another node may be about to restore an earlier period of this user, and the earliest wins.
                sleep(RETRY_AFTER).await;
                lookup.took += RETRY_AFTER;
                continue;
            }
            if !base.record.is_online() {
                // A period starts when its user can be listed, not while a slow database is being asked who they are.
                at = at + std::mem::take(&mut lookup.took);
            }
            let unchecked_since = shared.outage.unreconciled_since().filter(|_| lookup.failed);
            let rule_context = RuleContext {
                held,
                unchecked_since,
                directory: lookup
                    .stored_user
                    .as_ref()
                    .filter(|_| source == Source::Directory || !base.live)
                    .map(|stored_user| &stored_user.profile),
                lost_at: (!base.live).then(|| shared.outage.unreconciled_since().unwrap_or(at)),
                blind: shared.outage.blind(),
                watched_until: shared.persistence.watched_until(),
                ..shared.reader.rule_context(&self.key, at)
            };
            let outcome = apply(&base.record, input, rule_context);
            let is_stale = |whole_at| outcome.change.ends_session_due_before(whole_at, &shared.timings);
            if held.is_empty() && unchecked_since.is_some_and(is_stale) {
                // The record is from an old snapshot. Its period may have gone on for hours, as only history can tell.
                return Err(Failure::Unavailable);
            }
            let started = |event: &Event| matches!(event.what, EventData::SessionOnline { .. });
            let starts_session = outcome.change.events.iter().any(started);
            let needs_room = starts_session && !base.record.is_online();
            if guessed && !(needs_room && outcome.answer.is_ok()) {
                // Only a write would show whether the guess was right.
                continue;
            }
            // No client would know of it, so none would end it.
            let is_offer = matches!(input, Input::Offer(_));
            let pointless = || (starts_session || is_offer) && abandoned();
            if pointless() {
                return Err(Failure::Unavailable);
            }
            let enters_room = matches!(input, Input::Join { .. }) && outcome.effect == Effect::Durable;
            if (starts_session || enters_room || is_offer || matches!(input, Input::SetStatus { .. }))
                && shared.store.backlog().full
            {
                shared.metrics.dropped("backlog");
                return Err(Failure::Backlog);
            }
            let no_room = || needs_room && shared.store.is_out_of_memory();
            if no_room() {
                shared.metrics.dropped("redis_memory");
                return Err(Failure::OutOfMemory);
            }
            let give_up = || pointless() || no_room() || is_offer || is_message;
            let (record, new_spans) = (outcome.change.record.clone(), outcome.change.marks.len());
            let answer =
                outcome.answer.map(|attached| Applied { record, attached, new_spans, notices: outcome.notices });
            let restores =
                (matches!(source, Source::Everywhere(_)) || base.erased) && !base.live && base.record.version > 0;
            self.found_erased |= base.erased;
            // A user enters a room with their `meta`, and keeps it until they have left.
            let (removed, set) = outcome.metas.into_iter().partition(|edit| edit.action == MetaAction::Remove);
            shared.edit_metas(&self.key, set).await;
            let write = Write {
                id: WriteId(rand::random()),
                replaces: base.write,
                guessed,
                wake_at: wake_time(shared, &outcome.change.record),
                change: Arc::new(outcome.change),
                quiet: outcome.effect == Effect::Quiet,
                needs_room,
            };
            if outcome.effect == Effect::None && !restores {
                self.known = base.write.filter(|_| base.live).map(|write| Stored { record: base.record, write });
            } else if self.write(shared, &write, give_up).await {
                shared.edit_metas(&self.key, removed).await;
                shared.metrics.joins.inc_by(starts_session.into());
            } else {
                source = if source == Source::Known { Source::Live } else { source };
                continue;
            }
            return Ok(answer?);
        }
    }

    /// For a node that is stopping while the store is away: applies the input to this node's own copy of the record.
    fn apply_without_store(&mut self, shared: &Environment, input: &Input, at: Time, held: &[LocalSocket]) -> Answer {
        // No session starts now. The sockets that the stop itself closes end at the node's last sign of life.
        let needless = matches!(
            input,
            Input::Attach(_)
                | Input::Offer(_)
                | Input::Fence(_)
                | Input::Send(_)
                | Input::Notice(_)
                | Input::Drop { end: End { reason: EndReason::ServerLost, .. }, .. }
        );
        let known = self.known.as_mut().filter(|_| !needless).ok_or(Failure::Unavailable)?;
        let context = RuleContext { held, blind: shared.outage.blind(), ..shared.reader.rule_context(&self.key, at) };
        let outcome = apply(&known.record, input, context);
        let base_version = std::mem::replace(&mut known.record, outcome.change.record.clone()).version;
        let new_spans = outcome.change.marks.len();
        if outcome.effect > Effect::None {
            shared.uncommitted.push(base_version, outcome.change);
        }
        Ok(Applied { record: known.record.clone(), attached: outcome.answer?, new_spans, notices: Vec::new() })
    }

    /// Whether history suggests that the live store has no record, which saves a user who comes online a read.
    async fn seems_missing(&self, shared: &Environment, lookup: &mut HistoryLookup) -> bool {
        let is_calm = || shared.outage.blind().is_none_or(|(_, until)| until < shared.clock.now() - SAFELY_WRITTEN);
        if !shared.store.is_remote() || self.known.is_some() || !is_calm() {
            return false;
        }
        lookup.ask(shared, &self.key).await;
        lookup.is_unused = true;
        let record = lookup.stored_user.as_ref().and_then(|stored_user| stored_user.record.as_ref());
        let is_forgotten = |record: &Record| record.is_dormant() && forgettable_at(shared, record) < shared.clock.now();
        !lookup.failed && record.is_none_or(is_forgotten) && is_calm() && shared.outage.unreconciled_since().is_none()
    }

    async fn load(&self, shared: &Environment, source: &Source) -> live::Result<Option<Stored>> {
        match &self.known {
            Some(known) if *source == Source::Known => Ok(Some(known.clone())),
            _ => shared.store.load(&self.key).await,
        }
    }

    /// `None` if there is nothing to apply the input to.
    async fn newest(
        &self,
        shared: &Environment,
        stored: Option<Stored>,
        source: &Source,
        lookup: &mut HistoryLookup,
    ) -> Option<Base> {
        let version = |copy: &Option<Stored>| copy.as_ref().map(|copy| copy.record.version);
        let behind = version(&stored) < version(&self.known);
        if stored.is_none() && !behind && *source == Source::LiveOnly {
            return None;
        }
        let backup = match source {
            Source::Everywhere(Some(Backup::FromHistory(record))) => Some(&**record),
            Source::Everywhere(Some(Backup::FromChange(record))) => Some(&**record),
            _ => None,
        };
        let needs_history = match source {
            Source::Known if self.known.is_some() => false,
            Source::Everywhere(Some(Backup::FromHistory(_))) => false,
            Source::Everywhere(_) | Source::Directory => true,
            _ => stored.is_none() || behind || shared.outage.unreconciled_since().is_some(),
        };
        if needs_history && lookup.stored_user.is_none() && !std::mem::take(&mut lookup.is_unused) {
            lookup.ask(shared, &self.key).await;
        }
        let known = self.known.as_ref().map(|known| &*known.record);
        let copies = [known, backup, lookup.stored_user.as_ref().and_then(|stored_user| stored_user.record.as_ref())];
        let erased_version = lookup.stored_user.as_ref().and_then(|stored_user| stored_user.erased_version);
        let is_void = |copy: &Record| erased_version.is_some_and(|version| copy.is_erased_by(version));
        let live = stored.as_ref().map(|stored| &*stored.record);
        let (write, erased) =
            (stored.as_ref().map(|stored| stored.write), copies.into_iter().chain([live]).flatten().any(is_void));
        let (live_version, stored) = (version(&stored), stored.filter(|stored| !is_void(&stored.record)));
        let newer = copies.into_iter().flatten().filter(|copy| !is_void(copy) && Some(copy.version) > version(&stored));
        let mut record = match (newer.max_by_key(|copy| copy.version), stored) {
            (None, Some(Stored { record, .. })) => return Some(Base { record, write, live: true, erased }),
            (copy, _) => copy.cloned().unwrap_or_default(),
        };
        // The record that follows must begin after the erasure, and watchers must see it as newer than the void one.
        if erased || erased_version.is_some() && record.is_blank() && *source == Source::Directory {
            record.version = record.version.max(live_version.max(erased_version).unwrap_or_default() + 1);
        }
        Some(Base { record: Arc::new(record), write, live: false, erased })
    }

    /// False if another write came first, or if the store failed and this one is no longer worth waiting for.
    async fn write(&mut self, shared: &Environment, write: &Write, give_up: impl Fn() -> bool) -> bool {
        let written = loop {
            match shared.store.commit(write).await {
                Ok(written) => break written,
                Err(_) if give_up() || shared.uncommitted.is_open() => break false,
                Err(_) => sleep(RETRY_AFTER).await,
            }
        };
        if written {
            if write.change.events.iter().any(|event| event.what.assignment().is_some()) {
                // An app that is told of an assignment waits for its end.
                shared.store.keep_safe();
            }
            let record = write.change.record.clone();
            // A roster takes even a quiet write, so that it shares the store's copy of the record.
            if write.quiet {
                shared.rosters.note(&self.key, &record)
            } else {
                shared.announce(&self.key, &record)
            }
            self.known = Some(Stored { record, write: write.id });
        }
        written
    }

    /// Lets the live store drop a dormant record that history has.
    pub async fn forget_if_dormant(&mut self, shared: &Environment) {
        let done_with = |known: &mut Stored| {
            known.record.is_dormant()
                && forgettable_at(shared, &known.record) <= shared.clock.now()
                && known.record.changed_at + SAFELY_WRITTEN <= shared.persistence.written_until()
        };
        if let Some(known) = self.known.take_if(done_with) {
            // If this fails, the reaper's claim lapses and it comes again.
            _ = shared.store.forget(&self.key, known.write).await;
        }
    }
}

/// An offer relies on its claim, and on every record being whole. Neither is sure if the store has had a fault since the
/// offer was made, or if that was long ago.
fn is_void_offer(shared: &Environment, input: &Input) -> bool {
    let Input::Offer(offer) = input else { return false };
    !shared.outage.is_whole_since(offer.made_at) || shared.clock.now() > offer.made_at + OFFER_STANDS
}

/// When the reaper must next look at a record: at its deadline, or to drop it.
pub fn wake_time(shared: &Environment, record: &Record) -> Time {
    match record.deadline(&shared.timings) {
        Some(deadline) => deadline,
        None if record.is_online() => Time::NEVER,
        None => forgettable_at(shared, record),
    }
}

/// Until then, the user counts as `recent`.
fn forgettable_at(shared: &Environment, record: &Record) -> Time {
    record.changed_at + shared.timings.recent_window.max(SAFELY_WRITTEN * 2)
}

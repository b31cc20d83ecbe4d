//! Asks for corrections of hours, decides them and lists them.

use std::{ops::Range, sync::Arc};

use jiff::Timestamp;
use serde::Deserialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::common::{
    error::{Error, Result, Submitted},
    pages::Pages,
    paging::List,
    permissions::{Permissions, Who},
    range::Between,
};
use crate::{
    actors::persistence::Persistence,
    auth::{Access, Forbidden},
    clock::Clock,
    directory::{StatusId, TEXT_BYTES, Text, UserId, is_blank},
    fault::{Code, Fault},
    history::{Correction, CorrectionState, Decision, Filter, History, ListPosition, Page},
    ledger::{CorrectionAction, LONGEST_CORRECTION, Overlay, UnitFrom},
    presence::CorrectionId,
    time::Time,
};

/// More than `limits.changes_per_minute` allows in the longest correction by default.
const SPANS_CHECKED: usize = 400_000;

#[derive(Deserialize, ToSchema)]
pub struct CorrectionRequest {
    user: UserId,
    #[schema(value_type = String, format = DateTime)]
    from: Timestamp,
    /// In the past, and at most 48 hours after `from`.
    #[schema(value_type = String, format = DateTime)]
    to: Timestamp,
    action: CorrectionAction,
    /// Of credited time. By default it is the recorded one, or else `available`.
    status: Option<StatusId>,
    /// At most 512 bytes.
    reason: String,
}

#[derive(Default, Deserialize, ToSchema)]
pub struct DecisionNote {
    /// At most 512 bytes.
    note: Option<String>,
}

#[derive(Clone)]
pub struct CorrectionService {
    pub history: Arc<History>,
    pub persistence: Persistence,
    pub clock: Arc<Clock>,
    pub permissions: Permissions,
}

impl CorrectionService {
    /// It covers all time unless it is given a range.
    pub async fn list(
        &self,
        access: &Access,
        who: Who,
        between: Between,
        state: Option<CorrectionState>,
    ) -> Result<Pages<Correction>> {
        let (filter, range) =
            (self.permissions.filter(access, who).await?, between.times_or_always(&access.space.calendar)?);
        Ok(correction_pages(self.history.clone(), filter, range, state))
    }

    pub async fn get(&self, access: &Access, id: &str) -> Result<Correction> {
        access.caller.may_read_history()?;
        let correction = self.stored(access, id).await?;
        let then = correction.overlay.units.first().and_then(|UnitFrom(_, department, _)| department.as_ref());
        self.permissions.may_reach(access, &correction.key.user, then).await?;
        Ok(correction)
    }

    /// Anyone's own correction waits for someone else's approval. One for another user is approved at once.
    pub async fn create(&self, access: &Access, request: Submitted<CorrectionRequest>) -> Result<Correction> {
        access.caller.may_take_part_in_corrections()?;
        let CorrectionRequest { user, from, to, action, status, reason } = request?;
        let is_own = access.caller.is(&user);
        if !is_own {
            self.permissions.may_oversee(access, &user).await?;
        }
        let (now, id) = (self.clock.now(), CorrectionId(Uuid::now_v7()));
        let overlay = Overlay { id, times: from.into()..to.into(), action, status, units: Vec::new() };
        check(&overlay, access, now)?;
        let reason = checked_text("reason", &reason)?
            .ok_or_else(|| Fault::in_field(Code::Blank, "reason", "say why the hours are wrong"))?;

        self.persistence.flush().await?;
        let key = access.key(user);
        if key.user.is_anonymous() || self.history.user(&key).await?.is_none() {
            return Err(Error::not_found("user", &key.user));
        }
        if !is_own && action == CorrectionAction::Void {
            self.check_not_elsewhere(access, &key.user, &overlay.times).await?;
        }
        let by = access.caller.user.clone();
        let correction = Correction {
            key,
            overlay,
            reason,
            state: if is_own { CorrectionState::Requested } else { CorrectionState::Approved },
            decided_by: by.clone().filter(|_| !is_own),
            decided_at: (!is_own).then_some(now),
            requested_by: by,
            requested_at: now,
            note: None,
        };
        Ok(self.history.create_correction(correction, &access.actor()).await?)
    }

    /// Approves, rejects or withdraws a correction. Its own user can only withdraw it, and only while it waits.
    pub async fn decide(
        &self,
        access: &Access,
        id: &str,
        to: CorrectionState,
        note: Submitted<DecisionNote>,
    ) -> Result<Correction> {
        access.caller.may_take_part_in_corrections()?;
        let Correction { key, overlay, state: from, .. } = self.stored(access, id).await?;
        if !access.caller.is(&key.user) {
            self.permissions.may_oversee(access, &key.user).await?;
        } else if to != CorrectionState::Withdrawn || from == CorrectionState::Approved {
            return Err(Forbidden("someone else must decide on a correction of your own hours").into());
        }
        let note = checked_text("note", &note?.note.unwrap_or_default())?;
        self.persistence.flush().await?;
        let decision = Decision { from, to, note, at: self.clock.now() };
        Ok(self.history.decide_correction(&key.space, overlay.id, decision, &access.actor()).await?)
    }

    /// Someone who has moved to a supervisor's department may have hours in another, which that supervisor cannot see.
    async fn check_not_elsewhere(&self, access: &Access, user: &UserId, times: &Range<Time>) -> Result<()> {
        if access.caller.reaches_everyone() {
            return Ok(());
        }
        let supervised = self.permissions.supervised(access).await?;
        let own = Vec::from_iter(supervised.iter().flat_map(|top| access.space.subtree(top)));
        let filter = Filter { user: Some(user.clone()), ..Filter::all(access.space.id.clone()) };
        let spans = self.history.spans(&filter, times.clone(), &Page { after: None, limit: SPANS_CHECKED }).await?;
        if spans.iter().flat_map(|(_, span)| &span.kind.department).any(|department| !own.contains(department)) {
            return Err(Forbidden("some of that time was spent in another department; an admin can void it").into());
        }
        Ok(())
    }

    async fn stored(&self, access: &Access, id: &str) -> Result<Correction> {
        let not_found = || Error::not_found("correction", id);
        self.history.correction(&access.space.id, id.parse().map_err(|_| not_found())?).await?.ok_or_else(not_found)
    }
}

pub(super) fn correction_pages(
    history: Arc<History>,
    filter: Filter,
    range: Range<Time>,
    state: Option<CorrectionState>,
) -> Pages<Correction> {
    Pages::new(async move |paging| {
        let page = paging.page()?;
        let corrections = history.corrections(&filter, &range, state, &page).await?;
        Ok(List::of(corrections, &page, |last| ListPosition::new(last.overlay.times.start, last.overlay.id)))
    })
}

fn check(Overlay { times, action, status, .. }: &Overlay, access: &Access, now: Time) -> Result<(), Fault> {
    match status {
        _ if times.start < Time(0) => Err(Fault::in_field(Code::InvalidValue, "from", "it is before 1970")),
        _ if times.is_empty() => Err(Fault::in_field(Code::InvalidValue, "to", "it must be after `from`")),
        _ if times.end > now => Err(Fault::in_field(Code::NotOver, "to", "it is in the future")),
        _ if times.end.since(times.start) > LONGEST_CORRECTION => {
            Err(Fault::in_field(Code::TooLong, "to", "it is more than 48 hours after `from`; make several corrections"))
        }
        Some(_) if *action == CorrectionAction::Void => {
            Err(Fault::in_field(Code::InvalidValue, "status", "voided time has none"))
        }
        Some(status) if access.space.status(status).is_none() => {
            Err(Fault::in_field(Code::UnknownStatus, "status", format!("there is no status {:?}", &**status))
                .id(status))
        }
        _ => Ok(()),
    }
}

/// `None` if it is blank. A reason is a record, so one that is too long is refused and not clipped.
fn checked_text(field: &str, given: &str) -> Result<Option<Text>, Fault> {
    if given.trim().len() > TEXT_BYTES {
        let what = format!("it is longer than {TEXT_BYTES} bytes");
        return Err(Fault::in_field(Code::TooLong, field, what).limit(TEXT_BYTES as u64));
    }
    Ok(Some(Text::from(given.trim())).filter(|text| !is_blank(text)))
}

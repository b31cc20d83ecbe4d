//! Makes, approves, rejects and withdraws corrections. Each step is one transaction with the days that it changes, its
//! event and its audit entry.

use std::ops::Range;

use rollcall_entity::{correction, event, span, user};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, PaginatorTrait, QueryFilter, QueryOrder};
use serde_json::json;

use super::table::{self, Correction, CorrectionState, in_state};
use crate::{
    directory::{Actor, Key, SpaceId, Text},
    fault::{Code, Fault},
    history::{
        audit::{self, AuditEntry},
        db::{
            database::{History, WriteTransaction},
            error::{Error, Result},
            sql::{counter, set_counter, upsert},
            values::{parse_some, to_word},
        },
        directory::locks::check_open,
        feed::events::row_about,
        jobs,
        write::timelines,
    },
    ledger::{Overlay, UnitFrom},
    presence::{CorrectionId, EventType},
    time::{Stamp, Time},
};

/// The counter that orders approvals.
const APPROVALS: &str = "approvals";
/// How many of one user's corrections may wait for a decision.
const MOST_WAITING: u64 = 100;

/// A step that takes a correction to another state.
pub struct Decision {
    /// The state that the caller's permission was checked for.
    pub from: CorrectionState,
    pub to: CorrectionState,
    pub note: Option<Text>,
    pub at: Time,
}

impl History {
    /// Stores a correction that is requested, or approved at once. It works out the overlay's `units`.
    pub async fn create_correction(&self, mut correction: Correction, by: &Actor) -> Result<Correction> {
        let (transaction, Key { space, user }) = (self.begin_write().await?, &correction.key);
        if correction.state == CorrectionState::Requested {
            let theirs = correction::Column::Space.eq(&**space).and(correction::Column::User.eq(&**user));
            let waiting = correction::Entity::find().filter(theirs).filter(in_state(CorrectionState::Requested));
            if waiting.count(&*transaction).await? >= MOST_WAITING {
                let detail = format!("{MOST_WAITING} corrections of this user wait already; withdraw some, or wait");
                return Err(Fault::new(Code::TooMany, detail).kind("correction").limit(MOST_WAITING).into());
            }
        }
        let event = self.save_correction(&transaction, &mut correction, None, by).await?;
        self.commit_with_events(transaction, vec![event]).await.map(|()| correction)
    }

    pub async fn decide_correction(
        &self,
        space: &SpaceId,
        id: CorrectionId,
        Decision { from, to, note, at }: Decision,
        by: &Actor,
    ) -> Result<Correction> {
        use CorrectionState::{Approved, Requested, Withdrawn};

        let transaction = self.begin_write().await?;
        let stored = table::load(&*transaction, space, id).await?.ok_or_else(being_erased)?;
        if stored.state != from || !matches!((from, to), (Requested, _) | (Approved, Withdrawn)) {
            let state = to_word(stored.state);
            return Err(Fault::new(Code::AlreadyDecided, format!("the correction is {state} already"))
                .value(&state)
                .into());
        }
        let note = note.or(stored.note.clone());
        let mut correction = Correction { state: to, decided_by: by.user(), decided_at: Some(at), note, ..stored };
        let event = self.save_correction(&transaction, &mut correction, Some(from), by).await?;
        self.commit_with_events(transaction, vec![event]).await.map(|()| correction)
    }

    /// Returns the event to commit with it.
    async fn save_correction(
        &self,
        transaction: &WriteTransaction<'_>,
        correction: &mut Correction,
        before: Option<CorrectionState>,
        by: &Actor,
    ) -> Result<event::Model> {
        let (db, Key { space, user }, times) =
            (&**transaction, correction.key.clone(), correction.overlay.times.clone());
        let entry = user::Entity::find_by_id((space.to_string(), user.to_string())).one(db).await?;
        let is_erasing = jobs::table::in_space(db, &space).await?.iter().any(|job| job.erases(&user));
        let entry = entry.filter(|_| !is_erasing).ok_or_else(being_erased)?;
        let space = self.ensure_space(transaction, &space).await?.for_user(&user).into_owned();

        let is_approved = correction.state == CorrectionState::Approved;
        let changes_days = is_approved || before == Some(CorrectionState::Approved);
        let units_now = units(db, &entry, &times).await?;
        if changes_days || before.is_none() {
            // Its time may be taken from another correction's department, or go back to it.
            let approved = table::overlays(db, &space.id, &[&user], &times).await?;
            let corrected = approved.values().flatten().flat_map(|overlay| overlay.departments_within(&times));
            let own = units_now.iter().map(|UnitFrom(from, department, _)| (department.as_ref(), *from));
            own.chain(corrected).try_for_each(|(department, from)| check_open(&space, department, from))?;
        }
        if is_approved || before.is_none() {
            correction.overlay.units = units_now;
        }
        let approval = if is_approved { counter(db, APPROVALS).await? + 1 } else { 0 };
        if is_approved {
            set_counter(db, APPROVALS, approval).await?;
        }
        upsert::<correction::Entity>(db, vec![correction.model(approval)]).await?;
        if changes_days {
            let mut drafts = timelines::load(db, &space, &[(user, times)].into()).await?;
            drafts.values_mut().for_each(|draft| draft.sum_days(&space));
            timelines::save(transaction, &space.id, &drafts).await?;
        }
        let (audited, event) = announcements(correction, &entry, before, by);
        audit::append(transaction, [audited]).await.map(|()| event)
    }
}

fn being_erased() -> Error {
    Error::InUse("the user is being erased".into())
}

/// Where a user belonged during `times`: where their nearest span before was, or else after, or else as the directory says.
async fn units(db: &impl ConnectionTrait, user: &user::Model, times: &Range<Time>) -> Result<Vec<UnitFrom>> {
    use span::Column::{Space, StartedAt, User};

    let (start, spans) = (times.start.0, span::Entity::find().filter(Space.eq(&user.space).and(User.eq(&user.id))));
    let mut nearest = spans.clone().filter(StartedAt.lte(start)).order_by_desc(StartedAt).one(db).await?;
    let later = spans.filter(StartedAt.gt(start)).order_by_asc(StartedAt);
    if nearest.is_none() {
        nearest = later.clone().one(db).await?;
    }
    let (department, position) = nearest
        .map_or_else(|| (user.department.clone(), user.position.clone()), |span| (span.department, span.position));
    let mut units = vec![(start, department, position)];
    let within = later.filter(StartedAt.lt(times.end.0)).all(db).await?;
    units.extend(within.into_iter().map(|span| (span.started_at, span.department, span.position)));
    units.dedup_by(|next, one| (&next.1, &next.2) == (&one.1, &one.2));
    let read = |(from, department, position): (i64, Option<String>, Option<String>)| {
        Ok(UnitFrom(Time(from), parse_some(department.as_deref())?, parse_some(position.as_deref())?))
    };
    units.into_iter().map(read).collect()
}

fn announcements(
    correction: &Correction,
    user: &user::Model,
    before: Option<CorrectionState>,
    by: &Actor,
) -> (AuditEntry, event::Model) {
    let Correction { key, overlay: Overlay { id, times, action, status, units }, reason, state, note, .. } = correction;
    let kind = match state {
        CorrectionState::Requested => EventType::CorrectionRequested,
        CorrectionState::Approved => EventType::CorrectionApproved,
        CorrectionState::Rejected => EventType::CorrectionRejected,
        CorrectionState::Withdrawn => EventType::CorrectionWithdrawn,
    };
    let mut values = json!({
        "user": key.user, "from": Stamp(times.start), "to": Stamp(times.end), "action": action, "status": status,
        "reason": reason, "note": note, "state": state,
    });
    let entry = AuditEntry::new(by, &key.space, &to_word(kind), &id.to_string()).with(values.clone());
    (values["correction"], values["by"]) = (json!(id), json!(by.user()));
    let unit = units
        .first()
        .map_or((None, None), |UnitFrom(_, department, position)| (department.as_ref(), position.as_ref()));
    (AuditEntry { before: before.map(|state| json!({"state": state})), ..entry }, row_about(user, unit, kind, values))
}

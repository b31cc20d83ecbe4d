//! The `corrections` table.

use std::{collections::BTreeMap, ops::Range};

use rollcall_entity::correction::{self, Column};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, sea_query::Expr,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    directory::{Key, SpaceId, Text, UserId},
    history::{
        audit,
        db::{
            database::History,
            error::Result,
            per_user::{Wanted, rows_from},
            sql::{CHUNK, among},
            values::{from_json, from_word, key_of, parse, parse_some, some_string, to_json, to_word},
        },
    },
    ledger::{LONGEST_CORRECTION, Overlay, UnitFrom},
    presence::CorrectionId,
    time::Time,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CorrectionState {
    Requested,
    Approved,
    Rejected,
    Withdrawn,
}

#[derive(Clone, Debug)]
pub struct Correction {
    pub key: Key,
    pub overlay: Overlay,
    pub reason: Text,
    pub state: CorrectionState,
    /// `None` for the API key, and for a user who has been erased. So is `decided_by`.
    pub requested_by: Option<UserId>,
    pub requested_at: Time,
    /// Who last approved, rejected or withdrew it.
    pub decided_by: Option<UserId>,
    pub decided_at: Option<Time>,
    pub note: Option<Text>,
}

impl Correction {
    pub(in crate::history) fn of(row: &correction::Model) -> Result<Self> {
        Ok(Self {
            key: key_of(&row.space, &row.user),
            overlay: Overlay {
                id: parse(&row.id)?,
                times: Time(row.started_at)..Time(row.ended_at),
                action: from_word(&row.action)?,
                status: parse_some(row.status.as_deref())?,
                units: from_json(&row.units)?,
            },
            reason: row.reason.as_str().into(),
            state: from_word(&row.state)?,
            requested_by: parse_some(row.requested_by.as_deref())?,
            requested_at: Time(row.requested_at),
            decided_by: parse_some(row.decided_by.as_deref())?,
            decided_at: row.decided_at.map(Time),
            note: row.note.as_deref().map(Text::from),
        })
    }

    pub(super) fn model(&self, approval: i64) -> correction::Model {
        let Overlay { id, times, action, status, units } = &self.overlay;
        correction::Model {
            id: id.to_string(),
            space: self.key.space.to_string(),
            user: self.key.user.to_string(),
            started_at: times.start.0,
            ended_at: times.end.0,
            action: to_word(action),
            status: some_string(status.as_ref()),
            reason: self.reason.to_string(),
            department: units.first().and_then(|UnitFrom(_, department, _)| some_string(department.as_ref())),
            position: units.first().and_then(|UnitFrom(.., position)| some_string(position.as_ref())),
            units: to_json(units),
            state: to_word(self.state),
            approval,
            requested_by: some_string(self.requested_by.as_ref()),
            requested_at: self.requested_at.0,
            decided_by: some_string(self.decided_by.as_ref()),
            decided_at: self.decided_at.map(|at| at.0),
            note: some_string(self.note.as_ref()),
        }
    }
}

pub fn in_state(state: CorrectionState) -> Expr {
    Column::State.eq(to_word(state))
}

/// The corrections that overlap or touch `times`. Both columns get both bounds, so that any index serves.
pub fn touching(times: &Range<Time>) -> Expr {
    let starts = Column::StartedAt.between((times.start - LONGEST_CORRECTION).0, times.end.0);
    starts.and(Column::EndedAt.between(times.start.0, (times.end + LONGEST_CORRECTION).0))
}

pub async fn load(db: &impl ConnectionTrait, space: &SpaceId, id: CorrectionId) -> Result<Option<Correction>> {
    let row = correction::Entity::find_by_id(id.to_string()).filter(Column::Space.eq(&**space)).one(db).await?;
    row.as_ref().map(Correction::of).transpose()
}

/// The approved corrections of at most [`CHUNK`] users that touch `times`, by user and in the order of approval.
pub async fn overlays(
    db: &impl ConnectionTrait,
    space: &str,
    users: &[&UserId],
    times: &Range<Time>,
) -> Result<BTreeMap<String, Vec<Overlay>>> {
    overlays_where(db, Condition::all().add(Column::Space.eq(space)).add(among(Column::User, users)), times).await
}

/// As [`overlays`], for the users of one space whom a condition selects.
pub async fn overlays_where(
    db: &impl ConnectionTrait,
    whose: Condition,
    times: &Range<Time>,
) -> Result<BTreeMap<String, Vec<Overlay>>> {
    let approved = whose.add(in_state(CorrectionState::Approved)).add(touching(times));
    let mut rows = correction::Entity::find().filter(approved).all(db).await?;
    rows.sort_unstable_by_key(|row| row.approval);
    let mut overlays = BTreeMap::<String, Vec<Overlay>>::new();
    for row in rows {
        overlays.entry(row.user.clone()).or_default().push(Correction::of(&row)?.overlay);
    }
    Ok(overlays)
}

/// Those of `wanted` who have an approved correction that ends at their bound or later.
pub async fn users_corrected_since(db: &impl ConnectionTrait, wanted: &[Wanted<'_>]) -> Result<Vec<Key>> {
    // The state is tested here, so that no planner picks its index.
    let by_user = [Column::Space, Column::User, Column::EndedAt];
    let rows = rows_from::<correction::Entity>(db, by_user, wanted).await?;
    let approved = rows.iter().filter(|row| row.state == to_word(CorrectionState::Approved));
    Ok(approved.map(|row| key_of(&row.space, &row.user)).collect())
}

/// Deletes some of a space's corrections that match, and their values in the audit trail. Returns how many.
pub async fn delete_some(db: &impl ConnectionTrait, space: &SpaceId, which: Condition) -> Result<usize> {
    let ids = correction::Entity::find().select_only().column(Column::Id).filter(which.add(Column::Space.eq(&**space)));
    let ids: Vec<String> = ids.limit(CHUNK as u64).into_tuple().all(db).await?;
    if !ids.is_empty() {
        audit::remove_values(db, space, "correction", &ids).await?;
        correction::Entity::delete_many().filter(among(Column::Id, &ids)).exec(db).await?;
    }
    Ok(ids.len())
}

/// Takes a user's id out of the corrections that they asked for or decided.
pub async fn remove_mentions(db: &impl ConnectionTrait, space: &SpaceId, user: &UserId) -> Result<()> {
    for column in [Column::RequestedBy, Column::DecidedBy] {
        let unnamed = correction::Entity::update_many().col_expr(column, Expr::val(None::<String>));
        unnamed.filter(Column::Space.eq(&**space).and(column.eq(&**user))).exec(db).await?;
    }
    Ok(())
}

impl History {
    pub async fn correction(&self, space: &SpaceId, id: CorrectionId) -> Result<Option<Correction>> {
        load(&self.reader, space, id).await
    }
}

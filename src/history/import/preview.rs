//! Works out what an import of sessions would add, without storing anything.

use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
};

use rollcall_entity::span;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect};

use super::{
    parts::{PastSession, Placement, covering, in_parts},
    warnings::{Warning, WarningCode, Warnings},
};
use crate::{
    directory::{DepartmentId, Space, Unit, UserId},
    fault::{Code, Fault},
    history::{
        corrections::table::overlays,
        db::{error::Result, sql::among},
        directory::user_rows,
    },
    ledger::{CorrectionAction, cut, on_top},
    time::Time,
};

#[derive(Default)]
pub struct Effect {
    pub added_ms: i64,
    /// The rows that add no time.
    pub unchanged_rows: usize,
    /// For each department, the earliest time that is changed, and its row.
    first_changes: BTreeMap<Option<DepartmentId>, (Time, u32)>,
}

impl Effect {
    /// For an import that changes no time.
    pub fn with_unchanged_rows(unchanged_rows: usize) -> Self {
        Self { unchanged_rows, ..Self::default() }
    }

    pub(super) fn note_change(&mut self, department: Option<DepartmentId>, at: Time, row: u32) {
        self.first_changes
            .entry(department)
            .and_modify(|first| *first = Ord::min(*first, (at, row)))
            .or_insert((at, row));
    }

    pub fn check_unlocked(&self, space: &Space) -> Result<(), Fault> {
        let locked =
            self.first_changes.iter().filter(|(department, (at, _))| *at < space.lock.end().of(department.as_ref()));
        match locked.map(|(_, first)| first).min().zip(space.lock.through()) {
            Some((&(_, row), through)) => {
                let detail = format!("row {row}: it changes time on or before {through}, and those hours are locked");
                Err(Fault::new(Code::Locked, detail).row(row).value(&through.to_string()))
            }
            None => Ok(()),
        }
    }
}

/// It reads a part's worth of history at a time.
pub async fn effect_of(
    db: &impl ConnectionTrait,
    space: &Space,
    sessions: &mut [PastSession],
    warnings: &mut Warnings,
) -> Result<Effect> {
    // How far each user's earlier rows reach.
    let (mut effect, mut reach) = (Effect::default(), HashMap::<UserId, Time>::new());
    for part in in_parts(sessions) {
        let times = part.iter().map(|session| session.start..session.end).reduce(covering).unwrap_or_default();
        let by_user = || part.chunk_by(|one, next| one.user == next.user);
        let users = Vec::from_iter(by_user().map(|rows| &rows[0].user));
        let recorded = recorded(db, space, &users, &times).await?;
        let overlays = overlays(db, &space.id, &users, &times).await?;
        let units = user_rows::units(db, &space.id, &users).await?;
        for rows in by_user() {
            let user = &rows[0].user;
            let recorded = recorded.get(&**user).map_or(&[][..], Vec::as_slice);
            let corrected = on_top(overlays.get(&**user).map_or(&[], Vec::as_slice));
            let usual = units.get(user).cloned().unwrap_or_default();
            let reach = reach.entry(user.clone()).or_default();
            for &PastSession { row, start, end, ref placement, .. } in rows {
                let Unit { department, .. } = Placement::unit(placement.as_deref(), usual.clone());
                let (mut added_ms, mut cause) = (0, None);
                for (times, is_excluded) in cut(&(Ord::max(start, *reach)..end), recorded) {
                    if is_excluded.is_none() {
                        effect.note_change(department.clone(), times.start, row);
                    }
                    for (times, overlay) in cut(&times, &corrected) {
                        // A new span takes a correction's time into its own department.
                        let moved = overlay.filter(|_| is_excluded.is_none()).into_iter();
                        for (department, at) in moved.flat_map(|overlay| overlay.departments_within(&times)) {
                            effect.note_change(department.cloned(), at, row);
                        }
                        match (overlay.map(|overlay| overlay.action), is_excluded) {
                            (None, None) => added_ms += times.end.0 - times.start.0,
                            (None, Some(true)) => {
                                cause = Some((WarningCode::Excluded, "its time is recorded as excluded"))
                            }
                            (Some(CorrectionAction::Void), None | Some(true)) => {
                                cause = Some((WarningCode::Voided, "a correction voids its time"))
                            }
                            _ => {}
                        }
                    }
                }
                *reach = Ord::max(*reach, end);
                effect.added_ms += added_ms;
                effect.unchanged_rows += usize::from(added_ms == 0);
                if let Some((code, cause)) = cause.filter(|_| added_ms == 0) {
                    warnings.add(Warning::new(
                        row,
                        code,
                        format!("it adds nothing, because {cause}; a correction can credit it"),
                    ));
                }
            }
        }
    }
    Ok(effect)
}

/// Each user's spans around `times`, in order, with whether they are excluded.
async fn recorded(
    db: &impl ConnectionTrait,
    space: &Space,
    users: &[&UserId],
    times: &Range<Time>,
) -> Result<BTreeMap<String, Vec<(Range<Time>, bool)>>> {
    use span::Column::{EndedAt, Excluded, Space, StartedAt, User};

    let spans = span::Entity::find().select_only().columns([User, StartedAt, EndedAt, Excluded]);
    let spans = spans.filter(Space.eq(&*space.id)).filter(among(User, users));
    let spans = spans.filter(StartedAt.between(times.start.utc_midnight().0, times.end.0));
    let mut spans: Vec<(String, i64, i64, Option<String>)> = spans.into_tuple().all(db).await?;
    spans.sort_unstable_by_key(|(_, started_at, ..)| *started_at);
    let mut by_user = BTreeMap::<String, Vec<_>>::new();
    for (user, started_at, ended_at, excluded) in spans {
        by_user.entry(user).or_default().push((Time(started_at)..Time(ended_at), excluded.is_some()));
    }
    Ok(by_user)
}

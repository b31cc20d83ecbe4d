//! Lists everyone in the directory, online or not, with what is expected of them now.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    common::{
        error::Result,
        flush::Flusher,
        paging::{List, Paging},
        permissions::{Permissions, Who},
    },
    shifts::ShownShift,
};
use crate::{
    actors::user::Engine,
    auth::Access,
    directory::{DepartmentId, Space, UserId},
    history::{Filter, History},
    live::SharedRoster,
    presence::{Presence, Record},
    shifts::Shift,
    time::Time,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Adhering {
    /// Only those on a shift who do, or do not, keep to it now.
    adherent: Option<bool>,
    /// Only those on a shift who have, or have not, been here since it began.
    arrived: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct RosterEntry {
    #[serde(flatten)]
    presence: Presence,
    /// The running one. This and the next two are left out for members and viewers, and beyond a supervisor's departments.
    #[serde(skip_serializing_if = "Option::is_none")]
    shift: Option<Option<ShownShift>>,
    /// The status of the running activity, or else `work`. Null without a shift, as is `adherent`.
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<Option<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    adherent: Option<Option<bool>>,
}

impl RosterEntry {
    /// `shift` is `None` if the caller may not know of one.
    fn of(space: &Space, presence: Presence, record: &Record, shift: Option<Option<Shift>>, now: Time) -> Self {
        let running = shift.as_ref().map(Option::as_ref);
        let expected = |shift: &Shift| shift.activity_at(now).map_or("work", |activity| &activity.status).to_owned();
        let name = presence.name.clone();
        Self {
            presence,
            expected: running.map(|shift| shift.map(expected)),
            adherent: running.map(|shift| shift.map(|shift| shift.is_kept_by(record.attended_status(), now, space))),
            shift: shift.map(|shift| shift.map(|shift| ShownShift::of(space, shift, name))),
        }
    }
}

pub struct RosterService {
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub permissions: Permissions,
    pub flusher: Flusher,
}

impl RosterService {
    pub async fn list(
        &self,
        access: &Access,
        who: Who,
        wanted: Adhering,
        paging: &Paging,
    ) -> Result<List<RosterEntry>> {
        let Access { caller, space, .. } = access;
        caller.may_see_space()?;
        let only_on_shift = wanted.adherent.or(wanted.arrived).is_some();
        if only_on_shift {
            caller.may_see_adherence()?;
        }
        let (sees_shifts, supervised) =
            (caller.may_see_adherence().is_ok(), self.permissions.supervised(access).await?);
        let oversees = |department: Option<&DepartmentId>| {
            sees_shifts && caller.may_oversee(space, &supervised, department).is_ok()
        };
        let departments = who.department.map(|top| self.history.department_set(space.subtree(&top)));
        let filter = Filter { user: who.user, departments, position: who.position, ..Filter::all(space.id.clone()) };

        // Someone who has just come online for the first time may still be in the queue.
        self.flusher.flush_if_quick().await;
        self.engine.outage.until_restored().await;
        let (roster, now) = (self.engine.rosters.current(&space.id).await?, self.engine.clock.now());
        let (users, shifts) = match only_on_shift {
            true => {
                let mut shifts = self.history.running_shifts(&filter, now).await?;
                shifts.retain(|shift| oversees(shift.unit.department.as_ref()) && !space.is_disabled(&shift.user));
                self.narrow(&mut shifts, wanted, &roster, (space, now)).await?;
                (paging.slice(shifts.iter().map(|shift| shift.user.clone()), |user| user)?, shifts)
            }
            false => {
                let page = paging.page()?;
                let users = List::of(self.history.enabled_users(&filter, &page).await?, &page, UserId::clone);
                let asked = if sees_shifts { &users.items[..] } else { &[] };
                let shifts = self.history.running_shifts_of(&space.id, asked, now).await?;
                (users, shifts)
            }
        };
        let mut records = self.engine.reader.records_in(&roster, &space.id, &Vec::from_iter(&users.items)).await?;
        let mut shifts = BTreeMap::from_iter(shifts.into_iter().map(|shift| (shift.user.clone(), shift)));
        Ok(users.map(|user| {
            let (record, shift) = (records.remove(&user).unwrap_or_default(), shifts.remove(&user));
            let department = shift.as_ref().map_or(record.profile.department(), |shift| shift.unit.department.as_ref());
            let presence = record.presence(&user, caller.sight_of(&user));
            let is_shown = oversees(department);
            RosterEntry::of(space, presence, &record, is_shown.then_some(shift), now)
        }))
    }

    /// Keeps those of the running `shifts` that the filters ask for.
    async fn narrow(
        &self,
        shifts: &mut Vec<Shift>,
        Adhering { adherent, arrived }: Adhering,
        roster: &SharedRoster,
        (space, now): (&Space, Time),
    ) -> Result<()> {
        roster.ask(|roster| {
            shifts.retain(|shift| {
                let status = roster.record(&shift.user).and_then(|record| record.attended_status());
                adherent.is_none_or(|wanted| shift.is_kept_by(status, now, space) == wanted)
            });
        });
        if let Some(wanted) = arrived {
            let users = Vec::from_iter(shifts.iter().map(|shift| &shift.user));
            let records = self.engine.reader.records_in(roster, &space.id, &users).await?;
            shifts.retain(|Shift { user, times, .. }| {
                let has_been_here = |record: &Arc<Record>| record.away_since().is_none_or(|since| since > times.start);
                records.get(user).is_some_and(has_been_here) == wanted
            });
        }
        Ok(())
    }
}

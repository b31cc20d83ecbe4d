//! Lists and changes shifts.

use std::{ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_with::rust::double_option;
use utoipa::ToSchema;

use super::{
    common::{
        error::{Error, Result, Submitted},
        flush::Flusher,
        pages::Pages,
        paging::List,
        permissions::{Permissions, Who},
        range::Between,
    },
    exports::Tabular,
};
use crate::{
    auth::Access,
    directory::{DepartmentId, EditMode, PositionId, ShiftId, Space, StatusId, Text, Unit, UserId, refuse_blank},
    fault::{Code, Fault},
    history::{Filter, History, ListPosition, PlannedShift},
    shifts::{Activity, Shift, ShownActivity, check_plan},
    time::{Stamp, Time},
};

/// A new shift needs `user`, `start` and `end`. In a change, a field that is left out keeps its value.
#[derive(Deserialize, ToSchema)]
pub struct ShiftEdit {
    /// They are added to the directory if they are not in it.
    user: Option<UserId>,
    start: Option<Stamp>,
    /// At most 24 hours after `start`.
    end: Option<Stamp>,
    /// At most 100. They lie inside the shift, and do not overlap.
    #[serde(default, with = "double_option")]
    activities: Option<Option<Vec<ShownActivity>>>,
}

impl ShiftEdit {
    fn applied_to(self, stored: Option<&Shift>, space: &Space) -> Result<PlannedShift, Fault> {
        let missing = |field| Fault::in_field(Code::MissingField, field, "a new shift needs it");
        let user = self.user.or(stored.map(|it| it.user.clone())).ok_or_else(|| missing("user"))?;
        let start =
            self.start.map(|Stamp(at)| at).or(stored.map(|it| it.times.start)).ok_or_else(|| missing("start"))?;
        let end = self.end.map(|Stamp(at)| at).or(stored.map(|it| it.times.end)).ok_or_else(|| missing("end"))?;
        refuse_blank("user", Some(&user))?;
        if user.is_anonymous() {
            return Err(Fault::in_field(Code::InvalidValue, "user", "this id stands for someone who was erased"));
        }
        let before = stored.map_or(&[][..], |it| &it.activities);
        let given = self.activities.map(|given| given.into_iter().flatten().map(Activity::from).collect());
        let mut activities = given.unwrap_or_else(|| before.to_vec());
        // A shift keeps a status that has been deleted.
        let is_status = |id: &StatusId| space.status(id).is_some() || before.iter().any(|it| it.status == *id);
        check_plan(&(start..end), &mut activities, is_status)?;
        Ok(PlannedShift { user, times: start..end, activities })
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Shift)]
pub struct ShownShift {
    id: ShiftId,
    user: UserId,
    name: Option<Text>,
    /// That of its user, as is `position`. Both follow the user until the shift is over.
    department: Option<DepartmentId>,
    position: Option<PositionId>,
    /// That of its department.
    timezone: String,
    start: Stamp,
    end: Stamp,
    activities: Vec<ShownActivity>,
}

impl ShownShift {
    pub const READ_ONLY: &[&str] = &["name", "department", "position", "timezone"];

    pub(super) fn of(
        space: &Space,
        Shift { id, user, times, activities, unit, .. }: Shift,
        name: Option<Text>,
    ) -> Self {
        Self {
            id,
            user,
            name,
            timezone: space.calendar_of(unit.department.as_ref()).name().into(),
            department: unit.department,
            position: unit.position,
            start: Stamp(times.start),
            end: Stamp(times.end),
            activities: activities.into_iter().map(ShownActivity::from).collect(),
        }
    }
}

impl Tabular for ShownShift {
    const NAME: &str = "shifts";
    const COLUMNS: &str = "id user name department position start end activities";
}

pub struct ShiftService {
    pub history: Arc<History>,
    pub permissions: Permissions,
    pub flusher: Flusher,
}

impl ShiftService {
    /// It covers all time unless it is given a range.
    pub async fn list(&self, access: &Access, who: Who, between: Between) -> Result<Pages<ShownShift>> {
        let filter = self.permissions.filter_of_shifts(access, who).await?;
        let times = between.times_or_always(&access.space.calendar)?;
        Ok(shift_pages(self.history.clone(), access.space.clone(), filter, times))
    }

    pub async fn get(&self, access: &Access, id: &ShiftId) -> Result<ShownShift> {
        access.caller.may_read_shifts()?;
        let shift = self.history.shift(&access.space.id, id).await?.ok_or_else(|| Error::not_found("shift", id))?;
        self.permissions.may_reach(access, &shift.user, shift.unit.department.as_ref()).await?;
        self.shown(access, shift).await
    }

    pub async fn put(
        &self,
        access: &Access,
        id: &ShiftId,
        mode: EditMode,
        edit: Submitted<ShiftEdit>,
    ) -> Result<ShownShift> {
        access.caller.may_edit_shifts()?;
        let edit = edit?;
        // A user whom a token has just put in a department may still be in the queue.
        self.flusher.flush_if_quick().await;
        let planned = |stored: Option<&Shift>| {
            mode.check("shift", id, stored.is_some())?;
            Ok(Some(edit.applied_to(stored, &access.space)?))
        };
        let shift = self.change(access, id, planned).await?.ok_or_else(|| Error::not_found("shift", id))?;
        self.shown(access, shift).await
    }

    pub async fn delete(&self, access: &Access, id: &ShiftId) -> Result<()> {
        access.caller.may_edit_shifts()?;
        self.change(access, id, |stored| stored.map(|_| None).ok_or_else(|| Error::not_found("shift", id)))
            .await
            .map(drop)
    }

    async fn change(
        &self,
        access: &Access,
        id: &ShiftId,
        edit: impl FnOnce(Option<&Shift>) -> Result<Option<PlannedShift>>,
    ) -> Result<Option<Shift>> {
        let (Access { caller, space, .. }, supervised) = (access, self.permissions.supervised(access).await?);
        let may_change = |unit: &Unit| Ok(caller.may_oversee(space, &supervised, unit.department.as_ref())?);
        self.history.edit_shift((&space.id, id), edit, may_change, &access.actor()).await
    }

    async fn shown(&self, access: &Access, shift: Shift) -> Result<ShownShift> {
        let name = self.history.names(&access.space.id, &[&shift.user].into()).await?.into_values().next();
        Ok(ShownShift::of(&access.space, shift, name))
    }
}

pub(super) fn shift_pages(
    history: Arc<History>,
    space: Arc<Space>,
    filter: Filter,
    times: Range<Time>,
) -> Pages<ShownShift> {
    Pages::new(async move |paging| {
        let page = paging.page()?;
        let shifts = history.shifts(&filter, &times, &page).await?;
        let names = history.names(&space.id, &shifts.iter().map(|shift| &shift.user).collect()).await?;
        Ok(List::of(shifts, &page, |last| ListPosition::new(last.times.start, &last.user)).map(|shift| {
            let name = names.get(&shift.user).cloned();
            ShownShift::of(&space, shift, name)
        }))
    })
}

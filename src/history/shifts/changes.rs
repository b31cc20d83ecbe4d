//! Creates, changes and deletes one shift. Each is one transaction with its audit entry.

use std::ops::Range;

use rollcall_entity::shift;
use serde_json::{Value, json};

use super::table::{self, shift_model};
use crate::{
    clock::Clock,
    directory::{Actor, ShiftId, Space, SpaceId, Unit, UserId},
    fault::{Code, Fault},
    history::{
        audit::{self, AuditEntry},
        db::{
            database::{History, WriteTransaction},
            error::{Error, Result},
            sql::{delete, upsert},
        },
        directory::user_rows,
        jobs,
    },
    shifts::{Activity, Shift, ShownActivity},
    time::{Stamp, Time},
};

/// What a caller says of a shift.
pub struct PlannedShift {
    pub user: UserId,
    pub times: Range<Time>,
    pub activities: Vec<Activity>,
}

/// A shift is locked with the date on which it starts.
pub fn is_locked(space: &Space, shift: &Shift) -> bool {
    shift.times.start < space.lock.end().of(shift.unit.department.as_ref())
}

pub fn check_unlocked(space: &Space, shift: &Shift) -> Result<(), Fault> {
    match space.lock.through().filter(|_| is_locked(space, shift)) {
        Some(through) => {
            let detail = format!("that would change a shift on or before {through}, and those days are locked");
            Err(Fault::new(Code::Locked, detail).value(&through.to_string()))
        }
        None => Ok(()),
    }
}

/// `place` says what overlaps, such as `row 3: it`.
pub fn overlap(place: &str, space: &Space, Shift { id, user, times, unit, .. }: &Shift) -> Fault {
    let calendar = space.calendar_of(unit.department.as_ref());
    let [start, end] = [times.start, times.end].map(|at| calendar.0.to_datetime(at.timestamp()).strftime("%F %R"));
    let detail = format!(
        "{place} overlaps the shift {:?} of {:?}, from {start} to {end} in {}; change or delete that first",
        &**id,
        &**user,
        calendar.name()
    );
    Fault::new(Code::Overlap, detail).kind("shift").id(id)
}

impl History {
    /// Stores what `edit` makes of the stored shift, or deletes it if that is `None`. `may_change` is asked about where the
    /// shift belongs, before and after. An unknown user is created.
    pub async fn edit_shift<E: From<Error> + From<Fault>>(
        &self,
        (space, id): (&SpaceId, &ShiftId),
        edit: impl FnOnce(Option<&Shift>) -> Result<Option<PlannedShift>, E>,
        may_change: impl Fn(&Unit) -> Result<(), E>,
        by: &Actor,
    ) -> Result<Option<Shift>, E> {
        let transaction = self.begin_write().await?;
        let (db, space) = (&*transaction, self.space_for_job(&transaction, space).await?);
        let before = table::with_ids(db, &space.id, &[id]).await?.pop();
        before.iter().try_for_each(|stored| may_change(&stored.unit))?;
        let mut after = None;
        if let Some(PlannedShift { user, times, activities }) = edit(before.as_ref())? {
            // A shift stays where it belongs, unless it goes to another user, or from the past into the future.
            let now = Clock::wall();
            let kept =
                before.as_ref().filter(|stored| stored.user == user && (stored.times.end > now || times.end <= now));
            let unit = match kept {
                Some(stored) => stored.unit.clone(),
                None => ensure_user(&transaction, &space.id, &user).await?,
            };
            may_change(&unit)?;
            after = Some(Shift { id: id.clone(), user, times, activities, unit, import: None });
        }
        let values = [&before, &after].map(|shift| shift.as_ref().map(audited));
        let Some(entry) = AuditEntry::of_edit(by, &space.id, "shift", id, values) else { return Ok(before) };

        let space = jobs::table::after_jobs(space.clone(), &jobs::table::in_space(db, &space.id).await?)?;
        before.iter().chain(&after).try_for_each(|shift| check_unlocked(&space, shift))?;
        delete::<shift::Entity>(db, &Vec::from_iter(before.map(|shift| shift_model(&space.id, &shift)))).await?;
        if let Some(shift) = &after {
            if let Some(other) = table::of_users(db, &space.id, &[&shift.user], &shift.times).await?.first() {
                return Err(overlap("it", &space, other).into());
            }
            upsert::<shift::Entity>(db, vec![shift_model(&space.id, shift)]).await?;
        }
        audit::append(&transaction, [entry]).await?;
        transaction.commit().await?;
        Ok(after)
    }
}

/// Returns where the user belongs.
async fn ensure_user(transaction: &WriteTransaction<'_>, space: &SpaceId, user: &UserId) -> Result<Unit> {
    if jobs::table::in_space(&**transaction, space).await?.iter().any(|job| job.erases(user)) {
        return Err(Error::InUse("the user is being erased".into()));
    }
    let unit = user_rows::units(&**transaction, space, &[user]).await?.remove(user);
    if unit.is_none() {
        user_rows::save(transaction, vec![user_rows::blank(space, user)]).await?;
    }
    Ok(unit.unwrap_or_default())
}

fn audited(Shift { user, times, activities, .. }: &Shift) -> Value {
    let activities = Vec::from_iter(activities.iter().cloned().map(ShownActivity::from));
    json!({"user": user, "start": Stamp(times.start), "end": Stamp(times.end), "activities": activities})
}

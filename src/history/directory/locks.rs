//! Moves a space's lock, as a [job](crate::history::jobs) that goes through the users as a [change of
//! zone](super::zone_change) does.
//!
//! Locking stores the time that open spans have on the locked days. Unlocking sums the freed days again, since the zone
//! may have changed and late changes may have arrived while they were locked.

use std::time::Duration;

use rollcall_entity::{OPEN, period, space};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect};

use super::spaces::space_model;
use crate::{
    directory::{DepartmentId, Space, UserId},
    fault::{Code, Fault},
    history::{
        db::{database::History, error::Result, sql::upsert, values::parse},
        jobs::{
            run::Next,
            table::{Job, JobTask},
        },
        upkeep::rebuild::{Rebuilder, users_after},
    },
    time::Time,
};

/// The days around a lock's edge may have been summed in a zone that is up to 26 hours away.
const ZONES_APART: Duration = Duration::from_secs(2 * 86_400);

/// Fails if a department's totals at this time may not change.
pub fn check_open(space: &Space, department: Option<&DepartmentId>, at: Time) -> Result<(), Fault> {
    match space.lock.through() {
        Some(through) if at < space.lock.end().of(department) => {
            let detail = format!("that would change hours on or before {through}, which are locked");
            Err(Fault::new(Code::Locked, detail).value(&through.to_string()))
        }
        _ if at < space.sealed_at.of(department) => {
            Err(Fault::new(Code::Sealed, "that would change hours whose spans retention has deleted"))
        }
        _ => Ok(()),
    }
}

impl History {
    /// Call [`Self::wait_for_turn`] first.
    pub async fn move_lock(&self, job: &Job) -> Result<()> {
        let JobTask::Lock { through } = job.task else { return Ok(()) };
        let mut rebuilder = Rebuilder::default();
        self.advance(job.id, "moving a lock", async |slice, job| {
            let (db, space) = (&***slice, self.ensure_space(slice, &job.space).await?);
            let moved = Space { lock: space.lock_through(through), rebuild: None, ..space.clone() };
            let (old_end, (first_end, last_end)) = (*space.fixed_between().end(), moved.fixed_between().into_inner());
            let (after, limit) = (space.rebuild.as_ref().map(|rebuild| &rebuild.done_through), rebuilder.at_once());
            let is_unlocking = moved.fixed_before() < space.fixed_before();
            let users = match is_unlocking {
                true => users_after(db, &space.id, after, limit).await?,
                false => online_since_before(db, &space, last_end, after, limit).await?,
            };
            if users.is_empty() {
                upsert::<space::Entity>(db, vec![space_model(&moved)]).await?;
                return Ok(Next::Finish);
            }
            let times = if is_unlocking { first_end - ZONES_APART..old_end + ZONES_APART } else { first_end..last_end };
            rebuilder
                .edit_days(slice, [&space, &moved], &users, times, |draft| match is_unlocking {
                    true => draft.sum_days(&moved),
                    false => draft.sum_open_span(&space, &moved.lock),
                })
                .await?;
            Ok(Next::Step)
        })
        .await
    }
}

/// The next `limit` users, by id, whose open period began before `time`.
async fn online_since_before(
    db: &impl ConnectionTrait,
    space: &Space,
    time: Time,
    after: Option<&UserId>,
    limit: usize,
) -> Result<Vec<UserId>> {
    use period::Column::{EndedAt, Space, StartedAt, User};

    // The `+ 0` keeps the planner on the index of ends, in which open periods lie together.
    let open = Space.eq(&*space.id).and(EndedAt.eq(OPEN)).and(StartedAt.into_expr().add(0).lt(time.0));
    let users =
        period::Entity::find().select_only().column(User).filter(open.and(User.gt(after.map_or("", |user| user))));
    let users: Vec<String> = users.order_by_asc(User).limit(limit as u64).into_tuple().all(db).await?;
    users.iter().map(|user| parse(user)).collect()
}

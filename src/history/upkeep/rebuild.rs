//! Goes through a space's whole history a few users at a time, to sum its days again.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use rollcall_entity::{day, month, period, space, span};
use sea_orm::{ConnectionTrait, EntityTrait, ExprTrait, Order, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr};

use crate::{
    directory::{Rebuild, Space, SpaceId, UserId},
    history::{
        db::{database::WriteTransaction, error::Result, sql::upsert, values::parse},
        directory::spaces::space_model,
        jobs,
        write::timelines,
    },
    ledger::Draft,
    time::Time,
};

/// Kept small, because each user's whole history is loaded into memory.
pub const USERS_AT_ONCE: usize = 16;
/// A step's users may have any number of spans. So the first step takes one user, and the next takes twice as many if it
/// loaded fewer spans than this, or else half as many.
const SPANS_AT_ONCE: usize = 4096;

/// Takes the steps of a change of zone or of the lock.
#[derive(Default)]
pub struct Rebuilder {
    doublings: u32,
}

impl Rebuilder {
    /// How many users the next step should take.
    pub fn at_once(&self) -> usize {
        1 << self.doublings
    }

    /// Edits the days of `users` that `times` touches, and notes in the space's row that `next` applies up to the last of
    /// them. It leaves alone the days that have no spans to be summed from.
    pub async fn edit_days(
        &mut self,
        transaction: &WriteTransaction<'_>,
        [space, next]: [&Space; 2],
        users: &[UserId],
        times: Range<Time>,
        edit: impl FnMut(&mut Draft),
    ) -> Result<()> {
        let (db, jobs) = (&**transaction, jobs::table::in_space(&**transaction, &space.id).await?);
        let summed = users.iter().filter(|user| !user.is_anonymous() && !jobs.iter().any(|job| job.erases(user)));
        let extents = summed.map(|user| (user.clone(), times.clone())).collect();
        // The one with fewer fixed days may have to read from an earlier time.
        let loaded_as = if next.fixed_before() > space.fixed_before() { space } else { next };
        let mut drafts = timelines::load(db, loaded_as, &extents).await?;
        drafts.values_mut().for_each(edit);
        timelines::save(transaction, &space.id, &drafts).await?;

        let is_small = drafts.values().map(|draft| draft.stored.spans.len()).sum::<usize>() < SPANS_AT_ONCE;
        self.doublings =
            Ord::min(self.doublings.saturating_add_signed(if is_small { 1 } else { -1 }), USERS_AT_ONCE.ilog2());
        let done_through = users.last().cloned();
        let rebuild = done_through.map(|done_through| Rebuild {
            calendar: next.calendar.clone(),
            zones: next.zones.clone(),
            lock: next.lock.clone(),
            done_through,
        });
        upsert::<space::Entity>(db, vec![space_model(&Space { rebuild, ..space.clone() })]).await
    }
}

/// The next `limit` users, by id, who have any period, span, day or month.
pub async fn users_after(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    after: Option<&UserId>,
    limit: usize,
) -> Result<Vec<UserId>> {
    async fn of<E: EntityTrait>(
        db: &impl ConnectionTrait,
        space: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<String>> {
        let users = E::find().select_only().expr(Expr::col("user")).distinct();
        let users = users.filter(Expr::col("space").eq(space).and(Expr::col("user").gt(after)));
        Ok(users.order_by(Expr::col("user"), Order::Asc).limit(limit as u64).into_tuple().all(db).await?)
    }
    let after = after.map_or("", |user| user);
    let mut users = BTreeSet::from_iter(of::<period::Entity>(db, space, after, limit).await?);
    users.extend(of::<span::Entity>(db, space, after, limit).await?);
    users.extend(of::<day::Entity>(db, space, after, limit).await?);
    users.extend(of::<month::Entity>(db, space, after, limit).await?);
    users.iter().take(limit).map(|user| parse(user)).collect()
}

pub async fn whole_histories(
    db: &impl ConnectionTrait,
    space: &Space,
    users: &[UserId],
) -> Result<BTreeMap<UserId, Draft>> {
    timelines::load(db, space, &users.iter().map(|user| (user.clone(), Time::default()..Time::NEVER)).collect()).await
}

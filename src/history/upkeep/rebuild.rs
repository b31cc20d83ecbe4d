//! Goes through a space's whole history a few users at a time, to sum its days again.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_entity::{day, month, period, span};
use sea_orm::{ConnectionTrait, EntityTrait, ExprTrait, Order, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr};

use crate::{
    directory::{Space, SpaceId, UserId},
    history::{
        db::{database::WriteTransaction, error::Result, values::parse},
        write::timelines,
    },
    ledger::Draft,
    time::Time,
};

/// Kept small, because each user's whole history is loaded into memory.
const USERS_AT_ONCE: usize = 16;

/// Recomputes the days that are not sealed, in the space's current time zone.
pub async fn rebuild_days(transaction: &WriteTransaction<'_>, space: &Space) -> Result<()> {
    let mut after = None;
    loop {
        let users = users_after(&**transaction, &space.id, after.as_ref()).await?;
        if users.is_empty() {
            return Ok(());
        }
        let mut drafts = whole_histories(&**transaction, space, &users).await?;
        drafts.values_mut().for_each(|draft| draft.sum_days(space));
        timelines::save(transaction, &space.id, &drafts).await?;
        after = users.into_iter().next_back();
    }
}

/// The next few users, by id, who have any period, span, day or month.
pub async fn users_after(db: &impl ConnectionTrait, space: &SpaceId, after: Option<&UserId>) -> Result<Vec<UserId>> {
    async fn of<E: EntityTrait>(db: &impl ConnectionTrait, space: &str, after: &str) -> Result<Vec<String>> {
        let users = E::find().select_only().expr(Expr::col("user")).distinct();
        let users = users.filter(Expr::col("space").eq(space).and(Expr::col("user").gt(after)));
        Ok(users.order_by(Expr::col("user"), Order::Asc).limit(USERS_AT_ONCE as u64).into_tuple().all(db).await?)
    }
    let after = after.map_or("", |user| user);
    let mut users = BTreeSet::from_iter(of::<period::Entity>(db, space, after).await?);
    users.extend(of::<span::Entity>(db, space, after).await?);
    users.extend(of::<day::Entity>(db, space, after).await?);
    users.extend(of::<month::Entity>(db, space, after).await?);
    users.iter().take(USERS_AT_ONCE).map(|user| parse(user)).collect()
}

pub async fn whole_histories(
    db: &impl ConnectionTrait,
    space: &Space,
    users: &[UserId],
) -> Result<BTreeMap<UserId, Draft>> {
    timelines::load(db, space, &users.iter().map(|user| (user.clone(), Time::default()..Time::NEVER)).collect()).await
}

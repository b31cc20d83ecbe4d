//! Goes through a space's whole history a few users at a time, to sum its days again.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_entity::{day, month, period, span};
use sea_orm::{ConnectionTrait, EntityTrait, ExprTrait, Order, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr};

use crate::{
    directory::{Space, SpaceId, UserId},
    history::{
        db::{error::Result, values::parse},
        write::timelines,
    },
    ledger::Draft,
    time::Time,
};

/// Kept small, because each user's whole history is loaded into memory.
pub const USERS_AT_ONCE: usize = 16;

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

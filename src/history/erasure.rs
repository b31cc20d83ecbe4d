//! Erases a user, or a whole space. A table that names either is listed in [`History::erase`].

use rollcall_entity::{day, department, month, period, position, session, space, span, user};
use sea_orm::{Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, sea_query::Expr};

use super::{History, Result};
use crate::presence::{SpaceId, UserId};

/// Whom to erase.
#[derive(Clone, Debug)]
pub struct Erasure {
    pub space: SpaceId,
    /// `None` for the space itself, with everyone in it.
    pub user: Option<UserId>,
}

impl Erasure {
    /// The rows of a table whose column `user` names a user.
    fn rows(&self, user: &'static str) -> Condition {
        let user = self.user.as_ref().map(|id| Expr::col(user).eq(&**id));
        Condition::all().add(Expr::col("space").eq(&*self.space)).add_option(user)
    }

    async fn delete<E: EntityTrait>(&self, db: &impl ConnectionTrait, user: &'static str) -> Result<()> {
        E::delete_many().filter(self.rows(user)).exec(db).await?;
        Ok(())
    }
}

impl History {
    pub async fn has_history(&self, erasure: &Erasure) -> Result<bool> {
        let db = &self.reader;
        Ok(session::Entity::find().filter(erasure.rows("user")).one(db).await?.is_some()
            || period::Entity::find().filter(erasure.rows("user")).one(db).await?.is_some()
            || day::Entity::find().filter(erasure.rows("user")).one(db).await?.is_some())
    }

    /// Disables the users, so that none comes back while the erasure is under way.
    pub async fn bar(&self, erasure: &Erasure) -> Result<()> {
        let turn = self.turn().await?;
        let disabled = user::Entity::update_many().col_expr(user::Column::Enabled, Expr::val(false));
        disabled.filter(erasure.rows("id")).exec(&*turn).await?;
        turn.commit().await
    }

    pub async fn erase(&self, erasure: &Erasure) -> Result<()> {
        let turn = self.turn().await?;
        erasure.delete::<session::Entity>(&*turn, "user").await?;
        erasure.delete::<period::Entity>(&*turn, "user").await?;
        erasure.delete::<span::Entity>(&*turn, "user").await?;
        erasure.delete::<day::Entity>(&*turn, "user").await?;
        erasure.delete::<month::Entity>(&*turn, "user").await?;
        erasure.delete::<user::Entity>(&*turn, "id").await?;
        if erasure.user.is_none() {
            erasure.delete::<department::Entity>(&*turn, "id").await?;
            erasure.delete::<position::Entity>(&*turn, "id").await?;
            space::Entity::delete_by_id(&*erasure.space).exec(&*turn).await?;
        }
        turn.commit().await
    }
}

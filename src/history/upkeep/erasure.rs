//! Erases a user, or a whole space. Every table that refers to either must be listed in [`History::erase`].

use rollcall_entity::{
    alert, curve, day, department, event, month, period, position, session, site_day, space, span, user, view, visit,
    visitor,
};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect,
    sea_query::{Expr, Func},
};

use crate::{
    directory::{SpaceId, UserId},
    history::{
        clickhouse::log::{self, Purge, Work},
        db::{
            database::History,
            error::Result,
            values::{to_json, to_word},
        },
        write::stale_curves::{self, Counted},
    },
    presence::EventType,
};

/// Whom to erase.
#[derive(Clone, Debug)]
pub struct Erasure {
    pub space: SpaceId,
    /// `None` for the space itself, with everyone in it.
    pub user: Option<UserId>,
}

impl Erasure {
    /// The condition for the rows to erase. `user` is the name of the table's column of user ids, and is ignored when a
    /// whole space is erased.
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
            || day::Entity::find().filter(erasure.rows("user")).one(db).await?.is_some()
            || erasure.user.is_none() && site_day::Entity::find().filter(erasure.rows("id")).one(db).await?.is_some())
    }

    /// Disables the users, so that none comes back while the erasure is under way.
    pub async fn bar(&self, erasure: &Erasure) -> Result<()> {
        let transaction = self.begin_write().await?;
        let disabled = user::Entity::update_many().col_expr(user::Column::Enabled, Expr::val(false));
        disabled.filter(erasure.rows("id")).exec(&*transaction).await?;
        transaction.commit().await
    }

    /// Finds the events in which this user set someone else's status. Returns the cursor of each, and its `data` with
    /// the user's id removed. The search is too slow to run under the write lock.
    async fn statuses_set_by(&self, Erasure { space, user }: &Erasure) -> Result<Vec<(i64, String)>> {
        let Some(user) = user else { return Ok(Vec::new()) };
        let named = format!(r#""by":{}"#, to_json(user));
        let data = || Expr::col(event::Column::Data);
        let unnamed: Expr = Func::cust("REPLACE").args([data(), named.into(), r#""by":null"#.into()]).into();
        let found = event::Entity::find()
            .select_only()
            .column(event::Column::Cursor)
            .expr(unnamed.clone())
            .filter(event::Column::Space.eq(&**space).and(event::Column::User.ne(&**user)))
            .filter(event::Column::Kind.eq(to_word(EventType::UserStatus)).and(unnamed.ne(data())));
        Ok(found.into_tuple().all(&self.reader).await?)
    }

    pub async fn erase(&self, erasure: &Erasure) -> Result<()> {
        let mentions = self.statuses_set_by(erasure).await?;
        let transaction = self.begin_write().await?;
        for (cursor, data) in mentions {
            let rewritten = event::Entity::update_many().col_expr(event::Column::Data, data.into());
            rewritten.filter(event::Column::Cursor.eq(cursor)).exec(&*transaction).await?;
        }
        log::append(&*transaction, &erasure.space, Work::Purge(Purge::Erasure(erasure.user.clone()))).await?;
        erasure.delete::<event::Entity>(&*transaction, "user").await?;
        erasure.delete::<session::Entity>(&*transaction, "user").await?;
        erasure.delete::<period::Entity>(&*transaction, "user").await?;
        erasure.delete::<span::Entity>(&*transaction, "user").await?;
        erasure.delete::<day::Entity>(&*transaction, "user").await?;
        erasure.delete::<month::Entity>(&*transaction, "user").await?;
        erasure.delete::<user::Entity>(&*transaction, "id").await?;
        stale_curves::mark_all(&*transaction, &erasure.space, &[Counted::Users, Counted::Sessions]).await?;
        if erasure.user.is_none() {
            erasure.delete::<alert::Entity>(&*transaction, "id").await?;
            erasure.delete::<curve::Entity>(&*transaction, "id").await?;
            erasure.delete::<site_day::Entity>(&*transaction, "id").await?;
            erasure.delete::<view::Entity>(&*transaction, "id").await?;
            erasure.delete::<visit::Entity>(&*transaction, "id").await?;
            erasure.delete::<visitor::Entity>(&*transaction, "id").await?;
            erasure.delete::<department::Entity>(&*transaction, "id").await?;
            erasure.delete::<position::Entity>(&*transaction, "id").await?;
            space::Entity::delete_by_id(&*erasure.space).exec(&*transaction).await?;
        }
        transaction.commit().await
    }
}

//! Erases a user, or a whole space. Every table that refers to either must be listed in [`History::erase`].

use rollcall_entity::{
    alert, curve, day, department, event, former_department, month, period, position, session, site_day, space, span,
    tombstone, unit_total, user, view, visit,
};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect,
    sea_query::{Expr, Func},
};

use crate::{
    directory::{SpaceId, Tombstone, UserId, key_hash},
    history::{
        clickhouse::log::{self, Purge, Work},
        db::{
            database::History,
            error::Result,
            sql::{insert_missing, upsert},
            values::{to_json, to_word},
        },
        feed::{
            cursor::Cursor,
            events::{anonymised, erased_row},
        },
        write::{
            stale_curves::{self, Counted},
            unit_totals,
        },
    },
    presence::EventType,
    time::Time,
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

    /// Returns the tombstone's version. Neither it nor the time goes back, even if the clock has.
    async fn leave_tombstone(&self, db: &impl ConnectionTrait, version: i64, at: Time) -> Result<i64> {
        let (key_hash, space_hash) = (key_hash(&self.space, self.user.as_ref()), key_hash(&self.space, None));
        let earlier = tombstone::Entity::find_by_id(&key_hash).one(db).await?;
        let revocations =
            user::Entity::find().select_only().expr(ColumnTrait::max(&user::Column::RevokedAt)).filter(self.rows("id"));
        let revoked_at = revocations.into_tuple::<Option<i64>>().one(db).await?.flatten();
        let version = earlier.as_ref().map_or(version, |earlier| Ord::max(version, earlier.version + 1));
        let erased_at = earlier.map(|earlier| earlier.erased_at).into_iter().chain(revoked_at).fold(at.0, Ord::max);
        upsert::<tombstone::Entity>(db, vec![tombstone::Model { key_hash, space_hash, version, erased_at }]).await?;
        Ok(version)
    }

    /// Keeps the `user.offline` events after `began`, and the `user.erased` events of earlier erasures.
    async fn delete_events(&self, db: &impl ConnectionTrait, began: Cursor) -> Result<()> {
        let offline = event::Column::Cursor.gt(began.0).and(event::Column::Kind.eq(to_word(EventType::UserOffline)));
        let kept = event::Entity::find().filter(self.rows("user")).filter(offline).all(db).await?;
        let others = event::Column::Kind.ne(to_word(EventType::UserErased));
        event::Entity::delete_many().filter(self.rows("user")).filter(others).exec(db).await?;
        insert_missing::<event::Entity>(db, kept.into_iter().map(anonymised).collect::<Result<_>>()?).await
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

    /// Deletes the rows, leaves `tombstone`, and appends `user.erased` for each user. `began` is where the feed stood
    /// before the users were disconnected. Their `user.offline` events since then stay, since they may not have been
    /// delivered yet.
    pub async fn erase(&self, erasure: &Erasure, tombstone: Tombstone, began: Cursor) -> Result<()> {
        let mentions = self.statuses_set_by(erasure).await?;
        let transaction = self.begin_write().await?;
        for (cursor, data) in mentions {
            let rewritten = event::Entity::update_many().col_expr(event::Column::Data, data.into());
            rewritten.filter(event::Column::Cursor.eq(cursor)).exec(&*transaction).await?;
        }
        log::append(&*transaction, &erasure.space, Work::Purge(Purge::Erasure(erasure.user.clone()))).await?;
        let users = user::Entity::find().select_only().columns([user::Column::Id, user::Column::RecordVersion]);
        let users: Vec<(String, i64)> = users.filter(erasure.rows("id")).into_tuple().all(&*transaction).await?;
        let stored_version = users.iter().map(|(_, version)| *version).max().unwrap_or_default();
        let version = Ord::max(tombstone.version.cast_signed(), stored_version + 1);
        let version = erasure.leave_tombstone(&*transaction, version, tombstone.erased_at).await?;
        erasure.delete_events(&*transaction, began).await?;
        erasure.delete::<session::Entity>(&*transaction, "user").await?;
        erasure.delete::<period::Entity>(&*transaction, "user").await?;
        erasure.delete::<span::Entity>(&*transaction, "user").await?;
        if erasure.user.is_some() {
            unit_totals::delete_days(&*transaction, &erasure.space, erasure.rows("user")).await?;
        } else {
            erasure.delete::<day::Entity>(&*transaction, "user").await?;
            erasure.delete::<unit_total::Entity>(&*transaction, "user").await?;
        }
        erasure.delete::<month::Entity>(&*transaction, "user").await?;
        erasure.delete::<user::Entity>(&*transaction, "id").await?;
        stale_curves::mark_all(&*transaction, &erasure.space, &[Counted::Users, Counted::Sessions]).await?;
        if erasure.user.is_none() {
            erasure.delete::<alert::Entity>(&*transaction, "id").await?;
            erasure.delete::<curve::Entity>(&*transaction, "id").await?;
            erasure.delete::<site_day::Entity>(&*transaction, "id").await?;
            erasure.delete::<view::Entity>(&*transaction, "id").await?;
            erasure.delete::<visit::Entity>(&*transaction, "id").await?;
            erasure.delete::<department::Entity>(&*transaction, "id").await?;
            erasure.delete::<former_department::Entity>(&*transaction, "id").await?;
            erasure.delete::<position::Entity>(&*transaction, "id").await?;
            space::Entity::delete_by_id(&*erasure.space).exec(&*transaction).await?;
        }
        let ids = match &erasure.user {
            Some(user) => vec![&**user],
            None => users.iter().map(|(id, _)| id.as_str()).collect(),
        };
        let events =
            Vec::from_iter(ids.into_iter().map(|id| erased_row(&erasure.space, id, version, tombstone.erased_at)));
        self.commit_with_events(transaction, events).await
    }
}

//! Lists, edits and deletes positions: the job titles by which reports can group users.

use std::collections::BTreeMap;

use rollcall_entity::{position, user};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use serde_json::{Value, json};

use super::user_rows::check_unused;
use crate::{
    directory::{Actor, EditMode, PositionId, SpaceId, Text},
    history::{
        audit::{self, AuditEntry},
        db::{
            database::History,
            error::Result,
            sql::upsert,
            values::{parse, some_string},
        },
    },
};

impl History {
    /// Each position with its name.
    pub async fn positions(&self, space: &SpaceId) -> Result<BTreeMap<PositionId, Option<Text>>> {
        let rows = position::Entity::find().filter(position::Column::Space.eq(&**space)).all(&self.reader).await?;
        rows.iter().map(|row| Ok((parse(&row.id)?, row.name.as_deref().map(Text::from)))).collect()
    }

    /// Creates or renames a position, and returns its name. `None` keeps the name, and `Some(None)` clears it.
    pub async fn edit_position(
        &self,
        space: &SpaceId,
        id: &PositionId,
        mode: EditMode,
        name: Option<Option<Text>>,
        by: &Actor,
    ) -> Result<Option<Text>> {
        let transaction = self.begin_write().await?;
        self.ensure_space(&transaction, space).await?;
        let stored = position::Entity::find_by_id((space.to_string(), id.to_string())).one(&*transaction).await?;
        mode.check("position", id, stored.is_some())?;
        let before = stored.as_ref().map(audited);
        let name = name.unwrap_or_else(|| stored?.name.as_deref().map(Text::from));
        let row = position::Model { space: space.to_string(), id: id.to_string(), name: some_string(name.as_ref()) };
        audit::append(&transaction, AuditEntry::of_edit(by, space, "position", id, [before, Some(audited(&row))]))
            .await?;
        upsert::<position::Entity>(&*transaction, vec![row]).await?;
        transaction.commit().await?;
        Ok(name)
    }

    /// Deletes a position that has no users, and returns whether it existed. Past rows keep its id.
    pub async fn delete_position(&self, space: &SpaceId, id: &PositionId, by: &Actor) -> Result<bool> {
        let transaction = self.begin_write().await?;
        check_unused(&*transaction, space, user::Column::Position, "position", id).await?;
        let key = (space.to_string(), id.to_string());
        let Some(row) = position::Entity::find_by_id(key.clone()).one(&*transaction).await? else { return Ok(false) };
        position::Entity::delete_by_id(key).exec(&*transaction).await?;
        audit::append(&transaction, AuditEntry::of_edit(by, space, "position", id, [Some(audited(&row)), None]))
            .await?;
        transaction.commit().await.map(|()| true)
    }
}

fn audited(row: &position::Model) -> Value {
    json!({"name": row.name})
}

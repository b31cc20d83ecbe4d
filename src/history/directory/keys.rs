//! Stores a space's keys.

use rollcall_entity::access_key::{self, Column};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, PaginatorTrait, QueryFilter, sea_query::Expr};
use serde_json::{Value, json};

use crate::{
    directory::{Actor, KeyId, ScopedKey, SpaceId},
    fault::{Code, Fault},
    history::{
        audit::{self, AuditEntry},
        db::{
            database::History,
            error::Result,
            sql::insert_missing,
            values::{from_json, parse, to_json},
        },
    },
    time::{Stamp, Time},
};

const KEYS_PER_SPACE: u64 = 200;

pub fn key_of(row: &access_key::Model) -> Result<ScopedKey> {
    Ok(ScopedKey {
        id: parse(&row.id)?,
        hash: row.hash.clone(),
        name: row.name.as_str().into(),
        scopes: from_json(&row.scopes)?,
        created_at: Time(row.created_at),
        expires_at: row.expires_at.map(Time),
        last_used_at: row.last_used_at.map(Time),
    })
}

fn audited(key: &ScopedKey) -> Value {
    json!({"name": key.name, "scopes": key.scopes, "expires_at": key.expires_at.map(Stamp)})
}

impl History {
    pub async fn keys(&self, space: &SpaceId) -> Result<Vec<ScopedKey>> {
        access_key::Entity::find()
            .filter(Column::Space.eq(&**space))
            .all(&self.reader)
            .await?
            .iter()
            .map(key_of)
            .collect()
    }

    pub async fn add_key(&self, space: &SpaceId, key: &ScopedKey, by: &Actor) -> Result<()> {
        let transaction = self.begin_write().await?;
        self.space_for_job(&transaction, space).await?;
        if access_key::Entity::find().filter(Column::Space.eq(&**space)).count(&*transaction).await? >= KEYS_PER_SPACE {
            let fault = Fault::new(Code::TooMany, format!("a space may have {KEYS_PER_SPACE} keys; revoke one"));
            return Err(fault.kind("key").limit(KEYS_PER_SPACE).into());
        }
        let row = access_key::Model {
            space: space.to_string(),
            id: key.id.to_string(),
            hash: key.hash.clone(),
            name: key.name.to_string(),
            scopes: to_json(&key.scopes),
            created_at: key.created_at.0,
            expires_at: key.expires_at.map(|at| at.0),
            last_used_at: None,
        };
        insert_missing::<access_key::Entity>(&*transaction, vec![row]).await?;
        audit::append(&transaction, [AuditEntry::new(by, space, "key.created", &key.id).with(audited(key))]).await?;
        transaction.commit().await
    }

    /// Returns whether it existed.
    pub async fn revoke_key(&self, space: &SpaceId, id: &KeyId, by: &Actor) -> Result<bool> {
        let (transaction, both) = (self.begin_write().await?, (space.to_string(), id.to_string()));
        let Some(row) = access_key::Entity::find_by_id(both.clone()).one(&*transaction).await? else {
            return Ok(false);
        };
        access_key::Entity::delete_by_id(both).exec(&*transaction).await?;
        let before = Some(audited(&key_of(&row)?));
        audit::append(&transaction, [AuditEntry { before, ..AuditEntry::new(by, space, "key.revoked", id) }]).await?;
        transaction.commit().await.map(|()| true)
    }

    /// A later time that another node has stored stays.
    pub async fn note_key_uses(&self, uses: &[(SpaceId, KeyId, Time)]) -> Result<()> {
        let transaction = self.begin_unsynced_write().await?;
        for (space, id, Time(at)) in uses {
            let earlier = Column::LastUsedAt.is_null().or(Column::LastUsedAt.lt(*at));
            let update = access_key::Entity::update_many().col_expr(Column::LastUsedAt, Expr::val(*at));
            update
                .filter(Column::Space.eq(&**space).and(Column::Id.eq(&**id)).and(earlier))
                .exec(&*transaction)
                .await?;
        }
        transaction.commit().await
    }
}

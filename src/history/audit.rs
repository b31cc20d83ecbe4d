//! The audit trail: who changed what. An entry is written in the transaction of its change, and is never edited, except
//! that an erasure removes its personal values.

use std::ops::Range;

use rollcall_entity::audit_entry::{self, Column};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, Order, QueryFilter, QueryOrder, QuerySelect,
    sea_query::Expr,
};
use serde_json::Value;

use super::{
    db::{
        database::{History, WriteTransaction},
        error::Result,
        sql::{among, counter, has_field, insert_missing, set_counter},
        values::{from_json, from_word, parse, parse_some, some_string, to_word},
    },
    query::filter::Page,
};
use crate::{
    clock::Clock,
    directory::{Actor, ActorKind, SpaceId, UserId},
    time::Time,
};

/// The latest entry's id.
const COUNTER: &str = "audit";
const ROWS_AT_ONCE: u64 = 1024;

#[derive(Clone, Debug)]
pub struct AuditEntry {
    /// Zero until it is stored.
    pub id: i64,
    pub space: SpaceId,
    pub at: Time,
    pub actor: Actor,
    /// A noun and a verb, such as `user.erased`.
    pub action: String,
    /// The id of what the noun names.
    pub target: String,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

impl AuditEntry {
    pub fn new(actor: &Actor, space: &SpaceId, action: &str, target: &str) -> Self {
        let (actor, space, action, target) = (actor.clone(), space.clone(), action.into(), target.into());
        Self { id: 0, space, at: Clock::wall(), actor, action, target, before: None, after: None }
    }

    pub fn with(self, after: Value) -> Self {
        Self { after: Some(after), ..self }
    }

    /// For something that is created, changed or deleted. `None` if it stays as it was.
    pub(super) fn of_edit(
        actor: &Actor,
        space: &SpaceId,
        noun: &str,
        target: &str,
        [before, after]: [Option<Value>; 2],
    ) -> Option<Self> {
        let verb = match (&before, &after) {
            _ if before == after => return None,
            (None, _) => "created",
            (_, None) => "deleted",
            _ => "changed",
        };
        Some(Self { before, after, ..Self::new(actor, space, &format!("{noun}.{verb}"), target) })
    }

    fn model(self, id: i64) -> audit_entry::Model {
        audit_entry::Model {
            id,
            space: self.space.to_string(),
            at: self.at.0,
            actor_kind: to_word(self.actor.kind),
            actor_id: self.actor.id,
            actor_name: self.actor.name,
            ip: some_string(self.actor.ip),
            action: self.action,
            target: self.target,
            before: some_string(self.before),
            after: some_string(self.after),
        }
    }

    fn of(row: audit_entry::Model) -> Result<Self> {
        Ok(Self {
            id: row.id,
            space: parse(&row.space)?,
            at: Time(row.at),
            actor: Actor {
                kind: from_word(&row.actor_kind)?,
                id: row.actor_id,
                name: row.actor_name,
                ip: parse_some(row.ip.as_deref())?,
            },
            action: row.action,
            target: row.target,
            before: row.before.as_deref().map(from_json).transpose()?,
            after: row.after.as_deref().map(from_json).transpose()?,
        })
    }
}

pub(super) async fn append(
    transaction: &WriteTransaction<'_>,
    entries: impl IntoIterator<Item = AuditEntry>,
) -> Result<()> {
    let (db, entries) = (&**transaction, Vec::from_iter(entries));
    if entries.is_empty() {
        return Ok(());
    }
    let first = Ord::max(counter(db, COUNTER).await? + 1, Clock::wall().0 * 1000);
    set_counter(db, COUNTER, first + entries.len() as i64 - 1).await?;
    insert_missing::<audit_entry::Entity>(db, entries.into_iter().zip(first..).map(|(it, id)| it.model(id)).collect())
        .await
}

/// Removes the personal values of a user, or of everyone in a space, from some entries. Returns whether there may be more.
pub(super) async fn remove_personal_values(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    user: Option<&UserId>,
) -> Result<bool> {
    let whose = |condition: fn(&str) -> Expr| {
        Condition::all().add(Column::Space.eq(&**space)).add_option(user.map(|user| condition(user)))
    };
    let about = whose(|user| Column::Target.eq(user).and(Column::Action.starts_with("user.")))
        .add(Column::Before.is_not_null().or(Column::After.is_not_null()));
    let by = whose(|user| Column::ActorId.eq(user).and(Column::ActorKind.eq(to_word(ActorKind::User))))
        .add(Column::Ip.is_not_null().or(Column::ActorName.is_not_null()));
    let mut more = false;
    for (rows, columns) in [(about, &[Column::Before, Column::After][..]), (by, &[Column::ActorName, Column::Ip])] {
        let ids = first_ids(db, rows).await?;
        more |= ids.len() as u64 == ROWS_AT_ONCE;
        if !ids.is_empty() {
            let blank = Expr::val(None::<String>);
            let update = columns
                .iter()
                .fold(audit_entry::Entity::update_many(), |it, column| it.col_expr(*column, blank.clone()));
            update.filter(Column::Id.is_in(ids)).exec(db).await?;
        }
    }
    Ok(more)
}

/// Removes the values from the entries about these things, which `noun` names.
pub(super) async fn remove_values(
    db: &impl ConnectionTrait,
    space: &SpaceId,
    noun: &str,
    ids: &[String],
) -> Result<()> {
    let about = Column::Space.eq(&**space).and(among(Column::Target, ids));
    remove_values_where(db, about.and(Column::Action.starts_with(format!("{noun}.")))).await
}

/// The entries about shifts and schedules whose values name this user.
pub(super) async fn entries_naming(db: &impl ConnectionTrait, space: &SpaceId, user: &UserId) -> Result<Vec<i64>> {
    let kinds = Column::Action.starts_with("shift.").or(Column::Action.starts_with("schedule."));
    let naming = has_field(Column::Before, "user", user).or(has_field(Column::After, "user", user));
    let ids = audit_entry::Entity::find().select_only().column(Column::Id);
    Ok(ids.filter(Column::Space.eq(&**space).and(kinds).and(naming)).into_tuple().all(db).await?)
}

pub(super) async fn remove_values_of(db: &impl ConnectionTrait, entries: Vec<i64>) -> Result<()> {
    remove_values_where(db, Column::Id.is_in(entries)).await
}

async fn remove_values_where(db: &impl ConnectionTrait, rows: Expr) -> Result<()> {
    let blank = || Expr::val(None::<String>);
    let update = audit_entry::Entity::update_many().col_expr(Column::Before, blank()).col_expr(Column::After, blank());
    update.filter(rows).exec(db).await?;
    Ok(())
}

async fn first_ids(db: &impl ConnectionTrait, rows: Condition) -> Result<Vec<i64>> {
    let ids = audit_entry::Entity::find().select_only().column(Column::Id).filter(rows).limit(ROWS_AT_ONCE);
    Ok(ids.into_tuple().all(db).await?)
}

#[derive(Clone)]
pub struct AuditFilter {
    pub space: SpaceId,
    pub range: Range<Time>,
    /// An actor's id. `api_key` also stands for the API key, which has none.
    pub actor: Option<String>,
    /// An action, or a noun for all of its actions.
    pub action: Option<String>,
    pub target: Option<String>,
    pub newest_first: bool,
}

impl History {
    /// For what changes nothing else in the database.
    pub async fn audit(&self, entries: Vec<AuditEntry>) -> Result<()> {
        let transaction = self.begin_write().await?;
        append(&transaction, entries).await?;
        transaction.commit().await
    }

    /// A position is an entry's time and id.
    pub async fn audit_entries(&self, filter: &AuditFilter, page: &Page<(Time, i64)>) -> Result<Vec<AuditEntry>> {
        let actor = filter.actor.as_ref().map(|id| match id == "api_key" {
            true => Column::ActorId.is_null().or(Column::ActorId.eq(id)),
            false => Column::ActorId.eq(id),
        });
        let action = filter.action.as_ref().map(|action| match action.contains('.') {
            true => Column::Action.eq(action),
            // `/` is the character after `.`.
            false => Column::Action.between(format!("{action}."), format!("{action}/")),
        });
        let after = page.after.map(|(Time(at), id)| match filter.newest_first {
            true => Column::At.lte(at).and(Column::At.lt(at).or(Column::Id.lt(id))),
            false => Column::At.gte(at).and(Column::At.gt(at).or(Column::Id.gt(id))),
        });
        let rows = Condition::all()
            .add(Column::Space.eq(&*filter.space))
            .add(Column::At.gte(filter.range.start.0).and(Column::At.lt(filter.range.end.0)))
            .add_option(actor)
            .add_option(action)
            .add_option(filter.target.as_ref().map(|target| Column::Target.eq(target)))
            .add_option(after);
        let order = if filter.newest_first { Order::Desc } else { Order::Asc };
        let found =
            audit_entry::Entity::find().filter(rows).order_by(Column::At, order.clone()).order_by(Column::Id, order);
        found.limit(page.limit as u64).all(&self.reader).await?.into_iter().map(AuditEntry::of).collect()
    }

    /// Deletes the entries from before `cutoff`, in short transactions.
    pub async fn expire_audit(&self, cutoff: Time) -> Result<()> {
        loop {
            let ids = first_ids(&self.reader, Condition::all().add(Column::At.lt(cutoff.0))).await?;
            if ids.is_empty() {
                return Ok(());
            }
            let transaction = self.begin_unsynced_write().await?;
            audit_entry::Entity::delete_many().filter(Column::Id.is_in(ids)).exec(&*transaction).await?;
            transaction.commit().await?;
        }
    }
}

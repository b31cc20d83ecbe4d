//! The `imports` table, which lists the imports that have been made.

use std::ops::Range;

use rollcall_entity::import::{self, Column};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, EntityTrait, ExprTrait, Order, QueryFilter, QueryOrder, QuerySelect,
    sea_query::Expr,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    directory::{Actor, SpaceId},
    history::{
        db::{
            database::History,
            error::Result,
            values::{from_word, to_word},
        },
        jobs::{self, table::JobTask},
        query::filter::Page,
    },
    time::Time,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum ImportKind {
    /// Columns id, and optionally name, department, position, enabled and skills
    Users,
    /// Columns user, start and end, and optionally device, department, position and status
    Sessions,
    /// Columns user, start and end, and optionally break_start, break_end, activity, department and position
    Shifts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ImportState {
    Importing,
    Done,
    Undoing,
    Undone,
}

pub struct PastImport {
    pub id: i64,
    pub kind: ImportKind,
    pub at: Time,
    pub actor: Actor,
    pub rows: i64,
    pub added_ms: i64,
    pub state: ImportState,
    /// From 0 to 1, while it is being imported or undone.
    pub progress: Option<f64>,
}

pub async fn set_state(db: &impl ConnectionTrait, id: i64, state: ImportState) -> Result<()> {
    import::Entity::update_many()
        .col_expr(Column::State, Expr::val(to_word(state)))
        .filter(Column::Id.eq(id))
        .exec(db)
        .await?;
    Ok(())
}

impl History {
    /// The imports that were made within `range`. A position is an import's time and id.
    pub async fn imports(
        &self,
        space: &SpaceId,
        range: &Range<Time>,
        newest_first: bool,
        page: &Page<(Time, i64)>,
    ) -> Result<Vec<PastImport>> {
        let db = &self.snapshot().await?;
        let after = page.after.map(|(Time(at), id)| match newest_first {
            true => Column::At.lte(at).and(Column::At.lt(at).or(Column::Id.lt(id))),
            false => Column::At.gte(at).and(Column::At.gt(at).or(Column::Id.gt(id))),
        });
        let within = Column::Space.eq(&**space).and(Column::At.gte(range.start.0)).and(Column::At.lt(range.end.0));
        let order = if newest_first { Order::Desc } else { Order::Asc };
        let rows = import::Entity::find().filter(Condition::all().add(within).add_option(after));
        let rows = rows.order_by(Column::At, order.clone()).order_by(Column::Id, order).limit(page.limit as u64);

        let jobs = jobs::table::in_space(db, space).await?;
        let read = |row: import::Model| {
            let done = jobs.iter().find_map(|job| match &job.task {
                JobTask::Import(import) if job.id == row.id => Some(import.applied),
                JobTask::Undo { import, undone, .. } if *import == row.id => Some(*undone),
                _ => None,
            });
            Ok(PastImport {
                id: row.id,
                kind: from_word(&row.kind)?,
                at: Time(row.at),
                actor: Actor { kind: from_word(&row.actor_kind)?, id: row.actor_id, name: None, ip: None },
                rows: row.row_count,
                added_ms: row.added_ms,
                state: from_word(&row.state)?,
                progress: done.map(|done| done as f64 / Ord::max(row.parts, 1) as f64),
            })
        };
        rows.all(db).await?.into_iter().map(read).collect()
    }
}

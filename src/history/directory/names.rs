//! Reads the ids and names of a space's users, departments or positions, for an import to compare its own with.

use std::collections::HashSet;

use rollcall_entity::{department, position, user};
use sea_orm::{
    ConnectionTrait, ExprTrait, Order,
    sea_query::{Expr, IntoIden, Query, SelectStatement},
};

use crate::{
    directory::{ANONYMOUS_PREFIX, SpaceId},
    history::db::{database::History, error::Result, sql::CHUNK},
};

const READ_AT_ONCE: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedKind {
    User,
    Department,
    Position,
}

impl NamedKind {
    pub fn word(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Department => "department",
            Self::Position => "position",
        }
    }

    fn in_space(self, space: &SpaceId) -> SelectStatement {
        let table = match self {
            Self::User => user::Entity.into_iden(),
            Self::Department => department::Entity.into_iden(),
            Self::Position => position::Entity.into_iden(),
        };
        Query::select().columns(["id", "name"]).from(table).and_where(Expr::col("space").eq(&**space)).take()
    }
}

impl History {
    /// Removes the items whose ids the directory has.
    pub async fn keep_unknown<T>(
        &self,
        space: &SpaceId,
        kind: NamedKind,
        items: &mut Vec<T>,
        id: fn(&T) -> &str,
    ) -> Result<()> {
        let mut is_known = Vec::with_capacity(items.len());
        for some in items.chunks(CHUNK) {
            let rows = self
                .reader
                .query_all(kind.in_space(space).and_where(Expr::col("id").is_in(some.iter().map(id))))
                .await?;
            let known = rows.iter().map(|row| row.try_get_by_index(0)).collect::<Result<HashSet<String>, _>>()?;
            is_known.extend(some.iter().map(|item| known.contains(id(item))));
        }
        let mut is_known = is_known.into_iter();
        items.retain(|_| is_known.next() == Some(false));
        Ok(())
    }

    /// Passes every id and its name to `take`, reading a page at a time.
    pub async fn each_name(
        &self,
        space: &SpaceId,
        kind: NamedKind,
        mut take: impl FnMut(&str, Option<&str>),
    ) -> Result<()> {
        let mut after = String::new();
        loop {
            let mut page = kind.in_space(space);
            page.and_where(Expr::col("id").gt(&after)).order_by("id", Order::Asc).limit(READ_AT_ONCE);
            let rows = self.reader.query_all(&page).await?;
            for row in &rows {
                let (id, name): (String, Option<String>) = row.try_get_many_by_index()?;
                if !id.starts_with(ANONYMOUS_PREFIX) {
                    take(&id, name.as_deref());
                }
                after = id;
            }
            if rows.len() as u64 != READ_AT_ONCE {
                return Ok(());
            }
        }
    }
}

//! Reads the ids and names of a space's users, departments or positions, for an import to compare its own with.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use rollcall_entity::{department, position, user};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, Order, QueryFilter, QuerySelect,
    sea_query::{Expr, IntoIden, Query, SelectStatement},
};

use crate::{
    directory::{ANONYMOUS_PREFIX, DepartmentId, Space, SpaceId},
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

/// A name or an id, apart from its case and spacing.
pub fn words(text: &str) -> String {
    text.to_lowercase().split_whitespace().join(" ")
}

/// Finds a row's department while its file is still being read, since its times are on that department's clock.
#[derive(Default)]
pub struct UserDepartments {
    by_id: HashMap<String, Option<DepartmentId>>,
    /// These two are by the [`words`] of ids and names, and are empty unless an import matches names.
    users_alike: HashMap<String, Option<DepartmentId>>,
    departments_alike: HashMap<String, DepartmentId>,
}

impl UserDepartments {
    pub fn of_user(&self, user: &str) -> Option<DepartmentId> {
        let alike = || (!self.users_alike.is_empty()).then(|| self.users_alike.get(&words(user)))?;
        self.by_id.get(user).or_else(alike)?.clone()
    }

    pub fn named(&self, given: DepartmentId, space: &Space) -> DepartmentId {
        let is_unknown = !self.departments_alike.is_empty() && !space.departments.contains_key(&given);
        is_unknown.then(|| self.departments_alike.get(&words(&given)).cloned()).flatten().unwrap_or(given)
    }
}

impl History {
    /// It reads nothing unless some department has a zone.
    pub async fn user_departments(&self, space: &Space, match_names: bool) -> Result<UserDepartments> {
        let mut found = UserDepartments::default();
        if space.zones.is_empty() {
            return Ok(found);
        }
        let spellings = |id: &str, name: Option<&str>| {
            Vec::from_iter([id].into_iter().chain(name).filter(|_| match_names).map(words))
        };
        let users = user::Entity::find().select_only().columns([
            user::Column::Id,
            user::Column::Name,
            user::Column::Department,
        ]);
        let users = users.filter(user::Column::Space.eq(&*space.id));
        for (id, name, department) in
            users.into_tuple::<(String, Option<String>, Option<String>)>().all(&self.reader).await?
        {
            let department = department.as_deref().map(DepartmentId::stored);
            found.users_alike.extend(spellings(&id, name.as_deref()).into_iter().map(|it| (it, department.clone())));
            found.by_id.insert(id, department);
        }
        for (id, department) in &space.departments {
            found
                .departments_alike
                .extend(spellings(id, department.name.as_deref()).into_iter().map(|it| (it, id.clone())));
        }
        Ok(found)
    }

    /// The names of those of `ids` that have one.
    pub async fn names_of(&self, space: &SpaceId, kind: NamedKind, ids: &[&str]) -> Result<HashMap<String, String>> {
        let mut names = HashMap::new();
        for some in ids.chunks(CHUNK) {
            let named = Expr::col("id").is_in(some.iter().copied()).and(Expr::col("name").is_not_null());
            for row in self.reader.query_all(kind.in_space(space).and_where(named)).await? {
                names.extend([row.try_get_many_by_index::<(String, String)>()?]);
            }
        }
        Ok(names)
    }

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

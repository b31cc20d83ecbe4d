//! A set of departments that a query can test for, however many they are.

use std::{collections::BTreeSet, sync::Arc};

use sea_orm::{ConnectionTrait, DbBackend, ExprTrait, sea_query::Expr};

use crate::{
    directory::DepartmentId,
    history::db::{database::History, sql::CHUNK, values::to_json},
};

#[derive(Clone, Debug)]
pub struct DepartmentSet {
    ids: Arc<BTreeSet<DepartmentId>>,
    backend: DbBackend,
}

impl History {
    pub fn department_set(&self, ids: impl IntoIterator<Item = DepartmentId>) -> DepartmentSet {
        DepartmentSet { ids: Arc::new(ids.into_iter().collect()), backend: self.reader.get_database_backend() }
    }
}

impl std::ops::Deref for DepartmentSet {
    type Target = BTreeSet<DepartmentId>;

    fn deref(&self) -> &Self::Target {
        &self.ids
    }
}

impl DepartmentSet {
    /// `column IN (...)`. A statement may have only so many variables, so a large set is sent as one JSON value.
    ///
    /// MySQL gets literals instead, because MariaDB has `JSON_TABLE` only from 10.6. They are hexadecimal, which
    /// needs no escaping in any `sql_mode`.
    pub(super) fn includes(&self, column: Expr) -> Expr {
        if self.len() <= CHUNK {
            return column.is_in(self.iter().map(|id| &**id));
        }
        let from_json =
            |select: &'static str| Expr::cust_with_exprs(select, [column.clone(), to_json(&self.ids).into()]);
        match self.backend {
            DbBackend::Postgres => from_json("$1 IN (SELECT json_array_elements_text(CAST($2 AS json)))"),
            DbBackend::MySql => column.is_in(self.iter().map(|id| Expr::Constant(id.as_bytes().into()))),
            _ => from_json("? IN (SELECT value FROM json_each(?))"),
        }
    }
}

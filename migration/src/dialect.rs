//! Column types that behave alike on every database.

use sea_orm_migration::{
    prelude::*,
    sea_orm::{DbBackend, Statement},
};

pub struct Dialect<'a> {
    manager: &'a SchemaManager<'a>,
    id_type: String,
    text_type: String,
}

impl<'a> Dialect<'a> {
    /// Ids and text compare byte by byte: `Ann`, `ann` and `ann ` are three users, and sort the same everywhere.
    pub async fn of(manager: &'a SchemaManager<'a>) -> Result<Self, DbErr> {
        let (id_type, text_type) = match manager.get_database_backend() {
            DbBackend::Postgres => (r#"varchar(128) COLLATE "C""#.into(), "text".into()),
            DbBackend::MySql => {
                let question = Statement::from_string(DbBackend::MySql, "SELECT VERSION()");
                let row = manager.get_connection().query_one_raw(question).await?;
                let version: String = row.map(|row| row.try_get_by_index(0)).transpose()?.unwrap_or_default();
                let collation = if version.contains("MariaDB") { "utf8mb4_nopad_bin" } else { "utf8mb4_0900_bin" };
                let exact = |kind| format!("{kind} CHARACTER SET utf8mb4 COLLATE {collation}");
                (exact("varchar(128)"), exact("mediumtext"))
            }
            _ => ("text".into(), "text".into()),
        };
        Ok(Self { manager, id_type, text_type })
    }

    pub fn id(&self, name: &'static str) -> ColumnDef {
        self.optional_id(name).not_null().take()
    }

    pub fn optional_id(&self, name: &'static str) -> ColumnDef {
        ColumnDef::new(name).custom(self.id_type.clone()).take()
    }

    pub fn text(&self, name: &'static str) -> ColumnDef {
        self.optional_text(name).not_null().take()
    }

    pub fn optional_text(&self, name: &'static str) -> ColumnDef {
        ColumnDef::new(name).custom(self.text_type.clone()).take()
    }

    pub async fn add_column(&self, table: &'static str, column: ColumnDef) -> Result<(), DbErr> {
        // MySQL cannot roll a migration back, so one that was cut short must be able to run again.
        if self.manager.has_column(table, column.get_column_name()).await? {
            return Ok(());
        }
        self.manager.alter_table(Table::alter().table(table).add_column(column).take()).await
    }

    /// Creates a table with its primary key and an index on each list of columns.
    pub async fn create(
        &self,
        table: &'static str,
        columns: impl IntoIterator<Item = ColumnDef>,
        key: &[&'static str],
        indexes: &[&[&'static str]],
    ) -> Result<(), DbErr> {
        let index_on = |columns: &[&'static str]| {
            columns.iter().fold(Index::create(), |mut index, column| index.col(*column).take())
        };
        let mut statement = Table::create().table(table).if_not_exists().primary_key(&mut index_on(key)).take();
        for column in columns {
            statement.col(column);
        }
        if self.manager.get_database_backend() == DbBackend::Sqlite {
            statement.extra("WITHOUT ROWID");
        }
        self.manager.create_table(statement).await?;
        for columns in indexes {
            let name = format!("{table}_by_{}", columns.join("_"));
            // MySQL cannot roll a migration back, so one that was cut short must be able to run again.
            if !self.manager.has_index(table, &name).await? {
                self.manager.create_index(index_on(columns).name(name).table(table).take()).await?;
            }
        }
        Ok(())
    }
}

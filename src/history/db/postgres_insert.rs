//! Inserts many rows into PostgreSQL in one statement, with an array for each column.
//!
//! The statement's text is the same for any number of rows, so it is prepared once and costs one round trip.

use std::fmt::Write;

use sea_orm::{
    ConnectionTrait, EntityTrait, Iterable, ModelTrait, Value,
    sea_query::{Expr, OnConflict, Query},
};

use super::error::Result;

/// A statement is sent once its arrays have reached this size.
const STATEMENT_BYTES: usize = 8 << 20;

pub async fn insert<E: EntityTrait>(
    db: &impl ConnectionTrait,
    rows: &[E::Model],
    on_conflict: OnConflict,
) -> Result<()> {
    let mut rows = rows.iter().peekable();
    while rows.peek().is_some() {
        let mut arrays = Vec::from_iter(E::Column::iter().map(|_| Array::default()));
        while arrays.iter().map(|array| array.elements.len()).sum::<usize>() < STATEMENT_BYTES
            && let Some(row) = rows.next()
        {
            E::Column::iter().zip(&mut arrays).for_each(|(column, array)| array.push(row.get(column)));
        }
        let mut insert = Query::insert();
        insert.into_table(E::default()).columns(E::Column::iter()).on_conflict(on_conflict.clone());
        let columns = Query::select().exprs(arrays.into_iter().map(Array::unnested)).take();
        db.execute(insert.select_from(columns).expect("there is an array for each column")).await?;
    }
    Ok(())
}

/// An array in PostgreSQL's text form.
#[derive(Default)]
struct Array {
    elements: String,
    element_type: &'static str,
}

impl Array {
    fn push(&mut self, value: Value) {
        self.elements.push(if self.elements.is_empty() { '{' } else { ',' });
        match value {
            Value::String(text) => self.push_as("text", text.map(Quoted)),
            Value::BigInt(number) => self.push_as("bigint", number),
            Value::Int(number) => self.push_as("integer", number),
            Value::Bool(flag) => self.push_as("boolean", flag),
            other => unreachable!("no table has a column for {other:?}"),
        }
    }

    fn push_as(&mut self, element_type: &'static str, element: Option<impl std::fmt::Display>) {
        self.element_type = element_type;
        match element {
            Some(element) => _ = write!(self.elements, "{element}"),
            None => self.elements.push_str("NULL"),
        }
    }

    /// Several of these in one `SELECT` advance together, and so give the rows.
    fn unnested(self) -> Expr {
        Expr::cust_with_values(format!("unnest(CAST($1 AS {}[]))", self.element_type), [self.elements + "}"])
    }
}

struct Quoted(String);

impl std::fmt::Display for Quoted {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "\"{}\"", self.0.replace('\\', "\\\\").replace('"', "\\\""))
    }
}

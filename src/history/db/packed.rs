//! Reads many small rows as one text for each group. A driver takes several microseconds for each row that it returns,
//! which is ten times what the database needs to append the row to a text.

use itertools::Itertools;
use sea_orm::{ConnectionTrait, sea_query::Expr};

use super::{
    error::{Error, Result},
    sql::group_concat,
    values::unreadable,
};

/// An aggregate of each row's `numbers`, and then its `texts`. The rows are in no order. A null text is read as empty.
pub fn pack(db: &impl ConnectionTrait, numbers: &[&str], texts: &[&str]) -> Expr {
    let texts =
        texts.iter().flat_map(|text| [format!("coalesce(octet_length({text}), 0)"), format!("coalesce({text}, '')")]);
    let values = numbers.iter().map(|number| number.to_string()).chain(texts).join(", ' ', ");
    group_concat(db, &format!("concat({values})"))
}

/// What [`pack`] gives. Its values must be read in their order.
pub struct Packed<'a>(pub &'a str);

impl<'a> Packed<'a> {
    pub fn number(&mut self) -> Result<i64> {
        let length = self.0.bytes().position(|byte| byte == b' ').unwrap_or(self.0.len());
        self.take(length)?.parse().map_err(|_| cut_short())
    }

    pub fn text(&mut self) -> Result<&'a str> {
        let length = self.number()?;
        self.take(length as usize)
    }

    fn take(&mut self, length: usize) -> Result<&'a str> {
        let (value, rest) = self.0.split_at_checked(length).ok_or_else(cut_short)?;
        self.0 = rest.get(1..).unwrap_or_default();
        Ok(value)
    }
}

fn cut_short() -> Error {
    unreadable("the database cut a long text short")
}

//! Lists and their cursors.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::{IntoParams, ToSchema};

use super::error::{Error, Result};
use crate::history::Page;

const DEFAULT_LIMIT: usize = 100;
const MOST: usize = 1000;
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// The rows that an export has in memory at a time.
const EXPORTED: usize = 4096;

#[derive(Clone, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next` of the page before.
    after: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<usize>,
    #[serde(skip)]
    #[param(ignore)]
    exporting: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    #[default]
    Asc,
    Desc,
}

#[derive(Serialize, ToSchema)]
pub struct List<T> {
    pub items: Vec<T>,
    /// Null on the last page.
    pub next: Option<String>,
}

pub fn checked_limit(limit: Option<usize>) -> Result<usize> {
    let limit = Some(limit.unwrap_or(DEFAULT_LIMIT)).filter(|limit| (1..=MOST).contains(limit));
    limit.ok_or_else(|| Error::malformed(format!("limit: it must be from 1 to {MOST}")))
}

/// How long a request may be held.
pub fn checked_wait(wait: Option<Duration>) -> Result<Duration> {
    let wait = Some(wait.unwrap_or_default()).filter(|wait| *wait <= LONGEST_WAIT);
    wait.ok_or_else(|| Error::malformed("wait: it may be two minutes at most"))
}

impl Paging {
    pub fn of_export(after: Option<String>) -> Self {
        Self { after, limit: Some(EXPORTED), exporting: true }
    }

    /// Asks for one row more than will be shown, to learn whether there is another page.
    pub fn page<P: DeserializeOwned>(&self) -> Result<Page<P>> {
        let limit = if self.exporting { EXPORTED } else { checked_limit(self.limit)? };
        let decode = |cursor| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok();
        let after = self.after.as_ref().map(|cursor| decode(cursor).ok_or("after: this is not a cursor of this list"));
        Ok(Page { after: after.transpose().map_err(Error::malformed)?, limit: limit + 1 })
    }

    /// A page of rows that are all in memory, in any order.
    pub fn slice<T, P>(&self, rows: impl IntoIterator<Item = T>, place: impl Fn(&T) -> &P) -> Result<List<T>>
    where
        P: Ord + Clone + Serialize + DeserializeOwned,
    {
        let page = self.page::<P>()?;
        let mut rows: Vec<T> =
            rows.into_iter().filter(|row| page.after.as_ref().is_none_or(|after| place(row) > after)).collect();
        rows.sort_unstable_by(|one, other| place(one).cmp(place(other)));
        Ok(List::of(rows, &page, |row| place(row).clone()))
    }
}

impl<T> List<T> {
    pub fn of<P: Serialize>(mut items: Vec<T>, page: &Page<P>, place: impl Fn(&T) -> P) -> Self {
        let more = items.len() >= page.limit;
        items.truncate(page.limit - 1);
        let cursor = |last| BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&place(last)).unwrap_or_default());
        let next = items.last().filter(|_| more).map(cursor);
        Self { items, next }
    }

    pub fn map<U>(self, show: impl FnMut(T) -> U) -> List<U> {
        List { items: self.items.into_iter().map(show).collect(), next: self.next }
    }
}

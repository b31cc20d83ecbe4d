//! [`Sites`], to which the other files of this folder add methods.

use std::{collections::BTreeMap, sync::Arc};

use jiff::civil::Date;
use parking_lot::Mutex;

use crate::{directory::SpaceId, history::db::database::History, time::Time};

/// Stores and reads visitors' history. It shares the write lock with users' history, so it keeps transactions short.
pub struct Sites {
    pub(super) history: Arc<History>,
    /// Bot hits that are not written yet: for each space and date, the day's end and the count. Only spaces that accept
    /// visitors get an entry.
    pub(super) bots: Mutex<BTreeMap<(SpaceId, Date), (Time, i64)>>,
}

impl Sites {
    pub fn new(history: Arc<History>) -> Self {
        Self { history, bots: Mutex::default() }
    }
}

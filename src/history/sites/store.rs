//! The visitors' side of history.

use std::{collections::BTreeMap, sync::Arc};

use jiff::civil::Date;
use parking_lot::Mutex;

use crate::{directory::SpaceId, history::db::database::History, time::Time};

/// The archive of the visitors' engine. It takes its turns among the other writers, in short transactions.
pub struct Sites {
    pub(super) history: Arc<History>,
    /// Not written yet. Only spaces that take visitors have an entry.
    pub(super) bots: Mutex<BTreeMap<(SpaceId, Date), (Time, i64)>>,
}

impl Sites {
    pub fn new(history: Arc<History>) -> Self {
        Self { history, bots: Mutex::default() }
    }
}

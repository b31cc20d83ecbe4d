//! The parameters of a summary report, and the groups in its result.

use std::{collections::BTreeMap, ops::RangeInclusive};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::filter::Filter;
use crate::{directory::Text, ledger::Tally};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum GroupBy {
    #[default]
    User,
    Department,
    Position,
    Date,
}

impl GroupBy {
    pub(in crate::history) fn column(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Department => "department",
            Self::Position => "position",
            Self::Date => "date",
        }
    }
}

/// The groups by their key: a user, department, position or date. Time with no department or position has the key "".
pub type Groups = BTreeMap<String, Group>;

pub struct Question {
    pub filter: Filter,
    pub dates: RangeInclusive<Date>,
    pub group_by: GroupBy,
    pub include_absent: bool,
}

#[derive(Debug, Default)]
pub struct Group {
    pub name: Option<Text>,
    pub tally: Tally,
    pub users: i64,
    /// User-days: two users who were each online on three days count as six.
    pub days: i64,
}

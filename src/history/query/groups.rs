//! The parameters of a summary report, and the groups in its result.

use std::{collections::BTreeMap, ops::RangeInclusive};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::filter::Filter;
use crate::{directory::Text, ledger::Tally, time::CalendarUnit};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum GroupBy {
    #[default]
    User,
    Department,
    Position,
    Date,
    Week,
    Month,
}

impl GroupBy {
    pub(in crate::history) fn column(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Department => "department",
            Self::Position => "position",
            Self::Date | Self::Week | Self::Month => "date",
        }
    }

    /// `None` unless the groups are stretches of time.
    pub fn calendar_unit(self) -> Option<CalendarUnit> {
        match self {
            Self::User | Self::Department | Self::Position => None,
            Self::Date => Some(CalendarUnit::Day),
            Self::Week => Some(CalendarUnit::Week),
            Self::Month => Some(CalendarUnit::Month),
        }
    }

    /// The key of the group that has this user's time on a date, in a department and a position.
    pub fn key_of(self, user: &str, date: Date, [department, position]: [Option<&str>; 2]) -> String {
        match (self, self.calendar_unit()) {
            (_, Some(unit)) => unit.key_of(date),
            (Self::Department, _) => department.unwrap_or_default().into(),
            (Self::Position, _) => position.unwrap_or_default().into(),
            _ => user.into(),
        }
    }
}

/// The groups by their key: a user, department, position, date, week or month. Time with no department or
/// position has the key "".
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

//! What an import does not refuse, but may not be what was meant.

use serde::Serialize;
use utoipa::ToSchema;

/// How many warnings of each kind are kept. The rest are only counted.
const MOST_OF_A_KIND: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WarningCode {
    /// The row lasts longer than `presence.overlong_after`. `value` is its hours.
    Overlong,
    /// The new id in `value` resembles the id or the name of `known`.
    Resembles,
    /// The row adds nothing, because its time is recorded as excluded.
    Excluded,
    /// The row adds nothing, because a correction voids its time.
    Voided,
    /// The row is a total, and was left out.
    TotalRow,
    /// The row of a rota has no times, or is the time off in `value`, and was left out.
    DayOff,
    /// The row of a rota is a break that touches no work, and was left out.
    LoneBreak,
    /// The shift lasts over 14 hours. `value` is its hours.
    LongShift,
    /// The id in `value` has a space, unlike those above it.
    OddId,
    /// The last row, whose id is in `value`, has no name, unlike all above it.
    Nameless,
    /// The date in `value` may have its day and month swapped.
    DateOrder,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Warning {
    pub row: u32,
    /// In English. Its wording may change.
    pub text: String,
    pub code: WarningCode,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known: Option<String>,
}

impl Warning {
    pub fn new(row: u32, code: WarningCode, text: impl ToString) -> Self {
        Self { row, text: text.to_string(), code, value: None, known: None }
    }

    pub fn about(self, value: impl ToString) -> Self {
        Self { value: Some(value.to_string()), ..self }
    }
}

#[derive(Debug, Default, Serialize, ToSchema)]
pub struct Warnings {
    /// By row. There are at most 50 of each code.
    warnings: Vec<Warning>,
    /// How many more there were.
    more_warnings: usize,
}

impl Warnings {
    pub fn add(&mut self, warning: Warning) {
        if self.warnings.iter().filter(|other| other.code == warning.code).count() == MOST_OF_A_KIND {
            self.more_warnings += 1;
        } else {
            self.warnings.insert(self.warnings.partition_point(|other| other.row <= warning.row), warning);
        }
    }
}

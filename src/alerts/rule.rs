//! An alert's rule as the API accepts it, with its validation.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::hours::Hours;
use crate::{
    directory::{ChannelId, DepartmentId, Skills, StatusId, Text, checked_label, refuse_blank},
    fault::{Code, Fault},
    time::{Calendar, Time},
};

const LONGEST_SECONDS: u64 = 86_400;
/// The most entries in a rule's `hours`: enough for four shifts on each day of the week.
const MOST_HOURS: usize = 28;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Rule {
    pub name: Option<Text>,
    /// Only its users and those below it are counted.
    pub department: Option<DepartmentId>,
    /// In the space's zone. Null for all the time.
    pub hours: Option<Vec<Hours>>,
    #[serde(flatten)]
    pub condition: Condition,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Condition {
    /// Fewer than `below` users have been available for `for_seconds`.
    Coverage {
        below: u32,
        #[serde(default)]
        for_seconds: f64,
        /// Count only those who are below their capacity in it.
        channel: Option<ChannelId>,
        /// Count only those who have them all.
        #[serde(default)]
        skills: Skills,
    },
    Drop(Swing),
    Spike(Swing),
    /// A user has missed `after_seconds` of a running shift in one stretch, not counting its breaks.
    Absence {
        after_seconds: f64,
    },
    /// A user has been online in `status` for `after_seconds`.
    Overrun {
        status: StatusId,
        after_seconds: f64,
    },
}

/// The count is at least `percent` below the highest, or above the lowest, of the last `within_seconds`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Swing {
    #[serde(default)]
    pub of: Population,
    pub percent: f64,
    pub within_seconds: f64,
    /// The larger of the two counts must reach this.
    #[serde(default)]
    pub minimum: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Population {
    #[default]
    Users,
    Visitors,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum AlertKind {
    Coverage,
    Drop,
    Spike,
    Absence,
    Overrun,
}

/// The fields of every kind of rule. Those that its kind does not have are ignored.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct RuleEdit {
    kind: Option<AlertKind>,
    name: Option<Text>,
    department: Option<DepartmentId>,
    hours: Option<Vec<Hours>>,
    below: Option<u32>,
    for_seconds: Option<f64>,
    channel: Option<ChannelId>,
    skills: Option<Skills>,
    of: Option<Population>,
    percent: Option<f64>,
    within_seconds: Option<f64>,
    minimum: Option<u32>,
    status: Option<StatusId>,
    after_seconds: Option<f64>,
}

impl RuleEdit {
    /// Returns `stored` with this edit applied, or why the result is invalid. `given` tells whether
    /// the request contained a field, which distinguishes a null from an omitted field.
    pub fn apply(&self, given: impl Fn(&str) -> bool, stored: Option<&Rule>) -> Result<Rule, Fault> {
        let fields_of = |value: Value| serde_json::from_value::<Map<String, Value>>(value).unwrap_or_default();
        let mut fields = fields_of(json!(stored));
        fields.extend(fields_of(json!(self)).into_iter().filter(|(name, _)| given(name)));
        fields.retain(|_, value| !value.is_null());
        let mut rule: Rule =
            serde_json::from_value(fields.into()).map_err(|error| Fault::from_message(Code::Invalid, error))?;
        rule.hours.take_if(|hours| hours.is_empty());
        if given("name") {
            rule.name = checked_label("name", rule.name)?;
        }
        refuse_blank("department", self.department.as_ref())?;
        refuse_blank("channel", self.channel.as_ref())?;
        rule.check().map(|()| rule)
    }
}

impl Rule {
    /// Whether it fires for each user, and not on a count.
    pub fn is_about_users(&self) -> bool {
        matches!(self.condition, Condition::Absence { .. } | Condition::Overrun { .. })
    }

    pub fn applies_at(&self, time: Time, calendar: &Calendar) -> bool {
        let local = calendar.0.to_datetime(time.timestamp());
        self.hours.as_ref().is_none_or(|hours| hours.iter().any(|hours| hours.contains(local)))
    }

    fn check(&self) -> Result<(), Fault> {
        let hours = self.hours.as_deref().unwrap_or_default();
        if hours.len() > MOST_HOURS {
            let fault = Fault::in_field(Code::TooMany, "hours", format!("an alert may have {MOST_HOURS} entries"));
            return Err(fault.limit(MOST_HOURS as u64));
        }
        if hours.iter().any(|hours| !(1..=7).contains(&hours.days.len())) {
            return Err(Fault::in_field(Code::InvalidValue, "hours", "`days` must name 1 to 7 days"));
        }
        match self.condition {
            Condition::Coverage { below: 0, .. } => {
                Err(Fault::in_field(Code::OutOfRange, "below", "it must be at least 1").min(1))
            }
            Condition::Coverage { for_seconds, .. } => check_seconds("for_seconds", for_seconds, 0),
            Condition::Absence { after_seconds } | Condition::Overrun { after_seconds, .. } => {
                check_seconds("after_seconds", after_seconds, 0)
            }
            Condition::Drop(swing) if swing.percent > 100.0 => {
                Err(Fault::in_field(Code::OutOfRange, "percent", "nothing drops by more than 100").max(100))
            }
            Condition::Drop(swing) | Condition::Spike(swing) => {
                if swing.percent <= 0.0 {
                    return Err(Fault::in_field(Code::NotPositive, "percent", "it must be above 0"));
                }
                if swing.of == Population::Visitors && self.department.is_some() {
                    return Err(Fault::in_field(Code::InvalidValue, "department", "visitors have none"));
                }
                check_seconds("within_seconds", swing.within_seconds, 1)
            }
        }
    }
}

fn check_seconds(field: &str, seconds: f64, min: u64) -> Result<(), Fault> {
    if (min as f64..=LONGEST_SECONDS as f64).contains(&seconds) {
        return Ok(());
    }
    let fault = Fault::in_field(Code::OutOfRange, field, format!("it must be from {min} to {LONGEST_SECONDS}"));
    Err(fault.min(min).max(LONGEST_SECONDS))
}

//! How an export shows times and durations. A column's name says which it holds, so users' text is never converted.

use jiff::{Timestamp, ZonedDateTime, civil::Date, tz::TimeZone};
use serde_json::Value;

const SECONDS: &str = "_seconds";

#[derive(Clone, Default)]
pub struct Presentation {
    /// Times are shown on this zone's clock, and otherwise in UTC.
    pub zone: Option<TimeZone>,
    pub in_hours: bool,
}

pub enum Shown {
    Empty,
    Number(f64),
    Text(String),
    Time(ZonedDateTime),
    Date(Date),
}

/// The field that a column is of. `status_seconds.break` is of `status_seconds`.
fn field_of(column: &str) -> &str {
    column.split('.').next().unwrap_or_default()
}

pub fn holds_times(column: &str) -> bool {
    let field = field_of(column);
    field.ends_with("_at") || ["at", "from", "to", "start", "end", "accept_by"].contains(&field)
}

impl Presentation {
    pub fn header(&self, column: &str) -> String {
        match field_of(column).strip_suffix(SECONDS).filter(|_| self.in_hours) {
            Some(what) => format!("{what}_hours{}", &column[what.len() + SECONDS.len()..]),
            None => column.into(),
        }
    }

    /// A row's value in a column. `field.key` selects from a nested object, and gives zero if the key is missing.
    pub fn show(&self, row: &Value, column: &str) -> Shown {
        let zero = Value::from(0);
        let value = column.split_once('.').map_or(&row[column], |(field, key)| row[field].get(key).unwrap_or(&zero));
        let unit = if self.in_hours && field_of(column).ends_with(SECONDS) { 3600.0 } else { 1.0 };
        match value {
            Value::Null => Shown::Empty,
            Value::Number(number) => number.as_f64().map_or(Shown::Empty, |number| Shown::Number(number / unit)),
            Value::String(text) => self.local(column, text).unwrap_or_else(|| Shown::Text(text.clone())),
            Value::Array(items) if items.iter().any(Value::is_object) => Shown::Text(value.to_string()),
            Value::Array(words) => {
                // A skill's name may have spaces.
                let between = if column == "skills" { ", " } else { " " };
                Shown::Text(words.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(between))
            }
            Value::Object(parts) if parts.is_empty() && column == "capacity" => Shown::Empty,
            Value::Object(parts) if unit > 1.0 => {
                let hours =
                    parts.iter().map(|(key, seconds)| (key.clone(), seconds.as_f64().map(|it| it / unit).into()));
                Shown::Text(Value::Object(hours.collect()).to_string())
            }
            Value::Bool(_) | Value::Object(_) => Shown::Text(value.to_string()),
        }
    }

    fn local(&self, column: &str, text: &str) -> Option<Shown> {
        let zone = self.zone.as_ref()?;
        match column {
            "date" => text.parse().ok().map(Shown::Date),
            _ if holds_times(column) => {
                Some(Shown::Time(text.parse::<Timestamp>().ok()?.to_zoned_datetime(zone.clone())))
            }
            _ => None,
        }
    }
}

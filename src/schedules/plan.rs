//! What a schedule sends, when, and to whom. The JSON forms are stored.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    file_format::FileFormat,
    time::{CalendarUnit, TimeOfDay},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub report: ReportKind,
    pub query: ReportQuery,
    pub every: CalendarUnit,
    pub at: TimeOfDay,
    pub format: FileFormat,
    pub to: Recipients,
    /// Whether the operator chose the webhook. Only then may it be on a private network.
    pub is_webhook_trusted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ReportKind {
    Summary,
    Shifts,
    Assignments,
}

/// A report's query parameters other than its range and format: as an object, or as they stand in a URL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = "an object, or a query string such as group_by=user")]
pub enum ReportQuery {
    Fields(BTreeMap<String, Value>),
    Text(String),
}

impl Default for ReportQuery {
    fn default() -> Self {
        Self::Fields(BTreeMap::new())
    }
}

impl ReportQuery {
    /// Without the fields that are null.
    pub fn pairs(&self) -> Vec<(String, String)> {
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        match self {
            Self::Fields(fields) => fields
                .iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| (name.clone(), text(value)))
                .collect(),
            Self::Text(query) => {
                url::form_urlencoded::parse(query.trim_start_matches('?').as_bytes()).into_owned().collect()
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Recipients {
    /// At most 20. Each gets a message of its own.
    #[serde(deserialize_with = "serde_with::As::<serde_with::DefaultOnNull>::deserialize")]
    pub emails: Vec<String>,
    /// A URL, or the name of a webhook in the settings. The file is the body of a `POST`.
    pub webhook: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    Email(String),
    Webhook(String),
}

impl Recipients {
    pub fn destinations(&self) -> impl Iterator<Item = Destination> {
        self.webhook
            .iter()
            .cloned()
            .map(Destination::Webhook)
            .chain(self.emails.iter().cloned().map(Destination::Email))
    }
}

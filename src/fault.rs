//! Why a request is refused, in a form that a client can word in its own language: a stable code and a few values.

use std::collections::BTreeMap;

use serde::Serialize;
use utoipa::ToSchema;

/// The cause of an error. A code keeps its meaning, and later releases may add more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ProblemCode)]
pub enum Code {
    Malformed,
    Invalid,
    InvalidValue,
    MissingField,
    UnknownField,
    Blank,
    OutOfRange,
    NotPositive,
    BackwardsRange,
    TooMany,
    BuiltIn,
    UnknownStatus,
    DepartmentCycle,
    TooDeep,
    NotOver,
    TooLong,

    InvalidFile,
    InvalidRow,
    WrongEncoding,
    MissingColumn,
    AmbiguousColumn,
    EmptyCell,
    InvalidCell,
    AmbiguousDate,
    UnknownUser,
    AmbiguousName,

    NoCredential,
    BadToken,
    TokenExpired,
    TokenRevoked,
    UserDisabled,
    Forbidden,
    Kicked,
    NoRole,
    SignInFailed,
    ProviderUnavailable,

    NotFound,
    AlreadyExists,
    HasUsers,
    HasSubdepartments,
    HasAlerts,
    HasHistory,
    ImportUnderWay,
    Locked,
    Sealed,
    AlreadyDecided,
    CannotUndo,
    Overlap,
    NobodyAvailable,
    AlreadyAccepted,
    AlreadyEnded,
    Conflict,

    WrongMethod,
    Timeout,
    Gone,
    UpgradeRequired,
    TooLarge,
    OverLimit,
    Internal,
    Unavailable,
    Unfinished,
}

#[derive(Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Fault {
    pub code: Code,
    /// Names the cause in English. Its wording may change.
    detail: String,
    #[serde(flatten)]
    #[schema(value_type = FaultValues)]
    values: Box<FaultValues>,
}

/// What a message about the fault would mention. Each is left out unless the code has it.
#[derive(Debug, Default, Serialize, ToSchema)]
pub struct FaultValues {
    /// A body's field such as `hours[0].from`, a query parameter, or a file's column.
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<String>,
    /// What `id` names, such as `department`.
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    /// A cell's text, or the id of what prevents a deletion.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
    /// A number of things, or of bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<u64>,
    /// A file's row, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    row: Option<u32>,
    /// The names in a file's header row.
    #[serde(skip_serializing_if = "Option::is_none")]
    headers: Option<Vec<String>>,
    /// Which of them was read as which field.
    #[serde(skip_serializing_if = "Option::is_none")]
    columns: Option<BTreeMap<&'static str, String>>,
}

/// For each value, a method of the same name that sets it.
macro_rules! setters {
    ($($name:ident: $type:ty),*) => {$(
        pub fn $name(mut self, $name: $type) -> Self {
            self.values.$name = Some($name.into());
            self
        }
    )*};
}

impl Fault {
    pub fn new(code: Code, detail: impl ToString) -> Self {
        Self { code, detail: detail.to_string(), values: Box::default() }
    }

    /// A fault of one field. Its `detail` begins with the field's name.
    pub fn in_field(code: Code, field: &str, what: impl std::fmt::Display) -> Self {
        Self::new(code, format!("{field}: {what}")).field(field)
    }

    pub fn not_found(kind: &'static str, id: &str) -> Self {
        Self::new(Code::NotFound, format!("there is no {kind} {id:?}")).kind(kind).id(id)
    }

    /// Reads the place of the fault from a message about bad input. Such messages, serde's too, begin with that place:
    /// `hours[0].from: …` or `row 3: …`. One that names no place gets the code `otherwise`.
    pub fn from_message(otherwise: Code, message: impl ToString) -> Self {
        let message = message.to_string();
        let fault = |code| Self::new(code, &message);
        let (place, what) = message.split_once(": ").unwrap_or_default();
        if let Some(row) = place.strip_prefix("row ").and_then(|number| number.parse().ok()) {
            return fault(Code::InvalidRow).row(row);
        }
        let (path, what) = if place.is_empty() || place.contains(' ') { ("", &*message) } else { (place, what) };
        let named_after = |words| Some(what.strip_prefix(words)?.split_once('`')?.0);
        // serde's path leads to the object that lacks a field, but to an unknown field itself.
        match (named_after("missing field `"), named_after("unknown field `")) {
            (Some(name), _) => fault(Code::MissingField).field(format!("{path}.{name}").trim_start_matches('.')),
            (_, Some(name)) => fault(Code::UnknownField).field(if path.is_empty() { name } else { path }),
            _ if path.is_empty() => fault(otherwise),
            _ => fault(Code::InvalidValue).field(path),
        }
    }

    setters!(field: &str, kind: &'static str, id: &str, value: &str, count: u64, limit: u64, min: u64, max: u64, row: u32);
    setters!(headers: Vec<String>, columns: BTreeMap<&'static str, String>);
}

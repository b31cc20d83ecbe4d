//! Validated string types: the ids that clients choose, such as [`UserId`], and free [`Text`].

use std::{borrow::Borrow, fmt, ops::Deref, str::FromStr, sync::Arc};

use serde::{Deserialize, Deserializer, Serialize, de};
use utoipa::ToSchema;

const NAME_BYTES: usize = 128;
pub const TEXT_BYTES: usize = 512;

/// An id is empty, too long or contains NUL. NUL is refused, not stripped, because stripping could make two ids equal.
#[derive(Debug, thiserror::Error)]
#[error("an id is 1 to {NAME_BYTES} bytes long and holds no NUL")]
pub struct InvalidId;

/// Reads a string, or an integer as its decimal text.
struct NameVisitor;

impl de::Visitor<'_> for NameVisitor {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an id: a string, or an integer of up to 64 bits")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }

    fn visit_u64<E>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }
}

macro_rules! shared_text {
    ($name:ident) => {
        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str(&self.0)
            }
        }
    };
}

macro_rules! names {
    ($($name:ident),*) => {$(
        /// A case-sensitive id of 1 to 128 bytes.
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, ToSchema)]
        #[schema(value_type = String)]
        pub struct $name(Arc<str>);

        shared_text!($name);

        impl $name {
            /// Skips validation. Use it only for text that is known to be valid, such as an id read from the database.
            pub fn stored(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                let valid = (1..=NAME_BYTES).contains(&text.len()) && !text.contains('\0');
                valid.then(|| Self::stored(text)).ok_or(InvalidId)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(NameVisitor)?.parse().map_err(de::Error::custom)
            }
        }
    )*};
}

names!(KeyId, SpaceId, UserId, DepartmentId, PositionId, StatusId, RoomId, WatchId, AlertId);
names!(AssignmentId, ChannelId, SkillId, SessionName, ShiftId, ScheduleId);

impl Default for SpaceId {
    fn default() -> Self {
        Self::stored("default")
    }
}

/// Names one user's record.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub space: SpaceId,
    pub user: UserId,
}

/// Free text. NUL is removed, and anything past 512 bytes is clipped.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
#[schema(value_type = String)]
pub struct Text(Arc<str>);

shared_text!(Text);

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        let clean = text.replace('\0', "");
        Self(clean[..clean.floor_char_boundary(TEXT_BYTES)].into())
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| text.as_str().into())
    }
}

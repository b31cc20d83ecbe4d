//! Converts single values to and from their stored form.

use std::{fmt::Display, str::FromStr};

use jiff::civil::Date;
use serde::{Serialize, de::DeserializeOwned};

use super::error::{Error, Result};
use crate::{
    directory::{Key, SpaceId, UserId},
    presence::End,
    time::Time,
};

pub fn unreadable(error: impl Display) -> Error {
    Error::Unreadable(error.to_string())
}

pub fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T> {
    text.parse().map_err(unreadable)
}

/// Null and the empty string both mean none.
pub fn parse_some<T: FromStr<Err: Display>>(text: Option<&str>) -> Result<Option<T>> {
    text.filter(|text| !text.is_empty()).map(parse).transpose()
}

pub fn key_of(space: &str, user: &str) -> Key {
    Key { space: SpaceId::stored(space), user: UserId::stored(user) }
}

pub fn some_string(value: Option<impl Display>) -> Option<String> {
    value.map(|value| value.to_string())
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have only string keys")
}

pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(unreadable)
}

/// The stored form of an enum: the same name that it has in the API's JSON.
pub fn to_word(value: impl Serialize) -> String {
    serde_plain::to_string(&value).expect("stored enums have only unit variants")
}

pub fn from_word<T: DeserializeOwned>(word: &str) -> Result<T> {
    serde_plain::from_str(word).map_err(unreadable)
}

/// The stored form of a date: `yyyymmdd` as a number.
pub fn date_number(date: Date) -> i32 {
    i32::from(date.year()) * 10_000 + i32::from(date.month()) * 100 + i32::from(date.day())
}

pub fn date_of(number: i32) -> Result<Date> {
    Date::new((number / 10_000) as i16, (number / 100 % 100) as i8, (number % 100) as i8).map_err(unreadable)
}

pub fn end_of(ended_at: i64, reason: Option<&str>) -> Result<Option<End>> {
    reason.map(|reason| Ok(End { at: Time(ended_at), reason: from_word(reason)? })).transpose()
}

//! What a token says, under Rollcall's names.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

use crate::{
    directory::{DepartmentId, PositionId, Role, SpaceId, Text, UserId, is_blank, replace_lone_surrogates},
    presence::Grants,
};

const MOST_DEPARTMENTS: usize = 1000;

#[derive(Deserialize, Serialize)]
pub struct Claims {
    #[serde(default, deserialize_with = "id")]
    pub sub: Option<UserId>,
    pub exp: f64,
    pub iat: Option<f64>,
    #[serde(default, deserialize_with = "id")]
    pub space: Option<SpaceId>,
    #[serde(default, deserialize_with = "text")]
    pub name: Option<Text>,
    #[serde(default, deserialize_with = "id_or_blank")]
    pub department: Option<DepartmentId>,
    #[serde(default, deserialize_with = "id_or_blank")]
    pub position: Option<PositionId>,
    #[serde(default, deserialize_with = "ids")]
    pub departments: Option<Arc<[DepartmentId]>>,
    pub role: Option<Role>,
    #[serde(default)]
    pub rooms: Grants,
}

/// Reads a claim of free text. Ids are not cleaned like this, because that could make two users' ids equal.
fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Text>, D::Error> {
    let raw = Box::<RawValue>::deserialize(deserializer)?;
    serde_json::from_slice(&replace_lone_surrogates(raw.get().as_bytes())).map_err(de::Error::custom)
}

/// Reads an id claim, which may be a string or an integer of any size.
fn id_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let raw = Box::<RawValue>::deserialize(deserializer)?;
    if raw.get().trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) {
        return Ok(Some(raw.get().to_owned()));
    }
    serde_json::from_str(raw.get()).map_err(|_| de::Error::custom("an id is a string or an integer"))
}

fn id<'de, D: Deserializer<'de>, T: std::str::FromStr<Err: std::fmt::Display>>(from: D) -> Result<Option<T>, D::Error> {
    id_text(from)?.map(|text| text.parse().map_err(de::Error::custom)).transpose()
}

fn id_or_blank<'de, D: Deserializer<'de>, T: std::str::FromStr<Err: std::fmt::Display>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    id_text(from)?.filter(|text| !is_blank(text)).map(|text| text.parse().map_err(de::Error::custom)).transpose()
}

/// Reads one id or a list of them.
fn ids<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Arc<[DepartmentId]>>, D::Error> {
    let raw = Box::<RawValue>::deserialize(from)?;
    let items = items_of(&raw);
    if items.len() > MOST_DEPARTMENTS {
        return Err(de::Error::custom(format!("`departments` may list {MOST_DEPARTMENTS} at most")));
    }
    let ids = items.into_iter().filter_map(|item| id_or_blank(item).map_err(de::Error::custom).transpose());
    Ok(Some(ids.collect::<Result<Arc<[_]>, _>>()?).filter(|ids| !ids.is_empty()))
}

/// The items of a list, or else the value itself.
pub fn items_of(value: &RawValue) -> Vec<&RawValue> {
    serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value])
}

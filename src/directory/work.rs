//! What work a user can be given: their skills, and how many assignments they can hold in each channel.

use std::{
    collections::{BTreeMap, BTreeSet},
    str::FromStr,
};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    edits::is_blank,
    ids::{ChannelId, SkillId},
};

/// In one channel, and in all together. It bounds the size of a user's record.
pub const MOST_ASSIGNMENTS: u32 = 1000;
const MOST_CHANNELS: usize = 32;
const MOST_SKILLS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Abilities {
    pub skills: Skills,
    pub capacity: Capacity,
}

/// At most 64 case-sensitive names, without commas.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "BTreeSet<SkillId>")]
#[schema(value_type = Vec<String>)]
pub struct Skills(BTreeSet<SkillId>);

impl Skills {
    pub const NONE: &Self = &Self(BTreeSet::new());

    pub fn iter(&self) -> impl Iterator<Item = &SkillId> {
        self.0.iter()
    }

    pub fn include(&self, needed: &Self) -> bool {
        self.0.is_superset(&needed.0)
    }
}

/// Queries and spreadsheets list skills with commas between them, so a name must survive that.
impl TryFrom<BTreeSet<SkillId>> for Skills {
    type Error = String;

    fn try_from(skills: BTreeSet<SkillId>) -> Result<Self, String> {
        match skills.iter().find(|skill| is_blank(skill) || skill.contains(',') || skill.trim() != &***skill) {
            Some(skill) => Err(format!("{:?} has a comma, or white space at an end", &**skill)),
            None if skills.len() > MOST_SKILLS => Err(format!("there may be {MOST_SKILLS} at most")),
            None => Ok(Self(skills)),
        }
    }
}

/// Reads names with commas between them.
impl FromStr for Skills {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let names = text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::parse);
        names.collect::<Result<BTreeSet<SkillId>, _>>().map_err(|error| error.to_string())?.try_into()
    }
}

/// How many open assignments someone may have, by channel: from 0 to 1,000, for at most 32 channels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "BTreeMap<ChannelId, u32>")]
#[schema(value_type = BTreeMap<String, u32>)]
pub struct Capacity(BTreeMap<ChannelId, u32>);

impl Capacity {
    pub const NONE: &Self = &Self(BTreeMap::new());

    pub fn of(&self, channel: &ChannelId) -> Option<u32> {
        self.0.get(channel).copied()
    }
}

impl TryFrom<BTreeMap<ChannelId, u32>> for Capacity {
    type Error = String;

    fn try_from(channels: BTreeMap<ChannelId, u32>) -> Result<Self, String> {
        match channels.iter().find(|(channel, most)| is_blank(channel) || **most > MOST_ASSIGNMENTS) {
            Some((channel, _)) if is_blank(channel) => Err("a channel's name is blank".into()),
            Some((channel, _)) => Err(format!("that of {:?} may be {MOST_ASSIGNMENTS} at most", &**channel)),
            None if channels.len() > MOST_CHANNELS => Err(format!("it may name {MOST_CHANNELS} channels at most")),
            None => Ok(Self(channels)),
        }
    }
}

//! The part of a space's edit that sets its own timings and retention.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Deserializer};
use serde_with::rust::double_option;
use utoipa::ToSchema;

use super::common::edits::update;
use crate::{
    clock::Clock,
    directory::{Policy, PresencePolicy, Space, SpaceRetention},
    fault::{Code, Fault},
    presence::Timings,
};

/// A duration that was given: `Some(None)` for null.
type Given = Option<Option<Duration>>;

fn given<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Given, D::Error> {
    match humantime_serde::deserialize::<Option<Duration>, _>(deserializer)? {
        Some(duration) if duration.as_millis() == 0 => Err(serde::de::Error::custom("it must be above zero")),
        duration => Ok(Some(duration)),
    }
}

/// Each duration is text such as `5m`. Null restores the setting of the same name.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default)]
pub struct PresenceEdit {
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    idle_after: Given,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    unattended_after: Given,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    overlong_after: Given,
    #[serde(with = "double_option")]
    idle_takes_work: Option<Option<bool>>,
}

/// Each is text such as `90d`. Null restores the setting of the same name.
#[derive(Default, Deserialize, ToSchema)]
#[serde(default)]
pub struct RetentionEdit {
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    sessions: Given,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    spans: Given,
    #[serde(deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    days: Given,
}

impl RetentionEdit {
    pub fn applied_to(self, mut retention: SpaceRetention) -> SpaceRetention {
        update(&mut retention.sessions, self.sessions);
        update(&mut retention.spans, self.spans);
        update(&mut retention.days, self.days);
        retention
    }
}

impl PresenceEdit {
    fn applied_to(self, mut presence: PresencePolicy) -> PresencePolicy {
        update(&mut presence.idle_after, self.idle_after);
        update(&mut presence.unattended_after, self.unattended_after);
        update(&mut presence.overlong_after, self.overlong_after);
        update(&mut presence.idle_takes_work, self.idle_takes_work.map(Option::unwrap_or_default));
        presence
    }
}

/// `usual` are the settings.
pub fn edit_policy(
    space: &mut Space,
    presence: Option<Option<PresenceEdit>>,
    history: Option<Option<bool>>,
    usual: &Timings,
) -> Result<(), Fault> {
    let before = space.policy.clone().unwrap_or_default();
    let mut policy = Policy::clone(&before);
    update(
        &mut policy.presence,
        presence.map(|edit| edit.map(|edit| edit.applied_to(before.presence.clone())).unwrap_or_default()),
    );
    update(&mut policy.history, history.map(|history| history.unwrap_or(true)));
    if policy == *before {
        return Ok(());
    }
    let PresencePolicy { idle_after, unattended_after, .. } = policy.presence;
    if unattended_after.unwrap_or(usual.unattended_after) < idle_after.unwrap_or(usual.idle_after) {
        return Err(Fault::in_field(
            Code::InvalidValue,
            "presence.unattended_after",
            "it must be at least `idle_after`",
        ));
    }
    // By the clock, so that it also rises if the space is erased and made again.
    space.policy = Some(Arc::new(Policy { revision: Clock::wall().0.max(before.revision + 1), ..policy }));
    Ok(())
}

//! Spaces, users and roles, as plain types that every other module may use. Storing them is the job of `history`.

mod actor;
mod anonymous;
mod edits;
mod ids;
mod keys;
mod lock;
mod network;
mod origin;
mod policy;
mod profile;
mod role;
mod space;
mod status;
mod surrogates;
mod tombstones;
mod work;
mod zones;

pub use actor::{Actor, ActorKind};
pub use anonymous::ANONYMOUS_PREFIX;
pub use edits::{EditMode, checked_label, is_blank, refuse_blank};
pub use ids::{
    AlertId, AssignmentId, ChannelId, DepartmentId, InvalidId, Key, KeyId, PositionId, RoomId, ScheduleId, SessionName,
    ShiftId, SkillId, SpaceId, StatusId, TEXT_BYTES, Text, UserId, WatchId,
};
pub use keys::{KeyScope, ScopedKey};
pub use lock::Lock;
pub use network::Network;
pub use origin::Origin;
pub use policy::{Policy, PresencePolicy, SpaceRetention};
pub use profile::{Fact, Profile, Unit};
pub use role::Role;
pub use space::{DEPARTMENT_DEPTH, Department, Rebuild, Site, Space};
pub use status::{BREAK, INITIAL, INVISIBLE, Status};
pub use surrogates::replace_lone_surrogates;
pub use tombstones::{Tombstone, Tombstones, key_hash};
pub use work::{Abilities, Capacity, MOST_ASSIGNMENTS, Skills};
pub use zones::{Cutoff, Zones};

//! The rules of presence: `(record, input, now) -> change`, and when to wake them next.
//!
//! A user's whole live state is one [`Record`]. [`apply`] first lets every deadline up to `now` take effect at its
//! own time, then takes the [`Input`], so the result never depends on how late a timer fired. Nothing here does
//! I/O, reads a clock or draws a random number.
//!
//! Three functions set policy: `Period::span_kind` derives a user's state from their sessions, `Record::next_due`
//! lists what time alone can change, and `Step::settle` decides what is worth an event or a row.

mod attach;
mod change;
mod deadline;
mod detach;
mod ids;
mod input;
mod mend;
mod profile;
mod record;
mod rooms;
mod scope;
mod status;
mod step;
#[cfg(test)]
pub(crate) mod tests;
mod time;
mod view;
mod visit;

pub use change::{Change, Event, Happening, Mark, PeriodRow, SessionRow};
pub use deadline::Timings;
pub use ids::{AlertId, Text, UserId, WatchId};
pub use ids::{ConnectionId, DepartmentId, Key, NodeId, PeriodId, PositionId, RoomId, SessionId, SpaceId, StatusId};
pub use input::{Attach, Attached, Held, Input, Outage, Refusal};
pub use mend::OpenPeriod;
pub use profile::{Fact, Profile};
pub use record::{Client, End, EndReason, Exclusion, Fate, Record, SpanKind, State, Transport};
pub use rooms::{Grants, Meta};
pub use scope::Scope;
pub use status::{Choice, Status};
pub use step::{Circumstances, Effect, apply};
pub use time::{Seconds, Stamp, Time};
pub use view::{Counts, Presence, Sight};
pub use visit::Viewed;

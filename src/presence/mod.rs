//! The rules of presence: `(record, input, now) -> change`, and when to wake them next.
//!
//! A user's whole live state is one [`Record`]. [`apply`] first lets every deadline up to `now` take effect at its
//! own time, then takes the [`Input`], so the result never depends on how late a timer fired. Nothing here does
//! I/O, reads a clock or draws a random number.
//!
//! Three functions set policy: `Period::span_kind` derives a user's state from their sessions, `Record::next_due`
//! lists what time alone can change, and `Transition::settle` decides what is worth an event or a row.

mod change;
mod client;
mod event;
mod ids;
mod input;
mod record;
mod room;
mod rules;
mod scope;
mod status;
#[cfg(test)]
pub(crate) mod tests;
mod timings;
mod view;

pub use change::{Change, OpenPeriod, PeriodRow, SessionRow, SpanStart};
pub use client::{Client, Peer, Transport, Viewed};
pub use event::{Event, EventData, EventType};
pub use ids::{ConnectionId, NodeId, PeriodId, SessionId};
pub use input::{Attach, Attached, Input, LocalSocket, Outage, Refusal};
pub use record::{End, EndReason, Exclusion, Record, SessionFate, SpanKind, State};
pub use room::{Grants, Meta};
pub use rules::{
    apply::apply,
    transition::{Effect, RuleContext},
};
pub use scope::Scope;
pub use status::Choice;
pub use timings::Timings;
pub use view::{Counts, Presence, Sight};

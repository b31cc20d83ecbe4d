//! The rules of presence: pure functions that decide who is online, in what state, and since when.
//!
//! A user's whole live state is one [`Record`]. [`apply`] takes a record, an [`Input`] and the current time, and
//! returns a [`Change`]: the new record, with the events and history rows that go with it. It first handles every
//! deadline up to `now`, each dated at the time it was due, and only then the input. The result therefore never depends
//! on how late a timer fired. [`Record::deadline`] tells the caller when to apply the rules again. Nothing here does
//! I/O, reads a clock or draws a random number.
//!
//! Three functions set policy: `Period::span_kind` derives a user's state from their sessions, `Record::next_due` lists
//! the deadlines, and `Transition::settle` decides which changes produce an event or a row.
//!
//! `docs/rules.md` describes the rules for users, and defines session, period, span, grace and doubt. Two more terms
//! are used here: the *live store* holds the current records, in memory or in Redis, and *history* is the SQL database.

mod assignment;
mod attendance;
mod availability;
mod change;
mod client;
mod event;
mod fields;
mod guest_view;
mod ids;
mod input;
mod json;
mod message;
mod meta;
mod record;
mod room;
pub mod roster;
mod rules;
mod scope;
mod status;
#[cfg(test)]
pub(crate) mod tests;
mod timings;
mod view;

pub use assignment::{Assignment, AssignmentEnd, AssignmentEndReason, AssignmentState, ShownAssignment, Workload};
pub use change::{Change, OpenPeriod, PeriodRow, SessionRow, SpanStart};
pub use client::{Client, Peer, Transport, Viewed};
pub use event::{Event, EventData, EventType};
pub use fields::Fields;
pub use guest_view::{ShownCounts, ShownPresence};
pub use ids::{ConnectionId, CorrectionId, NodeId, NoticeId, OfferId, PeriodId, SessionId};
pub use input::{Attach, Attached, Input, LocalSocket, NodesLost, Offer, Outage, Refusal, Renewal, TokenRole, Unsaved};
pub use message::RoomMessage;
pub use meta::{Meta, MetaAction, MetaChange, MetaEdit, MetaPatch, RoomMetas, SessionMeta, Ttl, UserMetas};
pub use record::{End, EndReason, Exclusion, Record, SessionFate, SpanKind, State};
pub use room::Grants;
pub use rules::{
    apply::apply,
    transition::{Effect, RuleContext},
};
pub use scope::Scope;
pub use status::Choice;
pub use timings::{ChangeRate, Timings};
pub use view::{Counts, Presence, SessionInRoom, Sight};

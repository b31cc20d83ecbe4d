//! The implementation of the rules. Start at `apply`, the entry point. `transition` defines the working state, and each
//! other file adds the methods for one topic to it.

pub mod apply;
pub mod assignments;
pub mod attach;
pub mod backend;
pub mod deadline;
pub mod detach;
pub mod kick;
pub mod mend;
pub mod notices;
pub mod rate;
pub mod recover;
pub mod rewind;
pub mod roles;
pub mod rooms;
pub mod status;
pub mod transition;
pub mod visit;

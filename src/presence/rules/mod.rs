//! The rules themselves. `apply` is the entry point, and each other file adds one topic to `Transition`.

pub mod apply;
pub mod attach;
pub mod deadline;
pub mod detach;
pub mod mend;
pub mod rooms;
pub mod status;
pub mod transition;
pub mod visit;

//! Copies every row to another database, which may be of another kind.

mod pages;
mod run;
mod tables;

pub use run::{CopyProgress, CopyStage, copy};

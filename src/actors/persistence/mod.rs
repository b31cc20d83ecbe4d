//! The persistence actor: it empties the queue into history, in batches, on a thread of its own.
//!
//! `actor` decides when to write, `writer` writes one batch, and `handle` is what the rest of the server holds.

mod actor;
mod batch_size;
mod dead_letters;
mod handle;
#[cfg(test)]
mod tests;
mod writer;

pub use dead_letters::DeadLetters;
pub use handle::Persistence;
pub use writer::BatchWriter;

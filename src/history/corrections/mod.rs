//! Stores corrections, and keeps the days in step with those that are approved. [`crate::ledger`] has the arithmetic.

pub mod changes;
pub mod table;
#[cfg(test)]
mod tests;

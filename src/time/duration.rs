//! Reads a duration such as `90d`, and prints it in the largest unit that gives a whole number.

use std::time::Duration;

pub use humantime_serde::deserialize;
use serde::{Serialize, Serializer};

const SECOND_NS: u128 = 1_000_000_000;
/// A year is read as 365.25 days.
const UNITS: [(&str, u128); 6] = [
    ("y", 31_557_600 * SECOND_NS),
    ("d", 86_400 * SECOND_NS),
    ("h", 3600 * SECOND_NS),
    ("m", 60 * SECOND_NS),
    ("s", SECOND_NS),
    ("ms", 1_000_000),
];

pub fn serialize<S: Serializer>(
    duration: &(impl Into<Option<Duration>> + Copy),
    serializer: S,
) -> Result<S::Ok, S::Error> {
    (*duration).into().map(text).serialize(serializer)
}

fn text(duration: Duration) -> String {
    let length = duration.as_nanos();
    match UNITS.into_iter().find(|(_, unit)| length.is_multiple_of(*unit)) {
        _ if length == 0 => "0s".into(),
        Some((name, unit)) => format!("{}{name}", length / unit),
        None => format!("{length}ns"),
    }
}

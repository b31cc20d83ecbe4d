//! Totals for site visitors: views, visits, time on the site, and distinct visitors and addresses.

use std::{collections::BTreeSet, ops::Range};

use base64::{Engine, prelude::BASE64_STANDARD};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use simple_hll::HyperLogLog;

use super::{concurrency::Bucket, days::Totals, span::Span};
use crate::time::Time;

/// The HyperLogLog precision. 2^12 registers give a standard error of 1.6%.
const PRECISION: usize = 12;

/// The time within `range` during which one visitor had any of `views` open. Overlapping views count once. The
/// visitor's spans divide the time into active, idle and excluded.
pub fn time_viewing(spans: &[Span], views: impl IntoIterator<Item = Range<Time>>, range: Range<Time>) -> Totals {
    let mut views: Vec<Range<Time>> = views.into_iter().collect();
    views.sort_unstable_by_key(|view| view.start);
    let (mut totals, mut counted) = (Totals::default(), range.start);
    for view in views {
        let (from, to) = (view.start.max(counted), view.end.min(range.end));
        for span in spans {
            totals += Totals::of(&span.kind, span.started_at.max(from), span.ended_at.unwrap_or(to).min(to));
        }
        counted = counted.max(to);
    }
    totals
}

/// The sums of one day, or of several. Its JSON form is stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    /// Views and visits count on the day they started, so that the counts of several days can be added.
    pub views: i64,
    pub visits: i64,
    pub visitors: Distinct,
    pub addresses: Distinct,
    pub total_ms: i64,
    pub engaged_ms: i64,
    pub peak: Bucket,
}

impl Traffic {
    pub fn merge(&mut self, other: &Self) {
        self.views += other.views;
        self.visits += other.visits;
        self.visitors.merge(&other.visitors);
        self.addresses.merge(&other.addresses);
        self.total_ms += other.total_ms;
        self.engaged_ms += other.engaged_ms;
        self.peak.merge(&other.peak);
    }
}

/// A count of distinct values. It is exact for one day, and a HyperLogLog estimate once days are merged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Distinct {
    pub count: i64,
    #[serde(skip)]
    pub approximate: bool,
    #[serde(serialize_with = "write_sketch", deserialize_with = "read_sketch")]
    sketch: HyperLogLog<PRECISION>,
}

impl Distinct {
    /// Counts the distinct `names`. Sketches are stored permanently and merged with later ones, so the hash must be the
    /// same in every release. That is why it is SHA-256 and not Rust's default hasher.
    pub fn of<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let (names, mut sketch) = (BTreeSet::from_iter(names), HyperLogLog::new());
        for name in &names {
            let hash = digest(&SHA256, name.as_bytes());
            sketch.add_hash(hash.as_ref().first_chunk().copied().map_or(0, u64::from_le_bytes));
        }
        Self { count: names.len() as i64, approximate: false, sketch }
    }

    fn merge(&mut self, other: &Self) {
        if self.count == 0 {
            self.clone_from(other);
        } else if other.count > 0 {
            self.sketch.merge(&other.sketch);
            (self.count, self.approximate) = (self.sketch.count() as i64, true);
        }
    }
}

/// Writes only the non-zero registers, each as a two-byte index and a one-byte value, so a small site's sketch is
/// small.
fn write_sketch<S: Serializer>(sketch: &HyperLogLog<PRECISION>, serializer: S) -> Result<S::Ok, S::Error> {
    let set = (0u16..).zip(sketch.get_registers()).filter(|(_, rank)| **rank > 0);
    let bytes: Vec<u8> = set.flat_map(|(index, rank)| index.to_le_bytes().into_iter().chain([*rank])).collect();
    serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
}

fn read_sketch<'de, D: Deserializer<'de>>(deserializer: D) -> Result<HyperLogLog<PRECISION>, D::Error> {
    let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)?;
    let mut registers = vec![0; 1 << PRECISION];
    for [low, high, rank] in bytes.as_chunks().0 {
        let register = registers.get_mut(usize::from(u16::from_le_bytes([*low, *high]))).filter(|_| *rank < 64);
        *register.ok_or_else(|| de::Error::custom("a damaged sketch"))? = *rank;
    }
    Ok(HyperLogLog::with_registers(registers))
}

//! Converts between instants and the dates of a time zone, allowing for daylight saving time.

use jiff::{Timestamp, civil::Date, tz::TimeZone};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::instant::Time;

/// It is compared and stored by its zone's name.
#[derive(Clone, Debug)]
pub struct Calendar(pub TimeZone);

impl PartialEq for Calendar {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Serialize for Calendar {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Calendar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::named(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl Calendar {
    pub fn named(zone: &str) -> Result<Self, String> {
        let found = TimeZone::get(zone).ok().filter(|zone| zone.iana_name().is_some());
        found.map(Self).ok_or_else(|| format!("{zone:?} is not an IANA time zone such as Europe/Berlin"))
    }

    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    pub fn date_of(&self, time: Time) -> Date {
        self.0.to_datetime(time.timestamp()).date()
    }

    /// The first instant of a day, which is not 00:00 where the clocks skip midnight.
    pub fn start_of(&self, date: Date) -> Time {
        let beyond = if date.year() < 0 { Timestamp::MIN.into() } else { Time::NEVER };
        self.0.to_timestamp(date.into()).map_or(beyond, Time::from)
    }

    pub fn end_of(&self, date: Date) -> Time {
        date.tomorrow().map_or(Time::NEVER, |tomorrow| self.start_of(tomorrow))
    }

    /// Splits an interval into pieces that each lie within one local day, as `(date, start, end)`.
    ///
    /// It also splits where the UTC offset changes, because some zones have turned their clocks back across midnight.
    pub fn pieces(&self, mut from: Time, to: Time) -> impl Iterator<Item = (Date, Time, Time)> {
        std::iter::from_fn(move || {
            (from < to).then(|| {
                let offset_ms = i64::from(self.0.to_offset(from.timestamp()).seconds()) * 1000;
                let midnight = Time(Time(from.0 + offset_ms).next_utc_midnight().0 - offset_ms);
                let transition = self.0.following(from.timestamp()).next();
                let end = transition.map_or(to, |next| to.min(next.timestamp().into())).min(midnight);
                (self.date_of(from), std::mem::replace(&mut from, end), end)
            })
        })
    }
}

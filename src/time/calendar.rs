//! Converts between instants and the dates of a space's time zone, allowing for daylight saving time.

use jiff::{Timestamp, civil::Date, tz::TimeZone};

use super::instant::Time;

#[derive(Clone, Debug)]
pub struct Calendar(pub TimeZone);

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

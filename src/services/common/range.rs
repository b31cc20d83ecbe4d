//! The range of a list or report: `from` and `to`, or `range`.

use std::ops::{Range, RangeInclusive};

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::error::{Error, Result};
use crate::{
    clock::Clock,
    fault::{Code, Fault},
    time::{Calendar, CalendarUnit, Time},
};

const BACKWARDS: &str = "`from` is after `to`; each is today if it is left out";
/// Far more than a request for "all time" needs, such as 2000 to 2100.
const MOST_YEARS: i16 = 1000;

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Between {
    /// A date or, except in reports, an RFC 3339 time. Today by default.
    #[param(value_type = Option<String>)]
    from: Option<Edge>,
    /// A date, which is included, or a time, which is not. Today by default.
    #[param(value_type = Option<String>)]
    to: Option<Edge>,
    /// In place of `from` and `to`. Weeks start on Monday.
    #[param(inline)]
    range: Option<NamedRange>,
}

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum NamedRange {
    Today,
    Yesterday,
    ThisWeek,
    LastWeek,
    ThisMonth,
    LastMonth,
}

impl NamedRange {
    fn dates(self, today: Date) -> RangeInclusive<Date> {
        match self {
            Self::Today => CalendarUnit::Day.around(today),
            Self::Yesterday => CalendarUnit::Day.before(today),
            Self::ThisWeek => CalendarUnit::Week.around(today),
            Self::LastWeek => CalendarUnit::Week.before(today),
            Self::ThisMonth => CalendarUnit::Month.around(today),
            Self::LastMonth => CalendarUnit::Month.before(today),
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
enum Edge {
    Date(Date),
    Time(Time),
}

impl TryFrom<String> for Edge {
    type Error = String;

    /// Any date-time would also parse as a date, so the length decides.
    fn try_from(text: String) -> std::result::Result<Self, String> {
        let edge = if text.len() == 10 {
            text.parse().map(Self::Date)
        } else {
            // In a query, a `+` that is not escaped stands for a space. The first space may be the one after the date.
            let (date, rest) = text.split_at_checked(11).unwrap_or((&text, ""));
            format!("{date}{}", rest.replace(' ', "+")).parse::<Timestamp>().map(|time| Self::Time(time.into()))
        };
        edge.map_err(|_| format!("{text:?} is not a date such as 2026-03-02, or a time such as 2026-03-02T09:00:00Z"))
    }
}

impl Between {
    pub fn of_dates(dates: &RangeInclusive<Date>) -> Self {
        Self { from: Some(Edge::Date(*dates.start())), to: Some(Edge::Date(*dates.end())), range: None }
    }

    /// For a list that covers all time unless it is given a range.
    pub fn times_or_always(&self, calendar: &Calendar) -> Result<Range<Time>> {
        if self.from.is_none() && self.to.is_none() && self.range.is_none() {
            Ok(Time(0)..Time::NEVER)
        } else {
            self.times(calendar, Clock::wall())
        }
    }

    fn edges(&self, calendar: &Calendar, now: Time) -> Result<[Edge; 2]> {
        if let Some(range) = self.range {
            if self.from.is_some() || self.to.is_some() {
                return Err(Error::malformed("range: it replaces `from` and `to`, so give one or the other"));
            }
            return Self::of_dates(&range.dates(calendar.date_of(now))).edges(calendar, now);
        }
        let edges = [self.from, self.to].map(|edge| edge.unwrap_or(Edge::Date(calendar.date_of(now))));
        let [first, last] = edges.map(|edge| match edge {
            Edge::Date(date) => date.year(),
            Edge::Time(time) => calendar.date_of(time).year(),
        });
        if last - first > MOST_YEARS {
            return Err(Error::malformed(format!("`from` and `to` may be {MOST_YEARS} years apart at most")));
        }
        Ok(edges)
    }

    pub fn times(&self, calendar: &Calendar, now: Time) -> Result<Range<Time>> {
        let [from, to] = self.edges(calendar, now)?;
        let time = |edge, of_date: fn(&Calendar, Date) -> Time| match edge {
            Edge::Date(date) => of_date(calendar, date),
            Edge::Time(time) => time,
        };
        let range = time(from, Calendar::start_of)..time(to, Calendar::end_of);
        let backwards =
            matches!((from, to), (Edge::Date(from), Edge::Date(to)) if from > to) || range.start > range.end;
        if backwards { Err(Fault::new(Code::BackwardsRange, BACKWARDS).into()) } else { Ok(range) }
    }

    pub fn dates(&self, calendar: &Calendar, now: Time) -> Result<RangeInclusive<Date>> {
        match self.edges(calendar, now)? {
            [Edge::Date(from), Edge::Date(to)] if from <= to => Ok(from..=to),
            [Edge::Date(_), Edge::Date(_)] => Err(Fault::new(Code::BackwardsRange, BACKWARDS).into()),
            _ => Err(Error::malformed("reports take `from` and `to` as dates only, such as 2026-03-02")),
        }
    }
}

//! The company's shifts, from a month ago to next week, and the sessions in which they were worked.

use std::{fmt::Write, ops::Range};

use jiff::{SignedDuration, Timestamp, ToSpan, civil::Weekday, tz::TimeZone};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::company::Person;

const DAYS: Range<i64> = -31..10;
const SHIFT: SignedDuration = SignedDuration::from_mins(8 * 60 + 30);
const BREAK_AFTER: SignedDuration = SignedDuration::from_hours(4);
const BREAK: SignedDuration = SignedDuration::from_mins(45);
/// Of the shift that is running when the demo starts, someone is missing and someone was late.
const ABSENT: u64 = 7;
const LATE: u64 = 5;

/// Two CSV files to import.
pub struct Rota {
    pub shifts: String,
    pub sessions: String,
}

impl Rota {
    /// Those who are online in the demo are two hours into a shift, whatever the time of day.
    pub fn of(people: &[Person], now: Timestamp, zone: &TimeZone) -> anyhow::Result<Self> {
        let mut rota = Self {
            shifts: "user,start,end,break_start,break_end\n".into(),
            sessions: "user,start,end,device\n".into(),
        };
        let running = Timestamp::from_second(now.as_second() / 900 * 900)? - SignedDuration::from_hours(2);
        for person in people {
            let mut random = StdRng::seed_from_u64(person.seed);
            for day in DAYS {
                let date = zone.to_datetime(now).date().checked_add(day.days())?;
                let start = zone.to_timestamp(date.at(person.team.starts_at_hour, 0, 0, 0))?;
                let is_weekend = matches!(date.weekday(), Weekday::Saturday | Weekday::Sunday);
                let is_off = is_weekend && !(person.team.works_weekends && random.random_bool(0.45));
                if !is_off && start.duration_since(running).abs() > SHIFT + SignedDuration::from_hours(4) {
                    rota.add_shift(person, start)?;
                    if start < now && random.random_bool(0.97) {
                        rota.work(person, start, &mut random)?;
                    }
                }
            }
            if person.on_shift || person.seed == ABSENT {
                rota.add_shift(person, running)?;
            }
            if person.on_shift {
                let arrived = running + SignedDuration::from_mins(if person.seed == LATE { 35 } else { -5 });
                writeln!(
                    rota.sessions,
                    "{},{arrived},{:.0},{}",
                    person.id,
                    now - SignedDuration::from_secs(1),
                    person.device
                )?;
            }
        }
        Ok(rota)
    }

    fn add_shift(&mut self, person: &Person, start: Timestamp) -> std::fmt::Result {
        let pause = start + BREAK_AFTER;
        writeln!(self.shifts, "{},{start},{},{pause},{}", person.id, start + SHIFT, pause + BREAK)
    }

    /// People are offline for their break, and some also have a session on a phone.
    fn work(&mut self, person: &Person, start: Timestamp, random: &mut StdRng) -> std::fmt::Result {
        let (has_phone, is_late) = (random.random_bool(0.6), random.random_bool(0.12));
        let mut minutes = |least: i64, most: i64| SignedDuration::from_secs(random.random_range(least * 60..most * 60));
        let arrived = start + if is_late { minutes(2, 30) } else { minutes(-15, 0) };
        let paused = start + BREAK_AFTER + minutes(-10, 20);
        let (resumed, left) = (paused + minutes(35, 60), start + SHIFT + minutes(-12, 20));
        let phone = has_phone.then(|| (left - minutes(40, 110), left + minutes(0, 10), "Phone"));
        let sessions = [(arrived, paused, person.device), (resumed, left, person.device)].into_iter();
        sessions
            .chain(phone)
            .try_for_each(|(start, end, device)| writeln!(self.sessions, "{},{start},{end},{device}", person.id))
    }
}

//! Says what a rota's words for a part of a day mean, such as `Phone`, `Lunch (unpaid)` or `Annual leave`.

use itertools::Itertools;

use super::columns::plain;
use crate::directory::{BREAK, INITIAL, Space, StatusId};

/// One of these words is enough. Chinese and Japanese have no spaces, so theirs may stand anywhere.
const TIME_OFF: &str = "vacation holiday leave sick pto vto fmla loa absent absence bereavement jury cancelled canceled \
    frei urlaub krank feiertag 休假 请假 年假 病假 事假 调休 休暇 有給 公休";
/// Whole cells, as [`plain`] gives them. `Off phone` is work.
const DAY_OFF: &str = "off dayoff offday timeoff paidtimeoff unpaidtimeoff restday comptime";
const BREAKS: &str = "break lunch meal tea dinner pause mittagspause 休息 小休 午休 午餐 用餐 休憩 昼休み";
/// As in `Holiday cover`.
const STILL_WORK: &str = "cover coverage shift work working worked 值班 加班";

#[derive(Debug, PartialEq)]
pub enum Plan {
    Work,
    Status(StatusId),
    TimeOff,
}

impl Plan {
    pub fn of(cell: &str, space: &Space) -> Self {
        let text = cell.to_lowercase();
        let has = |known: &str| match known.is_ascii() {
            true => text.split(|letter: char| !letter.is_alphabetic()).any(|word| word == known),
            false => text.contains(known),
        };
        let says = |words: &str| words.split(' ').any(has) && !STILL_WORK.split(' ').any(has);
        if says(TIME_OFF) || DAY_OFF.split(' ').contains(&&*plain(cell)) {
            return Self::TimeOff;
        }
        let status = space.status_named(cell).or_else(|| space.status_named(BREAK).filter(|_| says(BREAKS)));
        status.filter(|status| *status.id != *INITIAL).map_or(Self::Work, |status| Self::Status(status.id.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn activities_are_known_by_their_words() {
        let space = Space::new(Default::default(), jiff::tz::TimeZone::UTC);
        let status = |id| Plan::Status(StatusId::stored(id));
        for (cells, plan) in [
            ("Sick - Unpaid|Vacation (Paid)|PTO|Jury Duty|Rest Day|OFF|Cancelled|带薪年假", Plan::TimeOff),
            ("break|Unpaid Lunch|1st Break|Break2|Break (15 min)|Tea|午休", status("break")),
            ("MEETING", status("meeting")),
            ("|Phone|Available|Published|Holiday cover|Lunch cover|Off phone|Team|Breakdown calls", Plan::Work),
        ] {
            cells.split('|').for_each(|cell| assert_eq!(Plan::of(cell, &space), plan, "{cell}"));
        }
    }
}

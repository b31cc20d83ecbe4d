//! Understands a rota that has a row for each part of a day, such as `Phone`, `Lunch` or `Vacation`.

use super::{columns::plain, error::Result};
use crate::{
    directory::{BREAK, Space, StatusId},
    fault::{Code, Fault},
    history::ListedShift,
    presence::Choice,
    shifts::{LONGEST_SHIFT, check_plan},
};

/// Whole cells, as [`plain`] gives them and without digits. `Holiday cover` is work.
const TIME_OFF: &str = "off dayoff timeoff paidtimeoff pto leave annualleave paidleave unpaidleave sickleave \
    parentalleave maternityleave vacation holiday publicholiday bankholiday sick cancelled canceled \
    frei urlaub krank feiertag 休假 请假 年假 病假 事假 调休 休暇 有給 有給休暇 公休";
const BREAKS: &str = "break paidbreak unpaidbreak restbreak lunch lunchbreak meal mealbreak \
    pause mittagspause 休息 小休 午休 午餐 用餐 休憩 昼休み";

/// What a row's activity means.
pub enum Plan {
    Work,
    Status(StatusId),
    TimeOff,
}

impl Plan {
    pub fn of(activity: &str, space: &Space) -> Self {
        let word = plain(activity).replace(char::is_numeric, "");
        let is_among = |words: &str| words.split(' ').any(|known| known == word);
        let status = space.status_named(activity).or_else(|| space.status_named(BREAK).filter(|_| is_among(BREAKS)));
        match status.filter(|status| status.id != Choice::default().id) {
            _ if is_among(TIME_OFF) => Self::TimeOff,
            Some(status) => Self::Status(status.id.clone()),
            None => Self::Work,
        }
    }
}

/// A row, read as if it were a whole shift.
pub struct Part {
    pub shift: ListedShift,
    /// As the file has it.
    pub activity: String,
    pub is_status: bool,
}

/// Makes one shift of a user's rows that touch or overlap. Rows of the same work stay apart, as they do in a file without
/// activities: a column that says `Published` throughout does not join two shifts.
pub fn join(mut parts: Vec<Part>) -> Result<Vec<ListedShift>> {
    parts.sort_by(|Part { shift: one, .. }, Part { shift: other, .. }| {
        (&one.line.user, one.line.start, other.line.end).cmp(&(&other.line.user, other.line.start, one.line.end))
    });
    let (mut shifts, mut before) = (Vec::<ListedShift>::new(), None);
    for Part { shift: mut part, activity, is_status } in parts {
        let this = (activity, part.line.start..part.line.end);
        let is_repeat = before.as_ref() == Some(&this);
        let is_more_of_the_same = !is_repeat && before.is_some_and(|(activity, _)| activity == this.0);
        before = Some(this);
        let continues = |ListedShift { line, .. }: &&mut ListedShift| {
            line.user == part.line.user
                && part.line.start <= line.end
                && part.line.end.since(line.start) <= LONGEST_SHIFT
                && (is_status || !is_more_of_the_same && line.placement == part.line.placement)
        };
        let Some(shift) = shifts.last_mut().filter(continues) else {
            shifts.push(part);
            continue;
        };
        part.activities.retain(|activity| !shift.activities.contains(activity));
        *(if is_repeat && part.activities.is_empty() { &mut shift.repeats } else { &mut shift.rows }) += 1;
        shift.activities.append(&mut part.activities);
        shift.line.end = shift.line.end.max(part.line.end);
        check_plan(&(shift.line.start..shift.line.end), &mut shift.activities, |_| true).map_err(|fault| {
            let (row, first) = (part.line.row, shift.line.row);
            let detail = format!("row {row}: it does not fit the shift that starts in row {first}: {fault}");
            Fault::new(if fault.code == Code::TooMany { fault.code } else { Code::Overlap }, detail).row(row)
        })?;
    }
    Ok(shifts)
}

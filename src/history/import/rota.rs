//! Makes shifts of a rota's rows. A shift may be repeated for each of its breaks, or have a row for each of its parts.

use std::{
    borrow::{Borrow, BorrowMut},
    ops::Range,
    time::Duration,
};

use super::{
    parts::PastSession,
    warnings::{Warning, WarningCode, Warnings},
};
use crate::{
    directory::{BREAK, UserId},
    fault::{Code, Fault},
    ledger::cut,
    shifts::{Activity, LONGEST_SHIFT, check_plan},
    time::Time,
};

/// Some tools end a part at 11:59 if the next starts at 12:00.
pub const STILL_TOUCHES: Duration = Duration::from_secs(60);

/// A shift as a file has it.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedShift {
    /// What it has in common with a row of sessions.
    pub line: PastSession,
    pub activities: Vec<Activity>,
    /// Whether it may be only a part of a shift, as a row with an activity is.
    pub is_part: bool,
    /// How many rows it takes, besides those that only repeat it.
    pub rows: usize,
}

impl Borrow<PastSession> for ListedShift {
    fn borrow(&self) -> &PastSession {
        &self.line
    }
}

impl BorrowMut<PastSession> for ListedShift {
    fn borrow_mut(&mut self) -> &mut PastSession {
        &mut self.line
    }
}

impl ListedShift {
    pub(super) fn times(&self) -> Range<Time> {
        self.line.start..self.line.end
    }

    pub(super) fn key(&self) -> (&UserId, Time) {
        (&self.line.user, self.line.start)
    }
}

/// Leaves one item for each shift, by user and start. Returns how many rows added nothing.
pub fn join_rows(rows: &mut Vec<ListedShift>, warnings: &mut Warnings) -> Result<usize, Fault> {
    Ok(join_parts(rows, warnings)? + join_repeats(rows)?)
}

/// Joins rows that have the same times, and refuses any other overlap.
fn join_repeats(rows: &mut Vec<ListedShift>) -> Result<usize, Fault> {
    rows.sort_unstable_by(|one, other| (one.key(), one.line.row).cmp(&(other.key(), other.line.row)));
    let (mut repeats, mut fault) = (0, None);
    rows.dedup_by(|next, one| {
        if one.line.user != next.line.user || one.line.end <= next.line.start {
            return false;
        }
        let (row, earlier) = (Ord::max(one.line.row, next.line.row), Ord::min(one.line.row, next.line.row));
        next.activities.retain(|activity| !one.activities.contains(activity));
        *(if next.activities.is_empty() { &mut repeats } else { &mut one.rows }) += next.rows;
        one.activities.append(&mut next.activities);
        let is_same = one.times() == next.times() && one.line.placement == next.line.placement;
        if !is_same || check_plan(&one.times(), &mut one.activities, |_| true).is_err() {
            let what = if is_same { "its break overlaps that" } else { "it overlaps the shift" };
            let detail = format!("row {row}: {what} of {:?} in row {earlier}; correct one of them", &*one.line.user);
            fault.get_or_insert(Fault::new(Code::Overlap, detail).row(row));
        }
        true
    });
    fault.map_or(Ok(repeats), Err)
}

/// Joins each user's parts that touch or overlap, and leaves out breaks that are in no shift.
fn join_parts(rows: &mut Vec<ListedShift>, warnings: &mut Warnings) -> Result<usize, Fault> {
    rows.sort_by(|one, other| (one.key(), other.line.end).cmp(&(other.key(), one.line.end)));
    let (mut shifts, mut unchanged, mut follows_a_part) = (Vec::<(ListedShift, bool)>::new(), 0, false);
    for mut row in std::mem::take(rows) {
        let is_break = matches!(&row.activities[..], [only] if is_break(only) && only.times() == row.times());
        let number = row.line.row;
        let may_join = std::mem::replace(&mut follows_a_part, row.is_part) || row.is_part;
        let open = shifts.last_mut().filter(|(shift, _)| may_join && continues(shift, &row, is_break));
        let Some((shift, has_work)) = open else {
            row.activities = with_breaks_on_top(row.activities);
            check(&mut row, number)?;
            shifts.push((row, !is_break));
            continue;
        };
        let activities = with_breaks_on_top([&shift.activities[..], &row.activities].concat());
        let adds_nothing = row.line.end <= shift.line.end && activities == shift.activities;
        *(if adds_nothing { &mut unchanged } else { &mut shift.rows }) += 1;
        (shift.activities, shift.line.end) = (activities, shift.line.end.max(row.line.end));
        shift.line.placement = shift.line.placement.take().or(row.line.placement);
        *has_work |= !is_break;
        check(shift, number)?;
    }
    for (shift, has_work) in shifts {
        if has_work || !shift.is_part {
            rows.push(shift);
        } else {
            unchanged += shift.rows;
            let text = "it is a break that touches no work, and was left out; check its date and times";
            warnings.add(Warning::new(shift.line.row, WarningCode::LoneBreak, text));
        }
    }
    Ok(unchanged)
}

fn is_break(activity: &Activity) -> bool {
    *activity.status == *BREAK
}

/// Work in another department or position is another shift.
fn continues(
    ListedShift { line, .. }: &ListedShift,
    ListedShift { line: next, .. }: &ListedShift,
    is_break: bool,
) -> bool {
    let is_elsewhere = line.placement.as_ref().zip(next.placement.as_ref()).is_some_and(|(here, there)| here != there);
    line.user == next.user
        && next.start <= line.end + STILL_TOUCHES
        && next.end.since(line.start) <= LONGEST_SHIFT
        && (is_break || !is_elsewhere)
}

/// In order and without repeats. A break interrupts any other activity.
fn with_breaks_on_top(activities: Vec<Activity>) -> Vec<Activity> {
    let (mut all, others): (Vec<_>, Vec<_>) = activities.into_iter().partition(is_break);
    all.sort_by_key(|activity| activity.start);
    let breaks = Vec::from_iter(all.iter().map(|activity| (activity.times(), ())));
    for other in others {
        let times = other.times();
        let gaps = cut(&times, &breaks).filter(|(_, cover)| cover.is_none());
        all.extend(gaps.map(|(Range { start, end }, _)| Activity { start, end, ..other.clone() }));
    }
    all.sort_by_key(|activity| activity.start);
    all.dedup();
    all
}

/// `row` is the latest that was added to the shift.
fn check(shift: &mut ListedShift, row: u32) -> Result<(), Fault> {
    let Err(fault) = check_plan(&shift.times(), &mut shift.activities, |_| true) else { return Ok(()) };
    let whose = format!("the shift of {:?} that starts in row {}", &*shift.line.user, shift.line.row);
    let (code, what) = match fault.code {
        Code::TooMany => (Code::TooMany, format!("{whose} has too many activities; remove some")),
        _ => (Code::Overlap, format!("its activity overlaps another in {whose}; correct one of them")),
    };
    Err(Fault::new(code, format!("row {row}: {what}")).row(row))
}

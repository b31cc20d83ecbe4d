//! Measures a user's online time against their shifts. `docs/shifts.md` defines each figure.

use std::{
    ops::{AddAssign, Range},
    time::Duration,
};

use super::shift::{Shift, common, common_ms};
use crate::{
    directory::{Space, StatusId},
    time::Time,
};

/// How long before and after a shift its user's time still counts towards it.
pub const REACH: Duration = Duration::from_secs(2 * 3600);

/// A stretch of credited time, after corrections.
#[derive(Clone, Debug, PartialEq)]
pub struct Online {
    pub times: Range<Time>,
    pub status: StatusId,
}

/// The figures of one shift, or the sums of many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    pub shifts: u32,
    pub absent: u32,
    pub late: u32,
    pub scheduled_ms: i64,
    /// The scheduled time outside activities that are not work.
    pub planned_work_ms: i64,
    pub online_ms: i64,
    pub worked_ms: i64,
    pub late_ms: i64,
    pub left_early_ms: i64,
    pub extra_ms: i64,
    pub adherent_ms: i64,
}

/// The outcome of each of one user's shifts that has begun. Both lists must be in order, and no online time after `now`.
pub fn outcomes<'a>(
    shifts: &'a [Shift],
    online: &[Online],
    space: &Space,
    now: Time,
) -> impl Iterator<Item = (&'a Shift, Outcome)> {
    let halfway = |[one, next]: [&Shift; 2]| Time(one.times.end.0.midpoint(next.times.start.0));
    shifts.iter().enumerate().take_while(move |(_, shift)| shift.times.start <= now).map(move |(index, shift)| {
        let start = shifts[..index].last().map(|previous| halfway([previous, shift]));
        let end = shifts.get(index + 1).map(|next| halfway([shift, next]));
        let reach = start.into_iter().fold(shift.times.start - REACH, Time::max)
            ..end.into_iter().fold(shift.times.end + REACH, Time::min);
        (shift, Outcome::of(shift, reach, online, space, now))
    })
}

impl Outcome {
    fn of(shift: &Shift, reach: Range<Time>, online: &[Online], space: &Space, now: Time) -> Self {
        let so_far = shift.times.start..shift.times.end.min(now);
        let (scheduled_ms, planned_work_ms) = (common_ms(&so_far, &so_far), shift.planned_work_ms(&so_far, space));
        // Being offline keeps to a break, so breaks count until some of them is found to be spent in another status.
        let adherent_ms = scheduled_ms - planned_work_ms;
        let mut outcome = Self { shifts: 1, scheduled_ms, planned_work_ms, adherent_ms, ..Self::default() };
        let mut attended: Option<Range<Time>> = None;

        let from_reach = &online[online.partition_point(|online| online.times.end <= reach.start)..];
        for Online { times, status } in from_reach.iter().take_while(|online| online.times.start < reach.end) {
            let (in_reach_ms, in_shift_ms) = (common_ms(times, &reach), common_ms(times, &so_far));
            let (in_shift, mut outside_activities_ms) = (common(times, &so_far), in_shift_ms);
            for activity in &shift.activities {
                let ms = common_ms(&in_shift, &activity.times());
                outside_activities_ms -= ms;
                match (activity.status == *status, space.is_work(&activity.status)) {
                    (true, true) => outcome.adherent_ms += ms,
                    (false, false) => outcome.adherent_ms -= ms,
                    _ => {}
                }
            }
            outcome.online_ms += in_reach_ms;
            if space.is_work(status) {
                outcome.worked_ms += in_reach_ms;
                outcome.extra_ms += in_reach_ms - in_shift_ms;
                outcome.adherent_ms += outside_activities_ms;
            }
            if in_shift_ms > 0 {
                attended.get_or_insert(in_shift.clone()).end = in_shift.end;
            }
        }
        match attended {
            Some(Range { start, end }) => {
                let (late_ms, left_early_ms) = (start.0 - so_far.start.0, so_far.end.0 - end.0);
                Self { late: (late_ms > 0).into(), late_ms, left_early_ms, ..outcome }
            }
            None => Self { absent: 1, adherent_ms: 0, ..outcome },
        }
    }

    pub fn adherence(&self) -> Option<f64> {
        (self.scheduled_ms > 0).then(|| self.adherent_ms as f64 / self.scheduled_ms as f64)
    }

    pub fn conformance(&self) -> Option<f64> {
        (self.planned_work_ms > 0).then(|| self.worked_ms as f64 / self.planned_work_ms as f64)
    }
}

impl AddAssign for Outcome {
    fn add_assign(&mut self, other: Self) {
        self.shifts += other.shifts;
        self.absent += other.absent;
        self.late += other.late;
        self.scheduled_ms += other.scheduled_ms;
        self.planned_work_ms += other.planned_work_ms;
        self.online_ms += other.online_ms;
        self.worked_ms += other.worked_ms;
        self.late_ms += other.late_ms;
        self.left_early_ms += other.left_early_ms;
        self.extra_ms += other.extra_ms;
        self.adherent_ms += other.adherent_ms;
    }
}

//! Reads an uploaded table as shifts.

use std::{ops::Range, time::Duration};

use itertools::Itertools;

use super::{
    columns::{Field, Fields},
    error::Result,
    intervals::{
        END, IntervalReader, NEEDS, OWN_FIELDS, START, TimeRules, fields_with, in_hours, read_in_any_date_order,
    },
    limits::{self, exceeded},
    rota::{self, Part, Plan},
    table::{Import, Row, Upload},
};
use crate::{
    directory::{BREAK, Space, StatusId},
    history::{ListedShift, Warning, WarningCode, Warnings},
    shifts::{Activity, LONGEST_SHIFT, ShownActivity, check_plan},
    time::Time,
};

const FIELDS: Fields = Fields {
    all: &fields_with::<{ OWN_FIELDS + 8 }>(&[
        Field {
            name: "break_start",
            headers: &[
                "breakstart breakstarttime breakfrom break1start",
                "pausenbeginn pausevon 休息开始 休息开始时间 休憩開始",
            ],
        },
        Field {
            name: "break_end",
            headers: &["breakend breakendtime breakto break1end", "pausenende pausebis 休息结束 休息结束时间 休憩終了"],
        },
        Field { name: "break2_start", headers: &["break2start break2starttime"] },
        Field { name: "break2_end", headers: &["break2end break2endtime"] },
        Field { name: "lunch_start", headers: &["lunchstart lunchstarttime", "mealstart 午休开始"] },
        Field { name: "lunch_end", headers: &["lunchend lunchendtime", "mealend 午休结束"] },
        Field {
            name: "activity",
            headers: &[
                "activity",
                "activityname",
                "activitytype",
                "activitycode aktivität 活动",
                "shifttype",
                "status",
            ],
        },
        Field { name: "activities", headers: &["activities"] },
    ]),
    required: 3,
    needs: NEEDS,
};
/// The fields of each break's start and end.
const BREAKS: [[usize; 2]; 3] =
    [[OWN_FIELDS, OWN_FIELDS + 1], [OWN_FIELDS + 2, OWN_FIELDS + 3], [OWN_FIELDS + 4, OWN_FIELDS + 5]];
const ACTIVITY: usize = OWN_FIELDS + 6;
/// As an export of shifts has them.
const ACTIVITIES: usize = OWN_FIELDS + 7;

/// A longer one is more likely `9:00` to `5:00`, written without PM.
const LONG_SHIFT: Duration = Duration::from_secs(14 * 3600);

pub fn shifts(upload: Upload, rules: TimeRules<'_>) -> Result<Import<Vec<ListedShift>>> {
    read_in_any_date_order(rules, |reader| {
        let (mut shifts, mut parts, mut warnings) = (Vec::new(), Vec::new(), Warnings::default());
        let layout = upload.read(&FIELDS, &mut |mut row| {
            row.keeps_spaces = row.header_starts_with("id user name department position start end activities");
            let activity = row.cell(ACTIVITY).map(ToString::to_string).unwrap_or_default();
            let status = match Plan::of(&activity, rules.space) {
                Plan::Work => None,
                Plan::Status(status) => Some(status),
                Plan::TimeOff => {
                    let text = format!("it is {activity:?}, and was left out as time off");
                    warnings.add(Warning::new(row.number(), WarningCode::DayOff, text).about(activity));
                    return Ok(());
                }
            };
            let times = match reader.times(&row) {
                Ok(Some(times)) => times,
                Ok(None) => return Ok(()),
                Err(error) => {
                    let left_out = row.as_total().or_else(|| as_day_off(&row));
                    return left_out.map(|warning| warnings.add(warning)).ok_or(error);
                }
            };
            let length = times.end.since(times.start);
            if times.is_empty() {
                return Err(
                    row.fault(END, "is the same as the start; correct one, or remove the row if it is a day off")
                );
            } else if length > LONGEST_SHIFT {
                return Err(row.fault(END, "is more than 24 hours after the start; correct one, or split the shift"));
            } else if shifts.len() + parts.len() == limits::SHIFTS {
                return Err(exceeded("the file", limits::SHIFTS, "rows", "split it"));
            }
            if length > LONG_SHIFT {
                let hours = in_hours(length);
                let text = format!("the shift lasts {hours} hours; check its times");
                warnings.add(Warning::new(row.number(), WarningCode::LongShift, text).about(hours));
            }
            let mut activities = activities(&row, reader, &times, rules.space)?;
            let is_status = status.is_some();
            if let Some(status) = status {
                activities = around(&activities, &status, &times);
            }
            let shift = ListedShift { line: reader.line(&row, times, None)?, activities, rows: 1, repeats: 0 };
            match row.has_column(ACTIVITY) {
                true => parts.push(Part { shift, activity, is_status }),
                false => shifts.push(shift),
            }
            Ok(())
        })?;
        let rows = shifts.len() + parts.len();
        shifts.append(&mut rota::join(parts)?);
        Ok(Import { rows, content: shifts, layout, warnings })
    })
}

/// Rotas have a row for a day off too, with no times or with a word such as `OFF` in their place.
fn as_day_off(row: &Row<'_>) -> Option<Warning> {
    let has_no_time =
        |field| row.text(field).is_ok_and(|text| text.is_none_or(|text| !text.contains(char::is_numeric)));
    let text = "it has no start or end, and was left out as a day off";
    [START, END].into_iter().all(has_no_time).then(|| Warning::new(row.number(), WarningCode::DayOff, text))
}

fn activities(
    row: &Row<'_>,
    reader: &mut IntervalReader<'_>,
    shift: &Range<Time>,
    space: &Space,
) -> Result<Vec<Activity>> {
    let listed = row.text(ACTIVITIES)?.map(serde_json::from_str::<Vec<ShownActivity>>).transpose();
    let unread = "is not a list as Rollcall exports it; leave the column out with --column activities= or columns={\"activities\":null}";
    let listed = listed.map_err(|_| row.fault(ACTIVITIES, unread))?.unwrap_or_default();
    let mut activities = Vec::from_iter(listed.into_iter().map(Activity::from));
    let check = |activities: &mut Vec<Activity>, field| {
        let checked = check_plan(shift, activities, |status| space.status(status).is_some());
        checked.map_err(|fault| row.fault_of_kind(fault.code, field, format!("cannot be used: {fault}")))
    };
    check(&mut activities, ACTIVITIES)?;
    for fields @ [start, _] in BREAKS {
        if let Some(planned) = planned_break(row, reader, shift, fields)? {
            activities.push(planned);
            check(&mut activities, start)?;
        }
    }
    Ok(activities)
}

fn planned_break(
    row: &Row<'_>,
    reader: &mut IntervalReader<'_>,
    shift: &Range<Time>,
    [from, to]: [usize; 2],
) -> Result<Option<Activity>> {
    if row.cell(from).is_none() && row.cell(to).is_none() {
        return Ok(None);
    }
    let Some(start) = reader.time_from(row, from, shift.start)? else { return Ok(None) };
    // Rota tools write a break that has no length, such as 00:00 to 00:00, for none.
    let Some(end) = reader.time_from(row, to, start)?.filter(|end| *end != start) else { return Ok(None) };
    if !shift.contains(&start) {
        return Err(row.fault(from, "lies outside the shift; correct it, or empty both cells of the break"));
    } else if end < start || end > shift.end {
        return Err(row.fault(to, "is not between the break's start and the shift's end; correct it"));
    }
    Ok(Some(Activity { status: StatusId::stored(BREAK), start, end }))
}

/// `breaks`, which are in order, with `status` for the rest of `times`.
fn around(breaks: &[Activity], status: &StatusId, times: &Range<Time>) -> Vec<Activity> {
    let starts = [times.start].into_iter().chain(breaks.iter().map(|it| it.end));
    let gaps = starts.zip(breaks.iter().map(|it| it.start).chain([times.end])).filter(|(start, end)| start < end);
    let rest = gaps.map(|(start, end)| Activity { status: status.clone(), start, end });
    rest.chain(breaks.iter().cloned()).sorted_by_key(|activity| activity.start).collect()
}

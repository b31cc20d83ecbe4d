//! Reads an uploaded table as shifts.

use std::{ops::Range, time::Duration};

use super::{
    columns::{Field, Fields},
    error::Result,
    intervals::{
        END, IntervalReader, NEEDS, OWN_FIELDS, START, TimeRules, fields_with, in_hours, read_in_any_date_order,
    },
    limits::{self, exceeded},
    rota::Plan,
    table::{Import, Row, Upload},
};
use crate::{
    directory::{BREAK, Space, StatusId},
    history::{ListedShift, Warning, WarningCode, Warnings},
    shifts::{Activity, LONGEST_SHIFT, ShownActivity, check_plan},
    time::Time,
};

const FIELDS: Fields = Fields {
    all: &fields_with::<{ OWN_FIELDS + 11 }>(&[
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
            headers: &["activity", "activityname", "activitytype", "task", "segment aktivität 活动"],
        },
        Field { name: "activity_start", headers: &["activitystart activitystarttime"] },
        Field { name: "activity_end", headers: &["activityend activityendtime"] },
        Field { name: "status", headers: &["status", "shifttype", "type", "state"] },
        Field { name: "activities", headers: &["activities"] },
    ]),
    required: 3,
    needs: NEEDS,
};
/// The fields of each break's start and end.
const BREAKS: [[usize; 2]; 3] =
    [[OWN_FIELDS, OWN_FIELDS + 1], [OWN_FIELDS + 2, OWN_FIELDS + 3], [OWN_FIELDS + 4, OWN_FIELDS + 5]];
const ACTIVITY: usize = OWN_FIELDS + 6;
const ACTIVITY_TIMES: [usize; 2] = [OWN_FIELDS + 7, OWN_FIELDS + 8];
const STATUS: usize = OWN_FIELDS + 9;
/// As an export of shifts has them.
const ACTIVITIES: usize = OWN_FIELDS + 10;

/// A longer one is more likely `9:00` to `5:00`, written without PM.
const LONG_SHIFT: Duration = Duration::from_secs(14 * 3600);

pub fn shifts(upload: Upload, rules: TimeRules<'_>) -> Result<Import<Vec<ListedShift>>> {
    read_in_any_date_order(rules, |reader| {
        let (mut shifts, mut warnings, mut so_far) = (Vec::new(), Warnings::default(), None);
        let layout = upload.read(&FIELDS, &mut |mut row| {
            row.keeps_spaces = row.header_starts_with("id user name department position start end activities");
            let status = match planned_status(&row, rules.space) {
                Ok(status) => status,
                Err(time_off) => {
                    warnings.add(time_off);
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
            if times.is_empty() && status.is_some() {
                return Ok(());
            } else if shifts.len() == limits::SHIFTS {
                return Err(exceeded("the file", limits::SHIFTS, "rows", "split it"));
            }
            let is_part = row.has_column(ACTIVITY) || status.is_some();
            let times = if is_part { reader.in_same_shift(&row, times, &mut so_far)? } else { times };
            check_length(&row, &times)?.into_iter().for_each(|warning| warnings.add(warning));
            let mut activities = activities(&row, reader, &times, rules.space)?;
            if let Some(status) = status {
                let own = times_within(&row, reader, &times, ACTIVITY_TIMES)?;
                let is_whole = ACTIVITY_TIMES.iter().all(|field| row.cell(*field).is_none());
                let own = own.or(is_whole.then(|| times.clone()));
                activities.extend(own.map(|Range { start, end }| Activity { status, start, end }));
            }
            shifts.push(ListedShift { line: reader.line(&row, times, None)?, activities, is_part, rows: 1 });
            Ok(())
        })?;
        Ok(Import { rows: shifts.len(), content: shifts, layout, warnings })
    })
}

/// The status that a row's activity or status column plans, or the warning that the row is time off.
fn planned_status(row: &Row<'_>, space: &Space) -> Result<Option<StatusId>, Warning> {
    let mut planned = None;
    for cell in [STATUS, ACTIVITY].into_iter().filter_map(|field| Some(row.cell(field)?.to_string())) {
        planned = match Plan::of(&cell, space) {
            Plan::Work => None,
            Plan::Status(status) => Some(status),
            Plan::TimeOff => {
                let text =
                    format!("{cell:?} is time off, so it was left out; other rows and stored shifts keep their time");
                return Err(Warning::new(row.number(), WarningCode::DayOff, text).about(cell));
            }
        };
    }
    Ok(planned)
}

fn check_length(row: &Row<'_>, times: &Range<Time>) -> Result<Option<Warning>> {
    let length = times.end.since(times.start);
    if times.is_empty() {
        return Err(row.fault(END, "is the same as the start; correct one, or remove the row if it is a day off"));
    } else if length > LONGEST_SHIFT {
        return Err(row.fault(END, "is more than 24 hours after the start; correct one, or split the shift"));
    }
    Ok((length > LONG_SHIFT).then(|| {
        let hours = in_hours(length);
        let text = format!("the shift lasts {hours} hours; check its times");
        Warning::new(row.number(), WarningCode::LongShift, text).about(hours)
    }))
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
    for fields in BREAKS {
        if let Some(Range { start, end }) = times_within(row, reader, shift, fields)? {
            activities.push(Activity { status: StatusId::stored(BREAK), start, end });
            check(&mut activities, fields[0])?;
        }
    }
    Ok(activities)
}

/// The times of a break or an activity, if the row has one.
fn times_within(
    row: &Row<'_>,
    reader: &mut IntervalReader<'_>,
    shift: &Range<Time>,
    [from, to]: [usize; 2],
) -> Result<Option<Range<Time>>> {
    if row.cell(from).is_none() && row.cell(to).is_none() {
        return Ok(None);
    }
    let Some(start) = reader.time_from(row, from, shift.start)? else { return Ok(None) };
    // Rota tools write a break that has no length, such as 00:00 to 00:00, for none.
    let Some(end) = reader.time_from(row, to, start)?.filter(|end| *end != start) else { return Ok(None) };
    if !shift.contains(&start) {
        return Err(row.fault(from, "lies outside the shift; correct it, or empty it and its end"));
    } else if end < start || end > shift.end {
        return Err(row.fault(to, "is not between its start and the shift's end; correct it"));
    }
    Ok(Some(start..end))
}

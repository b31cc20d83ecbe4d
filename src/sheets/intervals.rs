//! Reads what rows of sessions and of shifts have in common: a user, a start and an end, and where they belong.

use std::{collections::BTreeSet, ops::Range, sync::Arc, time::Duration};

use jiff::{
    ToSpan,
    civil::{Date, DateTime},
};

use super::{
    columns::Field,
    dates::{AMBIGUOUS, DateOrder, Dates},
    error::{Error, Result},
    limits::{self, share},
    table::{Import, Row},
    times::{self, NOT_A_TIME, Written},
    users::{DEPARTMENTS, EMAILS, FULL_NAMES, LOGINS, POSITIONS, PRINCIPALS, STAFF_NUMBERS},
};
use crate::{
    directory::{Space, StatusId, UserId},
    fault::Code,
    history::{PastSession, Placement, STILL_TOUCHES, UserDepartments, Warning, WarningCode, words},
    time::{Calendar, Time},
};

const STARTS: &str = "jointime clockin checkin timein punchin logintime shiftstart startdatetime begin beginn 开始时间 开始 上班时间 開始時刻 開始";
const ENDS: &str = "leavetime clockout checkout timeout punchout logouttime shiftend enddatetime finish stop ende 结束时间 结束 下班时间 終了時刻 終了";
const START_DATES: &str = "startdate 开始日期 開始日";
const END_DATES: &str = "enddate 结束日期 終了日";
/// The surest names include those of Rollcall's exports, so that an export can be imported again.
const COMMON_FIELDS: [Field; OWN_FIELDS] = [
    Field {
        name: "user",
        headers: &[
            "user userid",
            STAFF_NUMBERS,
            LOGINS,
            EMAILS,
            PRINCIPALS,
            "employee agent member mitarbeiter 用户 员工",
            FULL_NAMES,
            "name",
        ],
    },
    Field { name: "start", headers: &["start starttime startedat", STARTS, "from in von", START_DATES] },
    Field { name: "end", headers: &["end endtime endedat", ENDS, "to out bis", END_DATES] },
    Field { name: "date", headers: &["date", "workdate shiftdate datum 日期 日付"] },
    Field { name: "start_date", headers: &[START_DATES] },
    Field { name: "end_date", headers: &[END_DATES] },
    Field { name: "department", headers: DEPARTMENTS },
    Field { name: "position", headers: POSITIONS },
];
pub const NEEDS: &str = "each row needs a user, a start and an end, below a header row that names those columns";
const USER: usize = 0;
pub const START: usize = 1;
pub const END: usize = 2;
const DATE: usize = 3;
const START_DATE: usize = 4;
const END_DATE: usize = 5;
const DEPARTMENT: usize = 6;
const POSITION: usize = 7;
/// The index of the first field that a kind of import adds.
pub const OWN_FIELDS: usize = 8;

/// The common fields, followed by `own`.
pub const fn fields_with<const ALL: usize>(own: &[Field]) -> [Field; ALL] {
    let mut all = [COMMON_FIELDS[0]; ALL];
    let (first, rest) = all.split_at_mut(OWN_FIELDS);
    first.copy_from_slice(&COMMON_FIELDS);
    rest.copy_from_slice(own);
    all
}

#[derive(Clone, Copy)]
pub struct TimeRules<'a> {
    /// For its zones and its statuses.
    pub space: &'a Space,
    pub departments: &'a UserDepartments,
    pub date_order: Option<DateOrder>,
}

/// If a date is ambiguous but others settle the file's order, `read` is called a second time.
pub fn read_in_any_date_order<T>(
    rules: TimeRules<'_>,
    read: impl Fn(&mut IntervalReader<'_>) -> Result<Import<T>>,
) -> Result<Import<T>> {
    let mut reader = IntervalReader::new(rules);
    let mut import = read(&mut reader)?;
    let doubt = reader.dates.doubtful_date().map(|date| {
        let text = format!("the date {date:?} may have its day and month swapped; check it, or give the date order");
        Warning::new(reader.last_evidence_in, WarningCode::DateOrder, text).about(date)
    });
    if let Some(ambiguity) = reader.ambiguity.take() {
        let date_order = Some(reader.dates.evident_order().ok_or(ambiguity)?);
        drop((import, reader));
        import = read(&mut IntervalReader::new(TimeRules { date_order, ..rules }))?;
    }
    doubt.into_iter().for_each(|doubt| import.warnings.add(doubt));
    Ok(import)
}

pub struct IntervalReader<'a> {
    rules: TimeRules<'a>,
    dates: Dates,
    /// The refusal of the first date whose order is in doubt.
    ambiguity: Option<Error>,
    /// The row of the last date that changed what the file's order seems to be.
    last_evidence_in: u32,
    /// Rows with equal values share one copy.
    users: BTreeSet<UserId>,
    placements: BTreeSet<Arc<Placement>>,
}

impl<'a> IntervalReader<'a> {
    fn new(rules: TimeRules<'a>) -> Self {
        let (users, placements) = Default::default();
        Self { rules, dates: Dates::new(rules.date_order), ambiguity: None, last_evidence_in: 0, users, placements }
    }

    /// A row's start and end. `None` if a date is ambiguous.
    pub fn times(&mut self, row: &Row<'_>) -> Result<Option<Range<Time>>> {
        let order = self.dates.evident_order();
        let start = self.written(row, START, &[START_DATE, DATE])?;
        let end = self.written(row, END, &[END_DATE]);
        if order != self.dates.evident_order() {
            self.last_evidence_in = row.number();
        }
        let (Some(start), Some(end)) = (start, end?) else { return Ok(None) };
        let date = start.date.ok_or_else(|| row.fault(START, NOT_A_TIME))?;
        let is_overnight = end.date.is_none() && end.since_midnight < start.since_midnight;
        let end_date = end.date.unwrap_or(if is_overnight { date.saturating_add(1.day()) } else { date });
        let calendar = self.calendar(row);
        let times = instant(row, START, date, &start, calendar)?..instant(row, END, end_date, &end, calendar)?;
        if times.end < times.start {
            return Err(row.fault(END, "is before the start; correct one, and give a night shift's end the next date"));
        }
        Ok(Some(times))
    }

    /// A further time of a row. If it has no date, it is the first from `earliest` on. `None` if its date is ambiguous.
    pub fn time_from(&mut self, row: &Row<'_>, field: usize, earliest: Time) -> Result<Option<Time>> {
        let (Some(written), calendar) = (self.written(row, field, &[])?, self.calendar(row)) else { return Ok(None) };
        let local = calendar.0.to_datetime(earliest.timestamp());
        let is_next_day = written.since_midnight < local.time().duration_since(Default::default());
        let date = written.date.unwrap_or(local.date().saturating_add(i8::from(is_next_day).days()));
        instant(row, field, date, &written, calendar).map(Some)
    }

    /// Rotas list a night's parts in order, and may give them all the date on which the night starts. This moves a row to the
    /// next day if it then continues `so_far`, which is the user and the times of the rows right above it.
    pub fn in_same_shift(
        &mut self,
        row: &Row<'_>,
        mut times: Range<Time>,
        so_far: &mut Option<(String, Range<Time>)>,
    ) -> Result<Range<Time>> {
        let user = row.cell(USER).map(|cell| words(&cell.to_string())).unwrap_or_default();
        let Some((_, above)) = so_far.take().filter(|(same, _)| *same == user) else {
            return Ok(so_far.insert((user, times)).1.clone());
        };
        let (calendar, reach) = (self.calendar(row), above.start..=above.end + STILL_TOUCHES);
        if calendar.date_of(times.start) == calendar.date_of(above.start)
            && let Some(start) = self.time_from(row, START, above.start)?.filter(|start| reach.contains(start))
            && start != times.start
            && let Some(end) = self.time_from(row, END, start)?
        {
            times = start..end;
        }
        let whole = if reach.contains(&times.start) { above.start..above.end.max(times.end) } else { times.clone() };
        *so_far = Some((user, whole));
        Ok(times)
    }

    /// The zone of the row's department, or else of its user's. A cell that cannot be read is refused later.
    fn calendar(&self, row: &Row<'_>) -> &'a Calendar {
        let TimeRules { space, departments, .. } = self.rules;
        if space.zones.is_empty() {
            return &space.calendar;
        }
        let given = row.id(DEPARTMENT).ok().flatten().map(|id| departments.named(id, space));
        space.calendar_of(given.or_else(|| departments.of_user(row.text(USER).ok()??)).as_ref())
    }

    /// The row, without a device.
    pub fn line(
        &mut self,
        row: &Row<'_>,
        Range { start, end }: Range<Time>,
        status: Option<StatusId>,
    ) -> Result<PastSession> {
        // In an export an empty cell means that there was none. In other files it leaves the choice to the directory.
        let is_given = |field| row.cell(field).is_some() || row.keeps_spaces && row.has_column(field);
        let placement = Placement {
            department: is_given(DEPARTMENT).then_some(row.id(DEPARTMENT)?),
            position: is_given(POSITION).then_some(row.id(POSITION)?),
            status,
        };
        let placement = Some(placement).filter(|placement| *placement != Placement::default());
        let placement =
            placement.map(|it| share(&mut self.placements, Arc::new(it), limits::UNITS, "departments and positions"));
        let user = share(&mut self.users, row.user(USER)?, limits::IDS, "users")?;
        Ok(PastSession {
            row: row.number(),
            user,
            start,
            end,
            device: None,
            placement: placement.transpose()?,
            inexact: None,
        })
    }

    /// Reads a time. If it has no date of its own, it takes that of the first of `date_fields` that has one.
    fn written(&mut self, row: &Row<'_>, field: usize, date_fields: &[usize]) -> Result<Option<Written>> {
        let cell = row.cell(field).ok_or_else(|| row.missing(field))?;
        let mut written = times::read(cell, &mut self.dates).map_err(|what| (field, what));
        if let Ok(Written { date: date @ None, .. }) = &mut written
            && let Some((field, cell)) = date_fields.iter().find_map(|field| Some((*field, row.cell(*field)?)))
        {
            match times::read_date(cell, &mut self.dates) {
                Ok(given) => *date = Some(given),
                Err(what) => written = Err((field, what)),
            }
        }
        match written {
            Ok(written) => Ok(Some(written)),
            Err((field, AMBIGUOUS)) => {
                self.ambiguity.get_or_insert_with(|| row.fault_of_kind(Code::AmbiguousDate, field, AMBIGUOUS));
                Ok(None)
            }
            Err((field, what)) => Err(row.fault(field, what)),
        }
    }
}

/// To a tenth, for a warning.
pub fn in_hours(length: Duration) -> f64 {
    (length.as_secs_f64() / 360.0).round() / 10.0
}

fn instant(row: &Row<'_>, field: usize, date: Date, written: &Written, calendar: &Calendar) -> Result<Time> {
    let local = DateTime::from(date).saturating_add(written.since_midnight);
    times::instant(local, written.offset, calendar).map_err(|what| row.fault(field, what))
}

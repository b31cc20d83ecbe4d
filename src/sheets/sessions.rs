//! Reads an uploaded table as past sessions.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use jiff::{ToSpan, civil::DateTime};

use super::{
    columns::{Field, Fields},
    dates::{AMBIGUOUS, DateOrder, Dates},
    error::{Error, Result},
    exported_sessions::{ExportedSessions, is_of_export, is_of_other_history},
    limits::{self, exceeded, share},
    table::{Import, Row, Upload},
    times::{self, NOT_A_TIME, Written},
    users::{DEPARTMENTS, EMAILS, FULL_NAMES, LOGINS, POSITIONS, PRINCIPALS, STAFF_NUMBERS},
};
use crate::{
    directory::{Space, StatusId, Text, UserId},
    fault::Code,
    history::{PastSession, Placement, Warning, WarningCode, Warnings},
    time::Time,
};

/// A longer session is assumed to have a mistyped year.
const LONGEST_SESSION: Duration = Duration::from_secs(366 * 86_400);

const STARTS: &str = "jointime clockin checkin timein punchin logintime shiftstart startdatetime begin beginn 开始时间 开始 上班时间 開始時刻 開始";
const ENDS: &str = "leavetime clockout checkout timeout punchout logouttime shiftend enddatetime finish stop ende 结束时间 结束 下班时间 終了時刻 終了";
const START_DATES: &str = "startdate 开始日期 開始日";
const END_DATES: &str = "enddate 结束日期 終了日";
/// The surest names include those of an export of sessions, so that an export can be imported again.
const FIELDS: Fields = Fields {
    all: &[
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
        Field { name: "device", headers: &["device"] },
        Field { name: "department", headers: DEPARTMENTS },
        Field { name: "position", headers: POSITIONS },
        Field { name: "status", headers: &["status"] },
    ],
    required: 3,
    needs: "each row needs a user, a start and an end, below a header row that names those columns",
};
const USER: usize = 0;
const START: usize = 1;
const END: usize = 2;
const DATE: usize = 3;
const START_DATE: usize = 4;
const END_DATE: usize = 5;
const DEVICE: usize = 6;
const DEPARTMENT: usize = 7;
const POSITION: usize = 8;
const STATUS: usize = 9;

#[derive(Clone, Copy)]
pub struct SessionRules<'a> {
    /// For its zone and its statuses.
    pub space: &'a Space,
    pub date_order: Option<DateOrder>,
    /// A longer row gets a warning.
    pub overlong_after: Duration,
}

/// If a date is ambiguous but others settle the file's order, the file is read a second time.
pub fn sessions(upload: Upload, rules: SessionRules<'_>) -> Result<Import<Vec<PastSession>>> {
    let mut reader = SessionReader::new(rules);
    let mut import = reader.read(&upload)?;
    let doubt = reader.dates.doubtful_date().map(|date| {
        let text = format!("the date {date:?} may have its day and month swapped; check it, or give the date order");
        Warning::new(reader.last_evidence_in, WarningCode::DateOrder, text).about(date)
    });
    if let Some(ambiguity) = reader.ambiguity.take() {
        let date_order = Some(reader.dates.evident_order().ok_or(ambiguity)?);
        drop((import, reader));
        import = SessionReader::new(SessionRules { date_order, ..rules }).read(&upload)?;
    }
    doubt.into_iter().for_each(|doubt| import.warnings.add(doubt));
    Ok(import)
}

struct SessionReader<'a> {
    rules: SessionRules<'a>,
    dates: Dates,
    /// The refusal of the first date whose order is in doubt.
    ambiguity: Option<Error>,
    /// The row of the last date that changed what the file's order seems to be.
    last_evidence_in: u32,
    /// Rows with equal values share one copy.
    users: BTreeSet<UserId>,
    devices: BTreeSet<Text>,
    placements: BTreeSet<Arc<Placement>>,
}

impl<'a> SessionReader<'a> {
    fn new(rules: SessionRules<'a>) -> Self {
        let (users, devices, placements) = Default::default();
        Self {
            rules,
            dates: Dates::new(rules.date_order),
            ambiguity: None,
            last_evidence_in: 0,
            users,
            devices,
            placements,
        }
    }

    fn read(&mut self, upload: &Upload) -> Result<Import<Vec<PastSession>>> {
        // A list that grows would for a moment take its room twice. Room that is not used takes no memory.
        let mut sessions = Vec::with_capacity((upload.bytes.len() / 30).min(limits::SESSIONS));
        let (mut export, mut warnings) = (ExportedSessions::default(), Warnings::default());
        let layout = upload.read(&FIELDS, &mut |mut row| {
            if is_of_other_history(&row) {
                let cause = "an export of periods or spans would not be credited as it was; to move history, use `rollcall copy`";
                return Err(Error::Invalid(cause.into()));
            }
            row.keeps_spaces = is_of_export(&row);
            let (order, times) = (self.dates.evident_order(), self.times(&row));
            if order != self.dates.evident_order() {
                self.last_evidence_in = row.number();
            }
            let (start, end) = match times {
                Ok(Some(times)) => times,
                Ok(None) => return Ok(()),
                Err(error) => return row.as_total().map(|warning| warnings.add(warning)).ok_or(error),
            };
            if sessions.len() == limits::SESSIONS {
                return Err(exceeded("the file", limits::SESSIONS, "rows", "split it"));
            }
            sessions.push(self.session(&row, start, end)?);
            if end.since(start) > self.rules.overlong_after {
                let hours = (end.since(start).as_secs_f64() / 360.0).round() / 10.0;
                let text = format!("it lasts {hours} hours, all of which would be credited; check its dates");
                warnings.add(Warning::new(row.number(), WarningCode::Overlong, text).about(hours));
            }
            if row.keeps_spaces {
                export.note(&row, &mut sessions);
            }
            Ok(())
        })?;
        export.mark_gaps(&mut sessions);
        Ok(Import { rows: sessions.len(), content: sessions, layout, warnings })
    }

    fn session(&mut self, row: &Row<'_>, start: Time, end: Time) -> Result<PastSession> {
        // In an export an empty cell means that there was none. In other files it leaves the choice to the directory.
        let is_given = |field| row.cell(field).is_some() || row.keeps_spaces && row.has_column(field);
        let placement = Placement {
            department: is_given(DEPARTMENT).then_some(row.id(DEPARTMENT)?),
            position: is_given(POSITION).then_some(row.id(POSITION)?),
            status: self.status(row)?,
        };
        let placement = Some(placement).filter(|placement| *placement != Placement::default());
        let placement =
            placement.map(|it| share(&mut self.placements, Arc::new(it), limits::UNITS, "departments and positions"));
        let device =
            |name: &str| share(&mut self.devices, name.into(), limits::IDS, "").unwrap_or_else(|_| name.into());
        let device = row.text(DEVICE)?.map(device);
        let user = share(&mut self.users, row.user(USER)?, limits::IDS, "users")?;
        Ok(PastSession {
            row: row.number(),
            user,
            start,
            end,
            device,
            placement: placement.transpose()?,
            inexact: None,
        })
    }

    /// A status may be given by its id or its label, in any case.
    fn status(&self, row: &Row<'_>) -> Result<Option<StatusId>> {
        let (Some(given), statuses) = (row.text(STATUS)?, &self.rules.space.statuses) else { return Ok(None) };
        let is_given = |text: &str| text.to_lowercase() == given.to_lowercase();
        let exact = statuses.iter().find(|status| *status.id == *given);
        let found = exact.or_else(|| statuses.iter().find(|status| is_given(&status.id) || is_given(&status.label)));
        let remedy = "add it to the space, or leave the column out with --column status= or columns={\"status\":null}";
        let unknown =
            || row.fault_of_kind(Code::UnknownStatus, STATUS, format!("is not a status of this space; {remedy}"));
        found.map(|status| Some(status.id.clone())).ok_or_else(unknown)
    }

    /// A row's start and end. `None` if a date is ambiguous.
    fn times(&mut self, row: &Row<'_>) -> Result<Option<(Time, Time)>> {
        let start = self.written(row, START, &[START_DATE, DATE])?;
        let (Some(start), Some(end)) = (start, self.written(row, END, &[END_DATE])?) else { return Ok(None) };
        let date = start.date.ok_or_else(|| row.fault(START, NOT_A_TIME))?;
        let is_overnight = end.date.is_none() && end.since_midnight < start.since_midnight;
        let end_date = end.date.unwrap_or(if is_overnight { date.saturating_add(1.day()) } else { date });
        let instant = |field, date, Written { since_midnight, offset, .. }| {
            let local = DateTime::from(date).saturating_add(since_midnight);
            times::instant(local, offset, &self.rules.space.calendar).map_err(|what| row.fault(field, what))
        };
        let (start, end) = (instant(START, date, start)?, instant(END, end_date, end)?);
        if end < start {
            return Err(row.fault(END, "is before the start; correct one, and give a night shift's end the next date"));
        }
        if end.since(start) > LONGEST_SESSION {
            return Err(row.fault(END, "is more than a year after the start; correct one, or split the session"));
        }
        Ok(Some((start, end)))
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

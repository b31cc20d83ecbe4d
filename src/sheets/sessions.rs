//! Reads an uploaded table as past sessions.

use std::{collections::BTreeSet, time::Duration};

use super::{
    columns::{Field, Fields},
    error::{Error, Result},
    exported_sessions::{ExportedSessions, is_of_export, is_of_other_history},
    intervals::{END, IntervalReader, NEEDS, OWN_FIELDS, TimeRules, fields_with, in_hours, read_in_any_date_order},
    limits::{self, exceeded, share},
    table::{Import, Row, Upload},
};
use crate::{
    directory::{Space, StatusId, Text},
    fault::Code,
    history::{PastSession, Warning, WarningCode, Warnings},
};

/// A longer session is assumed to have a mistyped year.
const LONGEST_SESSION: Duration = Duration::from_secs(366 * 86_400);

const FIELDS: Fields = Fields {
    all: &fields_with::<{ OWN_FIELDS + 2 }>(&[
        Field { name: "device", headers: &["device"] },
        Field { name: "status", headers: &["status"] },
    ]),
    required: 3,
    needs: NEEDS,
};
const DEVICE: usize = OWN_FIELDS;
const STATUS: usize = OWN_FIELDS + 1;

/// A row that is longer than `overlong_after` gets a warning.
pub fn sessions(upload: Upload, rules: TimeRules<'_>, overlong_after: Duration) -> Result<Import<Vec<PastSession>>> {
    read_in_any_date_order(rules, |reader| read(&upload, reader, rules.space, overlong_after))
}

fn read(
    upload: &Upload,
    reader: &mut IntervalReader<'_>,
    space: &Space,
    overlong_after: Duration,
) -> Result<Import<Vec<PastSession>>> {
    // A list that grows would for a moment take its room twice. Room that is not used takes no memory.
    let mut sessions = Vec::with_capacity((upload.bytes.len() / 30).min(limits::SESSIONS));
    let (mut export, mut warnings, mut devices) =
        (ExportedSessions::default(), Warnings::default(), BTreeSet::<Text>::new());
    let layout = upload.read(&FIELDS, &mut |mut row| {
        if is_of_other_history(&row) {
            let cause =
                "an export of periods or spans would not be credited as it was; to move history, use `rollcall copy`";
            return Err(Error::Invalid(cause.into()));
        }
        row.keeps_spaces = is_of_export(&row);
        let times = match reader.times(&row) {
            Ok(Some(times)) => times,
            Ok(None) => return Ok(()),
            Err(error) => return row.as_total().map(|warning| warnings.add(warning)).ok_or(error),
        };
        let length = times.end.since(times.start);
        if length > LONGEST_SESSION {
            return Err(row.fault(END, "is more than a year after the start; correct one, or split the session"));
        }
        if sessions.len() == limits::SESSIONS {
            return Err(exceeded("the file", limits::SESSIONS, "rows", "split it"));
        }
        let line = reader.line(&row, times, status(&row, space)?)?;
        let device = |name: &str| share(&mut devices, name.into(), limits::IDS, "").unwrap_or_else(|_| name.into());
        sessions.push(PastSession { device: row.text(DEVICE)?.map(device), ..line });
        if length > overlong_after {
            let hours = in_hours(length);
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

fn status(row: &Row<'_>, space: &Space) -> Result<Option<StatusId>> {
    let Some(given) = row.text(STATUS)? else { return Ok(None) };
    let remedy = "add it to the space, or leave the column out with --column status= or columns={\"status\":null}";
    let unknown = || row.fault_of_kind(Code::UnknownStatus, STATUS, format!("is not a status of this space; {remedy}"));
    space.status_named(given).map(|status| Some(status.id.clone())).ok_or_else(unknown)
}

//! Turns an uploaded table into users or sessions, the two things that can be imported.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    time::Duration,
};

use super::{
    error::{Error, Result},
    exported_sessions::{ExportedSessions, is_of_export, is_of_other_history},
    table::{Columns, Row, Upload},
    times::{self, DateOrder},
};
use crate::{
    directory::{Text, UserId},
    history::{PastSession, Placement, UserEdit},
    time::Calendar,
};

/// A longer session is assumed to have a mistyped year.
const LONGEST_SESSION: Duration = Duration::from_secs(366 * 86_400);

const USERS: Columns =
    Columns { names: &[&["id", "userid"], &["name"], &["department"], &["position"], &["enabled"]], required: 1 };
const EXPORT_OF_USERS: &str = "id name department position enabled";
/// The aliases include the column names of a sessions export, so that an export can be imported again.
const SESSIONS: Columns = Columns {
    names: &[
        &["user", "userid"],
        &["start", "starttime", "startedat"],
        &["end", "endtime", "endedat"],
        &["device"],
        &["department"],
        &["position"],
    ],
    required: 3,
};

#[derive(Debug)]
pub struct Import<T> {
    pub content: T,
    pub rows: usize,
    /// The names of the columns that were not read.
    pub ignored: Vec<Text>,
}

/// Reads a table of users. An empty cell leaves that field of an existing user unchanged.
pub fn users(upload: Upload) -> Result<Import<BTreeMap<UserId, UserEdit>>> {
    let (mut users, mut rows, mut above) = (BTreeMap::new(), 0, None);
    let header = upload.read(&USERS, |mut row| {
        if is_of_export(&row) || row.header_starts_with("id name parent") || is_of_other_history(&row) {
            return Err(Error::Invalid("this is an export of something other than users".into()));
        }
        // A spreadsheet saves these words in capitals, so a file that has been edited by hand is trimmed as usual.
        row.keeps_spaces =
            row.header_starts_with(EXPORT_OF_USERS) && matches!(row.under("enabled"), Some("true" | "false"));
        let id: UserId = row.id(0)?.ok_or_else(|| row.missing(0))?;
        let stands_apart = above.replace(row.number()).is_some_and(|above| above + 1 < row.number());
        if stands_apart && row.is_lone_value() && id.contains([' ', ':', '：']) {
            return Err(row.fault(0, "looks like a note below the table; remove it, or the empty row above it"));
        }
        let edit = UserEdit {
            name: row.text(1)?.map(|name| Some(name.into())),
            department: row.id(2)?.map(Some),
            position: row.id(3)?.map(Some),
            enabled: row
                .text(4)?
                .map(|word| yes_or_no(word).ok_or_else(|| row.fault(4, "is neither true nor false")))
                .transpose()?,
        };
        rows += 1;
        match users.entry(id) {
            Entry::Vacant(entry) => _ = entry.insert((row.number(), edit)),
            Entry::Occupied(entry) if entry.get().1 == edit => {}
            Entry::Occupied(entry) => {
                return Err(row.fault(0, format!("is also in row {}, with other values; keep one", entry.get().0)));
            }
        }
        Ok(())
    })?;
    let content = users.into_iter().map(|(id, (_, edit))| (id, edit)).collect();
    Ok(Import { content, rows, ignored: header.ignored() })
}

fn yes_or_no(word: &str) -> Option<bool> {
    match &*word.to_lowercase() {
        "true" | "yes" | "y" | "1" => Some(true),
        "false" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

pub fn sessions(upload: Upload, calendar: &Calendar, order: Option<DateOrder>) -> Result<Import<Vec<PastSession>>> {
    let time = |row: &Row<'_>, column| {
        let cell = row.cell(column).ok_or_else(|| row.missing(column))?;
        times::read(cell, calendar, order).map_err(|what| row.fault(column, what))
    };
    let (mut sessions, mut export) = (Vec::new(), ExportedSessions::default());
    let header = upload.read(&SESSIONS, |mut row| {
        if is_of_other_history(&row) {
            let cause =
                "an export of periods or spans would not be credited as it was; to move history, use `rollcall copy`";
            return Err(Error::Invalid(cause.into()));
        }
        let is_export = is_of_export(&row);
        row.keeps_spaces = is_export;
        let (user, start, end) = (row.id(0)?.ok_or_else(|| row.missing(0))?, time(&row, 1)?, time(&row, 2)?);
        if end < start {
            return Err(row.fault(2, "is before the start; correct one, and give a night shift's end the next date"));
        }
        if end.since(start) > LONGEST_SESSION {
            return Err(row.fault(2, "is more than a year after the start; correct one, or split the session"));
        }
        // In an export an empty cell means that there was none. In other files it leaves the choice to the directory.
        let is_given = |column| row.cell(column).is_some() || is_export && row.has_column(column);
        let placement =
            Placement { department: is_given(4).then_some(row.id(4)?), position: is_given(5).then_some(row.id(5)?) };
        let placement = (placement != Placement::default()).then(|| Box::new(placement));
        let device = row.text(3)?.map(Text::from);
        sessions.push(PastSession { row: row.number(), user, start, end, device, placement, inexact: None });
        if is_export {
            export.note(&row, &mut sessions);
        }
        Ok(())
    })?;
    export.mark_gaps(&mut sessions);
    Ok(Import { rows: sessions.len(), content: sessions, ignored: header.ignored() })
}

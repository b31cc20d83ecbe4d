//! Turns an uploaded table into users or sessions, the two things that can be imported.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    time::Duration,
};

use super::{
    error::Result,
    table::{Columns, Row, Upload},
    times::{self, DateOrder},
};
use crate::{
    directory::{Text, UserId},
    history::{PastSession, UserEdit},
    time::Calendar,
};

/// A longer session is assumed to have a mistyped year.
const LONGEST_SESSION: Duration = Duration::from_secs(366 * 86_400);

const USERS: Columns = Columns { names: &[&["id", "userid"], &["name"], &["department"], &["position"]], required: 1 };
/// The aliases include the column names of a sessions export, so that an export can be imported again.
const SESSIONS: Columns = Columns {
    names: &[&["user", "userid"], &["start", "starttime", "startedat"], &["end", "endtime", "endedat"], &["device"]],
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
    let header = upload.read(&USERS, |row| {
        let id: UserId = row.id(0)?.ok_or_else(|| row.missing(0))?;
        let stands_apart = above.replace(row.number()).is_some_and(|above| above + 1 < row.number());
        if stands_apart && row.is_lone_value() && id.contains([' ', ':', '：']) {
            return Err(row.fault(0, "looks like a note below the table; remove it, or the empty row above it"));
        }
        let edit = UserEdit {
            name: row.text(1)?.map(|name| Some(name.into())),
            department: row.id(2)?.map(Some),
            position: row.id(3)?.map(Some),
            enabled: None,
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

pub fn sessions(upload: Upload, calendar: &Calendar, order: Option<DateOrder>) -> Result<Import<Vec<PastSession>>> {
    let time = |row: &Row<'_>, column| {
        let cell = row.cell(column).ok_or_else(|| row.missing(column))?;
        times::read(cell, calendar, order).map_err(|what| row.fault(column, what))
    };
    let mut sessions = Vec::new();
    let header = upload.read(&SESSIONS, |row| {
        let (user, start, end) = (row.id(0)?.ok_or_else(|| row.missing(0))?, time(&row, 1)?, time(&row, 2)?);
        if end < start {
            return Err(row.fault(2, "is before the start; correct one, and give a night shift's end the next date"));
        }
        if end.since(start) > LONGEST_SESSION {
            return Err(row.fault(2, "is more than a year after the start; correct one, or split the session"));
        }
        sessions.push(PastSession { row: row.number(), user, start, end, device: row.text(3)?.map(Text::from) });
        Ok(())
    })?;
    Ok(Import { rows: sessions.len(), content: sessions, ignored: header.ignored() })
}

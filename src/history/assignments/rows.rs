//! Converts between assignments and their rows.

use rollcall_entity::{OPEN, assignment};

use crate::{
    directory::{Key, UserId},
    history::db::{
        error::Result,
        values::{from_word, parse, parse_some, some_string, to_word},
    },
    presence::{Assignment, AssignmentEnd},
    time::Time,
};

/// The counter of the longest time from an offer to its end, in milliseconds. It gives a query by time a bound on both sides.
pub const LONGEST: &str = "longest_assignment";

pub fn assignment_of(row: &assignment::Model) -> Result<(UserId, Assignment)> {
    let reason = row.end_reason.as_deref().map(from_word).transpose()?;
    let assignment = Assignment {
        id: parse(&row.id)?,
        offer: parse(&row.offer)?,
        channel: parse(&row.channel)?,
        department: parse_some(row.department.as_deref())?,
        position: parse_some(row.position.as_deref())?,
        offered_at: Time(row.offered_at),
        accept_by: row.accept_by.map(Time),
        accepted_at: row.accepted_at.map(Time),
        end: reason.map(|reason| AssignmentEnd { at: Time(row.ended_at), reason }),
    };
    Ok((parse(&row.user)?, assignment))
}

pub fn model(key: &Key, assignment: &Assignment) -> assignment::Model {
    assignment::Model {
        offer: assignment.offer.to_string(),
        space: key.space.to_string(),
        id: assignment.id.to_string(),
        user: key.user.to_string(),
        channel: assignment.channel.to_string(),
        department: some_string(assignment.department.as_ref()),
        position: some_string(assignment.position.as_ref()),
        offered_at: assignment.offered_at.0,
        accept_by: assignment.accept_by.map(|at| at.0),
        accepted_at: assignment.accepted_at.map(|at| at.0),
        ended_at: assignment.end.map_or(OPEN, |end| end.at.0),
        end_reason: assignment.end.map(|end| to_word(end.reason)),
    }
}

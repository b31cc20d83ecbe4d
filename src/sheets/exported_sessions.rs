//! Finds the rows of Rollcall's own export of sessions that an import would credit differently.
//!
//! An import credits each row from its start to its end, in one department. What was recorded may have had excluded
//! time, a move to another department, or a reconnect between two sessions that counted as online.

use super::table::Row;
use crate::history::{Inexact, PastSession};

/// Columns that other programs' files do not have.
pub fn is_of_export(row: &Row<'_>) -> bool {
    row.under("transport").is_some() && row.under("last_input_at").is_some()
}

/// An export of periods or of spans, which has the columns that an import needs.
pub fn is_of_other_history(row: &Row<'_>) -> bool {
    row.under("started_at").is_some()
        && (row.under("excluded_seconds").or(row.under("excluded_hours")).is_some()
            || row.under("excluded").and(row.under("period")).is_some())
}

#[derive(Default)]
pub struct ExportedSessions(Vec<InPeriod>);

struct InPeriod {
    period: String,
    id: String,
    /// The session's place among those of the import.
    index: usize,
}

impl ExportedSessions {
    /// `row` is that of the last of `sessions`.
    pub fn note(&mut self, row: &Row<'_>, sessions: &mut [PastSession]) {
        let in_hours = || row.under("online_hours").map(|hours| (hours, 3600.0));
        let credited = row.under("online_seconds").map(|seconds| (seconds, 1.0)).or_else(in_hours);
        let (Some((credited, unit)), Some(index)) = (credited, sessions.len().checked_sub(1)) else { return };
        let (session, id) = (&mut sessions[index], row.under("id").unwrap_or_default().to_owned());
        let length = session.end.since(session.start).as_secs_f64();
        let cause =
            if !credited.replace(',', ".").parse().is_ok_and(|credited: f64| (credited * unit - length).abs() < 0.0005)
            {
                Some("some of this session's time was not credited")
            } else {
                let moved = row.under("moved").is_some_and(|moved| moved.eq_ignore_ascii_case("true"));
                moved.then_some("its user's department or position changed during this session")
            };
        session.inexact = cause.map(|cause| Box::new(Inexact { id: id.clone(), cause }));
        if let Some(period) = row.under("period").filter(|period| !period.is_empty()) {
            self.0.push(InPeriod { period: period.into(), id, index });
        }
    }

    pub fn mark_gaps(mut self, sessions: &mut [PastSession]) {
        self.0.sort_unstable_by(|one, other| {
            (&one.period, sessions[one.index].start).cmp(&(&other.period, sessions[other.index].start))
        });
        for period in self.0.chunk_by(|one, next| one.period == next.period) {
            let mut reach = sessions[period[0].index].end;
            for InPeriod { id, index, .. } in period {
                let session = &mut sessions[*index];
                if session.start > reach {
                    let cause = "the reconnect before this session was credited too";
                    session.inexact.get_or_insert_with(|| Box::new(Inexact { id: id.clone(), cause }));
                }
                reach = reach.max(session.end);
            }
        }
    }
}

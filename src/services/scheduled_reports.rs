//! Writes the file of a scheduled report.

use std::{
    io::{Read, Seek},
    ops::RangeInclusive,
};

use bytes::Bytes;
use jiff::civil::Date;
use serde::de::DeserializeOwned;

use super::{
    assignment_reports::{AssignmentReportService, InChannel},
    common::{
        error::{Error, Result},
        permissions::Who,
        range::Between,
    },
    exports::{ExportService, ExportedFile, Showing, Table},
    reports::{Grouping, ReportService},
    shift_reports::{ShiftGrouping, ShiftReport, ShiftReportService},
};
use crate::{
    auth::Access,
    fault::{Code, Fault},
    schedules::{Plan, ReportKind},
};

/// Encoded for mail it is about 20 MiB, which the usual mail servers still take.
const MOST_MIB: u64 = 15;

/// A plan's query, read as its report's route would read it.
pub(super) struct ReadQuery {
    who: Who,
    showing: Showing,
    report: ReportOptions,
}

enum ReportOptions {
    Summary(Grouping),
    Shifts(ShiftGrouping),
    Assignments(Grouping, InChannel),
}

impl ReadQuery {
    pub fn of(Plan { report, query, .. }: &Plan) -> Result<Self, Fault> {
        fn read<T: DeserializeOwned>(pairs: &[(String, String)]) -> Result<T, Fault> {
            let query = serde_urlencoded::to_string(pairs).unwrap_or_default();
            let pairs = serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(query.as_bytes()));
            serde_path_to_error::deserialize(pairs)
                .map_err(|error| Fault::in_field(Code::InvalidValue, &format!("query.{}", error.path()), error.inner()))
        }
        let pairs = &query.pairs();
        let (own, report) = match report {
            ReportKind::Summary => (&["include_absent"][..], ReportOptions::Summary(read(pairs)?)),
            ReportKind::Shifts => (&[][..], ReportOptions::Shifts(read(pairs)?)),
            ReportKind::Assignments => {
                (&["include_absent", "channel"][..], ReportOptions::Assignments(read(pairs)?, read(pairs)?))
            }
        };
        let known = [&["user", "department", "position", "group_by", "times", "durations"], own].concat();
        if let Some((name, _)) = pairs.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            let what = format!("this report takes {}; the schedule sets its range and format", known.join(", "));
            return Err(Fault::in_field(Code::UnknownField, &format!("query.{name}"), what));
        }
        Ok(Self { who: read(pairs)?, showing: read(pairs)?, report })
    }
}

#[derive(Clone)]
pub struct ScheduledReports {
    pub reports: ReportService,
    pub shift_reports: ShiftReportService,
    pub assignment_reports: AssignmentReportService,
    pub exports: ExportService,
}

impl ScheduledReports {
    pub(super) async fn write(&self, access: &Access, plan: &Plan, dates: &RangeInclusive<Date>) -> Result<Bytes> {
        let (ReadQuery { who, showing, report }, between) = (ReadQuery::of(plan)?, Between::of_dates(dates));
        let table = match report {
            ReportOptions::Summary(grouping) => {
                Table::of(access, self.reports.summary(access, who, between, grouping).await?)
            }
            ReportOptions::Shifts(grouping) => match self.shift_reports.shifts(access, who, between, grouping).await? {
                ShiftReport::Rows(pages) => Table::of(access, pages),
                ShiftReport::Totals(pages) => Table::of(access, pages),
            },
            ReportOptions::Assignments(grouping, channel) => {
                Table::of(access, self.assignment_reports.report(access, who, between, grouping, channel).await?)
            }
        };
        let style = (plan.format, showing.presentation(access));
        let ExportedFile { mut file, reservation } = self.exports.write(access, vec![table], style).await?;
        if file.metadata()?.len() > MOST_MIB << 20 {
            return Err(Error::invalid(format!(
                "it is larger than {MOST_MIB} MiB; group it, or send each department's apart"
            )));
        }
        let mut content = Vec::new();
        let read = async move || file.rewind().and_then(|()| file.read_to_end(&mut content)).map(|_| content.into());
        Ok(reservation.run(read).await??)
    }
}

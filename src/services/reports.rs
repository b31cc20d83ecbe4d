//! Reports hours: by user and day, or in total.

use std::{ops::RangeInclusive, sync::Arc};

use jiff::civil::Date;
use serde::Deserialize;
use utoipa::IntoParams;

use super::common::{
    error::Result,
    pages::Pages,
    paging::List,
    permissions::{Permissions, Who},
    range::Between,
};
use crate::{
    auth::Access,
    clock::Clock,
    directory::Text,
    history::{ClickHouse, DayPosition, Filter, Group, GroupBy, History, Question},
    ledger::Day,
    time::{Calendar, Time},
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Grouping {
    #[serde(default)]
    #[param(inline)]
    pub(super) group_by: GroupBy,
    /// Also list the enabled users, or the departments, positions or dates, that have no time.
    #[serde(default)]
    pub(super) include_absent: bool,
}

/// One user's time on one day, in one department and position.
pub struct ReportedDay {
    pub position: DayPosition,
    pub name: Option<Text>,
    pub day: Day,
    /// Whether this time still runs on.
    pub open: bool,
}

#[derive(Clone)]
pub struct ReportService {
    pub history: Arc<History>,
    pub clickhouse: Option<Arc<ClickHouse>>,
    pub clock: Arc<Clock>,
    pub permissions: Permissions,
}

impl ReportService {
    pub async fn daily(&self, access: &Access, who: Who, between: Between) -> Result<Pages<ReportedDay>> {
        let (filter, now) = (self.permissions.filter(access, who).await?, self.clock.now());
        let (history, calendar) = (self.history.clone(), access.space.calendar.clone());
        let dates = between.dates(&calendar, now)?;
        Ok(daily_pages(history, filter, calendar, dates, now))
    }

    pub async fn summary(
        &self,
        access: &Access,
        who: Who,
        between: Between,
        Grouping { group_by, include_absent }: Grouping,
    ) -> Result<Pages<(String, Group)>> {
        let (filter, now) = (self.permissions.filter(access, who).await?, self.clock.now());
        let (history, clickhouse, calendar) =
            (self.history.clone(), self.clickhouse.clone(), access.space.calendar.clone());
        let question = Question { filter, dates: between.dates(&calendar, now)?, group_by, include_absent };
        let pages = Pages::new(async move |paging| {
            let page = paging.page()?;
            let groups = history.summary(&question, &calendar, &page, now, clickhouse.as_deref()).await?;
            Ok(List::of(groups, &page, |(key, _)| key.clone()))
        });
        Ok(pages.slow())
    }
}

pub(super) fn daily_pages(
    history: Arc<History>,
    filter: Filter,
    calendar: Calendar,
    dates: RangeInclusive<Date>,
    now: Time,
) -> Pages<ReportedDay> {
    Pages::new(async move |paging| {
        let page = paging.page()?;
        let days = history.daily(&filter, &calendar, dates.clone(), &page, now).await?;
        let names = history.names(&filter.space, &days.iter().map(|(position, _)| &position.user).collect()).await?;
        Ok(List::of(days, &page, |(position, _)| position.clone()).map(|(position, day)| ReportedDay {
            name: names.get(&position.user).cloned(),
            open: day.last_offline_at == now,
            position,
            day,
        }))
    })
}

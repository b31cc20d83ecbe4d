//! Reports hours: by user and day, or in total.

use std::{ops::RangeInclusive, sync::Arc};

use jiff::civil::Date;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    common::{
        error::Result,
        pages::Pages,
        paging::List,
        permissions::{Permissions, Who},
        range::Between,
    },
    report_rows::{DailyRow, SummaryRow},
};
use crate::{
    auth::Access,
    clock::Clock,
    directory::Space,
    history::{ClickHouse, Filter, GroupBy, History, Question},
    time::Time,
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

#[derive(Clone)]
pub struct ReportService {
    pub history: Arc<History>,
    pub clickhouse: Option<Arc<ClickHouse>>,
    pub clock: Arc<Clock>,
    pub permissions: Permissions,
}

impl ReportService {
    pub async fn daily(&self, access: &Access, who: Who, between: Between) -> Result<Pages<DailyRow>> {
        let (calendar, now) = (access.space.calendar_of(who.department.as_ref()), self.clock.now());
        let filter = self.permissions.filter(access, who).await?;
        Ok(daily_pages(self.history.clone(), filter, access.space.clone(), between.dates(calendar, now)?, now))
    }

    pub async fn summary(
        &self,
        access: &Access,
        who: Who,
        between: Between,
        Grouping { group_by, include_absent }: Grouping,
    ) -> Result<Pages<SummaryRow>> {
        let (calendar, now) = (access.space.calendar_of(who.department.as_ref()), self.clock.now());
        let filter = self.permissions.filter(access, who).await?;
        let (history, clickhouse, space) = (self.history.clone(), self.clickhouse.clone(), access.space.clone());
        let question = Question { filter, dates: between.dates(calendar, now)?, group_by, include_absent };
        let pages = Pages::new(async move |paging| {
            let page = paging.page()?;
            let groups = history.summary(&question, &page, now, clickhouse.as_deref()).await?;
            Ok(List::of(groups, &page, |(key, _)| key.clone()).map(|group| SummaryRow::of(&space, group)))
        });
        Ok(pages.slow())
    }
}

pub(super) fn daily_pages(
    history: Arc<History>,
    filter: Filter,
    space: Arc<Space>,
    dates: RangeInclusive<Date>,
    now: Time,
) -> Pages<DailyRow> {
    Pages::new(async move |paging| {
        let page = paging.page()?;
        let days = history.daily(&filter, dates.clone(), &page, now).await?;
        let names = history.names(&filter.space, &days.iter().map(|(position, _)| &position.user).collect()).await?;
        Ok(List::of(days, &page, |(position, _)| position.clone()).map(|day| {
            let name = names.get(&day.0.user).cloned();
            DailyRow::of(&space, day, name, now)
        }))
    })
}

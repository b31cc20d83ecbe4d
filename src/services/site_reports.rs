//! Lists and sums a site's past visits. Only its admins may ask.

use std::{
    ops::{Range, RangeInclusive},
    sync::Arc,
};

use jiff::civil::Date;

use super::common::{error::Result, pages::Pages, paging::List, range::Between};
use crate::{
    auth::Access,
    clock::Clock,
    directory::UserId,
    history::{Filter, ListOrder, ListPosition, PastView, PastVisit, SiteDay, Sites, ViewedPage},
    time::Time,
    work_pools::WorkPool,
};

/// The most referrers or pages that are ranked.
const RANKED: usize = 100;

#[derive(Clone)]
pub struct SiteReportService {
    pub sites: Arc<Sites>,
    pub clock: Arc<Clock>,
    pub reports: WorkPool,
    pub exact_up_to: u32,
}

impl SiteReportService {
    pub async fn visits(
        &self,
        access: &Access,
        visitor: Option<UserId>,
        order: ListOrder,
        between: Between,
    ) -> Result<Pages<PastVisit>> {
        let ((range, now), sites) = (self.times(access, between)?, self.sites.clone());
        let filter = Filter { user: visitor, ..Filter::all(access.space.id.clone()) };
        Ok(Pages::new(async move |paging| {
            let page = paging.page()?;
            let visits = sites.visits(&filter, range.clone(), &page, order, now).await?;
            Ok(List::of(visits, &page, |last| ListPosition::new(last.row.started_at, last.row.id)))
        }))
    }

    pub async fn views(
        &self,
        access: &Access,
        visitor: Option<UserId>,
        order: ListOrder,
        between: Between,
    ) -> Result<Pages<PastView>> {
        let ((range, now), sites) = (self.times(access, between)?, self.sites.clone());
        let filter = Filter { user: visitor, ..Filter::all(access.space.id.clone()) };
        Ok(Pages::new(async move |paging| {
            let page = paging.page()?;
            let views = sites.views(&filter, range.clone(), &page, order, now).await?;
            Ok(List::of(views, &page, |last| ListPosition::new(last.row.started_at, last.row.id)))
        }))
    }

    /// The referrers that began the most visits, each with their number.
    pub async fn referrers(&self, access: &Access, between: Between) -> Result<Vec<(String, i64)>> {
        let ((range, _), sites, space) = (self.times(access, between)?, self.sites.clone(), access.space.id.clone());
        Ok(self
            .reports
            .reserve_for(access.caller.owner())?
            .run(async move || sites.referrers(&space, range, RANKED).await)
            .await??)
    }

    pub async fn pages(&self, access: &Access, between: Between) -> Result<Vec<ViewedPage>> {
        let ((range, _), sites, space) = (self.times(access, between)?, self.sites.clone(), access.space.id.clone());
        let rank = async move || sites.pages(&space, range, RANKED).await;
        Ok(self.reports.reserve_for(access.caller.owner())?.run(rank).await??)
    }

    /// The sums of the range, and how many of its days have begun.
    pub async fn summary(&self, access: &Access, between: Between) -> Result<(SiteDay, i32)> {
        let ((dates, now), space) = (self.dates(access, between)?, access.space.clone());
        let days = (space.calendar.date_of(now).min(*dates.end()) - *dates.start()).get_days() + 1;
        let Self { sites, exact_up_to, .. } = self.clone();
        let sum = async move || sites.summary(&space, dates, exact_up_to, now).await;
        Ok((self.reports.reserve_for(access.caller.owner())?.run(sum).await??, days))
    }

    pub async fn daily(&self, access: &Access, between: Between) -> Result<Pages<(Date, SiteDay)>> {
        let ((dates, now), sites, space) = (self.dates(access, between)?, self.sites.clone(), access.space.clone());
        let pages = Pages::new(async move |paging| {
            paging.slice(sites.daily(&space, dates.clone(), now).await?, |(date, _)| date)
        });
        Ok(pages.slow())
    }

    /// Checks the permission, and gives the range and the present time.
    fn times(&self, access: &Access, between: Between) -> Result<(Range<Time>, Time)> {
        access.caller.may_administer()?;
        let now = self.clock.now();
        Ok((between.times(&access.space.calendar, now)?, now))
    }

    /// As [`Self::times`], for a report of whole days.
    fn dates(&self, access: &Access, between: Between) -> Result<(RangeInclusive<Date>, Time)> {
        access.caller.may_administer()?;
        let now = self.clock.now();
        Ok((between.dates(&access.space.calendar, now)?, now))
    }
}

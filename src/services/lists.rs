//! Lists who was here: sessions, periods and spans.

use std::{ops::Range, sync::Arc};

use super::common::{
    error::Result,
    pages::Pages,
    paging::List,
    permissions::{Permissions, Who},
    range::Between,
};
use crate::{
    auth::{Access, Caller},
    clock::Clock,
    history::{CountedSpan, Credited, Filter, History, ListPosition},
    presence::{PeriodRow, SessionRow},
    time::Time,
};

#[derive(Clone)]
pub struct ListService {
    pub history: Arc<History>,
    pub clock: Arc<Clock>,
    pub permissions: Permissions,
}

/// The rows that a list is to show, and the present time at which open ones are counted.
#[derive(Clone)]
pub(super) struct Selection {
    pub history: Arc<History>,
    pub filter: Filter,
    pub range: Range<Time>,
    pub now: Time,
}

impl ListService {
    pub async fn sessions(&self, access: &Access, who: Who, between: Between) -> Result<Pages<Credited<SessionRow>>> {
        Ok(self.select(access, who, between).await?.sessions(access.caller.clone()))
    }

    pub async fn periods(&self, access: &Access, who: Who, between: Between) -> Result<Pages<Credited<PeriodRow>>> {
        Ok(self.select(access, who, between).await?.periods())
    }

    pub async fn spans(
        &self,
        access: &Access,
        who: Who,
        between: Between,
        corrected: bool,
    ) -> Result<Pages<CountedSpan>> {
        Ok(self.select(access, who, between).await?.spans(corrected))
    }

    async fn select(&self, access: &Access, who: Who, between: Between) -> Result<Selection> {
        let (filter, now) = (self.permissions.filter(access, who).await?, self.clock.now());
        Ok(Selection { history: self.history.clone(), filter, range: between.times(&access.space.calendar, now)?, now })
    }
}

impl Selection {
    /// Addresses and user agents are shown only to the user themselves, to admins and to the API key.
    pub fn sessions(self, caller: Caller) -> Pages<Credited<SessionRow>> {
        Pages::new(async move |paging| {
            let page = paging.page()?;
            let mut sessions = self.history.sessions(&self.filter, self.range.clone(), &page, self.now).await?;
            for session in
                sessions.iter_mut().filter(|session| !caller.is(&session.user) && caller.may_administer().is_err())
            {
                let client = Arc::make_mut(&mut session.row.client);
                (client.ip, client.user_agent) = (None, None);
            }
            Ok(List::of(sessions, &page, |last| ListPosition::new(last.row.started_at, last.row.id)))
        })
    }

    pub fn periods(self) -> Pages<Credited<PeriodRow>> {
        Pages::new(async move |paging| {
            let page = paging.page()?;
            let periods = self.history.periods(&self.filter, self.range.clone(), &page, self.now).await?;
            Ok(List::of(periods, &page, |last| ListPosition::new(last.row.started_at, last.row.id)))
        })
    }

    pub fn spans(self, corrected: bool) -> Pages<CountedSpan> {
        Pages::new(async move |paging| {
            let (Self { history, filter, range, .. }, page) = (&self, paging.page()?);
            let spans = match corrected {
                true => history.corrected_spans(filter, range.clone(), &page).await?,
                false => {
                    history.spans(filter, range.clone(), &page).await?.into_iter().map(CountedSpan::recorded).collect()
                }
            };
            Ok(List::of(spans, &page, CountedSpan::position))
        })
    }
}

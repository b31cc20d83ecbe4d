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
    auth::Access,
    clock::Clock,
    directory::UserId,
    history::{Credited, Filter, History, ListPosition},
    ledger::Span,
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
struct Selection {
    history: Arc<History>,
    filter: Filter,
    range: Range<Time>,
    now: Time,
}

impl ListService {
    /// Addresses and user agents are shown only to the user themselves, to admins and to the API key.
    pub async fn sessions(&self, access: &Access, who: Who, between: Between) -> Result<Pages<Credited<SessionRow>>> {
        let (Selection { history, filter, range, now }, caller) =
            (self.select(access, who, between).await?, access.caller.clone());
        Ok(Pages::new(async move |paging| {
            let page = paging.page()?;
            let mut sessions = history.sessions(&filter, range.clone(), &page, now).await?;
            for session in
                sessions.iter_mut().filter(|session| !caller.is(&session.user) && caller.may_administer().is_err())
            {
                let client = Arc::make_mut(&mut session.row.client);
                (client.ip, client.user_agent) = (None, None);
            }
            Ok(List::of(sessions, &page, |last| ListPosition::new(last.row.started_at, last.row.id)))
        }))
    }

    pub async fn periods(&self, access: &Access, who: Who, between: Between) -> Result<Pages<Credited<PeriodRow>>> {
        let Selection { history, filter, range, now } = self.select(access, who, between).await?;
        Ok(Pages::new(async move |paging| {
            let page = paging.page()?;
            let periods = history.periods(&filter, range.clone(), &page, now).await?;
            Ok(List::of(periods, &page, |last| ListPosition::new(last.row.started_at, last.row.id)))
        }))
    }

    pub async fn spans(&self, access: &Access, who: Who, between: Between) -> Result<Pages<(UserId, Span)>> {
        let Selection { history, filter, range, .. } = self.select(access, who, between).await?;
        Ok(Pages::new(async move |paging| {
            let page = paging.page()?;
            let spans = history.spans(&filter, range.clone(), &page).await?;
            Ok(List::of(spans, &page, |(user, span)| ListPosition::new(span.started_at, user)))
        }))
    }

    async fn select(&self, access: &Access, who: Who, between: Between) -> Result<Selection> {
        let (filter, now) = (self.permissions.filter(access, who).await?, self.clock.now());
        Ok(Selection { history: self.history.clone(), filter, range: between.times(&access.space.calendar, now)?, now })
    }
}

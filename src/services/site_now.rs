//! Says who is on a site now. Only its admins may ask.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc, time::Duration};

use serde::Serialize;
use utoipa::ToSchema;

use super::common::{
    error::Result,
    online_pages::OnlineUsers,
    paging::{List, Paging},
};
use crate::{
    auth::Access,
    directory::{Space, Text, UserId},
    history::{Counted, Filter, History},
    ledger::Resolution,
    presence::{
        Sight, State, Viewed,
        roster::{Member, Selection},
    },
    time::Stamp,
    visitors::Visitors,
    work_pools::WorkPool,
};

const RECENT: Duration = Duration::from_secs(15 * 60);
/// The most pages that are ranked.
const PAGES: usize = 100;

#[derive(Serialize, ToSchema)]
pub struct Now {
    online: usize,
    /// Those that started in the last 15 minutes.
    views_15m: u64,
    peak_today: Peak,
    /// The 100 with the most visitors.
    pages: Vec<OpenPage>,
}

#[derive(Serialize, ToSchema)]
pub struct Peak {
    count: i64,
    /// When it was first reached. Null if nobody has come.
    at: Option<Stamp>,
}

#[derive(Serialize, ToSchema)]
pub struct OpenPage {
    url: String,
    title: Option<Text>,
    page: Option<Text>,
    /// How many visitors have it open.
    online: usize,
}

#[derive(Serialize, ToSchema)]
pub struct Visitor {
    visitor: UserId,
    state: State,
    /// The start of the visit.
    since: Option<Stamp>,
    /// How many views are open. The other fields are of the one that had input last.
    views: usize,
    #[serde(flatten)]
    viewed: Option<Viewed>,
}

#[derive(Clone)]
pub struct SiteNowService {
    pub visitors: Arc<Visitors>,
    pub history: Arc<History>,
    pub reports: WorkPool,
}

impl SiteNowService {
    pub async fn at_a_glance(&self, access: &Access) -> Result<Now> {
        access.caller.may_administer()?;
        let (service, space) = (self.clone(), access.space.clone());
        self.reports.reserve_for(access.caller.owner())?.run(async move || service.glance(&space).await).await?
    }

    pub async fn online(&self, access: &Access, paging: &Paging) -> Result<List<Visitor>> {
        access.caller.may_administer()?;
        let (engine, space) = (&self.visitors.engine, &access.space);
        let roster = &*engine.rosters.current(&space.id).await?;
        let online = OnlineUsers { roster, space, selection: Selection::default(), only_available: false };
        let List { items, next } = online.page(paging, |_| true).await?;
        // Only the store knows of the input that came with other nodes' heartbeats.
        let items = engine.reader.records(&space.id, &Vec::from_iter(items.into_iter().map(|(id, _)| id))).await?;
        let items = Vec::from_iter(items.into_iter().filter(|(_, record)| record.is_online()));
        Ok(List { items, next }.map(|(visitor, record)| {
            let views = record.viewing();
            Visitor {
                visitor,
                state: record.state(Sight::Full),
                since: record.online_since().map(Stamp),
                views: views.len(),
                viewed: views.last().and_then(|client| client.viewed.as_deref().cloned()),
            }
        }))
    }

    async fn glance(&self, space: &Arc<Space>) -> Result<Now> {
        let (now, roster) = (self.visitors.engine.clock.now(), self.present(space).await?);
        let (filter, today) = (Filter::all(space.id.clone()), Resolution::Day.around(now, &space.calendar));
        let curve =
            self.history.concurrency((&filter, Counted::Visitors), today, (Resolution::Day, &space.calendar), now);
        let (peak, online) = (curve.await?.whole(), roster.len() as i64);
        // History is a moment behind, so its peak can be below the number who are online now.
        let (count, at) = if peak.peak < online { (online, Some(now)) } else { (peak.peak, peak.peak_at) };
        Ok(Now {
            online: roster.len(),
            views_15m: self.visitors.sites.views_since(&space.id, now - RECENT).await?,
            peak_today: Peak { count, at: at.map(Stamp) },
            pages: open_pages(&roster),
        })
    }

    async fn present(&self, space: &Arc<Space>) -> Result<Vec<Member>> {
        let roster = self.visitors.engine.rosters.current(&space.id).await?;
        Ok(roster.ask(|roster| roster.candidates(space, Selection::default(), false, None, usize::MAX)))
    }
}

/// Views with the same `page` are one page, and so are those without one that have the same URL.
fn open_pages(roster: &[Member]) -> Vec<OpenPage> {
    let mut pages = BTreeMap::<&str, (&Viewed, usize)>::new();
    for (_, record) in roster {
        let views = record.viewing().into_iter().filter_map(|client| client.viewed.as_deref());
        for (name, viewed) in
            BTreeMap::from_iter(views.map(|viewed| (viewed.page.as_deref().unwrap_or(&viewed.url), viewed)))
        {
            pages.entry(name).or_insert((viewed, 0)).1 += 1;
        }
    }
    let mut pages = Vec::from_iter(pages.into_values());
    pages.sort_by_key(|(_, online)| Reverse(*online));
    let page = |(viewed, online): (&Viewed, _)| OpenPage {
        url: viewed.url.to_string(),
        title: viewed.title.clone(),
        page: viewed.page.clone(),
        online,
    };
    pages.into_iter().take(PAGES).map(page).collect()
}

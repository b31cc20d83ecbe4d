//! Who is on a site now.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc, time::Duration};

use actix_web::{get, web::Json};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    api::{
        access::Access,
        extract::Query,
        paging::{List, Paging},
        problem::Result,
        routes::visitors::{PAGES, now_for},
    },
    directory::{Text, UserId},
    history::{Counted, Filter},
    ledger::Resolution,
    presence::{Record, Sight, State, Viewed},
    time::Stamp,
};

const RECENT: Duration = Duration::from_secs(15 * 60);

async fn present(access: &Access) -> Result<Vec<(UserId, Arc<Record>)>> {
    let mut roster = access.node.visitors.engine.store.roster(&access.space.id).await?;
    roster.retain(|(_, record)| record.is_online());
    Ok(roster)
}

#[derive(Serialize, ToSchema)]
struct Now {
    online: usize,
    /// Those that started in the last 15 minutes.
    views_15m: u64,
    peak_today: Peak,
    /// The 100 with the most visitors.
    pages: Vec<OpenPage>,
}

#[derive(Serialize, ToSchema)]
struct Peak {
    count: i64,
    /// When it was first reached. Null if nobody has come.
    at: Option<Stamp>,
}

#[derive(Serialize, ToSchema)]
struct OpenPage {
    url: String,
    title: Option<Text>,
    page: Option<Text>,
    /// How many visitors have it open.
    online: usize,
}

/// Views with the same `page` are one page, and so are those without one that have the same URL.
fn open_pages(roster: &[(UserId, Arc<Record>)]) -> Vec<OpenPage> {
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

/// See a site at a glance
#[utoipa::path(tag = "Visitors", responses((status = OK, body = Now)))]
#[get("/v1/visitors/now")]
pub async fn at_a_glance(access: Access) -> Result<Json<Now>> {
    let (now, place) = (now_for(&access)?, access.node.pools.reports.enter()?);
    let glance = async move || {
        let (node, space, roster) = (&access.node, &access.space, present(&access).await?);
        let (filter, today) = (Filter::all(space.id.clone()), Resolution::Day.around(now, &space.calendar));
        let peak = node
            .history
            .concurrency((&filter, Counted::Visitors), today, (Resolution::Day, &space.calendar), now)
            .await?
            .whole();
        // History is a moment behind.
        let (count, at) =
            if peak.peak < roster.len() as i64 { (roster.len() as i64, Some(now)) } else { (peak.peak, peak.peak_at) };
        Ok(Json(Now {
            online: roster.len(),
            views_15m: node.visitors.sites.views_since(&space.id, now - RECENT).await?,
            peak_today: Peak { count, at: at.map(Stamp) },
            pages: open_pages(&roster),
        }))
    };
    place.run(glance).await?
}

#[derive(Serialize, ToSchema)]
struct Visitor {
    visitor: UserId,
    state: State,
    /// The start of the visit.
    since: Option<Stamp>,
    /// How many views are open. The other fields are of the one that had input last.
    views: usize,
    #[serde(flatten)]
    viewed: Option<Viewed>,
}

/// List who is on a site, and on which page
#[utoipa::path(tag = "Visitors", params(Paging), responses((status = OK, body = List<Visitor>)))]
#[get("/v1/visitors/online")]
pub async fn online_visitors(access: Access, Query(paging): Query<Paging>) -> Result<Json<List<Visitor>>> {
    access.caller.may_administer()?;
    Ok(Json(paging.slice(present(&access).await?, |(visitor, _)| visitor)?.map(|(visitor, record)| {
        let views = record.viewing();
        Visitor {
            visitor,
            state: record.state(Sight::Full),
            since: record.online_since().map(Stamp),
            views: views.len(),
            viewed: views.last().and_then(|client| client.viewed.as_deref().cloned()),
        }
    })))
}

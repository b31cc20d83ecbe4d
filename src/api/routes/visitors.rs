//! Who is on a site, and who was: for its admins.

use std::{cmp::Reverse, collections::BTreeMap, sync::Arc, time::Duration};

use actix_web::{HttpResponse, get, web::Json};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    api::{
        access::Access,
        export::{Formatting, Tabular},
        extract::Query,
        paging::{List, Paging},
        problem::Result,
        range::Between,
    },
    history::{Counted, Filter, PastView, PastVisit, Place, SiteDay},
    ledger::{Step, Totals},
    presence::{EndReason, PeriodId, Record, Seconds, SessionId, Sight, Stamp, State, Text, Time, UserId, Viewed},
};

const RECENT: Duration = Duration::from_secs(15 * 60);
const PAGES: usize = 100;

/// The visitors' own clock, for a caller who may see them.
fn now_for(access: &Access) -> Result<Time> {
    access.caller.may_administer()?;
    Ok(access.node.visitors.engine.clock.now())
}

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
    let (now, place) = (now_for(&access)?, access.node.lanes.reports.enter()?);
    let glance = async move || {
        let (node, space, roster) = (&access.node, &access.space, present(&access).await?);
        let (filter, today) = (Filter::all(space.id.clone()), Step::Day.around(now, &space.calendar));
        let peak = node
            .history
            .concurrency((&filter, Counted::Visitors), today, (Step::Day, &space.calendar), now)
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

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Whose {
    visitor: Option<UserId>,
}

#[derive(Serialize, ToSchema)]
struct Spent {
    /// Time with a view open, until `visitors.unattended_after` has passed without input.
    total_seconds: Seconds,
    /// The part of it within `visitors.idle_after` of input.
    engaged_seconds: Seconds,
}

impl From<Totals> for Spent {
    fn from(totals: Totals) -> Self {
        Self {
            total_seconds: Seconds::from_ms(totals.online_ms()),
            engaged_seconds: Seconds::from_ms(totals.active_ms),
        }
    }
}

#[derive(Serialize, ToSchema)]
struct Visit {
    id: PeriodId,
    visitor: UserId,
    started_at: Stamp,
    ended_at: Option<Stamp>,
    #[serde(flatten)]
    spent: Spent,
    views: usize,
    /// Of its first view.
    #[serde(flatten)]
    entry: Option<Viewed>,
    end_reason: Option<EndReason>,
}

impl Tabular for Visit {
    const NAME: &str = "visits";
    #[rustfmt::skip]
    const FIELDS: &[&str] = &[
        "id", "visitor", "started_at", "ended_at", "total_seconds", "engaged_seconds", "views", "url", "title", "page",
        "referrer", "address", "end_reason",
    ];
}

/// List visits
///
/// `url`, `title`, `page`, `referrer` and `address` are those of a visit's first view.
#[utoipa::path(tag = "Visitors", params(Whose, Between, Paging, Formatting), responses((status = OK, body = List<Visit>)))]
#[get("/v1/visitors/visits")]
pub async fn list_visits(
    access: Access,
    Query(Whose { visitor }): Query<Whose>,
    Query(between): Query<Between>,
    Query(paging): Query<Paging>,
    Query(formatting): Query<Formatting>,
) -> Result<HttpResponse> {
    let (now, filter) = (now_for(&access)?, Filter { user: visitor, ..Filter::all(access.space.id.clone()) });
    let range = between.times(&access.space.calendar, now)?;
    let list = async move |access: &Access, paging: &Paging| {
        let page = paging.page()?;
        let rows = access.node.visitors.sites.visits(&filter, range.clone(), &page, now).await?;
        let list = List::of(rows, &page, |last| Place::new(last.row.started_at, last.row.id));
        Ok(list.map(|PastVisit { visitor, row, totals, views, entry }| Visit {
            id: row.id,
            visitor,
            started_at: Stamp(row.started_at),
            ended_at: row.end.map(|end| Stamp(end.at)),
            spent: totals.into(),
            views,
            entry,
            end_reason: row.end.map(|end| end.reason),
        }))
    };
    formatting.answer(access, paging, list).await
}

#[derive(Serialize, ToSchema)]
struct View {
    id: SessionId,
    visit: Option<PeriodId>,
    visitor: UserId,
    started_at: Stamp,
    ended_at: Option<Stamp>,
    #[serde(flatten)]
    spent: Spent,
    #[serde(flatten)]
    viewed: Option<Viewed>,
    end_reason: Option<EndReason>,
}

impl Tabular for View {
    const NAME: &str = "views";
    #[rustfmt::skip]
    const FIELDS: &[&str] = &[
        "id", "visit", "visitor", "started_at", "ended_at", "total_seconds", "engaged_seconds", "url", "title", "page",
        "referrer", "address", "end_reason",
    ];
}

/// List views
///
/// A view's seconds are its visitor's while it was open. Views overlap, so these do not add up.
#[utoipa::path(tag = "Visitors", params(Whose, Between, Paging, Formatting), responses((status = OK, body = List<View>)))]
#[get("/v1/visitors/views")]
pub async fn list_views(
    access: Access,
    Query(Whose { visitor }): Query<Whose>,
    Query(between): Query<Between>,
    Query(paging): Query<Paging>,
    Query(formatting): Query<Formatting>,
) -> Result<HttpResponse> {
    let (now, filter) = (now_for(&access)?, Filter { user: visitor, ..Filter::all(access.space.id.clone()) });
    let range = between.times(&access.space.calendar, now)?;
    let list = async move |access: &Access, paging: &Paging| {
        let page = paging.page()?;
        let rows = access.node.visitors.sites.views(&filter, range.clone(), &page, now).await?;
        let list = List::of(rows, &page, |last| Place::new(last.row.started_at, last.row.id));
        Ok(list.map(|PastView { visitor, visit, row, totals }| View {
            id: row.id,
            visit,
            visitor,
            started_at: Stamp(row.started_at),
            ended_at: row.end.map(|end| Stamp(end.at)),
            spent: totals.into(),
            viewed: row.client.viewed.as_deref().cloned(),
            end_reason: row.end.map(|end| end.reason),
        }))
    };
    formatting.answer(access, paging, list).await
}

#[derive(Serialize, ToSchema)]
struct Referrer {
    referrer: String,
    visits: i64,
}

/// Rank where visits came from
///
/// The 100 referrers that began the most visits in the range.
#[utoipa::path(tag = "Visitors", params(Between), responses((status = OK, body = List<Referrer>)))]
#[get("/v1/visitors/referrers")]
pub async fn referrers(access: Access, Query(between): Query<Between>) -> Result<Json<List<Referrer>>> {
    let range = between.times(&access.space.calendar, now_for(&access)?)?;
    let (sites, space) = (access.node.visitors.sites.clone(), access.space.id.clone());
    let ranked =
        access.node.lanes.reports.enter()?.run(async move || sites.referrers(&space, range, PAGES).await).await??;
    Ok(Json(List { items: ranked, next: None }.map(|(referrer, visits)| Referrer { referrer, visits })))
}

#[derive(Serialize, ToSchema)]
struct SiteSums {
    /// Only in the daily list.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = Date)]
    date: Option<Date>,
    /// Those that started in the range, as with `visits`.
    views: i64,
    /// Distinct, as are `addresses`.
    visitors: i64,
    addresses: i64,
    visits: i64,
    /// Views that bots asked for. They are in no other figure.
    bots: i64,
    #[serde(flatten)]
    spent: Spent,
    /// `total_seconds` over `visitors`.
    average_seconds: Seconds,
    /// Over the range's days, up to today.
    views_per_day: f64,
    /// The most visitors at once, and when that was first reached.
    peak: i64,
    peak_at: Option<Stamp>,
    /// Whether `visitors` and `addresses` come from sketches, which are within about 2%.
    approximate: bool,
}

impl Tabular for SiteSums {
    const NAME: &str = "visitors";
    #[rustfmt::skip]
    const FIELDS: &[&str] = &[
        "date", "views", "visitors", "addresses", "visits", "bots", "total_seconds", "engaged_seconds",
        "average_seconds", "views_per_day", "peak", "peak_at", "approximate",
    ];
    const SLOW: bool = true;
}

impl SiteSums {
    fn new(date: Option<Date>, SiteDay { traffic, bots, .. }: SiteDay, days: i32) -> Self {
        Self {
            date,
            views: traffic.views,
            visitors: traffic.visitors.count,
            addresses: traffic.addresses.count,
            visits: traffic.visits,
            bots,
            spent: Spent {
                total_seconds: Seconds::from_ms(traffic.total_ms),
                engaged_seconds: Seconds::from_ms(traffic.engaged_ms),
            },
            average_seconds: Seconds::from_ms(traffic.total_ms / traffic.visitors.count.max(1)),
            views_per_day: traffic.views as f64 / f64::from(days.max(1)),
            peak: traffic.peak.peak,
            peak_at: traffic.peak.peak_at.map(Stamp),
            approximate: traffic.visitors.approximate,
        }
    }
}

/// Sum a site's visits
#[utoipa::path(tag = "Visitors", params(Between), responses((status = OK, body = SiteSums)))]
#[get("/v1/visitors/summary")]
pub async fn site_summary(access: Access, Query(between): Query<Between>) -> Result<Json<SiteSums>> {
    let now = now_for(&access)?;
    let dates = between.dates(&access.space.calendar, now)?;
    let days = (access.space.calendar.date_of(now).min(*dates.end()) - *dates.start()).get_days() + 1;
    let place = access.node.lanes.reports.enter()?;
    let Access { node, space, .. } = access;
    let sum = async move || node.visitors.sites.summary(&space, dates, node.settings.visitors.exact_up_to, now).await;
    Ok(Json(SiteSums::new(None, place.run(sum).await??, days)))
}

/// Sum a site's visits by day
///
/// There is a row for each local day on which anyone came.
#[utoipa::path(tag = "Visitors", params(Between, Paging, Formatting), responses((status = OK, body = List<SiteSums>)))]
#[get("/v1/visitors/daily")]
pub async fn site_days(
    access: Access,
    Query(between): Query<Between>,
    Query(paging): Query<Paging>,
    Query(formatting): Query<Formatting>,
) -> Result<HttpResponse> {
    let now = now_for(&access)?;
    let dates = between.dates(&access.space.calendar, now)?;
    let list = async move |access: &Access, paging: &Paging| {
        let days = access.node.visitors.sites.daily(&access.space, dates.clone(), now).await?;
        Ok(paging.slice(days, |(date, _)| date)?.map(|(date, day)| SiteSums::new(Some(date), day, 1)))
    };
    formatting.answer(access, paging, list).await
}

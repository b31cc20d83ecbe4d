//! Visitors under a clock that the tests own: the rules, written to a real database, and read back.

use std::{ops::Range, sync::Arc, time::Duration};

use jiff::{
    civil::{Date, date},
    tz::TimeZone,
};
use sea_orm::{ConnectionTrait, DbBackend, Statement};
use tempfile::TempDir;

use super::{lists::ListOrder, records, store::Sites};
use crate::{
    directory::{Space, SpaceId},
    history::{
        db::{database::History, error::Result},
        query::filter::{Filter, Page},
        write::{archive::Archive, stale_curves::Counted},
    },
    ledger::{Distinct, Entry, Resolution, Traffic},
    presence::{
        Attached, Client, Input, Transport, Viewed,
        tests::{MIDNIGHT, Rig, at, minutes, seconds},
    },
    settings::Settings,
    time::{Calendar, Time},
};

const DAY: Duration = Duration::from_secs(86_400);
const FIRST: Date = date(2026, 3, 2);

struct Shop {
    sites: Sites,
    space: Space,
    _folder: TempDir,
}

impl Shop {
    async fn open() -> Self {
        let folder = TempDir::new().unwrap();
        let url = format!("sqlite:{}", folder.path().join("shop.db").display());
        let history = History::create(&url, TimeZone::UTC).await.unwrap();
        let space = history.create_space(&SpaceId::default()).await.unwrap();
        Self { sites: Sites::new(Arc::new(history)), space, _folder: folder }
    }

    /// Backwards, and then once more: neither may matter.
    async fn write(&self, visitor: &mut Rig) {
        let entries = Vec::from_iter(visitor.changes.drain(..).map(|change| Entry::Change(Arc::new(change))));
        for entry in entries.iter().rev() {
            self.sites.write(std::slice::from_ref(entry)).await.unwrap();
        }
        self.sites.write(&entries).await.unwrap();
    }

    async fn week(&self, exact_up_to: u32, now: Time) -> Traffic {
        self.sites.summary(&self.space, FIRST..=date(2026, 3, 8), exact_up_to, now).await.unwrap().traffic
    }

    async fn peaks(&self, range: Range<Time>, step: Resolution, now: Time) -> Result<Vec<(Time, i64)>> {
        let filter = Filter::all(self.space.id.clone());
        let curve =
            self.sites.history.concurrency((&filter, Counted::Visitors), range, (step, &self.space.calendar), now);
        Ok(curve.await?.0.into_iter().map(|(at, bucket)| (at, bucket.peak)).collect())
    }

    async fn tend(&self, keep: Duration, now: Time) {
        self.sites.history.store_due_curves(now).await.unwrap();
        self.sites.tend(keep, now).await.unwrap();
    }
}

fn visitor(number: u128, now: Time) -> Rig {
    Rig::with(&format!("visitor-{number}"), now, Settings::load(None, []).unwrap().visitor_timings())
}

fn open(visitor: &mut Rig) -> Attached {
    let viewed = Viewed { url: "https://shop.example/".into(), address: Some("office".into()), ..Viewed::default() };
    let client = Arc::new(Client { viewed: Some(Box::new(viewed)), ..Client::new(Transport::Http) });
    let new = Attached::view(crate::presence::SessionId(uuid::Uuid::now_v7()));
    visitor.attach(Transport::Http, |attach| (attach.client, attach.new) = (client, new)).unwrap()
}

/// Beats every 10 s, with input if `reading`.
fn stay(visitor: &mut Rig, view: Attached, lasts: Duration, reading: bool) {
    let (began, until) = (visitor.now, visitor.now + lasts);
    while visitor.now < until {
        visitor.wait(seconds(10));
        let idle = if reading { Duration::ZERO } else { visitor.now.since(began) };
        visitor.tell(Input::Beat { connection: view.connection, idle: Some(idle) });
    }
}

fn visit(visitor: &mut Rig, lasts: Duration, reading: bool) {
    let view = open(visitor);
    stay(visitor, view, lasts, reading);
    visitor.close(view);
    visitor.wait(seconds(10));
}

#[tokio::test]
async fn one_page_read_for_six_minutes_is_one_view_and_one_visit_of_360_seconds() {
    let (shop, mut reader) = (Shop::open().await, visitor(1, at(9, 0)));
    visit(&mut reader, minutes(6), true);
    assert_eq!(reader.changes.len(), 3, "beats changed something");
    shop.write(&mut reader).await;
    let week = shop.week(1000, at(12, 0)).await;
    assert_eq!((week.views, week.visits, week.total_ms, week.engaged_ms), (1, 1, 360_000, 360_000));
}

#[tokio::test]
async fn a_visitors_time_is_the_union_of_their_views() {
    let (shop, mut reader) = (Shop::open().await, visitor(1, at(9, 0)));
    let first = open(&mut reader);
    reader.wait(seconds(10));
    let second = open(&mut reader);
    reader.wait(seconds(10));
    reader.close(first);
    reader.wait(seconds(10));
    reader.close(second);
    reader.wait(seconds(5));
    visit(&mut reader, seconds(20), true);
    shop.write(&mut reader).await;
    let (filter, page) = (Filter::all(shop.space.id.clone()), Page { after: None, limit: 10 });
    let [whole] = &shop.sites.visits(&filter, MIDNIGHT..at(24, 0), &page, ListOrder::Asc, at(12, 0)).await.unwrap()[..]
    else {
        panic!()
    };
    assert_eq!((whole.views, whole.totals.online_ms()), (3, 50_000));
    assert_eq!(shop.week(1000, at(12, 0)).await.total_ms, 50_000);
}

#[tokio::test]
async fn a_tab_left_hidden_overnight_stops_at_unattended_after() {
    let (shop, mut sleeper) = (Shop::open().await, visitor(1, at(22, 0)));
    visit(&mut sleeper, minutes(600), false);
    shop.write(&mut sleeper).await;
    let week = shop.week(1000, at(40, 0)).await;
    assert_eq!((week.visits, week.total_ms, week.engaged_ms), (1, 1_800_000, 60_000));
}

#[tokio::test]
async fn one_visitor_on_each_of_seven_days_is_one_for_the_week_before_and_after_the_visits_expire() {
    let (shop, mut regular) = (Shop::open().await, visitor(1, MIDNIGHT));
    for day in 0..7 {
        regular.wait_until(at(9, 0) + DAY * day);
        visit(&mut regular, minutes(1), true);
    }
    shop.write(&mut regular).await;
    let seen = |week: Traffic| {
        (week.visits, week.visitors.count, week.addresses.count, week.total_ms, week.visitors.approximate)
    };
    let (soon, later) = (MIDNIGHT + DAY * 8, MIDNIGHT + DAY * 100);
    assert_eq!(seen(shop.week(1000, soon).await), (7, 1, 1, 420_000, false));
    shop.tend(DAY * 90, soon).await;
    assert_eq!(seen(shop.week(1000, soon).await), (7, 1, 1, 420_000, false));
    assert_eq!(seen(shop.week(6, soon).await), (7, 1, 1, 420_000, true));

    shop.tend(DAY * 90, later).await;
    assert_eq!(seen(shop.week(1000, later).await), (7, 1, 1, 420_000, true));
    let (filter, page) = (Filter::all(shop.space.id.clone()), Page { after: None, limit: 10 });
    assert!(shop.sites.visits(&filter, MIDNIGHT..later, &page, ListOrder::Asc, later).await.unwrap().is_empty());
    assert_eq!(shop.sites.views_since(&shop.space.id, MIDNIGHT).await.unwrap(), 0);
    assert!(shop.sites.find(&[regular.key]).await.unwrap().is_empty());

    // The curve outlives the visits, in ever longer buckets.
    assert_eq!(shop.peaks(MIDNIGHT..at(24, 0), Resolution::Hour, later).await.unwrap(), [(at(9, 0), 1)]);
    assert!(
        shop.peaks(MIDNIGHT..at(24, 0), Resolution::Minute, later).await.unwrap_err().to_string().contains("step=1h")
    );
    let years_on = MIDNIGHT + DAY * 800;
    shop.tend(DAY * 90, years_on).await;
    assert_eq!(
        shop.peaks(MIDNIGHT..at(48, 0), Resolution::Day, years_on).await.unwrap(),
        [(MIDNIGHT, 1), (at(24, 0), 1)]
    );
    assert!(shop.peaks(MIDNIGHT..at(24, 0), Resolution::Hour, years_on).await.is_err());
}

#[tokio::test]
async fn a_hundred_who_stay_across_midnight_are_the_new_days_peak() {
    let shop = Shop::open().await;
    for number in 0..100 {
        let mut owl = visitor(number, at(23, 59));
        let view = open(&mut owl);
        stay(&mut owl, view, minutes(2), true);
        assert!(owl.record.is_online());
        shop.write(&mut owl).await;
    }
    let now = at(24, 1);
    let [_, (_, new_day)] = &shop.sites.daily(&shop.space, FIRST..=date(2026, 3, 3), now).await.unwrap()[..] else {
        panic!()
    };
    let Traffic { visits, visitors, peak, total_ms, .. } = &new_day.traffic;
    assert_eq!(
        (*visits, visitors.count, peak.peak, peak.peak_at, *total_ms),
        (0, 100, 100, Some(at(24, 0)), 6_000_000)
    );
    assert_eq!(shop.peaks(at(24, 0)..at(48, 0), Resolution::Day, now).await.unwrap(), [(at(24, 0), 100)]);
}

#[tokio::test]
async fn an_end_that_arrives_days_late_corrects_what_was_stored() {
    let (shop, mut lost) = (Shop::open().await, visitor(1, at(23, 0)));
    let (view, later) = (open(&mut lost), MIDNIGHT + DAY * 4);
    shop.write(&mut lost).await;
    shop.tend(DAY * 90, later).await;
    assert_eq!(shop.peaks(MIDNIGHT..later, Resolution::Day, later).await.unwrap().len(), 4);

    stay(&mut lost, view, seconds(30), true);
    lost.wait(minutes(5));
    shop.write(&mut lost).await;
    for _ in ["stale", "stored"] {
        assert_eq!(shop.peaks(MIDNIGHT..later, Resolution::Minute, later).await.unwrap(), [(at(23, 0), 1)]);
        assert_eq!(shop.week(1000, later).await.total_ms, 30_000);
        shop.tend(DAY * 90, later).await;
    }
}

#[tokio::test]
async fn a_new_zone_moves_visits_to_its_own_days() {
    let (mut shop, mut late) = (Shop::open().await, visitor(1, at(23, 0)));
    visit(&mut late, minutes(1), true);
    shop.write(&mut late).await;
    let now = MIDNIGHT + DAY * 5;
    shop.tend(DAY * 90, now).await;
    shop.space = shop.sites.history.set_zone(&shop.space.id, &Calendar::named("Asia/Kolkata").unwrap()).await.unwrap();
    let days = shop.sites.daily(&shop.space, FIRST..=date(2026, 3, 8), now).await.unwrap();
    assert_eq!(Vec::from_iter(days.iter().map(|(date, day)| (date.day(), day.traffic.views))), [(3, 1)]);
}

#[tokio::test]
async fn a_new_zone_neither_loses_nor_doubles_time_at_the_seal() {
    let (mut shop, mut owl) = (Shop::open().await, visitor(1, at(23, 59)));
    visit(&mut owl, minutes(3), true);
    shop.write(&mut owl).await;
    let now = at(24, 30) + DAY * 90;
    shop.tend(DAY * 90, now).await;
    for zone in ["America/New_York", "Asia/Kolkata", "UTC"] {
        shop.space = shop.sites.history.set_zone(&shop.space.id, &Calendar::named(zone).unwrap()).await.unwrap();
        let week = shop.week(1000, now).await;
        assert_eq!((week.visits, week.total_ms), (1, 180_000), "{zone}");
    }
}

#[test]
fn merged_sketches_are_near_the_truth_and_survive_storage() {
    let day = |numbers: Range<u32>| {
        let names = Vec::from_iter(numbers.map(|number| number.to_string()));
        let traffic = Traffic { visitors: Distinct::of(names.iter().map(String::as_str)), ..Traffic::default() };
        serde_json::from_str::<Traffic>(&serde_json::to_string(&traffic).unwrap()).unwrap()
    };
    let mut both = day(0..30_000);
    both.merge(&day(20_000..50_000));
    assert!(both.visitors.approximate && (48_000..52_000).contains(&both.visitors.count), "{}", both.visitors.count);
}

/// Sketches are kept for ever, so a new one must still fill the same registers as one that release 0.1 stored.
#[test]
fn a_stored_sketch_opens_and_agrees_with_a_new_one() {
    let stored: Distinct = serde_json::from_str(r#"{"count":3,"sketch":"PQABgQYB/Q4C"}"#).unwrap();
    assert_eq!(stored, Distinct::of(["ada", "bob", "cy"]));
    let mut both = Traffic { visitors: stored, ..Traffic::default() };
    both.merge(&Traffic { visitors: Distinct::of(["cy", "di"]), ..Traffic::default() });
    assert_eq!(both.visitors.count, 4);
}

#[tokio::test]
async fn a_visitors_record_comes_back_with_its_pages() {
    let (shop, mut reader) = (Shop::open().await, visitor(1, at(9, 0)));
    visit(&mut reader, minutes(1), true);
    let (left, _stays) = (open(&mut reader), open(&mut reader));
    shop.write(&mut reader).await;
    reader.wait(seconds(5));
    // This change has no rows.
    reader.close(left);
    shop.write(&mut reader).await;
    let [(_, restored)] = &shop.sites.wakeful(reader.now).await.unwrap()[..] else { panic!("not one record") };
    assert_eq!(
        (restored.without_pages(), restored.viewing()),
        (reader.record.without_pages(), reader.record.viewing())
    );

    reader.wait(minutes(5));
    shop.write(&mut reader).await;
    assert!(shop.sites.wakeful(reader.now).await.unwrap().is_empty());
}

#[test]
fn a_packed_record_stays_readable() {
    let stored = rollcall_entity::visit::Model {
        id: "01a2c444-9304-7296-bcbf-662763169165".into(),
        space: "default".into(),
        visitor: "ann".into(),
        started_at: at(9, 0).0,
        ended_at: rollcall_entity::OPEN,
        end_reason: None,
        version: 0,
        marks: String::new(),
        record: Some(
            concat!(
                "G8KZKrUCbgZ6BtNRysjPSSmOhwasVVpiTjGuXAdKYbmIVFSWCirCoE5BKqigjh0B+TMltQwc5hClIzu3Itdd4EQEirHEElB0",
                "xYJycg4w3wENA1egMD8D+UjWQURx5vjUiuSc0pRUuHZ6lwA6SvnA/J2TD8pusFxSkp+bVFySn5cK9iZ6NYzQbgosQAA",
            )
            .into(),
        ),
    };
    let mut ann = visitor(1, at(9, 0));
    let client = Arc::new(Client { viewed: Some(Box::default()), ..Client::new(Transport::Http) });
    let new = Attached::view(stored.id.parse().unwrap());
    ann.attach(Transport::Http, |attach| (attach.client, attach.new) = (client, new)).unwrap();
    assert_eq!(Vec::from_iter(records::newest([&stored]).values()), [&*ann.record]);
}

/// The worst ordinary case: every view is a new visitor's, and so needs a visit too.
#[tokio::test]
async fn an_ordinary_view_takes_under_a_kilobyte() {
    const VIEWS: u64 = 1000;
    let (shop, timings) = (Shop::open().await, Settings::load(None, []).unwrap().visitor_timings());
    let used = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let bytes = async || {
        let row = shop.sites.history.reader.query_one_raw(Statement::from_string(DbBackend::Sqlite, used)).await;
        row.unwrap().unwrap().try_get_by_index::<i64>(0).unwrap().cast_unsigned()
    };
    let page = Viewed {
        url: "https://shop.example/products/walking-boots-42".into(),
        title: Some("Walking boots, waterproof | The outdoor shop".into()),
        page: None,
        referrer: Some("https://www.search.example/".into()),
        address: Some("tQYaswy-kIoeDrTr".into()),
    };
    let client = Arc::new(Client { viewed: Some(Box::new(page)), ..Client::new(Transport::Http) });
    let (empty, mut arrivals, mut departures) = (bytes().await, Vec::new(), Vec::new());
    for number in 0..VIEWS {
        let id = format!("{:032x}", u128::from(number).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835));
        let mut reader = Rig::with(&id, at(9, 0) + Duration::from_millis(number * 17), timings.clone());
        let new = Attached::view(crate::presence::SessionId(uuid::Uuid::from_u128(number.into())));
        let view =
            reader.attach(Transport::Http, |attach| (attach.client, attach.new) = (client.clone(), new)).unwrap();
        arrivals.extend(reader.changes.drain(..).map(|change| Entry::Change(Arc::new(change))));
        reader.wait(Duration::from_millis(20_000 + number * 13));
        reader.close(view);
        reader.wait(seconds(10));
        departures.extend(reader.changes.drain(..).map(|change| Entry::Change(Arc::new(change))));
    }
    for entries in [arrivals, departures] {
        shop.sites.write(&entries).await.unwrap();
        let each = (bytes().await - empty) / VIEWS;
        assert!(each < 1000, "{each} bytes");
    }
}

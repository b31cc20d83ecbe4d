//! The real writer, against a computation that has each user's whole history in memory.

use std::{collections::BTreeMap, sync::Arc};

use jiff::tz::TimeZone;
use rand::RngExt;

use super::workload::Workload;
use crate::{
    directory::{Key, Space},
    history::{
        db::{
            database::History,
            error::{Error, Result},
        },
        feed::{cursor::Cursor, table::FeedFilter},
        write::{archive::Archive, timelines},
    },
    ledger::{Entry, Timeline, WritePlan},
    presence::{Change, Record},
    test_services::database::Database,
    time::Time,
};

/// `ROLLCALL_WRITER_SEEDS=100 cargo test full_recomputation` runs more.
const SEEDS: u64 = 1;

/// What the database should hold.
#[derive(Default)]
struct Expected(BTreeMap<Key, (Timeline, Arc<Record>)>);

impl Expected {
    fn write(&mut self, entries: &[Entry]) {
        for plan in WritePlan::of(entries).users {
            let (timeline, latest) = self.0.entry(plan.key.clone()).or_default();
            if plan.supersedes(latest.version) {
                *latest = plan.record().clone();
            }
            if plan.extent().is_some() {
                plan.edit_rows(timeline, latest);
            }
        }
    }

    async fn check(&self, history: &History, spaces: &[Space]) -> Result<()> {
        for space in spaces {
            let users = || self.0.iter().filter(|(key, _)| key.space == space.id);
            let extents = users().map(|(key, _)| (key.user.clone(), Time(0)..Time::NEVER)).collect();
            let stored = timelines::load(&history.reader, space, &extents).await?;
            for (key, (timeline, _)) in users() {
                let (stored, mut expected) = (&stored[&key.user].stored, timeline.clone());
                expected.sum_days(space);
                assert_eq!(stored.periods, expected.periods, "{key:?}");
                assert_eq!(stored.spans, expected.spans, "{key:?}");
                assert_eq!(stored.sessions, expected.sessions, "{key:?}");
                assert_eq!(stored.days, expected.days, "{key:?}");
            }
            // This checks the months too.
            history.verify(&space.id, false, Time(0), |difference| panic!("{difference}")).await?;
        }
        Ok(())
    }
}

fn entries(changes: &[Arc<Change>]) -> Vec<Entry> {
    changes.iter().cloned().map(Entry::Change).collect()
}

/// Batches of every size, from one change to several for each user.
fn batches(changes: &[Arc<Change>], workload: &mut Workload) -> Vec<Vec<Entry>> {
    let mut rest = changes;
    let next = || {
        let size = workload.random.random_range(1..50).min(rest.len());
        rest.split_off(..size).filter(|batch| !batch.is_empty()).map(entries)
    };
    std::iter::from_fn(next).collect()
}

async fn create_spaces(history: &History, workload: &Workload) -> Result<()> {
    for wanted in &workload.spaces {
        history.set_zone(&wanted.id, &wanted.calendar).await?;
    }
    Ok(())
}

async fn one_writer(rollbacks: bool, arrivals: impl Fn(&mut Workload) -> Vec<Arc<Change>>) -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let history = History::create(&format!("sqlite:{}/db", folder.path().display()), TimeZone::UTC).await?;
    for seed in 0..std::env::var("ROLLCALL_WRITER_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap()) {
        let (mut workload, mut expected) = (Workload::new(seed, rollbacks), Expected::default());
        create_spaces(&history, &workload).await?;
        for batch in batches(&arrivals(&mut workload), &mut workload) {
            history.write(&batch).await?;
            expected.write(&batch);
        }
        expected.check(&history, &workload.spaces).await?;
    }
    Ok(())
}

#[actix::test]
async fn changes_in_order_give_the_full_recomputation() -> Result<()> {
    one_writer(false, |workload| workload.changes.clone()).await
}

#[actix::test]
async fn repeated_and_reordered_changes_give_the_full_recomputation() -> Result<()> {
    one_writer(false, Workload::jumbled).await
}

#[actix::test]
async fn lost_and_rolled_back_changes_give_the_full_recomputation() -> Result<()> {
    one_writer(true, |workload| workload.jumbled().into_iter().filter(|_| workload.random.random_bool(0.8)).collect())
        .await
}

/// Two nodes each write every change, in orders of their own.
async fn two_writers(database: Database) -> Result<()> {
    let (url, mut workload, mut expected) = (database.fresh_url(), Workload::new(2, false), Expected::default());
    let nodes = [History::create(&url, TimeZone::UTC).await?, History::open(&url, TimeZone::UTC).await?];
    create_spaces(&nodes[0], &workload).await?;
    let write_all = async |node: &History, batches: Vec<Vec<Entry>>| {
        for batch in batches {
            // On a busy machine a write can time out. The queue would then offer it again.
            for tries_left in (0..5).rev() {
                match node.write(&batch).await {
                    Err(Error::Busy | Error::Away(_)) if tries_left > 0 => {}
                    written => {
                        written?;
                        break;
                    }
                }
            }
        }
        Result::<_>::Ok(())
    };
    let [first, second] = [(); 2].map(|()| batches(&workload.jumbled(), &mut workload));
    tokio::try_join!(write_all(&nodes[0], first), write_all(&nodes[1], second))?;

    expected.write(&entries(&workload.changes));
    expected.check(&nodes[0], &workload.spaces).await?;
    let events: usize = workload.changes.iter().map(|change| change.events.len()).sum();
    assert_eq!(nodes[1].events(&FeedFilter::default(), Cursor(0), 2 * events).await?.events.len(), events);
    Ok(())
}

#[actix::test]
async fn two_writers_at_once_give_the_full_recomputation_on_postgres() -> Result<()> {
    let Some(database) = Database::postgres() else { return Ok(()) };
    two_writers(database).await
}

#[actix::test]
async fn two_writers_at_once_give_the_full_recomputation_on_mariadb() -> Result<()> {
    let Some(database) = Database::mariadb() else { return Ok(()) };
    two_writers(database).await
}

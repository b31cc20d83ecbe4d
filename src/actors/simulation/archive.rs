//! A stand-in for the database: the real ledger, kept in memory. It can be away, and every fifth write is done but
//! reported as failed, so that its entries come again.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use crate::{
    directory::{Key, SpaceId, UserId},
    history::{Archive, Error, Result, StoredUser},
    ledger::{Entry, Timeline},
    presence::{End, NodeId, OpenPeriod, PeriodId, Record, tests::open_in},
    time::Time,
};

#[derive(Default)]
pub struct Books(pub Mutex<Pages>);

#[derive(Default)]
pub struct Pages {
    pub timelines: BTreeMap<Key, Timeline>,
    pub records: BTreeMap<Key, Record>,
    nodes: BTreeMap<NodeId, Time>,
    away_until: Option<Instant>,
    writes: u64,
}

impl Pages {
    pub fn open_periods(&self) -> BTreeMap<Key, OpenPeriod> {
        self.timelines.iter().filter_map(|(key, timeline)| Some((key.clone(), open_in(timeline)?))).collect()
    }
}

impl Books {
    pub fn stay_away(&self, time: Duration) {
        self.0.lock().away_until = Some(Instant::now() + time);
    }

    async fn open(&self) -> Result<MutexGuard<'_, Pages>> {
        tokio::time::sleep(Duration::from_millis(2)).await;
        let pages = self.0.lock();
        if pages.away_until > Some(Instant::now()) { Err(Error::Away("it is stopped".into())) } else { Ok(pages) }
    }
}

#[async_trait]
impl Archive for Books {
    async fn write(&self, entries: &[Entry]) -> Result<()> {
        let mut pages = self.open().await?;
        for entry in entries {
            match entry {
                Entry::Alive { node, at } => _ = pages.nodes.insert(*node, *at),
                Entry::Change(change) => {
                    let Pages { records, timelines, .. } = &mut *pages;
                    let latest = records.entry(change.key.clone()).or_default();
                    if latest.version < change.record.version {
                        *latest = Record::clone(&change.record);
                    }
                    if change.rows_since().is_some() {
                        let timeline = timelines.entry(change.key.clone()).or_default();
                        timeline.record(change);
                        timeline.close_before(latest);
                        timeline.tile();
                    }
                }
            }
        }
        pages.writes += 1;
        if pages.writes.is_multiple_of(5) { Err(Error::Away("the reply was lost".into())) } else { Ok(()) }
    }

    async fn find(&self, space: &SpaceId, users: &[UserId]) -> Result<BTreeMap<UserId, StoredUser>> {
        let pages = self.open().await?;
        let wanted = pages.records.iter().filter(|(key, _)| key.space == *space && users.contains(&key.user));
        Ok(wanted
            .map(|(key, record)| {
                (key.user.clone(), StoredUser { record: Some(record.clone()), ..StoredUser::default() })
            })
            .collect())
    }

    async fn wakeful(&self, since: Time) -> Result<Vec<(Key, Record)>> {
        let records = self.open().await?.records.clone().into_iter();
        Ok(records.filter(|(_, record)| !record.is_dormant() || record.changed_at >= since).collect())
    }

    async fn open_periods(&self) -> Result<BTreeMap<Key, OpenPeriod>> {
        Ok(self.open().await?.open_periods())
    }

    async fn ends(&self, periods: &[PeriodId]) -> Result<BTreeMap<PeriodId, End>> {
        let pages = self.open().await?;
        let end = |id| pages.timelines.values().find_map(|timeline| timeline.periods.get(id)?.row.end);
        Ok(periods.iter().filter_map(|id| Some((*id, end(id)?))).collect())
    }

    async fn signs_of_life(&self) -> Result<BTreeMap<NodeId, Time>> {
        Ok(self.open().await?.nodes.clone())
    }
}

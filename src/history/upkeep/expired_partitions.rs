//! Archives and drops the partitions of sessions, periods and spans in which every row has expired.

use std::collections::BTreeMap;

use rollcall_entity::period;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use super::{archive_files::ArchiveFiles, expired_rows::Expired};
use crate::{
    directory::SpaceId,
    history::{
        clickhouse::log::{self, Purge, Work},
        db::{database::History, error::Result, sql::in_any_space},
        directory::spaces::stored_space,
        partitions::{
            layout::{PERIODS, Partition, SESSIONS, SPANS},
            removal::Census,
        },
    },
    time::Time,
};

/// For each space, the time before which its rows have expired. In a space that is not listed, none has.
pub type Cutoffs = BTreeMap<SpaceId, Time>;

pub struct PartitionExpiry<'a> {
    pub history: &'a History,
    pub archive: &'a mut Option<ArchiveFiles>,
    /// The number of rows removed from each space.
    pub removed: &'a mut BTreeMap<SpaceId, usize>,
}

impl PartitionExpiry<'_> {
    /// Looks at the partitions that lie wholly before `before`.
    pub async fn drop_sessions(&mut self, before: Time, cutoffs: &Cutoffs) -> Result<()> {
        for partition in self.history.partitions_before(SESSIONS, before).await? {
            let census = self.history.census(&[partition]).await?;
            if !self.has_expired(&census, cutoffs, Expired::Sessions).await? {
                continue;
            }
            for space in census.spaces.keys() {
                let transaction = self.history.begin_write().await?;
                log::append(&*transaction, space, Work::Purge(Purge::SessionsBefore(cutoffs[space]))).await?;
                transaction.commit().await?;
            }
            self.archive_and_drop(&census).await?;
        }
        Ok(())
    }

    /// Periods are partitioned by their ends, and spans by their starts. So the partitions of both are dropped together
    /// up to a boundary, once the periods that cross it have been deleted with their spans.
    pub async fn drop_periods(&mut self, before: Time, cutoffs: &Cutoffs) -> Result<()> {
        let mut old = self.history.partitions_before(PERIODS, before).await?;
        old.extend(self.history.partitions_before(SPANS, before).await?);
        let all = self.history.partitions_of(&[PERIODS, SPANS]).await?;
        let mut boundaries = Vec::from_iter(old.iter().map(|partition| partition.keys.end() + 1));
        boundaries.retain(|at| !all.iter().any(|Partition { keys, .. }| keys.start() < at && at <= keys.end()));
        boundaries.sort_unstable();
        boundaries.dedup();
        for boundary in boundaries {
            for space in self.spaces_with_periods_across(boundary).await? {
                let Some(&before) = cutoffs.get(&space) else { continue };
                let expired = Expired::Periods { before, across: Some(Time(boundary)) };
                let rows = self.history.delete_expired(&space, expired, self.archive).await?;
                *self.removed.entry(space).or_default() += rows;
            }
            let group = Vec::from_iter(old.extract_if(.., |partition| *partition.keys.end() < boundary));
            let census = self.history.census(&group).await?;
            // A period that crosses the boundary only after the census changes its rows, and so prevents the drop.
            let dropped = self.spaces_with_periods_across(boundary).await?.is_empty()
                && self.has_expired(&census, cutoffs, |before| Expired::Periods { before, across: None }).await?
                && self.archive_and_drop(&census).await?;
            if !dropped {
                // Later periods may have spans in these partitions.
                break;
            }
        }
        Ok(())
    }

    async fn spaces_with_periods_across(&self, boundary: i64) -> Result<Vec<SpaceId>> {
        let across = period::Entity::find()
            .filter(in_any_space(period::Column::Space))
            .filter(period::Column::StartedAt.lt(boundary))
            .filter(period::Column::EndedAt.gte(boundary));
        let spaces = across.select_only().column(period::Column::Space).distinct().into_tuple::<String>();
        Ok(spaces.all(&self.history.reader).await?.iter().map(|space| SpaceId::stored(space)).collect())
    }

    async fn has_expired(&self, census: &Census, cutoffs: &Cutoffs, kind: fn(Time) -> Expired) -> Result<bool> {
        for (id, held) in &census.spaces {
            let Some(&before) = cutoffs.get(id).filter(|before| held.last_key < before.0) else { return Ok(false) };
            if !stored_space(&self.history.reader, id).await?.is_some_and(|space| kind(before).is_sealed_in(&space)) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Returns whether the partitions were dropped.
    async fn archive_and_drop(&mut self, census: &Census) -> Result<bool> {
        if let Some(archive) = self.archive {
            self.history.read_partitions(census, |table, rows| archive.append(table, rows)).await?;
            archive.sync()?;
        }
        let Some(transaction) = self.history.begin_drop(census).await else {
            self.archive.iter_mut().for_each(ArchiveFiles::take_back);
            return Ok(false);
        };
        self.archive.iter_mut().for_each(ArchiveFiles::keep);
        transaction.commit().await?;
        for (space, held) in &census.spaces {
            *self.removed.entry(space.clone()).or_default() += held.rows;
        }
        Ok(true)
    }
}

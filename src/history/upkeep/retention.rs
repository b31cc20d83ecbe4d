//! Removes old sessions, assignments, shifts, periods, spans and days.
//!
//! Daily totals are normally recomputed from spans. So before a day's spans are deleted, the day is *sealed*: the space
//! records that its totals are final. A period is deleted together with its spans.
//!
//! A partition holds the rows of all spaces, so a run first seals them all. It then drops the partitions in which every
//! row has expired, and deletes the remaining expired rows in batches.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, path::Path, time::Duration};

use rollcall_entity::{correction, day, period, space};
use sea_orm::{ColumnTrait, Condition, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect};

use super::{
    archive_files::ArchiveFiles,
    expired_partitions::{Cutoffs, PartitionExpiry},
    expired_rows::Expired,
};
use crate::{
    directory::{Space, SpaceId, SpaceRetention},
    history::{
        corrections,
        db::{
            database::History,
            error::Result,
            sql::upsert,
            values::{date_number, from_json},
        },
        directory::spaces::{space_model, stored_space},
        jobs,
        query::{filter::Filter, open::open_spans},
        write::stale_curves::Counted,
    },
    time::Time,
};

/// How long each kind of row is kept; `None` is for ever. Assignments are kept as long as sessions, and shifts as
/// long as spans.
#[derive(Clone, Copy, Debug)]
struct Keep {
    sessions: Duration,
    spans: Option<Duration>,
    days: Option<Duration>,
}

impl Keep {
    /// `None` if everything is kept for ever.
    ///
    /// Sessions are kept no longer than spans, because a session's totals are computed from spans. Spans are kept no
    /// longer than days, because deleted days would be recomputed from them.
    fn of(SpaceRetention { sessions, spans, days }: SpaceRetention) -> Option<Self> {
        let spans = spans.into_iter().chain(days).min();
        Some(Self { sessions: sessions.into_iter().chain(spans).min()?, spans, days })
    }
}

impl History {
    /// Removes expired rows, and returns how many in each space. `usual` applies where a space sets nothing. If `archive`
    /// names a folder, the rows are saved there first. If two nodes did this at once, a row might be saved by both.
    pub async fn expire(
        &self,
        usual: SpaceRetention,
        archive: Option<&Path>,
        now: Time,
    ) -> Result<BTreeMap<SpaceId, usize>> {
        let (mut sessions, mut periods, mut days) = (Cutoffs::new(), Cutoffs::new(), BTreeMap::new());
        let keeps = self.keeps(usual).await?;
        for (id, keep) in keeps.clone() {
            let Some(space) = self.seal(&id, keep, now).await? else { continue };
            let date = |kept| Ord::min(space.earliest_date(now - kept), space.sealed_before);
            self.seal_curves(&id, Counted::Sessions, space.sessions_since, now).await?;
            sessions.insert(id.clone(), space.sessions_since);
            if let Some(kept) = keep.spans {
                let before = Ord::min(space.times_of(&(date(kept)..=date(kept))).start, space.sealed_at.earliest());
                self.seal_curves(&id, Counted::Users, before, now).await?;
                self.expire_imported_rows(&id, before).await?;
                periods.insert(id.clone(), before);
            }
            if let Some(kept) = keep.days {
                self.expire_corrections(&id, space.start_of_stored(date(kept).first_of_month()).earliest()).await?;
            }
            days.extend(keep.days.map(|kept| (id, date(kept).first_of_month())));
        }

        let (mut archive, mut removed) = (archive.map(ArchiveFiles::new), BTreeMap::new());
        let mut partitions = PartitionExpiry { history: self, archive: &mut archive, removed: &mut removed };
        if let Some(kept) = keeps.iter().map(|(_, keep)| keep.sessions).min() {
            partitions.drop_sessions(now - kept, &sessions).await?;
        }
        if let Some(kept) = keeps.iter().filter_map(|(_, keep)| keep.spans).min() {
            partitions.drop_periods(now - kept, &periods).await?;
        }

        let shifts = keeps.iter().filter_map(|(space, keep)| Some((space.clone(), Expired::Shifts(now - keep.spans?))));
        let shifts = Vec::from_iter(shifts);
        let assignments = keeps.into_iter().map(|(space, keep)| (space, Expired::Assignments(now - keep.sessions)));
        let sessions = sessions.into_iter().map(|(space, before)| (space, Expired::Sessions(before)));
        let periods = periods.into_iter().map(|(space, before)| (space, Expired::Periods { before, across: None }));
        let days = days.into_iter().map(|(space, before)| (space, Expired::Days(before)));
        for (space, expired) in sessions.chain(periods).chain(days).chain(assignments).chain(shifts) {
            *removed.entry(space.clone()).or_default() += self.delete_expired(&space, expired, &mut archive).await?;
        }
        removed.retain(|_, rows| *rows > 0);
        Ok(removed)
    }

    pub async fn expires_anything(&self, usual: SpaceRetention) -> Result<bool> {
        Ok(!self.keeps(usual).await?.is_empty())
    }

    /// The spaces in which anything expires.
    async fn keeps(&self, usual: SpaceRetention) -> Result<Vec<(SpaceId, Keep)>> {
        let own = Keep::of(usual).is_none().then(|| space::Column::Retention.is_not_null());
        let spaces = space::Entity::find().select_only().columns([space::Column::Id, space::Column::Retention]);
        let spaces = spaces.filter(Condition::all().add_option(own)).order_by_asc(space::Column::Id);
        let mut keeps = Vec::new();
        for (id, own) in spaces.into_tuple::<(String, Option<String>)>().all(&self.reader).await? {
            let own: SpaceRetention = own.as_deref().map(from_json).transpose()?.unwrap_or_default();
            keeps.extend(Keep::of(own.or(usual)).map(|keep| (SpaceId::stored(&id), keep)));
        }
        Ok(keeps)
    }

    /// Records in the space's row the cutoffs before which rows will be deleted, and returns the updated space. Returns
    /// `None` if nothing is old enough. A cutoff moves only if there are rows before it, because sealed days refuse
    /// imports, and a new space must still be able to import its past.
    async fn seal(&self, id: &SpaceId, keep: Keep, now: Time) -> Result<Option<Space>> {
        let Some(space) = stored_space(&self.reader, id).await? else { return Ok(None) };
        if !self.has_rows_before(&space, now - keep.sessions).await? {
            return Ok(None);
        }
        let spans = match keep.spans {
            Some(kept) if self.has_rows_before(&space, now - kept).await? => Some(kept),
            _ => None,
        };
        let transaction = self.begin_write().await?;
        let Some(mut space) = stored_space(&*transaction, id).await? else { return Ok(None) };
        // A pending import or change of zone has yet to write to days that are not sealed.
        if !jobs::table::in_space(&*transaction, id).await?.is_empty() {
            return Ok(None);
        }
        // The daily totals do not include open spans yet, so no cutoff may pass the start of one.
        let open = open_spans(&*transaction, &Filter::all(id.clone()), None).await?;
        let date = |kept| space.earliest_date(open.values().map(|span| span.started_at).fold(now - kept, Ord::min));
        let (sessions_before, spans_before) = (date(keep.sessions), spans.map(date));
        space.sessions_since = Ord::max(space.sessions_since, space.calendar.start_of(sessions_before));
        if let Some(before) = spans_before.filter(|before| *before > space.sealed_before) {
            (space.sealed_before, space.sealed_at) = (before, space.sealed_at.or_later(&space.start_of_stored(before)));
        }
        upsert::<space::Entity>(&*transaction, vec![space_model(&space)]).await?;
        transaction.commit().await?;
        Ok(Some(space))
    }

    /// Deletes the corrections that ended before `before`, in short transactions.
    async fn expire_corrections(&self, space: &SpaceId, before: Time) -> Result<()> {
        let old = correction::Column::StartedAt.lt(before.0).and(correction::Column::EndedAt.lte(before.0));
        loop {
            let transaction = self.begin_unsynced_write().await?;
            if corrections::table::delete_some(&*transaction, space, old.clone().into()).await? == 0 {
                return Ok(());
            }
            transaction.commit().await?;
        }
    }

    /// Whether any day before that of `time` has history.
    async fn has_rows_before(&self, space: &Space, time: Time) -> Result<bool> {
        let (id, date) = (&*space.id, space.calendar.date_of(time));
        let days = day::Column::Space.eq(id).and(day::Column::Date.lt(date_number(date)));
        // A period of zero length creates no row in `days`.
        let periods = period::Column::Space.eq(id).and(period::Column::EndedAt.lt(space.calendar.start_of(date).0));
        Ok(day::Entity::find().filter(days).one(&self.reader).await?.is_some()
            || period::Entity::find().filter(periods).one(&self.reader).await?.is_some())
    }
}

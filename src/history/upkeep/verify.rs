//! Recomputes what is derived from spans, to check it and to repair it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    time::Duration,
};

use rollcall_entity::assignment;
use sea_orm::ConnectionTrait;

use super::rebuild::{USERS_AT_ONCE, users_after, whole_histories};
use crate::{
    directory::{Key, SpaceId, UserId},
    history::{
        assignments::write::{end_strays, stray_assignments},
        clickhouse::log::{self, DayId, Work},
        db::{
            database::{History, WriteTransaction},
            error::Result,
            sql::upsert,
        },
        directory::{spaces::stored_space, user_rows},
        jobs,
        write::{
            months::{self, Months},
            timelines,
        },
    },
    ledger::{self, Day, DayKey, Draft, Month, differences},
    time::{Stamp, Time},
};

/// With several nodes, a period's end can be written a while before its spans. So a period that ended less than this
/// long ago is not yet expected to have any.
const SETTLES_IN: Duration = Duration::from_secs(3600);

/// Something stored that is not what it should be.
#[derive(Debug)]
pub struct Difference {
    pub key: Key,
    pub what: String,
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "space {:?}, user {:?}: {}", &*self.key.space, &*self.key.user, self.what)
    }
}

impl History {
    /// Reports each difference in a space, and returns the number of users checked. It reads from snapshots, and takes
    /// the write lock only to repair, for one user at a time.
    pub async fn verify(
        &self,
        space: &SpaceId,
        repair: bool,
        now: Time,
        mut report: impl FnMut(Difference),
    ) -> Result<usize> {
        let (mut after, mut checked) = (None, 0);
        loop {
            let users = users_after(&self.reader, space, after.as_ref(), USERS_AT_ONCE).await?;
            if users.is_empty() {
                return Ok(checked);
            }
            let mut differences = Verification::of(&self.snapshot().await?, space, &users, now).await?.differences;
            if repair && !differences.is_empty() {
                let damaged = BTreeSet::from_iter(differences.drain(..).map(|difference| difference.key.user));
                for user in damaged {
                    differences.extend(self.repair(space, user, now).await?);
                }
                self.sync_to_disk().await?;
            }
            differences.into_iter().for_each(&mut report);
            checked += users.len();
            after = users.into_iter().next_back();
        }
    }

    /// Checks the user again under the write lock, and returns the differences that it repaired.
    async fn repair(&self, space: &SpaceId, user: UserId, now: Time) -> Result<Vec<Difference>> {
        let mut slice = self.begin_slice().await?;
        let verification = Verification::of(&**slice, space, &[user], now).await?;
        verification.repair(&slice, space).await?;
        let events = end_strays(&**slice, &verification.strays, now).await?;
        slice.events.extend(events);
        slice.commit().await.map(|()| verification.differences)
    }
}

#[derive(Default)]
struct Verification {
    differences: Vec<Difference>,
    /// What the rows should be.
    drafts: BTreeMap<UserId, Draft>,
    months: Months,
    /// Users with history and no directory entry, whom summaries would miss.
    unlisted: Vec<UserId>,
    /// Open assignments that their users' records lack.
    strays: Vec<assignment::Model>,
}

impl Verification {
    async fn of(db: &impl ConnectionTrait, id: &SpaceId, users: &[UserId], now: Time) -> Result<Self> {
        let Some(space) = stored_space(db, id).await? else { return Ok(Self::default()) };
        // An erasure deletes one table after another. Repairing what is left would bring rows back.
        let jobs = jobs::table::in_space(db, id).await?;
        let users = &Vec::from_iter(users.iter().filter(|user| !jobs.iter().any(|job| job.erases(user))).cloned());
        let mut drafts = whole_histories(db, &space, users).await?;
        let stored_months = months::load(db, id, &Vec::from_iter(users), 0).await?;
        let listed = user_rows::load(db, id, users).await?;
        let unlisted: Vec<UserId> = users.iter().filter(|user| !listed.contains_key(*user)).cloned().collect();

        let (mut found, mut months, mut months_of_stored_days) = (Vec::new(), Months::new(), BTreeSet::new());
        let mut note = |user: &UserId, what: String| {
            found.push(Difference { key: Key { space: id.clone(), user: user.clone() }, what });
        };
        unlisted.iter().for_each(|user| note(user, "has history but is not in the directory".into()));
        let strays = stray_assignments(db, id, &listed).await?;
        strays.iter().for_each(|row| {
            note(&UserId::stored(&row.user), format!("no longer holds the open assignment {:?}", row.id))
        });
        for (user, draft) in &mut drafts {
            draft.timeline.reconcile(now - SETTLES_IN);
            draft.timeline.tile(now);
            draft.timeline.clip_sessions();
            draft.sum_days(&space.for_user(user));
            let (stored, expected) = (&draft.stored, &draft.timeline);
            for (id, ..) in differences(&stored.periods, &expected.periods) {
                note(user, format!("period {id} is missing, overlaps the next or has no spans"));
            }
            for (start, ..) in differences(&stored.spans, &expected.spans) {
                note(user, format!("spans do not tile their period at {}", Stamp(*start)));
            }
            for (id, stored, _) in differences(&stored.sessions, &expected.sessions) {
                let has_ended = stored.is_some_and(|session| session.row.end.is_some());
                let fault = if has_ended { "outlasts its period" } else { "is open in a period that has ended" };
                note(user, format!("session {id} {fault}"));
            }
            for (key, stored, expected) in differences(&stored.days, &expected.days) {
                let online = |day: Option<&Day>| day.map(|day| day.totals.online_ms());
                note(user, mismatch("day", key, online(stored), online(expected)));
            }
            // Removing a wrong day takes its time from its month, which may then exist.
            months_of_stored_days.extend(stored.days.keys().map(|key| (user.clone(), key.month())));
            months.extend(ledger::months(&expected.days).into_iter().map(|(key, month)| ((user.clone(), key), month)));
        }
        for ((user, key), stored, expected) in differences(&stored_months, &months) {
            let online = |month: Option<&Month>| month.map(|month| month.tally.totals.online_ms());
            note(user, mismatch("month from", key, online(stored), online(expected)));
        }
        stored_months
            .into_keys()
            .chain(months_of_stored_days)
            .for_each(|month_key| _ = months.entry(month_key).or_default());
        Ok(Self { differences: found, drafts, months, unlisted, strays })
    }

    async fn repair(&self, transaction: &WriteTransaction<'_>, space: &SpaceId) -> Result<()> {
        timelines::save(transaction, space, &self.drafts).await?;
        months::save(&**transaction, space, &self.months).await?;
        let days = self.months.keys().map(|(user, key)| DayId::new(user, key)).collect();
        log::append(&**transaction, space, Work::Copy { days, sessions: Vec::new() }).await?;
        let entries = self.unlisted.iter().map(|user| user_rows::blank(space, user));
        upsert::<rollcall_entity::user::Entity>(&**transaction, entries.collect()).await
    }
}

fn mismatch(unit: &str, key: &DayKey, stored_ms: Option<i64>, expected_ms: Option<i64>) -> String {
    let show = |ms: Option<i64>| ms.map_or("no row".into(), |ms| format!("{} s online", ms as f64 / 1000.0));
    if stored_ms == expected_ms {
        format!("the {unit} {} has the right online time, but another figure is wrong", key.date)
    } else {
        format!("the {unit} {} has {} and should have {}", key.date, show(stored_ms), show(expected_ms))
    }
}

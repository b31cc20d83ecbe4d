//! Recomputes what is derived from spans: to check it, to repair it, and after a change of zone.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    time::Duration,
};

use rollcall_entity::{day, month, period, span};
use sea_orm::{ConnectionTrait, EntityTrait, ExprTrait, Order, QueryFilter, QueryOrder, QuerySelect, sea_query::Expr};

use super::{
    History, Result, Space,
    clickhouse::log::{self, DayId, Work},
    database::Turn,
    months::{self, Months},
    rows::parse,
    spaces::stored_space,
    sql::upsert,
    timelines::{self, Stretch},
    users,
};
use crate::{
    ledger::{self, Day, DayKey, Month},
    presence::{Key, SpaceId, Stamp, Time, UserId},
};

/// Each comes with their whole history.
const USERS_AT_ONCE: usize = 16;
/// With several nodes, a period's end can be written a while before its spans.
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
    /// Reports each difference in a space, and gives the number of users checked. It reads snapshots, and takes a
    /// writer's turn only for a few users at a time who need repair.
    pub async fn verify(
        &self,
        space: &SpaceId,
        repair: bool,
        now: Time,
        mut report: impl FnMut(Difference),
    ) -> Result<usize> {
        let (mut after, mut checked) = (None, 0);
        loop {
            let users = users_after(&self.reader, space, after.as_ref()).await?;
            if users.is_empty() {
                return Ok(checked);
            }
            let mut audit = Audit::of(&self.snapshot().await?, space, &users, now).await?;
            if repair && !audit.differences.is_empty() {
                let turn = self.turn().await?;
                audit = Audit::of(&*turn, space, &users, now).await?;
                audit.repair(&turn, space).await?;
                turn.commit().await?;
            }
            audit.differences.into_iter().for_each(&mut report);
            checked += users.len();
            after = users.into_iter().next_back();
        }
    }
}

/// Sums the unsealed days anew, in the space's present zone.
pub(super) async fn rebuild_days(turn: &Turn<'_>, space: &Space) -> Result<()> {
    let mut after = None;
    loop {
        let users = users_after(&**turn, &space.id, after.as_ref()).await?;
        if users.is_empty() {
            return Ok(());
        }
        let mut stretches = whole_histories(&**turn, space, &users).await?;
        stretches.values_mut().for_each(|stretch| stretch.sum_days(space));
        timelines::save(&**turn, &space.id, &stretches).await?;
        after = users.into_iter().next_back();
    }
}

/// The next few users who have rows in any table of the ledger.
async fn users_after(db: &impl ConnectionTrait, space: &SpaceId, after: Option<&UserId>) -> Result<Vec<UserId>> {
    async fn of<E: EntityTrait>(db: &impl ConnectionTrait, space: &str, after: &str) -> Result<Vec<String>> {
        let users = E::find().select_only().expr(Expr::col("user")).distinct();
        let users = users.filter(Expr::col("space").eq(space).and(Expr::col("user").gt(after)));
        Ok(users.order_by(Expr::col("user"), Order::Asc).limit(USERS_AT_ONCE as u64).into_tuple().all(db).await?)
    }
    let after = after.map_or("", |user| user);
    let mut users = BTreeSet::from_iter(of::<period::Entity>(db, space, after).await?);
    users.extend(of::<span::Entity>(db, space, after).await?);
    users.extend(of::<day::Entity>(db, space, after).await?);
    users.extend(of::<month::Entity>(db, space, after).await?);
    users.iter().take(USERS_AT_ONCE).map(|user| parse(user)).collect()
}

async fn whole_histories(
    db: &impl ConnectionTrait,
    space: &Space,
    users: &[UserId],
) -> Result<BTreeMap<UserId, Stretch>> {
    timelines::load(db, space, &users.iter().map(|user| (user.clone(), Time::default()..Time::NEVER)).collect()).await
}

#[derive(Default)]
struct Audit {
    differences: Vec<Difference>,
    /// What the rows should be.
    stretches: BTreeMap<UserId, Stretch>,
    months: Months,
    /// Users with history and no directory entry, whom summaries would miss.
    unlisted: Vec<UserId>,
}

impl Audit {
    async fn of(db: &impl ConnectionTrait, id: &SpaceId, users: &[UserId], now: Time) -> Result<Self> {
        let Some(space) = stored_space(db, id).await? else { return Ok(Self::default()) };
        let mut stretches = whole_histories(db, &space, users).await?;
        let stored_months = months::load(db, id, &Vec::from_iter(users), 0).await?;
        let listed = users::load(db, id, users).await?;
        let unlisted: Vec<UserId> = users.iter().filter(|user| !listed.contains_key(*user)).cloned().collect();

        let (mut differences, mut months) = (Vec::new(), Months::new());
        let mut note = |user: &UserId, what: String| {
            differences.push(Difference { key: Key { space: id.clone(), user: user.clone() }, what });
        };
        unlisted.iter().for_each(|user| note(user, "has history but is not in the directory".into()));
        for (user, stretch) in &mut stretches {
            stretch.timeline.reconcile(now - SETTLES_IN);
            stretch.timeline.tile();
            stretch.sum_days(&space);
            let (stored, right) = (&stretch.stored, &stretch.timeline);
            for (id, ..) in timelines::differences(&stored.periods, &right.periods) {
                note(user, format!("period {id} is missing, overlaps the next or has no spans"));
            }
            for (start, ..) in timelines::differences(&stored.spans, &right.spans) {
                note(user, format!("spans do not tile their period at {}", Stamp(*start)));
            }
            for (id, ..) in timelines::differences(&stored.sessions, &right.sessions) {
                note(user, format!("session {id} is open in a period that has ended"));
            }
            for (key, stored, right) in timelines::differences(&stored.days, &right.days) {
                let online = |day: Option<&Day>| day.map(|day| day.totals.online_ms());
                note(user, mismatch("day", key, online(stored), online(right)));
            }
            months.extend(ledger::months(&right.days).into_iter().map(|(key, month)| ((user.clone(), key), month)));
        }
        for ((user, key), stored, right) in timelines::differences(&stored_months, &months) {
            let online = |month: Option<&Month>| month.map(|month| month.tally.totals.online_ms());
            note(user, mismatch("month from", key, online(stored), online(right)));
        }
        stored_months.into_keys().for_each(|place| _ = months.entry(place).or_default());
        Ok(Self { differences, stretches, months, unlisted })
    }

    async fn repair(&self, turn: &Turn<'_>, space: &SpaceId) -> Result<()> {
        timelines::save(&**turn, space, &self.stretches).await?;
        months::save(&**turn, space, &self.months).await?;
        let days = self.months.keys().map(|(user, key)| DayId::new(user, key)).collect();
        log::note(&**turn, space, Work::Copy { days, sessions: Vec::new() }).await?;
        let entries = self.unlisted.iter().map(|user| users::blank(space, user));
        upsert::<rollcall_entity::user::Entity>(&**turn, entries.collect()).await
    }
}

fn mismatch(unit: &str, key: &DayKey, stored_ms: Option<i64>, right_ms: Option<i64>) -> String {
    let show = |ms: Option<i64>| ms.map_or("no row".into(), |ms| format!("{} s online", ms as f64 / 1000.0));
    if stored_ms == right_ms {
        format!("the {unit} {} has the right online time, but another figure is wrong", key.date)
    } else {
        format!("the {unit} {} has {} and should have {}", key.date, show(stored_ms), show(right_ms))
    }
}

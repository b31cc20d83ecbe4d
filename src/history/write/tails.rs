//! Takes the [`Tail`]s of a batch's users through their steps. Each step loads its rows for all users at once, so the
//! number of statements does not depend on how many users or spaces the batch has.

use std::collections::{BTreeMap, HashMap};

use rollcall_entity::{OPEN, day, period, session, span};
use sea_orm::{ColumnTrait, ConnectionTrait};

use crate::{
    directory::{Key, Space, SpaceId},
    history::{
        corrections::table::users_corrected_since,
        db::{
            error::Result,
            per_user::{Wanted, last_before, rows_from},
            rows::{day_of, period_of, session_of, span_of},
            values::date_number,
        },
        partitions::pruning::spans_since,
    },
    ledger::{Tail, Timeline, UserPlan},
    presence::Record,
    time::Time,
};

const PERIODS: [period::Column; 3] = [period::Column::Space, period::Column::User, period::Column::EndedAt];
const SESSIONS: [session::Column; 3] = [session::Column::Space, session::Column::User, session::Column::EndedAt];
const SESSIONS_BY_ID: [session::Column; 3] = [session::Column::Space, session::Column::Id, session::Column::EndedAt];
const SPANS: [span::Column; 3] = [span::Column::Space, span::Column::User, span::Column::StartedAt];
const DAYS: [day::Column; 3] = [day::Column::Space, day::Column::User, day::Column::Date];

/// Returns a tail for each of `users`, who come with their latest records. Only [`Tail::edit_days`] is left to do.
pub async fn edit<'a>(
    db: &impl ConnectionTrait,
    spaces: &BTreeMap<SpaceId, Space>,
    users: &[(&'a UserPlan<'a>, &Record)],
) -> Result<Vec<Tail<'a>>> {
    let batch = Users::of(users.iter().map(|(plan, _)| plan.key).collect());
    let stored = load_periods_and_sessions(db, &batch, users).await?;
    let mut tails =
        Vec::from_iter(users.iter().zip(stored).map(|((plan, latest), stored)| Tail::new(plan, latest, stored)));

    let anchors = batch.wanted(tails.iter().map(|tail| Some(tail.anchor_before()?.0)));
    let earliest = tails.iter().map(Tail::earliest_anchor).min().unwrap_or_default();
    let candidates = spans_since(db, earliest).add(span::Column::Version.is_not_null());
    let anchors = last_before::<span::Entity>(db, SPANS, candidates.into(), &anchors).await?;
    let mut anchors = anchors.into_iter().map(|anchor| anchor.map(Time));
    let spans_from = |tail: &mut Tail<'_>| tail.anchor_before().map(|_| tail.start_at(anchors.next().flatten()).0);
    let spans = batch.wanted(tails.iter_mut().map(spans_from));
    for model in rows_from::<span::Entity>(db, SPANS, &spans).await? {
        tails[batch.place(&model.space, &model.user)].stored.spans.insert(Time(model.started_at), span_of(&model)?);
    }

    let sessions = batch.wanted(tails.iter_mut().map(|tail| Some(tail.edit_spans()?.0)));
    for model in rows_from::<session::Entity>(db, SESSIONS, &sessions).await? {
        tails[batch.place(&model.space, &model.user)].add_session(session_of(&model)?);
    }

    let days_from = |tail: &mut Tail<'_>| {
        let Key { space, user } = tail.plan.key;
        Some(date_number(tail.sum_spans(&spaces[space].for_user(user))?).into())
    };
    let days = batch.wanted(tails.iter_mut().map(days_from));
    for model in rows_from::<day::Entity>(db, DAYS, &days).await? {
        tails[batch.place(&model.space, &model.user)].stored.days.extend([day_of(&model)?]);
    }
    let since = batch.wanted(tails.iter().map(|tail| Some(tail.spans_from()?.0)));
    for key in users_corrected_since(db, &since).await? {
        tails[batch.place(&key.space, &key.user)].is_corrected = true;
    }
    Ok(tails)
}

async fn load_periods_and_sessions(
    db: &impl ConnectionTrait,
    batch: &Users<'_>,
    users: &[(&UserPlan<'_>, &Record)],
) -> Result<Vec<Timeline>> {
    let mut stored = vec![Timeline::default(); users.len()];
    let periods = batch.wanted(users.iter().map(|(plan, _)| Some(plan.extent()?.start.0)));
    for model in rows_from::<period::Entity>(db, PERIODS, &periods).await? {
        let period = period_of(&model)?;
        stored[batch.place(&model.space, &model.user)].periods.insert(period.row.id, period);
    }
    for model in rows_from::<session::Entity>(db, SESSIONS, &batch.wanted(users.iter().map(|_| Some(OPEN)))).await? {
        let session = session_of(&model)?;
        stored[batch.place(&model.space, &model.user)].sessions.insert(session.row.id, session);
    }

    // A session that is not open is new, or has ended already.
    let mut others = Vec::new();
    for ((plan, _), stored) in users.iter().zip(&stored) {
        let rows = plan.changes.iter().flat_map(|change| &change.sessions);
        let rows = rows.filter(|row| !stored.sessions.contains_key(&row.id));
        others.extend(rows.map(|row| (plan.key, row.id.to_string(), row.started_at.utc_midnight())));
    }
    let others = Vec::from_iter(others.iter().map(|(key, id, since)| (&*key.space, &**id, since.0)));
    for model in rows_from::<session::Entity>(db, SESSIONS_BY_ID, &others).await? {
        if let Some(place) = batch.places.get(&(&*model.space, &*model.user)) {
            let session = session_of(&model)?;
            stored[*place].sessions.insert(session.row.id, session);
        }
    }
    Ok(stored)
}

/// A batch's users, in the order of their tails.
struct Users<'a> {
    keys: Vec<&'a Key>,
    places: HashMap<(&'a str, &'a str), usize>,
}

impl<'a> Users<'a> {
    fn of(keys: Vec<&'a Key>) -> Self {
        Self { places: keys.iter().map(|key| (&*key.space, &*key.user)).zip(0..).collect(), keys }
    }

    /// `bounds` has an item for each user. Those without a bound need no rows.
    fn wanted(&self, bounds: impl Iterator<Item = Option<i64>>) -> Vec<Wanted<'a>> {
        self.keys.iter().zip(bounds).filter_map(|(key, bound)| Some((&*key.space, &*key.user, bound?))).collect()
    }

    fn place(&self, space: &str, user: &str) -> usize {
        self.places[&(space, user)]
    }
}

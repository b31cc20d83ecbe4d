//! Lists assignments, and reports how busy they kept people.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    common::{
        error::Result,
        flush::Flusher,
        pages::Pages,
        paging::List,
        permissions::{Permissions, Who},
        range::Between,
    },
    exports::Tabular,
    reports::Grouping,
};
use crate::{
    auth::Access,
    clock::Clock,
    directory::{ChannelId, Space, Text, UserId},
    history::{AssignmentFilter, Group, GroupBy, History, ListPosition, Question, WantedState},
    ledger::Handling,
    presence::ShownAssignment,
    time::Seconds,
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct InChannel {
    channel: Option<ChannelId>,
}

#[derive(Serialize, ToSchema)]
pub struct AssignmentTotals {
    /// As in the summary. Null for users who had no department, or no position.
    key: Option<String>,
    name: Option<Text>,
    /// How many were made in the range. The next four count those that ended in it.
    assignments: u64,
    completed: u64,
    declined: u64,
    expired: u64,
    lost: u64,
    /// The time for which each user had at least one accepted assignment.
    handling_seconds: Seconds,
    /// Corrected online time in statuses that are work.
    worked_seconds: Seconds,
    /// `handling_seconds` over `worked_seconds`; null if that is zero.
    occupancy: Option<f64>,
}

impl Tabular for AssignmentTotals {
    const NAME: &str = "handling";
    const COLUMNS: &str =
        "key name assignments completed declined expired lost handling_seconds worked_seconds occupancy";
}

impl Tabular for ShownAssignment {
    const NAME: &str = "assignments";
    const COLUMNS: &str =
        "id user channel state offered_at accept_by accepted_at ended_at end_reason department position";
}

#[derive(Clone)]
pub struct AssignmentReportService {
    pub history: Arc<History>,
    pub clock: Arc<Clock>,
    pub permissions: Permissions,
    pub flusher: Flusher,
}

impl AssignmentReportService {
    /// It covers all time unless it is given a range.
    pub async fn list(
        &self,
        access: &Access,
        who: Who,
        between: Between,
        state: Option<WantedState>,
        InChannel { channel }: InChannel,
    ) -> Result<Pages<ShownAssignment>> {
        let filter = self.permissions.filter_of_assignments(access, who).await?;
        let range = between.times_or_always(&access.space.calendar)?;
        self.flusher.flush_if_quick().await;
        Ok(assignment_pages(self.history.clone(), AssignmentFilter { filter, range, state, channel }))
    }

    pub async fn report(
        &self,
        access: &Access,
        who: Who,
        between: Between,
        Grouping { group_by, include_absent }: Grouping,
        InChannel { channel }: InChannel,
    ) -> Result<Pages<AssignmentTotals>> {
        let calendar = access.space.calendar_of(who.department.as_ref());
        let filter = self.permissions.filter(access, who).await?;
        self.flusher.flush_if_quick().await;
        let (history, space, now) = (self.history.clone(), access.space.clone(), self.clock.now());
        let question =
            Question { filter: filter.clone(), dates: between.dates(calendar, now)?, group_by, include_absent };
        let wanted = AssignmentFilter { filter, range: space.times_of(&question.dates), state: None, channel };
        let pages = Pages::new(async move |paging| {
            let page = paging.page()?;
            let mut groups = BTreeMap::from_iter(history.summary(&question, &page, now, None).await?);
            let mut handling = history.handling(&wanted, group_by, (&space, &question.dates), now).await?;
            // A space without history has assignments, but no hours.
            let later = handling.keys().filter(|key| Some(*key) > page.after.as_ref()).take(page.limit);
            let without_hours =
                Vec::from_iter(later.filter(|key| !groups.contains_key(*key)).map(|key| UserId::stored(key)));
            let users = without_hours.iter().filter(|_| group_by == GroupBy::User).collect();
            let mut names = history.names(&wanted.filter.space, &users).await?;
            groups.extend(
                without_hours
                    .iter()
                    .map(|key| (key.to_string(), Group { name: names.remove(key), ..Group::default() })),
            );
            let list = List::of(Vec::from_iter(groups), &page, |(key, _)| key.clone());
            Ok(list.map(|(key, group)| {
                AssignmentTotals::of(&space, handling.remove(&key).unwrap_or_default(), key, group)
            }))
        });
        Ok(pages.slow())
    }
}

impl AssignmentTotals {
    fn of(
        space: &Space,
        Handling { offered, completed, declined, expired, lost, handling_ms }: Handling,
        key: String,
        group: Group,
    ) -> Self {
        let worked_ms = space.worked_ms(&group.tally.status_ms);
        Self {
            key: Some(key).filter(|key| !key.is_empty()),
            name: group.name,
            assignments: offered,
            completed,
            declined,
            expired,
            lost,
            handling_seconds: Seconds::from_ms(handling_ms),
            worked_seconds: Seconds::from_ms(worked_ms),
            occupancy: (worked_ms > 0).then(|| handling_ms as f64 / worked_ms as f64),
        }
    }
}

pub(super) fn assignment_pages(history: Arc<History>, filter: AssignmentFilter) -> Pages<ShownAssignment> {
    Pages::new(async move |paging| {
        let page = paging.page()?;
        let rows = history.assignments(&filter, &page).await?;
        let list = List::of(rows, &page, |(_, last)| ListPosition::new(last.offered_at, last.offer));
        Ok(list.map(|(user, assignment)| assignment.shown(&user)))
    })
}

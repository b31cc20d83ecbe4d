//! Gathers all that is stored about one user, for them or for an admin.

use std::sync::Arc;

use jiff::civil::Date;

use super::{
    assignment_reports::assignment_pages,
    audit::audit_pages,
    common::{
        audit_log::AuditLog,
        error::{Error, Result},
        pages::Pages,
        paging::List,
    },
    corrections::correction_pages,
    lists::Selection,
    report_rows::DailyRow,
    reports::daily_pages,
    shifts::{ShownShift, shift_pages},
};
use crate::{
    actors::user::Engine,
    auth::Access,
    directory::{Actor, UserId},
    history::{
        AssignmentFilter, AuditEntry, AuditFilter, Correction, CountedSpan, Credited, Cursor, Event, FeedFilter,
        Filter, History, User,
    },
    presence::{PeriodRow, Presence, SessionRow, ShownAssignment, Sight},
    time::Time,
};

pub struct PersonalData {
    pub user: User,
    pub presence: Presence,
    pub sessions: Pages<Credited<SessionRow>>,
    pub periods: Pages<Credited<PeriodRow>>,
    pub spans: Pages<CountedSpan>,
    pub days: Pages<DailyRow>,
    pub corrections: Pages<Correction>,
    pub assignments: Pages<ShownAssignment>,
    pub shifts: Pages<ShownShift>,
    pub events: Pages<Event>,
    /// What was done to them, without the address of whoever did it.
    pub audit: Pages<AuditEntry>,
    /// What they did, without its values, which may be about others.
    pub actions: Pages<AuditEntry>,
}

pub struct PersonalDataService {
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub audit: Arc<AuditLog>,
}

impl PersonalDataService {
    pub async fn gather(&self, access: &Access, id: &UserId) -> Result<PersonalData> {
        let (Access { caller, space, .. }, history) = (access, || self.history.clone());
        if !caller.is(id) {
            caller.may_administer()?;
        }
        self.engine.persistence.flush().await?;
        self.audit.flush().await?;
        let user = self.history.user(&access.key(id.clone())).await?.ok_or_else(|| Error::not_found("user", id))?;
        let (filter, always) =
            (Filter { user: Some(id.clone()), ..Filter::all(space.id.clone()) }, Time(0)..Time::NEVER);
        let now = self.engine.clock.now();
        let lists = Selection { history: history(), filter: filter.clone(), range: always.clone(), now };

        let trail = AuditFilter {
            space: space.id.clone(),
            range: always.clone(),
            actor: None,
            action: None,
            target: None,
            newest_first: false,
        };
        let about = AuditFilter { action: Some("user".into()), target: Some(id.to_string()), ..trail.clone() };
        let (by, own_id) = (AuditFilter { actor: Some(id.to_string()), ..trail }, id.clone());
        Ok(PersonalData {
            user,
            presence: self.engine.reader.record(&space.id, id).await?.presence(id, Sight::Full),
            sessions: lists.clone().sessions(caller.clone()),
            periods: lists.clone().periods(),
            spans: lists.spans(false),
            days: daily_pages(history(), filter.clone(), space.clone(), Date::constant(1969, 1, 1)..=Date::MAX, now),
            corrections: correction_pages(history(), filter.clone(), always.clone(), None),
            shifts: shift_pages(history(), space.clone(), filter.clone(), always.clone()),
            assignments: assignment_pages(
                history(),
                AssignmentFilter { filter: filter.clone(), range: always, state: None, channel: None },
            ),
            events: event_pages(history(), filter),
            audit: audit_pages(history(), about)
                .map(|entry| AuditEntry { actor: Actor { ip: None, ..entry.actor }, ..entry }),
            actions: audit_pages(history(), by)
                .filter(move |entry| entry.actor.user().as_ref() == Some(&own_id))
                .map(|entry| AuditEntry { before: None, after: None, ..entry }),
        })
    }
}

fn event_pages(history: Arc<History>, filter: Filter) -> Pages<Event> {
    let alerts = FeedFilter { spaces: vec![filter.space.clone()], about: filter.user.clone(), ..FeedFilter::default() };
    let own = FeedFilter { filter: Some(filter), ..FeedFilter::default() };
    Pages::new(async move |paging| {
        let page = paging.page()?;
        let mut events = Vec::new();
        for filter in [&own, &alerts] {
            events.extend(history.events(filter, Cursor(page.after.unwrap_or_default()), page.limit).await?.events);
        }
        events.sort_unstable_by_key(|event| event.cursor);
        events.truncate(page.limit);
        Ok(List::of(events, &page, |last| last.cursor.0))
    })
}

//! Pages through a roster's online users.

use std::sync::Arc;

use tokio::task::yield_now;

use super::{
    error::Result,
    paging::{List, Paging},
};
use crate::{
    directory::{Space, UserId},
    live::SharedRoster,
    presence::roster::{Member, Selection},
};

/// A search that finds few looks at this many users before it lets commits and other requests in.
const SEARCHED_AT_ONCE: usize = 1024;

pub struct OnlineUsers<'a> {
    pub roster: &'a SharedRoster,
    pub space: &'a Arc<Space>,
    pub selection: Selection<'a>,
    pub only_available: bool,
}

impl OnlineUsers<'_> {
    /// A page of those who are also `wanted`, by id.
    pub async fn page(&self, paging: &Paging, wanted: impl Fn(&Member) -> bool) -> Result<List<Member>> {
        let Self { roster, space, selection, only_available } = *self;
        let page = paging.page::<UserId>()?;
        let (mut found, mut after, mut most) = (Vec::new(), page.after.clone(), page.limit);
        loop {
            let candidates =
                roster.ask(|roster| roster.candidates(space, selection, only_available, after.as_ref(), most));
            after = candidates.get(most - 1).map(|(user, _)| user.clone());
            found.extend(candidates.into_iter().filter(|member @ (user, record)| {
                record.is_online()
                    && (!only_available || record.is_available())
                    && selection.includes(space, user, record)
                    && wanted(member)
            }));
            if after.is_none() || found.len() >= page.limit {
                return Ok(List::of(found, &page, |(user, _)| user.clone()));
            }
            most = (most * 2).min(SEARCHED_AT_ONCE);
            yield_now().await;
        }
    }
}

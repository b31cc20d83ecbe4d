//! Where hubs get what they have not heard of as a change.

use std::sync::Arc;

use async_trait::async_trait;

use super::inbox::Inbox;
use crate::{
    directory::Space,
    live::{self, RecordReader, Rosters},
    presence::{
        Scope,
        roster::{Member, Selection},
    },
    supervisor::Supervisor,
};

/// Counts of users include the number of visitors, which another engine has.
#[async_trait]
pub trait VisitorCount: Send + Sync {
    async fn count(&self, space: &Space) -> Option<usize>;
}

/// What all the hubs of a node share.
pub struct HubParts {
    pub reader: RecordReader,
    pub rosters: Arc<Rosters>,
    pub visitors: Option<Arc<dyn VisitorCount>>,
    pub supervisor: Arc<Supervisor>,
}

impl HubParts {
    /// Puts a scope's members in the inbox. Users whom it names are listed even if they are offline. The hub hears of
    /// changes before this reads anything, and versions sort out the overlap. Returns those who are named.
    pub async fn load(&self, space: &Arc<Space>, scope: &Scope, inbox: &Inbox) -> live::Result<Vec<Member>> {
        let members = match scope {
            Scope::Users(users) => self.reader.records(&space.id, &Vec::from_iter(users.iter().cloned())).await?,
            _ => self.rosters.current(&space.id).await?.ask(|roster| roster.members(space, Selection::of(scope))),
        };
        if let Some(room) = scope.room() {
            let metas = self.reader.store.metas(&space.id, room, &members).await?;
            members
                .iter()
                .zip(metas)
                .for_each(|((user, _), metas)| _ = inbox.put_metas(user.clone(), room.clone(), metas));
        }
        let named = if matches!(scope, Scope::Users(_)) { members.clone() } else { Vec::new() };
        members.into_iter().for_each(|(user, record)| _ = inbox.put(user, record));
        Ok(named)
    }

    pub async fn count_visitors(&self, space: &Space) -> Option<usize> {
        self.visitors.as_ref()?.count(space).await
    }
}

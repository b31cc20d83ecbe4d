//! Changes a space's settings and its statuses.

use std::collections::BTreeSet;

use rollcall_entity::space;
use serde_json::{Value, json};

use super::spaces::{space_model, stored_space};
use crate::{
    directory::{Actor, EditMode, Space, SpaceId, Status},
    fault::Fault,
    history::{
        audit::{self, AuditEntry},
        db::{database::History, error::Result, sql::upsert},
        jobs::table::Job,
    },
    time::Calendar,
};

fn audited(space: &Space) -> Value {
    let Space { name, public_availability, site, .. } = space;
    json!({"name": name, "timezone": space.timezone(), "public_availability": public_availability, "visitors": site})
}

impl History {
    /// Returns the space, without its departments or users. It is created if it does not exist.
    pub async fn create_space(&self, id: &SpaceId) -> Result<Space> {
        let transaction = self.begin_write().await?;
        let space = self.ensure_space(&transaction, id).await?;
        transaction.commit().await.map(|()| space)
    }

    /// Creates or changes a space. `edit` gets it without departments or users, and must not change its time zone. A new
    /// `calendar` takes a job, which is returned for [`Self::change_zone`].
    pub async fn edit_space(
        &self,
        id: &SpaceId,
        mode: EditMode,
        edit: impl FnOnce(&mut Space),
        calendar: Option<Calendar>,
        by: &Actor,
    ) -> Result<(Space, Option<Job>)> {
        let transaction = self.begin_write().await?;
        let before = stored_space(&*transaction, id).await?;
        mode.check("space", id, before.is_some())?;
        let (mut space, mut job) = (self.ensure_space(&transaction, id).await?, None);
        edit(&mut space);
        upsert::<space::Entity>(&*transaction, vec![space_model(&space)]).await?;
        if let Some(calendar) = calendar {
            job = self.begin_zone_change(&transaction, id, &calendar).await?;
            space.calendar = calendar;
        }
        let values = [before.as_ref().map(audited), Some(audited(&space))];
        audit::append(&transaction, AuditEntry::of_edit(by, id, "space", id, values)).await?;
        transaction.commit().await.map(|()| (space, job))
    }

    pub async fn edit_statuses(
        &self,
        id: &SpaceId,
        edit: impl FnOnce(&mut Vec<Status>) -> Result<(), Fault>,
        by: &Actor,
    ) -> Result<Space> {
        let transaction = self.begin_write().await?;
        let before = self.ensure_space(&transaction, id).await?;
        let mut space = before.clone();
        edit(&mut space.statuses)?;
        upsert::<space::Entity>(&*transaction, vec![space_model(&space)]).await?;
        let statuses = BTreeSet::from_iter(before.statuses.iter().chain(&space.statuses).map(|status| &status.id));
        let entries = statuses.into_iter().filter_map(|status| {
            let values = [&before, &space].map(|space| space.status(status).map(|status| json!(status)));
            AuditEntry::of_edit(by, id, "status", status, values)
        });
        audit::append(&transaction, Vec::from_iter(entries)).await?;
        transaction.commit().await.map(|()| space)
    }
}

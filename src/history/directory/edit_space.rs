//! Changes a space's settings. A new time zone means that its days must be summed again.

use rollcall_entity::space;

use super::spaces::space_model;
use crate::{
    directory::{Space, SpaceId},
    history::{
        db::{database::History, error::Result, sql::upsert},
        sites::stale_days,
        upkeep::rebuild::rebuild_days,
        write::stale_curves::{self, Counted},
    },
};

impl History {
    /// Changes a space's settings and statuses, creating the space if needed. The `Space` that `edit` receives has no
    /// departments or users loaded. Changing the time zone recomputes the daily totals, which can take a long time.
    pub async fn edit_space(&self, id: &SpaceId, edit: impl FnOnce(&mut Space) -> Result<()>) -> Result<Space> {
        let transaction = self.begin_write().await?;
        let mut space = self.ensure_space(&transaction, id).await?;
        let zone = space.timezone().to_owned();
        edit(&mut space)?;
        if space.timezone() != zone {
            transaction.in_bulk(rebuild_days(&transaction, &space)).await?;
            stale_days::mark_for_new_zone(&*transaction, &space).await?;
            stale_curves::mark_all(&*transaction, id, &[Counted::Users, Counted::Sessions, Counted::Visitors]).await?;
        }
        upsert::<space::Entity>(&*transaction, vec![space_model(&space)]).await?;
        transaction.commit().await?;
        Ok(space)
    }
}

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
    /// Changes a space's own settings and statuses, creating it if need be. `edit` sees no departments or users.
    /// A new zone rebuilds the days, which can take long.
    pub async fn edit_space(&self, id: &SpaceId, edit: impl FnOnce(&mut Space) -> Result<()>) -> Result<Space> {
        let transaction = self.begin_write().await?;
        let mut space = self.ensure_space(&transaction, id).await?;
        let zone = space.timezone().to_owned();
        edit(&mut space)?;
        if space.timezone() != zone {
            transaction.in_bulk(rebuild_days(&transaction, &space)).await?;
            stale_days::rezone(&*transaction, &space).await?;
            stale_curves::mark_all(&*transaction, id, &[Counted::Users, Counted::Sessions, Counted::Visitors]).await?;
        }
        upsert::<space::Entity>(&*transaction, vec![space_model(&space)]).await?;
        transaction.commit().await?;
        Ok(space)
    }
}

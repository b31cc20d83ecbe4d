//! Changes a space's settings.

use rollcall_entity::space;

use super::spaces::{space_model, stored_space};
use crate::{
    directory::{EditMode, Space, SpaceId},
    history::db::{database::History, error::Result, sql::upsert},
};

impl History {
    /// Changes a space's settings and statuses, creating the space if needed. The `Space` that `edit` receives has no
    /// departments or users loaded. It must not change the time zone: that is [`Self::begin_zone_change`].
    pub async fn edit_space(&self, id: &SpaceId, edit: impl FnOnce(&mut Space) -> Result<()>) -> Result<Space> {
        self.edit_space_if(id, EditMode::CreateOrChange, edit).await
    }

    /// As [`Self::edit_space`], if `mode` allows it.
    pub async fn edit_space_if(
        &self,
        id: &SpaceId,
        mode: EditMode,
        edit: impl FnOnce(&mut Space) -> Result<()>,
    ) -> Result<Space> {
        let transaction = self.begin_write().await?;
        mode.check("space", id, stored_space(&*transaction, id).await?.is_some())?;
        let mut space = self.ensure_space(&transaction, id).await?;
        let zone = space.timezone().to_owned();
        edit(&mut space)?;
        debug_assert_eq!(space.timezone(), zone);
        upsert::<space::Entity>(&*transaction, vec![space_model(&space)]).await?;
        transaction.commit().await?;
        Ok(space)
    }
}

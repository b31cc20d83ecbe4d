//! Lists and changes positions.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_with::rust::double_option;
use utoipa::ToSchema;

use super::common::{
    edits::given_label,
    error::{Error, Result, Submitted},
    pages::Pages,
};
use crate::{
    actors::persistence::Persistence,
    auth::Access,
    directory::{EditMode, PositionId, Text},
    history::History,
};

#[derive(Serialize, ToSchema)]
pub struct Position {
    id: PositionId,
    name: Option<Text>,
}

#[derive(Deserialize, ToSchema)]
pub struct PositionEdit {
    #[serde(default, with = "double_option")]
    name: Option<Option<Text>>,
}

#[derive(Clone)]
pub struct PositionService {
    pub history: Arc<History>,
    pub persistence: Persistence,
}

impl PositionService {
    pub fn list(&self, access: &Access) -> Result<Pages<Position>> {
        access.caller.may_read_directory()?;
        let (history, space) = (self.history.clone(), access.space.id.clone());
        let pages = Pages::new(async move |paging| paging.slice(history.positions(&space).await?, |(id, _)| id));
        Ok(pages.map(|(id, name)| Position { id, name }))
    }

    pub async fn get(&self, access: &Access, id: &PositionId) -> Result<Position> {
        access.caller.may_read_directory()?;
        let found = self.history.positions(&access.space.id).await?.remove_entry(id);
        found.map(|(id, name)| Position { id, name }).ok_or_else(|| Error::not_found("position", id))
    }

    pub async fn put(
        &self,
        access: &Access,
        id: &PositionId,
        mode: EditMode,
        edit: Submitted<PositionEdit>,
    ) -> Result<Position> {
        access.caller.may_edit_directory()?;
        let name = self
            .history
            .edit_position(&access.space.id, id, mode, given_label("name", edit?.name)?, &access.actor())
            .await?;
        Ok(Position { id: id.clone(), name })
    }

    pub async fn delete(&self, access: &Access, id: &PositionId) -> Result<()> {
        access.caller.may_edit_directory()?;
        // A user whom a token has just given the position may still be in the queue.
        self.persistence.flush().await?;
        let deleted = self.history.delete_position(&access.space.id, id, &access.actor()).await?;
        if deleted { Ok(()) } else { Err(Error::not_found("position", id)) }
    }
}

//! Lists the imports that have been made, and undoes them.

use std::sync::Arc;

use super::common::{
    error::{Error, Result},
    pages::Pages,
    paging::{List, Order},
    range::Between,
};
use crate::{
    auth::Access,
    history::{History, Job, PastImport},
    work_pools::{WorkPool, to_the_end},
};

#[derive(Clone)]
pub struct PastImportService {
    pub history: Arc<History>,
    pub long_writes: WorkPool,
}

impl PastImportService {
    pub fn list(&self, access: &Access, between: Between, order: Order) -> Result<Pages<PastImport>> {
        access.caller.may_read_audit()?;
        let (history, space, range) =
            (self.history.clone(), access.space.id.clone(), between.times_or_always(&access.space.calendar)?);
        Ok(Pages::new(async move |paging| {
            let page = paging.page()?;
            Ok(List::of(history.imports(&space, &range, order == Order::Desc, &page).await?, &page, |last| {
                (last.at, last.id)
            }))
        }))
    }

    pub async fn undo(&self, access: &Access, id: String) -> Result<()> {
        access.caller.may_administer()?;
        let number = id.parse().map_err(|_| Error::not_found("import", &id))?;
        // Held until the undo is done, so that one caller cannot queue any number of them.
        let place = self.long_writes.reserve_for(access.caller.owner())?;
        let (service, space, by) = (self.clone(), access.space.id.clone(), access.actor());
        to_the_end(async move {
            let _place = place;
            let job = service
                .history
                .begin_undo(&space, number, &by)
                .await?
                .ok_or_else(|| Error::not_found("import", &id))?;
            service.finish_undo(&job).await.map_err(Error::unfinished)
        })
        .await
    }

    /// It can be repeated, on any node.
    pub(super) async fn finish_undo(&self, job: &Job) -> Result<()> {
        self.history.wait_for_turn(job).await?;
        let (history, job) = (self.history.clone(), job.clone());
        Ok(self.long_writes.reserve()?.run(async move || history.undo_import(&job).await).await??)
    }
}

//! Takes a job's steps, a slice at a time.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::table::{self, Job};
use crate::{
    failpoint,
    history::db::{
        database::History,
        error::{Error, Result},
        slices::Slice,
    },
};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Several times as long as it takes a node to notice an abandoned job.
const STUCK_AFTER: Duration = Duration::from_secs(30);

/// What follows a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Step,
    /// The job stays, for a later stage.
    Stop,
    /// The job is deleted.
    Finish,
}

impl History {
    /// Repeats `step` until it says otherwise, or the job is gone. What it did then survives a power cut. `stage` names
    /// the failpoint at which tests hold the job after one step.
    pub(in crate::history) async fn advance(
        &self,
        id: i64,
        stage: &str,
        mut step: impl AsyncFnMut(&mut Slice<'_>, &mut Job) -> Result<Next>,
    ) -> Result<()> {
        let mut next = Next::Step;
        while next == Next::Step {
            let mut slice = self.begin_slice().await?;
            let Some(mut job) = table::load(&**slice, id).await? else { break };
            next = step(&mut slice, &mut job).await?;
            while next == Next::Step && slice.has_time() && !failpoint::is_set(stage) {
                next = step(&mut slice, &mut job).await?;
            }
            job.slices += 1;
            match next {
                Next::Finish => table::delete(&slice, id).await?,
                Next::Step | Next::Stop => table::save(&slice, &job).await?,
            }
            slice.commit().await?;
            while failpoint::is_set(stage) {
                sleep(LOOK_EVERY).await;
            }
        }
        self.sync_to_disk().await
    }

    /// Waits until the jobs that are ahead of this one are done. Fails with [`Error::Busy`] if they make no progress.
    pub async fn wait_for_turn(&self, job: &Job) -> Result<()> {
        let (mut progress, mut since) = (Vec::new(), Instant::now());
        loop {
            let jobs = table::in_space(&self.reader, &job.space).await?;
            let ahead = jobs.iter().filter(|other| job.waits_for(other));
            let ahead = Vec::from_iter(ahead.map(|other| (other.id, other.slices)));
            if ahead.is_empty() {
                return Ok(());
            } else if ahead != progress {
                (progress, since) = (ahead, Instant::now());
            } else if since.elapsed() > STUCK_AFTER {
                return Err(Error::Busy);
            }
            sleep(LOOK_EVERY).await;
        }
    }
}

//! Finishes the jobs, such as imports and erasures, that were interrupted, on this node or on another.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{
    task::JoinHandle,
    time::{Instant, sleep},
};

use super::{
    common::error::Result, erasure::ErasureService, imports::ImportService, past_imports::PastImportService,
    spaces::SpaceService,
};
use crate::{
    history::{History, Job, JobTask},
    supervisor::Supervisor,
};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A job that has made no progress for this long is taken over. If its node was only slow, the two share the work.
const ABANDONED_AFTER: Duration = Duration::from_secs(3);
/// An import that is not stored whole can only be discarded, so its node gets more time.
const DISCARDED_AFTER: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct ResumeService {
    pub history: Arc<History>,
    pub imports: ImportService,
    pub past_imports: PastImportService,
    pub spaces: SpaceService,
    pub erasure: ErasureService,
    pub supervisor: Arc<Supervisor>,
    /// What a single node found at its start. Nobody else can be working on these.
    pub left_over: Vec<Job>,
}

impl ResumeService {
    /// Runs for ever.
    pub async fn run(&self) {
        let mut resumed = HashMap::<_, _>::from_iter(self.left_over.iter().map(|job| (job.id, self.resume(job))));
        // Each job's number of slices, and since when it has had that.
        let mut progress = HashMap::<i64, (i64, Instant)>::new();
        loop {
            sleep(LOOK_EVERY).await;
            let jobs = self.history.pending_jobs().await.unwrap_or_default();
            let earlier = std::mem::take(&mut progress);
            resumed.retain(|_, task| !task.is_finished());
            for job in jobs.iter().filter(|job| !jobs.iter().any(|other| job.waits_for(other))) {
                let unchanged = earlier.get(&job.id).filter(|(slices, _)| *slices == job.slices);
                let since = unchanged.map_or_else(Instant::now, |(_, since)| *since);
                progress.insert(job.id, (job.slices, since));
                if since.elapsed() >= if job.is_storing() { DISCARDED_AFTER } else { ABANDONED_AFTER } {
                    resumed.entry(job.id).or_insert_with(|| self.resume(job));
                }
            }
        }
    }

    fn resume(&self, job: &Job) -> JoinHandle<()> {
        let (service, job) = (self.clone(), job.clone());
        self.supervisor.spawn("interrupted job", async move || {
            tracing::info!(job = job.id, space = ?&*job.space, "taking up an interrupted job");
            if let Err(error) = service.finish(&job).await {
                tracing::warn!(job = job.id, space = ?&*job.space, error = ?error.to_string(), "a job has to wait");
                sleep(RETRY_AFTER).await;
            }
        })
    }

    async fn finish(&self, job: &Job) -> Result<()> {
        match &job.task {
            JobTask::Import(_) if job.is_storing() => Ok(self.history.discard_partly_stored(job).await?),
            JobTask::Import(_) => self.imports.finish(job).await,
            JobTask::Undo { .. } => self.past_imports.finish_undo(job).await,
            JobTask::ZoneChange { .. } | JobTask::DepartmentZones(_) | JobTask::Lock { .. } => {
                self.spaces.finish_rebuild(job).await
            }
            JobTask::Erasure(task) => self.erasure.finish(job, task.user.as_ref()).await,
        }
    }
}

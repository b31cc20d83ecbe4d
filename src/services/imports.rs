//! Imports users or past sessions from a file.

use std::{
    fs::File,
    io::{Read, Seek},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use encoding_rs::Encoding;
use futures_util::{StreamExt, stream::LocalBoxStream};
use serde::Serialize;
use tokio::{io::AsyncWriteExt, time::timeout};
use utoipa::ToSchema;

use super::common::{
    error::{Error, Result, Submitted},
    flush::Flusher,
    signals::Signals,
};
use crate::{
    actors::user::{Engine, Task},
    auth::Access,
    directory::{Key, Text},
    history::{self, History, Job},
    settings::Settings,
    sheets::{self, DateOrder, Import, Upload},
    work_pools::{WorkPool, to_the_end},
};

/// The longest pause in an upload.
const STALL: Duration = Duration::from_secs(30);

#[derive(Serialize, ToSchema)]
pub struct Imported {
    rows: usize,
    /// The columns that were not read, if there are any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ignored_columns: Vec<Text>,
}

/// A file that is still arriving.
pub struct IncomingFile {
    pub chunks: LocalBoxStream<'static, Result<Bytes>>,
    pub announced_bytes: Option<u64>,
    /// For text without a byte-order mark.
    pub encoding: &'static Encoding,
}

#[derive(Clone)]
pub struct ImportService {
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub flusher: Flusher,
    pub signals: Signals,
    pub uploads: WorkPool,
    pub long_writes: WorkPool,
    pub settings: Arc<Settings>,
}

impl ImportService {
    pub async fn users(&self, access: &Access, file: Submitted<IncomingFile>, dry_run: bool) -> Result<Imported> {
        access.caller.may_edit_directory()?;
        let (Self { engine, history, .. }, space, by) = (self.clone(), access.space.id.clone(), access.actor());
        let store = async move |upload| {
            let Import { content, rows, ignored } = sheets::users(upload)?;
            let mut job = None;
            if !dry_run {
                engine.persistence.flush().await?;
                job = Some(history.store_users(&space, content, &by).await?);
            }
            Ok(Import { content: job, rows, ignored })
        };
        self.import(access, file, store).await
    }

    pub async fn sessions(
        &self,
        access: &Access,
        file: Submitted<IncomingFile>,
        dry_run: bool,
        date_order: Option<DateOrder>,
    ) -> Result<Imported> {
        access.caller.may_administer()?;
        let (Self { engine, history, .. }, id, by) = (self.clone(), access.space.id.clone(), access.actor());
        let store = async move |upload| {
            let space = history.space_after_jobs(&id).await?;
            let Import { content, rows, ignored } = sheets::sessions(upload, &space.calendar, date_order)?;
            // A period that this flush does not show begins after `now`, and so after every row.
            let now = engine.clock.now();
            engine.persistence.flush().await?;
            let job = if dry_run {
                history.check_sessions(&space, &content, now).await.map(|()| None)?
            } else {
                Some(history.store_sessions(&space, content, now, &by).await?)
            };
            Ok(Import { content: job, rows, ignored })
        };
        self.import(access, file, store).await
    }

    /// Receives the file, has `store` check it and store it as a job, and then finishes that job.
    async fn import(
        &self,
        access: &Access,
        file: Submitted<IncomingFile>,
        store: impl AsyncFnOnce(Upload) -> Result<Import<Option<Job>>> + Send + 'static,
    ) -> Result<Imported> {
        let (incoming, limit) = (file?, self.settings.limits.import);
        self.check_size(incoming.announced_bytes.unwrap_or_default())?;
        let reservation = self.uploads.reserve_for(access.caller.owner())?;
        let (encoding, mut file) = (incoming.encoding, self.receive(incoming.chunks).await?);
        let read_and_store = async move || {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
            store(Upload { bytes, encoding, limit }).await
        };
        let service = self.clone();
        to_the_end(async move {
            let Import { content, rows, ignored } = reservation.run(read_and_store).await??;
            if let Some(job) = content {
                service.finish_or_discard(&job).await?;
            }
            Ok(Imported { rows, ignored_columns: ignored })
        })
        .await
    }

    /// Uploads wait on disk, so only the one that is being imported is in memory.
    async fn receive(&self, mut chunks: LocalBoxStream<'static, Result<Bytes>>) -> Result<File> {
        let mut file = tokio::fs::File::from_std(tempfile::tempfile_in(&self.settings.server.data_dir)?);
        let mut received = 0;
        while let Some(chunk) =
            timeout(STALL, chunks.next()).await.map_err(|_| Error::Stalled("the file stopped arriving"))?
        {
            let chunk = chunk?;
            received += chunk.len() as u64;
            self.check_size(received)?;
            file.write_all(&chunk).await?;
        }
        file.flush().await?;
        Ok(file.into_std().await)
    }

    fn check_size(&self, bytes: u64) -> Result<()> {
        let limit = self.settings.limits.import;
        if bytes > limit.0 {
            return Err(Error::TooLarge(limit));
        }
        Ok(())
    }

    /// If the database refuses the very first rows, trying again cannot help, and nothing has been imported yet.
    async fn finish_or_discard(&self, job: &Job) -> Result<()> {
        match self.finish(job).await {
            Err(error @ Error::History(history::Error::Refused(_) | history::Error::Unreadable(_)))
                if self.history.discard_unapplied(job).await.unwrap_or(false) =>
            {
                Err(error)
            }
            finished => finished.map_err(Error::unfinished),
        }
    }

    /// Does all that follows the storing of the job. It can be repeated, on any node.
    pub(super) async fn finish(&self, job: &Job) -> Result<()> {
        self.history.wait_for_turn(job).await?;
        let (reservation, history, own_job) = (self.long_writes.reserve()?, self.history.clone(), job.clone());
        reservation.run(async move || history.apply_import(&own_job).await).await??;
        // It may have disabled users, or added departments.
        self.signals.space_changed(&job.space).await?;

        let live = self.engine.store.records_of(&job.space).await?.into_iter().map(|(user, _)| user).collect();
        let (history, own_job) = (self.history.clone(), job.clone());
        let updates = reservation.run(async move || history.live_updates(&own_job, &live).await).await??;
        let amend = |(user, input)| (Key { space: job.space.clone(), user }, Task::Amend(input));
        self.engine.each(updates.into_iter().map(amend)).await?;
        self.flusher.flush_if_quick().await;
        Ok(self.history.clear_import(job).await?)
    }
}

//! Imports users or past sessions from a file.

use std::{
    collections::BTreeMap,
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
};
use crate::{
    actors::user::{Engine, Task},
    auth::Access,
    directory::{Text, UserId},
    history::History,
    presence::Input,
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

/// What to tell the live record of each user whom an import has changed.
type LiveUpdates = BTreeMap<UserId, Input>;

#[derive(Clone)]
pub struct ImportService {
    pub engine: Arc<Engine>,
    pub history: Arc<History>,
    pub flusher: Flusher,
    pub long_writes: WorkPool,
    pub settings: Arc<Settings>,
}

impl ImportService {
    pub async fn users(&self, access: &Access, file: Submitted<IncomingFile>, dry_run: bool) -> Result<Imported> {
        let (Self { engine, history, .. }, space) = (self.clone(), access.space.id.clone());
        let store = async move |upload| {
            let Import { content, rows, ignored } = sheets::users(upload)?;
            let mut updates = LiveUpdates::new();
            if !dry_run {
                engine.persistence.flush().await?;
                let edited = history.edit_users(&space, &content).await?.into_iter();
                updates.extend(edited.map(|user| (user.id, Input::Directory(Box::new(user.profile)))));
            }
            Ok(Import { content: updates, rows, ignored })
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
        let (Self { engine, history, .. }, id) = (self.clone(), access.space.id.clone());
        let store = async move |upload| {
            let space = history.space(&id).await?.unwrap_or_else(|| history.new_space(&id));
            let Import { content, rows, ignored } = sheets::sessions(upload, &space.calendar, date_order)?;
            // A period that this flush does not show begins after `now`, and so after every row.
            let now = engine.clock.now();
            engine.persistence.flush().await?;
            let mut updates = LiveUpdates::new();
            if dry_run {
                history.check_sessions(&space, &content, now).await?;
            } else {
                let last_seen = history.import_sessions(&id, content, now).await?;
                updates.extend(last_seen.into_iter().map(|(user, at)| (user, Input::Seen(at))));
            }
            Ok(Import { content: updates, rows, ignored })
        };
        self.import(access, file, store).await
    }

    /// Receives the file, has `store` deal with it in the pool for long writes, and then updates the live records.
    async fn import(
        &self,
        access: &Access,
        file: Submitted<IncomingFile>,
        store: impl AsyncFnOnce(Upload) -> Result<Import<LiveUpdates>> + Send + 'static,
    ) -> Result<Imported> {
        access.caller.may_administer()?;
        let (incoming, limit) = (file?, self.settings.limits.import);
        self.check_size(incoming.announced_bytes.unwrap_or_default())?;
        let reservation = self.long_writes.reserve()?;
        let (encoding, mut file) = (incoming.encoding, self.receive(incoming.chunks).await?);
        let read_and_store = async move || {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
            store(Upload { bytes, encoding, limit }).await
        };
        let (service, access) = (self.clone(), access.clone());
        to_the_end(async move {
            let Import { content, rows, ignored } = reservation.run(read_and_store).await??;
            service.update_live_records(&access, content).await?;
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
            return Err(Error::TooLarge(format!("the file is larger than limits.import, {limit}; split it")));
        }
        Ok(())
    }

    async fn update_live_records(&self, access: &Access, mut updates: LiveUpdates) -> Result<()> {
        let live = self.engine.store.roster(&access.space.id).await?.into_iter();
        let updates = live.filter_map(|(user, _)| updates.remove_entry(&user));
        self.engine.each(updates.map(|(user, input)| (access.key(user), Task::Amend(input)))).await?;
        self.flusher.flush_if_quick().await;
        Ok(())
    }
}

//! Imports users, past sessions or shifts from a file.

use std::{
    fs::File,
    io::{Read, Seek},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use encoding_rs::Encoding;
use futures_util::{StreamExt, stream::LocalBoxStream};
use serde::{Deserialize, Serialize};
use tokio::{io::AsyncWriteExt, time::timeout};
use utoipa::{IntoParams, ToSchema};

use super::{
    common::{
        error::{Error, Result, Submitted},
        flush::Flusher,
        signals::Signals,
    },
    import_names::{NameCheck, NewNames},
};
use crate::{
    actors::user::{Engine, Task},
    auth::Access,
    directory::{Key, Space},
    history::{self, CheckedImport, Effect, History, Job, Warnings},
    settings::Settings,
    sheets::{self, ColumnChoices, DateOrder, Import, Layout, TimeRules, Upload},
    time::Seconds,
    work_pools::{WorkPool, to_the_end},
};

/// The longest pause in an upload.
const STALL: Duration = Duration::from_secs(30);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct ImportOptions {
    /// Check the file and work out its effect, but store nothing.
    #[serde(default)]
    dry_run: bool,
    /// A JSON object that names a column for a field, such as `{"user":"Email"}`. Null leaves the field unread.
    #[param(value_type = Option<String>)]
    columns: Option<String>,
    #[param(inline)]
    r#match: Option<Matching>,
    #[param(inline)]
    unknown: Option<Unknown>,
}

/// With `names`, a user, department or position may be given by its name, or by its id in another case.
#[derive(PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Matching {
    Ids,
    Names,
}

/// What becomes of a user who is not in the directory.
#[derive(PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Unknown {
    Create,
    Refuse,
}

impl ImportOptions {
    fn name_check<'a>(&self, history: &'a History, space: &'a Space) -> NameCheck<'a> {
        let (match_names, refuse_unknown) =
            (self.r#match == Some(Matching::Names), self.unknown == Some(Unknown::Refuse));
        NameCheck { history, space, match_names, refuse_unknown }
    }

    fn columns(&self) -> Result<ColumnChoices> {
        let choices = self.columns.as_deref().map(serde_json::from_str).transpose();
        let example = r#"columns: it must be a JSON object such as {"user":"Email"}"#;
        Ok(choices.map_err(|_| Error::malformed(example))?.unwrap_or_default())
    }
}

#[derive(Serialize, ToSchema)]
pub struct Imported {
    /// Null in a dry run.
    id: Option<String>,
    rows: usize,
    /// The rows that add no time, or that change no user or shift.
    unchanged_rows: usize,
    /// Online time, or for shifts the change in scheduled time.
    added_seconds: Seconds,
    #[serde(flatten)]
    layout: Layout,
    #[serde(flatten)]
    names: NewNames,
    #[serde(flatten)]
    warnings: Warnings,
}

impl Imported {
    fn of<T>(
        Import { rows, layout, warnings, .. }: Import<T>,
        names: NewNames,
        effect: &Effect,
        job: Option<&Job>,
    ) -> Self {
        let (id, added_seconds) = (job.map(|job| job.id.to_string()), Seconds::from_ms(effect.added_ms));
        Self { id, rows, unchanged_rows: effect.unchanged_rows, added_seconds, layout, names, warnings }
    }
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
    pub async fn users(
        &self,
        access: &Access,
        file: Submitted<IncomingFile>,
        options: ImportOptions,
    ) -> Result<Imported> {
        access.caller.may_edit_directory()?;
        let (Self { engine, history, .. }, space, by) = (self.clone(), access.space.clone(), access.actor());
        let columns = options.columns()?;
        let store = async move |upload| {
            let mut import = sheets::users(upload)?;
            engine.persistence.flush().await?;
            let names = options.name_check(&history, &space).users(&mut import).await?;
            sheets::refuse_repeats(&mut import.content).map_err(|fault| import.layout.added_to(fault))?;
            let unchanged_rows = import.rows - history.count_changes(&space.id, &import.content).await?;
            let (effect, checked_at) = (Effect::with_unchanged_rows(unchanged_rows), engine.clock.now());
            let checked = CheckedImport { space: space.id.clone(), by, rows: import.rows, effect, checked_at };
            let job = if options.dry_run { None } else { Some(history.store_users(&checked, &import.content).await?) };
            Ok((Imported::of(import, names, &checked.effect, job.as_ref()), job))
        };
        self.import(access, file, columns, store).await
    }

    pub async fn sessions(
        &self,
        access: &Access,
        file: Submitted<IncomingFile>,
        options: ImportOptions,
        date_order: Option<DateOrder>,
    ) -> Result<Imported> {
        access.caller.may_administer()?;
        let (Self { engine, history, .. }, id, by) = (self.clone(), access.space.id.clone(), access.actor());
        let (columns, overlong_after) =
            (options.columns()?, self.engine.timings.under(access.space.policy.as_deref()).overlong_after);
        let store = async move |upload| {
            let space = history.space_after_jobs(&id).await?;
            let name_check = options.name_check(&history, &space);
            let departments = &history.user_departments(&space, name_check.match_names).await?;
            let mut import =
                sheets::sessions(upload, TimeRules { space: &space, departments, date_order }, overlong_after)?;
            // A period that this flush does not show begins after `checked_at`, and so after every row.
            let checked_at = engine.clock.now();
            engine.persistence.flush().await?;
            let (names, new_users) = name_check.intervals(&mut import).await?;
            let effect = history.check_sessions(&space, &mut import.content, checked_at, &mut import.warnings).await?;
            let checked = CheckedImport { space: id, by, rows: import.rows, effect, checked_at };
            let job = match options.dry_run {
                true => None,
                false => Some(history.store_sessions(&checked, &mut import.content, &new_users).await?),
            };
            Ok((Imported::of(import, names, &checked.effect, job.as_ref()), job))
        };
        self.import(access, file, columns, store).await
    }

    pub async fn shifts(
        &self,
        access: &Access,
        file: Submitted<IncomingFile>,
        options: ImportOptions,
        date_order: Option<DateOrder>,
    ) -> Result<Imported> {
        access.caller.may_edit_directory()?;
        let (Self { engine, history, .. }, id, by) = (self.clone(), access.space.id.clone(), access.actor());
        let columns = options.columns()?;
        let store = async move |upload| {
            engine.persistence.flush().await?;
            let space = history.space_after_jobs(&id).await?;
            let name_check = options.name_check(&history, &space);
            let departments = &history.user_departments(&space, name_check.match_names).await?;
            let mut import = sheets::shifts(upload, TimeRules { space: &space, departments, date_order })?;
            let (names, new_users) = name_check.intervals(&mut import).await?;
            let effect = history.check_shifts(&space, &mut import.content, &mut import.warnings).await?;
            let checked = CheckedImport { space: id, by, rows: import.rows, effect, checked_at: engine.clock.now() };
            let job = match options.dry_run {
                true => None,
                false => Some(history.store_shifts(&checked, &import.content, &new_users).await?),
            };
            Ok((Imported::of(import, names, &checked.effect, job.as_ref()), job))
        };
        self.import(access, file, columns, store).await
    }

    /// Receives the file, has `store` check it and store it as a job, and then finishes that job.
    async fn import(
        &self,
        access: &Access,
        file: Submitted<IncomingFile>,
        columns: ColumnChoices,
        store: impl AsyncFnOnce(Upload) -> Result<(Imported, Option<Job>)> + Send + 'static,
    ) -> Result<Imported> {
        let (incoming, limit) = (file?, self.settings.limits.import);
        self.check_size(incoming.announced_bytes.unwrap_or_default())?;
        let reservation = self.uploads.reserve_for(access.caller.owner())?;
        let (encoding, mut file) = (incoming.encoding, self.receive(incoming.chunks).await?);
        let read_and_store = async move || {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
            store(Upload { bytes, encoding, limit, columns }).await
        };
        let service = self.clone();
        to_the_end(async move {
            let (imported, job) = reservation.run(read_and_store).await??;
            if let Some(job) = job {
                service.finish_or_discard(&job).await?;
            }
            Ok(imported)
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

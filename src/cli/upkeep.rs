//! `rollcall verify`, `replay`, `backup` and `partition`, which go to the database itself. All but the last work beside a
//! running server.

use std::{
    path::{Path, absolute},
    sync::Arc,
};

use anyhow::{Context, ensure};
use serde_json::json;

use super::{output::print, serve::start_log};
use crate::{
    actors::persistence::DeadLetters,
    app,
    clock::Clock,
    directory::Actor,
    history::{self, AuditEntry, History},
    services::{ReplayService, Replayed},
    settings::Settings,
    supervisor::Supervisor,
};

/// Past this many, differences are only counted.
const SHOWN: usize = 100;

pub async fn open_existing(settings: &Settings) -> anyhow::Result<History> {
    check_exists(settings)?;
    app::open_history(settings).await
}

pub fn check_exists(settings: &Settings) -> anyhow::Result<()> {
    let file = settings.server.data_dir.join("rollcall.db");
    let remedy = "run this where the server runs, with its settings";
    ensure!(settings.database.url.is_some() || file.exists(), "there is no database at {}; {remedy}", file.display());
    Ok(())
}

#[derive(Debug, thiserror::Error)]
#[error("differences found: {0}; `rollcall verify --repair` mends them")]
struct Differences(usize);

/// Whether `verify` failed because of what is stored, and not because it could not look.
pub fn is_damage(error: &anyhow::Error) -> bool {
    error.is::<Differences>() || error.downcast_ref().is_some_and(history::Error::is_damage)
}

pub async fn verify(settings: Settings, repair: bool) -> anyhow::Result<()> {
    let history = open_existing(&settings).await?;
    let (mut users, mut differences) = (0, 0);
    for space in history.space_ids().await? {
        let before = differences;
        let mut report = |difference: String| {
            differences += 1;
            if differences <= SHOWN {
                // The exit status still tells, if nobody reads on.
                _ = print(difference);
            }
        };
        users += history.verify(&space, repair, Clock::wall(), |difference| report(difference.to_string())).await?;
        history.verify_unit_totals(&space, repair).await?.into_iter().for_each(report);
        if repair && differences > before {
            let entry = AuditEntry::new(&Actor::command("verify"), &space, "history.repaired", &space);
            history.audit(vec![entry.with(json!({"differences": differences - before}))]).await?;
        }
    }
    history.close().await;
    ensure!(repair || differences == 0, Differences(differences));
    print(match differences {
        0 => format!("The ledger is sound. Users checked: {users}."),
        _ => format!("Differences repaired: {differences}. Users checked: {users}."),
    })
}

/// The copy gets its name only once it is whole, and only its owner can read it.
pub async fn backup(settings: Settings, file: &Path) -> anyhow::Result<()> {
    let sqlite = settings.database.url.as_ref().is_none_or(|url| url.reveal().starts_with("sqlite:"));
    ensure!(sqlite, "this copies only SQLite; use pg_dump or mysqldump");
    ensure!(!file.exists(), "{} exists already; name a new file", file.display());
    check_exists(&settings)?;
    let file = absolute(file)?;
    let cannot = || format!("cannot write {}", file.display());
    let copy = tempfile::NamedTempFile::new_in(file.parent().with_context(cannot)?).with_context(cannot)?;
    history::back_up(&settings.database_url()?, copy.path()).await.with_context(cannot)?;
    copy.as_file().sync_all().with_context(cannot)?;
    copy.persist_noclobber(&file).with_context(cannot)?;
    print(format!("The database is copied to {}.", file.display()))
}

pub async fn partition(settings: Settings) -> anyhow::Result<()> {
    start_log(&settings.log)?;
    let converted = |table: &str, rows| _ = print(format!("The table `{table}` is converted. Rows: {rows}."));
    history::partition(&settings.database_url()?, converted).await.context("cannot partition the database")?;
    print("The database is partitioned.")
}

pub async fn replay(settings: Settings) -> anyhow::Result<()> {
    let (history, dead_letters) =
        (Arc::new(open_existing(&settings).await?), DeadLetters::in_folder(&settings.server.data_dir));
    let service = ReplayService { history, dead_letters, supervisor: Supervisor::new(Arc::default()) };
    let replayed = service.replay().await;
    service.history.close().await;
    let (Replayed { written, failures }, file) = (replayed?, service.dead_letters.path().display());
    if written == 0 && failures.is_empty() {
        return print(format!("Nothing is set aside in {file}."));
    }
    failures.iter().take(SHOWN).try_for_each(|failure| print(failure.replace(char::is_control, " ")))?;
    print(format!("Changes written: {written}."))?;
    ensure!(failures.is_empty(), "changes that failed again: {}; they stay in {file}", failures.len());
    Ok(())
}

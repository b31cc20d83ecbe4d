//! What retention does between archiving a row and deleting it.

use std::{fs::File, io::read_to_string};

use flate2::read::MultiGzDecoder;
use jiff::tz::TimeZone;
use rollcall_entity::{session, span};
use sea_orm::{ConnectionTrait, PaginatorTrait};
use tempfile::TempDir;

use super::*;
use crate::{history::db::error::Error, presence::SessionId};

const DAY: Duration = Duration::from_secs(86_400);
const NOW: Time = Time(1_800_000_000_000);

/// A sealed space, with one old session.
async fn history_in(folder: &TempDir) -> Result<History> {
    let history = History::create(&format!("sqlite:{}/db", folder.path().display()), TimeZone::UTC).await?;
    history.create_space(&SpaceId::default()).await?;
    let (id, end) = (SessionId(uuid::Uuid::now_v7()), NOW - DAY * 100);
    let sql = format!(
        "INSERT INTO sessions (space, user, started_at, ended_at, id, last_input_at, transport, device, version) \
         VALUES ('default', 'ada', {0}, {0}, '{id}', 0, 'import', 'before', 0); \
         UPDATE spaces SET sessions_since = {1}, sealed_at = {1}",
        end.0, NOW.0
    );
    run(&history, &sql).await?;
    Ok(history)
}

async fn run(history: &History, sql: &str) -> Result<()> {
    let transaction = history.begin_write().await?;
    transaction.execute_unprepared(sql).await?;
    transaction.commit().await
}

fn archived(folder: &Path) -> String {
    let files = folder.read_dir().into_iter().flatten().flatten();
    files.flat_map(|file| read_to_string(MultiGzDecoder::new(File::open(file.path())?))).collect()
}

#[tokio::test]
async fn a_row_is_archived_without_the_write_lock_and_again_if_it_then_changes() -> Result<()> {
    let folder = TempDir::new().unwrap();
    let (history, old) = (history_in(&folder).await?, folder.path().join("old"));
    let (space, mut archive) = (SpaceId::default(), Some(ArchiveFiles::new(&old)));
    let transaction = history.begin_write().await?;
    let change = async {
        while !archived(&old).contains("before") {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        transaction.execute_unprepared("UPDATE sessions SET device = 'after'").await?;
        transaction.commit().await
    };
    let (deleted, ()) = tokio::try_join!(history.delete_expired(&space, Expired::Sessions(NOW), &mut archive), change)?;
    let lines = archived(&old);
    assert!(deleted == 1 && lines.lines().count() == 1 && lines.contains("after"), "{deleted}: {lines}");
    Ok(())
}

#[tokio::test]
async fn nothing_is_deleted_that_could_not_be_archived_or_is_not_sealed() -> Result<()> {
    let folder = TempDir::new().unwrap();
    let (history, space) = (history_in(&folder).await?, SpaceId::default());
    let mut not_a_folder = Some(ArchiveFiles::new(&folder.path().join("db")));
    let deleted = history.delete_expired(&space, Expired::Sessions(NOW), &mut not_a_folder).await;
    assert!(matches!(deleted, Err(Error::File { .. })), "{deleted:?}");
    assert_eq!(history.delete_expired(&space, Expired::Sessions(NOW + DAY), &mut None).await?, 0);
    assert_eq!(session::Entity::find().count(&history.reader).await?, 1);
    Ok(())
}

#[tokio::test]
async fn periods_with_many_spans_are_deleted_a_few_at_a_time() -> Result<()> {
    let folder = TempDir::new().unwrap();
    let history = history_in(&folder).await?;
    let four_periods_of_1500_spans = "\
        WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 5999) \
        INSERT INTO spans (space, user, started_at, ended_at, period, state, status) \
        SELECT 'default', 'ada', i, i + 1, i / 1500, 'active', 'available' FROM n; \
        INSERT INTO periods (space, user, started_at, ended_at, id, version) \
        SELECT space, user, MIN(started_at), MAX(ended_at), period, 0 FROM spans GROUP BY period";
    run(&history, four_periods_of_1500_spans).await?;
    let transactions = async || crate::history::db::sql::counter(&history.reader, "writes").await;
    let (before, expired) = (transactions().await?, Expired::Periods { before: NOW, across: None });
    assert_eq!(history.delete_expired(&SpaceId::default(), expired, &mut None).await?, 6004);
    assert_eq!((transactions().await? - before, span::Entity::find().count(&history.reader).await?), (4, 0));
    Ok(())
}

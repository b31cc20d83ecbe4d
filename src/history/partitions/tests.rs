//! Writing to and dropping partitions, on a real PostgreSQL.

use jiff::tz::TimeZone;
use rollcall_entity::{OPEN, period};
use sea_orm::{ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter};

use super::{
    layout::{DAY, PERIODS},
    pruning::Pruning,
    rows::upsert_detail,
};
use crate::{
    clock::Clock,
    history::db::{
        database::History,
        error::{Error, Result},
    },
    test_services::database::Database,
    time::Time,
};

fn days_ago(days: u32) -> i64 {
    (Clock::wall() - DAY * days).0
}

fn period(id: &str, started_at: i64, ended_at: i64) -> period::Model {
    let (space, user) = ("default".into(), "ada".into());
    period::Model { id: id.into(), space, user, started_at, ended_at, end_reason: None, version: 0 }
}

async fn write(history: &History, row: &period::Model) -> Result<()> {
    let transaction = history.begin_write().await?;
    // As a real writer does, it has locked the table before any partition is added.
    period::Entity::find().all(&*transaction).await?;
    upsert_detail::<period::Entity>(&transaction, vec![row.clone()]).await?;
    transaction.commit().await
}

#[tokio::test]
async fn a_row_is_stored_once_wherever_its_end_moves() -> Result<()> {
    let Some(database) = Database::postgres() else { return Ok(()) };
    let history = History::create(&database.fresh_url(), TimeZone::UTC).await?;
    let (start, now) = (days_ago(100), days_ago(0));
    let far_off = [now + 20 * 366 * 86_400_000, OPEN - 1];
    for end in [OPEN, OPEN, now, now, days_ago(70), start, far_off[0], far_off[1], OPEN, now] {
        let row = period("p", start, end);
        write(&history, &row).await?;
        let touching = Pruning::of::<period::Entity>(&history.reader).await?.touching(Time(start)..Time(start));
        assert_eq!(period::Entity::find().filter(touching).all(&history.reader).await?, std::slice::from_ref(&row));
        assert_eq!(period::Entity::find().all(&history.reader).await?, [row]);
    }
    // Started again after its first copy had ended, and by a clock that is far behind.
    for row in [period("p", now + 60_000, OPEN), period("p", -9000, -5000)] {
        write(&history, &row).await?;
        assert_eq!(period::Entity::find().all(&history.reader).await?, [row]);
    }
    Ok(())
}

#[tokio::test]
async fn a_missing_partition_is_no_rows_fault_and_outlasts_the_write_that_made_it() -> Result<()> {
    let Some(database) = Database::postgres() else { return Ok(()) };
    let history = History::create(&database.fresh_url(), TimeZone::UTC).await?;
    let row = period("p", days_ago(400), days_ago(400));
    let insert = async || period::Entity::insert(row.clone().into_active_model()).exec(&history.reader).await;
    assert!(matches!(insert().await.map_err(Error::from), Err(Error::Away(_))));
    upsert_detail::<period::Entity>(&history.begin_write().await?, vec![row.clone()]).await?;
    insert().await?;
    assert!(matches!(insert().await.map_err(Error::from), Err(Error::Refused(_))), "a duplicate is the row's fault");
    Ok(())
}

#[tokio::test]
async fn a_partition_is_dropped_only_as_it_was_counted_and_comes_back_for_a_late_row() -> Result<()> {
    let Some(database) = Database::postgres() else { return Ok(()) };
    let url = database.fresh_url();
    let (history, other_node) =
        (History::create(&url, TimeZone::UTC).await?, History::open(&url, TimeZone::UTC).await?);
    let row = period("p", days_ago(400), days_ago(400));
    write(&other_node, &row).await?;
    let old = history.partitions_before(PERIODS, Time(days_ago(100))).await?;
    for change in [
        "UPDATE periods SET version = 1",
        "INSERT INTO periods SELECT space, 'bob', 0, ended_at, 'q', NULL, 0 FROM periods",
    ] {
        let census = history.census(&old).await?;
        history.reader.execute_unprepared(change).await?;
        assert!(history.begin_drop(&census).await.is_none(), "{change}");
    }
    history.drop_partitions(&history.census(&old).await?).await?;
    assert_eq!(history.partitions_before(PERIODS, Time(days_ago(100))).await?, []);
    write(&other_node, &row).await?;
    assert_eq!(period::Entity::find().all(&history.reader).await?, [row]);
    Ok(())
}

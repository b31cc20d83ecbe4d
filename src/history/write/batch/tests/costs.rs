//! What a batch asks of the database does not grow with its users' history, or with the number of its spaces.

use std::{sync::Arc, time::Duration};

use jiff::tz::TimeZone;
use sea_orm::{ConnectionTrait, DbBackend, Statement};
use tempfile::TempDir;

use crate::{
    directory::SpaceId,
    history::{
        db::{database::History, error::Result, guard::Cost},
        write::archive::Archive,
    },
    ledger::Entry,
    presence::{
        EndReason,
        tests::{Rig, minutes, seconds},
    },
    test_services::database::Database,
};

async fn sqlite(folder: &TempDir) -> Result<History> {
    History::create(&format!("sqlite:{}/db", folder.path().display()), TimeZone::UTC).await
}

async fn cost_of<T>(history: &History, work: impl Future<Output = Result<T>>) -> Result<Cost> {
    *history.guard.cost.lock() = Cost::default();
    work.await?;
    Ok(*history.guard.cost.lock())
}

/// Writes, as one batch, what the users have done since the last call.
async fn write(history: &History, users: &mut [Rig]) -> Result<Cost> {
    let changes = users.iter_mut().flat_map(|user| user.changes.drain(..)).filter(|change| change.durable);
    cost_of(history, history.write(&Vec::from_iter(changes.map(|change| Entry::Change(Arc::new(change)))))).await
}

/// Does `round` 400 times, `apart` from each other, and compares an early one with the last.
async fn assert_level(mut ada: Rig, apart: Duration, round: impl Fn(&mut Rig, usize)) -> Result<()> {
    let folder = TempDir::new().unwrap();
    let (history, mut costs) = (sqlite(&folder).await?, Vec::new());
    for number in 0..400 {
        ada.wait(apart);
        let is_measured = number == 3 || number == 399;
        if is_measured {
            write(&history, std::slice::from_mut(&mut ada)).await?;
        }
        round(&mut ada, number);
        if is_measured {
            costs.push(write(&history, std::slice::from_mut(&mut ada)).await?);
        }
    }
    assert_eq!(costs[0], costs[1]);
    history.verify(&ada.key.space, false, ada.now, |difference| panic!("{difference}")).await.map(drop)
}

fn change_status(ada: &mut Rig, number: usize) {
    ada.set_status(["on_call", "meeting"][number % 2], None);
}

fn online() -> Rig {
    let mut ada = Rig::new("ada");
    ada.connect();
    ada
}

#[actix::test]
async fn the_400th_status_change_of_a_day_costs_what_an_early_one_does() -> Result<()> {
    assert_level(online(), seconds(30), change_status).await
}

#[actix::test]
async fn so_does_a_status_change_in_a_period_that_has_been_open_for_weeks() -> Result<()> {
    assert_level(online(), minutes(120), change_status).await
}

#[actix::test]
async fn so_does_the_400th_tab_of_a_period() -> Result<()> {
    assert_level(online(), seconds(30), |ada, _| {
        let tab = ada.connect();
        ada.bye(tab);
    })
    .await
}

#[actix::test]
async fn so_does_the_400th_period_of_a_day() -> Result<()> {
    assert_level(Rig::new("ada"), seconds(30), |ada, _| {
        let tab = ada.connect();
        ada.wait(seconds(5));
        ada.bye(tab);
    })
    .await
}

/// The statements that it takes for one user in each of so many new spaces to join, be restored and leave.
async fn statements(history: &History, spaces: u64) -> Result<Vec<u64>> {
    let user = |number| {
        let mut user = Rig::new("ada").numbered(spaces << 8 | number);
        user.key.space = SpaceId::stored(&format!("{number} of \"{spaces}\\"));
        user
    };
    let mut users = Vec::from_iter((0..spaces).map(user));
    let keys = Vec::from_iter(users.iter().map(|user| user.key.clone()));
    let tabs = Vec::from_iter(users.iter_mut().map(Rig::connect));
    let mut costs = vec![write(history, &mut users).await?];
    costs.push(
        cost_of(history, async {
            history.find(&keys).await.inspect(|found| assert!(found.keys().len() == keys.len()))
        })
        .await?,
    );
    costs.push(cost_of(history, history.open_periods()).await?);
    // Each turns idle, and then the end is backdated to before that.
    users.iter_mut().for_each(|user| user.wait(minutes(6)));
    costs.push(write(history, &mut users).await?);
    for (user, tab) in users.iter_mut().zip(tabs) {
        user.drop_at(tab, user.now - minutes(2), EndReason::Timeout);
        user.wait(minutes(1));
    }
    costs.push(write(history, &mut users).await?);
    Ok(costs.iter().map(|cost| cost.statements).collect())
}

#[actix::test]
async fn sixty_spaces_take_as_many_round_trips_as_one() -> Result<()> {
    let Some(database) = Database::postgres() else { return Ok(()) };
    let history = History::create(&database.fresh_url(), TimeZone::UTC).await?;
    // With the ClickHouse copy's log, and after whatever only a database's first writes have to do.
    history.begin_copy().await?;
    statements(&history, 2).await?;
    assert_eq!(statements(&history, 60).await?, statements(&history, 1).await?);
    Ok(())
}

/// A new database's tables have no statistics, and nor has each new partition.
#[actix::test]
async fn a_rush_reads_only_its_users_rows_before_postgres_has_statistics() -> Result<()> {
    const USERS: u64 = 600;
    let Some(database) = Database::postgres() else { return Ok(()) };
    let url = database.fresh_url();
    let history = History::create(&url, TimeZone::UTC).await?;
    let mut users = Vec::from_iter((0..USERS).map(|number| Rig::new(&format!("user-{number}")).numbered(number)));
    let tabs = Vec::from_iter(users.iter_mut().map(Rig::connect));
    for some in users.chunks_mut(200) {
        write(&history, some).await?;
    }
    for (user, tab) in users.iter_mut().zip(tabs) {
        user.wait(minutes(1));
        user.bye(tab);
    }
    for some in users.chunks_mut(200) {
        write(&history, some).await?;
    }
    // A connection reports what it has read as it closes.
    history.close().await;
    let db = sea_orm::Database::connect(&url).await?;
    let sql = "SELECT SUM(n_tup_del)::bigint, SUM(seq_tup_read + idx_tup_fetch)::bigint FROM pg_stat_user_tables";
    for _ in 0..1000 {
        let row = db.query_one_raw(Statement::from_string(DbBackend::Postgres, sql)).await?.unwrap();
        let (deleted, read): (i64, i64) = row.try_get_many_by_index()?;
        if deleted >= 2 * USERS as i64 {
            assert!(read < 50 * USERS as i64, "{read} rows were read");
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("PostgreSQL has not counted the rows that moved when they ended");
}

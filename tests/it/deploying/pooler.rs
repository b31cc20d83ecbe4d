//! PostgreSQL behind PgBouncer.

use futures_util::future::join_all;
use sea_orm::{ConnectionTrait, DbBackend, Statement};

use super::records_a_period;
use crate::{
    services::{database::Database, pooler::Pooler, redis::Redis},
    support::*,
};

async fn two_nodes_work_behind(settings: &str) {
    let (Some(postgres), Some(redis)) = (Database::postgres(), Redis::start()) else { return };
    let Some(pooler) = Pooler::start(&postgres.service, settings) else { return };
    let direct = postgres.fresh_url();
    let shared = [("database.url", &*pooler.url(&direct)), ("redis.url", &*redis.url())];
    let (mut one, other) = tokio::join!(Server::start(&shared), Server::start(&shared));
    one.load(&["ada,2021-03-04 09:00,2021-03-04 10:00"]).await;
    // Many different statements at once, so that the pooler has to mix them over its connections.
    let visit = async |number: usize| {
        let node = [&one, &other][number % 2];
        records_a_period(node, &format!("user{number}")).await;
        assert_eq!(node.history("spans", "ada").await.len(), 1);
    };
    join_all((0..24).map(visit)).await;
    assert!(!one.log().contains("prepared") && !other.log().contains("prepared"), "{}", one.log());

    one.stop("KILL").await;
    one.launch().await;
    one.assert_sound().await;
    let locks = Statement::from_string(DbBackend::Postgres, "SELECT FROM pg_locks WHERE locktype = 'advisory'");
    assert!(sea_orm::Database::connect(direct).await.unwrap().query_all_raw(locks).await.unwrap().is_empty());
}

#[tokio::test]
async fn two_nodes_work_behind_pgbouncer_in_session_mode() {
    two_nodes_work_behind("").await;
}

/// Reports alone would take all of these connections, and keep them.
#[tokio::test]
async fn reports_take_turns_with_joining_users_for_a_poolers_connections() {
    two_nodes_work_behind("default_pool_size = 14").await;
}

#[tokio::test]
async fn two_nodes_work_behind_pgbouncer_in_transaction_mode() {
    two_nodes_work_behind("pool_mode = transaction").await;
}

#[tokio::test]
async fn only_a_pooler_is_taken_for_one() {
    let Some(postgres) = Database::postgres() else { return };
    let Some(pooler) = Pooler::start(&postgres.service, "") else { return };
    let direct = postgres.fresh_url();
    for (url, is_pooler) in [(pooler.url(&direct), true), (direct, false)] {
        let report = Server::new(&[("database.url", &url)]).run(&["doctor"]).await;
        assert_eq!(String::from_utf8_lossy(&report.stdout).contains("behind a pooler"), is_pooler, "{report:?}");
    }
}

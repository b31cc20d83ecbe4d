//! Asks the database about itself, for `rollcall doctor`. It changes nothing.

use std::time::{Duration, Instant};

use sea_orm::{ConnectionTrait, DbBackend};

use super::{
    error::Result,
    migrate::{applied, check_current, check_encoding},
    single::{self, is_behind_pooler},
    sql::one_value,
};
use crate::{
    clock::Clock,
    history::partitions::{catalog, layout::TABLES},
    time::Time,
};

pub struct DatabaseFacts {
    /// Such as `PostgreSQL 15.4`.
    pub product: String,
    pub encoding: Result<()>,
    /// `None` if it has no tables of Rollcall's yet.
    pub schema: Option<Result<()>>,
    /// `None` for SQLite.
    pub server: Option<ServerFacts>,
}

pub struct ServerFacts {
    pub read_only: bool,
    pub behind_pooler: bool,
    pub lacks_partitions: bool,
    pub max_connections: i64,
    pub round_trip: Duration,
    /// How far its clock is from this machine's.
    pub clock_distance: Duration,
}

/// What each kind of server is asked.
struct Questions {
    product: &'static str,
    read_only: &'static str,
    max_connections: &'static str,
    time: &'static str,
}

const POSTGRES: Questions = Questions {
    product: "SELECT 'PostgreSQL ' || split_part(current_setting('server_version'), ' ', 1)",
    read_only: "SELECT current_setting('transaction_read_only')::boolean::int::bigint",
    max_connections: "SELECT current_setting('max_connections')::bigint",
    time: "SELECT (extract(epoch FROM clock_timestamp()) * 1000)::bigint",
};
const MYSQL: Questions = Questions {
    product: "SELECT CAST(CONCAT(IF(VERSION() LIKE '%MariaDB%', 'MariaDB ', 'MySQL '), \
              SUBSTRING_INDEX(VERSION(), '-', 1)) AS CHAR)",
    read_only: "SELECT CAST(CONCAT(@@read_only) NOT IN ('0', 'OFF') AS SIGNED)",
    max_connections: "SELECT CAST(@@max_connections AS SIGNED)",
    time: "SELECT CAST(UNIX_TIMESTAMP(NOW(3)) * 1000 AS SIGNED)",
};

pub async fn inspect(url: &str) -> Result<DatabaseFacts> {
    let db = single::open(url).await?;
    let is_new = matches!(applied(&db).await, Ok(0));
    let schema = if is_new { None } else { Some(check_current(&db).await) };
    let (product, server) = match db.get_database_backend() {
        DbBackend::Sqlite => (one_value(&db, "SELECT 'SQLite ' || sqlite_version()").await?, None),
        backend => {
            let ask = if backend == DbBackend::Postgres { POSTGRES } else { MYSQL };
            let began = Instant::now();
            db.execute_unprepared("SELECT 1").await?;
            let server = ServerFacts {
                // The pool pings its connection before it lends it.
                round_trip: began.elapsed() / 2,
                clock_distance: Time(one_value(&db, ask.time).await?).distance(Clock::wall()),
                read_only: one_value::<i64>(&db, ask.read_only).await? != 0,
                behind_pooler: is_behind_pooler(&db).await?,
                lacks_partitions: backend == DbBackend::Postgres
                    && !is_new
                    && catalog::read(&db).await?.len() < TABLES.len(),
                max_connections: one_value(&db, ask.max_connections).await?,
            };
            (one_value(&db, ask.product).await?, Some(server))
        }
    };
    let facts = DatabaseFacts { product, encoding: check_encoding(&db).await, schema, server };
    db.close().await?;
    Ok(facts)
}

//! One connection, for what comes before a node's pools or runs without them: checks, migrations and copying.

use std::{sync::Arc, time::Duration};

use sea_orm::{ConnectionTrait, DbBackend};

use super::{
    connect::{connect, plain},
    error::Result,
    guard::{Guard, Pool},
    sql::one_value,
    statement_limit::ASK_MYSQL,
};

/// The longest that a statement may take which only asks about the database.
const CHECK_LIMIT: Duration = Duration::from_secs(30);

/// It works with or without a pooler. No statement may take longer than [`CHECK_LIMIT`].
pub async fn open(url: &str) -> Result<Pool> {
    let connection = connect(plain(url)).await?;
    let backend = connection.get_database_backend();
    let guard = Arc::new(Guard::new(None, backend == DbBackend::Postgres));
    let db = Pool::new(connection, guard.clone(), CHECK_LIMIT);
    if backend == DbBackend::MySql {
        guard.statement_limit.set(one_value(&db, ASK_MYSQL).await?);
    }
    Ok(db)
}

/// The driver sends these two settings when it connects. PostgreSQL names `client` as their source only if that message
/// reached it: a pooler answers the message itself, and passes the settings on with `SET`.
pub async fn is_behind_pooler(db: &Pool) -> Result<bool> {
    let from_others = "SELECT EXISTS (SELECT FROM pg_settings \
                       WHERE name IN ('application_name', 'TimeZone') AND source <> 'client')";
    Ok(db.get_database_backend() == DbBackend::Postgres && one_value(db, from_others).await?)
}

//! A random id that tells one database from another, whatever URL it is reached by.

use super::{
    database::History,
    error::Result,
    sql::{counter, set_counter},
};

const COUNTER: &str = "database_id";

impl History {
    /// The first caller chooses it.
    pub async fn database_id(&self) -> Result<i64> {
        // Without the write lock first, because a long import may be holding it.
        let mut id = counter(&self.lookup, COUNTER).await?;
        if id == 0 {
            let transaction = self.begin_write().await?;
            id = counter(&*transaction, COUNTER).await?;
            if id == 0 {
                id = rand::random_range(1..i64::MAX);
                set_counter(&*transaction, COUNTER, id).await?;
            }
            transaction.commit().await?;
        }
        Ok(id)
    }
}

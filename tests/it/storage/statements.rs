//! Writes that are larger than the database takes in one statement.

use sea_orm::TransactionTrait;

use super::*;

/// 128 records of 14 KB each are one batch, since they queue up while the test holds the write lock.
#[tokio::test]
async fn a_batch_above_max_allowed_packet_is_stored() {
    let Some(database) = Database::mariadb() else { return };
    let url = database.fresh_url();
    let db = connect(&url).await;
    db.execute_unprepared("SET GLOBAL max_allowed_packet = 1048576").await.unwrap();
    let server = Server::start(&[("database.url", &url)]).await;
    let rooms = Value::from_iter((0..14).map(|room| (format!("room:{room}"), json!({"text": "x".repeat(1000)}))));

    let lock = db.begin().await.unwrap();
    lock.execute_unprepared("UPDATE counters SET value = value + 1 WHERE name = 'writes'").await.unwrap();
    for user in 0..128 {
        let credential = token(&format!("user-{user}"), json!({"rooms": ["room:*"]}));
        let answer = server.call("POST", "/v1/heartbeat", Some(&credential), Some(json!({"rooms": rooms}))).await;
        assert_eq!(answer.status, 200, "{}", answer.json);
    }
    lock.commit().await.unwrap();

    until("all are stored", async || count(&db, "periods").await == Some(128)).await;
    assert_eq!(server.metric("rows_set_aside_total").await, 0);
}

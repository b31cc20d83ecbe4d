//! Who gets in while the database fails.

use sea_orm::TransactionTrait;

use super::*;

async fn with_a_ban() -> Server {
    let mut server = Server::start(&[SQLITE]).await;
    for space in ["acme", "default"] {
        server.put(&format!("/v1/users/gone?space={space}"), json!({"enabled": false})).await;
    }
    restart(&mut server).await;
    server
}

async fn statuses(server: &Server, space: &str) -> [u16; 2] {
    let [gone, ada] = ["gone", "ada"].map(|user| token(user, json!({"space": space})));
    [beat(server, &gone).await, beat(server, &ada).await]
}

#[tokio::test]
async fn a_locked_database_is_still_read() {
    let server = with_a_ban().await;
    let lock = server.sqlite().await.begin().await.unwrap();
    lock.execute_unprepared("UPDATE counters SET value = value").await.unwrap();
    server.until_fault("database").await;
    assert_eq!(statuses(&server, "acme").await, [403, 200]);
}

#[tokio::test]
async fn nobody_enters_a_space_that_cannot_be_loaded() {
    let server = with_a_ban().await;
    server.execute("ALTER TABLE spaces RENAME TO elsewhere").await;
    assert_eq!(statuses(&server, "acme").await, [503, 503]);
    assert_eq!(server.refusal(json!({"type": "hello", "token": token("gone", json!({"space": "acme"}))})).await, 1013);
    assert_eq!(statuses(&server, "default").await, [403, 200]);
    server.execute("ALTER TABLE elsewhere RENAME TO spaces").await;
    until("the space is known", async || statuses(&server, "acme").await == [403, 200]).await;
}

//! A database that is far away, under many spaces.

use std::time::Duration;

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn sixty_spaces_are_stored_and_restored_with_postgres_20_ms_away() {
    let Some(database) = Database::postgres() else { return };
    let (near, distant) = database.distant_url(Duration::from_millis(20));
    let mut server = Server::start(&[("database.url", &distant), ("presence.grace", "5s")]).await;
    let tokens = Vec::from_iter((0..60).map(|space| token("ada", json!({"space": format!("s{space}")}))));
    // A busy machine may make a space's first load time out, and clients then try again.
    let join = async |token: &String| until("the user is let in", async || beat(&server, token).await == 200).await;
    join_all(tokens.iter().map(join)).await;
    let db = connect(&near).await;
    until("every period is stored", async || count(&db, "periods").await == Some(60)).await;

    server.stop("KILL").await;
    server.settings.insert("presence.restart_window".into(), "0s".into());
    server.launch().await;
    until("every period ends", async || count(&db, "periods WHERE end_reason IS NOT NULL").await == Some(60)).await;
    assert_eq!(count(&db, "spaces").await, Some(61));
}

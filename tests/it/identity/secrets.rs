//! Secrets in files.

use std::fs::write;

use super::me;
use crate::support::*;

#[tokio::test]
async fn secrets_are_read_from_files_and_never_printed() {
    let mut server = Server::new(&[("auth.api_key_file", "keys"), ("database.url_file", "url")]);
    server.settings.remove("database.url");
    let (folder, second) = (server.folder().to_owned(), "quince-quince-quince-quince-quince");
    write(folder.join("keys"), format!("\u{feff}{API_KEY}\r\n{second}\r\n")).unwrap();
    write(folder.join("url"), "sqlite:from-a-file.db\n").unwrap();
    write(folder.join("client"), "quince").unwrap();
    let provider = "[[auth.providers]]\nissuer = 'http://127.0.0.1:1/'\naudience = 'a'\nroles = { admin = 'it' }\n\
                    login = { client_id = 'a', client_secret_file = 'client' }";
    write(folder.join("rollcall.toml"), provider).unwrap();
    assert!(server.complaint(&["config"]).await.contains("auth.api_key_file cannot be set together with auth.api_key"));

    server.settings.remove("auth.api_key");
    let printed = server.printed(&["config"]).await;
    assert!(printed.contains("client_secret = \"********\"") && !printed.contains("quince"), "{printed}");
    server.launch().await;
    assert_eq!([me(&server, API_KEY).await.status, me(&server, second).await.status], [200, 200]);
    assert!(folder.join("from-a-file.db").exists());

    write(folder.join("keys"), "\n").unwrap();
    assert!(server.complaint(&["config"]).await.contains("auth.api_key_file names an empty file"));
    server.settings.insert("auth.api_key_file".into(), second.into());
    let complaint = server.complaint(&["config"]).await;
    assert!(complaint.contains("auth.api_key_file names a file that cannot be read") && !complaint.contains("quince"));
}

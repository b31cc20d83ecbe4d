//! The command line.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

#[tokio::test]
async fn with_no_secrets_a_new_user_mints_a_token_and_sees_themselves() {
    let mut server = Server::new(&[("auth.issuer", "login"), ("auth.audience", "rollcall")]);
    server.settings.retain(|key, _| key != "auth.token_secret" && key != "auth.api_key");
    assert!(server.complaint(&["token", "ada"]).await.contains("run this in the server's folder"));
    assert!(server.complaint(&["online"]).await.contains("auth.api_key is not set"));
    assert!(!server.folder().join("data").exists());
    server.launch().await;
    let token = server.printed(&["token", "ada", "--name", "Ada\x1b[2J", "--department", "support"]).await;
    let secrets = server.folder().join("data/secrets.toml");
    assert_eq!(secrets.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(server.printed(&["online"]).await, "Nobody is online.\n");
    let _ada = server.hello(token.strip_suffix('\n').unwrap(), json!({})).await;
    let table = server.printed(&["online"]).await;
    assert!(table.contains("Ada") && table.contains("support") && !table.contains('\x1b'), "{table}");
    server.call("GET", "/v1/me", Some(server.printed(&["token", "bo", "--space", "acme"]).await.trim()), None).await;
    until("the space exists", async || server.run(&["online", "--space", "acme"]).await.status.success()).await;
    assert_eq!(server.printed(&["online", "--json", "--space", "acme"]).await, "[]\n");
}

#[tokio::test]
async fn config_prints_settings_with_secrets_masked() {
    let server = Server::new(&[]);
    std::fs::write(server.folder().join("rollcall.toml"), "presence.idle_after = '7m'").unwrap();
    let settings = server.printed(&["config"]).await;
    assert!(settings.contains("idle_after = \"7m\"") && !settings.contains(SECRET) && !settings.contains(API_KEY));
    assert!(settings.contains("keep = \"90d\"") && settings.contains("grace = \"1500ms\""), "{settings}");
    assert!(!server.folder().join("data").exists());
    std::fs::write(server.folder().join("rollcall.toml"), "presence.idle_afer = '7m'").unwrap();
    assert!(server.complaint(&["config"]).await.contains("idle_afer"));
}

#[tokio::test]
async fn migrate_can_be_repeated() {
    let server = Server::new(&[]);
    assert_eq!(server.printed(&["migrate"]).await, server.printed(&["migrate"]).await);
    server.execute("SELECT id FROM periods").await;
}

#[tokio::test]
async fn a_command_that_fails_says_why() {
    let mut server = Server::start(&[]).await;
    assert!(server.complaint(&["serve"]).await.contains("server.listen"));
    assert!(server.complaint(&["token", "ada", "--role", "owner"]).await.contains("supervisor"));
    let second = tokio::process::Command::from(server.command()).kill_on_drop(true).output();
    let second = tokio::time::timeout(PATIENCE, second).await.unwrap().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("another server is using this data folder"));
    server.settings.insert("auth.api_key".into(), SECRET.into());
    assert!(server.complaint(&["online"]).await.contains("401"));
}

#[tokio::test]
async fn completions_name_the_commands_and_the_version_is_the_packages() {
    let server = Server::new(&[]);
    let script = String::from_utf8(server.run(&["completions", "bash"]).await.stdout).unwrap();
    assert!(script.contains("complete -F") && script.contains("--department"), "{script}");
    assert_eq!(server.run(&["--version"]).await.stdout, format!("rollcall {}\n", env!("CARGO_PKG_VERSION")).as_bytes());
}

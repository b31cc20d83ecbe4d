//! The data folder's files: who can read them, and what happens when they vanish or the disk fills.

use std::{
    fs::{self, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::Command,
};

use super::*;

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

/// The data folder, and all that is in it.
fn all_files(server: &Server) -> Vec<PathBuf> {
    let folder = server.folder().join("data");
    folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([folder]).collect()
}

#[tokio::test]
async fn only_the_owner_can_read_the_files() {
    let mut server = Server::start(&[SQLITE]).await;
    server.execute("CREATE TRIGGER picky BEFORE INSERT ON sessions BEGIN SELECT RAISE(ABORT, 'no'); END").await;
    server.connect("ada").await.bye().await;
    until("the changes are set aside", async || server.metric("rows_set_aside_total").await == 2).await;
    server.stop("KILL").await;
    for _ in 0..2 {
        let files = all_files(&server);
        assert!(files.len() >= 8, "{files:?}");
        for file in files {
            assert_eq!(mode(&file) & 0o077, 0, "{file:?}");
            fs::set_permissions(&file, Permissions::from_mode(mode(&file) | 0o044)).unwrap();
        }
        server.launch().await;
        server.stop("KILL").await;
    }

    // A folder that holds other things too is not ours to close.
    let (folder, theirs) = (server.folder().join("data"), data_file(&server, "theirs"));
    fs::write(&theirs, "").unwrap();
    for path in [&folder, &theirs] {
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }
    server.launch().await;
    assert_eq!([mode(&folder), mode(&theirs)], [0o755; 2]);
}

/// Returns the server, restarted, after `harm` was done to its files between ada's visit and bob's.
async fn after(harm: impl FnOnce(&Server, &Path), signal: &str) -> Server {
    let mut server = Server::start(&[SQLITE]).await;
    assert!(server.run(&["backup", "old.db"]).await.status.success());
    server.connect("ada").await.bye().await;
    server.ended("ada").await;
    harm(&server, &data_file(&server, "rollcall.db"));
    server.until_fault("deleted or replaced").await;
    server.connect("bob").await.bye().await;
    assert_eq!(server.call("PUT", "/v1/positions/lead", Some(API_KEY), Some(json!({}))).await.status, 503);
    until("the changes are spooled", async || read(&server, "spool.jsonl").contains("logout")).await;
    server.stop(signal).await;
    server.launch().await;
    assert_eq!(server.ended("bob").await.len(), 1);
    server.assert_sound().await;
    server
}

#[tokio::test]
async fn a_deleted_database_is_rescued_and_new_history_waits() {
    let server = after(|server, _| fs::remove_dir_all(server.folder().join("data")).unwrap(), "KILL").await;
    let rescued = all_files(&server).into_iter().find(|file| file.to_string_lossy().contains("rescued")).unwrap();
    assert_eq!(count(&connect(&format!("sqlite:{}", rescued.display())).await, "periods").await, Some(1));
}

#[tokio::test]
async fn a_replaced_database_is_not_mixed_with_the_old_one() {
    let (renamed, copied) = tokio::join!(
        after(|server, file| fs::rename(server.folder().join("old.db"), file).unwrap(), "KILL"),
        after(|server, file| _ = fs::copy(server.folder().join("old.db"), file).unwrap(), "TERM"),
    );
    for server in [renamed, copied] {
        assert_eq!(fields(&server.items("/v1/users").await, "id"), json!([["bob"]]));
    }
}

#[tokio::test]
async fn a_deleted_log_loses_nothing() {
    let server = after(|server, _| fs::remove_file(data_file(server, "rollcall.db-wal")).unwrap(), "KILL").await;
    assert_eq!(server.ended("ada").await.len(), 1);
}

/// A small file system in memory. Only root can mount one.
struct SmallDisk(tempfile::TempDir);

impl SmallDisk {
    fn mount() -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        let mounted =
            Command::new("mount").args(["-t", "tmpfs", "-o", "size=12m", "tmpfs"]).arg(folder.path()).output();
        if !mounted.is_ok_and(|output| output.status.success()) {
            _ = writeln!(std::io::stderr(), "left out, because no tmpfs can be mounted: the test of a full disk");
            return None;
        }
        Some(Self(folder))
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        _ = Command::new("umount").arg("-l").arg(self.0.path()).status();
    }
}

#[tokio::test]
async fn a_full_disk_loses_nobody_who_was_let_in() {
    let Some(disk) = SmallDisk::mount() else { return };
    let (folder, filler) = (disk.0.path().to_str().unwrap(), disk.0.path().join("filler"));
    let mut server =
        Server::start(&[("server.data_dir", folder), ("database.url", &format!("sqlite:{folder}/db"))]).await;
    let early = server.connect("early").await;
    assert!(fs::write(&filler, vec![1; 12 << 20]).is_err());
    server.until_fault("disk").await;
    let mut admitted = 0;
    loop {
        let mut socket = Socket::open(&server).await;
        socket.send(json!({"type": "hello", "token": token(&format!("user{admitted}"), json!({}))}));
        match socket.next().await {
            frame if frame["type"] == "welcome" => socket.bye().await,
            frame => break assert_eq!(frame["code"], 1013),
        }
        admitted += 1;
    }
    early.bye().await;
    assert!(server.stop("TERM").await.success());
    fs::remove_file(filler).unwrap();
    server.launch().await;
    let periods = server.items(&format!("/v1/periods?{EVER}")).await;
    assert_eq!(fields(&periods, "end_reason"), json!(vec![["logout"]; admitted + 1]));
    // The reserve holds at least 80 of them. A slower crowd gets further, since a spooled change needs less than was kept.
    assert!(admitted > 50, "{admitted}");
}

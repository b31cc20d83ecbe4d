//! The files of a SQLite database: creates them private, and notices if they are deleted or replaced while open.
//!
//! SQLite itself would go on writing to a deleted file, and all of that would vanish when the process ends.

use std::{
    fs::File,
    io::{self, ErrorKind, Read, Seek},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use parking_lot::Mutex;
use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement, sqlx::sqlite::SqliteConnectOptions};

use super::{
    connect::{connect, plain},
    error::{Error, Result},
};
use crate::{file_id::FileId, private_files};

pub struct SqliteFile {
    path: PathBuf,
    /// The database, its write-ahead log and the log's index.
    files: Vec<(PathBuf, FileId)>,
    /// Stays open, so that SQLite keeps the log, and so that a deleted database can still be read.
    anchor: DatabaseConnection,
    contents: Mutex<ContentWatch>,
    overwritten: AtomicBool,
    rescued: AtomicBool,
}

/// Notices a copy over the database, which keeps its inode. In WAL mode only a checkpoint writes to the database file,
/// and each one leaves its mark in the log's index. So a file that changes with no such mark was changed by a stranger.
struct ContentWatch {
    /// Closing either file would release all of this process's locks on it, so they are never closed.
    database: &'static File,
    index: &'static File,
    last: Option<(Checkpoint, Outline)>,
}

/// The log's salt, and how many of its frames have been copied to the database.
type Checkpoint = [u8; 12];
/// The database's length and header.
type Outline = (u64, [u8; 100]);

/// The file that a URL names, unless it is not SQLite's, or is in memory.
pub fn path_of(url: &str) -> Option<PathBuf> {
    let on_disk = url.starts_with("sqlite:") && !url.contains(":memory:") && !url.contains("mode=memory");
    Some(on_disk.then(|| url.parse::<SqliteConnectOptions>())?.ok()?.get_filename().into())
}

/// Creates an empty database unless there is one. SQLite gives its other files the permissions of this one.
pub fn create(path: &Path) -> Result<()> {
    match private_files::options().write(true).create_new(true).open(path) {
        Err(cause) if cause.kind() != ErrorKind::AlreadyExists => Err(Error::File { path: path.into(), cause }),
        _ => Ok(()),
    }
}

/// Writes a consistent copy of a database to `file`, which must be empty. It does not block writers, and it works on
/// any version's schema.
pub async fn back_up(url: &str, file: &Path) -> Result<()> {
    let mut options = plain(url);
    options.map_sqlx_sqlite_opts(|sqlite| sqlite.create_if_missing(false).read_only(true));
    let db = connect(options).await?;
    copy(&db, file).await?;
    Ok(db.close().await?)
}

async fn copy(db: &DatabaseConnection, file: &Path) -> Result<()> {
    let values = [(*file.to_string_lossy()).into()];
    db.execute_raw(Statement::from_sql_and_values(DbBackend::Sqlite, "VACUUM INTO ?", values)).await?;
    Ok(())
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

impl SqliteFile {
    /// The database must be in WAL mode.
    pub async fn open(url: &str, path: PathBuf) -> Result<Self> {
        let anchor = connect(plain(url)).await?;
        // This opens the log, and completes the marks that a crash leaves unfinished in its index.
        anchor.execute_unprepared("SELECT COUNT(*) FROM counters; PRAGMA wal_checkpoint(PASSIVE)").await?;
        Self::watch(&path, anchor).map_err(|cause| Error::File { path, cause })
    }

    fn watch(path: &Path, anchor: DatabaseConnection) -> io::Result<Self> {
        // SQLite puts the log beside the file that a symbolic link leads to.
        let path = path.canonicalize()?;
        let paths = ["", "-wal", "-shm"].map(|suffix| with_suffix(&path, suffix));
        paths.iter().for_each(|path| private_files::restrict(path));
        let keep_open = |path| File::open(path).map(|file| &*Box::leak(Box::new(file)));
        let contents = ContentWatch { database: keep_open(&paths[0])?, index: keep_open(&paths[2])?, last: None };
        let files = paths.into_iter().map(|path| FileId::at(&path).map(|id| (path, id))).collect::<io::Result<_>>()?;
        let (overwritten, rescued) = Default::default();
        Ok(Self { path, files, anchor, contents: Mutex::new(contents), overwritten, rescued })
    }

    /// Why the database must not be used, if so. A file that was moved away and back is usable again.
    pub fn fault(&self) -> Option<&'static str> {
        if self.contents.lock().was_overwritten() {
            self.overwritten.store(true, Relaxed);
        }
        let gone = self.overwritten.load(Relaxed) || self.files.iter().any(|(path, id)| !id.is_at(path));
        gone.then_some("the database file was deleted or replaced; restart the server")
    }

    /// After a [`Self::fault`], saves what can be saved. It also empties the log, which SQLite would otherwise apply to
    /// whichever file has the database's name at the next start.
    pub async fn rescue(&self) {
        if self.fault().is_none() {
            return self.rescued.store(false, Relaxed);
        }
        if self.rescued.swap(true, Relaxed) {
            return;
        }
        tracing::error!(file = ?self.path, "the database file was deleted or replaced; new history waits for a restart");
        if self.overwritten.load(Relaxed) {
            // The last connection to close would copy the log into the new contents, so this one never closes.
            std::mem::forget(self.anchor.clone());
            return self.remove_log();
        }
        if let Err(error) = self.anchor.execute_unprepared("PRAGMA wal_checkpoint(TRUNCATE)").await {
            tracing::error!(%error, "cannot empty the old database's log");
        }
        if !self.files[0].1.is_at(&self.path) {
            let file = with_suffix(&self.path, &format!(".rescued-{}", jiff::Timestamp::now().as_second()));
            match self.save_as(&file).await {
                Ok(()) => tracing::warn!(?file, "the old database is saved"),
                Err(error) => tracing::error!(%error, "cannot save the old database"),
            }
        }
    }

    async fn save_as(&self, file: &Path) -> Result<()> {
        let failed = |cause| Error::File { path: file.into(), cause };
        private_files::create_folder(file.parent().unwrap_or(file)).map_err(failed)?;
        create(file)?;
        copy(&self.anchor, file).await?;
        File::options().write(true).open(file).and_then(|file| file.sync_all()).map_err(failed)
    }

    fn remove_log(&self) {
        for (path, _) in self.files[1..].iter().filter(|(path, id)| id.is_at(path)) {
            _ = std::fs::remove_file(path);
        }
    }

    pub async fn close(&self) {
        self.rescue().await;
        if !self.overwritten.load(Relaxed) {
            _ = self.anchor.close_by_ref().await;
        }
    }
}

impl ContentWatch {
    fn was_overwritten(&mut self) -> bool {
        let (before, outline, after) = (self.checkpoint(), self.outline(), self.checkpoint());
        let now = before.filter(|_| before == after).zip(outline);
        let last = std::mem::replace(&mut self.last, now);
        last.zip(now).is_some_and(|(last, now)| last.0 == now.0 && last.1 != now.1)
    }

    /// `None` while a checkpoint is unfinished. The offsets are those of <https://sqlite.org/walformat.html>.
    fn checkpoint(&mut self) -> Option<Checkpoint> {
        let mut header = [0; 136];
        self.index.rewind().and_then(|()| self.index.read_exact(&mut header)).ok()?;
        let (salt, copied, attempted) = (&header[32..40], &header[96..100], &header[128..132]);
        [salt, copied].concat().try_into().ok().filter(|_| copied == attempted)
    }

    fn outline(&mut self) -> Option<Outline> {
        let mut header = [0; 100];
        _ = self.database.rewind().and_then(|()| self.database.read(&mut header)).ok()?;
        Some((self.database.metadata().ok()?.len(), header))
    }
}

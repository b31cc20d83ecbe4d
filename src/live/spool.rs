//! A file of entries, one JSON line each. It is emptied only when all are in the database, so a crash repeats some.

use std::{
    fs::TryLockError,
    io::{self, BufRead, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use tokio::{
    fs::File,
    io::{AsyncBufReadExt, AsyncSeekExt, AsyncWriteExt, BufReader},
};

use super::{queue::Batch, reserve::Reserve};
use crate::{file_id::FileId, ledger::Entry, private_files};

pub struct Spool {
    file: File,
    /// The same file, for the calls that tokio lacks.
    handle: std::fs::File,
    path: PathBuf,
    id: FileId,
    reserve: Reserve,
    /// Whether the latest append found the disk full.
    overflowed: bool,
    end: Position,
    /// How far the database has got, and how far the latest `read` went.
    released: Position,
    read: Position,
}

#[derive(Clone, Copy, Default)]
struct Position {
    bytes: u64,
    entries: u64,
}

impl Spool {
    /// Locks the file: a second single node on the same data would end the first one's sessions.
    pub fn open(path: &Path) -> io::Result<Self> {
        let mut file = private_files::open_at_end(path)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::Error::other("another server is using this data folder"),
            TryLockError::Error(error) => error,
        })?;
        let mut end = Position { bytes: file.metadata()?.len(), entries: 0 };
        file.rewind()?;
        for line in io::BufReader::new(&file).split(b'\n') {
            end.entries += u64::from(!line?.is_empty());
        }
        Ok(Self {
            handle: file.try_clone()?,
            file: file.into(),
            path: path.into(),
            id: FileId::at(path)?,
            reserve: Reserve::default(),
            overflowed: false,
            end,
            released: Position::default(),
            read: Position::default(),
        })
    }

    /// Keeps disk space for the sessions of `records` records to end. If the disk is full, it returns how many other
    /// changes still fit.
    pub fn room(&mut self, records: u64) -> Option<u64> {
        let room = self.reserve.top_up(&self.handle, self.end.bytes, records);
        if self.overflowed { Some(0) } else { room }
    }

    pub fn bytes(&self) -> u64 {
        self.end.bytes - self.released.bytes
    }

    pub fn entries(&self) -> u64 {
        self.end.entries.saturating_sub(self.released.entries)
    }

    pub async fn append(&mut self, entries: &[Entry]) -> io::Result<()> {
        if entries.is_empty() {
            return Ok(());
        }
        // Each line starts with its break, so one that a crash or a full disk cut short spoils no other.
        let mut lines = Vec::new();
        for entry in entries {
            lines.push(b'\n');
            serde_json::to_writer(&mut lines, entry)?;
        }
        let written = self.write(&lines).await;
        self.overflowed = written.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::StorageFull);
        written?;
        self.end =
            Position { bytes: self.file.metadata().await?.len(), entries: self.end.entries + entries.len() as u64 };
        Ok(())
    }

    async fn write(&mut self, lines: &[u8]) -> io::Result<()> {
        if !self.id.is_at(&self.path) {
            self.recreate().await?;
        }
        self.file.seek(SeekFrom::End(0)).await?;
        self.file.write_all(lines).await?;
        self.file.flush().await?;
        self.file.sync_data().await
    }

    /// Copies a spool that was deleted, perhaps with its whole folder, to a new file of the same name.
    async fn recreate(&mut self) -> io::Result<()> {
        private_files::create_folder(self.path.parent().unwrap_or(&self.path))?;
        let mut new = Self::open(&self.path)?;
        self.file.rewind().await?;
        tokio::io::copy(&mut self.file, &mut new.file).await?;
        new.end = Position { bytes: new.end.bytes + self.end.bytes, entries: new.end.entries + self.end.entries };
        *self = new;
        Ok(())
    }

    /// The oldest entries that have not been released.
    pub async fn read(&mut self, limit: usize) -> io::Result<Batch> {
        self.read = self.released;
        self.file.seek(SeekFrom::Start(self.read.bytes)).await?;
        let mut reader = BufReader::with_capacity(1 << 16, &mut self.file);
        let (mut batch, mut line) = (Batch::default(), Vec::new());
        while batch.entries.len() + batch.unreadable.len() < limit && reader.read_until(b'\n', &mut line).await? > 0 {
            self.read.bytes += line.len() as u64;
            if line != b"\n" {
                self.read.entries += 1;
                match serde_json::from_slice(&line) {
                    Ok(entry) => batch.entries.push(entry),
                    Err(_) => batch.unreadable.push(String::from_utf8_lossy(&line).trim_end().into()),
                }
            }
            line.clear();
        }
        Ok(batch)
    }

    /// What was last read is in the database.
    pub async fn release(&mut self) -> io::Result<()> {
        if self.end.bytes > 0 && self.read.bytes >= self.end.bytes {
            self.file.set_len(0).await?;
            // Truncating frees the reserve too.
            (self.end, self.read, self.reserve) = Default::default();
        }
        // With the database taking changes again, an empty spool is no reason to refuse any.
        self.overflowed &= self.end.bytes > 0;
        self.released = self.read;
        Ok(())
    }
}

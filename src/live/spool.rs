//! A file of entries, one JSON line each. It is emptied only when all are in the database, so a crash repeats some.

use std::{
    fs::TryLockError,
    io::{self, BufRead, SeekFrom},
    path::Path,
};

use tokio::{
    fs::File,
    io::{AsyncBufReadExt, AsyncSeekExt, AsyncWriteExt, BufReader},
};

use super::queue::Batch;
use crate::ledger::Entry;

pub struct Spool {
    file: File,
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
        let file = std::fs::File::options().read(true).append(true).create(true).open(path)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::Error::other("another server is using this data folder"),
            TryLockError::Error(error) => error,
        })?;
        let mut end = Position { bytes: file.metadata()?.len(), entries: 0 };
        for line in io::BufReader::new(&file).split(b'\n') {
            end.entries += u64::from(!line?.is_empty());
        }
        Ok(Self { file: file.into(), end, released: Position::default(), read: Position::default() })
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
        self.file.write_all(&lines).await?;
        self.file.flush().await?;
        self.file.sync_data().await?;
        self.end =
            Position { bytes: self.file.metadata().await?.len(), entries: self.end.entries + entries.len() as u64 };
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
            (self.end, self.read) = Default::default();
        }
        self.released = self.read;
        Ok(())
    }
}

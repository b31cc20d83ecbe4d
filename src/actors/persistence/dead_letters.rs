//! The file of entries that could not be written, one JSON line each. `rollcall replay` tries them again.
//!
//! The server appends to it and `rollcall replay` rewrites it, so both first lock a second file beside it.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::private_files;

#[derive(Clone)]
pub struct DeadLetters {
    path: PathBuf,
}

impl DeadLetters {
    pub fn in_folder(folder: &Path) -> Self {
        Self { path: folder.join("set-aside.jsonl") }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns once the lines are on disk. It blocks.
    pub fn append(&self, lines: &[String]) -> io::Result<()> {
        let _lock = self.lock()?;
        let mut file = private_files::open_at_end(&self.path)?;
        let length = file.metadata()?.len();
        let text = String::from_iter(lines.iter().flat_map(|line| [line, "\n"]));
        // Half a line, left by a full disk, would spoil the next one.
        file.write_all(text.as_bytes()).inspect_err(|_| _ = file.set_len(length))?;
        file.sync_all()?;
        self.sync_folder()
    }

    pub fn read(&self) -> io::Result<Vec<String>> {
        let bytes = if self.path.try_exists()? { std::fs::read(&self.path)? } else { Vec::new() };
        Ok(String::from_utf8_lossy(&bytes).lines().filter(|line| !line.is_empty()).map(String::from).collect())
    }

    /// Removes the lines that are `done`. Those that the server has appended meanwhile stay.
    pub fn remove(&self, done: impl Fn(&str) -> bool) -> io::Result<()> {
        let _lock = self.lock()?;
        let mut rest = NamedTempFile::new_in(self.folder())?;
        for line in self.read()?.iter().filter(|line| !done(line)) {
            writeln!(rest, "{line}")?;
        }
        if rest.as_file().metadata()?.len() == 0 {
            return std::fs::remove_file(&self.path);
        }
        rest.as_file().sync_all()?;
        rest.persist(&self.path)?;
        self.sync_folder()
    }

    fn lock(&self) -> io::Result<File> {
        let file = private_files::open_at_end(&self.path.with_extension("lock"))?;
        file.lock().map(|()| file)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// A new file survives a power cut only once its folder is synced too. Windows cannot open a folder.
    fn sync_folder(&self) -> io::Result<()> {
        if cfg!(unix) { File::open(self.folder())?.sync_all() } else { Ok(()) }
    }
}

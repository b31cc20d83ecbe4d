//! The files in which retention saves rows before it deletes them: gzipped JSON lines, one file for each table and run.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, BufRead, BufReader, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use flate2::{Compression, read::MultiGzDecoder, write::GzEncoder};
use sea_orm::{EntityTrait, IdenStatic, Iterable, ModelTrait, Value};
use serde_json::json;
use uuid::Uuid;

use crate::{
    history::db::{
        error::{Error, Result},
        values::to_json,
    },
    private_files,
};

/// Rows are appended, then [synced](Self::sync), and then either deleted from the database and [kept](Self::keep), or
/// taken back. Dropping this takes back what was not kept.
pub struct ArchiveFiles {
    folder: PathBuf,
    /// Part of the files' names, so that no run appends to another's. A crash can then damage only the end of a file,
    /// whose rows have not been deleted yet.
    run: Uuid,
    pending: BTreeMap<PathBuf, Pending>,
}

/// The end of a file, with rows that are still in the database.
struct Pending {
    offset: u64,
    rows: usize,
}

impl ArchiveFiles {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.into(), run: Uuid::now_v7(), pending: BTreeMap::new() }
    }

    pub fn append_models<E: EntityTrait>(&mut self, rows: &[E::Model]) -> Result<()> {
        self.append(E::default().table_name(), &Vec::from_iter(rows.iter().map(json_of::<E>)))
    }

    /// Adds a gzip member with these lines.
    pub fn append(&mut self, table: &str, lines: &[String]) -> Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        let path = self.folder.join(format!("{table}-{}.jsonl.gz", self.run));
        let mut write = || {
            private_files::create_folder(&self.folder)?;
            let file = private_files::options().create(true).append(true).open(&path)?;
            let offset = file.metadata()?.len();
            self.pending.entry(path.clone()).or_insert(Pending { offset, rows: 0 }).rows += lines.len();
            let mut member = GzEncoder::new(file, Compression::default());
            lines.iter().try_for_each(|line| writeln!(member, "{line}"))?;
            member.finish().map(drop)
        };
        write().map_err(|cause| Error::File { path, cause })
    }

    /// Makes the appended rows survive a power cut, and checks that they can be read back.
    pub fn sync(&self) -> Result<()> {
        for (path, pending) in &self.pending {
            pending.sync(path).map_err(|cause| Error::File { path: path.clone(), cause })?;
        }
        Ok(())
    }

    /// The appended rows may have been deleted, so they stay in the files whatever happens.
    pub fn keep(&mut self) {
        self.pending.clear();
    }

    /// The appended rows stay in the database, so they are removed from the files. If that fails, they will be archived
    /// twice.
    pub fn take_back(&mut self) {
        for (path, Pending { offset, .. }) in std::mem::take(&mut self.pending) {
            let cut = || File::options().write(true).open(&path)?.set_len(offset);
            if let Err(error) = if offset == 0 { fs::remove_file(&path) } else { cut() } {
                tracing::warn!(?path, %error, "an archive has rows that were not deleted");
            }
        }
    }
}

impl Drop for ArchiveFiles {
    fn drop(&mut self) {
        self.take_back();
    }
}

impl Pending {
    fn sync(&self, path: &Path) -> io::Result<()> {
        let mut file = File::options().read(true).write(true).open(path)?;
        file.sync_all()?;
        if cfg!(unix) && self.offset == 0 {
            // A new file's name is stored in its folder, which may be new too.
            for folder in fs::canonicalize(path)?.ancestors().skip(1).take(2).filter_map(|it| File::open(it).ok()) {
                folder.sync_all()?;
            }
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let rows =
            BufReader::new(MultiGzDecoder::new(file)).lines().try_fold(0, |rows, line| line.map(|_| rows + 1))?;
        if rows == self.rows { Ok(()) } else { Err(io::Error::other("it does not hold what was written")) }
    }
}

fn json_of<E: EntityTrait>(row: &E::Model) -> String {
    let field = |column: E::Column| {
        let value = match row.get(column) {
            Value::String(text) => json!(text),
            Value::BigInt(number) => json!(number),
            Value::Int(number) => json!(number),
            Value::Bool(flag) => json!(flag),
            other => json!(other.to_string()),
        };
        (column.as_str().to_owned(), value)
    };
    to_json(&E::Column::iter().map(field).collect::<serde_json::Map<_, _>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_rows_that_were_kept_stay_in_the_files() -> Result<()> {
        let folder = tempfile::tempdir().unwrap();
        let mut files = ArchiveFiles::new(folder.path());
        for (line, kept) in [("a", false), ("b", true), ("c", false), ("d", true)] {
            files.append("spans", &[line.into()])?;
            files.sync()?;
            if kept { files.keep() } else { files.take_back() }
        }
        files.append("spans", &["e".into()])?;
        files.append("days", &["f".into()])?;
        drop(files);
        let read = |entry: fs::DirEntry| io::read_to_string(MultiGzDecoder::new(File::open(entry.path())?));
        assert_eq!(Vec::from_iter(folder.path().read_dir().unwrap().flatten().flat_map(read)), ["b\nd\n"]);
        Ok(())
    }
}

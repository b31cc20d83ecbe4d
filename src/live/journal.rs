//! A copy of the queued entries that a single node has promised to keep, in case its process dies before the database
//! has them. It is not synced, so a write costs microseconds.
//!
//! Two files take turns, so that each can be emptied once the queue has let go of its last entry.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Seek, Write},
    path::{Path, PathBuf},
};

use crate::{ledger::Entry, private_files};

/// Entries are numbered from 1, in the order of the queue.
pub struct Journal {
    /// The first is the one that is written to.
    parts: [Part; 2],
}

struct Part {
    path: PathBuf,
    file: Option<File>,
    /// The number of its last entry. `None` if it is empty.
    last: Option<u64>,
}

impl Journal {
    /// Also returns what an earlier run left, which must be queued first. A line that was cut short was never promised.
    pub fn open(spool: &Path) -> io::Result<(Self, Vec<Entry>)> {
        let part = |name| Part { path: spool.with_extension(name), file: None, last: None };
        let (mut parts, mut entries) = (["journal-a", "journal-b"].map(part), Vec::new());
        for part in &mut parts {
            let lines = match fs::read(&part.path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                lines => lines?,
            };
            entries.extend(lines.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Entry>));
            part.last = Some(entries.len() as u64);
        }
        entries.sort_by_key(|entry| if let Entry::Change(change) = entry { change.record.version } else { 0 });
        parts.iter_mut().flat_map(|part| &mut part.last).for_each(|last| *last = entries.len() as u64);
        Ok((Self { parts }, entries))
    }

    /// The number of the last entry that it holds, or else 0.
    pub fn last(&self) -> u64 {
        self.parts.iter().flat_map(|part| part.last).max().unwrap_or_default()
    }

    pub fn append(&mut self, entries: &[Entry], last: u64) -> io::Result<()> {
        let mut lines = Vec::new();
        for entry in entries {
            lines.push(b'\n');
            serde_json::to_writer(&mut lines, entry)?;
        }
        self.parts[0].last = Some(last);
        self.parts[0].file()?.write_all(&lines)
    }

    /// The entries up to this one are in the database or the spool.
    pub fn release(&mut self, through: u64) -> io::Result<()> {
        for part in self.parts.iter_mut().filter(|part| part.last.is_some_and(|last| last <= through)) {
            let file = part.file()?;
            file.set_len(0)?;
            file.rewind()?;
            part.last = None;
        }
        if self.parts[1].last.is_none() {
            self.parts.swap(0, 1);
        }
        Ok(())
    }
}

impl Part {
    fn file(&mut self) -> io::Result<&mut File> {
        let open = || private_files::open_at_end(&self.path);
        let file = self.file.take().map_or_else(open, Ok)?;
        Ok(self.file.insert(file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::SignOfLife;
    use crate::{presence::tests::NODE, time::Time};

    #[test]
    fn it_gives_back_what_was_not_released_and_empties_itself() {
        let folder = tempfile::tempdir().unwrap();
        let (spool, entry) = (folder.path().join("spool.jsonl"), |at| Entry::Alive {
            node: NODE,
            sign: SignOfLife { at: Time(at), watched_until: None },
        });
        let (mut journal, _) = Journal::open(&spool).unwrap();
        for number in 1..=5 {
            journal.append(&[entry(number)], number as u64).unwrap();
            journal.release(number as u64 - 1).unwrap();
        }
        let (mut journal, left) = Journal::open(&spool).unwrap();
        assert_eq!((left, journal.last()), (vec![entry(5)], 1));
        journal.release(1).unwrap();
        assert_eq!(Journal::open(&spool).unwrap().1, []);
    }
}

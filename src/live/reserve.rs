//! Disk space that is set aside for the spool, so that a full disk loses nothing that was accepted.
//!
//! The space is allocated to the spool's own file, past its end. A separate file would have to be deleted first, and
//! the database or another program could take the space before the spool did.

use std::{fs::File, io};

/// About the size of a change in the spool.
const CHANGE_BYTES: u64 = 2048;
/// Kept for new changes, besides the room for everyone to leave.
const SPARE_BYTES: u64 = 1 << 20;
const MOST_BYTES: u64 = 256 << 20;
/// With less free space than this, the next batch may not fit in the database.
#[cfg(target_os = "linux")]
const LOW_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub struct Reserve {
    /// The offset up to which the file's blocks are allocated.
    until: u64,
}

impl Reserve {
    /// Tops the reserve up for a file of `length` bytes and a store of `records` records. If the disk is full, it
    /// returns how many more changes may be accepted, so that there is still room for every session to end.
    pub fn top_up(&mut self, file: &File, length: u64, records: u64) -> Option<u64> {
        // A session's end takes two changes: the drop, and the end of its grace.
        let for_leaving = (2 * CHANGE_BYTES * records).min(MOST_BYTES);
        let wanted = length + for_leaving + SPARE_BYTES;
        let refused = wanted > self.until
            && match allocate(file, length, wanted - length) {
                Ok(()) => {
                    self.until = wanted;
                    false
                }
                Err(error) => matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded),
            };
        // Each new change may start a session, which must be able to end too.
        (refused || is_low(file)).then(|| self.until.saturating_sub(length + for_leaving) / (3 * CHANGE_BYTES))
    }
}

#[cfg(target_os = "linux")]
fn allocate(file: &File, offset: u64, bytes: u64) -> io::Result<()> {
    Ok(rustix::fs::fallocate(file, rustix::fs::FallocateFlags::KEEP_SIZE, offset, bytes)?)
}

#[cfg(target_os = "linux")]
fn is_low(file: &File) -> bool {
    rustix::fs::fstatvfs(file)
        .is_ok_and(|disk| disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < LOW_BYTES)
}

#[cfg(not(target_os = "linux"))]
fn allocate(_: &File, _: u64, _: u64) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "linux"))]
fn is_low(_: &File) -> bool {
    false
}

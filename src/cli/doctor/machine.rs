//! Checks this machine's disk and its limit on open files.

use std::path::Path;

use bytesize::ByteSize;

use super::findings::Findings;
use crate::{open_files::OpenFiles, settings::Settings};

/// The spool's reserve at its largest.
const LEAST_FREE: ByteSize = ByteSize::mib(256);

pub fn check_disk(settings: &Settings, findings: &mut Findings) {
    let data_dir = &settings.server.data_dir;
    let absolute = std::path::absolute(data_dir).unwrap_or_else(|_| data_dir.clone());
    // Before the first start, the folder's parent stands for it.
    let folder = absolute.ancestors().find(|folder| folder.exists()).unwrap_or(&absolute);
    if let Err(error) = tempfile::tempfile_in(folder) {
        return findings
            .change("disk", format!("{} cannot be written: {error}; set server.data_dir", folder.display()));
    }
    let needed = if settings.redis.url.is_empty() { settings.limits.backlog } else { settings.limits.import };
    match free_space(folder) {
        Some(free) if free < needed.max(LEAST_FREE) => findings.change(
            "disk",
            format!(
                "{} has only {free} free; leave {} for the spool and imports",
                folder.display(),
                needed.max(LEAST_FREE)
            ),
        ),
        Some(free) => findings.good("disk", format!("{} has {free} free", folder.display())),
        None => findings.note("disk", "its free space cannot be read on this system"),
    }
    if absolute.join("set-aside.jsonl").metadata().is_ok_and(|file| file.len() > 0) {
        findings.change("disk", "set-aside.jsonl has changes that could not be written; run `rollcall replay`");
    }
}

#[cfg(target_os = "linux")]
fn free_space(folder: &Path) -> Option<ByteSize> {
    rustix::fs::statvfs(folder).ok().map(|disk| ByteSize(disk.f_bavail.saturating_mul(disk.f_frsize)))
}

#[cfg(not(target_os = "linux"))]
fn free_space(_: &Path) -> Option<ByteSize> {
    None
}

/// A limit that allows this many is a choice, and a lower one is a system's default.
const ENOUGH_CONNECTIONS: u64 = 10_000;

/// `whose` is the process that has the limit.
pub fn check_open_files(whose: &str, files: OpenFiles, settings: &Settings, findings: &mut Findings) {
    match files.shortage(settings.limits.connections.get().into()) {
        Some(shortage) if files.connections < ENOUGH_CONNECTIONS => {
            findings.change("open files", format!("in {whose}, {shortage}"))
        }
        Some(shortage) => findings.note("open files", format!("in {whose}, {shortage}")),
        None => findings.good("open files", format!("in {whose}, the limit allows {} connections", files.connections)),
    }
}

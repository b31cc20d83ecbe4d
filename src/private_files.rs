//! Creates files and folders that only their owner can read, since history says who worked when, and from where.

use std::{
    fs::{DirBuilder, File, OpenOptions},
    io::{self, Seek, SeekFrom},
    path::Path,
};

/// Like [`File::options`], for a file that is private if it has to be created.
pub fn options() -> OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Opens a private file at its end, and creates it if need be. Append mode would not do, since Windows cannot truncate
/// or lock a file through such a handle.
pub fn open_at_end(path: &Path) -> io::Result<File> {
    let mut file = options().read(true).write(true).create(true).truncate(false).open(path)?;
    file.seek(SeekFrom::End(0))?;
    Ok(file)
}

/// Creates a folder, and its parents, unless it exists.
pub fn create_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Takes away all access but the owner's. A file that is missing, or that is not ours to change, is left alone.
///
/// It does not open the file, because closing it again would release the locks that SQLite holds on it.
pub fn restrict(path: &Path) {
    #[cfg(unix)]
    if let Ok(metadata) = path.metadata() {
        use std::{fs::Permissions, os::unix::fs::PermissionsExt};

        let mode = metadata.permissions().mode();
        if mode & 0o077 != 0 {
            _ = std::fs::set_permissions(path, Permissions::from_mode(mode & !0o077));
        }
    }
}

/// Restricts the entries of `folder` whose names are `ours`. The folder itself is restricted only if it holds nothing
/// else, because a setting may name a folder that other programs use too.
pub fn restrict_folder(folder: &Path, ours: impl Fn(&str) -> bool) {
    let Ok(entries) = folder.read_dir() else { return };
    let (own, other): (Vec<_>, Vec<_>) =
        entries.flatten().partition(|entry| ours(&entry.file_name().to_string_lossy()));
    own.iter().for_each(|entry| restrict(&entry.path()));
    if other.is_empty() {
        restrict(folder);
    }
}

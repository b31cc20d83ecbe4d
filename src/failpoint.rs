//! Lets tests make a part of the running server panic, or stand still. A release build has none of this.

/// Panics if the failpoint is set.
pub fn failpoint(name: &str) {
    assert!(!is_set(name), "the failpoint {name} is set");
}

/// Whether the folder that `ROLLCALL_FAILPOINTS` names has a file called `name`.
#[cfg(debug_assertions)]
pub fn is_set(name: &str) -> bool {
    static FOLDER: std::sync::LazyLock<Option<std::path::PathBuf>> =
        std::sync::LazyLock::new(|| std::env::var_os("ROLLCALL_FAILPOINTS").map(Into::into));
    FOLDER.as_ref().is_some_and(|folder| folder.join(name).exists())
}

#[cfg(not(debug_assertions))]
pub fn is_set(_name: &str) -> bool {
    false
}

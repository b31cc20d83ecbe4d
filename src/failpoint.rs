//! Lets tests make a part of the running server panic. A release build has none of this.

/// Panics if the folder that `ROLLCALL_FAILPOINTS` names has a file called `name`.
#[cfg(debug_assertions)]
pub fn failpoint(name: &str) {
    static FOLDER: std::sync::LazyLock<Option<std::path::PathBuf>> =
        std::sync::LazyLock::new(|| std::env::var_os("ROLLCALL_FAILPOINTS").map(Into::into));
    assert!(!FOLDER.as_ref().is_some_and(|folder| folder.join(name).exists()), "the failpoint {name} is set");
}

#[cfg(not(debug_assertions))]
pub fn failpoint(_name: &str) {}

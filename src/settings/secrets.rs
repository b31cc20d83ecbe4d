//! Generates a token secret and an API key if the operator has not set them. They are saved in `secrets.toml` in the
//! data folder, and reused on later starts.

use std::{
    io::{self, ErrorKind, Write},
    path::Path,
};

use rand::distr::{Alphanumeric, SampleString};
use tempfile::NamedTempFile;

use super::{
    error::Error,
    load::Settings,
    values::{Secret, check_syntax},
};

impl Settings {
    /// Ensures that there is at least one token secret and one API key.
    pub fn ensure_secrets(&mut self) -> Result<(), Error> {
        if !self.auth.token_secret.is_empty() && !self.auth.api_key.is_empty() {
            return Ok(());
        }
        let path = self.data_file("secrets.toml")?;
        let text = read_or_generate(&path).map_err(|cause| Error::File { path: path.clone(), cause })?;
        let stored = check_syntax(&path, &text)?;
        for (name, secrets) in [("token_secret", &mut self.auth.token_secret), ("api_key", &mut self.auth.api_key)] {
            if secrets.is_empty() {
                let missing = || Error::Invalid(format!("{} has no {name}", path.display()));
                secrets.push(Secret(stored.get(name).and_then(toml::Value::as_str).ok_or_else(missing)?.into()));
            }
        }
        self.check().map_err(|fault| Error::Invalid(fault.into()))
    }
}

/// Reads the secrets file, creating it first if needed. It is written as a temporary file with mode 0600, then moved
/// into place atomically unless one exists. Commands that start at the same time therefore all read the same secrets.
fn read_or_generate(path: &Path) -> io::Result<String> {
    if !path.exists() {
        let fresh = || Alphanumeric.sample_string(&mut rand::rng(), 48);
        let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        write!(file, "token_secret = \"{}\"\napi_key = \"{}\"\n", fresh(), fresh())?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(path) {
            Err(failed) if failed.error.kind() != ErrorKind::AlreadyExists => return Err(failed.error),
            _ => {}
        }
    }
    std::fs::read_to_string(path)
}

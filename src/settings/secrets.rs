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

const FILE: &str = "secrets.toml";

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum SecretName {
    TokenSecret,
    ApiKey,
}

impl Settings {
    /// For a server: ensures that there is at least one token secret and one API key.
    pub fn ensure_secrets(&mut self) -> Result<(), Error> {
        if self.auth.token_secret.is_empty() || self.auth.api_key.is_empty() {
            let path = self.data_file(FILE)?;
            generate_if_missing(&path).map_err(|cause| Error::File { path, cause })?;
        }
        [SecretName::TokenSecret, SecretName::ApiKey].into_iter().try_for_each(|name| self.find_secret(name))
    }

    /// For a command: reads the secret that the server has generated, unless the settings have one. A new one would be
    /// of no use, since no server knows it.
    pub fn find_secret(&mut self, name: SecretName) -> Result<(), Error> {
        let path = self.server.data_dir.join(FILE);
        let secrets = match name {
            SecretName::TokenSecret => &mut self.auth.token_secret,
            SecretName::ApiKey => &mut self.auth.api_key,
        };
        if !secrets.is_empty() {
            return Ok(());
        }
        let text = std::fs::read_to_string(&path).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => Error::Invalid(format!(
                "auth.{name} is not set, and there is no {}; run this in the server's folder and with its settings, \
                 once the server has been started",
                std::path::absolute(&path).as_ref().unwrap_or(&path).display()
            )),
            _ => Error::File { path: path.clone(), cause },
        })?;
        let stored = check_syntax(&path, &text)?;
        let missing = || Error::Invalid(format!("{} has no {name}", path.display()));
        secrets.push(Secret(stored.get(&name.to_string()).and_then(toml::Value::as_str).ok_or_else(missing)?.into()));
        self.check().map_err(|fault| Error::Invalid(fault.into()))
    }
}

/// The file is written as a temporary one with mode 0600, then moved into place atomically unless one exists. Nodes that
/// start at the same time in one folder therefore all read the same secrets.
fn generate_if_missing(path: &Path) -> io::Result<()> {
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
    Ok(())
}

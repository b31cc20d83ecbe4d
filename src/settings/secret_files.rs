//! Reads a secret from the file that its `_file` twin names, as container platforms supply secrets.

use config::{Value, ValueKind};

use super::error::Error;

/// The settings that have a twin, without the index of a list's entry.
pub const SECRETS: &[&str] = &[
    "auth.token_secret",
    "auth.api_key",
    "auth.metrics_key",
    "auth.providers.login.client_secret",
    "database.url",
    "redis.url",
    "redis.sentinel_password",
    "clickhouse.url",
    "mail.url",
    "webhooks.url",
    "webhooks.secret",
];

/// Replaces each twin below `value`, which is at `path`, with its setting. A file of several lines gives a list.
pub fn read_into(value: &mut Value, path: &str) -> Result<(), Error> {
    let table = match &mut value.kind {
        ValueKind::Table(table) => table,
        ValueKind::Array(entries) => return entries.iter_mut().try_for_each(|entry| read_into(entry, path)),
        _ => return Ok(()),
    };
    for key in Vec::from_iter(table.keys().cloned()) {
        let name = format!("{path}.{key}").trim_start_matches('.').to_owned();
        let Some(secret) = name.strip_suffix("_file").filter(|secret| SECRETS.contains(secret)) else {
            table.get_mut(&key).map_or(Ok(()), |inner| read_into(inner, &name))?;
            continue;
        };
        // The file's name is not quoted, in case the secret itself was put there.
        let fault = |what: &str| Error::Invalid(format!("{name} {what}"));
        let file = table
            .remove(&key)
            .and_then(|file| file.into_string().ok())
            .ok_or_else(|| fault("must be a file's name"))?;
        let text = std::fs::read_to_string(file)
            .map_err(|cause| fault(&format!("names a file that cannot be read: {cause}")))?;
        let lines =
            Vec::from_iter(text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty()));
        let read = match lines[..] {
            [] => return Err(fault("names an empty file")),
            [line] => line.into(),
            _ => lines.into(),
        };
        let replaced = table.insert(key.trim_end_matches("_file").into(), read);
        if replaced.is_some_and(|set| !matches!(set.kind, ValueKind::Array(list) if list.is_empty())) {
            return Err(fault(&format!("cannot be set together with {secret}")));
        }
    }
    Ok(())
}

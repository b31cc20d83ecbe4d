//! The `[mail]` section of the settings.

use std::net::IpAddr;

use lettre::{AsyncSmtpTransport, Tokio1Executor, message::Mailbox};
use serde::{Deserialize, Serialize};
use url::Url;

use super::values::Address;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mail {
    url: Option<Address>,
    from: Option<String>,
}

impl Mail {
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let (url, from) = match (&self.url, &self.from) {
            (None, None) => return Ok(()),
            (Some(url), Some(from)) => (url, from),
            _ => return Err("mail.url and mail.from must be set together"),
        };
        if Address::any_has_unescaped_password([url]) {
            return Err("mail.url has an @ after its host; in a password, write / ? # as %2F %3F %23");
        }
        let examples =
            "mail.url must be like smtps://user:password@host, or smtp://user:password@host:587?tls=required";
        let url = Url::parse(url.reveal()).ok().filter(|url| url.has_host()).ok_or(examples)?;
        let tls = url.query_pairs().find(|(name, _)| name == "tls").map(|(_, mode)| mode.into_owned());
        let is_encrypted = match (url.scheme(), tls.as_deref()) {
            ("smtps", _) | ("smtp", Some("required")) => true,
            ("smtp", None | Some("opportunistic")) => false,
            _ => return Err(examples),
        };
        let is_local = |host: &str| {
            host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        };
        if url.password().is_some() && !is_encrypted && !url.host_str().is_some_and(is_local) {
            return Err("mail.url would send its password unencrypted; use smtps://, or add ?tls=required");
        }
        from.parse::<Mailbox>()
            .map(drop)
            .map_err(|_| "mail.from must be like reports@example.com, or Rollcall <reports@example.com>")
    }

    pub fn is_set(&self) -> bool {
        self.url.is_some()
    }

    /// The way to the mail server, and the sender. It does not connect yet.
    pub fn open(&self) -> anyhow::Result<(AsyncSmtpTransport<Tokio1Executor>, Mailbox)> {
        let Some((url, from)) = self.url.as_ref().zip(self.from.as_ref()) else {
            anyhow::bail!("mail.url and mail.from are not set");
        };
        Ok((AsyncSmtpTransport::<Tokio1Executor>::from_url(url.reveal())?.build(), from.parse()?))
    }
}

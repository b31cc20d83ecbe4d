//! Sends a report's file to one address or webhook.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, bail};
use bytes::Bytes;
use ipnet::IpNet;
use lettre::{
    AsyncTransport, Message,
    message::{Attachment, Body, MultiPart, SinglePart, header::ContentTransferEncoding},
};
use reqwest::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use tokio::{net::lookup_host, time::timeout};
use url::{Host, Url};

use super::post;
use crate::{
    directory::SpaceId,
    history::fingerprint,
    schedules::{Destination, Plan},
    settings::Settings,
};

const SEND_WITHIN: Duration = Duration::from_secs(60);
/// Those of this machine, of private networks and of clouds' metadata services. In IPv6, also those that lead to an IPv4
/// address.
const NOT_PUBLIC: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 \
    192.0.0.0/24 192.168.0.0/16 198.18.0.0/15 224.0.0.0/3 ::/3 2001::/32 2002::/16 4000::/2 8000::/1";

pub struct ReportFile {
    /// The same in every try, so that a receiver can tell a repeat.
    pub id: String,
    pub subject: String,
    pub name: String,
    pub content: Bytes,
}

impl ReportFile {
    pub async fn send(
        &self,
        to: &Destination,
        (space, plan): (&SpaceId, &Plan),
        settings: &Settings,
    ) -> Result<(), String> {
        let sending = async {
            match to {
                Destination::Email(address) => self.mail(address, plan, settings).await,
                Destination::Webhook(webhook) => self.post(webhook, (space, plan), settings).await,
            }
        };
        let sent = timeout(SEND_WITHIN, sending).await.context("no answer").and_then(|sent| sent);
        // A mail error already has its cause in its text.
        sent.map_err(|error| match to {
            Destination::Email(address) => format!("{address}: {error}"),
            Destination::Webhook(_) => format!("the webhook: {error:#}"),
        })
    }

    async fn mail(&self, address: &str, plan: &Plan, settings: &Settings) -> anyhow::Result<()> {
        let (transport, from) = settings.mail.open()?;
        // As text, a CSV file would have its line ends changed on the way.
        let file = Body::new_with_encoding(self.content.to_vec(), ContentTransferEncoding::Base64);
        let file = Attachment::new(self.name.clone())
            .body(file.ok().context("the file cannot be encoded")?, plan.format.media_type().parse()?);
        let text = SinglePart::plain(format!("{}\n\nThe report is attached.\n", self.subject));
        let message = Message::builder()
            .message_id(Some(format!("<{}.{}@{}>", self.id, fingerprint(&address), from.email.domain())))
            .from(from)
            .to(lettre::Address::into(address.parse()?))
            .subject(&self.subject)
            .multipart(MultiPart::mixed().singlepart(text).singlepart(file))?;
        transport.send(message).await?;
        Ok(())
    }

    async fn post(&self, webhook: &str, (space, plan): (&SpaceId, &Plan), settings: &Settings) -> anyhow::Result<()> {
        let configured = settings.webhooks.iter().find(|it| it.is_named(webhook, space));
        let url =
            Url::parse(configured.map_or(webhook, |it| it.url.reveal())).context("the settings no longer have it")?;
        let mut client = post::client(configured.map_or(SEND_WITHIN, |it| it.timeout));
        if configured.is_none() && !plan.is_webhook_trusted {
            // The request goes to the addresses that were checked, whatever the name stands for by then.
            client = client.resolve_to_addrs(url.host_str().unwrap_or_default(), &public_addresses(&url).await?);
        }
        let request = client.build()?.post(url).header(CONTENT_TYPE, plan.format.media_type());
        let request = request.header(CONTENT_DISPOSITION, format!("attachment; filename=\"{}\"", self.name));
        let keys = Vec::from_iter(configured.into_iter().flat_map(|it| it.keys()));
        Ok(post::post(request, &self.id, self.content.clone(), &keys).await?)
    }
}

/// Whether a URL's host is on this machine or a private network, as far as its text shows.
pub fn is_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        Some(Host::Domain(name)) => name == "localhost",
        None => true,
    }
}

fn is_public(address: IpAddr) -> bool {
    !NOT_PUBLIC.split_whitespace().any(|network| network.parse().is_ok_and(|network: IpNet| network.contains(&address)))
}

/// A space's admin must not be able to make the server call what only the server can reach.
async fn public_addresses(url: &Url) -> anyhow::Result<Vec<SocketAddr>> {
    let host = format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let addresses = Vec::from_iter(lookup_host(host).await.context("its host is unknown")?);
    if !addresses.iter().all(|address| is_public(address.ip())) {
        bail!("its host is on a private network; set it with the API key, or name a webhook of the settings");
    }
    Ok(addresses)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_host_is_known_in_any_spelling() {
        let is_private = |host: &&str| is_private(&format!("https://{host}/hook").parse().unwrap());
        let private = [
            "localhost",
            "127.1",
            "2130706433",
            "0.0.0.0",
            "10.1.2.3",
            "172.31.0.1",
            "[::1]",
            "[::ffff:10.0.0.1]",
            "[fd00::1]",
        ];
        assert_eq!(private.iter().find(|host| !is_private(host)), None);
        assert_eq!(["example.com", "203.0.113.7", "172.32.0.1", "[2001:db8::1]"].into_iter().find(is_private), None);
        assert!(NOT_PUBLIC.split_whitespace().all(|network| network.parse::<IpNet>().is_ok()));
    }
}

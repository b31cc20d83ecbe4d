//! A range of IP addresses, as in the list of trusted proxies and a site's list of ignored addresses.

use std::net::IpAddr;

use ipnet::{IpNet, Ipv4Net};
use serde::{Deserialize, Serialize};

/// The length of `::ffff:0:0/96`, under which IPv6 writes IPv4's addresses.
const MAPPED_PREFIX_BITS: u8 = 96;

/// An IP network, or one address. However it was written, it is kept in one form.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Network(IpNet);

impl Network {
    pub fn contains(&self, address: &IpAddr) -> bool {
        self.0.contains(&address.to_canonical())
    }

    /// Of IPv4, or of IPv6.
    pub fn has_every_address(&self) -> bool {
        self.0.prefix_len() == 0
    }
}

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let network = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(IpNet::from));
        let network = network.map_err(|_| format!("{text:?} is not an IP address or a network such as 10.0.0.0/8"))?;
        Ok(Self(unmapped(network).map_or(network, IpNet::V4).trunc()))
    }
}

/// An IPv4 client is known by its IPv4 address even on an IPv6 socket, so a mapped network would match nobody.
fn unmapped(network: IpNet) -> Option<Ipv4Net> {
    let IpNet::V6(network) = network else { return None };
    Ipv4Net::new(network.addr().to_ipv4_mapped()?, network.prefix_len().checked_sub(MAPPED_PREFIX_BITS)?).ok()
}

impl From<Network> for String {
    fn from(Network(network): Network) -> Self {
        if network.prefix_len() == network.max_prefix_len() { network.addr().to_string() } else { network.to_string() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn network(text: &str) -> Result<Network, String> {
        text.to_owned().try_into()
    }

    #[test]
    fn each_network_has_one_form() {
        for (written, kept) in [
            ("192.0.2.7/32", "192.0.2.7"),
            (" 192.0.2.7 ", "192.0.2.7"),
            ("192.0.2.7/24", "192.0.2.0/24"),
            ("::ffff:192.0.2.7", "192.0.2.7"),
            ("::FFFF:c000:207/120", "192.0.2.0/24"),
            ("::ffff:192.0.2.0/120", "192.0.2.0/24"),
            ("::ffff:0:0/96", "0.0.0.0/0"),
            ("2001:DB8:0::7", "2001:db8::7"),
            ("2001:db8:1:2::7/48", "2001:db8:1::/48"),
        ] {
            assert_eq!(String::from(network(written).unwrap()), kept);
        }
        for text in
            ["", "office", "192.0.2", "192.0.2.*", "192.0.2.0/33", "192.0.2.1-192.0.2.9", "192.0.2.7:80", "::/129"]
        {
            assert!(network(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_network_holds_only_addresses_of_its_own_family() {
        let holds = |text, address: &str| network(text).unwrap().contains(&address.parse().unwrap());
        assert!(holds("192.0.2.0/24", "192.0.2.255") && holds("192.0.2.0/24", "::ffff:192.0.2.0"));
        assert!(!holds("192.0.2.0/24", "192.0.3.0") && !holds("0.0.0.0/0", "2001:db8::7"));
        assert!(holds("::/0", "2001:db8::7") && !holds("::/0", "::ffff:192.0.2.7"));
    }
}

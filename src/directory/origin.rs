//! The allow-list of browser origins, used for the server as a whole and for each space's site.

use serde::{Deserialize, Serialize};
use url::Url;

/// An origin as browsers send it, or `*` for any. A packaged app's is `file://`, or has a scheme of its own. `null` is
/// what browsers send for a page that has none, such as a sandboxed frame.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Origin(String);

impl Origin {
    /// An empty list allows any origin.
    pub fn any_allows(origins: &[Self], origin: &[u8]) -> bool {
        origins.is_empty()
            || origins.iter().any(|allowed| allowed.0 == "*" || allowed.0.as_bytes() == origin)
            || Self::sent(origin).is_some_and(|origin| origins.contains(&origin))
    }

    /// Whether it has what no host has, such as the `;` after an entry of a list. URLs allow that, and so it may be stored.
    pub fn has_stray_mark(&self) -> bool {
        self.0.contains([';', ',', '"', '\'', '(', ')', '!'])
    }

    /// Whether `origin` is a page of the server that a request's `Host` header names.
    pub fn is_of_host(origin: &[u8], host: &[u8]) -> bool {
        let at_host = |scheme: &str| Self::sent(&[scheme.as_bytes(), host].concat());
        Self::sent(origin).is_some_and(|origin| ["http://", "https://"].map(at_host).contains(&Some(origin)))
    }

    fn sent(header: &[u8]) -> Option<Self> {
        String::from_utf8(header.into()).ok()?.try_into().ok()
    }
}

impl TryFrom<String> for Origin {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match Url::parse(&text) {
            _ if text == "*" || text == "null" => Ok(Self(text)),
            Ok(url) if (url.has_host() || url.scheme() == "file") && url.path().len() <= 1 && !text.contains('*') => {
                let host_and_port = &url[url::Position::BeforeHost..url::Position::AfterPort];
                Ok(Self(format!("{}://{}", url.scheme(), host_and_port.to_lowercase())))
            }
            _ => Err(format!("{text:?} is not an origin such as https://app.example.com")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn origins_compare_as_origins() {
        let listed = ["HTTPS://App.Example:443/", "https://bücher.example", "file://", "capacitor://LocalHost"];
        let listed = listed.map(|origin| Origin::try_from(origin.to_owned()).unwrap());
        let allows = |origin: &str| Origin::any_allows(&listed, origin.as_bytes());
        for origin in [
            "https://app.example",
            "https://APP.example:443",
            "https://xn--bcher-kva.example",
            "file://",
            "capacitor://localhost",
        ] {
            assert!(allows(origin), "{origin}");
        }
        for origin in ["http://app.example", "https://app.example:8443", "https://app.example.evil", "null", "*", ""] {
            assert!(!allows(origin), "{origin}");
        }
        assert!(Origin::is_of_host(b"https://app.example", b"App.Example:443"));
        assert!(!Origin::is_of_host(b"https://app.example:8443", b"app.example"));
    }
}

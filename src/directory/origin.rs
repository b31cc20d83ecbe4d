//! The allow-list of browser origins, used for the server as a whole and for each space's site.

use serde::{Deserialize, Serialize};
use url::Url;

/// An origin as browsers send it, or `*` for any.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Origin(String);

impl Origin {
    /// An empty list allows any origin.
    pub fn any_allows(origins: &[Self], origin: &[u8]) -> bool {
        origins.is_empty() || origins.iter().any(|allowed| allowed.0 == "*" || allowed.0.as_bytes() == origin)
    }
}

impl TryFrom<String> for Origin {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match Url::parse(&text) {
            _ if text == "*" => Ok(Self(text)),
            Ok(url) if url.has_host() && url.path().len() <= 1 && !text.contains('*') => {
                Ok(Self(url[..url::Position::BeforePath].to_owned()))
            }
            _ => Err(format!("{text:?} is not an origin such as https://app.example.com")),
        }
    }
}

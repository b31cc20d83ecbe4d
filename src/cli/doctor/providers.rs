//! Checks the identity providers.

use super::findings::Findings;
use crate::{auth::Verifier, settings::Settings};

pub async fn check(settings: &Settings, findings: &mut Findings) {
    for provider in Verifier::new(&settings.auth).map(|verifier| verifier.providers).unwrap_or_default() {
        let issuer = &provider.settings.issuer;
        match provider.keys.check().await {
            Ok(0) => findings.change("provider", format!("{issuer} publishes no key that can check a token")),
            Ok(keys) => findings.good("provider", format!("{issuer} answers; its keys: {keys}")),
            Err(error) => findings.change("provider", format!("the keys of {issuer} cannot be fetched: {error:#}")),
        }
    }
}

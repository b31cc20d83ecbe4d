//! Signs someone in through an identity provider: OpenID Connect's authorization code flow, with PKCE.
//!
//! The server keeps nothing between the two steps, so any node can take the second. The browser keeps one random secret,
//! from which both steps derive the `state`, the `nonce` and PKCE's verifier. Whoever sees only the addresses that the
//! browser visits cannot work that secret out, and so cannot finish the sign-in.

use std::{sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use jsonwebtoken::dangerous::insecure_decode_claims;
use openidconnect::{
    AuthType, AuthorizationCode, ClaimsVerificationError, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet,
    EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, RequestTokenError, Scope, TokenResponse,
    core::{CoreAuthPrompt, CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreProviderMetadata},
};
use ring::hmac;
use serde_json::{Map, Value};
use tokio::{sync::Mutex, time::Instant};
use url::Url;

use super::{
    error::Error,
    fetch,
    provider::{ForeignClaims, Provider, texts},
};
use crate::settings;

const METADATA_FRESH_FOR: Duration = Duration::from_secs(300);
const RETRY_AFTER: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(10);

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("the identity provider cannot be used; the server's log says why")]
    ProviderAway,
    #[error("the sign-in failed: {0}")]
    Failed(String),
    #[error(transparent)]
    Refused(#[from] Error),
}

/// One try at signing in.
pub struct Attempt {
    /// Known only to the browser that began it.
    pub secret: String,
    /// Where the provider sends the browser back to. It refuses any address that is not registered with it.
    pub redirect_uri: Url,
}

pub struct Login {
    provider: Arc<Provider>,
    pub settings: settings::Login,
    http: reqwest::Client,
    /// The latest that was fetched, and when it is next fetched.
    metadata: Mutex<(Option<CoreProviderMetadata>, Instant)>,
}

impl Login {
    /// `None` unless the provider has a `login`.
    pub fn new(provider: &Arc<Provider>) -> Option<reqwest::Result<Self>> {
        let settings = provider.settings.login.clone()?;
        // A redirect would take the client's secret elsewhere.
        let http = reqwest::Client::builder().timeout(TIMEOUT).redirect(reqwest::redirect::Policy::none()).build();
        Some(http.map(|http| Self {
            provider: provider.clone(),
            settings,
            http,
            metadata: Mutex::new((None, Instant::now())),
        }))
    }

    pub fn label(&self) -> String {
        let host = || Url::parse(self.issuer()).ok()?.host_str().map(String::from);
        self.settings.label.clone().or_else(host).unwrap_or_default()
    }

    /// Where to send the browser. With `ask_again`, the provider is told not to rely on a session of its own.
    pub async fn begin(&self, attempt: &Attempt, ask_again: bool) -> Result<Url, LoginError> {
        let (client, [state, nonce, verifier]) = (self.client(attempt, false).await?, self.derive(attempt));
        let mut request = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, || CsrfToken::new(state), || Nonce::new(nonce))
            .add_scopes(self.settings.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&PkceCodeVerifier::new(verifier)));
        if ask_again {
            request = request.add_prompt(CoreAuthPrompt::Login);
        }
        Ok(request.url().0)
    }

    /// Takes what the provider sent the browser back with, and returns the user's claims under Rollcall's names.
    pub async fn finish(
        &self,
        attempt: &Attempt,
        code: String,
        state: &str,
        issuer: Option<&str>,
    ) -> Result<Map<String, Value>, LoginError> {
        let [own_state, nonce, verifier] = self.derive(attempt);
        if state != own_state || issuer.is_some_and(|issuer| issuer != self.issuer()) {
            return Err(LoginError::Failed("this answer is not to the sign-in that this tab began".into()));
        }
        let mut client = self.client(attempt, false).await?;
        let request = client.exchange_code(AuthorizationCode::new(code)).map_err(|error| self.away(&error))?;
        let request = request.set_pkce_verifier(PkceCodeVerifier::new(verifier));
        let tokens = request.request_async(&|request| self.send(request)).await.map_err(|error| match error {
            // Only the error's code is shown. Its description may quote the request.
            RequestTokenError::ServerResponse(answer) => {
                LoginError::Failed(format!("the provider answered {:?}", answer.error().as_ref()))
            }
            other => self.away(&other),
        })?;
        let id_token = tokens.id_token().ok_or_else(|| LoginError::Failed("the provider gave no ID token".into()))?;
        let check = |client: &Client| {
            let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
            id_token.claims(&verifier, &Nonce::new(nonce.clone())).map(drop)
        };
        if let Err(ClaimsVerificationError::SignatureVerification(_)) = check(&client) {
            // The provider may have a new key.
            client = self.client(attempt, true).await?;
        }
        check(&client).map_err(|error| LoginError::Failed(format!("the ID token is refused: {error}")))?;

        let mut claims: ForeignClaims = insecure_decode_claims(id_token.to_string()).map_err(Error::from)?;
        if texts(&claims, "azp").iter().any(|party| *party != self.settings.client_id) {
            return Err(LoginError::Failed("the ID token was issued to another client".into()));
        }
        let is_whole = self.add_other_claims(&mut claims, &client, tokens.access_token().secret()).await;
        let settings::Provider { roles, claims: names, .. } = &self.provider.settings;
        if !is_whole && !roles.is_empty() && texts(&claims, &names.role).is_empty() {
            // Or an admin would be signed in with the default role, for hours.
            return Err(LoginError::ProviderAway);
        }
        Ok(serde_json::to_value(self.provider.translate(&claims)?).and_then(serde_json::from_value).unwrap_or_default())
    }

    /// Providers differ in where they put a user's name and groups: in the ID token, at the userinfo endpoint, or in the
    /// access token. The first of those that has a claim gives it. Returns whether all could be read.
    async fn add_other_claims(&self, claims: &mut ForeignClaims, client: &Client, access_token: &str) -> bool {
        let (mut others, mut is_whole) = (Vec::new(), true);
        if let Some(url) = client.user_info_url() {
            match fetch::json(self.http.get(url.as_str()).bearer_auth(access_token)).await {
                Ok(info) => others.push(info),
                Err(error) => {
                    tracing::warn!(issuer = self.issuer(), "the provider's userinfo cannot be read: {error:#}");
                    is_whole = false;
                }
            }
        }
        if let Ok(header) = jsonwebtoken::decode_header(access_token) {
            let signed = self.provider.signed_claims(access_token, &header).await;
            is_whole &= !matches!(signed, Err(Error::KeysAway));
            others.extend(signed.ok().filter(|claims| self.provider.has_issued(claims)));
        }
        let subject =
            |claims: &ForeignClaims| claims.get("sub").and_then(|sub| serde_json::from_str::<Value>(sub.get()).ok());
        let user = subject(claims);
        for other in others.into_iter().filter(|other| subject(other) == user) {
            claims.retain(|_, value| value.get() != "null");
            other.into_iter().for_each(|(name, value)| _ = claims.entry(name).or_insert(value));
        }
        is_whole
    }

    fn issuer(&self) -> &str {
        &self.provider.settings.issuer
    }

    /// The state, the nonce and the verifier.
    fn derive(&self, Attempt { secret, redirect_uri }: &Attempt) -> [String; 3] {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        ["state", "nonce", "verifier"].map(|purpose| {
            let message = [purpose, self.issuer(), &self.settings.client_id, redirect_uri.as_str()].join("\n");
            BASE64_URL_SAFE_NO_PAD.encode(hmac::sign(&key, message.as_bytes()))
        })
    }

    async fn client(&self, attempt: &Attempt, refresh: bool) -> Result<Client, LoginError> {
        let metadata = self.metadata(refresh).await.ok_or(LoginError::ProviderAway)?;
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods.is_none_or(|methods| methods.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let secret = self.settings.client_secret.as_ref().map(|secret| ClientSecret::new(secret.reveal().into()));
        Ok(CoreClient::from_provider_metadata(metadata, ClientId::new(self.settings.client_id.clone()), secret)
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
            .set_redirect_uri(RedirectUrl::from_url(attempt.redirect_uri.clone())))
    }

    async fn metadata(&self, refresh: bool) -> Option<CoreProviderMetadata> {
        let (known, next_fetch) = &mut *self.metadata.lock().await;
        if refresh || *next_fetch <= Instant::now() {
            *next_fetch = Instant::now() + RETRY_AFTER;
            let issuer = IssuerUrl::new(self.issuer().into()).ok()?;
            match CoreProviderMetadata::discover_async(issuer, &|request| self.send(request)).await {
                Ok(metadata) => (*known, *next_fetch) = (Some(metadata), Instant::now() + METADATA_FRESH_FOR),
                Err(error) => {
                    self.away(&error);
                    *next_fetch = Instant::now() + RETRY_AFTER;
                }
            }
        }
        known.clone()
    }

    fn away(&self, error: &dyn std::error::Error) -> LoginError {
        let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
        tracing::warn!(issuer = self.issuer(), "the identity provider cannot be used: {error}{cause}");
        LoginError::ProviderAway
    }

    async fn send(&self, request: HttpRequest) -> std::io::Result<HttpResponse> {
        let exchange = async {
            let response = self.http.execute(request.try_into()?).await.map_err(reqwest::Error::without_url)?;
            let mut answer = HttpResponse::new(Vec::new());
            (*answer.status_mut(), *answer.headers_mut()) = (response.status(), response.headers().clone());
            *answer.body_mut() = fetch::body(response).await?;
            anyhow::Ok(answer)
        };
        exchange.await.map_err(|error| std::io::Error::other(format!("{error:#}")))
    }
}

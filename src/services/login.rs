//! The console's sign-in through an identity provider. It ends in a token that this server signs.

use std::{net::IpAddr, num::NonZeroU32, sync::Arc};

use rand::distr::{Alphanumeric, SampleString};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::{
    common::error::{Error, Result, Submitted},
    sign_in::SignInService,
};
use crate::{
    auth::{self, Attempt, Login},
    clock::Clock,
    settings::Settings,
    time::Stamp,
    visitors::Throttle,
};

/// For each address. Each sign-in takes two requests, and an office may share one address.
const REQUESTS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(1200).unwrap();
const SECRET_LETTERS: usize = 48;

#[derive(Serialize, ToSchema)]
pub struct LoginChoice {
    id: String,
    /// For its button.
    label: String,
}

#[derive(Deserialize, ToSchema)]
pub struct LoginStart {
    /// An `id` from `GET /v1/login`.
    provider: String,
    /// The page that the provider sends the browser back to. It must be registered there.
    redirect_uri: String,
    /// Has the provider ask who is there, even if it still has a session.
    #[serde(default)]
    ask_again: bool,
}

#[derive(Serialize, ToSchema)]
pub struct LoginStarted {
    /// Where to send the browser.
    url: String,
    /// To be kept in the browser, and shown to nobody.
    attempt: String,
}

#[derive(Deserialize, ToSchema)]
pub struct LoginFinish {
    /// As at the start, like `redirect_uri`.
    provider: String,
    redirect_uri: String,
    attempt: String,
    /// From the address that the browser came back to, like `state` and `iss`.
    code: String,
    state: String,
    iss: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct LoggedIn {
    token: String,
    expires_at: Stamp,
}

pub struct LoginService {
    logins: Arc<[Login]>,
    sign_in: SignInService,
    settings: Arc<Settings>,
    /// `None` if there is no provider, which saves its memory.
    throttle: Option<Throttle>,
}

impl LoginService {
    pub fn new(logins: Arc<[Login]>, sign_in: SignInService, settings: Arc<Settings>) -> Self {
        Self { throttle: (!logins.is_empty()).then(|| Throttle::new(REQUESTS_PER_MINUTE)), logins, sign_in, settings }
    }

    /// Anyone may ask, as they may begin and finish.
    pub fn choices(&self) -> Vec<LoginChoice> {
        let choice = |(index, login): (usize, &Login)| LoginChoice { id: index.to_string(), label: login.label() };
        self.logins.iter().enumerate().map(choice).collect()
    }

    pub async fn start(&self, from: Option<IpAddr>, request: Submitted<LoginStart>) -> Result<LoginStarted> {
        let LoginStart { provider, redirect_uri, ask_again } = request?;
        let attempt = attempt(Alphanumeric.sample_string(&mut rand::rng(), SECRET_LETTERS), &redirect_uri)?;
        let url = self.login(&provider, from)?.begin(&attempt, ask_again).await?;
        Ok(LoginStarted { url: url.into(), attempt: attempt.secret })
    }

    pub async fn finish(&self, from: Option<IpAddr>, request: Submitted<LoginFinish>) -> Result<LoggedIn> {
        let LoginFinish { provider, redirect_uri, attempt: secret, code, state, iss } = request?;
        let login = self.login(&provider, from)?;
        let claims = login.finish(&attempt(secret, &redirect_uri)?, code, &state, iss.as_deref()).await?;
        let token = auth::sign(&self.settings.auth, claims, login.settings.lasts).map_err(Error::invalid)?;
        // A user who is disabled learns it here.
        let expires_at = Stamp(self.sign_in.admit(&token, None).await?.caller.expires_at);
        Ok(LoggedIn { token, expires_at })
    }

    fn login(&self, id: &str, from: Option<IpAddr>) -> Result<&Login> {
        if self.throttle.as_ref().is_some_and(|throttle| !throttle.admits(from, Clock::wall())) {
            return Err(Error::OverLimit(format!(
                "an address may make {REQUESTS_PER_MINUTE} requests to sign in a minute"
            )));
        }
        id.parse().ok().and_then(|index: usize| self.logins.get(index)).ok_or_else(|| Error::not_found("provider", id))
    }
}

fn attempt(secret: String, redirect_uri: &str) -> Result<Attempt> {
    let redirect_uri = Url::parse(redirect_uri).map_err(|error| Error::Invalid(format!("redirect_uri: {error}")))?;
    Ok(Attempt { secret, redirect_uri })
}

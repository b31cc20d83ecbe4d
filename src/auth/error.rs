//! Why a credential is refused.

use jsonwebtoken::errors::ErrorKind;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("send a token or a key as `Authorization: Bearer`")]
    Missing,
    #[error("bad token: {0}")]
    Invalid(String),
    #[error("the token has expired")]
    Expired,
    #[error("this user's tokens were revoked; a new one needs a later `iat`")]
    Revoked,
    #[error("this user is disabled")]
    Disabled,
    #[error("there is no such key; it may have been revoked")]
    UnknownKey,
    #[error("the key has expired")]
    KeyExpired,
    #[error("the identity provider gives this user none of the roles that the settings list")]
    NoRole,
    #[error("the identity provider's keys cannot be fetched; try later")]
    KeysAway,
    #[error("the database is unavailable, so it is not known who may enter this space; try later")]
    SpaceUnknown,
}

impl From<jsonwebtoken::errors::Error> for Error {
    fn from(error: jsonwebtoken::errors::Error) -> Self {
        Self::Invalid(match error.kind() {
            ErrorKind::InvalidSignature => "its signature does not match".into(),
            ErrorKind::InvalidIssuer => "its `iss` is not auth.issuer".into(),
            ErrorKind::InvalidAudience => "its `aud` is not auth.audience".into(),
            ErrorKind::ImmatureSignature => "its `nbf` is still to come".into(),
            ErrorKind::MissingRequiredClaim(claim) => format!("it has no `{claim}`"),
            ErrorKind::Json(cause) => cause.to_string(),
            _ => "it is neither a key nor a JWT of a kind that is accepted".into(),
        })
    }
}

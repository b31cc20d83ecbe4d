//! What is known about the program at the other end of a session.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::directory::Text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub transport: Transport,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub device: Option<Text>,
    pub ip: Option<IpAddr>,
    pub user_agent: Option<Text>,
    /// The page being viewed. Set only for a site visitor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub viewed: Option<Box<Viewed>>,
}

impl Client {
    pub fn new(transport: Transport) -> Self {
        Self { transport, device: None, ip: None, user_agent: None, viewed: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    Websocket,
    Http,
    Import,
    Backend,
}

/// What a view shows, and where it came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Viewed {
    /// Without its query, fragment and session id, and escaped in one way.
    #[schema(value_type = String)]
    pub url: Box<str>,
    pub title: Option<Text>,
    /// The site's own name for the page, such as `product:7`.
    pub page: Option<Text>,
    #[schema(value_type = Option<String>)]
    pub referrer: Option<Box<str>>,
    /// The visitor's address, in the form that `visitors.addresses` chooses.
    pub address: Option<Text>,
}

/// What a request's head tells of the client that sent it.
#[derive(Clone, Default)]
pub struct Peer {
    pub ip: Option<IpAddr>,
    pub user_agent: Option<Text>,
}

//! A client's address and user agent.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    convert::Infallible,
    future::{Ready, ready},
    net::IpAddr,
};

use actix_http::{RequestHead, header};
use actix_web::{FromRequest, HttpRequest, dev::Payload, web::Data};

use super::forwarded::forwarded;
use crate::{
    directory::Text,
    presence::Peer,
    services::Sender,
    settings::{self, Settings},
};

/// A company's people use only so many browsers.
const USER_AGENTS_KEPT: usize = 256;

/// One copy of each user agent serves all the sessions that have it.
fn shared(user_agent: &str) -> Text {
    thread_local!(static KNOWN: RefCell<BTreeSet<Text>> = const { RefCell::new(BTreeSet::new()) });
    KNOWN.with_borrow_mut(|known| {
        if known.len() > USER_AGENTS_KEPT {
            known.clear();
        }
        let text = known.get(user_agent).cloned().unwrap_or_else(|| user_agent.into());
        known.insert(text.clone());
        text
    })
}

/// Each trusted proxy vouches for the address before it; the first untrusted one is the client.
pub fn client_address(head: &RequestHead, settings: &settings::Server) -> Option<IpAddr> {
    let mut ip = head.peer_addr.map(|address| address.ip().to_canonical());
    let mut forwarded = forwarded(&head.headers);
    while ip.is_some_and(|ip| settings.trusts(&ip))
        && let Some(earlier) = forwarded.next().flatten()
    {
        ip = Some(earlier);
    }
    ip
}

pub fn peer(head: &RequestHead, settings: &settings::Server) -> Peer {
    let user_agent =
        head.headers.get(header::USER_AGENT).map(|agent| shared(&String::from_utf8_lossy(agent.as_bytes())));
    Peer { ip: client_address(head, settings), user_agent }
}

impl FromRequest for Sender {
    type Error = Infallible;
    type Future = Ready<Result<Self, Infallible>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let settings = request.app_data::<Data<Settings>>().expect("the server registers its settings");
        let origin = request.headers().get(header::ORIGIN).map(|origin| origin.as_bytes().into());
        ready(Ok(Self { peer: peer(request.head(), &settings.server), origin }))
    }
}

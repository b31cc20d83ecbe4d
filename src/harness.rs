//! For the load generator: a whole node in the caller's process, whose sockets need no file.
//!
//! It is built only with the `harness` feature, and may change in any release.

use std::{
    cell::Cell,
    future::{pending, ready},
    net::{Ipv4Addr, SocketAddr, TcpListener},
    rc::Rc,
    sync::Arc,
    task::Poll,
};

use actix_http::ws::{Message, OpCode};
use futures_util::{StreamExt, stream};

use crate::{
    actors::{
        session::{Session, SessionParts},
        watch::Outbox,
    },
    app::{Node, services, session_parts},
    presence::Peer,
    settings::Settings,
};

pub struct Harness {
    /// Where it serves HTTP.
    pub address: SocketAddr,
    parts: Arc<SessionParts>,
}

impl Harness {
    /// Runs `load` beside a node with the settings of this `environment`. Every actor is on the caller's thread.
    pub fn run<T>(
        environment: impl IntoIterator<Item = (String, String)>,
        load: impl AsyncFnOnce(Self) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        actix::System::new().block_on(async {
            let node = Node::start(Settings::load(None, environment)?).await?;
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let harness = Self { address: listener.local_addr()?, parts: session_parts(&node, &services(&node)) };
            actix::spawn(node.serve(listener, pending()));
            load(harness).await
        })
    }

    /// Starts a session actor whose client sends `hello`, and from then on only answers pings.
    pub fn connect(&self, hello: String, user_agent: &str) {
        let pinged = Rc::new(Cell::new(false));
        let pong_due = pinged.clone();
        // The session is polled again after each frame that it gives, so this needs no waker.
        let pongs = stream::poll_fn(move |_| {
            if pong_due.take() { Poll::Ready(Some(Message::Pong(Default::default()))) } else { Poll::Pending }
        });
        let inbound = stream::iter([Message::Text(hello.into())]).chain(pongs).map(Ok);
        let peer = Peer { ip: Some(Ipv4Addr::LOCALHOST.into()), user_agent: Some(user_agent.into()) };
        let outbox = Outbox::new(self.parts.settings.limits.unsent.0);
        actix::spawn(Session::run(self.parts.clone(), peer, outbox, inbound).for_each(move |frames| {
            pinged.set(frames.first().is_some_and(|first| OpCode::from(first & 0x0f) == OpCode::Ping));
            ready(())
        }));
    }

    /// How many sessions have started.
    pub fn joins(&self) -> u64 {
        self.parts.engine.metrics.joins.get()
    }

    /// How many changes wait for the database.
    pub fn unwritten(&self) -> u64 {
        self.parts.engine.store.backlog().changes
    }
}

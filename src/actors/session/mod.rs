//! The session actor: one socket, from its `hello` to its close.
//!
//! It keeps pongs to itself and tells its user's actor only what can change something. However it ends, `Drop`
//! reports that end, so there is one way out.

pub mod frames;
pub mod greeting;
pub mod pulse;
pub mod requests;
pub mod watches;

use std::{
    io::ErrorKind,
    net::IpAddr,
    pin::Pin,
    sync::Arc,
    task::{self, Poll},
    time::Duration,
};

use actix::{Actor, ActorContext, ActorFuture, AsyncContext, Handler, StreamHandler};
use actix_web_actors::ws::{self, Message, ProtocolError, WebsocketContext};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::OwnedSemaphorePermit;

use self::{
    frames::{CloseCode, Closing, Frame, Reply},
    pulse::{Beat, Pace, Pulse},
    watches::Watching,
};
use super::{
    alarm::{Alarm, Alarmed, Ringing},
    node::Node,
    user::{Order, Task},
    watch::outbox::Outbox,
};
use crate::{
    auth::{self, Caller},
    clock::Clock,
    directory::{Key, Text},
    presence::{ConnectionId, End, EndReason, Input, SessionFate},
    time::{Stamp, Time},
};

/// `expiring` comes this long before a token's expiry, or halfway there if that is later.
const WARNING: Duration = Duration::from_secs(60);

type Context = WebsocketContext<Session>;

/// What the handshake told of a client.
#[derive(Clone, Default)]
pub struct Peer {
    pub ip: Option<IpAddr>,
    pub user_agent: Option<Text>,
}

pub struct Session {
    node: Arc<Node>,
    /// Its place among the node's sockets, and among its connections.
    slot: usize,
    permit: Option<OwnedSemaphorePermit>,
    stage: Stage,
    /// Set from when the `hello` is handed to the user's actor; never for an observer.
    present: Option<(Key, ConnectionId)>,
    /// Set once this side has sent its close frame.
    closed: Option<CloseCode>,
    pulse: Pulse,
    pace: Pace,
    alarm: Alarm,
    outbox: Arc<Outbox>,
    watches: Vec<Watching>,
    /// Answers that the live store is late with.
    overdue: usize,
}

enum Stage {
    Greeting {
        peer: Peer,
        until: Time,
    },
    /// The times are on the node's clock.
    Open {
        caller: Caller,
        warn_at: Time,
        close_at: Time,
    },
}

impl Session {
    /// Runs a session on a socket's messages, for as long as the returned bytes are polled.
    pub fn run(
        node: Arc<Node>,
        peer: Peer,
        outbox: Arc<Outbox>,
        inbound: impl Stream<Item = Result<Message, ProtocolError>> + 'static,
    ) -> impl Stream<Item = Bytes> + Unpin {
        // The context's own decoder keeps its grown buffer and reads without bound, so it is given nothing.
        let outbound = WebsocketContext::with_factory(stream::pending(), move |context: &mut Context| {
            context.add_stream(inbound);
            let (now, settings) = (node.engine.clock.now(), &node.settings);
            let until = now + settings.limits.hello_timeout;
            let slot = node.sockets.lock().insert((context.address().recipient(), None));
            Self {
                slot,
                permit: node.connection(),
                stage: Stage::Greeting { peer, until },
                present: None,
                closed: None,
                pulse: Pulse::new(now, &settings.presence),
                pace: Pace::default(),
                alarm: Alarm::new(&node.engine.clock, until),
                outbox,
                watches: Vec::new(),
                overdue: 0,
                node,
            }
        });
        outbound.map(Result::unwrap_or_default)
    }

    fn now(&self) -> Time {
        self.node.engine.clock.now()
    }

    fn caller(&self) -> Option<&Caller> {
        if let Stage::Open { caller, .. } = &self.stage { Some(caller) } else { None }
    }

    /// Takes on a credential, and times its expiry from now.
    fn open(&mut self, caller: Caller) {
        let (now, wall) = (self.now(), Clock::wall());
        let life = caller.expires_at.since(wall);
        let (warn_at, close_at) = (now + (life - WARNING.min(life / 2)), now + caller.refused_from().since(wall));
        self.stage = Stage::Open { caller, warn_at, close_at };
        self.set_alarm();
    }

    fn set_alarm(&mut self) {
        let at = match self.stage {
            Stage::Greeting { until, .. } => until,
            Stage::Open { warn_at, close_at, .. } => {
                self.pulse.deadline(&self.node.settings.presence).min(warn_at).min(close_at)
            }
        };
        self.alarm.set(&self.node.engine.clock, if self.closed.is_some() { Time::NEVER } else { at });
    }

    /// Hands an input about this connection to the user's actor. An observer has none.
    fn tell(&self, input: impl FnOnce(ConnectionId) -> Input) {
        if let Some((key, connection)) = &self.present {
            self.node.engine.tell(key, Task::Apply(input(*connection)));
        }
    }

    fn close(&mut self, Closing(code, reason): Closing, context: &mut Context) {
        if self.closed.is_none() {
            self.closed = Some(code);
            // A close frame has room for 123 bytes of reason.
            let description = Some(reason[..reason.floor_char_boundary(123)].to_owned());
            context.close(Some(ws::CloseReason { code: (code as u16).into(), description }));
            context.stop();
        }
    }

    fn close_at_bound(&mut self, bound: &'static str, code: CloseCode, context: &mut Context) {
        self.node.engine.metrics.dropped(bound);
        self.close(Closing(code, format!("over limits.{bound}")), context);
    }

    fn restart(&mut self, context: &mut Context) {
        self.close(Closing(CloseCode::Restarting, "the server is restarting".into()), context);
    }

    fn recheck(&mut self, context: &mut Context) {
        if let Some(Err(barred)) = self.caller().map(|caller| self.node.recheck(caller)) {
            self.close(Closing(CloseCode::Kicked, barred.to_string()), context);
        }
    }
}

impl Actor for Session {
    type Context = Context;

    fn started(&mut self, context: &mut Context) {
        context.spawn(Vigil);
        if self.node.stopping.is_cancelled() {
            self.restart(context);
        } else if self.permit.is_none() {
            self.close(Closing(CloseCode::OverLimit, "over limits.connections".into()), context);
        }
    }
}

/// Waits for the alarm, and for a reader that is too slow. One future does both, because the context has room for
/// three without allocating, and two are its streams.
struct Vigil;

impl ActorFuture<Session> for Vigil {
    type Output = ();

    fn poll(self: Pin<&mut Self>, session: &mut Session, context: &mut Context, task: &mut task::Context) -> Poll<()> {
        if session.outbox.poll_overflow(task).is_ready() {
            session.close_at_bound("unsent", CloseCode::OverLimit, context);
            return Poll::Ready(());
        }
        Pin::new(&mut Ringing).poll(session, context, task)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let end = match self.closed {
            Some(CloseCode::Timeout) => End { at: self.pulse.last_proof, reason: EndReason::Timeout },
            Some(CloseCode::Kicked) => End { at: self.now(), reason: EndReason::Kicked },
            Some(CloseCode::Restarting) => End { at: self.now(), reason: EndReason::ServerLost },
            _ => End { at: self.now(), reason: EndReason::Closed },
        };
        self.tell(|connection| Input::Drop { connection, end });
        self.node.engine.metrics.closed(self.closed.map_or(1006, |code| code as u16));
        self.node.sockets.lock().remove(self.slot);
    }
}

impl Alarmed for Session {
    fn alarm(&mut self) -> &mut Alarm {
        &mut self.alarm
    }

    fn ring(&mut self, context: &mut Context) {
        let now = self.now();
        match &mut self.stage {
            Stage::Greeting { until, .. } if *until <= now => {
                self.close(Closing(CloseCode::Timeout, "no hello within limits.hello_timeout".into()), context);
            }
            Stage::Greeting { .. } => {}
            Stage::Open { close_at, .. } if *close_at <= now => self.close(auth::Error::Expired.into(), context),
            Stage::Open { caller, warn_at, .. } if *warn_at <= now => {
                *warn_at = Time::NEVER;
                context.text(Reply::Expiring { expires_at: Stamp(caller.expires_at) }.text(None));
            }
            Stage::Open { .. } => match self.pulse.poll(now, &self.node.settings.presence) {
                Some(Beat::Ping) => context.ping(b""),
                Some(Beat::Doubt) => self.tell(|connection| Input::Doubt { connection, in_doubt: true }),
                Some(Beat::Timeout) => {
                    self.close(Closing(CloseCode::Timeout, "no proof of life within presence.timeout".into()), context);
                }
                None => {}
            },
        }
        self.set_alarm();
    }
}

impl StreamHandler<Result<Message, ProtocolError>> for Session {
    fn handle(&mut self, message: Result<Message, ProtocolError>, context: &mut Context) {
        let message = match message {
            Ok(message) => message,
            Err(ProtocolError::Overflow) => return self.close_at_bound("frame", CloseCode::TooBig, context),
            Err(ProtocolError::Io(error)) if error.kind() == ErrorKind::InvalidInput => {
                return self.close(Closing(CloseCode::NotUtf8, "a text frame must be UTF-8".into()), context);
            }
            Err(error) => return self.close(Closing(CloseCode::Protocol, error.to_string()), context),
        };
        let now = self.now();
        if !self.pace.admit(now, self.node.settings.limits.frames_per_second.get(), message == Message::Nop) {
            return self.close_at_bound("frames_per_second", CloseCode::OverLimit, context);
        }
        if self.pulse.prove(now) {
            self.tell(|connection| Input::Doubt { connection, in_doubt: false });
        }
        self.set_alarm();
        match message {
            Message::Text(text) => self.receive(frames::parse(&text), context),
            Message::Binary(_) => self.receive(Frame::bad("frames are JSON text"), context),
            Message::Ping(payload) => context.pong(&payload),
            Message::Close(_) => self.close(Closing(CloseCode::Normal, String::new()), context),
            Message::Pong(_) | Message::Continuation(_) | Message::Nop => {}
        }
    }
}

impl Handler<Order> for Session {
    type Result = ();

    fn handle(&mut self, order: Order, context: &mut Context) {
        let (code, reason) = match order {
            Order::Notice(notice) => return context.text(notice.frame.as_str()),
            Order::Recheck => return self.recheck(context),
            Order::Restart => return self.restart(context),
            // It became an observer, and left its session itself.
            Order::Close(_) if self.present.is_none() => return,
            Order::Close(SessionFate::ResumedElsewhere) => {
                (CloseCode::ResumedElsewhere, "the session was resumed elsewhere")
            }
            Order::Close(SessionFate::Kicked) => (CloseCode::Kicked, "disconnected"),
            Order::Close(SessionFate::Forgotten) => (CloseCode::TryLater, "the session could not be restored"),
            Order::Close(SessionFate::Left | SessionFate::Attached) => (CloseCode::Normal, "the session has left"),
        };
        self.close(Closing(code, reason.into()), context);
    }
}

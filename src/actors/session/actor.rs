//! The session actor's state, its timers, and how it starts and ends.
//!
//! However it ends, `Drop` reports that end to the user's actor, so there is one way out.

use std::{
    io::ErrorKind,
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
use tokio_util::sync::CancellationToken;

use super::{
    frames::{self, CloseCode, Closing, Frame, Reply},
    liveness::{Due, FrameRate, Liveness},
};
use crate::{
    actors::{
        user::{Connections, Engine, SocketCommand, SocketId, Task},
        watch::{Audience, Outbox, Watch, WatchSender},
    },
    auth::{self, Caller},
    clock::Clock,
    directory::{Key, WatchId},
    presence::{ConnectionId, End, EndReason, Input, Peer, SessionFate},
    services::{SetStatusService, SignInService, WatchService},
    settings::Settings,
    shares::Place,
    time::{Stamp, Time},
    timer::{HasTimer, RunTimer, Timer},
};

/// `expiring` comes this long before a token's expiry, or halfway there if that is later.
const WARNING: Duration = Duration::from_secs(60);

pub type Context = WebsocketContext<Session>;

/// What all the sessions of a node share.
pub struct SessionParts {
    pub engine: Arc<Engine>,
    pub connections: Arc<Connections>,
    pub sign_in: SignInService,
    pub set_status: SetStatusService,
    pub watches: WatchService,
    pub settings: Arc<Settings>,
    pub stopping: CancellationToken,
}

pub struct OpenWatch {
    pub id: WatchId,
    pub audience: Audience,
    pub sender: WatchSender,
    pub _watch: Watch,
}

pub struct Session {
    pub(super) parts: Arc<SessionParts>,
    pub(super) socket: SocketId,
    /// `None` if the node already has `limits.connections`, in which case the socket is closed at once.
    permit: Option<OwnedSemaphorePermit>,
    /// Set for an observer.
    pub(super) observer_place: Option<Box<Place>>,
    pub(super) stage: Stage,
    /// Set from when the `hello` is handed to the user's actor; never for an observer.
    pub(super) present: Option<(Key, ConnectionId)>,
    /// Set once this side has sent its close frame.
    closed: Option<CloseCode>,
    liveness: Liveness,
    frame_rate: FrameRate,
    timer: Timer,
    pub(super) outbox: Arc<Outbox>,
    pub(super) watches: Vec<OpenWatch>,
    /// Answers that the live store is late with.
    pub(super) overdue: usize,
}

pub enum Stage {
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
        parts: Arc<SessionParts>,
        peer: Peer,
        outbox: Arc<Outbox>,
        inbound: impl Stream<Item = Result<Message, ProtocolError>> + 'static,
    ) -> impl Stream<Item = Bytes> + Unpin {
        // The context's own decoder keeps its grown buffer and reads without bound, so it is given nothing.
        let outbound = WebsocketContext::with_factory(stream::pending(), move |context: &mut Context| {
            context.add_stream(inbound);
            let (now, settings) = (parts.engine.clock.now(), &parts.settings);
            let until = now + settings.limits.hello_timeout;

            Self {
                socket: parts.connections.add_socket(context.address().recipient()),
                permit: parts.connections.permit(),
                observer_place: None,
                stage: Stage::Greeting { peer, until },
                present: None,
                closed: None,
                liveness: Liveness::new(now, &settings.presence),
                frame_rate: FrameRate::default(),
                timer: Timer::new(&parts.engine.clock, until),
                outbox,
                watches: Vec::new(),
                overdue: 0,
                parts,
            }
        });
        outbound.map(Result::unwrap_or_default)
    }

    pub(super) fn now(&self) -> Time {
        self.parts.engine.clock.now()
    }

    /// What dates the client's own acts. It is `now`, except just after this node was frozen.
    pub(super) fn heard_at(&self) -> Time {
        self.liveness.heard_at(&self.parts.engine.clock)
    }

    pub(super) fn caller(&self) -> Option<&Caller> {
        if let Stage::Open { caller, .. } = &self.stage { Some(caller) } else { None }
    }

    /// Takes on a credential, and times its expiry from now.
    pub(super) fn open(&mut self, caller: Caller) {
        let (now, wall) = (self.now(), Clock::wall());
        let life = caller.expires_at.since(wall);
        let (warn_at, close_at) = (now + (life - WARNING.min(life / 2)), now + caller.refused_from().since(wall));
        self.stage = Stage::Open { caller, warn_at, close_at };
        self.set_timer();
    }

    fn set_timer(&mut self) {
        let at = match self.stage {
            Stage::Greeting { until, .. } => until,
            Stage::Open { warn_at, close_at, .. } => {
                self.liveness.deadline(&self.parts.settings.presence).min(warn_at).min(close_at)
            }
        };
        self.timer.set(&self.parts.engine.clock, if self.closed.is_some() { Time::NEVER } else { at });
    }

    /// Hands an input about this connection to the user's actor. An observer has none.
    pub(super) fn tell(&self, input: impl FnOnce(ConnectionId) -> Input) {
        if let Some((key, connection)) = &self.present {
            self.parts.engine.tell(key, Task::Apply(input(*connection)));
        }
    }

    pub(super) fn close(&mut self, Closing(code, reason): Closing, context: &mut Context) {
        if self.closed.is_none() {
            self.closed = Some(code);
            // A close frame has room for 123 bytes of reason.
            let description = Some(reason[..reason.floor_char_boundary(123)].to_owned());
            context.close(Some(ws::CloseReason { code: (code as u16).into(), description }));
            context.stop();
        }
    }

    fn close_at_bound(&mut self, bound: &'static str, code: CloseCode, context: &mut Context) {
        self.parts.engine.metrics.dropped(bound);
        self.close(Closing(code, format!("over limits.{bound}")), context);
    }

    fn restart(&mut self, context: &mut Context) {
        self.close(Closing(CloseCode::Restarting, "the server is restarting".into()), context);
    }

    pub(super) fn recheck(&mut self, context: &mut Context) {
        if let Some(Err(barred)) = self.caller().map(|caller| self.parts.sign_in.recheck(caller)) {
            let code = if matches!(barred, auth::Error::UnknownKey) { CloseCode::BadToken } else { CloseCode::Kicked };
            self.close(Closing(code, barred.to_string()), context);
        }
    }
}

impl Actor for Session {
    type Context = Context;

    fn started(&mut self, context: &mut Context) {
        context.spawn(TimerAndOverflow);
        if self.parts.stopping.is_cancelled() {
            self.restart(context);
        } else if self.permit.is_none() {
            self.close(Closing(CloseCode::OverLimit, "over limits.connections".into()), context);
        }
    }
}

/// Waits for the timer, and for a reader that is too slow. One future does both, because the context has room for
/// three without allocating, and two are its streams.
struct TimerAndOverflow;

impl ActorFuture<Session> for TimerAndOverflow {
    type Output = ();

    fn poll(self: Pin<&mut Self>, session: &mut Session, context: &mut Context, task: &mut task::Context) -> Poll<()> {
        if session.outbox.poll_overflow(task).is_ready() {
            session.close_at_bound("unsent", CloseCode::OverLimit, context);
            return Poll::Ready(());
        }
        Pin::new(&mut RunTimer).poll(session, context, task)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // When this side closes a socket that has stopped answering, that says nothing of the client.
        let last_known = self.liveness.doubted_since().unwrap_or_else(|| self.heard_at());
        let end = match self.closed {
            Some(CloseCode::Timeout) => End { at: self.liveness.last_proof, reason: EndReason::Timeout },
            Some(CloseCode::Kicked) => End { at: last_known, reason: EndReason::Kicked },
            Some(CloseCode::Restarting) => End { at: last_known, reason: EndReason::ServerLost },
            Some(_) => End { at: last_known, reason: EndReason::Closed },
            None => End { at: self.heard_at(), reason: EndReason::Closed },
        };
        self.tell(|connection| Input::Drop { connection, end });
        self.parts.engine.metrics.closed(self.closed.map_or(1006, |code| code as u16));
        self.parts.connections.remove_socket(self.socket);
    }
}

impl HasTimer for Session {
    fn timer(&mut self) -> &mut Timer {
        &mut self.timer
    }

    fn on_timer(&mut self, context: &mut Context) {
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
            Stage::Open { .. } => match self.liveness.poll(now, &self.parts.settings.presence) {
                Some(Due::Ping) => context.ping(&self.liveness.ping_payload(&self.parts.engine.clock)),
                Some(Due::Doubt) => {
                    self.tell(|connection| Input::Doubt { connection, silent_since: self.liveness.doubted_since() })
                }
                Some(Due::Timeout) => {
                    self.close(Closing(CloseCode::Timeout, "no proof of life within presence.timeout".into()), context);
                }
                None => {}
            },
        }
        self.set_timer();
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
        if !self.frame_rate.admit(now, self.parts.settings.limits.frames_per_second.get(), message == Message::Nop) {
            return self.close_at_bound("frames_per_second", CloseCode::OverLimit, context);
        }
        if let Message::Pong(payload) = &message {
            self.liveness.note_pong(payload, &self.parts.engine.clock);
        }
        if self.liveness.prove(&self.parts.engine.clock) {
            self.tell(|connection| Input::Doubt { connection, silent_since: None });
        }
        self.set_timer();
        match message {
            Message::Text(text) => self.receive(frames::parse(&text), context),
            Message::Binary(_) => self.receive(Frame::bad("frames are JSON text"), context),
            Message::Ping(payload) => context.pong(&payload),
            Message::Close(_) => self.close(Closing(CloseCode::Normal, String::new()), context),
            Message::Pong(_) | Message::Continuation(_) | Message::Nop => {}
        }
    }
}

impl Handler<SocketCommand> for Session {
    type Result = ();

    fn handle(&mut self, order: SocketCommand, context: &mut Context) {
        let (code, reason) = match order {
            SocketCommand::Notice(notice) => return context.text(notice.frame.as_str()),
            SocketCommand::Assignment(assignment) => {
                let frame =
                    self.present.iter().map(|(key, _)| Reply::Assignment(assignment.shown(&key.user)).text(None));
                return frame.for_each(|frame| context.text(frame));
            }
            SocketCommand::Recheck => return self.recheck(context),
            SocketCommand::Restart => return self.restart(context),
            SocketCommand::OverRate => (CloseCode::OverLimit, "over limits.changes_per_minute"),
            // It became an observer, and left its session itself.
            SocketCommand::Close(_) if self.present.is_none() => return,
            SocketCommand::Close(SessionFate::ResumedElsewhere) => {
                (CloseCode::ResumedElsewhere, "the session was resumed elsewhere")
            }
            SocketCommand::Close(SessionFate::Kicked) => (CloseCode::Kicked, "disconnected"),
            SocketCommand::Close(SessionFate::Forgotten) => (CloseCode::TryLater, "the session could not be restored"),
            SocketCommand::Close(SessionFate::Left | SessionFate::Attached) => {
                (CloseCode::Normal, "the session has left")
            }
        };
        self.close(Closing(code, reason.into()), context);
    }
}

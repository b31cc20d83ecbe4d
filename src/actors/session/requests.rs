//! Answers a client's frames, in the order that they came.

use std::time::Duration;

use actix::{ActorFutureExt, AsyncContext, WrapFuture};
use serde_json::Value;

use super::{
    actor::{Context, Session, Stage},
    frames::{CloseCode, Closing, ErrorCode, Frame, FrameError, Reply, Request},
};
use crate::{
    actors::{
        user::{Failure, Task},
        watch::Audience,
    },
    auth::{Caller, Forbidden},
    directory::Key,
    presence::{ConnectionId, End, EndReason, Input, Meta, MetaPatch, RoomMessage},
    services::{Idle, StatusRequest},
};

/// Later frames wait this long for an answer. After that the live store must be away, and the socket carries on.
const IN_ORDER: Duration = Duration::from_millis(500);

impl Session {
    pub(super) fn receive(&mut self, Frame { reference, request }: Frame, context: &mut Context) {
        let bad_hello = |detail| Closing(CloseCode::BadHello, detail);
        let outcome = match (&mut self.stage, request) {
            (Stage::Greeting { peer, .. }, Ok((Request::Hello(hello), idle))) => {
                let peer = std::mem::take(peer);
                return self.hello(hello, peer, idle, reference, context);
            }
            (Stage::Greeting { .. }, Ok(_)) => {
                return self.close(bad_hello("the first frame must be `hello`".into()), context);
            }
            (Stage::Greeting { .. }, Err(fault)) => return self.close(bad_hello(fault.detail), context),
            (Stage::Open { caller, .. }, Ok((request, idle))) => {
                let caller = caller.clone();
                self.request(&caller, request, idle, reference.clone(), context)
            }
            (Stage::Open { .. }, Err(fault)) => Err(fault),
        };
        if let Err(fault) = outcome {
            context.text(Reply::Error(fault).text(reference.as_ref()));
        }
    }

    fn request(
        &mut self,
        caller: &Caller,
        request: Request,
        idle: Option<Idle>,
        reference: Option<Value>,
        context: &mut Context,
    ) -> Result<(), FrameError> {
        let last_input = self.heard_at() - idle.map_or(Duration::ZERO, |idle| idle.0);
        let activity = |connection| Input::Activity { connection, last_input };
        if idle.is_some() && !matches!(request, Request::Activity {}) {
            self.tell(activity);
        }
        let ok = reference.is_some().then_some(Reply::Ok);
        match request {
            Request::Hello(_) => {
                return Err(FrameError::new(ErrorCode::BadFrame, "`hello` was already said; use `refresh`"));
            }
            Request::Activity {} if ok.is_none() => self.tell(activity),
            Request::Activity {} => self.submit(activity, ok, reference, context),
            Request::Ping {} => context.text(Reply::Pong.text(reference.as_ref())),
            Request::Refresh { token } => self.refresh(token, reference, context),
            Request::Status(request) => {
                self.must_be_present()?;
                self.set_status(caller, request, reference, context);
            }
            Request::Watch { id, scope, counts, fields } => {
                let audience = Audience { scope, sight: caller.sight(), counts: counts == Some(true), fields };
                self.watch(caller, id, audience, reference, context)?
            }
            Request::Unwatch { id } => {
                self.unwatch(&id);
                ok.into_iter().for_each(|ok| context.text(ok.text(reference.as_ref())));
            }
            Request::Join { room, meta, expires_in_ms } => {
                let (_, connection) = self.must_be_present()?;
                caller.may_enter(&room)?;
                let meta = Meta::with_ttls(&meta, expires_in_ms.unwrap_or_default(), connection, self.now());
                let meta = meta.map_err(|detail| FrameError::new(ErrorCode::Limit, detail))?;
                self.submit(|connection| Input::Join { connection, room, meta }, ok, reference, context);
            }
            Request::Update { room, meta, ttl_ms } => {
                let (_, connection) = self.must_be_present()?;
                caller.may_enter(&room)?;
                let patch = MetaPatch { connection, room, entries: meta, ttl: ttl_ms };
                self.submit_task(|_| Task::Patch(Box::new(patch)), ok, reference, context);
            }
            Request::Send { room, data } => {
                let (key, connection) = self.must_be_present()?;
                caller.may_enter(&room)?;
                let message = RoomMessage::new(key, connection, room, &data);
                let message = message.map_err(|detail| FrameError::new(ErrorCode::Limit, detail))?;
                self.submit_task(|_| Task::Send(Box::new(message)), ok, reference, context);
            }
            Request::Leave { room } => {
                self.must_be_present()?;
                self.submit(|connection| Input::Leave { connection, room }, ok, reference, context);
            }
            Request::Bye {} => self.bye(context),
        }
        Ok(())
    }

    fn must_be_present(&self) -> Result<(Key, ConnectionId), Forbidden> {
        self.present.clone().ok_or(Forbidden("an observer only watches"))
    }

    fn set_status(&mut self, caller: &Caller, request: StatusRequest, reference: Option<Value>, context: &mut Context) {
        let (parts, caller) = (self.parts.clone(), caller.clone());
        let input = async move { parts.set_status.input(&caller, request).await };
        context.wait(input.into_actor(self).map(|input, this, context| match input {
            Ok(input) => this.submit(|_| input, reference.is_some().then_some(Reply::Ok), reference, context),
            Err(error) => context.text(Reply::Error(error.into()).text(reference.as_ref())),
        }));
    }

    /// The user's actor orders the close once the end is committed, so a client that has seen it is offline.
    fn bye(&mut self, context: &mut Context) {
        let end = End { at: self.heard_at(), reason: EndReason::Logout };
        self.submit(|connection| Input::Drop { connection, end }, None, None, context);
        context
            .run_later(Duration::ZERO, |this, context| this.close(Closing(CloseCode::Normal, "bye".into()), context));
    }

    /// Hands over an input. Once it is committed the client gets `success`, and otherwise an error.
    /// An observer has nothing to commit.
    pub(super) fn submit(
        &mut self,
        input: impl FnOnce(ConnectionId) -> Input,
        success: Option<Reply>,
        reference: Option<Value>,
        context: &mut Context,
    ) {
        self.submit_task(|connection| Task::Apply(input(connection)), success, reference, context);
    }

    fn submit_task(
        &mut self,
        task: impl FnOnce(ConnectionId) -> Task,
        success: Option<Reply>,
        reference: Option<Value>,
        context: &mut Context,
    ) {
        let reply = move |failure: Option<Failure>, context: &mut Context| {
            if let Some(reply) = failure.map(|failure| Reply::Error(failure.into())).or(success) {
                context.text(reply.text(reference.as_ref()));
            }
        };
        let Some((key, connection)) = &self.present else { return reply(None, context) };
        let mut answer = Box::pin(self.parts.engine.submit(key, task(*connection)));
        let patience = if self.overdue == 0 { IN_ORDER } else { Duration::ZERO };
        let soon = async move { tokio::time::timeout(patience, &mut answer).await.map_err(|_| answer) };
        context.wait(soon.into_actor(self).map(|soon, this, context| match soon {
            Ok(answer) => reply(answer.err(), context),
            Err(later) => {
                this.overdue += 1;
                context.spawn(later.into_actor(this).map(|answer, this, context| {
                    this.overdue -= 1;
                    reply(answer.err(), context);
                }));
            }
        }));
    }
}

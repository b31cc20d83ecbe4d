//! A socket's watches.

use actix::{ActorFutureExt, AsyncContext, WrapFuture};
use serde_json::Value;

use super::{
    actor::{Context, OpenWatch, Session},
    frames::{ErrorCode, FrameError, Reply},
};
use crate::{
    actors::watch::{Audience, Recipient, WatchSender},
    auth::Caller,
    directory::WatchId,
};

const WATCHES_PER_SOCKET: usize = 32;

impl Session {
    pub(super) fn watch(
        &mut self,
        caller: &Caller,
        id: WatchId,
        audience: Audience,
        reference: Option<Value>,
        context: &mut Context,
    ) -> Result<(), FrameError> {
        self.unwatch(&id);
        let refuse = |fault| FrameError { id: Some(id.clone()), ..fault };
        caller.may_see(&audience.scope).map_err(|forbidden| refuse(forbidden.into()))?;
        if self.watches.len() >= WATCHES_PER_SOCKET {
            self.parts.engine.metrics.dropped("watches");
            return Err(refuse(FrameError::new(
                ErrorCode::Limit,
                format!("a socket may have {WATCHES_PER_SOCKET} watches"),
            )));
        }
        let connection = self.present.as_ref().map(|(_, connection)| *connection);
        let recipient = Recipient { user: caller.user.clone(), connection };
        let sender = WatchSender::new(self.outbox.clone(), &id, reference.as_ref(), recipient);
        self.start_watch(caller, id, audience, sender, reference, context);
        Ok(())
    }

    pub(super) fn unwatch(&mut self, id: &WatchId) {
        self.watches.retain(|open| open.id != *id);
    }

    /// Ends the watches that a new token does not allow, and starts afresh those that it sees differently.
    pub(super) fn recheck_watches(&mut self, context: &mut Context) {
        let Some(caller) = self.caller().cloned() else { return };
        for open in std::mem::take(&mut self.watches) {
            match caller.may_see(&open.audience.scope) {
                Ok(()) if open.audience.sight == caller.sight() => self.watches.push(open),
                Ok(()) => {
                    let audience = Audience { sight: caller.sight(), ..open.audience };
                    self.start_watch(&caller, open.id, audience, open.sender, None, context);
                }
                Err(forbidden) => {
                    context.text(Reply::Error(FrameError { id: Some(open.id), ..forbidden.into() }).text(None))
                }
            }
        }
    }

    fn start_watch(
        &mut self,
        caller: &Caller,
        id: WatchId,
        audience: Audience,
        sender: WatchSender,
        reference: Option<Value>,
        context: &mut Context,
    ) {
        let (parts, caller) = (self.parts.clone(), caller.clone());
        let started = async move {
            match parts.watches.start(&caller, audience.clone(), &sender).await {
                Ok(watch) => Ok(OpenWatch { id, audience, sender, _watch: watch }),
                Err(error) => Err(FrameError { id: Some(id), ..error.into() }),
            }
        };
        context.wait(started.into_actor(self).map(move |started, this, context| match started {
            Ok(open) => this.watches.push(open),
            Err(fault) => context.text(Reply::Error(fault).text(reference.as_ref())),
        }));
    }
}

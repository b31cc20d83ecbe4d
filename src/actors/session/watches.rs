//! A socket's watches.

use actix::{ActorFutureExt, AsyncContext, WrapFuture};
use serde_json::Value;

use super::frames::{Code, Fault, Reply};
use crate::{
    actors::{
        session::{Context, Session},
        watch::{board::Audience, hub::Watch, outbox::Line},
    },
    auth::Caller,
    directory::WatchId,
    presence::Scope,
};

const WATCHES_PER_SOCKET: usize = 32;

pub(super) struct Watching {
    id: WatchId,
    audience: Audience,
    line: Line,
    _watch: Watch,
}

impl Session {
    pub(super) fn watch(
        &mut self,
        caller: &Caller,
        id: WatchId,
        scope: Scope,
        counts: bool,
        reference: Option<Value>,
        context: &mut Context,
    ) -> Result<(), Fault> {
        self.unwatch(&id);
        let refuse = |fault| Fault { id: Some(id.clone()), ..fault };
        caller.may_see(&scope).map_err(|forbidden| refuse(forbidden.into()))?;
        if self.watches.len() >= WATCHES_PER_SOCKET {
            self.node.engine.metrics.dropped("watches");
            return Err(refuse(Fault::new(Code::Limit, format!("a socket may have {WATCHES_PER_SOCKET} watches"))));
        }
        let line = Line::new(self.outbox.clone(), &id, reference.as_ref());
        self.start_watch(caller, id, Audience { scope, sight: caller.sight(), counts }, line, reference, context);
        Ok(())
    }

    pub(super) fn unwatch(&mut self, id: &WatchId) {
        self.watches.retain(|watching| watching.id != *id);
    }

    /// Ends the watches that a new token does not allow, and starts afresh those that it sees differently.
    pub(super) fn recheck_watches(&mut self, context: &mut Context) {
        let Some(caller) = self.caller().cloned() else { return };
        for watching in std::mem::take(&mut self.watches) {
            match caller.may_see(&watching.audience.scope) {
                Ok(()) if watching.audience.sight == caller.sight() => self.watches.push(watching),
                Ok(()) => {
                    let audience = Audience { sight: caller.sight(), ..watching.audience };
                    self.start_watch(&caller, watching.id, audience, watching.line, None, context);
                }
                Err(forbidden) => {
                    context.text(Reply::Error(Fault { id: Some(watching.id), ..forbidden.into() }).text(None))
                }
            }
        }
    }

    fn start_watch(
        &mut self,
        caller: &Caller,
        id: WatchId,
        audience: Audience,
        line: Line,
        reference: Option<Value>,
        context: &mut Context,
    ) {
        let (node, space) = (self.node.clone(), caller.space.clone());
        let started = async move {
            let watch = node.engine.watch(&node.spaces.get(&space).await, audience.clone(), line.clone()).await;
            match watch {
                Ok(watch) => Ok(Watching { id, audience, line, _watch: watch }),
                Err(failure) => Err(Fault { id: Some(id), ..failure.into() }),
            }
        };
        context.wait(started.into_actor(self).map(move |started, this, context| match started {
            Ok(watching) => this.watches.push(watching),
            Err(fault) => context.text(Reply::Error(fault).text(reference.as_ref())),
        }));
    }
}

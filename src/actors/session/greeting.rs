//! The frames that carry a credential: `hello` and `refresh`. Later frames wait until they are answered.

use std::sync::Arc;

use actix::{ActorFutureExt, AsyncContext, WrapFuture};
use serde_json::Value;

use super::{
    actor::{Context, Session},
    frames::{CloseCode, Closing, Hello, Reply, Welcome},
};
use crate::{
    actors::user::{Applied, Task, fresh_ids},
    auth::{Access, Caller},
    directory::Key,
    presence::{Attach, Client, End, EndReason, Input, NoticeId, Peer, Transport},
    services::Idle,
};

impl Session {
    pub(super) fn hello(
        &mut self,
        hello: Hello,
        peer: Peer,
        idle: Option<Idle>,
        reference: Option<Value>,
        context: &mut Context,
    ) {
        let parts = self.parts.clone();
        let Hello { token, session, device, observe, takes_work, space } = hello;
        let admitted = async move { (parts.sign_in.admit(&token, space.as_ref()).await, space) };
        context.wait(admitted.into_actor(self).map(move |(admitted, space), this, context| {
            let Access { caller, claims, space, .. } = match admitted {
                Ok(admitted) if space.is_none_or(|space| space == admitted.caller.space) => admitted,
                Ok(_) => {
                    return this.close(Closing(CloseCode::BadToken, "the token is for another space".into()), context);
                }
                Err(error) => return this.close(error.into(), context),
            };
            let Some(key) = caller.may_be_present().ok().filter(|_| observe != Some(true)) else {
                return this.observe(caller, reference, context);
            };
            let client = Client {
                transport: Transport::Websocket,
                device,
                ip: peer.ip,
                user_agent: peer.user_agent,
                viewed: None,
            };
            let attach = Attach {
                session: session.and_then(|session| session.parse().ok()),
                continues: None,
                new: fresh_ids(),
                client: Arc::new(client),
                idle: idle.map(|idle| idle.0),
                claims,
                role: caller.token_role(),
                grants: caller.grants.clone(),
                rooms: None,
                takes_work,
                policy: space.policy.clone(),
            };
            this.present = Some((key.clone(), attach.new.connection));
            let adopted = this.parts.engine.ask(&key, Task::Adopt(Box::new(attach), context.address().recipient()));
            context.wait(adopted.into_actor(this).map(|adopted, this, context| match adopted {
                Ok(applied) => this.welcome(caller, Some(applied), reference, context),
                Err(failure) => this.close(failure.into(), context),
            }));
        }));
    }

    fn observe(&mut self, caller: Caller, reference: Option<Value>, context: &mut Context) {
        match self.parts.watches.place_to_observe(&caller) {
            Ok(place) => {
                self.observer_place = Some(Box::new(place));
                self.welcome(caller, None, reference, context);
            }
            Err(error) => self.close(Closing(CloseCode::OverLimit, error.to_string()), context),
        }
    }

    fn welcome(&mut self, caller: Caller, applied: Option<Applied>, reference: Option<Value>, context: &mut Context) {
        let present = applied.as_ref().and_then(|applied| Some((applied.attached?, &*applied.record)));
        let welcome = Welcome::new(&self.parts.settings.presence, caller.user.clone(), present);
        let open = present.map_or(&[][..], |(_, record)| &record.workload().open);
        context.text(Reply::Welcome { welcome, open_assignments: open.len() }.text(reference.as_ref()));
        if let Some(((key, _), applied)) = self.present.as_ref().zip(applied.as_ref()) {
            open.iter().for_each(|assignment| context.text(Reply::Assignment(assignment.shown(&key.user)).text(None)));
            self.parts.sign_in.update_policy(key, &applied.record);
            self.send_waiting_notices(applied.notices.clone(), context);
        }
        let owner = caller.user.clone().map(|user| Key { space: caller.space.clone(), user });
        self.parts.connections.set_owner(self.socket, owner);
        self.open(caller);
        // The user may have been barred, and their sessions ended, while this one was being attached.
        self.recheck(context);
    }

    /// A session that has moved here from HTTP may have notices that no heartbeat fetched.
    fn send_waiting_notices(&self, ids: Vec<NoticeId>, context: &mut Context) {
        if ids.is_empty() {
            return;
        }
        let store = self.parts.engine.store.clone();
        let fetched = async move { store.notices(&ids).await.unwrap_or_default() };
        context.wait(fetched.into_actor(self).map(|notices, _, context| {
            notices.into_iter().for_each(|notice| context.text(Reply::Notice(notice).text(None)));
        }));
    }

    fn become_observer(&mut self) {
        let end = End { at: self.now(), reason: EndReason::Logout };
        self.tell(|connection| Input::Drop { connection, end });
        self.present = None;
    }

    pub(super) fn refresh(&mut self, token: String, reference: Option<Value>, context: &mut Context) {
        let Some(before) = self.caller().cloned() else { return };
        let (parts, space) = (self.parts.clone(), before.space.clone());
        let admitted = async move { parts.sign_in.admit(&token, Some(&space)).await };
        context.wait(admitted.into_actor(self).map(move |admitted, this, context| {
            let Access { caller, claims, .. } = match admitted {
                Ok(admitted) if (&admitted.caller.user, &admitted.caller.space) == (&before.user, &before.space) => {
                    admitted
                }
                Ok(_) => {
                    return this
                        .close(Closing(CloseCode::BadToken, "the token is another user's or space's".into()), context);
                }
                Err(error) => return this.close(error.into(), context),
            };
            if caller.may_be_present().is_err() {
                this.become_observer();
            }
            let (claims, role, grants) = (Box::new(claims), caller.token_role(), caller.grants.clone());
            this.open(caller);
            this.recheck_watches(context);
            this.submit(
                |connection| Input::Refresh { connection, claims, role, grants },
                Some(Reply::Refreshed),
                reference,
                context,
            );
        }));
    }
}

//! Starts a watch, for a socket or for an event stream.

use std::{future::poll_fn, sync::Arc, task::Poll};

use futures_util::{Stream, StreamExt, stream};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{
    common::error::{Error, Result},
    sign_in::SignInService,
};
use crate::{
    actors::{
        user::{Connections, Engine},
        watch::{Audience, Outbox, Watch, WatchSender},
    },
    auth::Caller,
    clock::Clock,
    history::SpaceCache,
    presence::Scope,
    settings::Settings,
    shares::{Place, Shares, Sizes},
};

/// Observing sockets and event streams that one user may have on a node: enough for a wallboard's token on many screens.
const OBSERVERS_PER_USER: usize = 1024;

/// Observers have no session, so `limits.sessions_per_user` does not keep one user from taking every connection.
pub fn observer_shares(settings: &Settings) -> Arc<Shares> {
    let all = settings.limits.connections.get() as usize;
    Shares::new(Sizes { user: OBSERVERS_PER_USER, api_key: all, space: all, node: all })
}

#[derive(Clone)]
pub struct WatchService {
    pub engine: Arc<Engine>,
    pub spaces: Arc<SpaceCache>,
    pub connections: Arc<Connections>,
    pub observers: Arc<Shares>,
    pub sign_in: SignInService,
    pub settings: Arc<Settings>,
    pub stopping: CancellationToken,
}

impl WatchService {
    /// To be held while an observing socket or an event stream is open.
    pub fn place_to_observe(&self, caller: &Caller) -> Result<Place> {
        self.observers.try_take(Some(&caller.owner())).map_err(|full| {
            self.engine.metrics.dropped("observers");
            Error::OverLimit(format!("{full} observers and event streams"))
        })
    }

    /// Frames go to `sender` until the watch is dropped.
    pub async fn start(&self, caller: &Caller, scope: Scope, counts: bool, sender: &WatchSender) -> Result<Watch> {
        caller.may_see(&scope)?;
        self.sign_in.note_admin(caller).await;
        let audience = Audience { scope, sight: caller.sight(), counts };
        Ok(self.engine.hubs.watch(&self.spaces.get(&caller.space).await?, audience, sender).await?)
    }

    /// A watch's frames, with `None` for each heartbeat in which there was none. It ends when the token expires or is
    /// refused, when the reader is too slow, and when the node stops.
    pub async fn stream(
        &self,
        caller: Caller,
        scope: Scope,
        counts: bool,
    ) -> Result<impl Stream<Item = Option<String>> + use<>> {
        caller.may_see(&scope)?;
        let permit = self.connections.permit().ok_or_else(|| Error::OverLimit("over limits.connections".into()))?;
        let place = self.place_to_observe(&caller)?;
        let outbox = Outbox::new(self.settings.limits.unsent.0);
        let watch = self.start(&caller, scope, counts, &WatchSender::new(outbox.clone(), "stream", None)).await?;

        let expired = sleep(caller.refused_from().since(Clock::wall()));
        let frames = stream::unfold((self.clone(), caller, outbox, watch, permit, place), |held| async {
            let (service, caller, outbox, ..) = &held;
            let frame = match timeout(service.settings.presence.heartbeat, next_frame(outbox)).await {
                Ok(None) => {
                    service.engine.metrics.dropped("unsent");
                    return None;
                }
                frame => frame.ok().flatten(),
            };
            service.sign_in.recheck(caller).ok()?;
            Some((frame, held))
        });
        Ok(frames.take_until(expired).take_until(self.stopping.clone().cancelled_owned()))
    }
}

/// `None` once the reader has been too slow.
async fn next_frame(outbox: &Arc<Outbox>) -> Option<String> {
    poll_fn(|task| match outbox.poll_overflow(task) {
        Poll::Ready(()) => Poll::Ready(None),
        Poll::Pending => outbox.pop().map_or(Poll::Pending, |frame| Poll::Ready(Some(frame))),
    })
    .await
}

//! Starts a watch, for a socket or for an event stream.

use std::{future::poll_fn, sync::Arc, task::Poll};

use futures_util::{Stream, StreamExt, stream};
use tokio::{sync::OwnedSemaphorePermit, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{
    common::error::{Error, Result},
    sign_in::SignInService,
};
use crate::{
    actors::{
        user::{Connections, Engine},
        watch::{Audience, Outbox, Recipient, Watch, WatchSender},
    },
    auth::Caller,
    clock::Clock,
    history::SpaceCache,
    presence::{ConnectionId, Sight},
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
    pub async fn start(&self, caller: &Caller, audience: Audience, sender: &WatchSender) -> Result<Watch> {
        caller.may_see(&audience.scope)?;
        self.sign_in.note_admin(caller).await;
        // Counts are left out, because they also have the space's visitors.
        let is_own = caller.is_all_of(&audience.scope) && !audience.counts;
        let audience = Audience { sight: if is_own { Sight::Full } else { caller.sight() }, ..audience };
        let space = self.spaces.get(&caller.space).await?;
        caller.check_against(&space)?;
        Ok(self.engine.hubs.watch(&space, audience, sender).await?)
    }

    /// A watch's outbox, and its frames, with `None` for each heartbeat in which there was none. It ends when the token expires or is
    /// refused, when the reader is too slow, and when the node stops. It leaves out the messages that `connection` sends.
    pub async fn stream(
        &self,
        caller: Caller,
        audience: Audience,
        connection: Option<ConnectionId>,
    ) -> Result<(Arc<Outbox>, impl Stream<Item = Option<String>> + use<>)> {
        caller.may_see(&audience.scope)?;
        let permit = self.connections.permit().ok_or_else(|| Error::OverLimit("over limits.connections".into()))?;
        let place = self.place_to_observe(&caller)?;
        let outbox = Outbox::new(self.settings.limits.unsent.0);
        let sender =
            WatchSender::new(outbox.clone(), "stream", None, Recipient { user: caller.user.clone(), connection });
        let watch = self.start(&caller, audience, &sender).await?;

        let expired = sleep(caller.refused_from().since(Clock::wall()));
        let open = OpenStream { service: self.clone(), caller, outbox: outbox.clone(), _held: (watch, permit, place) };
        let frames = stream::unfold(open, |open| async {
            let OpenStream { service, caller, outbox, .. } = &open;
            let frame = tokio::select! {
                biased;
                frame = next_frame(outbox) => Some(frame?),
                () = sleep(service.settings.presence.heartbeat) => None,
                () = service.sign_in.until_refused(caller) => return None,
            };
            service.sign_in.recheck(caller).ok()?;
            Some((frame, open))
        });
        Ok((outbox, frames.take_until(expired).take_until(self.stopping.clone().cancelled_owned())))
    }
}

struct OpenStream {
    service: WatchService,
    caller: Caller,
    outbox: Arc<Outbox>,
    _held: (Watch, OwnedSemaphorePermit, Place),
}

/// A slow reader is cut off by the stream or by its connection, whichever notices first.
impl Drop for OpenStream {
    fn drop(&mut self) {
        if self.outbox.has_overflowed() {
            self.service.engine.metrics.dropped("unsent");
        }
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

//! What a site's pages report. None of it has a credential, so each request is rate-limited before it is parsed.

use std::{sync::Arc, time::Duration};

use futures_util::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use utoipa::ToSchema;
use uuid::Uuid;

use super::common::{
    error::{Error, Result},
    idle::Idle,
};
use crate::{
    actors::user::Failure,
    auth::Forbidden,
    directory::{Key, Origin, Space, SpaceId, Text, UserId},
    history::SpaceCache,
    presence::{Peer, Refusal, SessionId, Viewed},
    shares::Owner,
    visitors::{
        Nonce, Spending, Throttle, Visitors, WAKING_BYTES, cleaned, cleaned_page, network_of, outside_referrer,
        text_bytes, view_bytes,
    },
};

const COUNT_EVERY: Duration = Duration::from_secs(1);

#[derive(Deserialize, ToSchema)]
pub struct Arrival {
    space: SpaceId,
    /// From an earlier answer. The server makes one if it is left out.
    visitor: Option<UserId>,
    url: String,
    title: Option<Text>,
    /// The site's own name for the page.
    page: Option<PageName>,
    /// Not kept if it is a page of the same site.
    referrer: Option<String>,
    /// Random text, new for each view. With it the page can leave before it has the answer, and ask again without
    /// opening a second view.
    nonce: Option<Text>,
}

/// What an open view shows after a redirect, or once it has set its title.
#[derive(Deserialize, ToSchema)]
pub struct Revision {
    url: String,
    title: Option<Text>,
    page: Option<PageName>,
}

impl From<Revision> for Viewed {
    fn from(Revision { url, title, page }: Revision) -> Self {
        let [title, page] = [title, page.map(Text::from)].map(|text| text.filter(|text| !text.is_empty()));
        Self { url: cleaned(&url), title, page: page.map(cleaned_page), ..Self::default() }
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "text or an integer")]
pub enum PageName {
    Text(Text),
    Number(i64),
}

impl From<PageName> for Text {
    fn from(name: PageName) -> Self {
        match name {
            PageName::Text(text) => text,
            PageName::Number(number) => number.to_string().as_str().into(),
        }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Opened {
    visitor: UserId,
    view: SessionId,
    heartbeat_ms: u64,
}

#[derive(Deserialize, ToSchema)]
pub struct OfView {
    space: SpaceId,
    visitor: UserId,
    /// Only a leave that has a `nonce` may omit it.
    view: Option<Text>,
    /// Only a beat reads it.
    idle_ms: Option<Idle>,
    /// Only a beat reads it.
    revised: Option<Revision>,
    /// The one that opened the view. Only a leave without `view` reads it.
    nonce: Option<Text>,
}

impl OfView {
    fn key(&self) -> Key {
        Key { space: self.space.clone(), user: self.visitor.clone() }
    }

    /// Text that the server never made names a view that nobody has.
    fn view(&self) -> Result<SessionId> {
        let view = self.view.as_ref().ok_or_else(|| Error::invalid("missing field `view`"))?;
        Ok(view.parse().unwrap_or(SessionId(Uuid::nil())))
    }
}

#[derive(Serialize, ToSchema)]
pub struct Beat {
    /// Up to a second old. Null unless the space has `public_counts`.
    online: Option<usize>,
    /// Present once the view has ended. A page that is still open then opens a new one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    ended: bool,
}

/// Who sent a request, as far as that can be known.
pub struct Sender {
    pub peer: Peer,
    /// The `Origin` header. Only browsers send one, and only they cannot lie about it.
    pub origin: Option<Vec<u8>>,
}

#[derive(Clone)]
pub struct TrackingService {
    pub visitors: Arc<Visitors>,
    pub spaces: Arc<SpaceCache>,
    pub heartbeat: Duration,
    pub stopping: CancellationToken,
}

impl TrackingService {
    pub async fn open_view(&self, sender: Sender, parse: impl FnOnce() -> Result<Arrival>) -> Result<Opened> {
        let visitors = &self.visitors;
        self.throttle(&sender, &visitors.views, "visitors.views_per_minute")?;
        let Arrival { space, visitor, url, title, page, referrer, nonce } = parse()?;
        let (space, is_new) = (self.site(&sender, &space).await?, visitor.is_none());
        let user = visitor.unwrap_or_else(|| UserId::stored(&format!("{:032x}", rand::random::<u128>())));
        let key = Key { space: space.id.clone(), user };
        let nonce = nonce.map(|nonce| Nonce::new(&key, &nonce));
        let mut view = nonce.map_or_else(|| SessionId(Uuid::now_v7()), Nonce::new_view);
        if space.site.ignores(sender.peer.ip) {
            // It gets the usual answer, since the tracker would retry a refusal, and its beats feed the badge.
        } else if visitors.is_bot(sender.peer.user_agent.as_ref()) {
            visitors.sites.note_bot(&space, visitors.engine.clock.now());
        } else if let Some(nonce) = nonce
            && let Some(opened) = visitors.keep_opened(&key, nonce).await?
        {
            view = opened;
            self.revise(&sender, &key, view, Revision { url, title, page }).await?;
        } else if !visitors.has_room_for(&key).await? {
            return Err(self.over("visitors.capacity"));
        } else {
            let referrer = referrer.and_then(|referrer| outside_referrer(&referrer, &url, &space.site.origins));
            let address = sender.peer.ip.and_then(|ip| visitors.address(&space.id, ip));
            let viewed = Viewed { referrer, address, ..Revision { url, title, page }.into() };
            self.store_view(&sender, &key, view, viewed, is_new).await?;
            if nonce.is_some_and(|nonce| visitors.early_leaves.has(nonce)) {
                visitors.leave(&key, view).await?;
            }
        }
        Ok(Opened { visitor: key.user, view, heartbeat_ms: self.heartbeat.as_millis() as u64 })
    }

    async fn store_view(&self, sender: &Sender, key: &Key, view: SessionId, viewed: Viewed, new: bool) -> Result<()> {
        let Visitors { quota, engine, .. } = &*self.visitors;
        let (accounts, bytes) = (quota.accounts(sender.peer.ip, &key.space), view_bytes(&key.user, &viewed));
        quota.spend(&accounts, Spending::View, bytes, engine.clock.now()).map_err(|limit| self.over(limit))?;
        self.visitors.open(key, view, viewed, new).await.map_err(|failure| {
            quota.refund(&accounts, bytes);
            match failure {
                Failure::Refused(Refusal::TooManySessions(_)) => self.over("visitors.views_per_visitor"),
                failure => failure.into(),
            }
        })
    }

    /// Keeps a view open, and returns false if it has ended. Past a daily limit its input and revisions are ignored,
    /// since they make its rows grow.
    async fn keep_view(&self, sender: &Sender, beat: OfView) -> Result<bool> {
        let (Visitors { quota, engine, .. }, key, view) = (&*self.visitors, beat.key(), beat.view()?);
        let accounts = quota.accounts(sender.peer.ip, &key.space);
        let idle =
            beat.idle_ms.filter(|_| quota.allows(&accounts, Spending::Input, WAKING_BYTES, engine.clock.now()).is_ok());
        let new_spans = self.visitors.beat(&key, view, idle.map(|idle| idle.0)).await?;
        if new_spans > Some(0) {
            _ = quota.spend(&accounts, Spending::Input, WAKING_BYTES, engine.clock.now());
        }
        if let Some(revision) = beat.revised.filter(|_| new_spans.is_some()) {
            self.revise(sender, &key, view, revision).await?;
        }
        Ok(new_spans.is_some())
    }

    async fn revise(&self, sender: &Sender, key: &Key, view: SessionId, revision: Revision) -> Result<()> {
        let (Visitors { quota, engine, .. }, viewed) = (&*self.visitors, Viewed::from(revision));
        let accounts = quota.accounts(sender.peer.ip, &key.space);
        if quota.spend(&accounts, Spending::Input, text_bytes(&viewed), engine.clock.now()).is_ok() {
            self.visitors.revise(key, view, viewed).await?;
        }
        Ok(())
    }

    pub async fn beat(&self, sender: Sender, parse: impl FnOnce() -> Result<OfView>) -> Result<Beat> {
        let visitors = &self.visitors;
        self.throttle(&sender, &visitors.beats, "visitors.beats_per_minute")?;
        let beat = parse()?;
        let space = self.site(&sender, &beat.space).await?;
        // A view that was opened from another address, or before this one was ignored, is left to time out.
        let is_counted = !space.site.ignores(sender.peer.ip);
        // A bot's view was never opened, and the bot is not told so.
        let ended =
            is_counted && !self.keep_view(&sender, beat).await? && !visitors.is_bot(sender.peer.user_agent.as_ref());
        // The cached count may be from before this visitor came.
        let at_least = usize::from(is_counted && !ended);
        let online = if space.site.public_counts { Some(visitors.online(&space).await?.max(at_least)) } else { None };
        Ok(Beat { online, ended })
    }

    pub async fn close_view(&self, sender: Sender, parse: impl FnOnce() -> Result<OfView>) -> Result<()> {
        self.throttle(&sender, &self.visitors.beats, "visitors.beats_per_minute")?;
        let leaving = parse()?;
        // Under a strict referrer policy a beacon's origin is `null`. It can close only a view that was let in.
        let sender = Sender { origin: sender.origin.filter(|origin| origin != b"null"), ..sender };
        self.site(&sender, &leaving.space).await?;
        let key = leaving.key();
        match leaving.nonce.as_ref().filter(|_| leaving.view.is_none()) {
            Some(nonce) => Ok(self.visitors.leave_early(&key, Nonce::new(&key, nonce)).await?),
            None => Ok(self.visitors.leave(&key, leaving.view()?).await?),
        }
    }

    /// The number of visitors online: at once, and then whenever it changes. `None` stands for a heartbeat in which it
    /// did not.
    pub async fn counts(&self, sender: Sender, space: SpaceId) -> Result<impl Stream<Item = Option<usize>> + use<>> {
        self.throttle(&sender, &self.visitors.views, "visitors.views_per_minute")?;
        if !self.site(&sender, &space).await?.site.public_counts {
            return Err(Forbidden("this space's `visitors.public_counts` is off").into());
        }
        let network = sender.peer.ip.map(|ip| UserId::stored(&network_of(ip).to_string()));
        let owner = Owner { space: space.clone(), user: network };
        let permit = self.visitors.streams.try_take(Some(&owner)).map_err(|_| self.over("visitors.streams"))?;
        let counts = stream::unfold((self.clone(), space, None, permit), |(service, space, last, permit)| async move {
            let online = service.next_count(&space, last).await?;
            Some((Some(online).filter(|_| last != Some(online)), (service, space, Some(online), permit)))
        });
        Ok(counts.take_until(self.stopping.clone().cancelled_owned()))
    }

    /// Waits until the count differs from `last`, or a heartbeat has passed. `None` once the count is no longer public.
    async fn next_count(&self, space: &SpaceId, last: Option<usize>) -> Option<usize> {
        let began = Instant::now();
        loop {
            if last.is_some() {
                sleep(COUNT_EVERY).await;
            }
            let space =
                self.spaces.get(space).await.ok().filter(|space| space.site.enabled && space.site.public_counts)?;
            let online = self.visitors.online(&space).await.ok().or(last)?;
            if last != Some(online) || began.elapsed() >= self.heartbeat {
                return Some(online);
            }
        }
    }

    /// A space that does not exist looks like one that takes no visitors.
    async fn site(&self, sender: &Sender, id: &SpaceId) -> Result<Arc<Space>> {
        let space = self.spaces.find(id).await?.filter(|space| space.site.enabled);
        let space = space.ok_or(Forbidden("this space takes no visitors; its `visitors.enabled` is off"))?;
        if sender.origin.as_ref().is_some_and(|origin| !Origin::any_allows(&space.site.origins, origin)) {
            return Err(Forbidden("this origin is not among the space's `visitors.origins`").into());
        }
        Ok(space)
    }

    fn throttle(&self, sender: &Sender, throttle: &Throttle, limit: &'static str) -> Result<()> {
        if throttle.admits(sender.peer.ip, self.visitors.engine.clock.now()) { Ok(()) } else { Err(self.over(limit)) }
    }

    fn over(&self, limit: &'static str) -> Error {
        self.visitors.engine.metrics.dropped(limit);
        Error::OverLimit(format!("over {limit}; try later"))
    }
}

//! What a site's pages call. None of it takes a credential, so each request is limited before anything is read.

use std::{io, sync::Arc, time::Duration};

use actix_web::{
    HttpRequest, HttpResponse, get,
    http::{StatusCode, header},
    post,
    web::{Bytes, Data, Json},
};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};
use url::Url;
use utoipa::ToSchema;
use uuid::Uuid;

use super::stream::event_stream;
use crate::{
    actors::{Failure, Idle, Node, Peer, Throttle},
    api::{
        access::InSpace,
        extract::{Body, Query},
        peer::peer,
        problem::{Problem, Result},
    },
    auth::Forbidden,
    directory::{Key, Origin, Space, SpaceId, Text, UserId},
    presence::{Refusal, SessionId, Viewed},
};

/// Room for two URLs that have to be clipped.
const BODY_BYTES: usize = 64 << 10;
const URL_BYTES: usize = 2048;
const COUNT_EVERY: Duration = Duration::from_secs(1);

fn over(node: &Node, bound: &'static str) -> Problem {
    node.engine.metrics.dropped(bound);
    Problem::new(StatusCode::TOO_MANY_REQUESTS, format!("over {bound}; try later"))
}

fn throttled(request: &HttpRequest, node: &Node, throttle: &Throttle, bound: &'static str) -> Result<Peer> {
    let peer = peer(request.head(), &node.settings.server);
    if throttle.admits(peer.ip, node.engine.clock.now()) { Ok(peer) } else { Err(over(node, bound)) }
}

/// A space that does not exist looks like one that is closed. Only browsers name an origin, and only they cannot lie.
async fn site(request: &HttpRequest, node: &Node, id: &SpaceId) -> Result<Arc<Space>> {
    let space = node.spaces.find(id).await?.filter(|space| space.site.enabled);
    let space = space.ok_or(Forbidden("this space takes no visitors; its `visitors.enabled` is off"))?;
    match request.headers().get(header::ORIGIN) {
        Some(origin) if !Origin::any_allows(&space.site.origins, origin.as_bytes()) => {
            Err(Forbidden("this origin is not among the space's `visitors.origins`").into())
        }
        _ => Ok(space),
    }
}

/// Queries, fragments and passwords hold what is private. Text that is not a whole URL, such as a path, is cut alike.
fn cleaned(url: &str) -> Box<str> {
    let mut url = url.split(['?', '#']).next().unwrap_or_default().replace('\0', "");
    if let Some(mut parsed) = Url::parse(&url).ok().filter(|parsed| parsed.authority().contains('@')) {
        _ = (parsed.set_username(""), parsed.set_password(None));
        url = parsed.into();
    }
    url[..url.floor_char_boundary(URL_BYTES)].into()
}

#[derive(Deserialize, ToSchema)]
struct Arrival {
    space: SpaceId,
    /// From an earlier answer. The server makes one if it is left out.
    visitor: Option<UserId>,
    url: String,
    title: Option<Text>,
    /// The site's own name for the page.
    page: Option<PageName>,
    referrer: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "text or an integer")]
enum PageName {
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
struct Opened {
    visitor: UserId,
    view: SessionId,
    heartbeat_ms: u64,
}

/// Open a view
///
/// The body is JSON under any content type. A bot gets the same answer, and is counted only in `bots`.
#[utoipa::path(tag = "Visitors", request_body = Arrival, security(()), responses((status = OK, body = Opened)))]
#[post("/v1/visit")]
pub async fn visit(request: HttpRequest, node: Data<Node>, body: Body<BODY_BYTES>) -> Result<Json<Opened>> {
    let visitors = &node.visitors;
    let Peer { ip, user_agent } = throttled(&request, &node, &visitors.views, "visitors.views_per_minute")?;
    let Arrival { space, visitor, url, title, page, referrer } = body.json()?;
    let (space, new, view) = (site(&request, &node, &space).await?, visitor.is_none(), SessionId(Uuid::now_v7()));
    let user = visitor.unwrap_or_else(|| UserId::stored(&format!("{:032x}", rand::random::<u128>())));
    let key = Key { space: space.id.clone(), user };
    if visitors.is_bot(user_agent.as_ref()) {
        visitors.sites.note_bot(&space, visitors.engine.clock.now());
    } else if !visitors.has_room_for(&key).await? {
        return Err(over(&node, "visitors.capacity"));
    } else {
        let referrer = referrer.as_deref().map(cleaned).filter(|referrer| !referrer.is_empty());
        let [title, page] = [title, page.map(Text::from)].map(|text| text.filter(|text| !text.is_empty()));
        let address = ip.and_then(|ip| visitors.address(&space.id, ip));
        let opened =
            visitors.open(&key, view, Viewed { url: cleaned(&url), title, page, referrer, address }, new).await;
        opened.map_err(|failure| match failure {
            Failure::Refused(Refusal::TooManySessions(_)) => over(&node, "visitors.views_per_visitor"),
            failure => failure.into(),
        })?;
    }
    Ok(Json(Opened { visitor: key.user, view, heartbeat_ms: node.settings.visitors.heartbeat.as_millis() as u64 }))
}

#[derive(Deserialize, ToSchema)]
struct OfView {
    space: SpaceId,
    visitor: UserId,
    view: Text,
    /// Only a beat reads it.
    idle_ms: Option<Idle>,
}

impl OfView {
    /// Text that the server never made names a view that nobody has.
    fn ids(self) -> (Key, SessionId) {
        (Key { space: self.space, user: self.visitor }, self.view.parse().unwrap_or(SessionId(Uuid::nil())))
    }
}

#[derive(Serialize, ToSchema)]
struct Beat {
    /// Up to a second old. Null unless the space has `public_counts`.
    online: Option<usize>,
    /// Present once the view has ended. A page that is still open then opens a new one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    ended: bool,
}

/// Keep a view open
#[utoipa::path(tag = "Visitors", request_body = OfView, security(()), responses((status = OK, body = Beat)))]
#[post("/v1/visit/beat")]
pub async fn beat(request: HttpRequest, node: Data<Node>, body: Body<BODY_BYTES>) -> Result<Json<Beat>> {
    let visitors = &node.visitors;
    let peer = throttled(&request, &node, &visitors.beats, "visitors.beats_per_minute")?;
    let beat: OfView = body.json()?;
    let (space, idle) = (site(&request, &node, &beat.space).await?, beat.idle_ms.map(|idle| idle.0));
    let (key, view) = beat.ids();
    // A bot's view was never opened, and it is not told so.
    let ended = !visitors.beat(&key, view, idle).await? && !visitors.is_bot(peer.user_agent.as_ref());
    // Another node's count may be from before this visitor came.
    let online =
        if space.site.public_counts { Some(visitors.online(&space).await?.max((!ended).into())) } else { None };
    Ok(Json(Beat { online, ended }))
}

/// Close a view
///
/// Made for beacons. The visit goes on if another view opens within `visitors.grace`.
#[utoipa::path(tag = "Visitors", operation_id = "leave_view", request_body = OfView, security(()), responses((status = NO_CONTENT)))]
#[post("/v1/visit/leave")]
pub async fn leave(request: HttpRequest, node: Data<Node>, body: Body<BODY_BYTES>) -> Result<HttpResponse> {
    throttled(&request, &node, &node.visitors.beats, "visitors.beats_per_minute")?;
    let leaving: OfView = body.json()?;
    site(&request, &node, &leaving.space).await?;
    let (key, view) = leaving.ids();
    node.visitors.leave(&key, view).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Watch how many visitors are online
///
/// Server-sent events whose data are `{"online": 3}`: one at once, and then at most one a second. The space needs
/// `public_counts`.
#[utoipa::path(tag = "Visitors", security(()), responses((status = OK, content_type = "text/event-stream", body = String)))]
#[get("/v1/visit/stream")]
pub async fn count_stream(
    request: HttpRequest,
    node: Data<Node>,
    Query(InSpace { space }): Query<InSpace>,
) -> Result<HttpResponse> {
    throttled(&request, &node, &node.visitors.views, "visitors.views_per_minute")?;
    let space = site(&request, &node, &space.unwrap_or_default()).await?;
    if !space.site.public_counts {
        return Err(Forbidden("this space's `visitors.public_counts` is off").into());
    }
    let permit = node.visitors.streams.clone().try_acquire_owned().map_err(|_| over(&node, "visitors.streams"))?;
    let stopping = node.stopping.clone().cancelled_owned();
    let counts = stream::unfold((node, space.id.clone(), None, permit), |(node, id, told, permit)| async move {
        let began = Instant::now();
        let (online, event) = loop {
            if told.is_some() {
                sleep(COUNT_EVERY).await;
            }
            let space =
                Some(node.spaces.get(&id).await).filter(|space| space.site.enabled && space.site.public_counts)?;
            let online = node.visitors.online(&space).await.ok().or(told)?;
            if told != Some(online) {
                break (online, format!("data: {{\"online\":{online}}}\n\n"));
            } else if began.elapsed() >= node.settings.visitors.heartbeat {
                break (online, ":\n\n".to_owned());
            }
        };
        Some((Ok::<_, io::Error>(Bytes::from(event)), (node, id, Some(online), permit)))
    });
    Ok(event_stream().streaming(counts.take_until(stopping)))
}

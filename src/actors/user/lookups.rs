//! The look-up actor: reads what history holds about joining users, many in one query.

use std::{sync::Arc, time::Duration};

use actix::{Actor, ActorFutureExt, Addr, AsyncContext, Context, Handler, Message, WrapFuture};
use tokio::{
    sync::oneshot,
    time::{sleep, timeout},
};

use super::task::Failure;
use crate::{
    directory::Key,
    history::{Archive, StoredUser},
    live::LOOKUP_TIMEOUT,
    supervisor::Supervisor,
};

/// After a read, the next one waits this long for each user that it served. So a lone user is served at once, and a
/// rush is served in ever larger groups.
const PAUSE_EACH: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(25);

pub struct Lookups(Addr<LookupActor>);

impl Lookups {
    pub fn start(archive: Arc<dyn Archive>, supervisor: Arc<Supervisor>) -> Self {
        Self(LookupActor { archive, supervisor, waiting: Vec::new(), reading: false }.start())
    }

    /// `None` for an unknown user. It fails while the database is away or slow.
    pub async fn find(&self, key: &Key) -> Result<Option<StoredUser>, Failure> {
        let (reply, answer) = oneshot::channel();
        self.0.do_send(Find { key: key.clone(), reply });
        // Boxed, because the future of every user's job has room for this one, and most never need it.
        Box::pin(timeout(LOOKUP_TIMEOUT, answer)).await.ok().and_then(Result::ok).ok_or(Failure::Unavailable)
    }
}

#[derive(Message)]
#[rtype("()")]
struct Find {
    key: Key,
    /// Dropped unanswered if the read fails.
    reply: oneshot::Sender<Option<StoredUser>>,
}

struct LookupActor {
    archive: Arc<dyn Archive>,
    supervisor: Arc<Supervisor>,
    /// Each read empties it, and a user's actor asks once at a time.
    waiting: Vec<Find>,
    reading: bool,
}

impl LookupActor {
    fn read_waiting(&mut self, context: &mut Context<Self>) {
        let requests = std::mem::take(&mut self.waiting);
        self.reading = !requests.is_empty();
        if !self.reading {
            return;
        }
        let (archive, supervisor) = (self.archive.clone(), self.supervisor.clone());
        let read_all = async move {
            let users = requests.len();
            _ = timeout(LOOKUP_TIMEOUT, supervisor.catch("look-ups", read(&*archive, requests))).await;
            sleep(LONGEST_PAUSE.min(PAUSE_EACH * users as u32)).await;
        };
        context.spawn(read_all.into_actor(self).map(|(), actor, context| actor.read_waiting(context)));
    }
}

impl Actor for LookupActor {
    type Context = Context<Self>;
}

impl Handler<Find> for LookupActor {
    type Result = ();

    fn handle(&mut self, request: Find, context: &mut Context<Self>) {
        self.waiting.push(request);
        if !self.reading {
            self.read_waiting(context);
        }
    }
}

async fn read(archive: &dyn Archive, requests: Vec<Find>) {
    let keys = Vec::from_iter(requests.iter().map(|request| request.key.clone()));
    if let Ok(found) = archive.find(&keys).await {
        requests.into_iter().for_each(|Find { key, reply }| _ = reply.send(found.get(&key).cloned()));
    }
}

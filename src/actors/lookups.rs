//! Reads what history holds of joining users, many in one query.
//!
//! Whoever has the turn reads for all who wait, so there is no task to keep alive.

use std::{collections::BTreeMap, time::Duration};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::{
    sync::oneshot::{self, error::RecvError},
    time::{Instant, sleep_until},
};

use crate::{
    directory::{Key, SpaceId, UserId},
    history::{Archive, StoredUser},
};

/// After a read, the next waits this long for each user that it served. So a lone user is served at once, and a
/// rush in ever larger groups.
const PAUSE_EACH: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(25);

type Waiting = Vec<(UserId, oneshot::Sender<Option<StoredUser>>)>;

#[derive(Default)]
pub(super) struct Lookups {
    /// Each turn empties it, and a user's actor asks once at a time.
    waiting: Mutex<BTreeMap<SpaceId, Waiting>>,
    /// Holds when the next read may begin.
    turn: tokio::sync::Mutex<Option<Instant>>,
}

impl Lookups {
    /// `None` if the user is unknown. It fails if the read does, or is given up.
    pub async fn find(&self, archive: &dyn Archive, key: &Key) -> Result<Option<StoredUser>, RecvError> {
        let (reply, mut answer) = oneshot::channel();
        self.waiting.lock().entry(key.space.clone()).or_default().push((key.user.clone(), reply));
        let mut turn = tokio::select! {
            biased;
            answer = &mut answer => return answer,
            turn = self.turn.lock() => turn,
        };
        if let Some(next) = turn.filter(|next| *next > Instant::now()) {
            sleep_until(next).await;
        }
        let spaces = std::mem::take(&mut *self.waiting.lock());
        let users: usize = spaces.values().map(Vec::len).sum();
        join_all(spaces.into_iter().map(|(space, waiting)| read(archive, space, waiting))).await;
        *turn = Some(Instant::now() + LONGEST_PAUSE.min(PAUSE_EACH * users as u32));
        answer.await
    }
}

async fn read(archive: &dyn Archive, space: SpaceId, waiting: Waiting) {
    let users: Vec<UserId> = waiting.iter().map(|(user, _)| user.clone()).collect();
    if let Ok(found) = archive.find(&space, &users).await {
        waiting.into_iter().for_each(|(user, reply)| _ = reply.send(found.get(&user).cloned()));
    }
}

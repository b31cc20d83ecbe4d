//! Offers work to one user, so that the same work is never open twice.
//!
//! The commit to the user's record checks their capacity, but cannot see other records. So a node first claims the work,
//! then makes sure that no record has it, and only then commits. The claim names the user. Whoever finds one that has not
//! been released in time fences that user's record, after which the late offer either is in the record or never will be.

use std::{sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::work::{Assigned, Work};
use crate::{
    actors::user::{Engine, Failure, Task},
    directory::{Key, Space},
    live::{Claim, SharedRoster},
    presence::{Input, Offer, OfferId, Refusal, roster::Member},
};

/// An offer takes a few round trips, so after this long its node has died or stalled.
const CLAIM_LASTS: Duration = Duration::from_millis(500);
/// From the time that a change is dated until it is in the queue, with room for nodes' clocks to differ.
const QUEUED_WITHIN: Duration = Duration::from_secs(1);
const BEHIND_AFTER: Duration = Duration::from_secs(3);
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(2);

/// `None` if the choice was out of date, and has to be made again. After an error the offer may have been taken.
pub async fn offer(
    engine: &Engine,
    space: &Space,
    work: &Work,
    (user, record): Member,
    offer: OfferId,
    abandoned: impl Fn() -> bool,
) -> Result<Option<Assigned>, Failure> {
    let key = |user| Key { space: space.id.clone(), user };
    let claim = Claim { offer, user, fence: record.workload().fence, made_at: engine.clock.now() };
    let held = engine.store.claim_work(&space.id, &work.id, &claim).await?;
    if held != claim {
        if claim.made_at.distance(held.made_at) < CLAIM_LASTS {
            sleep(LOOK_AGAIN_AFTER).await;
        } else {
            engine.ask(&key(held.user.clone()), Task::Apply(Input::Fence(held.fence))).await?;
            engine.store.release_work(&space.id, &work.id, &held).await?;
        }
        return Ok(None);
    }
    let roster = engine.rosters.current(&space.id).await?;
    let is_open = roster.ask(|roster| work.find_open(roster).is_some());
    if !is_open {
        let_history_catch_up(engine, &roster, work).await;
    }
    let mut assigned = Ok(None);
    if !is_open && !abandoned() {
        let input = Input::Offer(Arc::new(Offer {
            id: work.id.clone(),
            offer,
            channel: work.channel.clone(),
            skills: work.skills.clone(),
            accept_within: work.accept_within,
            usual_capacity: space.usual_capacity(&work.channel),
            department: record.profile.department().cloned(),
            load: record.workload().load_in(&work.channel),
            fence: claim.fence,
            made_at: claim.made_at,
        }));
        assigned = match engine.ask(&key(claim.user.clone()), Task::Apply(input)).await {
            Ok(applied) => Ok(applied.record.workload().find(offer).cloned()),
            Err(Failure::Refused(Refusal::NotFree)) => Ok(None),
            // The claim stays, since the commit may still be on its way.
            Err(Failure::Unavailable) => return Err(Failure::Unavailable),
            Err(failure) => Err(failure),
        };
    }
    _ = engine.store.release_work(&space.id, &work.id, &claim).await;
    Ok(assigned?.map(|assignment| Assigned { user: claim.user, assignment, is_new: true }))
}

/// Two users' changes can be in different shards, which reach history in any order. So work that has only just ended is
/// offered again once the feed has that end, unless history is behind anyway.
async fn let_history_catch_up(engine: &Engine, roster: &SharedRoster, work: &Work) {
    let (store, persistence) = (&engine.store, &engine.persistence);
    let unsure_from = persistence.written_until() - QUEUED_WITHIN;
    if store.is_remote()
        && persistence.delay() < BEHIND_AFTER
        && roster.ask(|roster| roster.has_ended_since(&work.id, unsure_from))
    {
        _ = timeout(BEHIND_AFTER, persistence.flush()).await;
    }
}

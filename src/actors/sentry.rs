//! Counts for every alert, and fires and resolves them. Where there is no alert, it sleeps without a timer.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, timeout};

use super::{engine::Failure, node::Node};
use crate::{
    alerts::{Condition, Evaluator, Population, Rule},
    directory::{Space, SpaceId, UserId},
    history::{self, Alert},
    live::Signal,
    presence::Record,
};

const COUNT_EVERY: Duration = Duration::from_millis(250);
/// A round that is slow, because there are very many users or spaces, is followed by a rest this many times as long.
const REST: u32 = 9;
const LONGEST_REST: Duration = Duration::from_secs(5);
/// A change is signalled at once; this only bounds the harm of a signal that was lost.
const RELOAD_EVERY: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// Time enough, too, for a sentry on another node.
const COUNTED_WITHIN: Duration = Duration::from_millis(500);

impl Node {
    /// Announces a new or changed alert, and waits for its first count, which a drop or spike is measured from.
    pub async fn post_alert(&self, space: &SpaceId) -> Result<(), Failure> {
        let counted = self.alerts_counted.notified();
        self.signal(Signal::Space(space.clone())).await?;
        _ = timeout(COUNTED_WITHIN, counted).await;
        Ok(())
    }
}

/// Until the node stops.
pub async fn keep_sentry(node: Arc<Node>) {
    let some_alert = async || loop {
        match node.history.alerts(None).await {
            Ok(alerts) if alerts.is_empty() => node.alerts_changed.notified().await,
            Ok(_) => return,
            Err(_) => sleep(RETRY_AFTER).await,
        }
    };
    while node.stopping.run_until_cancelled(some_alert()).await.is_some() {
        let watch =
            async || _ = node.stopping.run_until_cancelled(AlertJob { node: &node, posts: Vec::new() }.run()).await;
        node.on_duty("alerts", watch).await;
    }
}

struct AlertJob<'a> {
    node: &'a Node,
    /// In the order of spaces.
    posts: Vec<(Alert, Evaluator)>,
}

impl AlertJob<'_> {
    /// Until no alert is left.
    async fn run(mut self) {
        let mut reload_at = Instant::now();
        loop {
            let reloading = reload_at <= Instant::now();
            if reloading {
                let reloaded = self.reload().await.is_ok();
                if reloaded && self.posts.is_empty() {
                    return;
                }
                reload_at = Instant::now() + if reloaded { RELOAD_EVERY } else { RETRY_AFTER };
            }
            let began = Instant::now();
            for posts in self.posts.chunk_by_mut(|(one, _), (other, _)| one.space == other.space) {
                if let Err(error) = inspect(self.node, posts).await {
                    tracing::debug!("alerts have to wait: {error:#}");
                }
            }
            if reloading {
                self.node.alerts_counted.notify_waiters();
            }
            let rest = (began.elapsed() * REST).clamp(COUNT_EVERY, LONGEST_REST);
            if timeout(rest, self.node.alerts_changed.notified()).await.is_ok() {
                reload_at = Instant::now();
            }
        }
    }

    async fn reload(&mut self) -> history::Result<()> {
        let alerts = self.node.history.alerts(None).await?;
        let mut known: HashMap<_, _> =
            self.posts.drain(..).map(|(alert, judge)| ((alert.space, alert.id), (alert.rule, judge))).collect();
        for alert in alerts {
            let judge = match known.remove(&(alert.space.clone(), alert.id.clone())) {
                Some((rule, judge)) if Rule { name: alert.rule.name.clone(), ..rule.clone() } == alert.rule => judge,
                Some(_) => Evaluator::new(None),
                None => Evaluator::new(alert.firing),
            };
            self.posts.push((alert, judge));
        }
        Ok(())
    }
}

/// Judges the alerts of one space. A verdict that cannot be stored is reached again in the next round.
async fn inspect(node: &Node, posts: &mut [(Alert, Evaluator)]) -> anyhow::Result<()> {
    let space = node.spaces.get(&posts[0].0.space).await;
    let headcount = Headcount::take(node, &space).await;
    let headcount = headcount.inspect_err(|_| posts.iter_mut().for_each(|(_, judge)| judge.look_away()))?;
    let (now, mut stored) = (node.engine.clock.now(), Ok(()));
    for (alert, judge) in posts {
        let count = headcount.under(&alert.rule, &space);
        let verdict = judge.weigh(&alert.rule, alert.firing.is_some(), count, &space.calendar, now);
        let Some(verdict) = verdict.filter(|_| stored.is_ok()) else { continue };
        match node.history.settle_alert(alert, verdict, now).await {
            Ok(Some(settled)) if settled.rule == alert.rule => {
                tracing::info!(space = ?&*alert.space, alert = ?&*alert.id, count, firing = settled.firing.is_some(), "an alert has changed");
                *alert = settled;
            }
            Ok(_) => node.alerts_changed.notify_one(),
            Err(error) => stored = Err(error),
        }
    }
    Ok(stored?)
}

struct Headcount {
    roster: Vec<(UserId, Arc<Record>)>,
    visitors: usize,
}

impl Headcount {
    async fn take(node: &Node, space: &Space) -> anyhow::Result<Self> {
        let roster = node.engine.store.roster(&space.id).await?;
        let visitors = node.visitors.online_now(space).await?;
        // A store that is being restored lacks users who never left.
        if let Some(fault) = node.cluster_fault() {
            anyhow::bail!(fault);
        }
        Ok(Self { roster, visitors })
    }

    fn under(&self, rule: &Rule, space: &Space) -> u32 {
        let users = self.roster.iter().map(|(_, record)| record).filter(|record| {
            rule.department.as_ref().is_none_or(|top| space.is_within(record.profile.department(), top))
        });
        let count = match rule.condition {
            Condition::Coverage { .. } => users.filter(|record| record.is_available()).count(),
            Condition::Drop(swing) | Condition::Spike(swing) => match swing.of {
                Population::Users => users.filter(|record| record.is_online()).count(),
                Population::Visitors => self.visitors,
            },
        };
        count as u32
    }
}

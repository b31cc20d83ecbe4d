//! Counts for every alert, and fires and resolves them. Where there is no alert, it sleeps without a timer.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{lease::LeasedJob, user_alerts::UserAlerts};
use crate::{
    actors::user::Engine,
    alerts::{Condition, Evaluator, Population, ResolveReason, Rule, Verdict},
    cluster::Membership,
    directory::Space,
    failpoint::failpoint,
    history::{self, Alert, History, SpaceCache},
    live::SharedRoster,
    presence::{
        Sight,
        roster::{Need, Selection},
    },
    settings::Settings,
    visitors::Visitors,
};

const COUNT_EVERY: Duration = Duration::from_millis(250);
/// Alerts about single users read the running shifts, and so are judged less often.
const JUDGE_USERS_EVERY: Duration = Duration::from_secs(1);
/// A round that is slow, because there are very many users or spaces, is followed by a rest this many times as long.
const REST: u32 = 9;
const LONGEST_REST: Duration = Duration::from_secs(5);
/// A change is signalled at once; this only bounds the harm of a signal that was lost.
const RELOAD_EVERY: Duration = Duration::from_secs(10);
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Time enough for a first count, even if the job runs on another node.
const COUNTED_WITHIN: Duration = Duration::from_millis(500);

/// How requests wake the job, and wait for it.
#[derive(Default)]
pub struct AlertWakeup {
    changed: Notify,
    counted: Notify,
}

impl AlertWakeup {
    /// Tells the job that some alert may have changed.
    pub fn wake(&self) {
        self.changed.notify_one();
    }

    /// Waits, though not for long, until the job has counted for the alerts that are announced after this call.
    pub fn counted(&self) -> impl Future<Output = ()> {
        let counted = self.counted.notified();
        async { _ = timeout(COUNTED_WITHIN, counted).await }
    }
}

pub struct AlertJob {
    pub history: Arc<History>,
    pub spaces: Arc<SpaceCache>,
    pub engine: Arc<Engine>,
    pub visitors: Arc<Visitors>,
    pub memberships: Vec<Arc<Membership>>,
    pub wakeup: Arc<AlertWakeup>,
    pub settings: Arc<Settings>,
    pub stopping: CancellationToken,
    pub starting: AlertsAtStart,
}

/// People need a grace to find a node that has just started, so until then the alerts that it found do not fire.
pub struct AlertsAtStart {
    pub alerts: Vec<Alert>,
    pub until: Instant,
}

impl AlertsAtStart {
    fn holds(&self, alert: &Alert) -> bool {
        let same = |found: &Alert| (&found.space, &found.id, &found.rule) == (&alert.space, &alert.id, &alert.rule);
        Instant::now() < self.until && self.alerts.iter().any(same)
    }
}

impl AlertJob {
    /// Until the node stops.
    pub async fn run(&self) {
        while self.stopping.run_until_cancelled(self.until_some_alert()).await.is_some() {
            let count =
                async || _ = self.stopping.run_until_cancelled(Rounds { job: self, alerts: Vec::new() }.run()).await;
            LeasedJob::new(&self.history, "alerts", &self.settings).hold_if_in_cluster(&self.stopping, count).await;
        }
    }

    async fn until_some_alert(&self) {
        loop {
            match self.history.alerts(None).await {
                Ok(alerts) if alerts.is_empty() => self.wakeup.changed.notified().await,
                Ok(_) => return,
                Err(_) => sleep(RETRY_AFTER).await,
            }
        }
    }
}

/// The job's state while this node holds the lease.
struct Rounds<'a> {
    job: &'a AlertJob,
    /// In the order of spaces.
    alerts: Vec<(Alert, Evaluator)>,
}

impl Rounds<'_> {
    /// Until no alert is left.
    async fn run(mut self) {
        let (mut reload_at, mut judge_users_at) = (Instant::now(), Instant::now());
        loop {
            failpoint("alerts");
            let reloading = reload_at <= Instant::now();
            if reloading {
                let reloaded = self.reload().await.is_ok();
                if reloaded && self.alerts.is_empty() {
                    return;
                }
                reload_at = Instant::now() + if reloaded { RELOAD_EVERY } else { RETRY_AFTER };
            }
            let began = Instant::now();
            let judges_users = reloading || judge_users_at <= began;
            if judges_users {
                judge_users_at = began + JUDGE_USERS_EVERY;
            }
            for alerts in self.alerts.chunk_by_mut(|(one, _), (other, _)| one.space == other.space) {
                if let Err(error) = inspect(self.job, alerts, judges_users).await {
                    tracing::debug!("alerts have to wait: {error:#}");
                }
            }
            if reloading {
                self.job.wakeup.counted.notify_waiters();
            }
            let rest = (began.elapsed() * REST).clamp(COUNT_EVERY, LONGEST_REST);
            if timeout(rest, self.job.wakeup.changed.notified()).await.is_ok() {
                reload_at = Instant::now();
            }
        }
    }

    async fn reload(&mut self) -> history::Result<()> {
        let alerts = self.job.history.alerts(None).await?;
        let mut known: HashMap<_, _> = self
            .alerts
            .drain(..)
            .map(|(alert, evaluator)| ((alert.space, alert.id), (alert.rule, evaluator)))
            .collect();
        for alert in alerts {
            let evaluator = match known.remove(&(alert.space.clone(), alert.id.clone())) {
                Some((rule, evaluator)) if Rule { name: alert.rule.name.clone(), ..rule.clone() } == alert.rule => {
                    evaluator
                }
                Some(_) => Evaluator::new(None),
                None => Evaluator::new(alert.firing),
            };
            self.alerts.push((alert, evaluator));
        }
        Ok(())
    }
}

/// Judges the alerts of one space. A verdict that cannot be stored is reached again in the next round.
async fn inspect(job: &AlertJob, alerts: &mut [(Alert, Evaluator)], judges_users: bool) -> anyhow::Result<()> {
    let space = job.spaces.get(&alerts[0].0.space).await?;
    let headcount = Headcount::take(job, &space).await;
    let headcount = headcount.inspect_err(|_| alerts.iter_mut().for_each(|(_, evaluator)| evaluator.look_away()))?;
    let (now, mut stored) = (job.engine.clock.now(), Ok(()));
    for (alert, evaluator) in
        alerts.iter_mut().filter(|(alert, _)| alert.firing.is_some() || !job.starting.holds(alert))
    {
        let Some(count) = headcount.under(alert, &space) else { continue };
        // Release 0.1 let an admin delete a department that an alert counts.
        let verdict = if alert.rule.department.as_ref().is_some_and(|id| !space.departments.contains_key(id)) {
            evaluator.look_away();
            alert.firing.map(|_| Verdict::Resolve { count, reason: ResolveReason::DepartmentDeleted })
        } else {
            evaluator.weigh(&alert.rule, alert.firing.is_some(), count, &space.calendar, now)
        };
        let Some(verdict) = verdict.filter(|_| stored.is_ok()) else { continue };
        match job.history.settle_alert(alert, verdict, now).await {
            Ok(Some(settled)) if settled.rule == alert.rule => {
                tracing::info!(space = ?&*alert.space, alert = ?&*alert.id, count, firing = settled.firing.is_some(), "an alert has changed");
                *alert = settled;
            }
            Ok(_) => job.wakeup.changed.notify_one(),
            Err(error) => stored = Err(error),
        }
    }
    stored?;
    let users =
        UserAlerts { history: &job.history, reader: &job.engine.reader, space: &space, roster: &headcount.roster, now };
    // An alert whose kind has been changed may still be firing about users.
    for (alert, _) in
        alerts.iter_mut().filter(|(alert, _)| judges_users && (alert.rule.is_about_users() || !alert.about.is_empty()))
    {
        let Some(verdicts) = users.judge(alert, job.starting.holds(alert)).await? else { continue };
        match job.history.settle_users(alert, &verdicts, now).await? {
            Some(settled) if settled.rule == alert.rule => *alert = settled,
            _ => job.wakeup.changed.notify_one(),
        }
    }
    Ok(())
}

struct Headcount {
    roster: Arc<SharedRoster>,
    /// `None` while they are being restored, which must not hold up the alerts about users.
    visitors: Option<usize>,
}

impl Headcount {
    async fn take(job: &AlertJob, space: &Space) -> anyhow::Result<Self> {
        let roster = job.engine.rosters.current(&space.id).await?;
        let visitors = job.visitors.online_now(space).await.ok();
        // A store that is being restored lacks users who never left.
        if let Some(fault) = job.memberships.iter().find_map(|membership| membership.fault()) {
            anyhow::bail!(fault);
        }
        Ok(Self { roster, visitors })
    }

    fn under(&self, Alert { rule, firing, .. }: &Alert, space: &Arc<Space>) -> Option<u32> {
        let users = Selection { department: rule.department.as_ref(), ..Selection::default() };
        let counts = self.roster.ask(|roster| roster.counts(space, users, Sight::Full));
        let count = match &rule.condition {
            Condition::Coverage { channel, skills, .. } => {
                let need = Need { channel: channel.clone(), skills: skills.clone() };
                let (available, expected_back) = self.roster.ask(|roster| match need == Need::default() {
                    true => (counts.available, roster.expected_back(space, users)),
                    false => {
                        (roster.free_users(space, users, &need).count(), roster.expected_back_for(space, users, &need))
                    }
                });
                // Those whom a restart has cut off fire no alert while they may still resume, and resolve none either.
                available + if firing.is_none() { expected_back } else { 0 }
            }
            Condition::Drop(swing) | Condition::Spike(swing) => match swing.of {
                Population::Users => counts.users,
                Population::Visitors => self.visitors?,
            },
            Condition::Absence { .. } | Condition::Overrun { .. } => 0,
        };
        Some(count as u32)
    }
}

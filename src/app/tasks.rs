//! Every background task of a node, each started under the supervisor with its name.

use std::time::Duration;

use tokio::{
    task::JoinHandle,
    time::{Instant, sleep},
};

use super::{node::Node, pipeline::Pipeline};
use crate::{
    actors::reaper::reap,
    jobs::{AlertJob, AlertsAtStart, CopyJob, HousekeepingJob, RetentionJob, TimekeepingJob, WebhookJob},
    services::{ResumeService, ScheduleSender, Signals},
};

const STORE_NOTES_EVERY: Duration = Duration::from_secs(1);

/// Grouped by when they are stopped.
#[derive(Default)]
pub struct Tasks {
    /// Stopped first, so that nothing new begins.
    pub chores: Vec<JoinHandle<()>>,
    /// These end by themselves once the node begins to stop, so that they can hand their leases on.
    pub leased: Vec<JoinHandle<()>>,
    /// Stopped last, since writing the rest of history needs them.
    pub vital: Vec<JoinHandle<()>>,
}

impl Tasks {
    pub fn start(node: &Node, resume: ResumeService, schedules: ScheduleSender) -> Self {
        let mut tasks = Self::default();
        // The users' reaper reads the clock at least once a second.
        node.clock.watch_for_freezes();
        let engine = node.users.engine.clone();
        tasks.chores.push(node.supervisor.spawn("reaper", async move || reap(&engine).await));
        let (engine, restored) = (node.visits.engine.clone(), node.visitors_restored.done.clone());
        tasks.chores.push(node.supervisor.spawn("reaper", async move || {
            restored.cancelled().await;
            reap(&engine).await;
        }));
        tasks.start_pipeline(&node.users, Some(node.signals()));
        // Signals travel only with the users' engine.
        tasks.start_pipeline(&node.visits, None);
        tasks.start_chores(node);
        tasks.chores.push(node.supervisor.spawn("resuming jobs", async move || resume.run().await));
        tasks.start_leased_jobs(node);
        tasks.leased.push(node.supervisor.spawn("scheduled reports", async move || schedules.run().await));
        tasks
    }

    fn start_pipeline(&mut self, pipeline: &Pipeline, signals: Option<Signals>) {
        let supervisor = &pipeline.engine.supervisor;
        let persistence = pipeline.engine.persistence.clone();
        self.vital.push(supervisor.spawn("sign of life", async move || persistence.keep_alive().await));
        if let Some(membership) = pipeline.membership.clone() {
            let on_signal = async move |signal| {
                if let Some(signals) = &signals {
                    signals.receive(signal).await;
                }
            };
            self.vital.push(supervisor.spawn("membership", async move || membership.run(&on_signal).await));
        }
    }

    fn start_chores(&mut self, node: &Node) {
        let Node { supervisor, history, settings, visitors, .. } = node;
        let engine = &node.users.engine;
        let housekeeping = HousekeepingJob { rosters: engine.rosters.clone(), visitors: visitors.clone() };
        let timekeeping = TimekeepingJob {
            clock: node.clock.clone(),
            trusted_time: node.trusted_time.clone(),
            redis: node.redis.clone(),
            engines: [engine.clone(), node.visits.engine.clone()],
            connections: node.connections.clone(),
            restart: node.restart.clone(),
        };
        let retention = RetentionJob {
            history: history.clone(),
            sites: visitors.sites.clone(),
            persistence: engine.persistence.clone(),
            time: node.trusted_time.clone(),
            settings: settings.clone(),
            pool: node.pools.upkeep.clone(),
            stopping: node.stopping.clone(),
        };
        let feed_waiters = node.feed_waiters.clone();
        let (events, days, partitions) = (retention.clone(), retention.clone(), retention.clone());
        let (audit, audit_log, key_uses) = (retention.clone(), node.audit_log.clone(), node.key_uses.clone());
        let store_notes = async move || {
            loop {
                sleep(STORE_NOTES_EVERY).await;
                _ = tokio::join!(audit_log.flush(), key_uses.flush());
            }
        };
        self.chores.extend([
            supervisor.spawn("storing audit entries and keys' use", store_notes),
            supervisor.spawn("retention of the audit trail", async move || audit.expire_audit().await),
            supervisor.spawn("feed waiters", async move || feed_waiters.run().await),
            supervisor.spawn("housekeeping", async move || housekeeping.run().await),
            supervisor.spawn("timekeeping", async move || timekeeping.run().await),
            supervisor.spawn("retention", async move || retention.expire_history().await),
            supervisor.spawn("retention of events", async move || events.expire_events().await),
            supervisor.spawn("storing days", async move || days.store_days().await),
            supervisor.spawn("making partitions", async move || partitions.make_partitions().await),
        ]);
        if let Some(clickhouse) = node.clickhouse.clone() {
            let (history, settings, metrics, stop) =
                (history.clone(), settings.clone(), node.metrics.clone(), node.stopping.clone());
            let (job, pool) = (CopyJob { clickhouse, history, settings, metrics, stop }, node.pools.copies.clone());
            self.chores.push(supervisor.spawn("ClickHouse copy", async move || job.run_in(&pool).await));
        }
    }

    fn start_leased_jobs(&mut self, node: &Node) {
        let Node { supervisor, history, settings, stopping, .. } = node;
        let alerts = AlertJob {
            history: history.clone(),
            spaces: node.spaces.clone(),
            engine: node.users.engine.clone(),
            visitors: node.visitors.clone(),
            memberships: node.memberships(),
            wakeup: node.alert_wakeup.clone(),
            settings: settings.clone(),
            stopping: stopping.clone(),
            starting: AlertsAtStart {
                alerts: node.alerts_at_start.clone(),
                until: Instant::now() + settings.presence.grace,
            },
        };
        self.leased.push(supervisor.spawn("alerts", async move || alerts.run().await));
        for endpoint in node.webhooks.iter().cloned() {
            let (history, settings, metrics, stopping) =
                (history.clone(), settings.clone(), node.metrics.clone(), stopping.clone());
            let job = WebhookJob { endpoint, history, settings, metrics, stopping };
            self.leased.push(supervisor.spawn("webhook", async move || job.run().await));
        }
    }
}

//! Opens everything that one running server is made of.

use std::sync::{Arc, OnceLock};

use anyhow::Context;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::{
    pipeline::{LiveStore, Pipeline, PipelineParts},
    starting::{VisitorsRestored, announce, restore_visitors, start_clock, step},
};
use crate::{
    actors::{persistence::DeadLetters, reaper, user::Connections},
    auth::{Login, Verifier},
    clock::Clock,
    cluster::Membership,
    directory::SpaceId,
    file_id::FileId,
    history::{self, Alert, Claimant, ClickHouse, FeedWaiters, History, Job, Sites, SpaceCache, TrustedTime},
    jobs::{AlertWakeup, Endpoint},
    live::Redis,
    metrics::Metrics,
    open_files::OpenFiles,
    services::{AuditLog, KeyUses, SetAside, Signals},
    settings::Settings,
    supervisor::Supervisor,
    visitors::Visitors,
    work_pools::WorkPools,
};

/// Only `app` sees all of these parts. Each service, job and actor is given the ones that it uses.
pub struct Node {
    pub settings: Arc<Settings>,
    pub metrics: Arc<Metrics>,
    pub supervisor: Arc<Supervisor>,
    pub clock: Arc<Clock>,
    pub trusted_time: Arc<TrustedTime>,
    /// `None` on a single node.
    pub redis: Option<Arc<Redis>>,
    pub history: Arc<History>,
    pub clickhouse: Option<Arc<ClickHouse>>,
    pub users: Pipeline,
    pub visits: Arc<Pipeline>,
    pub visitors: Arc<Visitors>,
    pub spaces: Arc<SpaceCache>,
    pub connections: Arc<Connections>,
    pub open_files: OpenFiles,
    pub verifier: Arc<Verifier>,
    pub logins: Arc<[Login]>,
    pub audit_log: Arc<AuditLog>,
    pub key_uses: Arc<KeyUses>,
    pub alerts_at_start: Vec<Alert>,
    /// The jobs that the last run did not finish. In a cluster none is listed, since another node may be doing it.
    pub jobs_left_over: Vec<Job>,
    pub alert_wakeup: Arc<AlertWakeup>,
    pub webhooks: Vec<Endpoint>,
    pub pools: WorkPools,
    pub feed_waiters: Arc<FeedWaiters>,
    /// Cancelled when the node begins to stop.
    pub stopping: CancellationToken,
    /// Cancelled when the node can only go on as a new process.
    pub restart: CancellationToken,
    pub visitors_restored: VisitorsRestored,
}

pub async fn migrate(settings: &Settings) -> anyhow::Result<()> {
    step("migrating the database", history::migrate(&settings.database_url()?))
        .await
        .context("cannot migrate the database")
}

/// It fails unless the database has been migrated.
pub async fn open_history(settings: &Settings) -> anyhow::Result<History> {
    History::open(&settings.database_url()?, settings.presence.timezone.clone())
        .await
        .context("cannot open the database")
}

/// A single node goes by the name of its spool, which it holds locked.
fn claimant(settings: &Settings) -> anyhow::Result<Claimant> {
    if !settings.redis.url.is_empty() {
        return Ok(Claimant::Cluster(history::fingerprint(&settings.redis.prefix)));
    }
    let spool = FileId::at(&settings.data_file("spool.jsonl")?)?;
    Ok(Claimant::Alone(spool.global_name().unwrap_or_else(|| Uuid::now_v7().to_string())))
}

impl Node {
    /// Migrates the database, and starts both pipelines.
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        let open_files = OpenFiles::raise(&settings);
        announce(&settings, open_files)?;
        // First, since the spools' locks keep a second server away from this data folder.
        let users_store = LiveStore::open(&settings, &settings.redis, "spool.jsonl")?;
        let visits_store = LiveStore::open(&settings, &settings.redis.for_visitors(), "visitors-spool.jsonl")?;

        settings.restrict_files();
        step("asking Redis for other nodes", users_store.check_releases()).await?;
        migrate(&settings).await?;
        let history = Arc::new(step("opening the database", open_history(&settings)).await?);
        step("claiming the database", history.claim(claimant(&settings)?)).await.context("cannot use the database")?;
        users_store.describe_node(&settings, &history).await?;
        visits_store.describe_node(&settings, &history).await?;
        if !history.has_space(&SpaceId::default()).await? {
            history.create_space(&SpaceId::default()).await?;
        }
        let mut webhooks = Vec::new();
        for webhook in &settings.webhooks {
            webhooks.push(Endpoint::enrol(webhook, &history).await.context("cannot set up webhooks")?);
        }

        let redis = users_store.redis();
        let clock = Arc::new(start_clock(redis.as_deref()).await?);
        let (metrics, sites) = (Arc::<Metrics>::default(), Arc::new(Sites::new(history.clone())));
        let (supervisor, visitor_count) = (Supervisor::new(metrics.clone()), Arc::new(OnceLock::new()));
        let users = PipelineParts {
            live: users_store,
            clock: clock.clone(),
            archive: history.clone(),
            timings: settings.timings(),
            metrics: metrics.clone(),
            visitors: Some(visitor_count.clone()),
        };
        let visits = PipelineParts {
            live: visits_store,
            clock: clock.clone(),
            archive: sites.clone(),
            timings: settings.visitor_timings(),
            metrics: Arc::new(metrics.of_visitors()),
            visitors: None,
        };
        let (users, visits) = tokio::try_join!(
            step("joining the cluster", Pipeline::start(users, &settings, &supervisor)),
            Pipeline::start(visits, &settings, &supervisor)
        )?;
        let visits = Arc::new(visits);
        let visitors = visitor_count.get_or_init(|| Visitors::new(&settings, visits.engine.clone(), sites)).clone();

        // The users' spool may hold the last run's latest sign of life, which dates the visitors' outage too.
        step("writing the spooled history", users.catch_up()).await?;
        let earlier = reaper::earlier_nodes(&users.engine).await.context("cannot read the nodes' signs of life")?;
        let trusted_time = Arc::new(TrustedTime::load(history.clone(), clock.clone()).await?);
        let lag = trusted_time.lag();
        if !lag.is_zero() {
            let days = lag.as_secs() / 86_400;
            tracing::warn!(
                days,
                "the clock is far ahead of the last run's; in case it is wrong, retention catches up slowly"
            );
        }
        let visitors_restored = restore_visitors(visits.clone(), visitors.clone(), earlier.clone(), &supervisor).await;
        step("restoring the last run's sessions", users.take_over(earlier)).await?;

        let (stopping, verifier) = (CancellationToken::new(), Arc::new(Verifier::new(&settings.auth)?));
        let node = Self {
            clickhouse: settings.clickhouse.open(&metrics)?,
            spaces: Arc::new(SpaceCache::new(history.clone(), supervisor.clone())),
            connections: Arc::new(Connections::new(settings.limits.connections.get() as usize, metrics.clone())),
            logins: verifier.providers.iter().filter_map(Login::new).collect::<Result<_, _>>()?,
            verifier,
            audit_log: AuditLog::new(history.clone()),
            key_uses: KeyUses::new(history.clone()),
            alerts_at_start: history.alerts(None).await.unwrap_or_default(),
            jobs_left_over: if redis.is_none() { history.pending_jobs().await.unwrap_or_default() } else { Vec::new() },
            alert_wakeup: Arc::default(),
            pools: WorkPools::new(&stopping),
            feed_waiters: Arc::new(FeedWaiters::new(history.clone())),
            settings: Arc::new(settings),
            metrics,
            supervisor,
            history,
            users,
            visits,
            visitors,
            webhooks,
            open_files,
            stopping,
            restart: CancellationToken::new(),
            visitors_restored,
            clock,
            trusted_time,
            redis,
        };
        // So that the usual space is known even if the database goes away before its first user comes.
        _ = node.spaces.get(&SpaceId::default()).await;
        // Another node may have erased users while this one was down.
        node.signals().remove_erased().await;
        Ok(node)
    }

    /// One for each pipeline, or none on a single node.
    pub fn memberships(&self) -> Vec<Arc<Membership>> {
        self.users.membership.iter().chain(&self.visits.membership).cloned().collect()
    }

    pub fn signals(&self) -> Signals {
        Signals {
            engine: self.users.engine.clone(),
            spaces: self.spaces.clone(),
            connections: self.connections.clone(),
            alerts: self.alert_wakeup.clone(),
            set_aside: SetAside {
                history: self.history.clone(),
                dead_letters: DeadLetters::in_folder(&self.settings.server.data_dir),
            },
            membership: self.users.membership.clone(),
        }
    }
}

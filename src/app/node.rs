//! Opens everything that one running server is made of.

use std::sync::{Arc, OnceLock};

use anyhow::Context;
use tokio_util::sync::CancellationToken;

use super::pipeline::{LiveStore, Pipeline, PipelineParts};
use crate::{
    actors::user::Connections,
    auth::Verifier,
    cluster::Membership,
    directory::SpaceId,
    history::{ClickHouse, History, Sites, SpaceCache},
    jobs::{AlertWakeup, Endpoint},
    live::RosterCache,
    metrics::Metrics,
    services::Signals,
    settings::{self, Settings},
    supervisor::Supervisor,
    visitors::Visitors,
    work_pools::WorkPools,
};

/// Only `app` sees all of these parts. Each service, job and actor is given the ones that it uses.
pub struct Node {
    pub settings: Arc<Settings>,
    pub metrics: Arc<Metrics>,
    pub supervisor: Arc<Supervisor>,
    pub history: Arc<History>,
    pub clickhouse: Option<Arc<ClickHouse>>,
    pub users: Pipeline,
    pub visits: Pipeline,
    pub visitors: Arc<Visitors>,
    pub spaces: Arc<SpaceCache>,
    pub rosters: Arc<RosterCache>,
    pub connections: Arc<Connections>,
    pub verifier: Arc<Verifier>,
    pub alert_wakeup: Arc<AlertWakeup>,
    pub webhooks: Vec<Endpoint>,
    pub pools: WorkPools,
    /// Cancelled when the node begins to stop.
    pub stopping: CancellationToken,
}

pub async fn open_history(settings: &Settings) -> anyhow::Result<History> {
    History::open(&settings.database_url()?, settings.presence.timezone.clone())
        .await
        .context("cannot open the database")
}

impl Node {
    /// Migrates the database, and starts both pipelines.
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        // First, since the spools' locks keep a second server away from this data folder.
        let users_store = LiveStore::open(&settings, &settings.redis, "spool.jsonl")?;
        let apart = settings::Redis { prefix: format!("{}:visitors", settings.redis.prefix), ..settings.redis.clone() };
        let visits_store = LiveStore::open(&settings, &apart, "visitors-spool.jsonl")?;

        users_store.check_releases().await?;
        let history = Arc::new(open_history(&settings).await?);
        users_store.describe_node(&settings, &history).await?;
        visits_store.describe_node(&settings, &history).await?;
        if history.space(&SpaceId::default()).await?.is_none() {
            history.edit_space(&SpaceId::default(), |_| Ok(())).await?;
        }
        let mut webhooks = Vec::new();
        for webhook in &settings.webhooks {
            webhooks.push(Endpoint::enrol(webhook, &history).await.context("cannot set up webhooks")?);
        }

        let (metrics, sites) = (Arc::<Metrics>::default(), Arc::new(Sites::new(history.clone())));
        let (supervisor, visitor_count) = (Supervisor::new(metrics.clone()), Arc::new(OnceLock::new()));
        // Users first: their spool may hold the last run's latest sign of life, which the visitors' restart needs too.
        let users = PipelineParts {
            live: users_store,
            archive: history.clone(),
            timings: settings.timings(),
            metrics: metrics.clone(),
            visitors: Some(visitor_count.clone()),
        };
        let users = Pipeline::start(users, &settings, &supervisor).await?;
        let visits = PipelineParts {
            live: visits_store,
            archive: sites.clone(),
            timings: settings.visitor_timings(),
            metrics: Arc::new(metrics.of_visitors()),
            visitors: None,
        };
        let visits = Pipeline::start(visits, &settings, &supervisor).await?;
        let visitors = visitor_count.get_or_init(|| Visitors::new(&settings, visits.engine.clone(), sites)).clone();

        let stopping = CancellationToken::new();
        Ok(Self {
            clickhouse: settings.clickhouse.open(&metrics)?,
            spaces: Arc::new(SpaceCache::new(history.clone(), supervisor.clone())),
            rosters: Arc::default(),
            connections: Arc::new(Connections::new(settings.limits.connections.get() as usize, metrics.clone())),
            verifier: Arc::new(Verifier::new(&settings.auth)?),
            alert_wakeup: Arc::default(),
            pools: WorkPools::new(&stopping),
            settings: Arc::new(settings),
            metrics,
            supervisor,
            history,
            users,
            visits,
            visitors,
            webhooks,
            stopping,
        })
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
            membership: self.users.membership.clone(),
        }
    }
}

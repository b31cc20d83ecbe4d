//! One engine with its stores and its writer. A node has two: one for users, and one for sites' visitors.

use std::{sync::Arc, time::Duration};

use actix::Arbiter;
use anyhow::Context;
use futures_util::future::OptionFuture;
use tokio::time::timeout;
use uuid::Uuid;

use crate::{
    actors::{
        orphans::end_orphaned_periods,
        persistence::DeadLetters,
        reaper,
        user::{Engine, EngineParts},
        watch::VisitorCount,
    },
    clock::Clock,
    cluster::{Membership, write_uncommitted},
    history::{Archive, History},
    live::{Memory, NodeInfo, RecordReader, Redis, Store},
    metrics::Metrics,
    presence::{NodeId, NodesLost, Timings},
    settings::{self, Settings},
    supervisor::Supervisor,
};

/// Together with the time that sockets have to close, these stay within the 10 s that a clean stop may take.
const WRITE_WITHIN: Duration = Duration::from_secs(3);
const HAND_BACK_WITHIN: Duration = Duration::from_secs(1);

pub enum LiveStore {
    Memory(Arc<Memory>),
    Redis(Arc<Redis>),
}

impl LiveStore {
    /// `spool` is the name of the file that a single node's queue falls back on.
    pub fn open(settings: &Settings, redis: &settings::Redis, spool: &str) -> anyhow::Result<Self> {
        let backlog_bytes = settings.limits.backlog.0;
        if !redis.url.is_empty() {
            return Ok(Self::Redis(Redis::new(redis, backlog_bytes).context("redis.url cannot be used")?));
        }
        let spool = settings.data_file(spool)?;
        let memory = Memory::open(NodeId(Uuid::now_v7()), &spool, backlog_bytes);
        Ok(Self::Memory(Arc::new(memory.with_context(|| format!("cannot open {}", spool.display()))?)))
    }

    /// Fails while a node of an incompatible release is running. It must, before this one migrates their database.
    pub async fn check_releases(&self) -> anyhow::Result<()> {
        if let Self::Redis(redis) = self {
            redis.check_running_nodes().await.context("cannot join the cluster")?;
        }
        Ok(())
    }

    /// Gives a shared store what the other nodes must agree with. Joining fails if one does not.
    pub async fn describe_node(&self, settings: &Settings, history: &History) -> anyhow::Result<()> {
        if let Self::Redis(redis) = self {
            let database = history.database_id().await.context("cannot identify the database")?;
            redis.set_node_info(NodeInfo::new(settings, database));
        }
        Ok(())
    }

    pub fn redis(&self) -> Option<Arc<Redis>> {
        if let Self::Redis(redis) = self { Some(redis.clone()) } else { None }
    }

    fn store(&self) -> Arc<dyn Store> {
        match self {
            Self::Memory(memory) => memory.clone(),
            Self::Redis(redis) => redis.clone(),
        }
    }
}

/// What differs between the two pipelines.
pub struct PipelineParts {
    pub live: LiveStore,
    pub clock: Arc<Clock>,
    pub archive: Arc<dyn Archive>,
    pub timings: Timings,
    pub metrics: Arc<Metrics>,
    pub visitors: Option<Arc<dyn VisitorCount>>,
}

pub struct Pipeline {
    pub engine: Arc<Engine>,
    /// `None` on a single node.
    pub membership: Option<Arc<Membership>>,
    /// The persistence actor has a thread of its own, so that its CPU time delays no renewal of a lease.
    writer_thread: Arbiter,
}

impl Pipeline {
    /// Starts the actors and joins the cluster. [`Self::take_over`] must follow before the engine takes any input.
    pub async fn start(
        parts: PipelineParts,
        settings: &Settings,
        supervisor: &Arc<Supervisor>,
    ) -> anyhow::Result<Self> {
        let PipelineParts { live, clock, archive, timings, metrics, visitors } = parts;
        let writer_thread = Arbiter::new();
        let engine = Engine::start(EngineParts {
            reader: RecordReader { clock, timings, store: live.store(), archive },
            dead_letters: DeadLetters::in_folder(settings.data_folder()?),
            writer_thread: Some(writer_thread.handle()),
            visitors,
            metrics,
            supervisor: supervisor.clone(),
        });
        let join = live.redis().map(|redis| Membership::join(engine.clone(), redis, settings.redis.lease));
        let membership = OptionFuture::from(join).await.transpose().context("cannot join the cluster")?;
        Ok(Self { engine, membership, writer_thread })
    }

    /// Writes what the last run left in the spool.
    pub async fn catch_up(&self) -> anyhow::Result<()> {
        if self.membership.is_none() {
            self.engine.persistence.catch_up().await.context("cannot write the spooled history")?;
        }
        Ok(())
    }

    /// Takes over the sessions that the `earlier` nodes left open. Their grace starts now.
    pub async fn take_over(&self, earlier: NodesLost) -> anyhow::Result<()> {
        self.catch_up().await?;
        let restored = match &self.membership {
            Some(membership) => membership.restore(earlier.clone()).await,
            None => reaper::restore(&self.engine, earlier.clone(), None).await,
        };
        restored.context("cannot restore open sessions")?;
        if self.membership.is_none()
            && let Err(error) = end_orphaned_periods(&self.engine, &earlier).await
        {
            tracing::warn!("cannot look for periods whose records are damaged: {error:#}");
        }
        Ok(())
    }

    /// Writes what is queued, or else keeps it for the next start. Returns whether the database took all of it.
    pub async fn drain(&self) -> anyhow::Result<bool> {
        // A single node's queue exists nowhere else, so it is spooled however long that takes.
        let patience = if self.membership.is_some() { WRITE_WITHIN + HAND_BACK_WITHIN } else { Duration::MAX };
        let (uncommitted, drained) = tokio::join!(
            timeout(WRITE_WITHIN, write_uncommitted(&self.engine)),
            timeout(patience, self.engine.persistence.drain(WRITE_WITHIN)),
        );
        if !matches!(uncommitted, Ok(Ok(()))) {
            tracing::error!("neither Redis nor the database has taken what users did while Redis was away; it is lost");
        }
        let written = match self.membership {
            // Redis holds the queue whatever happened.
            Some(_) => matches!(drained, Ok(Ok(true))),
            None => drained
                .map_err(anyhow::Error::from)
                .and_then(|drained| Ok(drained?))
                .context("neither the database nor the spool has taken the latest history, so it is lost")?,
        };
        if !written {
            tracing::warn!(
                "the database has not taken all history; the rest stays queued for another node or the next start"
            );
        }
        Ok(written)
    }

    pub async fn leave_cluster(&self) {
        if let Some(membership) = &self.membership {
            membership.resign().await;
        }
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        self.writer_thread.stop();
    }
}

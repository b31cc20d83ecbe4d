//! Wires a node together, and starts and stops it in the order that loses nothing.

use std::{net::TcpListener, sync::Arc, time::Duration};

use anyhow::Context;
use futures_util::future::join_all;
use tokio::{
    task::JoinHandle,
    time::{sleep, timeout},
};
use uuid::Uuid;

use crate::{
    actors::{self, Engine, Membership, Node, Persistence, Visitors, Webhooks},
    api,
    clock::Clock,
    directory::SpaceId,
    history::{Archive, History, Sites},
    live::{Memory, Redis, Store},
    metrics::Metrics,
    presence::{NodeId, Timings},
    settings::{self, Settings},
};

/// Even if all of them run out, these stay within the 10 s that rule 11 allows a clean stop.
const CLOSE_WITHIN: Duration = Duration::from_secs(2);
const WRITE_WITHIN: Duration = Duration::from_secs(3);
const SPOOL_WITHIN: Duration = Duration::from_secs(1);

/// A node that is ready to serve.
pub struct App {
    pub node: Arc<Node>,
    /// The users', and the visitors'.
    wings: [Pipeline; 2],
    webhooks: Webhooks,
}

/// An engine, with what writes its history and keeps its place in a cluster.
struct Pipeline {
    persistence: Persistence,
    membership: Option<Arc<Membership>>,
}

/// A live store, and the same again if it is shared.
struct Live(Arc<dyn Store>, Option<Arc<Redis>>);

pub async fn open_history(settings: &Settings) -> anyhow::Result<History> {
    History::open(&settings.database_url()?, settings.presence.timezone.clone())
        .await
        .context("cannot open the database")
}

impl Live {
    fn open(settings: &Settings, redis: &settings::Redis, spool: &str) -> anyhow::Result<Self> {
        let backlog_bytes = settings.limits.backlog.0;
        if redis.url.is_empty() {
            let spool = settings.data_file(spool)?;
            let memory = Memory::open(NodeId(Uuid::now_v7()), &spool, backlog_bytes);
            return Ok(Self(Arc::new(memory.with_context(|| format!("cannot open {}", spool.display()))?), None));
        }
        let redis = Redis::new(redis, backlog_bytes).context("redis.url cannot be used")?;
        Ok(Self(redis.clone(), Some(redis)))
    }
}

impl Pipeline {
    /// Writes what the last run left in the spool, and takes over the sessions that it left open.
    async fn start(
        settings: &Settings,
        Live(store, redis): Live,
        timings: Timings,
        archive: Arc<dyn Archive>,
        metrics: Metrics,
    ) -> anyhow::Result<Self> {
        let engine = Engine::new(Clock::starting_at(Clock::wall()), timings, store, archive, Arc::new(metrics));
        let persistence = Persistence { engine: engine.clone(), set_aside: settings.data_file("set-aside.jsonl")? };
        let membership = match redis {
            Some(redis) => {
                Some(Membership::join(engine, redis, settings.redis.lease).await.context("cannot join the cluster")?)
            }
            None => {
                persistence.drain().await.context("cannot write the spooled history")?;
                actors::restore(&engine, None).await.context("cannot restore open sessions")?;
                None
            }
        };
        Ok(Self { persistence, membership })
    }

    fn engine(&self) -> &Arc<Engine> {
        &self.persistence.engine
    }

    /// Whether the database took all that was queued.
    async fn flush(&self) -> bool {
        let engine = self.engine();
        engine.store.note_alive(engine.clock.now()).await;
        let (stranded, queued) =
            tokio::join!(timeout(WRITE_WITHIN, engine.write_stranded()), timeout(WRITE_WITHIN, engine.flush()));
        if !matches!(stranded, Ok(Ok(()))) {
            tracing::error!("neither Redis nor the database has taken what users did while Redis was away; it is lost");
        }
        matches!(queued, Ok(Ok(())))
    }

    /// Once nothing writes any more.
    async fn close(&self, written: bool) -> anyhow::Result<()> {
        if let Some(membership) = &self.membership {
            membership.resign().await;
        }
        if !written {
            tracing::warn!(
                "the database has not taken all history; the rest stays queued for another node or the next start"
            );
            // Redis holds the queue already, and only the spool can fail to take it.
            let kept = timeout(SPOOL_WITHIN, self.engine().store.postpone()).await;
            if self.membership.is_none() {
                kept??;
            }
        }
        Ok(())
    }
}

impl App {
    /// Migrates, and starts both engines.
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        let apart = settings::Redis { prefix: format!("{}:visitors", settings.redis.prefix), ..settings.redis.clone() };
        let users = Live::open(&settings, &settings.redis, "spool.jsonl")?;
        let crowd = Live::open(&settings, &apart, "visitors-spool.jsonl")?;
        let history = Arc::new(open_history(&settings).await?);
        if history.space(&SpaceId::default()).await?.is_none() {
            history.edit_space(&SpaceId::default(), |_| Ok(())).await?;
        }
        let webhooks = Webhooks::enrol(&settings.webhooks, &history).await.context("cannot set up webhooks")?;

        let sites = Arc::new(Sites::new(history.clone()));
        let users = Pipeline::start(&settings, users, settings.timings(), history.clone(), Metrics::default()).await?;
        let metrics = users.engine().metrics.of_visitors();
        let crowd = Pipeline::start(&settings, crowd, settings.visitor_timings(), sites.clone(), metrics).await?;
        let visitors = Visitors::new(&settings, crowd.engine().clone(), sites, crowd.membership.clone());
        let node = Node::new(settings, users.engine().clone(), history, users.membership.clone(), visitors)?;
        Ok(Self { node, wings: [users, crowd], webhooks })
    }

    /// Serves until `stop` is ready. Must run in an actix system.
    pub async fn run(self, listener: TcpListener, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let Self { node, wings, webhooks } = self;
        let server = api::server(node.clone(), listener)?;
        let handle = server.handle();
        let mut serving = actix::spawn(server);
        let writing = wings.each_ref().map(|wing| actix::spawn(wing.persistence.clone().run()));
        let watching = [actix::spawn(node.clone().keep_watch()), actix::spawn(node.visitors.clone().keep_watch())];
        let reaping = wings.each_ref().map(|wing| actix::spawn(actors::reap(wing.engine().clone())));
        let chores = [
            actix::spawn(node.clone().keep_house()),
            actix::spawn(node.visitors.clone().keep_house()),
            actix::spawn(actors::retain(node.clone())),
            actix::spawn(actors::roll_up(node.clone())),
            actix::spawn(actors::keep_copy(node.clone())),
        ];
        // These end by themselves when the node begins to stop, so that they can hand their leases on.
        let duties = [actix::spawn(webhooks.run(node.clone())), actix::spawn(actors::keep_sentry(node.clone()))];
        tokio::select! {
            () = stop => tracing::info!("stopping"),
            ended = &mut serving => return Ok(ended??),
        }

        // Sockets close while the threads that their actors live on still run.
        reaping.iter().chain(&chores).for_each(|chore| chore.abort());
        node.begin_stopping();
        let closed = async {
            while node.connections() + node.engine.actors() > 0 || !duties.iter().all(JoinHandle::is_finished) {
                sleep(Duration::from_millis(5)).await;
            }
        };
        _ = timeout(CLOSE_WITHIN, closed).await;
        duties.iter().for_each(JoinHandle::abort);
        node.engine.strand().await;
        _ = timeout(CLOSE_WITHIN, handle.stop(true)).await;

        let bots = timeout(WRITE_WITHIN, node.visitors.sites.write_bots());
        let (written, _) = tokio::join!(join_all(wings.iter().map(Pipeline::flush)), bots);
        writing.iter().chain(&watching).for_each(|task| task.abort());
        join_all(writing).await;
        let closed = join_all(wings.iter().zip(&written).map(|(wing, written)| wing.close(*written))).await;
        if written.iter().all(|written| *written) {
            _ = timeout(SPOOL_WITHIN, node.history.close()).await;
        }
        closed.into_iter().collect()
    }
}

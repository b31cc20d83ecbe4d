//! Wires a node together, and starts and stops it in the order that loses nothing.

use std::{net::TcpListener, sync::Arc, time::Duration};

use anyhow::Context;
use tokio::{
    task::JoinHandle,
    time::{sleep, timeout},
};
use uuid::Uuid;

use crate::{
    actors::{self, Engine, Node, Persistence, Watchman, Webhooks},
    api,
    clock::Clock,
    history::History,
    live::{Memory, Redis, Store},
    presence::{NodeId, SpaceId},
    settings::Settings,
};

/// Even if all of them run out, these stay within the 10 s that rule 11 allows a clean stop.
const CLOSE_WITHIN: Duration = Duration::from_secs(2);
const WRITE_WITHIN: Duration = Duration::from_secs(3);
const SPOOL_WITHIN: Duration = Duration::from_secs(1);

/// A node that is ready to serve.
pub struct App {
    node: Arc<Node>,
    persistence: Persistence,
    webhooks: Webhooks,
}

pub async fn open_history(settings: &Settings) -> anyhow::Result<History> {
    History::open(&settings.database_url()?, settings.presence.timezone.clone())
        .await
        .context("cannot open the database")
}

impl App {
    /// Migrates, writes what the last run left in the spool, and takes over the sessions that it left open.
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        let backlog_bytes = settings.limits.backlog.0;
        let redis = (!settings.redis.url.is_empty()).then(|| Redis::new(&settings.redis, backlog_bytes));
        let redis = redis.transpose().context("redis.url cannot be used")?;
        let store: Arc<dyn Store> = match &redis {
            Some(redis) => redis.clone(),
            None => {
                let spool = settings.data_file("spool.jsonl")?;
                let memory = Memory::open(NodeId(Uuid::now_v7()), &spool, backlog_bytes);
                Arc::new(memory.with_context(|| format!("cannot open {}", spool.display()))?)
            }
        };
        let history = Arc::new(open_history(&settings).await?);
        if history.space(&SpaceId::default()).await?.is_none() {
            history.edit_space(&SpaceId::default(), |_| Ok(())).await?;
        }
        let webhooks = Webhooks::enrol(&settings.webhooks, &history).await.context("cannot set up webhooks")?;

        let clock = Clock::starting_at(Clock::wall());
        let engine = Engine::new(clock, settings.timings(), store, history.clone(), Arc::default());
        let persistence = Persistence { engine: engine.clone(), set_aside: settings.data_file("set-aside.jsonl")? };
        let watchman = match redis {
            Some(redis) => Some(
                Watchman::join(engine.clone(), redis, settings.redis.lease).await.context("cannot join the cluster")?,
            ),
            None => {
                persistence.drain().await.context("cannot write the spooled history")?;
                actors::restore(&engine, None).await.context("cannot restore open sessions")?;
                None
            }
        };
        Ok(Self { node: Node::new(settings, engine, history, watchman)?, persistence, webhooks })
    }

    /// Serves until `stop` is ready. Must run in an actix system.
    pub async fn run(self, listener: TcpListener, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let Self { node, persistence, webhooks } = self;
        let engine = &node.engine;
        let server = api::server(node.clone(), listener)?;
        let handle = server.handle();
        let mut serving = actix::spawn(server);
        let writing = actix::spawn(persistence.clone().run());
        let watching = actix::spawn(node.clone().keep_watch());
        let chores = [
            actix::spawn(actors::reap(engine.clone())),
            actix::spawn(node.clone().keep_house()),
            actix::spawn(actors::retain(node.clone())),
        ];
        // These end by themselves when the node begins to stop, so that they can hand their leases on.
        let duties = [actix::spawn(webhooks.run(node.clone())), actix::spawn(actors::keep_sentry(node.clone()))];
        tokio::select! {
            () = stop => tracing::info!("stopping"),
            ended = &mut serving => return Ok(ended??),
        }

        // Sockets close while the threads that their actors live on still run.
        chores.iter().for_each(|chore| chore.abort());
        node.begin_stopping();
        let closed = async {
            while node.connections() + engine.actors() > 0 || !duties.iter().all(JoinHandle::is_finished) {
                sleep(Duration::from_millis(5)).await;
            }
        };
        _ = timeout(CLOSE_WITHIN, closed).await;
        duties.iter().for_each(JoinHandle::abort);
        _ = timeout(CLOSE_WITHIN, handle.stop(true)).await;

        engine.store.note_alive(engine.clock.now()).await;
        let written = timeout(WRITE_WITHIN, node.flush()).await.is_ok_and(|flushed| flushed.is_ok());
        writing.abort();
        _ = writing.await;
        watching.abort();
        if let Some(watchman) = &node.watchman {
            watchman.resign().await;
        }
        if written {
            _ = timeout(SPOOL_WITHIN, node.history.close()).await;
        } else {
            tracing::warn!("the database has not taken all history; the rest waits for the next start");
            // Redis holds the queue already, and only the spool can fail to take it.
            let kept = timeout(SPOOL_WITHIN, engine.store.postpone()).await;
            if node.watchman.is_none() {
                kept??;
            }
        }
        Ok(())
    }
}

//! Wires a node together, and starts and stops it in the order that loses nothing.

use std::{net::TcpListener, sync::Arc, time::Duration};

use anyhow::Context;
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::{
    actors::{self, Engine, Node, Persistence},
    api,
    clock::Clock,
    history::History,
    live::Memory,
    presence::{NodeId, SpaceId},
    settings::Settings,
};

/// With the second that requests get, these stay within the 10 s that rule 11 allows a clean stop.
const CLOSE_WITHIN: Duration = Duration::from_secs(2);
const WRITE_WITHIN: Duration = Duration::from_secs(4);
const SPOOL_WITHIN: Duration = Duration::from_secs(1);

/// A node that is ready to serve.
pub struct App {
    node: Arc<Node>,
    persistence: Persistence,
}

pub async fn open_history(settings: &Settings) -> anyhow::Result<History> {
    History::open(&settings.database_url()?, settings.presence.timezone.clone())
        .await
        .context("cannot open the database")
}

impl App {
    /// Migrates, writes what the last run left in the spool, and takes over the sessions that it left open.
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        let spool = settings.data_file("spool.jsonl")?;
        let store = Memory::open(NodeId(Uuid::now_v7()), &spool, settings.limits.backlog.0);
        let store = Arc::new(store.with_context(|| format!("cannot open {}", spool.display()))?);
        let history = Arc::new(open_history(&settings).await?);
        history.edit_space(&SpaceId::default(), |_| Ok(())).await?;

        let engine =
            Engine::new(Clock::starting_at(Clock::wall()), settings.timings(), store, history.clone(), Arc::default());
        let persistence = Persistence { engine: engine.clone(), set_aside: settings.data_file("set-aside.jsonl")? };
        persistence.drain().await.context("cannot write the spooled history")?;
        actors::restore(&engine).await.context("cannot restore open sessions")?;
        Ok(Self { node: Node::new(settings, engine, history)?, persistence })
    }

    /// Serves until `stop` is ready. Must run in an actix system.
    pub async fn run(self, listener: TcpListener, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let Self { node, persistence } = self;
        let engine = &node.engine;
        let server = api::server(node.clone(), listener)?;
        let handle = server.handle();
        let mut serving = actix::spawn(server);
        let writing = actix::spawn(persistence.clone().run());
        let chores = [actix::spawn(actors::reap(engine.clone())), actix::spawn(node.clone().keep_house())];
        tokio::select! {
            () = stop => tracing::info!("stopping"),
            ended = &mut serving => return Ok(ended??),
        }

        // Sockets close while the threads that their actors live on still run.
        chores.iter().for_each(|chore| chore.abort());
        node.begin_stopping();
        let closed = async {
            while node.connections() + engine.actors() > 0 {
                sleep(Duration::from_millis(5)).await;
            }
        };
        _ = timeout(CLOSE_WITHIN, closed).await;
        _ = timeout(CLOSE_WITHIN, handle.stop(true)).await;

        engine.store.note_alive(engine.clock.now()).await;
        let written = timeout(WRITE_WITHIN, node.flush()).await.is_ok_and(|flushed| flushed.is_ok());
        writing.abort();
        _ = writing.await;
        if written {
            _ = timeout(SPOOL_WITHIN, node.history.close()).await;
        } else {
            tracing::warn!("the database has not taken all history; the rest waits for the next start");
            timeout(SPOOL_WITHIN, engine.store.postpone()).await??;
        }
        Ok(())
    }
}

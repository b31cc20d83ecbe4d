//! Serves, and then stops in the order that loses nothing.

use std::{net::TcpListener, time::Duration};

use actix_server::ServerHandle;
use anyhow::anyhow;
use futures_util::future::{join_all, join3};
use tokio::{task::JoinHandle, time::timeout};

use super::{node::Node, tasks::Tasks, wiring};
use crate::{actors::user::SocketCommand, api::server, cluster::finish_without_store};

/// Even if every step takes as long as it may, a clean stop is over within 10 s, plus the time to spool a backlog.
const CLOSE_WITHIN: Duration = Duration::from_secs(2);
const WRITE_NOTES_WITHIN: Duration = Duration::from_secs(3);
const CLOSE_DATABASE_WITHIN: Duration = Duration::from_secs(1);

impl Node {
    /// Serves until `stop` is ready. Must run in an actix system.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let services = wiring::services(&self);
        let sessions = wiring::session_parts(&self, &services);
        let resume = wiring::resume_service(&self, &services);
        let schedules = wiring::schedule_sender(&self, &services);
        let server = server(services, sessions, listener)?;
        let (handle, mut serving, mut tasks) =
            (server.handle(), actix::spawn(server), Tasks::start(&self, resume, schedules));
        let outcome = tokio::select! {
            () = stop => Ok(()),
            () = self.history.displaced() => Err(anyhow!("another node has taken the database over")),
            () = self.restart.cancelled() => Ok(()),
            ended = &mut serving => return Ok(ended??),
        };
        tracing::info!("stopping");
        self.stop_serving(handle, &mut tasks).await;
        self.stop_writing(&tasks).await.and(outcome)
    }

    /// Closes every socket with 1012 while the threads that their actors live on still run.
    async fn stop_serving(&self, server: ServerHandle, tasks: &mut Tasks) {
        tasks.chores.iter().for_each(JoinHandle::abort);
        self.visitors_restored.task.abort();
        self.visitors.set_serving(false);
        self.stopping.cancel();
        self.connections.command(|_| Some(SocketCommand::Restart));
        let closed = async {
            self.connections.until_none().await;
            self.users.engine.until_no_actors().await;
            self.visits.engine.until_no_actors().await;
            join_all(&mut tasks.leased).await;
        };
        _ = timeout(CLOSE_WITHIN, closed).await;
        tasks.leased.iter().for_each(JoinHandle::abort);
        finish_without_store(&self.users.engine).await;
        _ = timeout(CLOSE_WITHIN, server.stop(true)).await;
        self.history.replace_connections();
    }

    async fn stop_writing(&self, tasks: &Tasks) -> anyhow::Result<()> {
        let notes = join3(self.audit_log.flush(), self.key_uses.flush(), self.visitors.sites.write_bots());
        let (users, visits, notes) =
            tokio::join!(self.users.drain(), self.visits.drain(), timeout(WRITE_NOTES_WITHIN, notes));
        if !matches!(notes, Ok((Ok(()), ..))) {
            self.audit_log.log_unwritten();
        }
        tasks.vital.iter().for_each(JoinHandle::abort);
        tokio::join!(self.users.leave_cluster(), self.visits.leave_cluster());
        if users? & visits? {
            let close = async {
                _ = self.history.release_claim().await;
                self.history.close().await;
            };
            _ = timeout(CLOSE_DATABASE_WITHIN, close).await;
        }
        Ok(())
    }
}

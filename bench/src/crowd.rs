//! Many users who join at a steady rate, and stay until they are told to leave.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::{
    sync::{mpsc, watch},
    task::JoinSet,
    time::{Instant, sleep_until},
};

use crate::{client::Client, server::Endpoint, wait::patiently};

#[derive(Clone, Copy, clap::Args)]
pub struct Load {
    #[arg(long, default_value_t = 10_000)]
    pub users: usize,
    /// Joins a second
    #[arg(long, default_value_t = 1_000)]
    pub rate: u32,
}

impl Load {
    /// When each user sets out, if the first does now.
    pub fn schedule(self) -> Vec<Arrival> {
        let (start, gap) = (Instant::now(), Duration::from_secs(1) / self.rate);
        (0..self.users).map(|user| Arrival { user, at: start + gap * user as u32, session: None }).collect()
    }
}

pub struct Arrival {
    pub user: usize,
    pub at: Instant,
    /// The session to resume.
    pub session: Option<String>,
}

pub struct Crowd {
    /// The user who was welcomed last.
    pub last: usize,
    leave: watch::Sender<()>,
    users: JoinSet<Result<Client>>,
}

impl Crowd {
    /// Returns once everyone has been welcomed.
    pub async fn gather(endpoint: Endpoint, arrivals: Vec<Arrival>) -> Result<Self> {
        Ok(Self::gather_doing(endpoint, arrivals, |client| async { Ok((client, ())) }).await?.0)
    }

    /// Returns once everyone has been welcomed and has done `first`, with what that gave.
    pub async fn gather_doing<T, F>(
        endpoint: Endpoint,
        arrivals: Vec<Arrival>,
        first: impl FnOnce(Client) -> F + Copy + Send + 'static,
    ) -> Result<(Self, Vec<T>)>
    where
        T: Send + 'static,
        F: Future<Output = Result<(Client, T)>> + Send,
    {
        let (report, mut reports) = mpsc::unbounded_channel();
        let mut crowd = Self { last: 0, leave: watch::Sender::new(()), users: JoinSet::new() };
        for Arrival { user, at, session } in arrivals {
            let (report, mut leave) = (report.clone(), crowd.leave.subscribe());
            crowd.users.spawn(async move {
                sleep_until(at).await;
                let (mut client, result) = first(Client::join(endpoint, user, session).await?).await?;
                _ = report.send((user, result));
                client.stay_until(leave.changed()).await??;
                Ok(client)
            });
        }
        let mut results = Vec::new();
        while results.len() < crowd.users.len() {
            let next = async {
                tokio::select! {
                    report = reports.recv() => report.context("nobody is left"),
                    Some(Ok(Err(error))) = crowd.users.join_next() => Err(error),
                }
            };
            let (user, result) = patiently("everyone has joined", next).await?;
            crowd.last = user;
            results.push(result);
        }
        Ok((crowd, results))
    }

    /// Gives the sockets back, still open. Fails if any was lost meanwhile.
    pub async fn disperse(self) -> Result<Vec<Client>> {
        self.leave.send_replace(());
        self.users.join_all().await.into_iter().collect()
    }
}

//! Connections to one Redis, to the master that Sentinel names, or to a Redis Cluster.

use std::{collections::HashMap, time::Duration};

use parking_lot::RwLock;
use redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionAddr, ConnectionInfo, ErrorKind, FromRedisValue, IntoConnectionInfo,
    Pipeline, RedisConnectionInfo, RedisError, RedisFuture, RedisResult, ScriptInvocation, TlsMode, Value,
    aio::{ConnectionLike, MultiplexedConnection},
    cluster::ClusterClient,
    cluster_async::ClusterConnection,
    sentinel::{Sentinel, SentinelNodeConnectionInfo},
};

use crate::{
    certificates::with_advice,
    live::error::{Away, Result},
    settings::{self, RedisMode},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// Well above the longest blocking read. The crate's own default is 500 ms, and for Cluster there is none.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(4);

impl From<RedisError> for Away {
    fn from(error: RedisError) -> Self {
        Self(with_advice(format!("Redis is unavailable: {error}")))
    }
}

#[derive(Clone)]
pub enum Connection {
    One(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl ConnectionLike for Connection {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        match self {
            Self::One(one) => one.req_packed_command(command),
            Self::Cluster(cluster) => cluster.req_packed_command(command),
        }
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        all: &'a Pipeline,
        skip: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        match self {
            Self::One(one) => one.req_packed_commands(all, skip, count),
            Self::Cluster(cluster) => cluster.req_packed_commands(all, skip, count),
        }
    }

    fn get_db(&self) -> i64 {
        match self {
            Self::One(one) => one.get_db(),
            Self::Cluster(cluster) => cluster.get_db(),
        }
    }
}

/// Opens connections, as the settings say.
pub struct Dialer {
    settings: settings::Redis,
    addresses: Vec<ConnectionInfo>,
}

impl Dialer {
    pub fn new(settings: &settings::Redis) -> RedisResult<Self> {
        let addresses =
            settings.url.iter().map(|url| url.reveal().into_connection_info()).collect::<RedisResult<_>>()?;
        Ok(Self { settings: settings.clone(), addresses })
    }

    /// A new connection, and under Sentinel the master that it leads to.
    pub async fn dial(&self) -> RedisResult<(Connection, Option<ConnectionAddr>)> {
        let (client, master) = match self.settings.mode {
            RedisMode::Standalone => (Client::open(self.addresses[0].clone())?, None),
            RedisMode::Sentinel => {
                let master = self.master().await?;
                let address = master.get_connection_info().addr().clone();
                (master, Some(address))
            }
            RedisMode::Cluster => {
                let builder =
                    ClusterClient::builder(self.addresses.clone()).retries(3).max_retry_wait(200).min_retry_wait(20);
                let client = builder.connection_timeout(CONNECT_TIMEOUT).response_timeout(RESPONSE_TIMEOUT).build()?;
                return Ok((Connection::Cluster(client.get_async_connection().await?), None));
            }
        };
        Ok((Connection::One(connect(&client).await?), master))
    }

    /// The URLs are the sentinels', but their credentials and database are the master's.
    async fn master(&self) -> RedisResult<Client> {
        let mut own = RedisConnectionInfo::default();
        if let Some(password) = &self.settings.sentinel_password {
            own = own.set_password(password.reveal());
        }
        let sentinels: Vec<_> =
            self.addresses.iter().map(|address| address.clone().set_redis_settings(own.clone())).collect();
        let mut master =
            SentinelNodeConnectionInfo::default().set_redis_connection_info(self.addresses[0].redis_settings().clone());
        if matches!(self.addresses[0].addr(), ConnectionAddr::TcpTls { .. }) {
            master = master.set_tls_mode(TlsMode::Secure);
        }
        let name = match &self.settings.master {
            Some(name) => name.clone(),
            None => only_master(&sentinels).await?,
        };
        Sentinel::build(sentinels)?.async_master_for(&name, Some(&master)).await
    }
}

async fn connect(client: &Client) -> RedisResult<MultiplexedConnection> {
    let config = AsyncConnectionConfig::new()
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT));
    client.get_multiplexed_async_connection_with_config(&config).await
}

async fn only_master(sentinels: &[ConnectionInfo]) -> RedisResult<String> {
    let names = sentinels.iter().map(|sentinel| {
        Box::pin(async {
            let mut connection = connect(&Client::open(sentinel.clone())?).await?;
            let mut masters: Vec<HashMap<String, String>> =
                redis::cmd("SENTINEL").arg("MASTERS").query_async(&mut connection).await?;
            let name = masters.pop().filter(|_| masters.is_empty()).and_then(|mut master| master.remove("name"));
            name.ok_or(RedisError::from((ErrorKind::InvalidClientConfig, "set redis.master to the name of one master")))
        })
    });
    futures_util::future::select_ok(names).await.map(|(name, _)| name)
}

/// The connection that all commands share. After any error it is dropped, and commands fail at once until the next
/// renewal of the lease has dialled again: so every failure starts a recovery, and no command waits for a dial.
#[derive(Default)]
pub struct SharedConnection(RwLock<Dialled>);

#[derive(Default)]
struct Dialled {
    connection: Option<(Connection, Option<ConnectionAddr>)>,
    generation: u64,
}

impl SharedConnection {
    pub async fn dial(&self, dialer: &Dialer) -> Result<()> {
        let connection = Some(dialer.dial().await?);
        let mut dialled = self.0.write();
        *dialled = Dialled { connection, generation: dialled.generation + 1 };
        Ok(())
    }

    /// After a failover the old master may go on taking writes for some seconds, so the sentinels are asked.
    pub async fn follow_master(&self, dialer: &Dialer) {
        let Some((_, Some(current))) = self.0.read().connection.clone() else { return };
        if dialer.master().await.is_ok_and(|master| *master.get_connection_info().addr() != current) {
            self.0.write().connection = None;
        }
    }

    /// Changes with each dial; `None` while there is no connection.
    pub fn generation(&self) -> Option<u64> {
        let dialled = self.0.read();
        dialled.connection.as_ref().map(|_| dialled.generation)
    }

    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        let (mut connection, generation) = self.connection()?;
        self.check(generation, command.query_async(&mut connection).await)
    }

    pub async fn run<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T> {
        let (mut connection, generation) = self.connection()?;
        self.check(generation, script.invoke_async(&mut connection).await)
    }

    fn connection(&self) -> Result<(Connection, u64)> {
        let dialled = self.0.read();
        let (connection, _) = dialled.connection.as_ref().ok_or_else(|| Away("Redis is unavailable".into()))?;
        Ok((connection.clone(), dialled.generation))
    }

    fn check<T>(&self, generation: u64, result: RedisResult<T>) -> Result<T> {
        if let Err(error) = &result {
            let mut dialled = self.0.write();
            if dialled.generation == generation && dialled.connection.take().is_some() {
                tracing::warn!("Redis failed a command: {error}");
            }
        }
        Ok(result?)
    }
}

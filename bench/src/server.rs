//! A server under load: Rollcall, or one of the peers in bench/peers.

use std::{
    env,
    io::{BufRead, BufReader},
    net::SocketAddr,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tempfile::TempDir;

use crate::{process::Process, wait::until};

pub const SECRET: &str = "a-token-secret-for-benchmarks-only";
pub const API_KEY: &str = "an-api-key-for-benchmarks-and-nothing-else";
/// A range that holds all of a run, even one that crosses midnight.
pub const EVER: &str = "from=2000-01-01&to=2200-01-01";

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Kind {
    #[default]
    Rollcall,
    Ws,
    SocketIo,
    Bun,
}

/// Where clients connect, and what they speak there.
#[derive(Clone, Copy)]
pub struct Endpoint {
    pub kind: Kind,
    pub address: SocketAddr,
}

/// Its log goes to this program's standard error.
pub struct Server {
    pub endpoint: Endpoint,
    pub process: Process,
    http: reqwest::Client,
    folder: TempDir,
}

impl Server {
    /// `settings` are Rollcall's, by dotted key; the peers have none.
    pub async fn start(kind: Kind, settings: &[(&str, &str)]) -> Result<Self> {
        let folder = TempDir::new()?;
        let mut command = match kind {
            Kind::Rollcall => rollcall(folder.path(), settings)?,
            Kind::Ws => peer("node", "ws.js")?,
            Kind::SocketIo => peer("node", "socket-io.js")?,
            Kind::Bun => peer("node_modules/.bin/bun", "bun.js")?,
        };
        let (process, address) = launch(&mut command).await?;
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        let server = Self { endpoint: Endpoint { kind, address }, process, http, folder };
        if kind == Kind::Rollcall {
            until("the server is ready", async || Ok(server.get("/readyz").await.is_ok())).await?;
        }
        Ok(server)
    }

    /// Stops Rollcall cleanly, and starts it again in the same folder, on another port.
    pub async fn restart(&mut self, settings: &[(&str, &str)]) -> Result<()> {
        self.process.terminate().await?;
        (self.process, self.endpoint.address) = launch(&mut rollcall(self.folder.path(), settings)?).await?;
        Ok(())
    }

    /// A request with the API key.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("http://{}{path}", self.endpoint.address)).bearer_auth(API_KEY)
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        Ok(self.request(Method::GET, path).send().await?.error_for_status()?.json().await?)
    }

    /// Every item of a list, over all its pages. `path` must have a query.
    pub async fn items(&self, path: &str) -> Result<Vec<Value>> {
        let (mut items, mut after) = (Vec::new(), String::new());
        loop {
            let mut page = self.get(&format!("{path}&limit=1000{after}")).await?;
            items.append(page["items"].as_array_mut().context("the answer is not a list")?);
            let Some(next) = page["next"].as_str() else { return Ok(items) };
            after = format!("&after={next}");
        }
    }

    pub async fn until_online(&self, users: usize) -> Result<()> {
        until(&format!("{users} users are online"), async || Ok(self.get("/v1/counts").await?["users"] == users)).await
    }

    pub async fn until_stored(&self) -> Result<()> {
        let metrics = async || self.request(Method::GET, "/metrics").send().await?.text().await;
        until("the queue is empty", async || Ok(metrics().await?.contains("\nrollcall_queue_depth 0\n"))).await
    }

    /// Fails unless history, once it has caught up, holds exactly this many periods.
    pub async fn expect_periods(&self, expected: usize) -> Result<()> {
        self.until_stored().await?;
        let stored = self.items(&format!("/v1/periods?{EVER}")).await?.len();
        ensure!(stored == expected, "{stored} periods are stored, not {expected}");
        Ok(())
    }
}

/// The binary, in `folder`. With no arguments it serves.
pub fn rollcall(folder: &Path, settings: &[(&str, &str)]) -> Result<Command> {
    let binary = match env::var_os("ROLLCALL_BIN") {
        Some(named) => std::path::absolute(named)?,
        None => env::current_exe()?.with_file_name("rollcall"),
    };
    let mut command = Command::new(binary);
    // An inherited setting could point the load at a database that is in use.
    for (name, _) in env::vars().filter(|(name, _)| name.starts_with("ROLLCALL_")) {
        command.env_remove(name);
    }
    command.envs(environment(settings)).current_dir(folder);
    Ok(command)
}

/// The variables for these settings, by dotted key, and for those that every load has.
pub fn environment(settings: &[(&str, &str)]) -> Vec<(String, String)> {
    let usual = [
        ("server.listen", "127.0.0.1:0"),
        ("auth.token_secret", SECRET),
        ("auth.api_key", API_KEY),
        ("log.level", "warn"),
    ];
    let variable = |(key, value): &(&str, &str)| {
        (format!("ROLLCALL_{}", key.replace('.', "__").to_uppercase()), value.to_string())
    };
    usual.iter().chain(settings).map(variable).collect()
}

fn peer(runtime: &str, script: &str) -> Result<Command> {
    let peers = Path::new(env!("CARGO_MANIFEST_DIR")).join("peers");
    ensure!(peers.join("node_modules").exists(), "the peers need `npm ci --prefix bench/peers`");
    let mut command = Command::new(Some(peers.join(runtime)).filter(|own| own.exists()).unwrap_or(runtime.into()));
    command.arg(peers.join(script)).env("TOKEN_SECRET", SECRET);
    Ok(command)
}

/// Each server prints its URL first.
async fn launch(command: &mut Command) -> Result<(Process, SocketAddr)> {
    let mut process = Process::spawn(command.stdout(Stdio::piped()))?;
    let output = BufReader::new(process.0.stdout.take().context("the server has no output")?);
    let banner = tokio::task::spawn_blocking(|| output.lines().next()).await?.context("the server exited")??;
    Ok((process, banner.split('/').nth(2).context("the server printed no URL")?.parse()?))
}

//! `rollcall serve`.

use std::{
    io::{IsTerminal, stderr},
    net::TcpListener,
    time::Duration,
};

use anyhow::{Context, bail};
use futures_util::FutureExt;
use tokio::{net::TcpSocket, time::sleep};
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt, util::SubscriberInitExt};

use super::{client::local_url, output::print};
use crate::{
    app::Node,
    settings::{self, LogFormat, Settings},
};

/// Room for a whole office to reconnect at once. The kernel may lower it.
const LISTEN_BACKLOG: u32 = 8192;
#[cfg(target_os = "linux")]
const KERNEL_UNSENT_BYTES: u32 = 128 << 10;
#[cfg(target_os = "linux")]
const STALLED_BESIDES: Duration = Duration::from_secs(15);
/// After a signal, a start has this long to finish, so that the stop can be clean. Leaving it is as safe as a crash.
const FINISH_START_WITHIN: Duration = Duration::from_secs(5);

pub async fn run(mut settings: Settings) -> anyhow::Result<()> {
    start_log(&settings.log)?;
    settings.ensure_secrets()?;
    let (stop, listener) = (stop_signal()?.shared(), listen(&settings)?);
    let url = local_url(listener.local_addr()?);
    let node = tokio::select! {
        node = Node::start(settings) => node?,
        () = stop.clone().then(|()| sleep(FINISH_START_WITHIN)) => bail!("stopped before the start was done"),
    };
    // A server goes on when nobody reads its output.
    _ = print(format!(
        "Rollcall is at {url}/\nSign in to the console with the token that this prints: rollcall token you --role admin"
    ));
    let restart = node.restart.clone();
    node.serve(listener, stop).await?;
    if restart.is_cancelled() { Err(start_again()).context("cannot restart") } else { Ok(()) }
}

/// Replaces this process with a new one. It returns only if that fails.
#[cfg(unix)]
fn start_again() -> std::io::Error {
    use std::os::unix::process::CommandExt;

    let mut arguments = std::env::args_os();
    std::process::Command::new(arguments.next().unwrap_or_default()).args(arguments).exec()
}

#[cfg(not(unix))]
fn start_again() -> std::io::Error {
    std::io::ErrorKind::Unsupported.into()
}

pub fn listen(settings: &Settings) -> anyhow::Result<TcpListener> {
    let address = settings.server.listen;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(cfg!(unix))?;
    // Otherwise the kernel would hold megabytes for a client that has stopped reading, unseen by `limits.unsent`.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_notsent_lowat(KERNEL_UNSENT_BYTES)?;
    // HTTP cannot cut off a quiet event stream or a download whose reader has stopped, so the kernel is asked to. It waits
    // longer than a socket's own timeout, which has to come first to date the session's end.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_user_timeout(Some(settings.presence.timeout + STALLED_BESIDES))?;
    let listener = socket.bind(address).and_then(|()| socket.listen(LISTEN_BACKLOG));
    Ok(listener.with_context(|| format!("cannot listen on {address} (server.listen)"))?.into_std()?)
}

/// Libraries speak only of trouble, unless a directive names them.
pub fn start_log(log: &settings::Log) -> anyhow::Result<()> {
    let wanted: Targets = log.level.parse()?;
    let level = wanted.default_level().unwrap_or(tracing::Level::INFO.into());
    let filter = Targets::new()
        .with_default(level.min(tracing::Level::WARN.into()))
        .with_target("rollcall", level)
        .with_targets(wanted);
    let layer = fmt::layer().with_writer(stderr).with_ansi(stderr().is_terminal());
    let layer = match log.format {
        LogFormat::Text => layer.boxed(),
        LogFormat::Json => layer.json().boxed(),
    };
    Ok(tracing_subscriber::registry().with(layer.with_filter(filter)).try_init()?)
}

/// Listens from this call on, so that a signal during start-up also leads to a clean stop.
#[cfg(unix)]
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}

//! The same loads on Rollcall and on its peers, one server after the other.

use anyhow::Result;

use super::{cost, latency, roster};
use crate::{crowd::Load, server::Kind};

const ROWS: [&str; 9] = [
    "resident bytes a user",
    "resident MB in all",
    "CPU µs a join",
    "CPU µs a heartbeat",
    "CPU ms for 1,000 who all watch",
    "diff frames for them",
    "MB sent to them",
    "ms from join to seen, median",
    "ms from join to seen, p99",
];

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    load: Load,
}

pub async fn run(Options { load }: Options) -> Result<()> {
    let rollcall = column(Kind::Rollcall, load).await?;
    let ws = column(Kind::Ws, load).await?;
    let bun = column(Kind::Bun, load).await?;
    let socket_io = column(Kind::SocketIo, load).await?;
    println!("{:32}{:>10}{:>10}{:>10}{:>11}{:>12}", "", "Rollcall", "ws", "Bun", "Socket.IO", "against ws");
    for (row, name) in ROWS.iter().enumerate() {
        let (own, ws, bun, io) = (rollcall[row], ws[row], bun[row], socket_io[row]);
        println!("{name:32}{own:10.1}{ws:10.1}{bun:10.1}{io:11.1}{:11.2}x", own / ws);
    }
    Ok(())
}

async fn column(kind: Kind, load: Load) -> Result<[f64; ROWS.len()]> {
    eprintln!("Measuring {kind:?}");
    let (cost, roster) = (cost::measure(kind, load).await?, roster::measure(kind).await?);
    let (roster_ms, diffs) = (roster.cpu.as_millis() as f64, roster.diffs as f64);
    let [median, p99, _] = latency::measure(kind, latency::QUIET).await?;
    let cost::Cost { bytes_a_user, resident_mb, join_us, heartbeat_us, .. } = cost;
    Ok([bytes_a_user, resident_mb, join_us, heartbeat_us, roster_ms, diffs, roster.megabytes, median, p99])
}

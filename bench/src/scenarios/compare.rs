//! The same loads on Rollcall and on its peers, one server after the other.

use anyhow::Result;

use super::{cost, roster};
use crate::{crowd::Load, server::Kind};

const ROWS: [&str; 6] = [
    "resident bytes a user",
    "resident MB in all",
    "CPU µs a join",
    "CPU µs a heartbeat",
    "CPU ms for 1,000 who all watch",
    "diff frames for them",
];

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    load: Load,
}

pub async fn run(Options { load }: Options) -> Result<()> {
    let rollcall = column(Kind::Rollcall, load).await?;
    let ws = column(Kind::Ws, load).await?;
    let socket_io = column(Kind::SocketIo, load).await?;
    println!(
        "{:32}{:>10}{:>10}{:>11}{:>12}{:>19}",
        "", "Rollcall", "ws", "Socket.IO", "against ws", "against Socket.IO"
    );
    for (row, name) in ROWS.iter().enumerate() {
        let (own, ws, io) = (rollcall[row], ws[row], socket_io[row]);
        println!("{name:32}{own:10.0}{ws:10.0}{io:11.0}{:11.2}x{:18.2}x", own / ws, own / io);
    }
    Ok(())
}

async fn column(kind: Kind, load: Load) -> Result<[f64; ROWS.len()]> {
    eprintln!("Measuring {kind:?}");
    let (cost, roster) = (cost::measure(kind, load).await?, roster::measure(kind).await?);
    let (roster_ms, diffs) = (roster.cpu.as_millis() as f64, roster.diffs as f64);
    Ok([cost.bytes_a_user, cost.resident_mb, cost.join_us, cost.heartbeat_us, roster_ms, diffs])
}

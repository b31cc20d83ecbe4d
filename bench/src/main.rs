//! A load generator. Each scenario starts its own servers on loopback, in temporary folders, and prints what it
//! measured. It reads memory and CPU time from /proc, so it runs on Linux only.
//!
//! `cargo build --release --workspace && target/release/rollcall-bench --help`

// `scale` starts a node, whose future nests deeper than the default allows.
#![recursion_limit = "256"]

mod client;
mod crowd;
mod process;
mod scenarios;
mod server;
#[path = "../../tests/it/services/mod.rs"]
mod services;
mod wait;

use clap::Parser;
use scenarios::{
    assignments, busy_day, clickhouse, compare, cost, cursors, faults, flood, import, latency, nodes, reads, redis,
    reports, roster, rounds, scale, shifts, siege, storm, visitors,
};

/// As in the server, which `scale` runs in this process.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Loads Rollcall: the binary beside this one, or the one that ROLLCALL_BIN names.
#[derive(Parser)]
enum Scenario {
    /// Memory a user, CPU a join and a heartbeat, and how soon history is stored
    Cost(cost::Options),
    /// Memory over rounds of everyone leaving and returning
    Rounds(rounds::Options),
    /// CPU for a user's first and 400th status change, and first and 400th period
    BusyDay(busy_day::Options),
    /// Frames and CPU for users who all watch each other
    Roster(roster::Options),
    /// The time from a join until a watcher sees it
    Latency(latency::Options),
    /// Slow handshakes, floods and stalled readers at once, under a memory cap
    Siege(siege::Options),
    /// Everyone loses their socket and reconnects at once
    Storm(storm::Options),
    /// Importing, reporting and exporting a year of hours
    Reports(reports::Options),
    /// Importing and reporting a month of shifts
    Shifts(shifts::Options),
    /// An import, a change of zone and an erasure, and how late other history is meanwhile
    Import(import::Options),
    /// Questions about a few people, with some online and with ten times as many
    Reads(reads::Options),
    /// Assignments at a steady rate, with some agents online and with ten times as many
    Assignments(assignments::Options),
    /// How soon cursors are seen in rooms across two nodes; fails if any is queued for the database
    Cursors(cursors::Options),
    /// Memory and CPU for a crowd of site visitors, or for spaces with nobody in them
    Visitors(visitors::Options),
    /// Staff online through a flood of views and a restart; fails if a period is cut or a view is lost
    Flood(flood::Options),
    /// The year by department, from ClickHouse
    Clickhouse(clickhouse::Options),
    /// More users than a process may have sockets, driven in this process
    Scale(scale::Options),
    /// `cost` and `roster` on Rollcall, ws and Socket.IO, with the ratios
    Compare(compare::Options),
    /// Redis commands and bytes a join. Needs Redis and PostgreSQL installed
    Redis(redis::Options),
    /// Joins a second that 1, 2 and 3 nodes store in a distant PostgreSQL. Needs the same
    Nodes(nodes::Options),
    /// Three nodes under load through crashes and restarts; fails if history is wrong. Needs the same
    Faults(faults::Options),
}

/// Users share one thread, so that the server has the other cores. A scenario may block without holding them up.
#[tokio::main(worker_threads = 1)]
async fn main() -> anyhow::Result<()> {
    let scenario = Scenario::parse();
    rlimit::increase_nofile_limit(u64::MAX)?;
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let run = async {
        match scenario {
            Scenario::Cost(options) => cost::run(options).await,
            Scenario::Rounds(options) => rounds::run(options).await,
            Scenario::BusyDay(options) => busy_day::run(options).await,
            Scenario::Roster(options) => roster::run(options).await,
            Scenario::Latency(options) => latency::run(options).await,
            Scenario::Siege(options) => siege::run(options).await,
            Scenario::Storm(options) => storm::run(options).await,
            Scenario::Reports(options) => reports::run(options).await,
            Scenario::Shifts(options) => shifts::run(options).await,
            Scenario::Import(options) => import::run(options).await,
            Scenario::Visitors(options) => visitors::run(options).await,
            Scenario::Reads(options) => reads::run(options).await,
            Scenario::Assignments(options) => assignments::run(options).await,
            Scenario::Cursors(options) => cursors::run(options).await,
            Scenario::Flood(options) => flood::run(options).await,
            Scenario::Clickhouse(options) => clickhouse::run(options).await,
            Scenario::Scale(options) => scale::run(options).await,
            Scenario::Compare(options) => compare::run(options).await,
            Scenario::Redis(options) => redis::run(options).await,
            Scenario::Nodes(options) => nodes::run(options).await,
            Scenario::Faults(options) => faults::run(options).await,
        }
    };
    // Dropping the scenario stops its servers and removes their folders.
    tokio::select! {
        outcome = run => outcome,
        _ = tokio::signal::ctrl_c() => anyhow::bail!("interrupted"),
    }
}

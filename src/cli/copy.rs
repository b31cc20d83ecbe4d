//! `rollcall copy`: moves an installation to another database.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{output::print, serve::start_log, upkeep::check_exists};
use crate::{
    history::{self, CopyProgress, CopyStage},
    live::Redis,
    settings::{Address, DatabaseUrl, Settings},
};

/// Where there is no terminal to draw a bar on, a line is printed after this many rows.
const ROWS_A_LINE: u64 = 250_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// An empty database: postgres://..., mysql://... or sqlite:FILE
    #[arg(long, value_name = "URL")]
    to: String,
}

pub async fn run(settings: Settings, Arguments { to }: Arguments) -> anyhow::Result<()> {
    start_log(&settings.log)?;
    let to = Address::from(to);
    let target = DatabaseUrl::parse(&to).map_err(|fault| anyhow!("--to {fault}"))?;
    ensure!(target.names_database, "--to must end in the name of a database, or of a file");
    target.ignored.iter().for_each(|option| tracing::warn!("--to has the option {option:?}, which has no effect"));
    check_exists(&settings)?;
    check_nothing_waits(&settings).await?;
    eprintln!("Copying {} to {to}", settings.database_address());
    let style = ProgressStyle::with_template("{spinner} {msg:30} {wide_bar} {human_pos}/{human_len} {elapsed}")?;
    let bar = ProgressBar::new(0).with_style(style).with_message("checking").with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    let rows = history::copy(&settings.database_url()?, &target.for_driver, &Progress(bar)).await?;
    print(format!(
        "Rows copied: {rows}. Both databases were read again, and hold the same.\n\
         Now set database.url to the new one, keep the secrets, and start the server."
    ))
}

/// History that is not in the database would be left behind.
async fn check_nothing_waits(settings: &Settings) -> anyhow::Result<()> {
    let remedy =
        "stop all nodes; if they are stopped, start one, and stop it once rollcall_queue_depth in /metrics is 0";
    for name in ["spool.jsonl", "visitors-spool.jsonl"] {
        let spool = settings.server.data_dir.join(name);
        let is_empty = !spool.metadata().is_ok_and(|file| file.len() > 0);
        ensure!(is_empty, "{} has history that is not in the database yet; {remedy}", spool.display());
    }
    for redis in [settings.redis.clone(), settings.redis.for_visitors()].iter().filter(|it| !it.url.is_empty()) {
        let unknown = "cannot ask Redis whether history waits there; if it is gone for good, leave redis.url out";
        let changes = Redis::new(redis, 0)?.unwritten_changes().await.context(unknown)?;
        ensure!(changes == 0, "Redis has history that is not in the database yet (changes: {changes}); {remedy}");
    }
    Ok(())
}

struct Progress(ProgressBar);

impl CopyProgress for Progress {
    fn begin(&self, stage: CopyStage, table: &str, rows: u64) {
        let (bar, verb) = (&self.0, if stage == CopyStage::Copying { "copying" } else { "comparing" });
        bar.set_message(format!("{verb} {table}"));
        bar.set_length(rows);
        bar.set_position(0);
        if bar.is_hidden() && rows > 0 {
            eprintln!("{verb} {table}: {rows}");
        }
    }

    fn advance(&self, rows: u64) {
        let bar = &self.0;
        bar.inc(rows);
        if bar.is_hidden() && bar.position() % ROWS_A_LINE < rows && bar.position() >= ROWS_A_LINE {
            eprintln!("{}: {} done", bar.message(), bar.position());
        }
    }
}

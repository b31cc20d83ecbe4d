//! `rollcall import`: uploads a CSV or xlsx file of users or sessions to a running server.

use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use futures_util::TryStreamExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use reqwest::{Body, Method, header};
use serde_json::Value;
use tokio_util::io::ReaderStream;

use super::{
    client::{Client, Target},
    output::{cell, print},
};
use crate::{settings::Settings, sheets::DateOrder};

#[derive(clap::Args)]
pub struct Arguments {
    /// What the file holds
    kind: Kind,
    /// A CSV or xlsx file
    file: PathBuf,
    /// Check the file, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// Of a CSV file that is not UTF-8, such as gb18030, shift_jis or windows-1252
    #[arg(long)]
    encoding: Option<String>,
    /// Whether the day or the month comes first in a date such as 03/04/2025
    #[arg(long)]
    date_order: Option<DateOrder>,
    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    /// Columns id, and optionally name, department, position and enabled
    Users,
    /// Columns user, start and end, and optionally device, department and position
    Sessions,
}

pub async fn run(settings: Settings, arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { kind, file: path, dry_run, encoding, date_order, target } = arguments;
    let client = Client::new(settings, target)?;
    client.check_space().await?;
    let file = tokio::fs::File::open(&path).await.with_context(|| format!("cannot read {}", path.display()))?;
    let metadata = file.metadata().await?;
    anyhow::ensure!(!metadata.is_dir(), "{} is a folder; name a CSV or xlsx file", path.display());

    // The progress bar is drawn only on a terminal.
    let style = ProgressStyle::with_template("{spinner} {msg:9} {wide_bar} {bytes}/{total_bytes} {elapsed}")?;
    let bar = ProgressBar::new(metadata.len())
        .with_style(style)
        .with_message("sending")
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    let progress = bar.clone();
    let body = ReaderStream::with_capacity(file, 64 << 10).inspect_ok(move |chunk| {
        progress.inc(chunk.len() as u64);
        if Some(progress.position()) >= progress.length() {
            progress.set_message(if dry_run { "checking" } else { "importing" });
        }
    });
    let mut request = client
        .request(Method::POST, if kind == Kind::Users { "/v1/import/users" } else { "/v1/import/sessions" })
        .query(&[("dry_run", dry_run)])
        .query(&[("date_order", date_order.filter(|_| kind == Kind::Sessions))])
        .body(Body::wrap_stream(body));
    if let Some(encoding) = encoding {
        request = request.header(header::CONTENT_TYPE, format!("text/csv; charset=\"{encoding}\""));
    }
    // A pipe has no length.
    if metadata.is_file() {
        request = request.header(header::CONTENT_LENGTH, metadata.len());
    }
    let answer = client.send(request).await;
    bar.finish_and_clear();

    let answer: Value = answer?.json().await?;
    if let Some(columns) = answer["ignored_columns"].as_array() {
        eprintln!("These columns were not read: {}", columns.iter().map(cell).collect::<Vec<_>>().join(", "));
    }
    let rows = format!("{} row{}", answer["rows"], if answer["rows"] == 1 { "" } else { "s" });
    print(if dry_run { format!("The file is good: {rows}. Nothing was stored.") } else { format!("Imported {rows}.") })
}

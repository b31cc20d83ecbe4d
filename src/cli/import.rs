//! `rollcall import`: uploads a CSV file or a workbook of users, sessions or shifts to a running server.

use std::{convert::Infallible, future::pending, path::PathBuf, time::Duration};

use anyhow::Context;
use futures_util::TryStreamExt;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;
use reqwest::{Body, Method, header};
use serde_json::{Value, json};
use tokio_util::io::ReaderStream;

use super::{
    client::{Client, Target},
    output::{cell, print},
};
use crate::{history::ImportKind, settings::Settings, sheets::DateOrder};

#[derive(clap::Args)]
pub struct Arguments {
    /// What the file holds
    kind: ImportKind,
    /// A CSV, xlsx or xls file
    file: PathBuf,
    /// Check the file and show its effect, but store nothing
    #[arg(long)]
    dry_run: bool,
    /// Of a CSV file that is not UTF-8, such as gb18030, shift_jis or windows-1252
    #[arg(long)]
    encoding: Option<String>,
    /// Whether the day or the month comes first in a date such as 03/04/2025
    #[arg(long)]
    date_order: Option<DateOrder>,
    /// Read a field from this column, as in user=Email. With no header, the field is not read
    #[arg(long, value_name = "FIELD=HEADER", value_parser = column_choice)]
    column: Vec<(String, String)>,
    /// Let a name, or an id in another case, stand for the one user, department or position that it fits
    #[arg(long)]
    match_names: bool,
    /// Refuse the file if it names a user who is not in the directory
    #[arg(long)]
    refuse_unknown: bool,
    #[command(flatten)]
    target: Target,
}

fn column_choice(text: &str) -> Result<(String, String), &'static str> {
    let (field, header) = text.split_once('=').ok_or("write a field, an equals sign and a header, as in user=Email")?;
    Ok((field.trim().into(), header.into()))
}

pub async fn run(settings: Settings, arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { kind, file: path, dry_run, encoding, date_order, column, match_names, refuse_unknown, target } =
        arguments;
    let client = Client::new(settings, target)?;
    client.check_space().await?;
    let file = tokio::fs::File::open(&path).await.with_context(|| format!("cannot read {}", path.display()))?;
    let metadata = file.metadata().await?;
    anyhow::ensure!(!metadata.is_dir(), "{} is a folder; name a CSV or xlsx file", path.display());

    // The progress bar is drawn only on a terminal.
    let style = ProgressStyle::with_template("{spinner} {msg:9} {wide_bar} {percent:>3}% {elapsed}")?;
    let bar = ProgressBar::new(metadata.len())
        .with_style(style)
        .with_message("sending")
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(100));
    let progress = bar.clone();
    let body = ReaderStream::with_capacity(file, 64 << 10).inspect_ok(move |chunk| {
        progress.inc(chunk.len() as u64);
        if Some(progress.position()) >= progress.length() {
            progress.set_message("checking");
        }
    });
    let mut request = client
        .request(Method::POST, &format!("/v1/import/{}", cell(&json!(kind))))
        .query(&[("dry_run", dry_run)])
        .query(&[("date_order", date_order.filter(|_| kind != ImportKind::Users))])
        .query(&[("columns", (!column.is_empty()).then(|| Value::from_iter(column).to_string()))])
        .query(&[("match", match_names.then_some("names")), ("unknown", refuse_unknown.then_some("refuse"))])
        .body(Body::wrap_stream(body));
    if let Some(encoding) = encoding {
        request = request.header(header::CONTENT_TYPE, format!("text/csv; charset=\"{encoding}\""));
    }
    // A pipe has no length.
    if metadata.is_file() {
        request = request.header(header::CONTENT_LENGTH, metadata.len());
    }
    let answer = tokio::select! {
        answer = client.send(request) => answer,
        never = show_progress(&client, &bar) => match never {},
    };
    bar.finish_and_clear();
    print(report(&answer?.json().await?, kind))
}

/// Once the server has stored the file, shows how much of it has been applied.
async fn show_progress(client: &Client, bar: &ProgressBar) -> Infallible {
    let newest = async || {
        let request = client.request(Method::GET, "/v1/imports").query(&[("order", "desc"), ("limit", "1")]);
        let mut list: Value = client.send(request).await.ok()?.json().await.ok()?;
        Some(list["items"][0].take())
    };
    if bar.is_hidden() {
        return pending().await;
    }
    let earlier = newest().await.map(|import| import["id"].clone());
    loop {
        tokio::time::sleep(Duration::from_millis(500)).await;
        if let Some(done) =
            newest().await.filter(|it| earlier.as_ref() != Some(&it["id"])).and_then(|it| it["progress"].as_f64())
        {
            bar.set_message("importing");
            bar.set_position((done * bar.length().unwrap_or_default() as f64) as u64);
        }
    }
}

/// What the import did, or would do.
fn report(answer: &Value, kind: ImportKind) -> String {
    let list = |values: &Value| values.as_array().into_iter().flatten().map(cell).join(", ");
    let rows = |count: &Value| format!("{count} row{}", if *count == 1 { "" } else { "s" });
    let columns = answer["columns"].as_object().into_iter().flatten();
    let mut lines =
        vec![format!("Columns: {}", columns.map(|(field, header)| format!("{field}={}", cell(header))).join(", "))];
    if !answer["ignored_columns"].is_null() {
        lines.push(format!("These columns were not read: {}", list(&answer["ignored_columns"])));
    }
    for things in ["users", "departments", "positions"] {
        let new = &answer[format!("new_{things}")];
        let more = if new["sample"].as_array().map(|sample| sample.len() as u64) < new["count"].as_u64() {
            ", …"
        } else {
            ""
        };
        lines.extend(
            (new["count"] != 0).then(|| format!("New {things} ({}): {}{more}", new["count"], list(&new["sample"]))),
        );
    }
    let warnings = answer["warnings"].as_array().into_iter().flatten();
    lines.extend(warnings.map(|warning| format!("Warning: row {}: {}", warning["row"], cell(&warning["text"]))));
    lines.extend(
        (answer["more_warnings"] != 0).then(|| format!("There are {} more warnings.", answer["more_warnings"])),
    );

    let mut effect = rows(&answer["rows"]);
    let hours = answer["added_seconds"].as_f64().unwrap_or_default() / 3600.0;
    match kind {
        ImportKind::Sessions => effect += &format!(", adding {hours:.2} hours"),
        ImportKind::Shifts => effect += &format!(", changing the scheduled time by {hours:+.2} hours"),
        ImportKind::Users => {}
    }
    if answer["unchanged_rows"] != 0 {
        effect += &format!("; {} changed nothing", rows(&answer["unchanged_rows"]));
    }
    lines.push(match answer["id"].as_str() {
        None => format!("Checked {effect}. Nothing was stored."),
        Some(_) if kind == ImportKind::Users => format!("Imported {effect}."),
        Some(id) => format!("Imported {effect}. To undo it, use the console or DELETE /v1/imports/{id}."),
    });
    lines.join("\n")
}

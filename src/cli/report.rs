//! `rollcall report`: fetches online hours or adherence from a running server, and writes them as a table, CSV, xlsx or JSON.

use std::{
    fs::File,
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use jiff::civil::Date;
use reqwest::Method;
use serde_json::json;

use super::{
    client::{Client, Target},
    report_tables::{daily_table, shifts_table, summary_table},
};
use crate::{history::GroupBy, services::NamedRange, settings::Settings};

#[derive(clap::Args)]
pub struct Arguments {
    /// The first day, such as 2026-03-01 [default: today]
    #[arg(long, value_name = "DATE")]
    from: Option<Date>,
    /// The last day [default: today]
    #[arg(long, value_name = "DATE")]
    to: Option<Date>,
    /// A whole month, such as 2026-03
    #[arg(long, conflicts_with_all = ["from", "to"], value_parser = first_of_month)]
    month: Option<Date>,
    /// In place of dates; weeks start on Monday
    #[arg(long, conflicts_with_all = ["from", "to", "month"])]
    range: Option<NamedRange>,
    /// What a row stands for [default: user]
    #[arg(long, visible_alias = "by")]
    group_by: Option<GroupBy>,
    /// A row for each user and day, instead of totals
    #[arg(long, conflicts_with_all = ["group_by", "include_absent"])]
    daily: bool,
    /// Lateness and adherence: a row for each shift, or with --group-by their sums
    #[arg(long, conflicts_with_all = ["daily", "include_absent"])]
    shifts: bool,
    /// Also list those who have no time
    #[arg(long)]
    include_absent: bool,
    #[arg(long)]
    user: Option<String>,
    /// Only this department and those below it
    #[arg(long)]
    department: Option<String>,
    #[arg(long)]
    position: Option<String>,
    /// [default: by the output's extension, or else table]
    #[arg(long)]
    format: Option<Format>,
    /// In a CSV or xlsx file: times in the space's zone, and decimal hours
    #[arg(long)]
    for_spreadsheet: bool,
    /// Write to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Table,
    Csv,
    Xlsx,
    Json,
}

/// A file's name must not promise another format than it has.
fn format_of(output: Option<&Path>, given: Option<Format>) -> anyhow::Result<Format> {
    let extension = output.and_then(Path::extension).unwrap_or_default().to_string_lossy().to_lowercase();
    let promised = <Format as clap::ValueEnum>::from_str(&extension, true).ok();
    match (given, promised, &*extension) {
        (_, _, "xls" | "xlsm" | "ods" | "pdf") => {
            bail!("a report cannot be written as .{extension}; use .xlsx or .csv")
        }
        (Some(given), Some(promised), _) if given != promised => {
            bail!("--format does not match the file's .{extension}")
        }
        (Some(format), ..) | (_, Some(format), _) => Ok(format),
        (None, None, "" | "txt" | "log") => Ok(Format::Table),
        _ => bail!("the format of .{extension} is not known; use .xlsx, .csv, .json or .txt, or give --format"),
    }
}

fn first_of_month(month: &str) -> Result<Date, &'static str> {
    format!("{month}-01").parse().map_err(|_| "write a month as 2026-03")
}

pub async fn run(settings: Settings, arguments: Arguments) -> anyhow::Result<()> {
    let Arguments {
        from,
        to,
        month,
        range,
        group_by,
        daily,
        shifts,
        include_absent,
        user,
        department,
        position,
        format,
        for_spreadsheet,
        output,
        target,
    } = arguments;
    let format = format_of(output.as_deref(), format)?;
    let to_terminal = output.is_none() && io::stdout().is_terminal();
    ensure!(format != Format::Xlsx || !to_terminal, "a workbook needs a file: add --output hours.xlsx");
    let mut query = json!({
        "from": month.or(from), "to": month.map(Date::last_of_month).or(to), "range": range, "group_by": group_by,
        "include_absent": include_absent.then_some(true), "user": user, "department": department, "position": position,
    });
    query.as_object_mut().into_iter().for_each(|query| query.retain(|_, value| !value.is_null()));
    let report = if shifts {
        "shifts"
    } else if daily {
        "daily"
    } else {
        "summary"
    };
    let (client, path) = (Client::new(settings, target)?, &format!("/v1/reports/{report}"));
    client.check_space().await?;
    for (kind, id) in [("user", &user), ("department", &department), ("position", &position)] {
        client.check_known(kind, id.as_deref()).await?;
    }
    // Open the output only after the server has answered, so that a failed request does not truncate an existing file.
    let open = || -> anyhow::Result<Box<dyn Write>> {
        let Some(file) = &output else { return Ok(Box::new(io::stdout())) };
        Ok(Box::new(File::create(file).with_context(|| format!("cannot write {}", file.display()))?))
    };

    if let Format::Csv | Format::Xlsx = format {
        query["format"] = if format == Format::Csv { "csv" } else { "xlsx" }.into();
        if for_spreadsheet {
            (query["times"], query["durations"]) = ("local".into(), "hours".into());
        }
        let mut response = client.send(client.request(Method::GET, path).query(&query)).await?;
        let mut output = open()?;
        while let Some(chunk) = response.chunk().await? {
            output.write_all(&chunk)?;
        }
        return Ok(output.flush()?);
    }
    let rows = client.items(path, &query).await?;
    let text = match (format, rows.as_slice()) {
        (Format::Json, _) => serde_json::to_string_pretty(&rows)?,
        (_, []) if shifts => "No shift has begun in this range.".into(),
        _ if shifts => shifts_table(&rows, group_by),
        (_, []) => "No time was recorded in this range.".into(),
        _ if daily => daily_table(&rows),
        _ => summary_table(&rows, group_by.unwrap_or_default()),
    };
    Ok(writeln!(open()?, "{text}")?)
}

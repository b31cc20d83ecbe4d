//! Helpers for printing text and tables to standard output.

use std::io::{self, Write};

use comfy_table::{Table, presets};
use serde_json::Value;

/// Prints a line. Unlike `println!`, it returns an error if the pipe is closed, and does not panic.
pub fn print(text: impl std::fmt::Display) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// Formats a JSON value as a table cell. Control characters are replaced, so that text from users cannot inject
/// terminal escape sequences or line breaks.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.replace(char::is_control, "\u{fffd}"),
        other => other.to_string(),
    }
}

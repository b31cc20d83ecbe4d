//! Shows the rows of reports as tables for a terminal.

use serde_json::{Value, json};

use super::output::{cell, table};
use crate::history::GroupBy;

const TIMES: [&str; 5] = ["online_seconds", "active_seconds", "idle_seconds", "excluded_seconds", "corrected_seconds"];

/// Hours, minutes and seconds, padded so that they line up.
fn clock(seconds: f64) -> String {
    let (sign, seconds) = (if seconds.round() < 0.0 { "-" } else { "" }, seconds.abs().round() as i64);
    format!("{:>4}:{:02}:{:02}", format!("{sign}{}", seconds / 3600), seconds / 60 % 60, seconds % 60)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_default()
}

pub fn daily_table(rows: &[Value]) -> String {
    let line = |row: &Value| {
        let [date, user, name, department] = ["date", "user", "name", "department"].map(|field| cell(&row[field]));
        let [online, active, idle, excluded, corrected] = TIMES.map(|field| clock(number(&row[field])));
        [date, user, name, department, online, active, idle, excluded, corrected]
    };
    let header =
        ["date", "user", "name", "department", "    online", "    active", "      idle", "  excluded", " corrected"];
    table(header, rows.iter().map(line))
}

pub fn summary_table(rows: &[Value], group_by: GroupBy) -> String {
    let line = |key: String, name: String, of: &dyn Fn(&str) -> f64| {
        let [online, active, idle, excluded, corrected] = TIMES.map(|field| clock(of(field)));
        let (days, average) = (of("days_online"), of("online_seconds") / of("days_online").max(1.0));
        [key, name, format!("{days:>4}"), online, active, idle, excluded, corrected, clock(average)]
    };
    let lines = rows.iter().map(|row| line(key(row), cell(&row["name"]), &|field| number(&row[field])));
    let total = line("total".into(), String::new(), &|field| rows.iter().map(|row| number(&row[field])).sum());
    let group = cell(&json!(group_by));
    let header =
        [&*group, "name", "days", "    online", "    active", "      idle", "  excluded", " corrected", "     a day"];
    table(header, lines.chain([total]))
}

pub fn shifts_table(rows: &[Value], group_by: Option<GroupBy>) -> String {
    let percent = |ratio: &Value| ratio.as_f64().map_or(String::new(), |ratio| format!("{:>7.1}%", ratio * 100.0));
    let line = |row: &Value| {
        let times = ["scheduled_seconds", "worked_seconds", "late_seconds", "left_early_seconds"];
        let [scheduled, worked, late, early] = times.map(|field| clock(number(&row[field])));
        let (first, second, absent) = match group_by {
            Some(_) => (key(row), cell(&row["name"]), format!("{} of {}", row["absent"], row["shifts"])),
            None => (cell(&row["date"]), cell(&row["user"]), if row["absent"] == true { "yes" } else { "" }.into()),
        };
        [
            first,
            second,
            absent,
            scheduled,
            worked,
            late,
            early,
            percent(&row["adherence"]),
            percent(&row["conformance"]),
        ]
    };
    let (first, second) = group_by.map_or(("date".into(), "user"), |group_by| (cell(&json!(group_by)), "name"));
    let header =
        [&*first, second, "absent", " scheduled", "    worked", "      late", "left early", "adherence", "conformance"];
    table(header, rows.iter().map(line))
}

fn key(row: &Value) -> String {
    if row["key"].is_null() { "(none)".into() } else { cell(&row["key"]) }
}

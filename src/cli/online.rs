//! `rollcall online`: lists the users who are online on a running server.

use super::{
    client::{Client, Target},
    output::{cell, print, table},
};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this department and those below it
    #[arg(long)]
    department: Option<String>,
    /// Print the presences as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub async fn run(settings: Settings, Arguments { department, json, target }: Arguments) -> anyhow::Result<()> {
    let client = Client::new(settings, target)?;
    let users = client.items("/v1/online", &[("department", &department)]).await?;
    if users.is_empty() {
        client.check_space().await?;
        client.check_known("department", department.as_deref()).await?;
    }
    let fields = ["user", "name", "department", "state", "status", "sessions", "since"];
    match users.as_slice() {
        _ if json => print(serde_json::to_string_pretty(&users)?),
        [] => print("Nobody is online."),
        _ => print(table(fields, users.iter().map(|user| fields.map(|field| cell(&user[field]))))),
    }
}

//! `rollcall doctor`: checks a deployment, and says what to change. It changes nothing itself.

mod database;
mod findings;
mod machine;
mod providers;
mod redis;
mod server;

use anyhow::ensure;

use self::findings::Findings;
use super::output::print;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Arguments {
    /// The address that users have, such as https://example.com/presence, so that the proxy is checked too
    #[arg(long)]
    url: Option<String>,
}

pub async fn run(settings: Settings, Arguments { url }: Arguments) -> anyhow::Result<()> {
    let findings = &mut Findings::default();
    database::check(&settings, findings).await;
    redis::check(&settings, findings).await;
    providers::check(&settings, findings).await;
    machine::check_disk(&settings, findings);
    server::check(&settings, url, findings).await;
    ensure!(findings.changes == 0, "things to change: {}", findings.changes);
    print(if findings.notes == 0 { "There is nothing to change." } else { "Nothing must change, but read the notes." })
}

//! The `rollcall` command.

mod backfill;
mod client;
mod copy;
mod demo;
mod doctor;
mod import;
mod online;
mod output;
mod report;
mod report_tables;
mod serve;
mod token;
mod upkeep;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::{CommandFactory, Parser, Subcommand};

use self::output::print;
use crate::{app, settings::Settings};

/// A self-hosted presence engine: who is here now, who was here, and for how long.
#[derive(Parser)]
#[command(name = "rollcall", version)]
struct Arguments {
    /// A TOML file of settings. ROLLCALL_SECTION__KEY variables override it
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Migrate the database and serve (the default)
    Serve,
    /// Serve a made-up company from a temporary folder
    Demo(demo::Arguments),
    /// Print a token for a user
    Token(token::Arguments),
    /// List who is online
    Online(online::Arguments),
    /// Show or export hours
    Report(report::Arguments),
    /// Import users, past sessions or shifts from a CSV or xlsx file
    Import(import::Arguments),
    /// Recompute the totals from spans and check the ledger; exit with 1 on damage, and 2 if it cannot check
    Verify {
        /// Mend the differences, and exit with 0
        #[arg(long)]
        repair: bool,
    },
    /// Try again to write the changes that were set aside; exit with 1 if any is left
    Replay,
    /// Copy the SQLite database to a new file, even while the server runs
    Backup { file: PathBuf },
    /// Copy everything to an empty database of any kind, and compare the two; all nodes must be stopped
    Copy(copy::Arguments),
    /// Check the deployment, and say what to change; exit with 1 if there is anything
    Doctor(doctor::Arguments),
    /// Make the copy in ClickHouse anew, even while the server runs
    Backfill,
    /// Check the settings and print them, with secrets masked
    Config,
    /// Bring the database's schema up to date
    Migrate,
    /// Partition the tables of a PostgreSQL database that release 0.1 created; all nodes must be stopped
    Partition,
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    #[allow(deprecated, reason = "`ring` has no post-quantum key exchange, but it builds with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let is_verify = matches!(arguments.command, Some(Command::Verify { .. }));
    match actix::System::new().block_on(run(arguments)) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has all that it wants.
        Err(error)
            if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("rollcall: {error:#}");
            if is_verify && !upkeep::is_damage(&error) { ExitCode::from(2) } else { ExitCode::FAILURE }
        }
    }
}

async fn run(Arguments { config, command }: Arguments) -> anyhow::Result<()> {
    let environment =
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let settings = Settings::load(config.as_deref(), environment)?;
    match command.unwrap_or(Command::Serve) {
        Command::Serve => serve::run(settings).await,
        Command::Demo(arguments) => demo::run(arguments).await,
        Command::Token(arguments) => token::run(settings, arguments),
        Command::Online(arguments) => online::run(settings, arguments).await,
        Command::Report(arguments) => report::run(settings, arguments).await,
        Command::Import(arguments) => import::run(settings, arguments).await,
        Command::Verify { repair } => upkeep::verify(settings, repair).await,
        Command::Replay => upkeep::replay(settings).await,
        Command::Backup { file } => upkeep::backup(settings, &file).await,
        Command::Copy(arguments) => copy::run(settings, arguments).await,
        Command::Doctor(arguments) => doctor::run(settings, arguments).await,
        Command::Partition => upkeep::partition(settings).await,
        Command::Backfill => backfill::run(settings).await,
        Command::Config => print(toml::to_string(&settings)?.trim_end()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "rollcall", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
        Command::Migrate => {
            serve::start_log(&settings.log)?;
            app::migrate(&settings).await?;
            print("The database is up to date.")
        }
    }
}

//! A child process, and what it costs.

use std::{
    fs,
    process::{Child, Command},
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use crate::wait::until;

/// /proc counts CPU time in these, whatever the kernel's own tick is.
const TICK: Duration = Duration::from_millis(10);

/// Dropping it kills it.
pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        command.spawn().map(Self).with_context(|| format!("cannot run {}", command.get_program().display()))
    }

    /// Sends SIGTERM, and fails unless the process then exits cleanly.
    pub async fn terminate(&mut self) -> Result<()> {
        Command::new("sh").args(["-c", &format!("kill -s TERM {}", self.0.id())]).status()?;
        until("the process exits", async || Ok(self.0.try_wait()?.is_some())).await?;
        let status = self.0.wait()?;
        ensure!(status.success(), "a clean stop ended with {status}");
        Ok(())
    }

    pub fn meter(&self) -> Meter {
        Meter(self.0.id())
    }
}

/// Reads what the process with this id costs.
pub struct Meter(pub u32);

impl Meter {
    /// User and system time of all its threads so far.
    pub fn cpu(&self) -> Result<Duration> {
        let stat = self.read("stat")?;
        let (_, after_name) = stat.rsplit_once(')').context("/proc has no name for the process")?;
        let ticks = after_name.split_whitespace().skip(11).take(2).map(str::parse::<u32>);
        Ok(TICK * ticks.sum::<Result<u32, _>>()?)
    }

    pub fn resident_bytes(&self) -> Result<f64> {
        self.status_bytes("VmRSS:")
    }

    pub fn peak_resident_bytes(&self) -> Result<f64> {
        self.status_bytes("VmHWM:")
    }

    /// To storage, so far.
    pub fn written_bytes(&self) -> Result<f64> {
        let io = self.read("io")?;
        Ok(io.lines().find_map(|line| line.strip_prefix("write_bytes: ")).context("/proc has no writes")?.parse()?)
    }

    /// Starts the peak again from what is resident now.
    pub fn reset_peak(&self) -> Result<()> {
        Ok(fs::write(format!("/proc/{}/clear_refs", self.0), "5")?)
    }

    fn status_bytes(&self, field: &str) -> Result<f64> {
        let status = self.read("status")?;
        let kib = status.lines().find_map(|line| line.strip_prefix(field)?.strip_suffix("kB"));
        Ok(kib.context("the process has exited")?.trim().parse::<f64>()? * 1024.0)
    }

    fn read(&self, file: &str) -> Result<String> {
        Ok(fs::read_to_string(format!("/proc/{}/{file}", self.0))?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

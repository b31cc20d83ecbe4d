//! Real Redis, databases and proxies on free loopback ports. The store's contract tests use these too.
//!
//! A test whose server is not installed says so and passes, unless `CI` is set: then it fails.

#![allow(dead_code, reason = "each of the two test binaries uses a part")]

pub mod certificates;
pub mod clickhouse;
pub mod database;
pub mod delay;
pub mod mail;
pub mod nginx;
pub mod pooler;
pub mod redis;

use std::{
    fs::File,
    io::Write,
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::atomic::{AtomicU16, Ordering},
    time::{Duration, Instant},
};

use tempfile::TempDir;

/// Where a program is, if it is installed.
pub fn installed(program: &str) -> Option<PathBuf> {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = versions.map(|version| version.path().join("bin")).chain(std::env::split_paths(&path));
    let found = folders.chain(["/usr/sbin".into()]).map(|folder| folder.join(program)).find(|file| file.is_file());
    found.or_else(|| left_out(program))
}

/// Python, if it has this module.
pub fn python(module: &str) -> Option<Command> {
    let program = installed("python3")?;
    let import = Command::new(&program).args(["-c", &format!("import {module}")]).output().unwrap();
    import.status.success().then(|| Command::new(program)).or_else(|| left_out(&format!("Python's {module}")))
}

/// The packages that `npm ci` has installed in a folder of the repository, if it has been run there.
pub fn node_modules(folder: &str) -> Option<PathBuf> {
    let packages = in_repository(folder).join("node_modules");
    packages.is_dir().then_some(packages).or_else(|| left_out(&format!("{folder}/node_modules")))
}

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn left_out<T>(missing: &str) -> Option<T> {
    assert!(std::env::var_os("CI").is_none(), "{missing} is not installed");
    // Unlike `eprintln!`, this is not captured.
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    _ = writeln!(std::io::stderr(), "left out, because {missing} is not installed: {test}");
    None
}

/// Below the range that the kernel hands out by itself, so the port stays free while its server is stopped.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let first = (std::process::id() % 100) as u16 * 200;
    let mut ports = std::iter::repeat_with(|| 10_000 + (first + NEXT.fetch_add(1, Ordering::Relaxed)) % 20_000);
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

pub fn wait_for(what: &str, mut probe: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !probe() {
        assert!(Instant::now() < deadline, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [printed, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {printed}{errors}");
    String::from_utf8(output.stdout).unwrap()
}

/// A server with a port and a folder. It ends when this is dropped, or when the tests' process ends in any way.
pub struct Service {
    pub port: u16,
    pub folder: TempDir,
    /// The server, and a shell that signals it when its input closes.
    running: Option<(Child, Child)>,
}

impl Service {
    pub fn new() -> Self {
        Self { port: free_port(), folder: TempDir::new().unwrap(), running: None }
    }

    pub fn start(&mut self, command: &mut Command, stop_signal: &str) {
        let log = File::options().create(true).append(true).open(self.folder.path().join("log")).unwrap();
        command.current_dir(&self.folder).stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        let server = command.spawn().unwrap();
        // An orderly stop sends a line first; otherwise nobody else is left to remove the folder.
        let script = format!(
            r#"read orderly; kill -s {stop_signal} {}; [ -n "$orderly" ] || {{ sleep 1; rm -rf "$0"; }}"#,
            server.id()
        );
        let mut guard = Command::new("sh");
        guard
            .args(["-c", &script])
            .arg(self.folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let (server, _) = self.running.insert((server, guard.spawn().unwrap()));
        wait_for("the service listens", || {
            let log = || std::fs::read_to_string(self.folder.path().join("log")).unwrap_or_default();
            assert!(server.try_wait().unwrap().is_none(), "{command:?} exited: {}", log());
            TcpStream::connect(("127.0.0.1", self.port)).is_ok()
        });
    }

    pub fn stop(&mut self) {
        if let Some((mut server, mut guard)) = self.running.take() {
            _ = guard.stdin.take().map(|mut input| writeln!(input, "orderly"));
            _ = guard.wait();
            _ = server.wait();
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.stop();
    }
}

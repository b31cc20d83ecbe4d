use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::File,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, ExitStatus, Output, Stdio},
};

use reqwest::{Method, RequestBuilder, header::HeaderMap};
use tempfile::TempDir;

use super::{API_KEY, EVER, SECRET, Socket, Value, json, merged, token, until_some};
use crate::services;

/// Short enough for a test to wait for, and long enough for a busy machine. Tests of a timing set their own.
const USUAL: [(&str, &str); 7] = [
    ("server.listen", "127.0.0.1:0"),
    ("server.workers", "2"),
    ("auth.token_secret", SECRET),
    ("auth.api_key", API_KEY),
    ("presence.heartbeat", "500ms"),
    ("presence.timeout", "20s"),
    ("presence.grace", "1500ms"),
];

/// A server process with a folder of its own. Dropping it kills it.
pub struct Server {
    /// By dotted key. A change takes effect at the next `launch`.
    pub settings: BTreeMap<String, String>,
    /// Variables that are not settings.
    pub environment: BTreeMap<String, OsString>,
    /// The hard limit on open files, if it is not the tests' own.
    pub open_files: Option<u32>,
    /// `host:port`, which a restart changes.
    pub address: String,
    child: Option<Child>,
    folder: TempDir,
    http: reqwest::Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// Null unless the body is JSON.
    pub json: Value,
    pub bytes: Vec<u8>,
}

impl Server {
    pub async fn start(settings: &[(&str, &str)]) -> Self {
        let mut server = Self::new(settings);
        server.launch().await;
        server
    }

    /// Not running yet. A `rollcall.toml` in its folder is passed as `--config`.
    pub fn new(settings: &[(&str, &str)]) -> Self {
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let chosen = services::database::chosen();
        let database = chosen.as_deref().map(|url| ("database.url", url));
        Self {
            settings: USUAL
                .iter()
                .chain(&database)
                .chain(settings)
                .map(|(key, value)| (key.to_string(), value.to_string()))
                .collect(),
            environment: BTreeMap::new(),
            open_files: None,
            address: String::new(),
            child: None,
            folder: TempDir::new().unwrap(),
            http: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
        }
    }

    pub async fn launch(&mut self) {
        self.spawn().await;
        self.until_ready().await;
    }

    /// Returns once the server listens, whether or not it is ready.
    pub async fn spawn(&mut self) {
        let log = File::options().create(true).append(true).open(self.folder().join("log")).unwrap();
        let mut child = self.command().arg("serve").stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        self.child = Some(child);
        let banner = tokio::task::spawn_blocking(|| stdout.lines().next()).await.unwrap();
        let banner = banner.unwrap_or_else(|| panic!("the server exited: {}", self.log())).unwrap();
        self.address = banner.split('/').nth(2).unwrap().to_owned();
    }

    /// The binary, in this server's folder and with its settings.
    pub fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rollcall"));
        if let Some(limit) = self.open_files {
            command = Command::new("sh");
            command.args(["-c", &format!(r#"ulimit -n {limit}; exec "$0" "$@""#), env!("CARGO_BIN_EXE_rollcall")]);
        }
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("ROLLCALL_")) {
            command.env_remove(name);
        }
        for (key, value) in &self.settings {
            command.env(format!("ROLLCALL_{}", key.replace('.', "__").to_uppercase()), value);
        }
        if self.folder().join("rollcall.toml").exists() {
            command.args(["--config", "rollcall.toml"]);
        }
        command.envs(&self.environment).current_dir(self.folder());
        command
    }

    /// Runs a command to its end, beside the server.
    pub async fn run(&self, arguments: &[&str]) -> Output {
        let mut command = self.command();
        if self.child.is_some() {
            command.env("ROLLCALL_SERVER__LISTEN", &self.address);
        }
        command.args(arguments);
        tokio::process::Command::from(command).output().await.unwrap()
    }

    /// What a command prints, if it succeeds.
    pub async fn printed(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments).await;
        assert!(output.status.success(), "{arguments:?}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// What a command says, if it fails.
    pub async fn complaint(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments).await;
        assert!(!output.status.success() && output.stdout.is_empty(), "{arguments:?}: {output:?}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// Sends a signal such as `STOP` or `CONT`.
    pub fn signal(&self, name: &str) {
        let id = self.child.as_ref().unwrap().id();
        assert!(Command::new("sh").args(["-c", &format!("kill -s {name} {id}")]).status().unwrap().success());
    }

    /// Ends the process with `TERM` or `KILL`.
    pub async fn stop(&mut self, signal: &str) -> ExitStatus {
        self.signal(signal);
        let status = until_some("the server exits", async || self.child.as_mut()?.try_wait().unwrap()).await;
        self.child = None;
        status
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder().join("log")).unwrap_or_default()
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.http.request(Method::from_bytes(method.as_bytes()).unwrap(), format!("http://{}{path}", self.address))
    }

    pub async fn call(&self, method: &str, path: &str, credential: Option<&str>, body: Option<Value>) -> Answer {
        let request = credential.into_iter().fold(self.request(method, path), RequestBuilder::bearer_auth);
        Answer::to(body.iter().fold(request, RequestBuilder::json)).await
    }

    /// Calls with the API key, and demands success.
    pub async fn ok(&self, method: &str, path: &str, body: Option<Value>) -> Value {
        let answer = self.call(method, path, Some(API_KEY), body).await;
        assert!(answer.status < 300, "{method} {path}: {} {}", answer.status, answer.json);
        answer.json
    }

    pub async fn get(&self, path: &str) -> Value {
        self.ok("GET", path, None).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Value {
        self.ok("PUT", path, Some(body)).await
    }

    /// Every item of a list, over all its pages.
    pub async fn items(&self, path: &str) -> Vec<Value> {
        let (mut items, mut page) = (Vec::new(), self.get(path).await);
        loop {
            let more = page["items"].as_array().unwrap();
            items.extend(more.iter().cloned());
            let Some(next) = page["next"].as_str().filter(|_| !more.is_empty()) else { return items };
            page = self.get(&format!("{path}{}after={next}", if path.contains('?') { '&' } else { '?' })).await;
        }
    }

    /// A new key's id, and the key.
    pub async fn make_key(&self, scopes: Value) -> (String, String) {
        let made = self.ok("POST", "/v1/keys", Some(json!({"name": "An integration", "scopes": scopes}))).await;
        ["id", "key"].map(|field| made[field].as_str().unwrap().to_owned()).into()
    }

    pub async fn presence(&self, user: &str) -> Value {
        self.get(&format!("/v1/users/{user}/presence")).await
    }

    /// A user's `periods`, `sessions` or `spans`, of all time.
    pub async fn history(&self, list: &str, user: &str) -> Vec<Value> {
        self.items(&format!("/v1/{list}?user={user}&{EVER}")).await
    }

    /// A user's periods, once there are some and all have ended.
    pub async fn ended(&self, user: &str) -> Vec<Value> {
        let all_ended =
            |periods: &Vec<Value>| !periods.is_empty() && periods.iter().all(|period| period["ended_at"].is_string());
        until_some("the periods end", async || Some(self.history("periods", user).await).filter(all_ended)).await
    }

    pub async fn connect(&self, user: &str) -> Socket {
        self.hello(&token(user, json!({})), json!({})).await
    }

    /// A socket that has said `hello`, with these fields besides, and been welcomed.
    pub async fn hello(&self, token: &str, fields: Value) -> Socket {
        let mut socket = Socket::open(self).await;
        socket.send(merged(json!({"type": "hello", "token": token}), fields));
        socket.welcome = socket.expect("welcome").await;
        socket
    }

    /// The code that a socket is closed with after this first frame.
    pub async fn refusal(&self, first: Value) -> Value {
        let mut socket = Socket::open(self).await;
        socket.send(first);
        socket.next().await["code"].clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            _ = child.kill();
            _ = child.wait();
        }
        if std::thread::panicking() {
            eprintln!("The log of {}:\n{}", self.address, self.log());
        }
    }
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let bytes = response.bytes().await.unwrap().to_vec();
        Self { status, headers, json: serde_json::from_slice(&bytes).unwrap_or_default(), bytes }
    }
}

use std::{path::PathBuf, process::Command};

use super::{Service, certificates::Certificates, free_port, installed, wait_for};

/// One `redis-server` that keeps nothing on disk, so it restarts empty.
pub struct Redis {
    pub service: Service,
    program: PathBuf,
    arguments: Vec<String>,
    /// What `redis-cli` needs to reach it.
    client_arguments: Vec<String>,
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

/// How a server is reached. By default that is without TLS or a password.
#[derive(Default)]
pub struct Access {
    server: String,
    client: String,
    password: Option<&'static str>,
}

impl Access {
    pub fn with_tls(certificates: &Certificates, password: &'static str) -> Self {
        let [cert, key, ca] = ["cert.pem", "key.pem", "ca.pem"].map(|name| certificates.file(name));
        let server = format!(
            "--port 0 --tls-port PORT --tls-cert-file {cert} --tls-key-file {key} --tls-ca-cert-file {ca} \
             --tls-auth-clients no --tls-replication yes --tls-cluster yes --requirepass {password} --masterauth {password}"
        );
        Self { server, client: format!("--tls --insecure -a {password}"), password: Some(password) }
    }
}

impl Redis {
    pub fn start() -> Option<Self> {
        Self::with("", "")
    }

    fn with(arguments: &str, client_arguments: &str) -> Option<Self> {
        let mut redis = Self::stopped(arguments, client_arguments)?;
        redis.launch();
        Some(redis)
    }

    fn stopped(arguments: &str, client_arguments: &str) -> Option<Self> {
        let (program, service) = (installed("redis-server")?, Service::new());
        let arguments = words(&arguments.replace("PORT", &service.port.to_string()));
        Some(Self { service, program, arguments, client_arguments: words(client_arguments) })
    }

    pub fn with_access(access: &Access) -> Option<Self> {
        Self::with(&access.server, &access.client)
    }

    pub fn launch(&mut self) {
        let (port, file) = (self.service.port, self.service.folder.path().join("redis.conf"));
        if !file.exists() {
            std::fs::write(&file, format!("bind 127.0.0.1\nport {port}\nsave \"\"\nrepl-diskless-sync-delay 0\n"))
                .unwrap();
        }
        self.service.start(Command::new(&self.program).arg(file).args(&self.arguments), "KILL");
        wait_for("Redis answers", || self.command("ping") == "PONG");
    }

    pub fn command(&self, command: &str) -> String {
        self.send(&Vec::from_iter(command.split_whitespace()))
    }

    /// For a command whose arguments may hold spaces.
    pub fn send(&self, command: &[&str]) -> String {
        let mut client = Command::new(self.program.with_file_name("redis-cli"));
        client.args(["-p", &self.service.port.to_string()]).args(&self.client_arguments).args(command);
        String::from_utf8_lossy(&client.output().unwrap().stdout).trim().to_owned()
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.service.port)
    }
}

/// A master, its replica and one sentinel.
pub struct Sentinel {
    pub master: Redis,
    pub replica: Redis,
    pub sentinel: Redis,
}

impl Sentinel {
    pub fn start() -> Option<Self> {
        Self::with_access(&Access::default(), &Access::default())
    }

    pub fn with_access(to_master: &Access, to_sentinel: &Access) -> Option<Self> {
        let master = Redis::with_access(to_master)?;
        let port = master.service.port;
        let replica = Redis::with(&format!("--replicaof 127.0.0.1 {port} {}", to_master.server), &to_master.client)?;
        wait_for("the replica is in step", || replica.command("info replication").contains("master_link_status:up"));
        let mut sentinel = Redis::stopped(&format!("--sentinel {}", to_sentinel.server), &to_sentinel.client)?;
        let password = to_master.password.map(|it| format!("sentinel auth-pass main {it}\n")).unwrap_or_default();
        let settings = format!(
            "bind 127.0.0.1\nport {}\nsentinel monitor main 127.0.0.1 {port} 1\n\
             sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 2000\n{password}",
            sentinel.service.port,
        );
        std::fs::write(sentinel.service.folder.path().join("redis.conf"), settings).unwrap();
        sentinel.launch();
        wait_for("the sentinel knows the replica", || {
            sentinel.command("sentinel replicas main").contains("master-link-status\nok")
        });
        Some(Self { master, replica, sentinel })
    }

    /// Kills the master, which refuses every dial until the replica has taken over.
    pub fn fail_over(&mut self) {
        self.master.service.stop();
        let port = self.replica.service.port.to_string();
        wait_for("the replica is master", || {
            self.sentinel.command("sentinel get-master-addr-by-name main").ends_with(&port)
        });
    }
}

/// Three masters.
pub fn cluster() -> Option<Vec<Redis>> {
    cluster_with_access(&Access::default())
}

pub fn cluster_with_access(Access { server, client, .. }: &Access) -> Option<Vec<Redis>> {
    let bus_ports = [(); 3].map(|()| free_port());
    let start = |bus_port| Redis::with(&format!("--cluster-enabled yes --cluster-port {bus_port} {server}"), client);
    let masters: Vec<Redis> = bus_ports.into_iter().map(start).collect::<Option<_>>()?;
    for (master, slots) in masters.iter().zip(["0 5460", "5461 10922", "10923 16383"]) {
        assert_eq!(master.command(&format!("cluster addslotsrange {slots}")), "OK");
        master.command(&format!("cluster meet 127.0.0.1 {} {}", masters[0].service.port, bus_ports[0]));
    }
    wait_for("the cluster is whole", || {
        masters.iter().all(|master| master.command("cluster info").contains("cluster_state:ok"))
    });
    Some(masters)
}

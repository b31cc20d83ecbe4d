use std::{path::PathBuf, process::Command};

use super::{Service, free_port, installed, output, wait_for};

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

    /// With the password `secret`, and a certificate signed by `ca.pem` in its folder.
    pub fn with_tls() -> Option<Self> {
        let openssl = installed("openssl")?;
        let tls = "--port 0 --tls-port PORT --tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no";
        let mut redis = Self::stopped(&format!("{tls} --requirepass secret"), "--tls --insecure -a secret")?;
        for certificate in [
            "-subj /CN=authority -keyout ca-key.pem -out ca.pem",
            "-subj /CN=localhost -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca-key.pem \
             -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1",
        ] {
            let request = words(&format!("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 {certificate}"));
            output(Command::new(&openssl).args(request).current_dir(&redis.service.folder));
        }
        redis.launch();
        Some(redis)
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
        let master = Redis::start()?;
        let port = master.service.port;
        let replica = Redis::with(&format!("--replicaof 127.0.0.1 {port}"), "")?;
        wait_for("the replica is in step", || replica.command("info replication").contains("master_link_status:up"));
        let mut sentinel = Redis::stopped("--sentinel", "")?;
        let settings = format!(
            "bind 127.0.0.1\nport {}\nsentinel monitor main 127.0.0.1 {port} 1\n\
             sentinel down-after-milliseconds main 1000\nsentinel failover-timeout main 2000\n",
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
    let bus_ports = [(); 3].map(|()| free_port());
    let start = |bus_port| Redis::with(&format!("--cluster-enabled yes --cluster-port {bus_port}"), "");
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

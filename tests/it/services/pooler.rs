use std::{
    os::unix::{fs::MetadataExt, process::CommandExt},
    process::Command,
};

use super::{Service, installed};

/// PgBouncer in front of all of a PostgreSQL server's databases.
pub struct Pooler {
    service: Service,
    server_port: u16,
}

impl Pooler {
    /// All but `settings` are PgBouncer's defaults.
    pub fn start(postgres: &Service, settings: &str) -> Option<Self> {
        let (mut command, mut service) = (Command::new(installed("pgbouncer")?), Service::new());
        let (folder, port, server_port) = (service.folder.path(), service.port, postgres.port);
        let file = format!(
            "[databases]\n* = host=127.0.0.1 port={server_port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_type = trust\nauth_file = users\n{settings}\n"
        );
        std::fs::write(folder.join("pgbouncer.ini"), file).unwrap();
        std::fs::write(folder.join("users"), "\"postgres\" \"\"\n").unwrap();
        // Like PostgreSQL, it refuses to run as root.
        let owner = postgres.folder.path().metadata().unwrap().uid();
        std::os::unix::fs::chown(folder, Some(owner), None).unwrap();
        service.start(command.arg("pgbouncer.ini").uid(owner), "KILL");
        Some(Self { service, server_port })
    }

    /// The way to the same database through the pooler.
    pub fn url(&self, direct: &str) -> String {
        direct.replace(&format!(":{}/", self.server_port), &format!(":{}/", self.service.port))
    }
}

use std::{
    os::unix::{fs::MetadataExt, process::CommandExt},
    process::Command,
    sync::{
        LazyLock,
        atomic::{AtomicUsize, Ordering},
    },
};

use super::{Service, installed, output, pooler::Pooler, wait_for};

/// A PostgreSQL, MariaDB or MySQL server.
pub struct Database {
    pub service: Service,
    server: Command,
    /// A client's command line, up to the statement.
    client: Vec<String>,
    url: String,
    databases: AtomicUsize,
}

static SHARED: LazyLock<Option<(Database, Option<Pooler>)>> = LazyLock::new(|| {
    Some(match std::env::var("ROLLCALL_TEST_DATABASE").ok()?.as_str() {
        "postgres" => (Database::postgres().unwrap(), None),
        "pgbouncer" => {
            let postgres = Database::postgres().unwrap();
            let pooler = Pooler::start(&postgres.service, "pool_mode = transaction\nserver_idle_timeout = 5").unwrap();
            (postgres, Some(pooler))
        }
        "mysql" => (Database::mariadb().unwrap(), None),
        "mysqld" => (Database::mysql().unwrap(), None),
        other => panic!("ROLLCALL_TEST_DATABASE is {other}, not postgres, pgbouncer, mysql or mysqld"),
    })
});

/// With `ROLLCALL_TEST_DATABASE` set, the URL of an empty database on one shared server: `postgres`, `pgbouncer` for that
/// behind a pooler in transaction mode, `mysql` for MariaDB, or `mysqld` for the MySQL that is first on `PATH`.
pub fn chosen() -> Option<String> {
    let (database, pooler) = SHARED.as_ref()?;
    Some(pooler.iter().fold(database.fresh_url(), |url, pooler| pooler.url(&url)))
}

/// For a test's own connection, which is not made for a pooler.
pub fn without_pooler(url: &str) -> String {
    match (&*SHARED, url.rsplit_once('/')) {
        (Some((database, Some(pooler))), Some((_, name))) if pooler.url(&format!("{}/{name}", database.url)) == url => {
            format!("{}/{name}", database.url)
        }
        _ => url.into(),
    }
}

impl Database {
    pub fn postgres() -> Option<Self> {
        let (initdb, service) = (installed("initdb")?, Service::new());
        let (folder, port) = (service.folder.path(), service.port);
        // PostgreSQL refuses to run as root.
        let root = folder.metadata().unwrap().uid() == 0;
        let owner = root.then(|| output(Command::new("id").args(["-u", "postgres"])).trim().parse().unwrap());
        std::os::unix::fs::chown(folder, owner, None).unwrap();
        let tool = |name, arguments: &str| {
            let mut command = Command::new(initdb.with_file_name(name));
            command.args(arguments.split(' ')).current_dir(folder);
            owner.into_iter().for_each(|owner| _ = command.uid(owner));
            command
        };
        output(&mut tool("initdb", "-D db -U postgres -A trust -E UTF8 --no-sync"));
        let server = tool("postgres", &format!("-F -D db -h 127.0.0.1 -p {port} -N 400 -c unix_socket_directories="));
        let client = format!("{} -X -h 127.0.0.1 -p {port} -U postgres -c", initdb.with_file_name("psql").display());
        Some(Self::launched(service, server, &client, format!("postgres://postgres@127.0.0.1:{port}")))
    }

    pub fn mariadb() -> Option<Self> {
        let (mut server, service) = (Command::new(installed("mariadbd")?), Service::new());
        let (data, port) = (service.folder.path().join("db"), service.port);
        // With no grant tables to read, an empty folder is all that it needs.
        std::fs::create_dir(&data).unwrap();
        let options = format!(
            "--no-defaults --user=root --bind-address=127.0.0.1 --port={port} --socket=socket --skip-grant-tables \
             --max-connections=400 --innodb-flush-log-at-trx-commit=0 --innodb-file-per-table=0 --innodb-log-file-size=16M"
        );
        server.args(options.split_whitespace()).arg(format!("--datadir={}", data.display()));
        let client = format!("{} --no-defaults -h 127.0.0.1 -P {port} -u root -e", installed("mariadb")?.display());
        Some(Self::launched(service, server, &client, format!("mysql://root@127.0.0.1:{port}")))
    }

    pub fn mysql() -> Option<Self> {
        let (program, service) = (installed("mysqld")?, Service::new());
        let (data, port) = (service.folder.path().join("db"), service.port);
        let mysqld = |options: &str| {
            let mut command = Command::new(&program);
            command
                .args(["--no-defaults", "--user=root", &format!("--datadir={}", data.display())])
                .args(options.split_whitespace());
            command
        };
        output(&mut mysqld("--initialize-insecure"));
        let server = mysqld(&format!(
            "--bind-address=127.0.0.1 --port={port} --socket=socket --mysqlx=OFF --max-connections=400 --skip-log-bin \
             --innodb-flush-log-at-trx-commit=0 --innodb-file-per-table=0"
        ));
        let client =
            format!("{} --no-defaults -h 127.0.0.1 -P {port} -u root -e", program.with_file_name("mysql").display());
        Some(Self::launched(service, server, &client, format!("mysql://root@127.0.0.1:{port}")))
    }

    /// Restarts it with further options.
    pub fn restart_with(&mut self, options: &str) {
        self.service.stop();
        self.server.args(options.split_whitespace());
        self.launch();
    }

    fn launched(service: Service, server: Command, client: &str, url: String) -> Self {
        let client = client.split(' ').map(String::from).collect();
        let mut database = Self { service, server, client, url, databases: AtomicUsize::new(0) };
        database.launch();
        database
    }

    /// Starts it again after `service.stop()`, with its data.
    pub fn launch(&mut self) {
        // PostgreSQL takes it as a crash, and MariaDB as an orderly stop, which its new files need.
        self.service.start(&mut self.server, "QUIT");
        wait_for("the database answers", || self.statement("SELECT 1").output().unwrap().status.success());
    }

    fn statement(&self, sql: &str) -> Command {
        let mut client = Command::new(&self.client[0]);
        client.args(&self.client[1..]).arg(sql);
        client
    }

    /// Creates an empty database.
    pub fn fresh_url(&self) -> String {
        self.fresh_url_with("")
    }

    /// `options` are those of `CREATE DATABASE`.
    pub fn fresh_url_with(&self, options: &str) -> String {
        let name = format!("rollcall{}", self.databases.fetch_add(1, Ordering::Relaxed));
        output(&mut self.statement(&format!("CREATE DATABASE {name} {options}")));
        format!("{}/{name}", self.url)
    }
}

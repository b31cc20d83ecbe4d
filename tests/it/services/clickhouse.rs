use std::process::Command;

use super::{Service, installed, python};

/// A ClickHouse server's HTTP interface, with the user `rollcall` and the password `secret`.
pub struct ClickHouse {
    pub service: Service,
    server: Command,
}

const SETTINGS: &str = "<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host><http_port>PORT</http_port>
  <path>./</path><mark_cache_size>5368709120</mark_cache_size><users_config>settings.xml</users_config>
  <profiles><default/></profiles><quotas><default/></quotas>
  <users><rollcall>
    <password>secret</password><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota>
  </rollcall></users>
</yandex>";

/// chdb is today's ClickHouse engine as a library. This puts just enough HTTP before it.
const CHDB: &str = "
import http.server, sys, urllib.parse, chdb.session
session = chdb.session.Session('data')
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        statement = self.rfile.read(int(self.headers['Content-Length'])).decode()
        try:
            for name, value in urllib.parse.parse_qsl(urllib.parse.urlsplit(self.path).query):
                if name != 'wait_end_of_query':
                    session.query(f'SET {name} = {value}')
            status, body = 200, session.query(statement, 'JSONEachRow').bytes()
        except Exception as error:
            status, body = 500, str(error).encode()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)
http.server.HTTPServer(('127.0.0.1', int(sys.argv[1])), Handler).serve_forever()";

impl ClickHouse {
    pub fn server() -> Option<Self> {
        let (mut server, service) = (Command::new(installed("clickhouse-server")?), Service::new());
        let file = service.folder.path().join("settings.xml");
        std::fs::write(&file, SETTINGS.replace("PORT", &service.port.to_string())).unwrap();
        server.arg("--config-file").arg(file);
        Some(Self { service, server }.launched())
    }

    pub fn chdb() -> Option<Self> {
        let (mut server, service) = (python("chdb")?, Service::new());
        server.args(["-c", CHDB, &service.port.to_string()]);
        Some(Self { service, server }.launched())
    }

    /// Also starts it again after `service.stop()`, with its data.
    pub fn launched(mut self) -> Self {
        self.service.start(&mut self.server, "KILL");
        self
    }

    pub fn url(&self) -> String {
        format!("http://rollcall:secret@127.0.0.1:{}/", self.service.port)
    }
}

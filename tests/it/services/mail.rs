use serde_json::Value;

use super::{Service, certificates::Certificates, python};

/// aiosmtpd. It writes each message as a line of JSON, and refuses a recipient while a file has their name.
const SERVER: &str = r#"
import email, email.policy, json, os, signal, ssl, sys
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

class Handler:
    async def handle_RCPT(self, server, session, envelope, address, options):
        if os.path.exists(address):
            return "450 mailbox busy"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content, policy=email.policy.default)
        file = next(message.iter_attachments())
        seen = {name.lower(): str(value) for name, value in message.items()}
        seen.update(recipients=envelope.rcpt_tos, file=file.get_filename(), signed_in=bool(session.authenticated))
        seen.update(content=file.get_payload(decode=True).decode(errors="replace"))
        with open("messages", "a") as log:
            print(json.dumps(seen), file=log)
        return "250 OK"

port, *keys = sys.argv[1:]
tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH) if keys else None
if tls:
    tls.load_cert_chain(*keys)
check = lambda server, session, envelope, mechanism, data: AuthResult(success=data.password == b"p@ss/word", handled=False)
Controller(Handler(), "127.0.0.1", int(port), ssl_context=tls, authenticator=check, auth_require_tls=False).start()
signal.pause()
"#;

pub struct MailServer(pub Service);

impl MailServer {
    /// With `certificates`, it speaks TLS from the first byte.
    pub fn start(certificates: Option<&Certificates>) -> Option<Self> {
        let (mut command, mut service) = (python("aiosmtpd")?, Service::new());
        let keys = certificates.iter().flat_map(|it| [it.file("cert.pem"), it.file("key.pem")]);
        service.start(command.args(["-c", SERVER, &service.port.to_string()]).args(keys), "KILL");
        Some(Self(service))
    }

    pub fn url(&self, scheme: &str) -> String {
        format!("{scheme}://rollcall:p%40ss%2Fword@127.0.0.1:{}", self.0.port)
    }

    pub fn set_refused(&self, address: &str, is_refused: bool) {
        let file = self.0.folder.path().join(address);
        if is_refused { std::fs::write(file, "") } else { std::fs::remove_file(file) }.unwrap();
    }

    pub fn messages(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.0.folder.path().join("messages")).unwrap_or_default();
        log.lines().map_while(|line| line.parse().ok()).collect()
    }
}

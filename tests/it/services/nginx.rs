use std::process::Command;

use super::{Service, installed};

/// The example in the manual.
pub fn manuals_example() -> &'static str {
    let (_, rest) = include_str!("../../../docs/operations.md").split_once("```nginx\n").unwrap();
    rest.split_once("```").unwrap().0
}

/// Runs nginx with `example`, which is the inside of an `http` block, and has the addresses of `nodes` put in.
pub fn start(example: &str, nodes: [&str; 2]) -> Option<Service> {
    let (mut command, mut service) = (Command::new(installed("nginx")?), Service::new());
    let example = example
        .replace("10.0.0.11:7655", nodes[0])
        .replace("10.0.0.12:7655", nodes[1])
        .replace("\nserver {", &format!("\nserver {{ listen 127.0.0.1:{};", service.port));
    assert!(!example.contains("10.0.0."), "the example names another node");
    let folders =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};")).concat();
    let file =
        format!("daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {folders}\n{example} }}");
    std::fs::write(service.folder.path().join("nginx.conf"), file).unwrap();
    command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(service.folder.path());
    service.start(&mut command, "KILL");
    Some(service)
}

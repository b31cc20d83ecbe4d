//! Clients that the usual generators make from `/openapi.json`.

use std::process::Command;

use super::{CHECKING, Project, SIGNING, example};
use crate::{openapi::server_with_rows, services, support::*};

const GENERATING: &str = "Generating a client";

/// Gives the project the server's document, and the server some hours in the month of the examples. Returns a key that
/// may read them.
async fn prepare(server: &Server, project: &Project) -> String {
    project.write("openapi.json", server.call("GET", "/openapi.json", None, None).await.bytes);
    let hours = "user,department,start,end\n\
        bob,sales,2026-03-02T09:00:00Z,2026-03-02T10:30:00Z\n\
        eve,support,2026-03-31T09:00:00Z,2026-03-31T16:15:00Z";
    assert_eq!(server.upload("sessions", hours).await.status, 200);
    server.make_key(json!(["history:read"])).await.1
}

fn calling(server: &Server, key: &str, mut command: Command) -> Command {
    command.env("ROLLCALL_URL", format!("http://{}", server.address)).env("ROLLCALL_KEY", key);
    command.env("no_proxy", "127.0.0.1");
    command
}

/// The example prints the report, and with a wrong key the error's code.
fn assert_reports(server: &Server, key: &str, example: impl Fn() -> Command) {
    assert_eq!(services::output(&mut calling(server, key, example())), "sales 1.5\nsupport 7.25\n");
    let refused = calling(server, "wrong", example()).output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("bad_token: "), "{refused:?}");
}

#[tokio::test]
async fn the_document_is_valid() {
    let Some(mut python) = services::python("openapi_spec_validator") else { return };
    let (server, project) = (Server::start(&[]).await, Project::with(&[]));
    project.write("openapi.json", server.call("GET", "/openapi.json", None, None).await.bytes);
    python.args(["-m", "openapi_spec_validator", "openapi.json"]).current_dir(project.path());
    assert_eq!(services::output(&mut python), "openapi.json: OK\n");
}

#[tokio::test]
async fn a_python_client_runs_a_report_and_reads_every_list() {
    let Some(python) = services::python("openapi_python_client") else { return };
    let (python, project) = (python.get_program(), Project::with(&["python-client.yml", "read_all.py"]));
    let (server, _ada) = server_with_rows().await;
    let key = prepare(&server, &project).await;
    let generate = "-m openapi_python_client generate --path openapi.json --meta none --output-path rollcall_client \
        --config python-client.yml --fail-on-warning";
    project.run(python, &Vec::from_iter(generate.split(' ')));

    project.write("report.py", example(GENERATING, "python"));
    assert_reports(&server, &key, || project.command(python, &["report.py"]));
    let read = services::output(&mut calling(&server, API_KEY, project.command(python, &["read_all.py"])));
    assert!(read.lines().count() > 30 && read.contains("report_daily\n"), "{read}");
}

#[tokio::test]
async fn a_typescript_client_passes_the_type_checker_and_runs_a_report() {
    let (Some(node), Some(packages)) = (services::installed("node"), services::node_modules("tests/backends")) else {
        return;
    };
    let project = Project::with(&["package.json", "tsconfig.json", "types.ts", "main.js"]);
    std::os::unix::fs::symlink(&packages, project.path().join("node_modules")).unwrap();
    let server = Server::start(&[]).await;
    let key = prepare(&server, &project).await;
    project.run(packages.join(".bin/openapi-typescript"), &["openapi.json", "--output", "rollcall.d.ts"]);

    project.write("report.ts", example(GENERATING, "ts"));
    // The examples for Node have types too, and this is the one place where they can be checked.
    project.write("token.js", example(SIGNING, "js"));
    project.write("webhook.js", example(CHECKING, "js"));
    project.run(packages.join(".bin/tsc"), &[]);
    assert_reports(&server, &key, || project.command(&node, &["built/report.js"]));
}

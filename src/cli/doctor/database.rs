//! Checks the database.

use std::time::Duration;

use super::findings::Findings;
use crate::{
    cli::upkeep::check_exists,
    history::{self, DatabaseFacts, ServerFacts},
    settings::{Settings, Tls},
};

const SUBJECT: &str = "database";
/// The sizes of all of a node's pools together.
const CONNECTIONS_A_NODE: i64 = 15;
/// A batch of history takes some twenty round trips, during which no other node can write.
const FAR: Duration = Duration::from_millis(20);

pub async fn check(settings: &Settings, findings: &mut Findings) {
    let (address, Ok(url)) = (settings.database_address(), settings.parsed_database_url()) else { return };
    if let Err(missing) = check_exists(settings) {
        return findings.note(SUBJECT, missing);
    }
    let DatabaseFacts { product, encoding, schema, server } = match history::inspect(&url.for_driver).await {
        Ok(facts) => facts,
        Err(error) => return findings.change(SUBJECT, format!("{address}: {error}")),
    };
    findings.good(SUBJECT, format!("{product} answers at {address}"));
    match (encoding, schema) {
        (Err(error), _) | (_, Some(Err(error))) => findings.change(SUBJECT, error),
        (_, None) => findings.note(SUBJECT, "it has no tables of Rollcall's yet; the first start creates them"),
        (_, Some(Ok(()))) => findings.good(SUBJECT, "its schema is this version's"),
    }
    for option in url.ignored {
        findings.change(SUBJECT, format!("remove the option {option:?} from database.url; it has no effect"));
    }
    if url.remote_tls.is_some_and(|mode| mode < Tls::NameChecked) {
        findings.note(SUBJECT, "its identity is not checked; unless the network is private, set sslmode=verify-full");
    }
    match server {
        Some(server) => check_server(&server, findings),
        None if settings.redis.url.is_empty() => {}
        None => {
            findings.note(SUBJECT, "nodes can share SQLite only on one machine; `rollcall copy` moves it to a server")
        }
    }
}

fn check_server(server: &ServerFacts, findings: &mut Findings) {
    if server.read_only {
        findings.change(SUBJECT, "it is read-only; point database.url at the primary");
    }
    if server.lacks_partitions {
        findings.note(SUBJECT, "its tables are not partitioned; `rollcall partition` makes retention cheaper");
    }
    if server.round_trip > FAR {
        findings.note(
            SUBJECT,
            format!("a round trip takes {} ms, which slows a rush of joins", server.round_trip.as_millis()),
        );
    }
    match server.max_connections {
        _ if server.behind_pooler => {
            findings.good(SUBJECT, "it is behind a pooler, so no statements are kept prepared")
        }
        most @ ..CONNECTIONS_A_NODE => {
            findings.change(
                SUBJECT,
                format!("raise max_connections from {most}; each node opens up to {CONNECTIONS_A_NODE}"),
            );
        }
        most => {
            findings.good(SUBJECT, format!("max_connections is {most}, and each node opens up to {CONNECTIONS_A_NODE}"))
        }
    }
    findings.clock("the database's", server.clock_distance);
}

//! Checks Redis.

use std::collections::BTreeSet;

use bytesize::ByteSize;
use itertools::Itertools;

use super::findings::Findings;
use crate::{
    clock::Clock,
    live::{Master, Redis},
    settings::Settings,
};

const SUBJECT: &str = "Redis";
const OLDEST: (u32, u32) = (6, 2);

pub async fn check(settings: &Settings, findings: &mut Findings) {
    if settings.redis.url.is_empty() {
        return findings.good(SUBJECT, "there is none, so this is a single node");
    }
    if settings.auth.token_secret.is_empty() || settings.auth.api_key.is_empty() {
        findings.note("secrets", "they are generated; give every node the same auth.token_secret and auth.api_key");
    }
    let address = settings.redis.url.iter().join(",");
    let inspected = async { Redis::new(&settings.redis, settings.limits.backlog.0)?.inspect().await };
    let (masters, time) = match inspected.await {
        Ok(facts) => facts,
        Err(error) => return findings.change(SUBJECT, format!("{address}: {error}")),
    };
    let clock_distance = time.distance(Clock::wall());
    if masters.is_empty() {
        findings.note(SUBJECT, "it answers, but forbids INFO; see yourself that maxmemory-policy is noeviction");
    } else {
        let products = masters.iter().map(|master| &master.product).unique().join(" and ");
        findings.good(SUBJECT, format!("{products} answers at {address}"));
        check_masters(&masters, findings);
        check_room(&masters, settings.limits.backlog, findings);
    }
    findings.clock("Redis's", clock_distance);
}

fn check_masters(masters: &[Master], findings: &mut Findings) {
    if masters.iter().any(|master| master.version < OLDEST) {
        findings.change(SUBJECT, "it is too old; use Redis 6.2 or later, or Valkey");
    }
    if masters.iter().any(|master| master.is_replica) {
        findings.change(SUBJECT, "it is a replica; point redis.url at the master");
    }
    for policy in BTreeSet::from_iter(masters.iter().map(|master| &*master.policy)) {
        match policy {
            "noeviction" => findings.good(SUBJECT, "maxmemory-policy is noeviction"),
            _ => findings
                .change(SUBJECT, format!("maxmemory-policy is {policy:?}, which may evict users; set noeviction")),
        }
    }
}

/// Shards are spread evenly, so the fullest master decides.
fn check_room(masters: &[Master], backlog: ByteSize, findings: &mut Findings) {
    let limited = masters.iter().filter(|master| master.most_bytes > 0);
    let Some(least) = limited.map(|master| master.most_bytes.saturating_sub(master.used_bytes)).min() else {
        return findings
            .note(SUBJECT, format!("it has no maxmemory; its machine needs room for limits.backlog, {backlog}"));
    };
    match ByteSize(least * masters.len() as u64) {
        room if room < backlog => findings.change(
            SUBJECT,
            format!("it has room for {room} of memory, and limits.backlog is {backlog}; raise maxmemory, or lower that limit"),
        ),
        room => findings.good(SUBJECT, format!("it has room for {room} of memory")),
    }
}

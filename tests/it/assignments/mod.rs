//! Assignments on one node, sessions that a backend holds, and a space's own policy.

mod backend;
mod choosing;
mod policy;
mod steps;

use crate::support::*;

/// Ada speaks German and takes two chats, in a team below support. Bob is in sales. Both are online, Ada first.
async fn desk() -> (Server, [Socket; 2]) {
    let server = Server::start(&[]).await;
    server.put("/v1/departments/night", json!({"parent": "support"})).await;
    server
        .put("/v1/users/ada", json!({"department": "night", "skills": ["de", "billing"], "capacity": {"chat": 2}}))
        .await;
    server.put("/v1/users/bob", json!({"department": "sales"})).await;
    let tabs = [server.connect("ada").await, server.connect("bob").await];
    (server, tabs)
}

impl Server {
    /// `step` is `accept`, `decline`, or empty to complete.
    async fn step(&self, credential: &str, id: &str, step: &str) -> Answer {
        let path = format!("/v1/assignments/{id}/{step}");
        self.call(if step.is_empty() { "DELETE" } else { "POST" }, path.trim_end_matches('/'), Some(credential), None)
            .await
    }

    async fn available(&self, query: &str) -> Value {
        let listed = self.items(&format!("/v1/online?available=true&{query}")).await;
        assert_eq!(self.get(&format!("/v1/available?{query}")).await["available"], !listed.is_empty());
        assert_eq!(self.get(&format!("/v1/counts?{query}")).await["available"], listed.len());
        listed.iter().map(|presence| presence["user"].clone()).collect()
    }
}

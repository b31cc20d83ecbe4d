//! Asking for assignments.

use futures_util::future::join_all;

use super::{API_KEY, Answer, Server, Value, json, merged};

impl Server {
    /// Asks for a chat. `more` has the other fields.
    pub async fn assign(&self, id: &str, more: Value) -> Answer {
        self.call("POST", "/v1/assignments", Some(API_KEY), Some(merged(json!({"id": id, "channel": "chat"}), more)))
            .await
    }

    /// The id and reason of each `assignment.ended` in the feed, once there are `count`.
    pub async fn assignment_ends(&self, count: usize) -> Vec<Value> {
        let ends =
            async || Some(self.items("/v1/events?type=assignment.ended").await).filter(|ends| ends.len() >= count);
        let ends = super::until_some("the assignments end", ends).await;
        ends.iter().map(|event| json!([event["data"]["id"], event["data"]["end_reason"]])).collect()
    }
}

/// Asks for all these chats at once, through each node in turn.
pub async fn assign_at_once(nodes: &[&Server], ids: impl Iterator<Item = String>) -> Vec<Answer> {
    join_all(ids.zip(nodes.iter().cycle()).map(async |(id, node)| node.assign(&id, json!({})).await)).await
}

//! The notices that wait for heartbeats: a key for each, which expires by itself.

use std::time::Duration;

use super::{client::Redis, scripts::KEEP_NOTICE, shard::to_json};
use crate::{
    live::{error::Result, notices::NoticeContent},
    presence::NoticeId,
};

impl Redis {
    fn notice_key(&self, id: NoticeId) -> String {
        self.shared_key(&format!("notice:{id}"))
    }

    pub(super) async fn write_notice(&self, id: NoticeId, content: &NoticeContent, lasts: Duration) -> Result<()> {
        self.require_lease()?;
        let mut script = KEEP_NOTICE.key(self.notice_key(id));
        self.connection.run(script.arg(to_json(content)).arg(lasts.as_millis() as u64)).await
    }

    pub(super) async fn read_notices(&self, ids: &[NoticeId]) -> Result<Vec<NoticeContent>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let keys = Vec::from_iter(ids.iter().map(|id| self.notice_key(*id)));
        let kept: Vec<Option<Vec<u8>>> = self.connection.query(redis::cmd("MGET").arg(keys)).await?;
        Ok(kept.into_iter().filter_map(|json| serde_json::from_slice(&json?).ok()).collect())
    }
}

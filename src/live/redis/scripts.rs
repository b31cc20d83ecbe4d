//! The Lua scripts in `scripts/`. Each of those files lists its keys and arguments.
//!
//! A script cannot import another, so the functions in `scripts/shared/` are put in front of those that use them.

use std::sync::LazyLock;

use redis::Script;

macro_rules! scripts {
    ($($name:ident = $file:literal $(+ $shared:literal)*),* $(,)?) => {$(
        pub static $name: LazyLock<Script> = LazyLock::new(|| {
            Script::new(concat!(
                $(include_str!(concat!("scripts/shared/", $shared)),)*
                include_str!(concat!("scripts/", $file)),
            ))
        });
    )*};
}

scripts! {
    APPEND = "append.lua" + "memory.lua",
    CHECK_RECORDS = "check_records.lua" + "memory.lua" + "lost_records.lua",
    CHECK_SHARD = "check_shard.lua" + "memory.lua",
    CLAIM = "claim.lua" + "memory.lua",
    CLAIM_WORK = "claim_work.lua" + "memory.lua",
    COMMIT = "commit.lua" + "memory.lua" + "lost_records.lua" + "change.lua",
    CREATE = "create.lua" + "change.lua",
    EDIT_META = "edit_meta.lua" + "memory.lua",
    FORGET = "forget.lua",
    INFO = "info.lua",
    KEEP_NOTICE = "keep_notice.lua" + "memory.lua",
    LIST_LEASES = "list_leases.lua" + "leases.lua",
    MISSING = "missing.lua",
    PUBLISH = "publish.lua" + "memory.lua",
    RELEASE = "release.lua",
    RELEASE_WORK = "release_work.lua",
    RENEW = "renew.lua" + "memory.lua" + "leases.lua",
    RESIGN = "resign.lua" + "memory.lua" + "leases.lua",
    RESTORE_DEADLINES = "restore_deadlines.lua" + "memory.lua",
    SET_ASIDE_DEADLINE = "set_aside_deadline.lua",
    SET_ASIDE_RECORD = "set_aside_record.lua",
    STREAM_ENDS = "stream_ends.lua" + "lost_records.lua",
    TAKE = "take.lua",
}

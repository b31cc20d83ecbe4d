//! The Lua scripts in `scripts/`. Each of those files lists its keys and arguments.

use std::sync::LazyLock;

use redis::Script;

macro_rules! scripts {
    ($($name:ident = $file:literal),* $(,)?) => {$(
        pub static $name: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!(concat!("scripts/", $file))));
    )*};
}

scripts! {
    APPEND = "append.lua",
    CLAIM = "claim.lua",
    COMMIT = "commit.lua",
    FORGET = "forget.lua",
    MISSING = "missing.lua",
    RELEASE = "release.lua",
    RENEW = "renew.lua",
    TAKE = "take.lua",
    TEND = "tend.lua",
}

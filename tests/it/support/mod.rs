//! Starts the real binary on loopback, and talks to it as any client would.

mod hours;
mod probes;
mod receiver;
mod server;
mod socket;
mod wire;
mod work;

use std::time::{Duration, Instant};

pub use hours::{days, fields, stamp};
use jiff::Timestamp;
use jsonwebtoken::{EncodingKey, Header};
pub use receiver::Receiver;
pub use serde_json::{Value, json};
pub use server::{Answer, Server};
pub use socket::Socket;
pub use wire::Wire;
pub use work::assign_at_once;

pub const SECRET: &str = "test-token-secret-0123456789abcdef";
pub const API_KEY: &str = "test-api-key-0123456789abcdef012345";
/// A range that holds everything, so that no test depends on the time of day.
pub const EVER: &str = "from=2000-01-01&to=2100-01-01";
/// Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);
/// The most that a server's clock is from the wall clock, which it follows.
pub const CLOCK_SLACK_MS: i64 = 60;

/// A token for `user` that lasts an hour, with these claims besides.
pub fn token(user: &str, claims: Value) -> String {
    let claims = merged(json!({"sub": user, "exp": Timestamp::now().as_second() + 3600}), claims);
    jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(SECRET.as_bytes()).unwrap()).unwrap()
}

pub fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// The first value that `probe` gives.
pub async fn until_some<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(value) = probe().await {
            return value;
        }
        assert!(Instant::now() < deadline, "it never happened that {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}

pub async fn until(what: &str, mut probe: impl AsyncFnMut() -> bool) {
    until_some(what, async || probe().await.then_some(())).await;
}

pub fn now_ms() -> i64 {
    Timestamp::now().as_millisecond()
}

/// A time from an answer, in milliseconds since the epoch.
pub fn time_ms(time: &Value) -> i64 {
    time.as_str().unwrap().parse::<Timestamp>().unwrap().as_millisecond()
}

/// A `*_seconds` value from an answer, in milliseconds.
pub fn length_ms(seconds: &Value) -> i64 {
    (seconds.as_f64().unwrap() * 1000.0).round() as i64
}

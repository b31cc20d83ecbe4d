//! A simulated employee who uses real WebSockets. Time is compressed: a minute covers about a quarter of an hour of
//! real work.

use std::{future::pending, net::SocketAddr, time::Duration};

use futures_util::{SinkExt, StreamExt};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};
use tokio::{
    net::TcpStream,
    time::{sleep, timeout},
};
use tokio_tungstenite::{MaybeTlsStream, WebSocketStream, connect_async, tungstenite::Message};

use super::company::Person;

/// Short, so that people are seen to turn idle.
pub const IDLE_AFTER: Duration = Duration::from_secs(30);
const TYPES_EVERY: Duration = Duration::from_secs(10);
const BACK_AFTER: Duration = Duration::from_secs(60);

struct Activity {
    status: &'static str,
    note: Option<&'static str>,
    at_keyboard: bool,
    weight: u32,
}

const ACTIVITIES: [Activity; 8] = [
    Activity { status: "available", note: None, at_keyboard: true, weight: 40 },
    Activity { status: "available", note: None, at_keyboard: false, weight: 6 },
    Activity { status: "on_call", note: None, at_keyboard: false, weight: 24 },
    Activity { status: "busy", note: Some("Wrapping up"), at_keyboard: true, weight: 7 },
    Activity { status: "busy", note: None, at_keyboard: true, weight: 5 },
    Activity { status: "meeting", note: Some("Coaching"), at_keyboard: false, weight: 7 },
    Activity { status: "break", note: Some("Lunch"), at_keyboard: false, weight: 6 },
    Activity { status: "break", note: None, at_keyboard: false, weight: 5 },
];

struct Tab(WebSocketStream<MaybeTlsStream<TcpStream>>);

impl Tab {
    async fn open(server: SocketAddr, token: &str, device: &str, idle: Duration) -> anyhow::Result<Self> {
        let mut tab = Self(connect_async(format!("ws://{server}/v1/socket")).await?.0);
        tab.send(json!({"type": "hello", "token": token, "device": device, "idle_ms": idle.as_millis()})).await?;
        Ok(tab)
    }

    async fn send(&mut self, frame: Value) -> anyhow::Result<()> {
        Ok(self.0.send(Message::text(frame.to_string())).await?)
    }

    /// Reads until the socket closes. The WebSocket library answers the server's pings only while it is being read.
    async fn listen(&mut self) {
        while let Some(Ok(_)) = self.0.next().await {}
    }
}

/// Runs one shift after another for ever. It pauses after each, including one that ended because someone disconnected
/// the user in the console.
pub async fn work(server: SocketAddr, token: String, person: Person) {
    let mut random = StdRng::seed_from_u64(person.seed);
    loop {
        let phone = async {
            if person.seed % 5 == 3
                && let Ok(mut phone) = Tab::open(server, &token, "Phone", IDLE_AFTER).await
            {
                phone.listen().await;
            }
            pending().await
        };
        let ended = tokio::select! {
            ended = shift(server, &token, person.device, &mut random) => ended,
            never = phone => never,
        };
        if let Err(error) = ended {
            tracing::debug!(%error, user = person.id, "a simulated shift was cut short");
        }
        sleep(BACK_AFTER).await;
    }
}

async fn shift(server: SocketAddr, token: &str, device: &str, random: &mut StdRng) -> anyhow::Result<()> {
    let mut activity = ACTIVITIES.choose_weighted(random, |activity| activity.weight)?;
    let mut desk =
        Tab::open(server, token, device, if activity.at_keyboard { Duration::ZERO } else { IDLE_AFTER }).await?;
    for _ in 0..random.random_range(8..40) {
        desk.send(json!({"type": "status", "status": activity.status, "text": activity.note})).await?;
        for _ in 0..random.random_range(1..12) {
            if activity.at_keyboard {
                desk.send(json!({"type": "activity"})).await?;
            }
            let closed = timeout(TYPES_EVERY.mul_f64(random.random_range(0.5..1.5)), desk.listen()).await.is_ok();
            anyhow::ensure!(!closed, "the server closed the socket");
        }
        activity = ACTIVITIES.choose_weighted(random, |activity| activity.weight)?;
    }
    desk.send(json!({"type": "bye"})).await
}

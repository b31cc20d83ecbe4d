use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU16, Ordering},
    },
};

use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::JoinHandle,
};

use super::{Value, until_some};

/// A webhook's endpoint, which notes each request.
pub struct Receiver {
    pub url: String,
    log: Arc<Log>,
    task: JoinHandle<()>,
}

struct Log {
    status: AtomicU16,
    deliveries: Mutex<Vec<Delivery>>,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub target: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    pub event: Value,
    pub status: u16,
}

impl Receiver {
    /// As a status: never answer. With 429, it asks for a pause of three seconds.
    pub const HANG: u16 = 0;

    pub async fn start(status: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let log = Arc::new(Log { status: status.into(), deliveries: Mutex::default() });
        let shared = log.clone();
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(BufReader::new(stream), shared.clone()));
            }
        });
        Self { url, log, task }
    }

    pub fn answer(&self, status: u16) {
        self.log.status.store(status, Ordering::Relaxed);
    }

    pub fn deliveries(&self) -> Vec<Delivery> {
        self.log.deliveries.lock().clone()
    }

    /// All requests, once there are this many.
    pub async fn at_least(&self, count: usize) -> Vec<Delivery> {
        until_some("the requests arrive", async || Some(self.deliveries()).filter(|all| all.len() >= count)).await
    }

    /// The events that were answered with success, without repeats.
    pub fn taken(&self) -> Vec<Value> {
        let mut events = Vec::new();
        for delivery in self.deliveries() {
            if (200..300).contains(&delivery.status) && !events.contains(&delivery.event) {
                events.push(delivery.event);
            }
        }
        events
    }
}

async fn serve(mut stream: BufReader<TcpStream>, log: Arc<Log>) -> Option<()> {
    loop {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            stream.read_line(&mut head).await.ok().filter(|read| *read > 0)?;
        }
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        let headers: BTreeMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut body).await.ok()?;
        let (body, status) = (String::from_utf8(body).unwrap(), log.status.load(Ordering::Relaxed));
        let (target, event) = (head.split(' ').nth(1)?.to_owned(), body.parse().unwrap_or_default());
        log.deliveries.lock().push(Delivery { target, headers, body, event, status });
        if status != Receiver::HANG {
            let pause = if status == 429 { "retry-after: 3\r\n" } else { "" };
            let answer = format!("HTTP/1.1 {status} Noted\r\ncontent-length: 0\r\nlocation: /elsewhere\r\n{pause}\r\n");
            stream.write_all(answer.as_bytes()).await.ok()?;
        }
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.task.abort();
    }
}

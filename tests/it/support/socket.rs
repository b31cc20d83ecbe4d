use std::collections::BTreeMap;

use futures_util::{SinkExt, StreamExt};
use tokio::{
    sync::{mpsc, watch},
    task::JoinHandle,
};
use tokio_tungstenite::{connect_async, tungstenite::Message};

use super::{PATIENCE, Server, Value, json};

/// A client that answers pings in the background, as a browser does. Dropping it cuts the connection.
pub struct Socket {
    pub welcome: Value,
    /// Every frame taken so far. The end of the socket arrives as `{"type": "closed", "code": ...}`.
    pub frames: Vec<Value>,
    incoming: mpsc::UnboundedReceiver<Value>,
    outgoing: mpsc::UnboundedSender<Message>,
    silent: watch::Sender<bool>,
    task: JoinHandle<()>,
}

impl Socket {
    pub async fn open(server: &Server) -> Self {
        let (mut link, _) = connect_async(format!("ws://{}/v1/socket", server.address)).await.unwrap();
        let ((outgoing, mut unsent), (received, incoming)) = (mpsc::unbounded_channel(), mpsc::unbounded_channel());
        let (silent, mut silence) = watch::channel(false);
        let task = tokio::spawn(async move {
            let code = loop {
                let reading = !*silence.borrow_and_update();
                tokio::select! {
                    biased;
                    Ok(()) = silence.changed() => {}
                    Some(message) = unsent.recv() => drop(link.send(message).await),
                    message = link.next(), if reading => match message {
                        Some(Ok(Message::Text(text))) => _ = received.send(serde_json::from_str(&text).unwrap()),
                        Some(Ok(Message::Close(frame))) => break frame.map(|frame| u16::from(frame.code)),
                        Some(Ok(_)) => {}
                        _ => break None,
                    },
                }
            };
            _ = received.send(json!({"type": "closed", "code": code}));
        });
        Self { welcome: Value::Null, frames: Vec::new(), incoming, outgoing, silent, task }
    }

    pub fn send(&self, frame: Value) {
        self.send_message(Message::text(frame.to_string()));
    }

    pub fn send_message(&self, message: Message) {
        _ = self.outgoing.send(message);
    }

    /// While silent, it neither reads nor answers pings, and the server is not told.
    pub fn set_silent(&self, silent: bool) {
        self.silent.send_replace(silent);
    }

    pub async fn next(&mut self) -> Value {
        let frame = tokio::time::timeout(PATIENCE, self.incoming.recv()).await.ok().flatten();
        self.frames.push(frame.unwrap_or_else(|| panic!("no frame came after {:?}", self.frames.last())));
        self.frames.last().unwrap().clone()
    }

    /// The next frame of this type.
    pub async fn expect(&mut self, kind: &str) -> Value {
        loop {
            match self.next().await {
                frame if frame["type"] == kind => return frame,
                frame => assert_ne!(frame["type"], "closed", "{frame} while waiting for {kind}"),
            }
        }
    }

    /// Sends a frame with a `ref`, and returns the frame that repeats it.
    pub async fn ask(&mut self, mut frame: Value) -> Value {
        frame["ref"] = self.frames.len().into();
        self.send(frame.clone());
        loop {
            match self.next().await {
                answer if answer["ref"] == frame["ref"] => return answer,
                other => assert_ne!(other["type"], "closed", "{other} while waiting for the answer to {frame}"),
            }
        }
    }

    /// Closes as a tab does, and waits for the server to agree.
    pub async fn close(mut self) {
        self.send_message(Message::Close(None));
        self.expect("closed").await;
    }

    pub async fn bye(mut self) {
        self.send(json!({"type": "bye"}));
        assert_eq!(self.expect("closed").await["code"], 1000);
    }

    /// Starts the watch `w`, and waits for its whole snapshot.
    pub async fn watch(&mut self, scope: Value) {
        self.send(json!({"type": "watch", "id": "w", "scope": scope}));
        while self.expect("snapshot").await["more"] == true {}
    }

    /// Each entry about `user` in the diffs taken so far.
    pub fn told_of(&self, user: &str) -> Vec<&Value> {
        let diffs = self.frames.iter().filter(|frame| frame["type"] == "diff");
        diffs.flat_map(|diff| diff["users"].as_array().unwrap()).filter(|entry| entry["user"] == user).collect()
    }

    /// The online users that the snapshots and diffs taken so far add up to.
    pub fn roster(&self) -> BTreeMap<&str, &Value> {
        let entries = self.frames.iter().filter_map(|frame| frame["users"].as_array()).flatten();
        let mut roster: BTreeMap<_, _> = entries.map(|entry| (entry["user"].as_str().unwrap(), entry)).collect();
        roster.retain(|_, entry| entry["removed"] != true && entry["state"] != "offline");
        roster
    }

    /// Takes frames until `done`.
    pub async fn until(&mut self, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            self.next().await;
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        self.task.abort();
    }
}

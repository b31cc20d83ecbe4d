//! One user's socket. Users are numbered; the peers send Rollcall's frames, Socket.IO inside its own packets.

use anyhow::{Context, Result, bail, ensure};
use futures_util::{SinkExt, StreamExt};
use jsonwebtoken::{EncodingKey, Header};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio_tungstenite::{
    WebSocketStream, client_async_with_config,
    tungstenite::{Message, client::ClientRequestBuilder, protocol::WebSocketConfig},
};

use crate::server::{Endpoint, Kind, SECRET};

pub const USER_AGENT: &str =
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36";
const READ_BUFFER_BYTES: usize = 4 << 10;

pub struct Client {
    pub user: usize,
    /// What Rollcall's `welcome` named, to resume with.
    pub session: Option<String>,
    /// Of all the text frames so far.
    pub bytes_read: usize,
    kind: Kind,
    socket: WebSocketStream<TcpStream>,
}

/// What the scenarios read of a frame.
#[derive(Deserialize)]
pub struct Frame {
    #[serde(rename = "type")]
    pub kind: String,
    session: Option<String>,
    #[serde(default)]
    pub users: Vec<Presence>,
}

#[derive(Deserialize)]
pub struct Presence {
    user: String,
    #[serde(default)]
    pub meta: Value,
}

impl Frame {
    pub fn users(&self) -> impl Iterator<Item = usize> {
        self.users.iter().filter_map(|presence| presence.user.strip_prefix("user-")?.parse().ok())
    }
}

pub fn user_id(user: usize) -> String {
    format!("user-{user}")
}

/// Good for a day, with a name, one of 50 departments and one of 5 positions.
pub fn token(user: usize) -> Result<String> {
    token_with(user, json!({}))
}

/// As [`token`], with more claims or other ones.
pub fn token_with(user: usize, more: Value) -> Result<String> {
    let now = jiff::Timestamp::now().as_second();
    let mut claims = json!({
        "sub": user_id(user),
        "name": format!("Agent Number {user}"),
        "department": format!("team-{}", user % 50),
        "position": format!("grade-{}", user % 5),
        "iat": now,
        "exp": now + 86_400,
    });
    more.as_object().into_iter().flatten().for_each(|(name, value)| claims[name] = value.clone());
    Ok(jsonwebtoken::encode(&Header::default(), &claims, &EncodingKey::from_secret(SECRET.as_bytes())?)?)
}

impl Client {
    /// Returns once the server has welcomed the user.
    pub async fn join(Endpoint { kind, address }: Endpoint, user: usize, session: Option<String>) -> Result<Self> {
        let path = if kind == Kind::SocketIo { "/socket.io/?EIO=4&transport=websocket" } else { "/v1/socket" };
        let request = ClientRequestBuilder::new(format!("ws://{address}{path}").parse()?);
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let config = WebSocketConfig::default().read_buffer_size(READ_BUFFER_BYTES);
        let (socket, _) =
            client_async_with_config(request.with_header("User-Agent", USER_AGENT), stream, Some(config)).await?;
        let mut client = Self { user, session: None, bytes_read: 0, kind, socket };
        let hello = json!({"type": "hello", "token": token(user)?, "session": session});
        let hello = if kind == Kind::SocketIo { format!("40{hello}") } else { hello.to_string() };
        client.socket.send(hello.into()).await?;
        client.session = client.frame().await.context("no welcome came")?.session;
        Ok(client)
    }

    /// Enters a room, with a token that grants it and has this department.
    pub async fn enter(&mut self, room: &str, department: &str) -> Result<()> {
        let token = token_with(self.user, json!({"rooms": [room], "department": department}))?;
        for frame in [json!({"type": "refresh", "token": token}), json!({"type": "join", "room": room, "ref": 0})] {
            self.send(frame).await?;
            ensure!(self.frame().await?.kind != "error", "the room was refused");
        }
        Ok(())
    }

    pub async fn send(&mut self, frame: Value) -> Result<()> {
        let text =
            if self.kind == Kind::SocketIo { format!("42[{},{frame}]", frame["type"]) } else { frame.to_string() };
        Ok(self.socket.send(text.into()).await?)
    }

    /// Asks for the fields that the peers send.
    pub async fn watch_all(&mut self) -> Result<()> {
        let fields = ["name", "department", "position", "state", "since"];
        self.send(json!({"type": "watch", "id": "all", "scope": {"all": true}, "fields": fields})).await
    }

    /// The next frame. Pings are answered meanwhile.
    pub async fn frame(&mut self) -> Result<Frame> {
        loop {
            let message = self.socket.next().await.context("the socket was closed")??;
            self.bytes_read += if message.is_text() { message.len() } else { 0 };
            match message {
                Message::Text(text) if self.kind != Kind::SocketIo => return Ok(serde_json::from_str(&text)?),
                Message::Text(text) if text == "2" => self.socket.send("3".into()).await?,
                Message::Text(text) if text.starts_with("42") => {
                    return Ok(serde_json::from_str::<(String, Frame)>(&text[2..])?.1);
                }
                Message::Close(reason) => bail!("the socket was closed: {reason:?}"),
                _ => {}
            }
        }
    }

    /// Stays connected until `event`, and fails if the socket is lost first.
    pub async fn stay_until<T>(&mut self, event: impl Future<Output = T>) -> Result<T> {
        let mut event = std::pin::pin!(event);
        loop {
            tokio::select! {
                outcome = &mut event => return Ok(outcome),
                frame = self.frame() => drop(frame?),
            }
        }
    }
}

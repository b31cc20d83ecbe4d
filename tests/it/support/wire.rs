use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpSocket, TcpStream},
    time::timeout,
};

use super::{PATIENCE, Server, Value};

/// A WebSocket client that sends exactly the bytes it is given, and reads only when asked.
pub struct Wire(BufReader<TcpStream>);

impl Wire {
    /// The first byte of a frame: whether it is the last of its message, and its opcode.
    pub const TEXT: u8 = 0x81;
    pub const FIRST_FRAGMENT: u8 = 0x01;
    pub const LAST_FRAGMENT: u8 = 0x80;
    pub const PING: u8 = 0x89;

    /// Sends the handshake with these header lines, and `behind` in the same write. Returns the status too.
    pub async fn open(server: &Server, path: &str, headers: &str, behind: &[u8]) -> (Self, u16) {
        let socket = TcpSocket::new_v4().unwrap();
        // So that the kernel hides little of a client that has stopped reading.
        socket.set_recv_buffer_size(4096).unwrap();
        let mut wire = Self(BufReader::new(socket.connect(server.address.parse().unwrap()).await.unwrap()));
        let head = format!(
            "GET {path} HTTP/1.1\r\nHost: {}\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
             Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n{headers}\r\n",
            server.address
        );
        wire.send(&[head.as_bytes(), behind].concat()).await;
        let mut answer = String::new();
        while !answer.ends_with("\r\n\r\n") {
            assert_ne!(timeout(PATIENCE, wire.0.read_line(&mut answer)).await.unwrap().unwrap(), 0, "{answer}");
        }
        (wire, answer[9..12].parse().unwrap())
    }

    /// A frame's header, with a mask that changes nothing.
    pub fn header(first: u8, length: usize) -> Vec<u8> {
        let length = match length {
            0..126 => vec![0x80 | length as u8],
            126..65_536 => [&[0x80 | 126], &(length as u16).to_be_bytes()[..]].concat(),
            _ => [&[0x80 | 127], &(length as u64).to_be_bytes()[..]].concat(),
        };
        [&[first], &length[..], &[0; 4]].concat()
    }

    pub fn frame(first: u8, payload: impl AsRef<[u8]>) -> Vec<u8> {
        [&Self::header(first, payload.as_ref().len()), payload.as_ref()].concat()
    }

    pub fn text(frame: Value) -> Vec<u8> {
        Self::frame(Self::TEXT, frame.to_string())
    }

    pub async fn send(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).await.unwrap();
    }

    /// The payload of the next frame with this opcode.
    async fn payload(&mut self, opcode: u8) -> Vec<u8> {
        let read = async {
            loop {
                let (first, length) = (self.0.read_u8().await?, self.0.read_u8().await?);
                let length = match length {
                    126 => self.0.read_u16().await?.into(),
                    127 => self.0.read_u64().await?,
                    short => short.into(),
                };
                let mut payload = vec![0; length as usize];
                self.0.read_exact(&mut payload).await?;
                if first & 0x0f == opcode {
                    return std::io::Result::Ok(payload);
                }
            }
        };
        timeout(PATIENCE, read).await.unwrap().unwrap()
    }

    pub async fn next(&mut self) -> Value {
        serde_json::from_slice(&self.payload(1).await).unwrap()
    }

    pub async fn close_code(&mut self) -> u16 {
        u16::from_be_bytes(*self.payload(8).await.first_chunk().unwrap())
    }
}

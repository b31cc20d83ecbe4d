//! Reads whole messages from a socket, holding a buffer only while one is incomplete.

use std::{
    io::{self, ErrorKind},
    mem::{MaybeUninit, take},
    pin::Pin,
    task::{Context, Poll, ready},
};

use actix_http::ws::{Message, OpCode, Parser, ProtocolError};
use bytes::BytesMut;
use futures_util::Stream;
use tokio::io::{AsyncRead, ReadBuf};

use super::connection::SharedTcp;

const READ_BYTES: usize = 8 << 10;
const CONTROL_BYTES: usize = 125;

/// Yields `Message::Nop` for each fragment but the last, since a fragment too is proof of life.
pub struct Inbound {
    tcp: SharedTcp,
    limit_bytes: usize,
    unparsed: BytesMut,
    fragments: Option<Box<(OpCode, BytesMut)>>,
}

impl Inbound {
    /// `already_read` came in behind the handshake.
    pub fn new(tcp: SharedTcp, already_read: &[u8], limit_bytes: u64) -> Self {
        let limit_bytes = limit_bytes.try_into().unwrap_or(usize::MAX);
        Self { tcp, limit_bytes, unparsed: already_read.into(), fragments: None }
    }

    fn parse(&mut self) -> Result<Option<Message>, ProtocolError> {
        let room = self.limit_bytes - self.fragments.as_ref().map_or(0, |fragments| fragments.1.len());
        // The parser refuses an oversize frame from its header.
        let Some((last, opcode, payload)) = Parser::parse(&mut self.unparsed, true, room.max(CONTROL_BYTES))? else {
            return Ok(None);
        };
        if self.unparsed.is_empty() {
            self.unparsed = BytesMut::new();
        }
        let payload = payload.unwrap_or_default();
        let (opcode, whole) = match (opcode, take(&mut self.fragments)) {
            (OpCode::Ping | OpCode::Pong | OpCode::Close, _) if !last => {
                return Err(ProtocolError::ContinuationFragment(opcode));
            }
            (OpCode::Ping | OpCode::Pong | OpCode::Close, fragments) => {
                self.fragments = fragments;
                (opcode, payload)
            }
            _ if payload.len() > room => return Err(ProtocolError::Overflow),
            (OpCode::Continue, Some(mut fragments)) => {
                fragments.1.extend_from_slice(&payload);
                *fragments
            }
            (OpCode::Continue, None) => return Err(ProtocolError::ContinuationNotStarted),
            (_, Some(_)) => return Err(ProtocolError::ContinuationStarted),
            (_, None) => (opcode, payload),
        };
        Ok(Some(match opcode {
            _ if !last => {
                self.fragments = Some(Box::new((opcode, whole)));
                Message::Nop
            }
            OpCode::Text => Message::Text(whole.try_into().map_err(|_| io::Error::from(ErrorKind::InvalidInput))?),
            OpCode::Ping => Message::Ping(whole.freeze()),
            OpCode::Pong => Message::Pong(whole.freeze()),
            OpCode::Close => Message::Close(Parser::try_parse_close_payload(&whole)?),
            _ => Message::Binary(whole.freeze()),
        }))
    }
}

impl Stream for Inbound {
    type Item = Result<Message, ProtocolError>;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        loop {
            if let Some(parsed) = self.parse().transpose() {
                return Poll::Ready(Some(parsed));
            }
            let mut space = [MaybeUninit::uninit(); READ_BYTES];
            let mut read = ReadBuf::uninit(&mut space);
            let result = ready!(Pin::new(&mut self.tcp.borrow_mut().stream).poll_read(task, &mut read));
            if result.is_err() || read.filled().is_empty() {
                return Poll::Ready(None);
            }
            self.unparsed.extend_from_slice(read.filled());
        }
    }
}

//! The watch frames that wait for one connection. Their bodies are shared; only the heads are the watcher's own.

use std::{
    collections::VecDeque,
    fmt::Write,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    task::{Context, Poll},
};

use futures_util::task::AtomicWaker;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{directory::UserId, presence::ConnectionId};

/// A snapshot is cut into frames of about this size, each made only when the connection can take it.
const SNAPSHOT_FRAME_BYTES: usize = 128 << 10;

pub struct Outbox {
    limit_bytes: usize,
    waiting: Mutex<Waiting>,
    waker: AtomicWaker,
}

#[derive(Default)]
struct Waiting {
    frames: VecDeque<(Arc<Label>, Body)>,
    bytes: usize,
    /// What the connection holds besides, of frames that did not come through here.
    other_bytes: usize,
    overflowed: bool,
}

/// Who reads a watch.
#[derive(Clone, Default)]
pub struct Recipient {
    /// `None` for a key.
    pub user: Option<UserId>,
    /// The connection whose own messages the watch leaves out.
    pub connection: Option<ConnectionId>,
}

struct Label {
    recipient: Recipient,
    /// The watch's id, as JSON.
    id: String,
    /// The `ref` member that the first frame repeats, if the request had one.
    reference: String,
    seq: AtomicU64,
    /// How often the watch has been ended. Only a sender made since then may send.
    ends: AtomicU64,
}

pub enum Body {
    /// The presences still to be sent.
    Snapshot(Vec<Arc<str>>),
    /// Presences joined by commas.
    Diff(Arc<str>),
    /// A JSON object.
    Counts(Arc<str>),
    /// A whole frame. It belongs to the connection and not to one watch, so it has no `id` or `seq`.
    Message(Arc<str>),
}

impl Body {
    /// A snapshot counts for nothing, or no roster could be larger than the limit. A watch has only one.
    fn bytes(&self) -> usize {
        match self {
            Self::Snapshot(_) => 0,
            Self::Diff(text) | Self::Counts(text) | Self::Message(text) => text.len(),
        }
    }
}

/// Where one watch's frames go.
#[derive(Clone)]
pub struct WatchSender {
    outbox: Arc<Outbox>,
    label: Arc<Label>,
    /// `label.ends` when this sender was made.
    ends: u64,
}

impl WatchSender {
    pub fn new(outbox: Arc<Outbox>, id: &str, reference: Option<&Value>, recipient: Recipient) -> Self {
        let reference = reference.map(|reference| format!(r#""ref":{reference},"#)).unwrap_or_default();
        let (seq, ends) = Default::default();
        let label = Label { recipient, id: Value::from(id).to_string(), reference, seq, ends };
        Self { outbox, label: Arc::new(label), ends: 0 }
    }

    pub(super) fn recipient(&self) -> &Recipient {
        &self.label.recipient
    }

    /// The same for all the watches of one connection.
    pub(super) fn outbox_id(&self) -> *const Outbox {
        Arc::as_ptr(&self.outbox)
    }

    /// A reader who is halfway to the limit misses the message, so that a talkative room cannot get them disconnected.
    pub(super) fn send_message(&self, frame: &Arc<str>) {
        let unsent = self.outbox.waiting.lock().unsent_bytes();
        if unsent <= self.outbox.limit_bytes / 2 {
            self.send(Body::Message(frame.clone()));
        }
    }

    /// A sender that works again after [`Self::end`], and goes on with the same `seq`.
    pub fn renewed(&self) -> Self {
        Self { ends: self.label.ends.load(Relaxed), ..self.clone() }
    }

    /// The limit is judged before adding, so that one large diff does not close a watcher who keeps up.
    pub(super) fn send(&self, body: Body) {
        let mut waiting = self.outbox.waiting.lock();
        if self.ends == self.label.ends.load(Relaxed) && !waiting.check(self.outbox.limit_bytes) {
            waiting.bytes += body.bytes();
            waiting.frames.push_back((self.label.clone(), body));
        }
        drop(waiting);
        self.outbox.waker.wake();
    }

    /// Takes back the frames that have not been sent. Any that the hub sends before it hears of this are dropped.
    pub(super) fn end(&self) {
        let mut waiting = self.outbox.waiting.lock();
        self.label.ends.fetch_add(1, Relaxed);
        waiting.frames.retain(|(label, _)| !Arc::ptr_eq(label, &self.label));
        waiting.bytes = waiting.frames.iter().map(|(_, body)| body.bytes()).sum();
    }
}

impl Waiting {
    fn unsent_bytes(&self) -> usize {
        self.bytes + self.other_bytes
    }

    fn check(&mut self, limit_bytes: usize) -> bool {
        if self.unsent_bytes() > limit_bytes {
            *self = Self { overflowed: true, ..Self::default() };
        }
        self.overflowed
    }
}

impl Outbox {
    pub fn new(limit_bytes: u64) -> Arc<Self> {
        let limit_bytes = limit_bytes.try_into().unwrap_or(usize::MAX);
        Arc::new(Self { limit_bytes, waiting: Mutex::default(), waker: AtomicWaker::new() })
    }

    /// Counts what the connection could not write against the limit.
    pub fn set_other_bytes(&self, bytes: usize) {
        let mut waiting = self.waiting.lock();
        let grew = bytes > std::mem::replace(&mut waiting.other_bytes, bytes);
        if grew && !waiting.overflowed && waiting.check(self.limit_bytes) {
            self.waker.wake();
        }
    }

    /// Ready once the reader has been too slow. From then on nothing is queued.
    pub fn poll_overflow(&self, task: &Context<'_>) -> Poll<()> {
        self.waker.register(task.waker());
        if self.has_overflowed() { Poll::Ready(()) } else { Poll::Pending }
    }

    pub fn has_overflowed(&self) -> bool {
        self.waiting.lock().overflowed
    }

    /// The next frame's text. `poll_overflow` arranges the wake-up for this too.
    pub fn pop(&self) -> Option<String> {
        let mut waiting = self.waiting.lock();
        let (label, mut body) = waiting.frames.pop_front()?;
        waiting.bytes -= body.bytes();
        let (id, seq) = (&label.id, label.seq.load(Relaxed) + 1);
        let mut text = String::with_capacity(body.bytes() + id.len() + 64);
        let reference = if seq == 1 { &*label.reference } else { "" };
        let mut head = |kind| {
            label.seq.store(seq, Relaxed);
            _ = write!(text, r#"{{"type":"{kind}","id":{id},"seq":{seq},{reference}"#);
        };
        match &mut body {
            Body::Message(frame) => text.push_str(frame),
            Body::Counts(counts) => {
                head("counts");
                text.push_str(&counts[1..]);
            }
            Body::Diff(users) => {
                head("diff");
                text.extend([r#""users":["#, users, "]}"]);
            }
            Body::Snapshot(users) => {
                head("snapshot");
                text.push_str(r#""users":["#);
                let mut comma = "";
                while text.len() < SNAPSHOT_FRAME_BYTES
                    && let Some(user) = users.pop()
                {
                    text.extend([std::mem::replace(&mut comma, ","), &user]);
                }
                _ = write!(text, r#"],"more":{}}}"#, !users.is_empty());
                if !users.is_empty() {
                    waiting.frames.push_front((label, body));
                }
            }
        }
        if waiting.frames.is_empty() {
            waiting.frames.shrink_to(4);
        }
        Some(text)
    }
}

//! Clients, which behave as the SDK does and keep their own record of when they were here.

use std::{cell::RefCell, ops::Range, rc::Rc, time::Duration};

use actix::{Actor, Context, Handler};
use rand::{RngExt, rngs::StdRng};

use super::{nodes::Machine, settings::NODES};
use crate::{
    actors::user::{SocketCommand, Task, fresh_ids},
    directory::{Key, Status, UserId},
    presence::{Attach, Attached, Choice, Client, ConnectionId, End, EndReason, Input, Transport},
    time::Time,
};

const BEAT: Duration = Duration::from_secs(1);

pub struct Tab {
    pub key: Key,
    /// When the user had this tab open; the last one ends at `Time::NEVER` while they still do.
    pub open: Vec<Range<Time>>,
    transport: Transport,
    /// The machine and process that a socket leads to, and its connection.
    socket: Option<(usize, usize, ConnectionId)>,
    heard: Rc<RefCell<Heard>>,
    next_try: Time,
    /// Whether its node is frozen, and so will ping it on waking.
    node_is_frozen: bool,
}

#[derive(Default)]
struct Heard {
    welcome: Option<Attached>,
    closed: bool,
}

struct Socket(Rc<RefCell<Heard>>);

impl Actor for Socket {
    type Context = Context<Self>;
}

impl Handler<SocketCommand> for Socket {
    type Result = ();

    fn handle(&mut self, command: SocketCommand, _: &mut Context<Self>) {
        self.0.borrow_mut().closed |= !matches!(command, SocketCommand::Assignment(_));
    }
}

impl Tab {
    pub fn new(user: usize, http: bool) -> Self {
        Self {
            key: Key { space: Default::default(), user: UserId::stored(&format!("user{user}")) },
            open: Vec::new(),
            transport: if http { Transport::Http } else { Transport::Websocket },
            socket: None,
            heard: Rc::default(),
            next_try: Time(0),
            node_is_frozen: false,
        }
    }

    pub fn is_open(&self) -> bool {
        self.open.last().is_some_and(|open| open.end == Time::NEVER)
    }

    /// Does something that a user might.
    pub fn act(&mut self, now: Time, machines: &[Machine], random: &mut StdRng) {
        if !self.is_open() {
            self.open.push(now..Time::NEVER);
            self.next_try = now;
            return self.live(now, machines, random);
        }
        let status = Status::defaults().swap_remove(random.random_range(0..4));
        match random.random_range(0..8) {
            0 | 1 => self.leave(now, machines, random.random()),
            2 => self.tell(machines, move |_, _| Input::SetStatus {
                choice: Choice::new(&status, None),
                lasts: None,
                by: None,
            }),
            3 => self.drop_connection(EndReason::Closed, machines),
            _ => self.tell(machines, |connection, last_input| Input::Activity { connection, last_input }),
        }
    }

    pub fn leave(&mut self, now: Time, machines: &[Machine], logout: bool) {
        self.drop_connection(if logout { EndReason::Logout } else { EndReason::Closed }, machines);
        self.heard = Rc::default();
        self.open.last_mut().into_iter().for_each(|open| open.end = open.end.min(now));
    }

    fn drop_connection(&mut self, reason: EndReason, machines: &[Machine]) {
        self.tell(machines, move |connection, at| Input::Drop { connection, end: End { at, reason } });
        self.socket = None;
    }

    /// The node dates the input when it reads it, which a frozen node does only once it runs again.
    fn tell(&self, machines: &[Machine], input: impl FnOnce(ConnectionId, Time) -> Input + 'static) {
        let Some((machine, process, connection)) = self.socket else { return };
        if let Some((running, engine)) = machines[machine].serving().filter(|(running, _)| running.process == process) {
            let welcomed = self.heard.borrow().welcome.filter(|_| self.transport == Transport::Http);
            let connection = welcomed.map_or(connection, |welcome| welcome.connection);
            let (key, engine) = (self.key.clone(), engine.clone());
            let read = async move { engine.tell(&key, Task::Apply(input(connection, engine.clock.heard_at()))) };
            running.tasks.spawn_local(read);
        }
    }

    /// Reconnects if the socket is gone, or beats if it is time.
    pub fn live(&mut self, now: Time, machines: &[Machine], random: &mut StdRng) {
        let http = self.transport == Transport::Http;
        let process_of = |machine: usize| machines[machine].serving().map(|(running, _)| running.process);
        let refused = self.heard.borrow().closed;
        if refused || self.socket.is_some_and(|(machine, process, _)| process_of(machine) != Some(process)) {
            if !http {
                self.drop_connection(EndReason::Closed, machines);
            }
            self.socket = None;
        }
        let frozen = !http && self.socket.is_some_and(|(machine, ..)| machines[machine].is_stopped(now));
        if std::mem::replace(&mut self.node_is_frozen, frozen) && !frozen {
            self.tell(machines, |connection, _| Input::Doubt { connection, silent_since: None });
        }
        let machine = random.random_range(0..NODES);
        // A frozen node does not answer a WebSocket's handshake, so no `hello` is sent to it.
        let can_connect = self.socket.is_none() && !machines[machine].is_stopped(now);
        let due = self.is_open() && now >= self.next_try && (http || can_connect);
        let Some((running, engine)) = machines[machine].serving().filter(|_| due) else { return };

        let welcome = self.heard.borrow().welcome;
        let attach = Box::new(Attach {
            session: welcome.map(|welcome| welcome.session),
            continues: welcome.filter(|_| http && self.socket.is_some()).map(|welcome| welcome.connection),
            ..Attach::plain(fresh_ids(), Client::new(self.transport))
        });
        self.heard = Rc::new(RefCell::new(Heard { welcome, closed: false }));
        self.socket = Some((machine, running.process, attach.new.connection));
        self.next_try = if http { now + BEAT } else { now };

        let (_inside, heard) = (running.tasks.enter(), self.heard.clone());
        let task = if http {
            Task::Apply(Input::Attach(attach))
        } else {
            Task::Adopt(attach, Socket(heard.clone()).start().recipient())
        };
        let (key, engine) = (self.key.clone(), engine.clone());
        running.tasks.spawn_local(async move {
            match engine.ask(&key, task).await {
                Ok(applied) => heard.borrow_mut().welcome = applied.attached,
                Err(_) => heard.borrow_mut().closed = true,
            }
        });
    }
}

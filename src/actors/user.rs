//! The user actor: one user's inputs in order, and the supervisor of their sockets on this node.
//!
//! It lives while it has a socket or a job. After every job it compares its sockets with the record, and closes those
//! whose sessions have moved or ended, on whichever node that was decided.

use std::{panic::AssertUnwindSafe, sync::Arc};

use actix::{Actor, ActorContext, ActorFutureExt, AsyncContext, Context, Handler, Message, Recipient, WrapFuture};
use futures_util::FutureExt;
use tokio::sync::oneshot;

use super::{
    alarm::{Alarm, Alarmed, Ringing},
    commit::{Backup, RecordHandle, Source},
    engine::{Answer, Applied, Engine, Failure, fresh_ids},
};
use crate::{
    directory::{Key, Profile, Space},
    live::Notice,
    presence::{Attach, Attached, Client, ConnectionId, Grants, Input, LocalSocket, Record, SessionFate, SessionId},
    time::Time,
};

pub enum Task {
    Apply(Input),
    /// Attaches a socket, and supervises it from then on.
    Adopt(Box<Attach>, Recipient<Order>),
    /// Applies an input only if the live store has this user.
    Amend(Input),
    /// Applies an input to the newest copy of the record, and sees that the live store has it.
    Restore(Input, Option<Backup>),
    /// The reaper has claimed this record's deadline.
    Wake,
    /// A held socket may have turned idle or unattended.
    Ring,
    Notify(Arc<Notice>, Arc<Space>),
}

#[derive(Message)]
#[rtype("()")]
pub(super) struct Job {
    pub task: Task,
    pub at: Time,
    pub reply: Option<oneshot::Sender<Answer>>,
}

impl Job {
    /// A full mailbox still takes a socket's own reports: they are few, and losing one would leave a ghost.
    pub fn is_vital(&self) -> bool {
        self.reply.is_none() && matches!(self.task, Task::Apply(Input::Drop { .. } | Input::Doubt { .. }) | Task::Ring)
    }
}

/// What a socket is told to do.
#[derive(Message)]
#[rtype("()")]
pub enum Order {
    /// Its session is no longer attached to it.
    Close(SessionFate),
    Notice(Arc<Notice>),
    /// Its user may have been disabled or revoked.
    Recheck,
    /// The node is stopping.
    Restart,
}

struct Socket {
    session: SessionId,
    held: LocalSocket,
    client: Arc<Client>,
    actor: Recipient<Order>,
}

/// What a job works on. The job's future owns it meanwhile.
struct Work {
    engine: Arc<Engine>,
    desk: RecordHandle,
    sockets: Vec<Socket>,
}

pub(super) struct UserActor {
    work: Option<Work>,
    alarm: Alarm,
}

impl UserActor {
    pub fn new(engine: Arc<Engine>, key: Key) -> Self {
        let alarm = Alarm::new(&engine.clock, Time::NEVER);
        Self { work: Some(Work { engine, desk: RecordHandle { key, known: None }, sockets: Vec::new() }), alarm }
    }
}

impl Actor for UserActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.spawn(Ringing);
    }
}

impl Alarmed for UserActor {
    fn alarm(&mut self) -> &mut Alarm {
        &mut self.alarm
    }

    fn ring(&mut self, _: &mut Context<Self>) {
        if let Some(Work { engine, desk, .. }) = &self.work {
            self.alarm.set(&engine.clock, Time::NEVER);
            engine.tell(&desk.key, Task::Ring);
        }
    }
}

impl Handler<Job> for UserActor {
    type Result = ();

    fn handle(&mut self, job: Job, context: &mut Context<Self>) {
        let Some(mut work) = self.work.take() else { return };
        let done = async move {
            work.run(job).await;
            work
        };
        context.wait(done.into_actor(self).map(|work, actor, context| {
            let Work { engine, desk, sockets } = &work;
            if engine.registry.finish(&desk.key, !sockets.is_empty()) {
                return context.stop();
            }
            let deadline =
                desk.known.as_ref().and_then(|known| known.record.held_deadline(&engine.timings, &work.held()));
            actor.alarm.set(&engine.clock, deadline.unwrap_or(Time::NEVER));
            actor.work = Some(work);
        }));
    }
}

impl Work {
    /// Actix would lose the mailbox to a panic, so it is caught here. The actor keeps its jobs and sockets, and
    /// rebuilds the rest from the stored record.
    async fn run(&mut self, Job { task, at, reply }: Job) {
        let dropped = if let Task::Apply(Input::Drop { connection, .. }) = task { Some(connection) } else { None };
        let rebuilding = matches!(task, Task::Restore(..));
        let answer = AssertUnwindSafe(
            self.perform(task, at, || reply.as_ref().is_some_and(oneshot::Sender::is_closed)),
        )
        .catch_unwind()
        .await
        .unwrap_or_else(|_| {
            let Self { engine, desk, .. } = self;
            tracing::error!(space = ?&*desk.key.space, user = ?&*desk.key.user, "a user actor panicked and is rebuilt");
            engine.metrics.panics.inc();
            desk.known = None;
            if !rebuilding {
                engine.tell(&desk.key, Task::Restore(Input::Tick, None));
            }
            // With its socket gone, the rebuild drops that session as lost.
            self.sockets.retain(|socket| Some(socket.held.connection) != dropped);
            Err(Failure::Unavailable)
        });
        reply.into_iter().for_each(|reply| _ = reply.send(answer.clone()));
    }

    async fn perform(&mut self, task: Task, at: Time, abandoned: impl Fn() -> bool) -> Answer {
        let (wakes, asked) = (matches!(task, Task::Wake), matches!(task, Task::Apply(_) | Task::Adopt(..)));
        let (input, source, adopted) = match task {
            Task::Adopt(attach, actor) => (Input::Attach(attach), Source::Directory, Some(actor)),
            Task::Apply(input @ Input::Activity { .. }) => (input, Source::Known, None),
            Task::Apply(Input::Attach(attach)) if attach.continues.is_none() => {
                (Input::Attach(attach), Source::Directory, None)
            }
            Task::Apply(input) => (input, Source::Live, None),
            Task::Amend(input) => (input, Source::LiveOnly, None),
            Task::Restore(input, copy) => (input, Source::Everywhere(copy), None),
            Task::Wake => (Input::Tick, Source::LiveOnly, None),
            Task::Ring => (Input::Tick, Source::Known, None),
            Task::Notify(notice, space) => return Ok(self.notify(&notice, &space)),
        };
        if let Some(since) = self.engine.cut_off_at().filter(|_| asked) {
            Box::pin(self.catch_up(&input, since.min(at))).await;
        }
        let before = self.desk.record();
        let answer = self.commit(&input, at, source, abandoned).await;
        match (&input, &answer, adopted) {
            (
                Input::Attach(attach),
                Ok(Applied { attached: Some(Attached { session, connection }), .. }),
                Some(actor),
            ) => {
                let held = LocalSocket { connection: *connection, last_input: Time::default() };
                self.sockets.reserve_exact(1);
                self.sockets.push(Socket { session: *session, held, client: attach.client.clone(), actor });
            }
            (Input::Activity { connection, last_input }, ..) => self.hold_input(*connection, *last_input),
            _ => {}
        }
        self.supervise(&input, &before, at).await;
        if wakes {
            self.desk.forget_if_dormant(&self.engine).await;
        }
        answer
    }

    /// Sockets that were given up while this node was cut off come back before `next`, so that it finds its session.
    async fn catch_up(&mut self, next: &Input, at: Time) {
        let before = self.desk.record();
        // Most input changes nothing, and must not wait for the store.
        if self.sockets.is_empty()
            || matches!(next, Input::Activity { connection, .. } if before.is_attentive(*connection))
        {
            return;
        }
        _ = self.commit(&Input::Tick, at, Source::Live, || false).await;
        let record = self.desk.record();
        // One that had closed before it was given up has nothing to come back for.
        let closed_first = |Socket { session, held, .. }: &Socket| {
            matches!(next, Input::Drop { connection, end } if *connection == held.connection && end.at <= record.changed_at)
                && record.fate(*session, held.connection) == SessionFate::Forgotten
        };
        self.sockets.retain(|socket| !closed_first(socket));
        self.supervise(&Input::Tick, &before, at).await;
    }

    async fn commit(&mut self, input: &Input, at: Time, source: Source, abandoned: impl Fn() -> bool) -> Answer {
        let held = self.held();
        self.desk.commit(&self.engine, input, at, &held, source, abandoned).await
    }

    fn held(&self) -> Vec<LocalSocket> {
        self.sockets.iter().map(|socket| socket.held).collect()
    }

    fn hold_input(&mut self, connection: ConnectionId, last_input: Time) {
        for socket in self.sockets.iter_mut().filter(|socket| socket.held.connection == connection) {
            socket.held.last_input = socket.held.last_input.max(last_input);
        }
    }

    async fn supervise(&mut self, input: &Input, before: &Record, at: Time) {
        let record = self.desk.record();
        let fate = |socket: &Socket| match (record.fate(socket.session, socket.held.connection), input) {
            (_, Input::Drop { connection, .. }) if *connection == socket.held.connection => SessionFate::Left,
            (SessionFate::Forgotten, Input::Kick) => SessionFate::Kicked,
            (fate, _) => fate,
        };
        let detached: Vec<Socket> =
            self.sockets.extract_if(.., |socket| fate(socket) != SessionFate::Attached).collect();
        for socket in detached {
            match fate(&socket) {
                SessionFate::Forgotten => Box::pin(self.reattach(socket, before, at)).await,
                fate => socket.actor.do_send(Order::Close(fate)),
            }
        }
    }

    /// Gives a new session to a socket that stayed open while others took this node for lost. If the node was
    /// running meanwhile, the session starts as early as the record allows.
    async fn reattach(&mut self, socket: Socket, before: &Record, at: Time) {
        let at = self.engine.cut_off_at().map_or(at, |since| since.min(at)).max(self.desk.record().changed_at);
        let last_input = before.last_input_of(socket.session).unwrap_or(at).max(socket.held.last_input);
        let new = Attached { connection: socket.held.connection, ..fresh_ids() };
        let attach = Attach {
            session: None,
            continues: None,
            new,
            client: socket.client.clone(),
            idle: Some(at.since(last_input)),
            claims: Profile::default(),
            grants: Grants::everything(),
            rooms: Some(before.rooms_of(socket.session)),
        };
        match self.commit(&Input::Attach(Box::new(attach)), at, Source::Live, || false).await {
            Ok(_) => self.sockets.push(Socket { session: new.session, ..socket }),
            Err(_) => socket.actor.do_send(Order::Close(SessionFate::Forgotten)),
        }
    }

    fn notify(&self, notice: &Arc<Notice>, space: &Space) -> Applied {
        let record = self.desk.record();
        if notice.scope.includes(&self.desk.key.user, &record, |department, top| space.is_within(department, top)) {
            self.sockets.iter().for_each(|socket| socket.actor.do_send(Order::Notice(notice.clone())));
        }
        Applied { record, attached: None }
    }
}

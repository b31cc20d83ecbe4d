//! What a user actor does with each task: it commits the input, and then supervises its sockets.
//!
//! After every task it compares its sockets with the record, and closes those whose sessions have moved or ended, on
//! whichever node that was decided.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use actix::Recipient;
use tokio::time::sleep;

use super::{
    commit::{RecordHandle, Source},
    environment::Environment,
    socket::Socket,
    task::{Answer, Applied, Failure, SocketCommand, Task, fresh_ids},
};
use crate::{
    directory::{Key, Profile, Space},
    live::Notice,
    presence::{
        Attach, Attached, ConnectionId, Grants, Input, LocalSocket, MetaPatch, Record, Refusal, RoomMessage,
        SessionFate, Sight, TokenRole, Workload,
    },
    supervisor::Panicked,
    time::Time,
};

/// The name under which the panics of user actors are counted.
pub const USER_ACTOR: &str = "user actor";
/// How often a task is tried if it panics.
const TRIES: u32 = 3;
/// A message that has waited this long behind other tasks is refused.
const MESSAGE_STANDS: Duration = Duration::from_secs(5);

/// A task as the commit loop needs it.
struct Command {
    input: Input,
    source: Source,
    /// The socket to supervise once it is attached.
    adopted: Option<Recipient<SocketCommand>>,
    /// Whether a client asked for it, and so expects to find its session.
    from_client: bool,
    from_reaper: bool,
}

/// All that one user's actor knows.
pub struct UserState {
    pub shared: Arc<Environment>,
    pub record: RecordHandle,
    sockets: Vec<Socket>,
    /// The assignments as the sockets know them.
    reported: Option<Box<Workload>>,
}

impl UserState {
    pub fn new(shared: Arc<Environment>, key: Key) -> Self {
        Self {
            shared,
            record: RecordHandle { key, known: None, found_erased: false },
            sockets: Vec::new(),
            reported: None,
        }
    }

    pub fn has_sockets(&self) -> bool {
        !self.sockets.is_empty()
    }

    /// When the next of this node's sockets turns idle or unattended, if no input comes.
    pub fn next_deadline(&self) -> Time {
        let known = self.record.known.as_ref();
        known.and_then(|known| known.record.held_deadline(&self.shared.timings, &self.held())).unwrap_or(Time::NEVER)
    }

    /// Does a task. `abandoned` says whether whoever asked has stopped waiting.
    pub async fn run(&mut self, task: Task, at: Time, abandoned: impl Fn() -> bool) -> Answer {
        let from_reaper = matches!(task, Task::Wake);
        let from_client = matches!(task, Task::Apply(_) | Task::Adopt(..) | Task::Patch(_));
        let (input, source, adopted) = match task {
            Task::Adopt(attach, actor) => (Input::Attach(attach), Source::Directory, Some(actor)),
            Task::Apply(input @ Input::Activity { .. }) => (input, Source::Known, None),
            Task::Apply(input) if self.only_sets_meta(&input) => (input, Source::Known, None),
            Task::Apply(Input::Attach(attach)) if attach.continues.is_none() => {
                (Input::Attach(attach), Source::Directory, None)
            }
            Task::Apply(input) => (input, Source::Live, None),
            Task::Amend(input) => (input, Source::LiveOnly, None),
            Task::Restore(input, backup) => (input, Source::Everywhere(backup), None),
            Task::Wake => (Input::Tick, Source::LiveOnly, None),
            Task::TimerFired => (Input::Tick, Source::Known, None),
            Task::Notify(notice, space) => return Ok(self.notify(&notice, &space)),
            Task::Patch(patch) => (self.patched(*patch, at).await?, Source::Known, None),
            Task::Send(message) => return Box::pin(self.send(*message, at)).await,
        };
        self.run_command(Command { input, source, adopted, from_client, from_reaper }, at, abandoned).await
    }

    /// Actix would lose the actor's mailbox to a panic, so it is caught here. The record is then read afresh and the
    /// command is tried again, which is safe because applying an input twice does no more than applying it once.
    async fn run_command(&mut self, command: Command, at: Time, abandoned: impl Fn() -> bool) -> Answer {
        let supervisor = self.shared.supervisor.clone();
        // A socket's end has nobody to repeat it, and losing it would leave a ghost, so it is tried until it works.
        let tries = if matches!(command.input, Input::Drop { .. }) { u32::MAX } else { TRIES };
        for earlier_tries in 0..tries {
            match supervisor.catch(USER_ACTOR, self.perform(&command, at, &abandoned)).await {
                Ok(answer) if earlier_tries == 0 => return answer,
                Ok(answer) => {
                    // The panic may have come between the commit and the word to the watchers.
                    self.record.known.iter().for_each(|known| self.shared.announce(&self.record.key, &known.record));
                    return answer;
                }
                Err(Panicked { pause }) => {
                    self.record.known = None;
                    sleep(pause).await;
                }
            }
        }
        Err(Failure::Unavailable)
    }

    async fn perform(&mut self, command: &Command, at: Time, abandoned: impl Fn() -> bool) -> Answer {
        let input = &command.input;
        if let Some(since) = self.shared.outage.cut_off_at().filter(|_| command.from_client) {
            Box::pin(self.catch_up(input, since.min(at))).await;
        }
        let before = self.record.current();
        let answer = self.commit(input, at, command.source.clone(), abandoned).await;
        match (input, &answer, &command.adopted) {
            (
                Input::Attach(attach),
                Ok(Applied { attached: Some(Attached { session, connection }), record, .. }),
                Some(actor),
            ) if self.sockets.iter().all(|socket| socket.held.connection != *connection) => {
                let held = LocalSocket { connection: *connection, last_input: Time::default() };
                self.sockets.reserve_exact(1);
                self.sockets.push(Socket {
                    session: *session,
                    held,
                    client: attach.client.clone(),
                    role: attach.role.role,
                    takes_work: record.takes_work_in(*session),
                    actor: actor.clone(),
                    confirmed_at: at,
                    metas: BTreeMap::new(),
                });
            }
            (input, Err(failure), _) if failure.is_over_rate() => self.note_over_rate(input),
            (Input::Refresh { connection, role, .. }, ..) => {
                let refreshed = self.sockets.iter_mut().filter(|socket| socket.held.connection == *connection);
                refreshed.for_each(|socket| socket.role = role.role);
            }
            (Input::Doubt { connection, silent_since: None }, ..) => {
                let sockets = self.sockets.iter_mut().filter(|socket| socket.held.connection == *connection);
                // The clock may have crept back since the node woke.
                let woke_at = self.shared.clock.last_freeze().map(|freeze| freeze.until);
                sockets.for_each(|socket| socket.confirmed_at = woke_at.map_or(at, |woke_at| woke_at.max(at)));
            }
            (Input::Activity { connection, last_input }, ..) => self.hold_input(*connection, *last_input),
            (Input::Join { connection, room, meta }, Ok(applied), _) => {
                let joined = self.sockets.iter_mut().filter(|socket| socket.held.connection == *connection);
                joined.for_each(|socket| socket.hold_meta(room, meta, at, &applied.record));
            }
            _ => {}
        }
        self.supervise(input, &before, at).await;
        if matches!(command.source, Source::Everywhere(_)) {
            let record = self.record.current();
            let edits = self.sockets.iter().flat_map(|socket| socket.restoring_edits(&record)).collect();
            self.shared.edit_metas(&self.record.key, edits).await;
        }
        if command.from_reaper {
            self.record.forget_if_dormant(&self.shared).await;
        }
        answer
    }

    /// The input that gives the socket its `meta` with the patch merged in.
    async fn patched(&self, patch: MetaPatch, at: Time) -> Result<Input, Failure> {
        let (key, record) = (&self.record.key, self.record.current());
        let socket = self.sockets.iter().find(|socket| socket.held.connection == patch.connection);
        let socket = socket.filter(|socket| socket.is_in(&patch.room, &record)).ok_or(Refusal::NotInRoom)?;
        let before = match socket.metas.get(&patch.room) {
            Some((meta, _)) => meta.clone(),
            // An earlier connection of this session set it.
            None => {
                let stored = self.shared.store.metas(&key.space, &patch.room, &[(key.user.clone(), record)]).await?;
                stored.first().and_then(|metas| metas.get(&socket.session)?.meta.clone())
            }
        };
        let meta = patch.applied_to(before.as_ref(), at).map_err(Refusal::from)?;
        Ok(Input::Join { connection: patch.connection, room: patch.room, meta })
    }

    async fn send(&mut self, mut message: RoomMessage, at: Time) -> Answer {
        if self.shared.clock.now() > at + MESSAGE_STANDS {
            return Err(Failure::Unavailable);
        }
        let (input, source) = (Input::Send(message.connection), Source::Live);
        // Not `from_client`, which would make it wait for the store.
        let command = Command { input, source, adopted: None, from_client: false, from_reaper: false };
        let applied = self.run_command(command, at, || false).await?;
        message.hidden = applied.record.is_hidden(Sight::Public);
        self.shared.store.publish(&message).await?;
        self.shared.deliver(message);
        Ok(applied)
    }

    /// A socket whose new token was refused is closed, or its time would be credited under the old claims. Its client
    /// can resume the session with the new token.
    fn note_over_rate(&self, input: &Input) {
        self.shared.metrics.dropped("changes_per_minute");
        if let Input::Refresh { connection, .. } = input {
            let refused = self.sockets.iter().filter(|socket| socket.held.connection == *connection);
            refused.for_each(|socket| socket.actor.do_send(SocketCommand::OverRate));
        }
    }

    /// Sockets that were given up while this node was cut off come back before `next`, so that it finds its session.
    async fn catch_up(&mut self, next: &Input, at: Time) {
        let before = self.record.current();
        // Most input changes nothing, and must not wait for the store.
        if self.sockets.is_empty()
            || matches!(next, Input::Activity { connection, .. } if before.is_attentive(*connection))
            || self.only_sets_meta(next)
        {
            return;
        }
        _ = self.commit(&Input::Tick, at, Source::Live, || false).await;
        let record = self.record.current();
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
        let answer = self.record.commit(&self.shared, input, at, &held, source, abandoned).await;
        self.report_assignments();
        answer
    }

    /// Tells the sockets of the steps that assignments have taken, on whichever node. A new socket's `welcome` has the rest.
    fn report_assignments(&mut self) {
        let Some(record) = self.record.known.as_ref().map(|known| &known.record) else { return };
        let reported = self.reported.as_deref().unwrap_or(Workload::NONE);
        if reported == record.workload() {
            return;
        }
        for step in record.workload().steps_since(reported, record.changed_at).into_iter().map(Arc::new) {
            self.sockets.iter().for_each(|socket| socket.actor.do_send(SocketCommand::Assignment(step.clone())));
        }
        self.reported = Some(Box::new(record.workload().clone()));
    }

    fn held(&self) -> Vec<LocalSocket> {
        self.sockets.iter().map(|socket| socket.held).collect()
    }

    fn hold_input(&mut self, connection: ConnectionId, last_input: Time) {
        for socket in self.sockets.iter_mut().filter(|socket| socket.held.connection == connection) {
            socket.held.last_input = socket.held.last_input.max(last_input);
        }
    }

    fn only_sets_meta(&self, input: &Input) -> bool {
        let Input::Join { connection, room, .. } = input else { return false };
        let socket = self.sockets.iter().find(|socket| socket.held.connection == *connection);
        socket.is_some_and(|socket| socket.is_in(room, &self.record.current()))
    }

    async fn supervise(&mut self, input: &Input, before: &Record, at: Time) {
        let (record, erased) = (self.record.current(), std::mem::take(&mut self.record.found_erased));
        let fate = |socket: &Socket| match (record.fate(socket.session, socket.held.connection), input) {
            (_, Input::Drop { connection, .. }) if *connection == socket.held.connection => SessionFate::Left,
            (SessionFate::Forgotten, Input::Kick) => SessionFate::Kicked,
            (SessionFate::Forgotten, _) if erased => SessionFate::Kicked,
            (fate, _) => fate,
        };
        // A socket that was given up while this node was frozen may be dead, so it comes back only once it answers.
        let woke_at = self.shared.clock.last_freeze().map(|freeze| freeze.until);
        let stays = |socket: &Socket| match fate(socket) {
            SessionFate::Forgotten => Some(socket.confirmed_at) < woke_at,
            fate => fate == SessionFate::Attached,
        };
        let detached: Vec<Socket> = self.sockets.extract_if(.., |socket| !stays(socket)).collect();
        for socket in detached {
            match fate(&socket) {
                SessionFate::Forgotten => Box::pin(self.reattach(socket, before, at)).await,
                fate => socket.actor.do_send(SocketCommand::Close(fate)),
            }
        }
    }

    /// Gives a new session to a socket that stayed open while others took this node for lost. If the node was
    /// running meanwhile, the session starts as early as the record allows.
    async fn reattach(&mut self, socket: Socket, before: &Record, at: Time) {
        let at =
            self.shared.outage.cut_off_at().map_or(at, |since| since.min(at)).max(self.record.current().changed_at);
        let last_input = before.last_input_of(socket.session).unwrap_or(at).max(socket.held.last_input);
        let new = Attached { connection: socket.held.connection, ..fresh_ids() };
        let attach = Attach {
            session: None,
            continues: None,
            new,
            client: socket.client.clone(),
            idle: Some(at.since(last_input)),
            claims: Profile::default(),
            role: TokenRole { role: socket.role, issued: i64::MIN },
            grants: Grants::everything(),
            rooms: Some(socket.rooms(before)),
            takes_work: Some(socket.takes_work),
            policy: before.policy().cloned(),
        };
        match self.commit(&Input::Attach(Box::new(attach)), at, Source::Live, || false).await {
            Ok(applied) => self.sockets.push(Socket { session: applied.attached.unwrap_or(new).session, ..socket }),
            Err(_) => socket.actor.do_send(SocketCommand::Close(SessionFate::Forgotten)),
        }
    }

    fn notify(&self, notice: &Arc<Notice>, space: &Space) -> Applied {
        let record = self.record.current();
        if notice.scope.includes(&self.record.key.user, &record, |department, top| space.is_within(department, top)) {
            self.sockets.iter().for_each(|socket| socket.actor.do_send(SocketCommand::Notice(notice.clone())));
        }
        Applied { record, ..Applied::default() }
    }
}

//! Snapshot plus diffs equals the true roster: random churn through the real rules, board and outboxes.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::tz::TimeZone;
use proptest::{prelude::*, sample::Index};
use serde_json::{Value, json};

use super::{
    audience::Audience,
    board::{Board, WatcherId},
    outbox::{Body, Outbox, Recipient, WatchSender},
};
use crate::{
    directory::{Department, DepartmentId, Fact, Profile, Space, SpaceId, UserId},
    presence::{
        Attached, Choice, Counts, Input, Record, Scope, Sight,
        roster::{Roster, tests::assert_indexes_agree},
        tests::{Rig, at, default_timings, seconds, seeded},
    },
    time::Time,
};

const USERS: [&str; 4] = ["ada", "bob", "cy", "di"];
const SCOPES: [&str; 5] = ["all", "users:ada,bob,nobody", "department:support", "department:tier-1", "room:a"];

#[derive(Clone, Debug)]
enum Act {
    Connect,
    Close,
    Bye,
    Status(&'static str),
    Join(&'static str, u64),
    Leave,
    Move(&'static str),
}

#[derive(Clone, Debug)]
enum Turn {
    User(usize, Act),
    /// An old change arrives again.
    Echo(usize, Index),
    Wait(u64),
    /// Puts `tier-1` below `support`, or takes it out.
    Reorganise,
    /// Starts one watch afresh.
    Watch(Index),
    Check,
}

fn turns() -> impl Strategy<Value = Vec<Turn>> {
    let one_of = prop::sample::select::<&str>;
    let act = prop_oneof![
        3 => Just(Act::Connect),
        1 => Just(Act::Close),
        2 => Just(Act::Bye),
        2 => one_of(vec!["available", "busy", "invisible"]).prop_map(Act::Status),
        3 => (one_of(vec!["a", "b"]), 0..3u64).prop_map(|(room, meta)| Act::Join(room, meta)),
        1 => Just(Act::Leave),
        2 => one_of(vec!["support", "tier-1", "sales"]).prop_map(Act::Move),
    ];
    let turn = prop_oneof![
        12 => (0..USERS.len(), act).prop_map(|(user, act)| Turn::User(user, act)),
        1 => (0..USERS.len(), any::<Index>()).prop_map(|(user, which)| Turn::Echo(user, which)),
        2 => prop_oneof![1..20u64, 200..400u64].prop_map(Turn::Wait),
        1 => Just(Turn::Reorganise),
        3 => any::<Index>().prop_map(Turn::Watch),
        2 => Just(Turn::Check),
    ];
    prop::collection::vec(turn, 1..80)
}

/// A client, which knows only its frames.
struct Client {
    audience: Audience,
    /// They see themselves even while they are invisible.
    user: UserId,
    watcher_id: WatcherId,
    outbox: Arc<Outbox>,
    seq: u64,
    roster: BTreeMap<String, Value>,
    counts: Value,
}

impl Client {
    fn read(&mut self) {
        while let Some(frame) = self.outbox.pop() {
            let mut frame: serde_json::Map<String, Value> = serde_json::from_str(&frame).unwrap();
            self.seq += 1;
            let [kind, _, seq] = ["type", "id", "seq"].map(|name| frame.remove(name).unwrap());
            assert_eq!(seq, self.seq);
            if kind == "counts" {
                self.counts = frame.into();
                continue;
            }
            assert_eq!(kind, if self.seq == 1 { "snapshot" } else { "diff" });
            for entry in frame["users"].as_array().unwrap() {
                self.roster.insert(entry["user"].as_str().unwrap().into(), entry.clone());
            }
            self.roster.retain(|_, entry| entry["removed"] != true);
        }
    }
}

struct World {
    now: Time,
    users: Vec<(Rig, Vec<Attached>)>,
    nested: bool,
    board: Board,
    /// Told of the same changes as the board.
    roster: Roster,
    clients: Vec<Client>,
}

fn space(nested: bool) -> Arc<Space> {
    let tier = Department { parent: nested.then(|| DepartmentId::stored("support")), ..Department::default() };
    let departments = [(DepartmentId::stored("tier-1"), tier)].into();
    Arc::new(Space { departments, ..Space::new(SpaceId::default(), TimeZone::UTC) })
}

impl World {
    /// A role decides nothing about a watch that it may have but its sight, so these are all the audiences.
    fn new() -> Self {
        let timings = default_timings();
        let users =
            USERS.iter().chain(&["nobody"]).map(|user| (Rig::with(user, at(9, 0), timings.clone()), Vec::new()));
        let board = Board::new(space(true), timings.recent_window);
        let roster = Roster::new(timings.recent_window);
        let mut world =
            Self { now: at(9, 0), users: users.collect(), nested: true, board, roster, clients: Vec::new() };
        for scope in SCOPES {
            for (sight, counts) in
                [Sight::Public, Sight::Full].into_iter().flat_map(|sight| [(sight, false), (sight, true)])
            {
                // Two of a kind, so that one may join an audience that has a diff waiting.
                for (user, fields) in [("ada", None), ("bob", None), ("ada", Some("state,meta".parse().unwrap()))] {
                    let client = world
                        .watch(Audience { scope: scope.parse().unwrap(), sight, counts, fields }, UserId::stored(user));
                    world.clients.push(client);
                }
            }
        }
        world
    }

    fn watch(&mut self, audience: Audience, user: UserId) -> Client {
        let rigs = self.users.iter().map(|(rig, _)| rig);
        let named = rigs.filter(|rig| matches!(&audience.scope, Scope::Users(users) if users.contains(&rig.key.user)));
        named.for_each(|rig| self.board.note(&rig.key.user, rig.record.clone()));
        let outbox = Outbox::new(u64::MAX);
        let sender =
            WatchSender::new(outbox.clone(), "w", None, Recipient { user: Some(user.clone()), connection: None });
        let watcher_id = self.board.add(audience.clone(), sender, self.now);
        Client { audience, user, watcher_id, outbox, seq: 0, roster: BTreeMap::new(), counts: Value::Null }
    }

    fn take(&mut self, turn: &Turn) {
        match turn {
            Turn::User(user, act) => act.perform(&mut self.users[*user]),
            Turn::Echo(user, which) => {
                let Rig { key, changes, .. } = &self.users[*user].0;
                // The board remembers a user who has left for a minute at least.
                let lately: Vec<_> =
                    changes.iter().filter(|old| old.record.changed_at + seconds(60) > self.now).collect();
                if !lately.is_empty() {
                    self.board.note(&key.user, which.get(&lately).record.clone());
                    self.roster.note(&key.user, which.get(&lately).record.clone());
                }
                return;
            }
            Turn::Wait(count) => {
                self.now = self.now + seconds(*count);
                self.users.iter_mut().for_each(|(rig, _)| rig.wait_until(self.now));
            }
            Turn::Reorganise => {
                self.nested = !self.nested;
                self.board.note_space(space(self.nested));
            }
            Turn::Watch(which) => {
                let old = self.clients.swap_remove(which.index(self.clients.len()));
                self.board.remove(old.watcher_id);
                let new = self.watch(old.audience, old.user);
                self.clients.push(new);
            }
            Turn::Check => return self.check(),
        }
        for (rig, _) in &mut self.users {
            self.board.note(&rig.key.user, rig.record.clone());
            self.roster.note(&rig.key.user, rig.record.clone());
            for (edit, order) in rig.meta_edits.drain(..) {
                self.board.note_meta(&rig.key.user, &edit, order);
            }
        }
    }

    fn belongs(&self, Rig { key, record, .. }: &Rig, scope: &Scope, sight: Sight) -> bool {
        let department = record.profile.department().map_or("", |department| department);
        match scope {
            Scope::All => true,
            Scope::Users(users) => users.contains(&key.user),
            Scope::Department(top) => {
                department == &**top || self.nested && (department, &**top) == ("tier-1", "support")
            }
            Scope::Room(room) => record.rooms().any(|joined| joined == room) && seems_online(record, sight),
        }
    }

    fn check(&mut self) {
        // Counts come once a second.
        self.take(&Turn::Wait(1));
        self.board.age(self.now);
        self.board.flush(self.now);
        self.roster.advance_to(self.now);
        self.roster.drop_dormant(self.now, |_| false);
        let all = Vec::from_iter(self.users.iter().map(|(rig, _)| (rig.key.user.clone(), rig.record.clone())));
        assert_indexes_agree(&mut self.roster, &space(self.nested), &all, self.now - seconds(300));
        self.clients.iter_mut().for_each(Client::read);
        for Client { audience: audience @ Audience { scope, sight, .. }, user, roster, counts, .. } in &self.clients {
            let sight_of = |rig: &Rig| if rig.key.user == *user && !audience.counts { Sight::Full } else { *sight };
            let members = self.users.iter().map(|(rig, _)| rig).filter(|rig| self.belongs(rig, scope, sight_of(rig)));
            if audience.counts {
                let truth = Counts::of(members.map(|rig| &*rig.record), *sight, self.now - seconds(300));
                assert_eq!(*counts, json!(truth), "{audience:?}");
            } else {
                let listed =
                    members.filter(|rig| matches!(scope, Scope::Users(_)) || seems_online(&rig.record, sight_of(rig)));
                let entry = |rig @ Rig { key, record, metas, .. }: &Rig| {
                    let mut entry = json!(match scope.room() {
                        Some(room) => record.presence_in(&key.user, sight_of(rig), room, metas.in_room(room), self.now),
                        None => record.presence(&key.user, sight_of(rig)),
                    });
                    let is_kept = |name: &str| audience.fields.is_none() || ["user", "state", "meta"].contains(&name);
                    entry.as_object_mut().unwrap().retain(|name, _| is_kept(name));
                    (key.user.to_string(), entry)
                };
                assert_eq!(*roster, listed.map(entry).collect(), "{audience:?}");
            }
        }
    }
}

fn seems_online(record: &Record, sight: Sight) -> bool {
    record.is_online() && (sight == Sight::Full || &**record.status() != "invisible")
}

impl Act {
    fn perform(&self, (rig, tabs): &mut (Rig, Vec<Attached>)) {
        match (self, tabs.last().copied()) {
            (Self::Connect, _) => tabs.push(rig.connect()),
            (Self::Status(status), _) => rig.set_status(status, None),
            (Self::Move(department), _) => {
                let department = Some(Fact { value: department.parse().unwrap(), issued: None });
                let position = Some(Fact { value: tabs.len().min(1).to_string().parse().unwrap(), issued: None });
                rig.tell(Input::Directory(Box::new(Profile { department, position, ..Profile::default() })));
            }
            (_, None) => {}
            (Self::Close, Some(_)) => rig.close(tabs.remove(0)),
            (Self::Bye, Some(_)) => rig.bye(tabs.remove(0)),
            (Self::Join(room, meta), Some(tab)) => rig.join(tab, room, *meta).unwrap(),
            (Self::Leave, Some(tab)) => {
                rig.tell(Input::Leave { connection: tab.connection, room: "a".parse().unwrap() })
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn snapshot_plus_diffs_is_the_true_roster(turns in turns()) {
        let mut world = World::new();
        turns.iter().chain([&Turn::Check]).for_each(|turn| world.take(turn));
    }
}

#[test]
fn changes_between_two_flushes_are_one_diff() {
    let (mut board, mut ada) = (Board::new(space(true), Duration::ZERO), Rig::new("ada"));
    let outboxes = [(); 3].map(|()| Outbox::new(u64::MAX));
    for outbox in &outboxes {
        let audience = Audience { scope: Scope::All, sight: Sight::Public, counts: false, fields: None };
        board.add(audience, WatchSender::new(outbox.clone(), "w", None, Recipient::default()), ada.now);
        outbox.pop();
    }
    ada.connect();
    board.note(&ada.key.user, ada.record.clone());
    ada.set_status("busy", None);
    board.note(&ada.key.user, ada.record.clone());
    board.flush(ada.now);
    for outbox in outboxes {
        assert!(outbox.pop().unwrap().contains("busy") && outbox.pop().is_none());
    }
}

#[test]
fn a_lone_change_is_sent_at_once_and_a_rush_in_few_diffs() {
    let (mut board, mut ada, outbox) =
        (Board::new(space(true), Duration::ZERO), Rig::new("ada"), Outbox::new(u64::MAX));
    let audience = Audience { scope: Scope::All, sight: Sight::Public, counts: false, fields: None };
    board.add(audience, WatchSender::new(outbox.clone(), "w", None, Recipient::default()), ada.now);
    outbox.pop();
    ada.connect();
    let mut diffs = |changes: usize, apart_ms| {
        for number in 0..changes {
            ada.wait(Duration::from_millis(apart_ms));
            let choice = Choice { text: Some(number.to_string().as_str().into()), ..Choice::default() };
            ada.tell(Input::SetStatus { choice, lasts: None, by: None });
            board.note(&ada.key.user, ada.record.clone());
            board.flush(ada.now);
        }
        std::iter::from_fn(|| outbox.pop()).count()
    };
    assert_eq!(diffs(10, 20), 10);
    assert!((10..18).contains(&diffs(1000, 1)));
}

#[test]
fn a_large_snapshot_comes_in_parts_before_any_diff() {
    let outbox = Outbox::new(1000);
    let sender = WatchSender::new(outbox.clone(), "w", None, Recipient::default());
    sender.send(Body::Snapshot(vec![json!("x".repeat(1000)).to_string().into(); 300]));
    sender.send(Body::Diff("0".into()));
    let frames: Vec<Value> = std::iter::from_fn(|| outbox.pop()?.parse().ok()).collect();
    let heads = frames.iter().map(|frame| json!([frame["type"], frame["seq"], frame["more"]]));
    let expected = json!([["snapshot", 1, true], ["snapshot", 2, true], ["snapshot", 3, false], ["diff", 4, null]]);
    assert_eq!(Value::from_iter(heads), expected);
    assert_eq!(frames.iter().map(|frame| frame["users"].as_array().unwrap().len()).sum::<usize>(), 301);
}

#[test]
fn a_reader_who_falls_behind_misses_messages_and_stays_connected() {
    let outbox = Outbox::new(1000);
    let sender = WatchSender::new(outbox.clone(), "w", None, Recipient::default());
    (0..100).for_each(|_| sender.send_message(&"x".repeat(100).into()));
    sender.send(Body::Diff("0".into()));
    let frames = Vec::from_iter(std::iter::from_fn(|| outbox.pop()));
    assert_eq!((frames.len(), outbox.has_overflowed()), (7, false));
    assert!(frames[6].contains(r#""seq":1,"#), "a message has no place in a watch's sequence");
}

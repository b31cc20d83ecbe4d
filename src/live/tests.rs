//! One contract for every store: memory, and Redis alone, under Sentinel and as a Cluster.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use serde_json::Value;
use tokio::sync::mpsc;
use uuid::Uuid;

use super::{
    cluster::{Cluster, ClusterEvent},
    memory::Memory,
    notices::NoticeContent,
    queue::{BATCH, Batch, Queue},
    redis::client::Redis,
    signal::Signal,
    store::{CLAIM_LASTS, Store, Write, WriteId},
};
use crate::{
    directory::{Key, RoomId, SpaceId, UserId},
    ledger::{Entry, SignOfLife},
    presence::{Change, Meta, MetaAction, MetaEdit, NodeId, NoticeId, Record, Sight, tests::Rig},
    settings::Settings,
    test_services as services,
    time::Time,
};
use services::redis::{self as servers, Sentinel};

const NOW: Time = Time(1_700_000_000_000);

fn key(space: &str, user: &str) -> Key {
    Key { space: SpaceId::stored(space), user: UserId::stored(user) }
}

/// The write of a record's `version`, made from the version before. Its id is the version too.
fn write(key: &Key, version: u64) -> Write {
    let mut record = Record::default();
    record.version = version;
    let (events, periods, sessions, marks, spare_mark) = Default::default();
    let change = Change {
        key: key.clone(),
        record: Arc::new(record),
        durable: true,
        events,
        periods,
        sessions,
        marks,
        spare_mark,
    };
    let replaces = (version > 1).then_some(WriteId(version - 1));
    Write {
        id: WriteId(version),
        replaces,
        guessed: false,
        change: Arc::new(change),
        quiet: false,
        needs_room: false,
        wake_at: Time::NEVER,
    }
}

async fn version(store: &dyn Store, key: &Key) -> Option<u64> {
    store.load(key).await.unwrap().map(|stored| stored.record.version)
}

async fn taken(store: &dyn Store) -> Vec<(Key, u64)> {
    let change = |entry| {
        if let Entry::Change(change) = entry { Some((change.key.clone(), change.record.version)) } else { None }
    };
    store.take(NOW, BATCH).await.unwrap().entries.into_iter().filter_map(change).collect()
}

/// `space` tells one round of the contract from another on the same store.
async fn contract(store: &dyn Store, space: &str) {
    let ada = key(space, "ada");

    // A write needs the one before, and a repeat is recognised without being queued again.
    assert_eq!(version(store, &ada).await, None);
    assert!(!store.commit(&write(&ada, 2)).await.unwrap());
    for _ in 0..2 {
        assert!(store.commit(&write(&ada, 1)).await.unwrap());
    }
    assert!(!store.commit(&Write { id: WriteId(99), ..write(&ada, 1) }).await.unwrap());
    assert!(store.commit(&write(&ada, 2)).await.unwrap());
    assert_eq!(version(store, &ada).await, Some(2));

    // Changes come in order, and again until they are acknowledged.
    for _ in 0..2 {
        assert_eq!(taken(store).await, [(ada.clone(), 1), (ada.clone(), 2)]);
        store.postpone().await.unwrap();
    }
    assert_eq!(taken(store).await.len(), 2);
    store.acknowledge(Batch::default()).await.unwrap();
    assert_eq!(taken(store).await, []);
    assert_eq!(store.acknowledge(Batch::default()).await.unwrap(), NOW);

    // A quiet write moves the deadline, and defeats a writer who has not seen it, but is not queued.
    let mut quiet = Write { quiet: true, wake_at: NOW, ..write(&ada, 3) };
    Arc::make_mut(&mut quiet.change).durable = false;
    assert!(store.commit(&quiet).await.unwrap());
    assert!(!store.commit(&Write { id: WriteId(99), ..write(&ada, 3) }).await.unwrap());
    assert_eq!(taken(store).await, []);
    store.acknowledge(Batch::default()).await.unwrap();

    // A deadline is claimed once it has come, and again only if nothing is done about it.
    assert_eq!(store.claim_due(Time(NOW.0 - 1)).await.unwrap(), []);
    for now in [NOW, NOW + CLAIM_LASTS] {
        assert_eq!(store.claim_due(now).await.unwrap(), std::slice::from_ref(&ada));
        assert_eq!(store.claim_due(now).await.unwrap(), []);
    }

    // Only a record that has not been written since is forgotten, and its deadline goes with it.
    store.forget(&ada, WriteId(2)).await.unwrap();
    assert_eq!(version(store, &ada).await, Some(3));
    store.forget(&ada, WriteId(3)).await.unwrap();
    assert_eq!((version(store, &ada).await, store.claim_due(NOW + CLAIM_LASTS * 9).await.unwrap()), (None, vec![]));

    // A roster has all of its space and nothing else, whatever the ids hold.
    let users: BTreeSet<String> = (0..40).map(|number| format!("{{{number}}}: \"*\r\n")).collect();
    for user in &users {
        assert!(store.commit(&write(&key(space, user), 1)).await.unwrap());
    }
    assert!(store.commit(&write(&key(&format!("{space}}}:records:"), "ada"), 1)).await.unwrap());
    let roster = store.records_of(&ada.space).await.unwrap();
    assert_eq!(roster.iter().map(|(user, _)| user.to_string()).collect::<BTreeSet<_>>(), users);
    assert_eq!(taken(store).await.len(), 41);
    store.acknowledge(Batch::default()).await.unwrap();

    // A guess that there is no record succeeds once, in a space that has others, and its repeat is recognised.
    let guess = Write { guessed: true, needs_room: false, ..write(&ada, 1) };
    if !store.is_out_of_memory() {
        for _ in 0..2 {
            assert!(store.commit(&guess).await.unwrap());
        }
        assert!(!store.commit(&Write { id: WriteId(99), ..guess }).await.unwrap());
        assert_eq!(taken(store).await, [(ada.clone(), 1)]);
        store.acknowledge(Batch::default()).await.unwrap();
    }
    keeps_metas(store, space).await;
    keeps_notices(store).await;

    let sign = SignOfLife { at: NOW, watched_until: Some(NOW) };
    store.note_alive(sign).await;
    assert_eq!(store.take(NOW, BATCH).await.unwrap().entries, [Entry::Alive { node: store.node(), sign }]);
    store.acknowledge(Batch::default()).await.unwrap();
}

/// `meta` is kept for each session and room, a repeat changes nothing, and none of it is queued.
async fn keeps_metas(store: &dyn Store, space: &str) {
    let (mut rig, key, room) = (Rig::new("bob"), key(space, "bob"), RoomId::stored("a \"room\""));
    let tabs = [rig.connect(), rig.connect()];
    tabs.into_iter().for_each(|tab| rig.join(tab, &room, 0).unwrap());
    let meta = |text: &str| Meta::new(&text.into()).unwrap();
    let edit = async |tab: usize, action| {
        let edits = vec![MetaEdit { session: tabs[tab].session, room: room.clone(), action }];
        store.edit_metas(&key, edits).await.unwrap().edits.len()
    };
    let shown = async || {
        let metas = store.metas(&key.space, &room, &[(key.user.clone(), rig.record.clone())]).await.unwrap();
        serde_json::json!(rig.record.presence_in(&key.user, Sight::Full, &room, metas.first(), NOW).meta)
    };
    assert_eq!((edit(0, MetaAction::Set(meta("one 1"))).await, shown().await), (1, "one 1".into()));
    assert_eq!((edit(1, MetaAction::Repeat(meta("two"))).await, shown().await), (1, "two".into()));
    assert_eq!((edit(0, MetaAction::Repeat(meta("one 1"))).await, shown().await), (0, "two".into()));
    assert_eq!((edit(1, MetaAction::Set(None)).await, shown().await), (1, "one 1".into()));
    assert_eq!((edit(1, MetaAction::Remove).await, shown().await), (1, "one 1".into()));
    assert_eq!(taken(store).await, []);
    store.acknowledge(Batch::default()).await.unwrap();

    assert!(store.commit(&write(&key, 1)).await.unwrap());
    store.forget(&key, WriteId(1)).await.unwrap();
    assert_eq!((shown().await, taken(store).await.len()), (Value::Null, 1));
    store.acknowledge(Batch::default()).await.unwrap();
}

/// Notices come back in the order that they are asked for, until they expire.
async fn keeps_notices(store: &dyn Store) {
    let [brief, first, second, unknown] = [(); 4].map(|()| NoticeId(Uuid::now_v7()));
    let content = |number: u8| NoticeContent { text: "Hello".into(), data: number.into() };
    for (id, number, lasts_ms) in [(brief, 0, 1), (first, 1, 60_000), (second, 2, 60_000)] {
        store.keep_notice(id, &content(number), Duration::from_millis(lasts_ms)).await.unwrap();
    }
    eventually(async || store.notices(&[brief]).await.unwrap().is_empty().then_some(())).await;
    assert_eq!(store.notices(&[second, unknown, first]).await.unwrap(), [content(2), content(1)]);
}

async fn joined(url: &str, mode: &str, lease: &str) -> Arc<Redis> {
    let settings = [("URL", url), ("MODE", mode), ("LEASE", lease)];
    let settings = Settings::load(None, settings.map(|(key, value)| (format!("ROLLCALL_REDIS__{key}"), value.into())));
    let store = Redis::new(&settings.unwrap().redis, u64::MAX).unwrap();
    store.join(NOW).await.unwrap();
    store
}

async fn eventually<T>(mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let waiting = async {
        loop {
            match probe().await {
                Some(value) => return value,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(30), waiting).await.unwrap()
}

#[tokio::test]
async fn memory_keeps_the_contract() {
    let folder = tempfile::tempdir().unwrap();
    contract(&Memory::open(NodeId(Uuid::nil()), &folder.path().join("spool"), u64::MAX).unwrap(), "shop").await;
}

#[tokio::test]
async fn redis_keeps_the_contract() {
    let Some(server) = servers::Redis::start() else { return };
    contract(&*joined(&server.url(), "standalone", "1h").await, "shop").await;
}

#[tokio::test]
async fn a_full_redis_keeps_the_contract_and_refuses_only_writes_that_need_room() {
    let Some(server) = servers::Redis::start() else { return };
    let store = joined(&server.url(), "standalone", "1h").await;
    server.command("config set maxmemory 1");
    assert!(store.commit(&Write { needs_room: true, ..write(&key("shop", "ada"), 1) }).await.is_err());
    assert!(store.is_out_of_memory());
    contract(&*store, "shop").await;
    store.broadcast(&Signal::Space(SpaceId::default())).await.unwrap();
}

#[tokio::test]
async fn sentinel_keeps_the_contract_through_a_failover() {
    let Some(mut servers) = Sentinel::start() else { return };
    let store = joined(&servers.sentinel.url(), "sentinel", "1h").await;
    contract(&*store, "before").await;
    servers.master.command("wait 1 10000");
    servers.fail_over();
    assert!(eventually(async || store.renew(NOW, false).await.ok()).await.disturbed);
    eventually(async || store.renew(NOW, false).await.ok().filter(|members| !members.held)).await;
    contract(&*store, "after").await;
}

#[tokio::test]
async fn redis_cluster_keeps_the_contract_on_all_its_masters() {
    let Some(masters) = servers::cluster() else { return };
    contract(&*joined(&masters[0].url(), "cluster", "1h").await, "shop").await;
    assert!(masters.iter().all(|master| master.command("dbsize") != "0"));
}

#[tokio::test]
async fn entries_that_one_node_took_and_never_acknowledged_go_to_another() {
    let Some(server) = servers::Redis::start() else { return };
    let (dies, survives) =
        (joined(&server.url(), "standalone", "1h").await, joined(&server.url(), "standalone", "1h").await);
    let ada = key("shop", "ada");
    dies.commit(&write(&ada, 1)).await.unwrap();
    assert_eq!(taken(&*dies).await.len(), 1);
    survives.commit(&write(&ada, 2)).await.unwrap();
    let first = eventually(async || taken(&*survives).await.into_iter().next()).await;
    assert_eq!(first, (ada, 1));
}

#[tokio::test]
async fn a_change_is_replayed_only_if_redis_loses_it_before_it_is_acknowledged() {
    let Some(server) = servers::Redis::start() else { return };
    let (store, ada) = (joined(&server.url(), "standalone", "1h").await, key("shop", "ada"));
    store.commit(&write(&ada, 1)).await.unwrap();
    taken(&*store).await;
    store.acknowledge(Batch::default()).await.unwrap();
    store.commit(&write(&ada, 2)).await.unwrap();
    store.renew(NOW, false).await.unwrap();
    assert_eq!(store.requeue_lost(true).await.unwrap(), []);

    let before = store.node();
    server.command("flushall");
    let members = store.renew(NOW, false).await.unwrap();
    assert!(members.disturbed && members.held && store.node() != before);
    assert_eq!(store.requeue_lost(true).await.unwrap(), [write(&ada, 2).change]);
    assert_eq!(taken(&*store).await, [(ada, 2)]);
}

#[tokio::test]
async fn a_lost_node_is_claimed_until_its_lease_is_removed() {
    let Some(server) = servers::Redis::start() else { return };
    let (lost, survivor) =
        (joined(&server.url(), "standalone", "1h").await, joined(&server.url(), "standalone", "1s").await);
    assert!(survivor.renew(NOW, false).await.unwrap().live.contains_key(&lost.node()));
    lost.resign(NOW).await.unwrap();
    for _ in 0..2 {
        let claiming =
            async || survivor.renew(NOW, false).await.ok().filter(|members| members.claimed.contains(&lost.node()));
        assert_eq!(eventually(claiming).await.lost[&lost.node()], NOW);
    }
    survivor.remove_lease(lost.node()).await.unwrap();
    assert!(!survivor.renew(NOW, false).await.unwrap().lost.contains_key(&lost.node()));
}

#[tokio::test]
async fn a_node_hears_what_others_do_and_not_itself() {
    let Some(server) = servers::Redis::start() else { return };
    let (one, other) =
        (joined(&server.url(), "standalone", "1h").await, joined(&server.url(), "standalone", "1h").await);
    let (sender, mut events) = mpsc::channel(64);
    let hearing = async {
        let mut next = async || loop {
            match events.recv().await {
                Some(ClusterEvent::Mark(_)) => {}
                event => return event,
            }
        };
        for _ in 0..8 {
            assert!(matches!(next().await, Some(ClusterEvent::Gap)));
        }
        one.commit(&write(&key("shop", "ada"), 1)).await.unwrap();
        other.commit(&write(&key("shop", "ada"), 2)).await.unwrap();
        assert!(matches!(next().await, Some(ClusterEvent::Changed(change)) if change.record.version == 2));
        other.broadcast(&Signal::Space(SpaceId::default())).await.unwrap();
        assert!(matches!(next().await, Some(ClusterEvent::Signal(Signal::Space(_)))));
    };
    tokio::select! {
        () = one.listen(sender) => unreachable!(),
        () = hearing => {}
    }
}

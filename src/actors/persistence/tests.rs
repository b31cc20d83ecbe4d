//! The persistence actor on a single node's queue, with an archive that fails as each test says.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

use async_trait::async_trait;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

use super::{
    dead_letters::DeadLetters,
    handle::Persistence,
    writer::{BatchWriter, PERSISTENCE},
};
use crate::{
    clock::Clock,
    directory::Key,
    history::{self, Archive, StoredUser},
    ledger::{Entry, SignOfLife, WritePlan},
    live::{Memory, Queue, Store, Write, WriteId},
    presence::{
        End, NodeId, OpenPeriod, PeriodId, Record,
        tests::{NODE, Rig, at, minutes, seconds},
    },
    supervisor::Supervisor,
    time::Time,
};

type Fault = Box<dyn FnMut(&[Entry]) -> history::Result<()> + Send>;

/// Calls `fault` before each write, and keeps the users of the changes that get through.
struct Faulty {
    fault: Mutex<Fault>,
    written: Mutex<Vec<String>>,
    hangs: AtomicBool,
    /// A batch with more entries times out.
    fits: AtomicUsize,
}

fn users(entries: &[Entry]) -> Vec<String> {
    WritePlan::of(entries).users.iter().map(|plan| plan.key.user.to_string()).collect()
}

#[async_trait]
impl Archive for Faulty {
    async fn write(&self, entries: &[Entry]) -> history::Result<()> {
        if self.hangs.load(Relaxed) {
            std::future::pending::<()>().await;
        }
        if entries.len() > self.fits.load(Relaxed) {
            sleep(history::WRITE_TIMEOUT).await;
            return Err(history::Error::Away("a write timed out".into()));
        }
        self.fault.lock()(entries)?;
        self.written.lock().extend(users(entries));
        Ok(())
    }

    async fn find(&self, _: &[Key]) -> history::Result<BTreeMap<Key, StoredUser>> {
        unreachable!("the persistence actor only writes")
    }

    async fn wakeful(&self, _: Time) -> history::Result<Vec<(Key, Record)>> {
        unreachable!("the persistence actor only writes")
    }

    async fn open_periods(&self) -> history::Result<BTreeMap<Key, OpenPeriod>> {
        unreachable!("the persistence actor only writes")
    }

    async fn ends(&self, _: &[PeriodId]) -> history::Result<BTreeMap<PeriodId, End>> {
        unreachable!("the persistence actor only writes")
    }

    async fn signs_of_life(&self) -> history::Result<BTreeMap<NodeId, SignOfLife>> {
        unreachable!("the persistence actor only writes")
    }
}

struct Setup {
    persistence: Persistence,
    store: Arc<Memory>,
    archive: Arc<Faulty>,
    supervisor: Arc<Supervisor>,
    folder: TempDir,
}

impl Setup {
    /// With a join queued for each of the users `00`, `01` and so on.
    async fn start(users: usize, fault: impl FnMut(&[Entry]) -> history::Result<()> + Send + 'static) -> Self {
        tokio::time::pause();
        let (folder, supervisor) = (TempDir::new().unwrap(), Supervisor::new(Arc::default()));
        let store = Arc::new(Memory::open(NODE, &folder.path().join("spool"), u64::MAX).unwrap());
        for number in 0..users {
            let mut user = Rig::new(&format!("{number:02}"));
            user.connect();
            let change = Arc::new(user.changes.remove(0));
            store
                .commit(&Write {
                    guessed: false,
                    id: WriteId(1),
                    replaces: None,
                    change,
                    quiet: false,
                    needs_room: false,
                    wake_at: Time::NEVER,
                })
                .await
                .unwrap();
        }
        let archive = Arc::new(Faulty {
            fault: Mutex::new(Box::new(fault)),
            written: Mutex::default(),
            hangs: false.into(),
            fits: usize::MAX.into(),
        });
        let writer = BatchWriter {
            clock: Arc::new(Clock::starting_at(at(9, 0))),
            queue: store.clone(),
            archive: archive.clone(),
            dead_letters: DeadLetters::in_folder(folder.path()),
            metrics: Arc::default(),
            supervisor: supervisor.clone(),
            failed_in_a_row: Mutex::default(),
            size: Mutex::default(),
        };
        Self { persistence: Persistence::start(writer, None), store, archive, supervisor, folder }
    }

    fn set_aside(&self) -> Vec<String> {
        let lines = DeadLetters::in_folder(self.folder.path()).read().unwrap();
        users(&Vec::from_iter(lines.iter().map(|line| serde_json::from_str(line).unwrap())))
    }

    fn spooled(&self) -> usize {
        std::fs::read_to_string(self.folder.path().join("spool")).unwrap().matches(r#"{"change":"#).count()
    }

    fn heal(&self) {
        *self.archive.fault.lock() = Box::new(|_| Ok(()));
    }
}

#[actix::test]
async fn a_change_that_makes_the_writer_panic_is_set_aside_and_holds_up_no_other() {
    let setup =
        Setup::start(8, |entries| if users(entries).contains(&"05".into()) { panic!("a bad change") } else { Ok(()) })
            .await;
    setup.persistence.catch_up().await.unwrap();
    assert_eq!(*setup.archive.written.lock(), ["00", "01", "02", "03", "04", "06", "07"]);
    assert_eq!((setup.set_aside(), setup.store.backlog().changes), (vec!["05".into()], 0));
}

#[actix::test]
async fn a_panic_that_does_not_come_back_sets_nothing_aside() {
    let mut first = true;
    let setup = Setup::start(1, move |_| if std::mem::take(&mut first) { panic!("once") } else { Ok(()) }).await;
    setup.persistence.catch_up().await.unwrap();
    assert_eq!((setup.archive.written.lock().len(), setup.set_aside().len()), (1, 0));
    assert!(setup.supervisor.has_seen_a_panic() && setup.supervisor.failing().is_empty());
}

#[actix::test]
async fn a_writer_that_always_panics_blames_no_change_and_spools_them_all() {
    let setup = Setup::start(3, |_| panic!("always")).await;
    sleep(minutes(1)).await;
    assert_eq!((setup.supervisor.failing(), setup.set_aside().len(), setup.spooled()), (vec![PERSISTENCE], 0, 3));
    setup.heal();
    setup.persistence.catch_up().await.unwrap();
    assert_eq!(*setup.archive.written.lock(), ["00", "01", "02"]);
}

#[actix::test]
async fn setting_aside_stops_when_everything_is_refused() {
    let setup = Setup::start(40, |_| Err(history::Error::Refused("no".into()))).await;
    sleep(seconds(5)).await;
    assert_eq!((setup.set_aside().len(), setup.persistence.fault()), (16, Some("every change fails to be written")));
    setup.heal();
    setup.persistence.flush().await.unwrap();
    assert_eq!((setup.archive.written.lock().len(), setup.persistence.fault()), (40, None));
}

#[actix::test]
async fn a_write_that_hangs_has_the_queue_spooled_and_then_the_node_not_ready() {
    let setup = Setup::start(2, |_| Ok(())).await;
    setup.archive.hangs.store(true, Relaxed);
    _ = timeout(seconds(8), setup.persistence.keep_alive()).await;
    assert_eq!((setup.spooled(), setup.persistence.fault()), (2, None));
    sleep(seconds(30)).await;
    assert_eq!(setup.persistence.fault(), Some("history is behind"));
}

#[actix::test]
async fn draining_spools_what_the_database_has_not_taken_in_time() {
    let setup = Setup::start(2, |_| Ok(())).await;
    setup.archive.hangs.store(true, Relaxed);
    assert_eq!((setup.persistence.drain(seconds(3)).await.unwrap(), setup.spooled()), (false, 2));
}

#[actix::test]
async fn a_batch_that_times_out_is_halved_until_it_fits() {
    let setup = Setup::start(40, |_| Ok(())).await;
    setup.archive.fits.store(12, Relaxed);
    let caught_up = async { while setup.persistence.catch_up().await.is_err() {} };
    timeout(minutes(10), caught_up).await.unwrap();
    assert_eq!((setup.archive.written.lock().len(), setup.set_aside().len()), (40, 0));
}

mod costs;
mod properties;
mod workload;

use std::{collections::BTreeMap, sync::Arc};

use jiff::tz::TimeZone;
use proptest::prelude::*;

use super::*;
use crate::{
    directory::Key,
    history::{
        db::{database::History, error::Result},
        write::archive::Archive,
    },
    ledger::{Entry, Timeline, tests::jumbled},
    presence::tests::{Rig, key, minutes, open_in, seconds, seeded, timeline_of},
    time::{Calendar, Time},
};

async fn timeline(history: &History, key: &Key) -> Result<Timeline> {
    let extents = [(key.user.clone(), Time(0)..Time::NEVER)].into();
    let mut stored = timelines::load(&history.reader, &history.new_space(&key.space), &extents).await?;
    Ok(stored.remove(&key.user).unwrap().timeline)
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 32, ..seeded(16) })]

    #[test]
    fn the_database_ends_up_with_the_same_rows_in_any_order((changes, jumbled) in jumbled(), batch in 1..8usize) {
        let (folder, calendar, key) = (tempfile::tempdir()?, Calendar(TimeZone::UTC), key("ada"));
        let entries: Vec<Entry> = jumbled.into_iter().map(|change| Entry::Change(Arc::new(change))).collect();
        let (stored, filed) = actix::System::new().block_on(async {
            let history = History::create(&format!("sqlite:{}/db", folder.path().display()), TimeZone::UTC).await?;
            for batch in entries.chunks(batch) {
                history.write(batch).await?;
                let so_far = timeline(&history, &key).await?;
                let open = open_in(&so_far).map(|open| (key.clone(), open));
                assert_eq!(history.open_periods().await?, BTreeMap::from_iter(open));
                let ends = so_far.periods.iter().filter_map(|(id, period)| Some((*id, period.row.end?)));
                assert_eq!(history.ends(&Vec::from_iter(so_far.periods.keys().copied())).await?, ends.collect());
            }
            let mut filed = history.find(std::slice::from_ref(&key)).await?;
            Result::<_>::Ok((timeline(&history, &key).await?, filed.remove(&key)))
        })?;
        let mut expected = timeline_of(&changes);
        expected.sum_days(&crate::directory::Space::new(key.space, calendar.0));
        prop_assert_eq!(stored, expected);
        prop_assert_eq!(filed.and_then(|filed| filed.record).map(Arc::new), changes.last().map(|last| last.record.clone()));
    }
}

#[actix::test]
async fn a_session_that_arrives_after_its_user_has_gone_is_not_left_open() -> Result<()> {
    let mut ada = Rig::new("ada");
    let tab = ada.connect();
    ada.close(tab);
    let before = ada.record.clone();
    ada.wait(seconds(1));
    ada.connect();
    let late = ada.changes.pop().unwrap();
    ada.record = before;
    ada.wait(minutes(1));

    let folder = tempfile::tempdir().unwrap();
    let history = History::create(&format!("sqlite:{}/db", folder.path().display()), TimeZone::UTC).await?;
    for change in ada.changes.into_iter().chain([late]) {
        history.write(&[Entry::Change(Arc::new(change))]).await?;
    }
    let sessions = timeline(&history, &ada.key).await?.sessions;
    assert_eq!(Vec::from_iter(sessions.values().map(|session| session.row.end.is_some())), [true, true]);
    Ok(())
}

use std::sync::Arc;

use jiff::{civil::Date, tz::TimeZone};
use proptest::prelude::*;

use super::*;
use crate::{
    history::Archive,
    ledger::{Calendar, tests::jumbled},
    presence::tests::{key, seeded, timeline_of},
};

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 32, ..seeded(16) })]

    #[test]
    fn the_database_ends_up_with_the_same_rows_in_any_order((changes, jumbled) in jumbled(), batch in 1..8usize) {
        let (folder, calendar, key) = (tempfile::tempdir()?, Calendar(TimeZone::UTC), key("ada"));
        let entries: Vec<Entry> = jumbled.into_iter().map(|change| Entry::Change(Arc::new(change))).collect();
        let (stored, filed) = actix::System::new().block_on(async {
            let history = History::open(&format!("sqlite:{}/db", folder.path().display()), TimeZone::UTC).await?;
            for batch in entries.chunks(batch) {
                history.write(batch).await?;
            }
            let extents = [(key.user.clone(), Time(0)..Time::NEVER)].into();
            let mut stored = timelines::load(&history.reader, &history.new_space(&key.space), &extents).await?;
            let mut filed = history.find(&key.space, std::slice::from_ref(&key.user)).await?;
            Result::<_>::Ok((stored.remove(&key.user).unwrap().timeline, filed.remove(&key.user)))
        })?;
        let mut expected = timeline_of(&changes);
        expected.sum_days(&calendar, Date::MIN, Time::default());
        prop_assert_eq!(stored, expected);
        prop_assert_eq!(filed.and_then(|filed| filed.record).map(Arc::new), changes.last().map(|last| last.record.clone()));
    }
}

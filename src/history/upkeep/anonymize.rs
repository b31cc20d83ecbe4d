//! Keeps an erased user's daily totals under a random id, so that their departments' hours stay.

use rollcall_entity::{day, user};
use sea_orm::{Condition, EntityTrait, QueryFilter};

use crate::{
    directory::Key,
    history::{
        db::{database::WriteTransaction, error::Result, rows::day_of, sql::insert_missing},
        directory::{spaces::stored_space, user_rows},
        jobs::table::ErasureTask,
        write::timelines::{Edit, save_edits},
    },
    ledger::{Day, DayKey, Timeline},
};

/// Moves those of a user's `days` that are to be kept. They lose their times of arrival and leaving, by which a person
/// could be recognised.
pub async fn keep_days(
    transaction: &WriteTransaction<'_>,
    key: Key,
    days: Condition,
    task: &ErasureTask,
) -> Result<()> {
    let db = &**transaction;
    let locked_through = stored_space(db, &key.space).await?.and_then(|space| space.for_user(&key.user).lock.through());
    let rows = day::Entity::find().filter(days).all(db).await?;
    let is_kept = |(day, _): &(DayKey, Day)| task.anonymized || Some(day.date) <= locked_through;
    // A damaged day must not stop an erasure.
    let kept = Timeline { days: rows.iter().flat_map(day_of).filter(is_kept).collect(), ..Timeline::default() };
    if kept.days.is_empty() {
        return Ok(());
    }
    let (mut moved, nothing) = (kept.clone(), &Timeline::default());
    moved.days.values_mut().for_each(|day| (day.first_online_at, day.last_offline_at) = Day::NO_TIMES);
    let anonymous = Key { space: key.space.clone(), user: task.kept_as.clone() };
    // Summaries find users by their entries.
    let entry = user::Model { enabled: false, ..user_rows::blank(&anonymous.space, &anonymous.user) };
    insert_missing::<user::Entity>(db, vec![entry]).await?;
    let edits =
        [Edit { key, stored: &kept, timeline: nothing }, Edit { key: anonymous, stored: nothing, timeline: &moved }];
    save_edits(transaction, &edits).await
}

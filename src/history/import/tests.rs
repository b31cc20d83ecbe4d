use std::collections::{BTreeMap, BTreeSet};

use jiff::{Timestamp, ToSpan, civil::Date};
use proptest::{collection::vec, prelude::*, sample::select};

use super::{job::CheckedImport, parts::PastSession, warnings::Warnings};
use crate::{
    directory::{Actor, SpaceId, UserId},
    history::{
        db::{database::History, error::Result},
        directory::users::UserEdit,
        query::{
            filter::{Filter, Page},
            groups::{GroupBy, Question},
        },
        write::{archive::Archive, timelines},
    },
    ledger::{Entry, Timeline, tests::jumbled},
    presence::{
        SpanKind, State,
        tests::{key, seeded, timeline_of},
    },
    time::{Calendar, Time},
};

const MINUTE_MS: i64 = 60_000;
const NOW: Time = Time(4_000_000_000_000);
/// Zones, each with a day on which its clocks did something odd.
pub const ODD_DAYS: [(&str, &str); 9] = [
    ("Europe/Berlin", "2025-10-26"),
    ("Europe/Berlin", "2024-03-31"),
    // Midnight is skipped, or comes twice.
    ("America/Asuncion", "2023-10-01"),
    ("America/Havana", "2020-11-01"),
    // At 00:01, back into the day before.
    ("America/St_Johns", "2009-11-01"),
    ("Australia/Lord_Howe", "2024-04-07"),
    ("Asia/Kathmandu", "1986-01-01"),
    ("Antarctica/Troll", "2024-10-27"),
    // The whole day is skipped.
    ("Pacific/Apia", "2011-12-30"),
];

/// A user, and their session's start and length in minutes. Many start or end on the hour, so that they touch.
fn shifts() -> impl Strategy<Value = Vec<(usize, i64, i64)>> {
    let minutes = |range: std::ops::Range<i64>| prop_oneof![range.clone(), range.prop_map(|minutes| minutes / 60 * 60)];
    vec((0..2usize, minutes(-2400..2400), minutes(0..900)), 1..6)
}

fn everything<P>() -> Page<P> {
    Page { after: None, limit: 1000 }
}

async fn open(folder: &tempfile::TempDir, calendar: &Calendar) -> Result<History> {
    History::create(&format!("sqlite:{}/db", folder.path().display()), calendar.0.clone()).await
}

/// Returns the import's id, and the time that it was to add.
pub async fn import_sessions(history: &History, id: &SpaceId, mut sessions: Vec<PastSession>) -> Result<(i64, i64)> {
    let space = history.space_after_jobs(id).await?;
    let effect = history.check_sessions(&space, &mut sessions, NOW, &mut Warnings::default()).await?;
    let checked =
        CheckedImport { space: space.id, by: Actor::command("test"), rows: sessions.len(), effect, checked_at: NOW };
    let job = history.store_sessions(&checked, &mut sessions, &[]).await?;
    history.apply_import(&job).await?;
    history.clear_import(&job).await.map(|()| (job.id, checked.effect.added_ms))
}

async fn differences(history: &History) -> Result<Vec<String>> {
    let mut found = Vec::new();
    history.verify(&SpaceId::default(), false, NOW, |difference| found.push(difference.to_string())).await?;
    Ok(found)
}

/// Each import is made while the users are in another department; the zone is set before, or only after them.
async fn count_both_ways(zone: &str, day: &str, imports: Vec<Vec<(usize, i64, i64)>>, rezoned: bool) -> Result<()> {
    let (calendar, day) = (Calendar::named(zone).unwrap(), day.parse::<Date>().unwrap());
    let (folder, space, users) = (tempfile::tempdir().unwrap(), SpaceId::default(), ["ada", "bob"].map(UserId::stored));
    let history = open(&folder, &Calendar::named(if rezoned { "Asia/Kolkata" } else { zone }).unwrap()).await?;
    let at = |minute: i64| Time(calendar.start_of(day).0 + minute * MINUTE_MS);

    let mut minutes = BTreeMap::<(&UserId, i64), String>::new();
    for (number, import) in imports.iter().enumerate() {
        let department = format!("team-{}", number % 2);
        let moved = UserEdit { department: Some(department.parse().ok()), ..UserEdit::default() };
        for user in &users {
            let key = crate::directory::Key { space: space.clone(), user: user.clone() };
            history
                .edit_user(&key, crate::directory::EditMode::CreateOrChange, moved.clone(), &Actor::command("test"))
                .await?;
        }
        let mut sessions = Vec::new();
        for &(user, start, length) in import {
            let user = &users[user];
            (start..start + length).for_each(|minute| _ = minutes.entry((user, minute)).or_insert(department.clone()));
            sessions.push(PastSession {
                placement: None,
                inexact: None,
                row: 0,
                user: user.clone(),
                start: at(start),
                end: at(start + length),
                device: None,
            });
        }
        import_sessions(&history, &space, sessions).await?;
    }
    history.set_zone(&space, &calendar).await?;

    let mut counted = BTreeMap::<(Date, String, String), i64>::new();
    for ((user, minute), department) in minutes {
        let date = calendar.0.to_datetime(Timestamp::from_millisecond(at(minute).0).unwrap()).date();
        *counted.entry((date, user.to_string(), department)).or_default() += MINUTE_MS;
    }
    let filter = Filter::all(space);
    let daily = history.daily(&filter, Date::MIN..=Date::MAX, &everything(), NOW).await?.into_iter();
    let daily = daily.map(|(place, day)| {
        ((place.date, place.user.to_string(), place.department.unwrap().to_string()), day.totals.online_ms())
    });
    assert_eq!(BTreeMap::from_iter(daily), counted);
    assert_eq!(differences(&history).await?, [""; 0]);

    let ranges =
        [-40..=40, -40..=0, 0..=40, -1..=0, 1..=1].map(|days| day + days.start().days()..=day + days.end().days());
    for (dates, group_by) in ranges.iter().flat_map(|dates| {
        [GroupBy::User, GroupBy::Department, GroupBy::Date, GroupBy::Week, GroupBy::Month].map(|by| (dates, by))
    }) {
        let mut groups = BTreeMap::<String, (i64, BTreeSet<_>, BTreeSet<_>)>::new();
        for ((date, user, department), ms) in counted.iter().filter(|((date, ..), _)| dates.contains(date)) {
            let key = match group_by {
                GroupBy::User => user.clone(),
                GroupBy::Date => date.to_string(),
                GroupBy::Week => {
                    date.tomorrow().unwrap().nth_weekday(-1, jiff::civil::Weekday::Monday).unwrap().to_string()
                }
                GroupBy::Month => date.to_string()[..7].into(),
                _ => department.clone(),
            };
            let (total, users, days) = groups.entry(key).or_default();
            *total += ms;
            users.insert(user);
            days.insert((user, date));
        }
        let expected =
            groups.into_iter().map(|(key, (ms, users, days))| (key, ms, ms, users.len() as i64, days.len() as i64));
        let question = Question { filter: filter.clone(), dates: dates.clone(), group_by, include_absent: false };
        let summed = history.summary(&question, &everything(), NOW, None).await?.into_iter().map(|(key, group)| {
            (key, group.tally.totals.online_ms(), group.tally.status_ms["available"], group.users, group.days)
        });
        assert_eq!(Vec::from_iter(summed), Vec::from_iter(expected), "{dates:?} by {group_by:?}");
    }
    Ok(())
}

/// The kind of time that an instant has, if any.
fn kind_at(timeline: &Timeline, time: Time) -> Option<&SpanKind> {
    let (_, span) = timeline.spans.range(..=time).next_back()?;
    span.ended_at.is_none_or(|end| time < end).then_some(&span.kind)
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 64, ..seeded(48) })]

    #[test]
    fn totals_agree_with_a_count_of_every_minute((zone, day) in select(&ODD_DAYS[..]), imports in vec(shifts(), 1..4), rezoned: bool) {
        actix::System::new().block_on(count_both_ways(zone, day, imports, rezoned))?;
    }

    #[test]
    fn an_import_fills_only_the_gaps_in_what_is_recorded((changes, _) in jumbled(), rows in vec((0..1200i64, 0..400i64), 1..5)) {
        let recorded = timeline_of(&changes);
        let (Some(first), Some(last)) = (changes.first(), changes.last()) else { return Ok(()) };
        let (from, to) = (first.record.changed_at.0, last.record.changed_at.0);
        let open_since = recorded.periods.values().find(|period| period.row.end.is_none()).map(|open| open.row.started_at);
        let at = |step: i64| Time(from + (to - from) * (step - 100) / 1000).min(open_since.unwrap_or(NOW));
        let (folder, key) = (tempfile::tempdir()?, key("ada"));
        let session = |&(start, length)| PastSession { row: 0, user: key.user.clone(), start: at(start), end: at(start + length), device: None, placement: None, inexact: None };
        let sessions: Vec<PastSession> = rows.iter().map(session).collect();

        let ([once, twice], faults) = actix::System::new().block_on(async {
            let history = open(&folder, &Calendar::named("Asia/Kolkata").unwrap()).await?;
            history.write(&Vec::from_iter(changes.iter().cloned().map(|change| Entry::Change(change.into())))).await?;
            let import = async || {
                import_sessions(&history, &key.space, sessions.clone()).await?;
                let (space, extents) = (history.new_space(&key.space), [(key.user.clone(), Time(0)..Time::NEVER)].into());
                Result::<_>::Ok(timelines::load(&history.reader, &space, &extents).await?.remove(&key.user).unwrap().timeline)
            };
            Result::<_>::Ok(([import().await?, import().await?], differences(&history).await?))
        })?;
        prop_assert_eq!(&once, &twice);
        prop_assert_eq!(faults, [""; 0]);
        let edges = recorded.spans.values().flat_map(|span| [Some(span.started_at), span.ended_at]).flatten();
        for time in edges.chain(sessions.iter().flat_map(|session| [session.start, session.end])).flat_map(|time| [time, Time(time.0 - 1)]) {
            let imported = sessions.iter().any(|session| (session.start..session.end).contains(&time));
            match (kind_at(&recorded, time), kind_at(&once, time)) {
                (None, Some(kind)) => prop_assert!(imported && kind.state == State::Active && kind.excluded.is_none()),
                (None, None) => prop_assert!(!imported),
                (before, after) => prop_assert_eq!(before, after),
            }
        }
    }
}

#[actix::test]
async fn a_row_that_covers_too_many_periods_is_refused() -> Result<()> {
    let (folder, space) = (tempfile::tempdir().unwrap(), SpaceId::default());
    let history = open(&folder, &Calendar(jiff::tz::TimeZone::UTC)).await?;
    let at = |hour: i64| Time(1_700_000_000_000 + hour * 60 * MINUTE_MS);
    let row = |start, end| PastSession {
        row: 2,
        user: key("ada").user,
        start: at(start),
        end: at(end),
        device: None,
        placement: None,
        inexact: None,
    };
    import_sessions(&history, &space, Vec::from_iter((0..301).map(|number| row(2 * number, 2 * number + 1)))).await?;
    let refusal = import_sessions(&history, &space, vec![row(0, 601)]).await.unwrap_err();
    assert_eq!(refusal.to_string(), r#"row 2: it would merge more than 300 periods of "ada"; check its times"#);
    import_sessions(&history, &space, vec![row(0, 600)]).await?;
    assert_eq!(differences(&history).await?, Vec::<String>::new());
    Ok(())
}

use std::time::Duration;

use jiff::Timestamp;

use super::*;
use crate::time::{Calendar, CalendarUnit, Stamp, Time};

fn at(time: &str) -> Time {
    time.parse::<Timestamp>().unwrap().into()
}

fn berlin() -> Calendar {
    Calendar::named("Europe/Berlin").unwrap()
}

fn schedule(every: CalendarUnit, time: &str, now: &str) -> Schedule {
    let (query, format, to) = Default::default();
    let (report, time) = (ReportKind::Summary, time.to_owned().try_into().unwrap());
    let plan = Plan { report, query, every, at: time, format, to, is_webhook_trusted: false };
    Schedule::with_plan(None, plan, &berlin(), at(now))
}

/// Sends all that is due, and returns each one's due time and dates.
fn send(schedule: &mut Schedule, calendar: &Calendar, now: Time) -> Vec<String> {
    schedule.advance(calendar, now);
    let due = schedule.progress.deliveries.clone();
    due.iter().for_each(|delivery| schedule.note_result(delivery.due_at, None, now));
    due.iter()
        .map(|it| format!("{:.16} {}..{}", Stamp(it.due_at).to_string(), it.dates.start(), it.dates.end()))
        .collect()
}

fn hourly(mut schedule: Schedule, from: &str, hours: u32) -> Vec<String> {
    (0..hours).flat_map(|hour| send(&mut schedule, &berlin(), at(from) + Duration::from_secs(3600) * hour)).collect()
}

#[test]
fn a_time_that_the_clocks_skip_or_repeat_is_due_once() {
    let sent = |from| hourly(schedule(CalendarUnit::Day, "02:30", from), from, 48);
    assert_eq!(
        sent("2025-03-29T12:00Z"),
        ["2025-03-30T01:30 2025-03-29..2025-03-29", "2025-03-31T00:30 2025-03-30..2025-03-30"]
    );
    assert_eq!(
        sent("2025-10-25T12:00Z"),
        ["2025-10-26T00:30 2025-10-25..2025-10-25", "2025-10-27T01:30 2025-10-26..2025-10-26"]
    );
}

#[test]
fn the_week_or_month_that_has_just_ended_is_sent_on_the_first_day_of_the_next() {
    let sent = |every, from| hourly(schedule(every, "07:00", from), from, 24 * 7);
    assert_eq!(sent(CalendarUnit::Week, "2026-02-25T12:00Z"), ["2026-03-02T06:00 2026-02-23..2026-03-01"]);
    assert_eq!(sent(CalendarUnit::Month, "2026-03-01T05:00Z"), ["2026-03-01T06:00 2026-02-01..2026-02-28"]);
    assert_eq!(sent(CalendarUnit::Month, "2026-03-01T06:00Z"), [""; 0]);
}

#[test]
fn an_outage_is_made_up_for_and_a_wrong_clock_is_not_kept() {
    let mut daily = schedule(CalendarUnit::Day, "07:00", "2026-01-10T12:00Z");
    assert_eq!(send(&mut daily, &berlin(), at("2026-01-13T12:00Z")).len(), 3);
    assert_eq!(send(&mut daily, &berlin(), at("2027-01-13T12:00Z")).len(), 7);
    assert_eq!(send(&mut daily, &berlin(), at("2026-01-13T12:05Z")), [""; 0]);
    assert_eq!(daily.next_at(&berlin()), at("2026-01-14T06:00Z"));
}

#[test]
fn a_new_zone_moves_the_next_time_and_repeats_none() {
    let (mut daily, west) =
        (schedule(CalendarUnit::Day, "07:00", "2026-01-10T12:00Z"), Calendar::named("America/Denver").unwrap());
    assert_eq!(send(&mut daily, &berlin(), at("2026-01-11T06:00Z")).len(), 1);
    assert_eq!(send(&mut daily, &west, at("2026-01-11T06:01Z")), [""; 0]);
    assert_eq!(send(&mut daily, &west, at("2026-01-12T14:00Z")), ["2026-01-12T14:00 2026-01-11..2026-01-11"]);
}

#[test]
fn a_failing_delivery_is_tried_less_and_less_often_for_a_day() {
    let (mut monthly, start) = (schedule(CalendarUnit::Month, "07:00", "2026-01-10T12:00Z"), at("2026-01-10T12:00Z"));
    monthly.run(&berlin(), start).unwrap();
    let mut tries = Vec::new();
    while let Some(now) = monthly.delivery(start).map(|delivery| delivery.try_at) {
        monthly.note_result(start, Some("refused".into()), now);
        tries.push(now.since(start).as_secs());
    }
    assert_eq!((&tries[..4], tries.last().map(|last| last / 3600)), (&[0, 2, 4, 8][..], Some(24)));
    assert_eq!(monthly.progress.last.as_ref().unwrap().error.as_deref(), Some("refused"));
    assert_eq!(monthly.wake_at(&berlin()), at("2026-02-01T06:00Z"));
    assert_eq!((0..40).filter(|_| monthly.run(&berlin(), at("2026-01-20T12:00Z")).is_ok()).count(), 30);
}

use jiff::Timestamp;
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{
    evaluator::{Evaluator, Firing, ResolveReason, Verdict},
    rule::{Rule, RuleEdit},
};
use crate::time::{Calendar, Time};

fn edited(stored: Option<&Rule>, edit: Value) -> Result<Rule, String> {
    let typed: RuleEdit = serde_json::from_value(edit.clone()).map_err(|error| error.to_string())?;
    typed.apply(|name| edit.get(name).is_some(), stored).map_err(|fault| fault.to_string())
}

/// The verdicts on a series of counts.
fn verdicts(rule: Value, zone: &str, counts: impl IntoIterator<Item = (Time, u32)>) -> Vec<(Time, Verdict)> {
    let (rule, calendar) = (edited(None, rule).unwrap(), Calendar::named(zone).unwrap());
    let (mut evaluator, mut firing) = (Evaluator::new(None), false);
    let weigh = |(now, count)| {
        let verdict = evaluator.weigh(&rule, firing, count, &calendar, now)?;
        firing = matches!(verdict, Verdict::Fire(_));
        Some((now, verdict))
    };
    counts.into_iter().filter_map(weigh).collect()
}

/// The seconds at which it fires and resolves, in turn, given a count each second.
fn turns(rule: Value, counts: &[u32]) -> Vec<i64> {
    let counts = (0..).step_by(1000).map(Time).zip(counts.iter().copied());
    verdicts(rule, "UTC", counts).into_iter().map(|(at, _)| at.0 / 1000).collect()
}

/// The same for a department that nobody covers, over three days.
fn uncovered(hours: Value, zone: &str, from: &str) -> Vec<String> {
    let from = Time::from(from.parse::<Timestamp>().unwrap());
    let minutes = (0..3 * 1440).map(|minute| (Time(from.0 + minute * 60_000), 0));
    let found = verdicts(json!({"kind": "coverage", "below": 1, "hours": hours}), zone, minutes);
    assert!(
        found.iter().all(|(_, verdict)| !matches!(verdict, Verdict::Resolve { reason: ResolveReason::Cleared, .. }))
    );
    found.into_iter().map(|(at, _)| at.timestamp().strftime("%d %H:%M").to_string()).collect()
}

#[test]
fn coverage_fires_only_after_an_unbroken_shortage() {
    let rule = json!({"kind": "coverage", "below": 2, "for_seconds": 2});
    assert_eq!(turns(rule, &[2, 1, 1, 2, 1, 0, 1, 1, 2, 2]), [6, 8]);
}

#[test]
fn night_hours_keep_to_the_wall_clock_when_the_clocks_change() {
    let saturday_night = json!([{"days": ["sat"], "from": "22:00", "to": "06:00"}]);
    let night = |zone, from| uncovered(saturday_night.clone(), zone, from);
    assert_eq!(night("Europe/Berlin", "2026-03-27T12:00Z"), ["28 21:00", "29 04:00"]);
    assert_eq!(night("Europe/Berlin", "2026-10-23T12:00Z"), ["24 20:00", "25 05:00"]);
    // Midnight itself is skipped, and half an hour is.
    assert_eq!(night("America/Santiago", "2026-09-04T12:00Z"), ["06 02:00", "06 09:00"]);
    assert_eq!(night("Australia/Lord_Howe", "2026-10-02T00:00Z"), ["03 11:30", "03 19:00"]);
}

#[test]
fn hours_may_fill_a_day_and_join_the_next() {
    let hours =
        json!([{"days": ["sat"], "from": "00:00", "to": "24:00"}, {"days": ["sun"], "from": "00:00", "to": "09:30"}]);
    assert_eq!(uncovered(hours, "UTC", "2026-03-27T12:00Z"), ["28 00:00", "29 09:30"]);
    let round_the_clock = json!([{"days": ["sun"], "from": "08:00", "to": "08:00"}]);
    assert_eq!(uncovered(round_the_clock, "UTC", "2026-03-27T12:00Z"), ["29 08:00", "30 08:00"]);
}

#[test]
fn a_drop_fires_until_the_count_recovers_or_the_window_has_passed() {
    let rule = json!({"kind": "drop", "percent": 50, "within_seconds": 3, "minimum": 10});
    assert_eq!(turns(rule.clone(), &[10, 6, 5, 9, 9]), [2, 3]);
    assert_eq!(turns(rule.clone(), &[10, 0, 0, 0, 0, 0]), [1, 4]);
    assert!(turns(rule.clone(), &[9, 0, 0]).is_empty());
    assert!(turns(rule, &[20, 18, 16, 14, 12, 10, 9, 8]).is_empty());
}

#[test]
fn a_spike_from_nothing_needs_its_minimum() {
    let rule = json!({"kind": "spike", "percent": 200, "within_seconds": 2, "minimum": 5});
    assert_eq!(turns(rule, &[0, 0, 4, 5, 5, 5]), [3, 4]);
}

#[test]
fn a_judge_that_takes_over_resolves_nothing_that_still_holds() {
    let utc = Calendar::named("UTC").unwrap();
    let firing = |baseline| Some(Firing { since: Time(1000), count: 0, baseline });
    let coverage = edited(None, json!({"kind": "coverage", "below": 1, "for_seconds": 60})).unwrap();
    assert_eq!(Evaluator::new(firing(None)).weigh(&coverage, true, 0, &utc, Time(5000)), None);
    let drop = edited(None, json!({"kind": "drop", "percent": 50, "within_seconds": 60})).unwrap();
    assert_eq!(Evaluator::new(firing(Some(8))).weigh(&drop, true, 0, &utc, Time(5000)), None);
}

#[test]
fn an_edit_keeps_what_it_leaves_out_and_names_what_is_wrong() {
    let stored = edited(None, json!({"kind": "coverage", "department": 7, "below": 2, "name": "Desk"})).unwrap();
    let changed = edited(Some(&stored), json!({"below": 3, "name": null, "hours": []})).unwrap();
    let expected = json!({
        "kind": "coverage", "department": "7", "skills": [], "channel": null, "below": 3, "for_seconds": 0.0,
        "name": null, "hours": null,
    });
    assert_eq!(json!(changed), expected);
    for (edit, cause) in [
        (json!({"kind": null}), "kind"),
        (json!({"below": 0}), "below"),
        (json!({"for_seconds": -1}), "for_seconds"),
        (json!({"kind": "drop", "within_seconds": 5}), "percent"),
        (json!({"kind": "drop", "percent": 101, "within_seconds": 5}), "percent"),
        (json!({"kind": "spike", "percent": 101, "within_seconds": 1e300}), "within_seconds"),
        (json!({"kind": "spike", "percent": 1, "within_seconds": 5, "of": "visitors"}), "department"),
        (json!({"hours": [{"from": "9am", "to": "17:00"}]}), "9am"),
        (json!({"hours": [{"days": [], "from": "09:00", "to": "17:00"}]}), "days"),
    ] {
        let fault = edited(Some(&stored), edit).unwrap_err();
        assert!(fault.contains(cause), "{fault}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

    #[test]
    fn swings_agree_with_a_look_at_the_whole_window(
        counts in prop::collection::vec(0..12u32, 1..60),
        drop: bool,
        percent in 1..=100u32,
        within in 1..10usize,
        minimum in 0..12u32,
    ) {
        let holds = |at: usize| {
            let count = counts[at];
            counts[at.saturating_sub(within)..at].iter().any(|&before| match drop {
                true => count < before && before >= minimum && count * 100 <= before * (100 - percent),
                false => count > before && count >= minimum && count * 100 >= before * (100 + percent),
            })
        };
        let expected: Vec<i64> = (1..counts.len()).filter(|&at| holds(at) != holds(at - 1)).map(|at| at as i64).collect();
        let kind = if drop { "drop" } else { "spike" };
        let rule = json!({"kind": kind, "percent": percent, "within_seconds": within, "minimum": minimum});
        prop_assert_eq!(turns(rule, &counts), expected);
    }
}

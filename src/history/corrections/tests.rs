//! Lays corrections, imports, undos, locks and changes of zone over what the real writer records, in any order, and compares
//! the totals with a count of every second.

use std::{collections::BTreeMap, ops::Range, rc::Rc};

use jiff::{ToSpan, civil::Date};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use uuid::Uuid;

use super::{
    changes::Decision,
    table::{Correction, CorrectionState},
};
use crate::{
    directory::{Actor, Department, DepartmentId, EditMode, Fact, Profile, SpaceId, StatusId},
    fault::Code,
    history::{
        db::{
            database::History,
            error::{Error, Result},
        },
        directory::edit_space::DaysEdit,
        import::{
            parts::{PastSession, Placement},
            tests::{ODD_DAYS, import_sessions},
        },
        query::{
            filter::{Filter, Page},
            groups::{GroupBy, Question},
        },
        write::archive::Archive,
    },
    ledger::{CorrectionAction, Entry, Overlay, Totals},
    presence::{
        Attached, CorrectionId, Input, SpanKind, State,
        tests::{Rig, default_timings, key, seconds},
    },
    time::{Calendar, Time},
};

const HOUR: i64 = 3600;
const DEPARTMENTS: [&str; 3] = ["night", "sales", "support"];
const STATUSES: [&str; 3] = ["available", "busy", "meeting"];

/// By date and department: the totals, and the online time in each status.
type Report = BTreeMap<(Date, Option<DepartmentId>), (Totals, BTreeMap<StatusId, i64>)>;

struct Run {
    history: History,
    random: StdRng,
    calendar: Calendar,
    /// Those that departments have of their own.
    zones: BTreeMap<DepartmentId, Calendar>,
    start: Time,
    rig: Rig,
    tab: Option<Attached>,
    written: usize,
    /// The rows of each import that has not been undone.
    imports: Vec<(i64, Vec<PastSession>)>,
    waiting: Vec<Overlay>,
    /// In the order of approval, each with where its user belonged from each time on.
    approved: Vec<(Overlay, BTreeMap<Time, Option<DepartmentId>>)>,
    locked: Option<(Date, Report)>,
}

/// `None` if a lock refused it.
fn unless_locked<T>(result: Result<T>) -> Option<T> {
    match result {
        Err(Error::Fault(fault)) if fault.code == Code::Locked => None,
        other => Some(other.unwrap()),
    }
}

impl Run {
    fn pick<T: std::str::FromStr<Err: std::fmt::Debug>>(&mut self, ids: &[&str]) -> T {
        ids.choose(&mut self.random).unwrap().parse().unwrap()
    }

    /// Half of the times are on the hour, so that many ranges touch.
    fn past_range(&mut self, until: Time, longest: i64) -> Range<Time> {
        let step = *[1, HOUR].choose(&mut self.random).unwrap();
        let start = self.random.random_range(0..(until.0 - self.start.0) / 1000) / step * step;
        let length = (self.random.random_range(0..longest) / step + 1) * step;
        Time(self.start.0 + start * 1000)..Time(self.start.0 + (start + length) * 1000).min(until)
    }

    async fn live(&mut self) {
        let pause = seconds(self.random.random_range(1..5 * HOUR as u64));
        match (self.tab, self.random.random_range(0..6)) {
            (None, _) => self.tab = Some(self.rig.connect()),
            (Some(_), 0) => self.rig.bye(self.tab.take().unwrap()),
            (Some(tab), 1) => self.rig.input(tab, seconds(0)),
            (Some(_), 2) => {
                let department = Some(Fact { value: self.pick(&DEPARTMENTS), issued: None });
                self.rig.tell(Input::Directory(Box::new(Profile { department, ..Profile::default() })));
            }
            (Some(_), _) => {
                let status: String = self.pick(&STATUSES);
                self.rig.set_status(&status, None);
            }
        }
        self.rig.wait(pause);
        // Some changes are written again, as after a crash.
        let from = self.written.saturating_sub(self.random.random_range(0..3));
        let entries = self.rig.changes[from..].iter().map(|change| Entry::Change(change.clone().into()));
        self.history.write(&Vec::from_iter(entries)).await.unwrap();
        self.written = self.rig.changes.len();
    }

    async fn correct(&mut self) {
        let action = *[CorrectionAction::Credit, CorrectionAction::Void].choose(&mut self.random).unwrap();
        let status = (action == CorrectionAction::Credit && self.random.random()).then(|| self.pick(&STATUSES));
        let (id, now) = (CorrectionId(Uuid::from_u128(self.random.random())), self.rig.now);
        let overlay = Overlay { id, times: self.past_range(now, 30 * HOUR), action, status, units: Vec::new() };
        let correction = Correction {
            key: key("ada"),
            overlay: overlay.clone(),
            reason: "a test".into(),
            state: CorrectionState::Requested,
            requested_by: None,
            requested_at: now,
            decided_by: None,
            decided_at: None,
            note: None,
        };
        let made = unless_locked(self.history.create_correction(correction, &Actor::command("test")).await);
        self.waiting.extend(made.map(|_| overlay));
    }

    async fn decide(&self, id: CorrectionId, from: CorrectionState, to: CorrectionState) -> bool {
        let decision = Decision { from, to, note: None, at: self.rig.now };
        unless_locked(self.history.decide_correction(&SpaceId::default(), id, decision, &Actor::command("test")).await)
            .is_some()
    }

    async fn approve(&mut self) {
        let overlay = self.waiting.swap_remove(self.random.random_range(0..self.waiting.len()));
        if self.decide(overlay.id, CorrectionState::Requested, CorrectionState::Approved).await {
            let recorded = self.recorded();
            let seconds = (0..).map(|second| Time(self.start.0 + second * 1000)).zip(&recorded);
            let mut units = Vec::from_iter(seconds.filter_map(|(at, kind)| Some((at, &kind.as_ref()?.department))));
            units.dedup_by_key(|(_, department)| *department);
            units[0].0 = self.start;
            self.approved.push((overlay, units.into_iter().map(|(at, department)| (at, department.clone())).collect()));
        }
    }

    async fn withdraw(&mut self) {
        let place = self.random.random_range(0..self.approved.len());
        if self.decide(self.approved[place].0.id, CorrectionState::Approved, CorrectionState::Withdrawn).await {
            self.approved.remove(place);
        }
    }

    async fn import(&mut self) {
        let open_since =
            self.rig.timeline().periods.values().find(|it| it.row.end.is_none()).map(|it| it.row.started_at);
        let mut rows = Vec::new();
        for row in 0..self.random.random_range(1..5) {
            let Range { start, end } = self.past_range(open_since.unwrap_or(self.rig.now), 12 * HOUR);
            let placement = Placement {
                department: Some(Some(self.pick(&DEPARTMENTS))),
                position: None,
                status: Some(self.pick(&STATUSES)),
            };
            rows.push(PastSession {
                row,
                user: key("ada").user,
                start,
                end,
                device: None,
                placement: Some(placement.into()),
                inexact: None,
            });
        }
        // A file is often imported twice.
        if let Some((_, earlier)) = self.imports.last().filter(|_| self.random.random_ratio(1, 4)) {
            rows.extend(earlier.iter().map(|session| PastSession { row: session.row + 10, ..session.clone() }));
        }
        rows.sort_by_key(|session| (session.start, session.end, session.row));
        let before = self.online_ms().await;
        if let Some((id, added_ms)) =
            unless_locked(import_sessions(&self.history, &SpaceId::default(), rows.clone()).await)
        {
            assert_eq!(self.online_ms().await, before + added_ms, "the preview");
            self.imports.push((id, rows));
        }
    }

    async fn undo(&mut self) {
        let place = self.random.random_range(0..self.imports.len());
        if let Some(job) = unless_locked(
            self.history.begin_undo(&SpaceId::default(), self.imports[place].0, &Actor::command("test")).await,
        ) {
            self.history.undo_import(&job.unwrap()).await.unwrap();
            self.imports.remove(place);
        }
    }

    async fn edit_days(&mut self, locked_through: Option<Option<Date>>, calendar: Option<Calendar>) {
        let before = self.online_ms().await;
        let space = self.history.edit_days(&SpaceId::default(), DaysEdit { calendar, locked_through }).await.unwrap();
        self.calendar = space.calendar;
        assert_eq!(self.online_ms().await, before, "the hours of all days together");
    }

    async fn give_a_department(&mut self, timezone: Option<Calendar>) {
        let (department, before): (DepartmentId, _) = (self.pick(&DEPARTMENTS), self.online_ms().await);
        let edit = |it: &mut Department| it.timezone = timezone.clone();
        let (space, by) = (SpaceId::default(), Actor::command("test"));
        let (_, job) =
            self.history.edit_department(&space, &department, EditMode::CreateOrChange, edit, &by).await.unwrap();
        if let Some(job) = job {
            self.history.rebuild_days(&job).await.unwrap();
        }
        self.zones.remove(&department);
        self.zones.extend(timezone.map(|calendar| (department, calendar)));
        assert_eq!(self.online_ms().await, before, "the hours of all days together");
    }

    async fn lock(&mut self) {
        let through = self.calendar.date_of(self.rig.now) - self.random.random_range(1..4).days();
        let space = self.history.space_after_jobs(&SpaceId::default()).await.unwrap();
        if space.lock_through(Some(through)).end().latest() <= self.rig.now {
            self.locked = Some((through, self.report(through).await));
            self.edit_days(Some(Some(through)), None).await;
        }
    }

    async fn report(&self, through: Date) -> Report {
        let (filter, page) = (Filter::all(SpaceId::default()), Page { after: None, limit: 1000 });
        let days = self.history.daily(&filter, Date::MIN..=through, &page, self.rig.now).await.unwrap();
        let days = days.into_iter().filter(|(_, day)| day.totals != Totals::default());
        days.map(|(at, day)| ((at.date, at.department), (day.totals, day.status_ms))).collect()
    }

    async fn online_ms(&self) -> i64 {
        self.report(Date::MAX).await.values().map(|(totals, _)| totals.online_ms()).sum()
    }

    /// What each second since the start was recorded or imported as.
    fn recorded(&self) -> Vec<Option<Rc<SpanKind>>> {
        let second = |at: Time| ((at.0 - self.start.0) / 1000) as usize;
        let mut seconds = vec![None; second(self.rig.now)];
        for PastSession { start, end, placement, .. } in self.imports.iter().flat_map(|(_, rows)| rows).rev() {
            let Placement { department, status, .. } = Placement::clone(placement.as_ref().unwrap());
            let kind = SpanKind {
                state: State::Active,
                excluded: None,
                status: status.unwrap(),
                department: department.unwrap(),
                position: None,
            };
            seconds[second(*start)..second(*end)].fill(Some(kind.into()));
        }
        for span in self.rig.timeline().spans.into_values() {
            seconds[second(span.started_at)..second(span.ended_at.unwrap_or(self.rig.now))]
                .fill(Some(span.kind.into()));
        }
        seconds
    }

    fn count_every_second(&self) -> Report {
        let (mut report, recorded) = (Report::new(), self.recorded());
        let seconds = Vec::from_iter(recorded.iter().enumerate().map(|(second, kind)| {
            let at = Time(self.start.0 + second as i64 * 1000);
            let correction = self.approved.iter().rfind(|(overlay, _)| overlay.times.contains(&at));
            let unit =
                correction.and_then(|(_, units)| units.range(..=at).next_back()).map(|(_, department)| department);
            (
                // Clocks change on the minute.
                Time(self.start.0 + second as i64 / 60 * 60_000),
                kind.as_deref(),
                correction.map(|(overlay, _)| (overlay.action, &overlay.status)),
                unit,
            )
        }));
        for alike in seconds.chunk_by(|one, next| one == next) {
            let ((minute, kind, correction, unit), ms) = (alike[0], alike.len() as i64 * 1000);
            let Some(department) = kind.map(|kind| &kind.department).or(unit) else { continue };
            let date = department.as_ref().and_then(|id| self.zones.get(id)).unwrap_or(&self.calendar).date_of(minute);
            let (totals, by_status) = report.entry((date, department.clone())).or_default();
            let was = kind.map(|kind| Totals::of(kind, Time(0), Time(ms))).unwrap_or_default();
            let (is, status) = match correction {
                None => (was, None),
                Some((CorrectionAction::Void, _)) => (Totals::default(), None),
                Some((CorrectionAction::Credit, status)) => {
                    (Totals { active_ms: ms, ..Totals::default() }, status.clone())
                }
            };
            *totals += Totals { corrected_ms: is.online_ms() - was.online_ms(), ..is };
            let status = status.or(kind.map(|kind| kind.status.clone())).unwrap_or(StatusId::stored("available"));
            if is.online_ms() > 0 {
                *by_status.entry(status).or_default() += ms;
            }
        }
        report.retain(|_, (totals, _)| *totals != Totals::default());
        report
    }

    async fn assert_everything_agrees(&self) {
        let (space, now, counted) = (SpaceId::default(), self.rig.now, self.count_every_second());
        assert_eq!(self.report(Date::MAX).await, counted);
        self.history.verify(&space, false, now, |difference| panic!("{difference}")).await.unwrap();
        assert_eq!(self.history.verify_unit_totals(&space, false).await.unwrap(), [""; 0]);

        let (filter, mut whole) = (Filter::all(space), Totals::default());
        counted.values().for_each(|(totals, _)| whole += *totals);
        for group_by in [GroupBy::User, GroupBy::Department, GroupBy::Date, GroupBy::Week] {
            let dates = Date::constant(1980, 1, 1)..=Date::constant(2030, 1, 1);
            let (question, mut summed) =
                (Question { filter: filter.clone(), dates, group_by, include_absent: false }, Totals::default());
            let groups = self.history.summary(&question, &Page { after: None, limit: 1000 }, now, None).await;
            groups.unwrap().iter().for_each(|(_, group)| summed += group.tally.totals);
            assert_eq!(summed, whole, "by {group_by:?}");
        }
        let (mut page, mut listed, mut reach) = (Page { after: None, limit: 7 }, Totals::default(), Time(0));
        while let spans @ [.., last] = &self.history.corrected_spans(&filter, self.start..now, &page).await.unwrap()[..]
        {
            for span in spans {
                assert!(
                    std::mem::replace(&mut reach, span.ended_at.unwrap_or(now)) <= span.started_at,
                    "spans overlap"
                );
                listed += Totals::of(&span.kind, span.started_at, reach);
            }
            page.after = Some(last.position());
        }
        assert_eq!(listed, Totals { corrected_ms: 0, ..whole }, "the corrected spans");
    }
}

#[actix::test]
async fn totals_agree_with_a_count_of_every_second() {
    let seeds = std::env::var("ROLLCALL_CORRECTION_SEEDS").map_or(12, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let (zone, day) = ODD_DAYS[seed % ODD_DAYS.len()];
        println!("seed {seed}, in {zone}");
        let (folder, calendar) = (tempfile::tempdir().unwrap(), Calendar::named(zone).unwrap());
        let start = calendar.start_of(day.parse::<Date>().unwrap() - 2.days());
        let mut run = Run {
            history: History::create(&format!("sqlite:{}/db", folder.path().display()), calendar.0.clone())
                .await
                .unwrap(),
            random: StdRng::seed_from_u64(seed as u64),
            rig: Rig::with("ada", start + seconds(20 * HOUR as u64), default_timings()),
            calendar,
            zones: BTreeMap::new(),
            start,
            tab: None,
            written: 0,
            imports: Vec::new(),
            waiting: Vec::new(),
            approved: Vec::new(),
            locked: None,
        };
        run.live().await;
        for _ in 0..60 {
            match run.random.random_range(0..22) {
                0..3 => run.correct().await,
                3..6 if !run.waiting.is_empty() => run.approve().await,
                6 if !run.approved.is_empty() => run.withdraw().await,
                7..10 => run.import().await,
                10..12 if !run.imports.is_empty() => run.undo().await,
                12 if seed % 2 == 1 => run.lock().await,
                13 if seed % 2 == 1 => {
                    let zone: String = run.pick(&[zone, "Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kolkata"]);
                    run.edit_days(None, Some(Calendar::named(&zone).unwrap())).await;
                }
                14..16 if seed % 4 != 0 => {
                    let zone: String = run.pick(&["none", "Asia/Tokyo", "America/Los_Angeles", "Pacific/Kiritimati"]);
                    run.give_a_department(Calendar::named(&zone).ok()).await;
                }
                _ => run.live().await,
            }
            if let Some((through, report)) = &run.locked {
                assert_eq!(&run.report(*through).await, report, "the locked days");
            }
        }
        run.edit_days(Some(None), None).await;
        run.assert_everything_agrees().await;
    }
}

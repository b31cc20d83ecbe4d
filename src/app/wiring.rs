//! Gives each service the parts of the node that it uses.

use std::sync::Arc;

use super::node::Node;
use crate::{
    actors::{dispatch::Dispatcher, session::SessionParts},
    services::{
        ASSIGNMENT_REQUESTS, AlertService, AssignmentReportService, AssignmentService, AuditService,
        BackendSessionService, ConcurrencyService, CorrectionService, DepartmentService, DisconnectService,
        ErasureService, ExportService, FEED_WAITS, FeedService, Flusher, HealthService, HeartbeatService,
        ImportService, KeyService, ListService, LoginService, NoticeService, OnlineService, PastImportService,
        Permissions, PersonalDataService, PositionService, ReportService, ResumeService, RosterService, ScheduleSender,
        ScheduleService, ScheduledReports, Services, SetStatusService, ShiftReportService, ShiftService, SignInService,
        SiteNowService, SiteReportService, SpaceService, StatusService, TrackingService, UserService, WatchService,
        observer_shares,
    },
    shares::Shares,
};

pub fn services(node: &Node) -> Services {
    let Node { history, settings, visitors, spaces, connections, pools, stopping, .. } = node;
    let (engine, signals) = (&node.users.engine, node.signals());
    let permissions = Permissions { reader: engine.reader.clone(), history: history.clone() };
    let flusher = Flusher { persistence: engine.persistence.clone(), history: history.clone() };
    let sign_in = SignInService {
        engine: engine.clone(),
        verifier: node.verifier.clone(),
        spaces: spaces.clone(),
        key_uses: node.key_uses.clone(),
    };
    let audit = &node.audit_log;
    let set_status = SetStatusService {
        audit: audit.clone(),
        engine: engine.clone(),
        history: history.clone(),
        spaces: spaces.clone(),
        permissions: permissions.clone(),
        flusher: flusher.clone(),
    };
    let space_service = SpaceService {
        engine: engine.clone(),
        history: history.clone(),
        signals: signals.clone(),
        long_writes: pools.writes.clone(),
        default_zone: settings.presence.timezone.clone(),
    };
    let cached_spaces = spaces.clone();
    Services {
        alerts: AlertService {
            history: history.clone(),
            clock: engine.clock.clone(),
            permissions: permissions.clone(),
            signals: signals.clone(),
            job: node.alert_wakeup.clone(),
        },
        assignment_reports: AssignmentReportService {
            history: history.clone(),
            clock: engine.clock.clone(),
            permissions: permissions.clone(),
            flusher: flusher.clone(),
        },
        assignments: AssignmentService {
            engine: engine.clone(),
            dispatcher: Dispatcher::new(engine.clone(), Box::new(move |id| cached_spaces.peek(id))),
            history: history.clone(),
            permissions: permissions.clone(),
            sign_in: sign_in.clone(),
            flusher: flusher.clone(),
            places: Shares::new(ASSIGNMENT_REQUESTS),
            stopping: stopping.clone(),
        },
        audit: AuditService { history: history.clone(), log: audit.clone() },
        backend_sessions: BackendSessionService {
            engine: engine.clone(),
            history: history.clone(),
            sign_in: sign_in.clone(),
            set_status: set_status.clone(),
            flusher: flusher.clone(),
        },
        concurrency: ConcurrencyService {
            users: engine.clone(),
            visitors: visitors.engine.clone(),
            history: history.clone(),
            permissions: permissions.clone(),
            settings: settings.clone(),
        },
        corrections: CorrectionService {
            history: history.clone(),
            persistence: engine.persistence.clone(),
            clock: engine.clock.clone(),
            permissions: permissions.clone(),
        },
        departments: DepartmentService {
            history: history.clone(),
            persistence: engine.persistence.clone(),
            signals: signals.clone(),
            spaces: space_service.clone(),
        },
        disconnect: DisconnectService {
            audit: audit.clone(),
            engine: engine.clone(),
            history: history.clone(),
            permissions: permissions.clone(),
            signals: signals.clone(),
            flusher: flusher.clone(),
        },
        erasure: ErasureService {
            audit: audit.clone(),
            engine: engine.clone(),
            history: history.clone(),
            visitors: visitors.clone(),
            signals: signals.clone(),
        },
        exports: ExportService { audit: audit.clone(), pools: pools.clone(), folder: settings.server.data_dir.clone() },
        feed: FeedService {
            history: history.clone(),
            permissions: permissions.clone(),
            sign_in: sign_in.clone(),
            waiters: node.feed_waiters.clone(),
            places: Shares::new(FEED_WAITS),
            short_reads: pools.short_reads.clone(),
            metrics: node.metrics.clone(),
            stopping: stopping.clone(),
        },
        health: HealthService {
            users: engine.clone(),
            visitors: visitors.engine.clone(),
            history: history.clone(),
            connections: connections.clone(),
            spaces: spaces.clone(),
            open_files: node.open_files,
            memberships: node.memberships(),
            stopping: stopping.clone(),
            scraping: Arc::default(),
        },
        heartbeat: HeartbeatService { engine: engine.clone(), visitors: visitors.clone(), sign_in: sign_in.clone() },
        imports: ImportService {
            signals: signals.clone(),
            engine: engine.clone(),
            history: history.clone(),
            flusher: flusher.clone(),
            uploads: pools.uploads.clone(),
            long_writes: pools.writes.clone(),
            settings: settings.clone(),
        },
        keys: KeyService { history: history.clone(), uses: node.key_uses.clone(), signals: signals.clone() },
        lists: ListService { history: history.clone(), clock: engine.clock.clone(), permissions: permissions.clone() },
        login: LoginService::new(node.logins.clone(), sign_in.clone(), settings.clone()),
        notices: NoticeService {
            audit: audit.clone(),
            signals: signals.clone(),
            frame_limit: settings.limits.frame,
            permissions: permissions.clone(),
            budget: Arc::default(),
        },
        online: OnlineService {
            engine: engine.clone(),
            spaces: spaces.clone(),
            history: history.clone(),
            visitors: visitors.clone(),
            permissions: permissions.clone(),
        },
        past_imports: PastImportService { history: history.clone(), long_writes: pools.writes.clone() },
        personal_data: PersonalDataService { engine: engine.clone(), history: history.clone(), audit: audit.clone() },
        positions: PositionService { history: history.clone(), persistence: engine.persistence.clone() },
        reports: ReportService {
            history: history.clone(),
            clickhouse: node.clickhouse.clone(),
            clock: engine.clock.clone(),
            permissions: permissions.clone(),
        },
        roster: RosterService {
            engine: engine.clone(),
            history: history.clone(),
            permissions: permissions.clone(),
            flusher: flusher.clone(),
        },
        schedules: ScheduleService {
            history: history.clone(),
            clock: engine.clock.clone(),
            settings: settings.clone(),
            changed: Arc::default(),
        },
        shift_reports: ShiftReportService {
            history: history.clone(),
            clock: engine.clock.clone(),
            permissions: permissions.clone(),
            flusher: flusher.clone(),
        },
        shifts: ShiftService { history: history.clone(), permissions: permissions.clone(), flusher: flusher.clone() },
        site_now: SiteNowService {
            visitors: visitors.clone(),
            history: history.clone(),
            reports: pools.reports.clone(),
        },
        site_reports: SiteReportService {
            sites: visitors.sites.clone(),
            clock: visitors.engine.clock.clone(),
            reports: pools.reports.clone(),
            exact_up_to: settings.visitors.exact_up_to,
        },
        statuses: StatusService {
            engine: engine.clone(),
            history: history.clone(),
            spaces: spaces.clone(),
            signals: signals.clone(),
        },
        tracking: TrackingService {
            visitors: visitors.clone(),
            spaces: spaces.clone(),
            heartbeat: settings.visitors.heartbeat,
            stopping: stopping.clone(),
        },
        users: UserService {
            engine: engine.clone(),
            history: history.clone(),
            permissions: permissions.clone(),
            signals: signals.clone(),
            flusher: flusher.clone(),
        },
        watches: WatchService {
            observers: observer_shares(settings),
            engine: engine.clone(),
            spaces: spaces.clone(),
            connections: connections.clone(),
            sign_in: sign_in.clone(),
            settings: settings.clone(),
            stopping: stopping.clone(),
        },
        set_status,
        sign_in,
        spaces: space_service,
    }
}

pub fn resume_service(node: &Node, services: &Services) -> ResumeService {
    ResumeService {
        history: node.history.clone(),
        imports: services.imports.clone(),
        past_imports: services.past_imports.clone(),
        spaces: services.spaces.clone(),
        erasure: services.erasure.clone(),
        supervisor: node.supervisor.clone(),
        left_over: node.jobs_left_over.clone(),
    }
}

pub fn schedule_sender(node: &Node, services: &Services) -> ScheduleSender {
    ScheduleSender {
        history: node.history.clone(),
        spaces: node.spaces.clone(),
        persistence: node.users.engine.persistence.clone(),
        clock: node.clock.clone(),
        reports: ScheduledReports {
            reports: services.reports.clone(),
            shift_reports: services.shift_reports.clone(),
            assignment_reports: services.assignment_reports.clone(),
            exports: services.exports.clone(),
        },
        settings: node.settings.clone(),
        changed: services.schedules.changed.clone(),
        stopping: node.stopping.clone(),
    }
}

pub fn session_parts(node: &Node, services: &Services) -> Arc<SessionParts> {
    Arc::new(SessionParts {
        engine: node.users.engine.clone(),
        connections: node.connections.clone(),
        sign_in: services.sign_in.clone(),
        set_status: services.set_status.clone(),
        watches: services.watches.clone(),
        settings: node.settings.clone(),
        stopping: node.stopping.clone(),
    })
}

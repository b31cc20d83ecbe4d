//! Every service that a route may call. `app` puts them together.

use super::{
    alerts::AlertService, concurrency::ConcurrencyService, departments::DepartmentService,
    disconnect::DisconnectService, erasure::ErasureService, exports::ExportService, feed::FeedService,
    health::HealthService, heartbeat::HeartbeatService, imports::ImportService, lists::ListService,
    notices::NoticeService, online::OnlineService, positions::PositionService, reports::ReportService,
    set_status::SetStatusService, sign_in::SignInService, site_now::SiteNowService, site_reports::SiteReportService,
    spaces::SpaceService, statuses::StatusService, tracking::TrackingService, users::UserService,
    watches::WatchService,
};

pub struct Services {
    pub alerts: AlertService,
    pub concurrency: ConcurrencyService,
    pub departments: DepartmentService,
    pub disconnect: DisconnectService,
    pub erasure: ErasureService,
    pub exports: ExportService,
    pub feed: FeedService,
    pub health: HealthService,
    pub heartbeat: HeartbeatService,
    pub imports: ImportService,
    pub lists: ListService,
    pub notices: NoticeService,
    pub online: OnlineService,
    pub positions: PositionService,
    pub reports: ReportService,
    pub set_status: SetStatusService,
    pub sign_in: SignInService,
    pub site_now: SiteNowService,
    pub site_reports: SiteReportService,
    pub spaces: SpaceService,
    pub statuses: StatusService,
    pub tracking: TrackingService,
    pub users: UserService,
    pub watches: WatchService,
}

//! One file for each use case.
//!
//! A service checks the caller's permission and then does the work, so routes, frames and commands cannot disagree about
//! either. Its fields are the parts of the node that it uses, and nothing else.

mod alerts;
mod all;
mod assignment_reports;
mod assignments;
mod audit;
mod backend_sessions;
mod common;
mod concurrency;
mod corrections;
mod departments;
mod disconnect;
mod erasure;
mod exports;
mod feed;
mod health;
mod heartbeat;
mod import_names;
mod imports;
mod keys;
mod lists;
mod login;
mod notices;
mod online;
mod past_imports;
mod personal_data;
mod positions;
mod replay;
mod report_rows;
mod reports;
mod resume;
mod roster;
mod schedule_sender;
mod scheduled_reports;
mod schedules;
mod set_status;
mod shift_reports;
mod shifts;
mod sign_in;
mod site_now;
mod site_reports;
mod space_policy;
mod spaces;
mod statuses;
mod tracking;
mod users;
mod watches;

pub use alerts::AlertService;
pub use all::Services;
pub use assignment_reports::{AssignmentReportService, AssignmentTotals, InChannel};
pub use assignments::{ASSIGNMENT_REQUESTS, AssignmentRequest, AssignmentService, AssignmentStep, Waiting};
pub use audit::{AuditQuery, AuditService};
pub use backend_sessions::{BackendSessionRequest, BackendSessionService, RenewedSession};
pub use common::{
    audit_log::AuditLog,
    edits::map_or_empty_list,
    error::{Error, Result, Submitted},
    flush::Flusher,
    idle::Idle,
    key_uses::KeyUses,
    pages::Pages,
    paging::{List, Order, Paging},
    permissions::{Permissions, Who},
    range::{Between, NamedRange},
    set_aside::SetAside,
    signals::Signals,
};
pub use concurrency::{ConcurrencyService, Concurrent, Counting};
pub use corrections::{CorrectionRequest, CorrectionService, DecisionNote};
pub use departments::{DepartmentEdit, DepartmentService, ShownDepartment};
pub use disconnect::DisconnectService;
pub use erasure::{ErasureService, Removal};
pub use exports::{ExportService, ExportedFile, Showing, Table, Tabular};
pub use feed::{Events, FEED_WAITS, FeedQuery, FeedService};
pub use health::HealthService;
pub use heartbeat::{Credential, Heartbeat, HeartbeatAnswer, HeartbeatService, Leave, SendMessage};
pub use imports::{ImportOptions, ImportService, Imported, IncomingFile};
pub use keys::{KeyRequest, KeyService};
pub use lists::ListService;
pub use login::{LoggedIn, LoginChoice, LoginFinish, LoginService, LoginStart, LoginStarted};
pub use notices::{NoticeRequest, NoticeService};
pub use online::{ForWork, Me, OnlineService, Room, Wanted};
pub use past_imports::PastImportService;
pub use personal_data::{PersonalData, PersonalDataService};
pub use positions::{Position, PositionEdit, PositionService};
pub use replay::{ReplayService, Replayed};
pub use report_rows::{DailyRow, Hours, SummaryRow};
pub use reports::{Grouping, ReportService};
pub use resume::ResumeService;
pub use roster::{Adhering, RosterEntry, RosterService};
pub use schedule_sender::ScheduleSender;
pub use scheduled_reports::ScheduledReports;
pub use schedules::{ScheduleEdit, ScheduleService, ShownSchedule};
pub use set_status::{SetStatusService, StatusRequest};
pub use shift_reports::{ShiftGrouping, ShiftReport, ShiftReportService, ShiftRow, ShiftTotals, StaffingRow};
pub use shifts::{ShiftEdit, ShiftService, ShownShift};
pub use sign_in::SignInService;
pub use site_now::{Now, SiteNowService, Visitor};
pub use site_reports::SiteReportService;
pub use spaces::{SpaceEdit, SpaceService};
pub use statuses::{StatusEdit, StatusService};
pub use tracking::{Arrival, Beat, OfView, Opened, Sender, TrackingService};
pub use users::{UserEdit, UserService};
pub use watches::{WatchService, observer_shares};

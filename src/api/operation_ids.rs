//! The names that generated clients give their methods.
//!
//! An operation's id is its handler's name, such as `list_users`. A handler that is named for its place in its module,
//! such as `reports::daily`, gets its public name here. Programs depend on these names, so they do not change.

use actix_web::http::Method;

const IDS: &[(Method, &str, &str)] = &[
    (Method::GET, "/healthz", "check_health"),
    (Method::GET, "/metrics", "get_metrics"),
    (Method::GET, "/openapi.json", "get_openapi"),
    (Method::GET, "/readyz", "check_readiness"),
    (Method::POST, "/v1/assignments", "create_assignment"),
    (Method::GET, "/v1/audit", "list_audit_entries"),
    (Method::GET, "/v1/available", "get_availability"),
    (Method::GET, "/v1/concurrency", "report_concurrency"),
    (Method::GET, "/v1/counts", "get_counts"),
    (Method::GET, "/v1/events", "list_events"),
    (Method::POST, "/v1/heartbeat", "send_heartbeat"),
    (Method::POST, "/v1/leave", "drop_connection"),
    (Method::GET, "/v1/me", "get_me"),
    (Method::GET, "/v1/node", "get_node"),
    (Method::POST, "/v1/notices", "send_notice"),
    (Method::GET, "/v1/online", "list_online_users"),
    (Method::GET, "/v1/periods", "list_periods"),
    (Method::GET, "/v1/reports/daily", "report_daily"),
    (Method::GET, "/v1/reports/summary", "report_summary"),
    (Method::GET, "/v1/rooms", "list_rooms"),
    (Method::GET, "/v1/sessions", "list_sessions"),
    (Method::GET, "/v1/socket", "open_socket"),
    (Method::GET, "/v1/spans", "list_spans"),
    (Method::GET, "/v1/stream", "watch_presence"),
    (Method::POST, "/v1/users/{id}/disconnect", "disconnect_user"),
    (Method::GET, "/v1/users/{id}/presence", "get_presence"),
    (Method::PUT, "/v1/users/{id}/status", "set_user_status"),
    (Method::POST, "/v1/visit", "open_view"),
    (Method::POST, "/v1/visit/beat", "renew_view"),
    (Method::GET, "/v1/visit/stream", "watch_visitor_count"),
    (Method::GET, "/v1/visitors/daily", "report_visitors_daily"),
    (Method::GET, "/v1/visitors/now", "get_visitors_now"),
    (Method::GET, "/v1/visitors/online", "list_online_visitors"),
    (Method::GET, "/v1/visitors/pages", "list_top_pages"),
    (Method::GET, "/v1/visitors/referrers", "list_top_referrers"),
    (Method::GET, "/v1/visitors/summary", "report_visitors_summary"),
];

/// `None` where the handler's name is the id.
pub fn operation_id(method: &Method, path: &str) -> Option<String> {
    IDS.iter().find(|route| route.0 == method && route.1 == path).map(|route| route.2.into())
}

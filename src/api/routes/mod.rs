//! The routes. Each is served and documented by being listed here.

mod alerts;
mod assignments;
mod audit;
mod backend_sessions;
mod concurrency;
mod control;
mod corrections;
mod departments;
mod events;
mod health;
mod heartbeat;
mod history;
mod import;
mod keys;
mod login;
mod node;
mod online;
mod personal_data;
mod positions;
mod reports;
mod schedules;
mod shifts;
mod spaces;
mod statuses;
mod stream;
mod users;
mod visit;
mod visitors;

use utoipa_actix_web::service_config::ServiceConfig;

pub fn all(routes: &mut ServiceConfig<'_>) {
    // Routes are tried in order, and these are called most.
    routes.service(visit::beat).service(visit::visit).service(visit::leave).service(visit::count_stream);
    routes.service(heartbeat::heartbeat).service(heartbeat::leave).service(stream::stream).service(stream::socket);
    routes.service(heartbeat::send_message);
    routes.service(online::online).service(online::counts).service(online::available).service(online::rooms);
    routes.service(online::presence).service(online::me);
    routes.service(assignments::assign).service(assignments::complete_assignment);
    routes.service(assignments::accept_assignment).service(assignments::decline_assignment);
    routes.service(assignments::list_assignments).service(assignments::get_assignment);
    routes.service(backend_sessions::renew_session).service(backend_sessions::end_session);
    routes.service(control::set_status).service(control::disconnect).service(control::broadcast);
    routes.service(history::sessions).service(history::periods).service(history::spans);
    routes.service(reports::daily).service(reports::summary).service(assignments::report_assignments);
    routes.service(concurrency::concurrency).service(shifts::report_shifts).service(shifts::report_staffing);
    routes.service(shifts::list_roster).service(shifts::list_shifts).service(shifts::get_shift);
    routes.service(shifts::put_shift).service(shifts::delete_shift);
    routes.service(schedules::list_schedules).service(schedules::get_schedule).service(schedules::put_schedule);
    routes.service(schedules::delete_schedule).service(schedules::run_schedule);
    routes
        .service(visitors::now::at_a_glance)
        .service(visitors::now::online_visitors)
        .service(visitors::sums::referrers);
    routes.service(visitors::lists::list_visits).service(visitors::lists::list_views);
    routes
        .service(visitors::sums::site_summary)
        .service(visitors::sums::site_days)
        .service(visitors::sums::viewed_pages);
    routes.service(import::import_users).service(import::import_sessions).service(import::import_shifts);
    routes.service(import::list_imports).service(import::undo_import).service(personal_data::export_user);
    routes.service(corrections::list_corrections).service(corrections::create_correction);
    routes.service(corrections::get_correction).service(corrections::withdraw_correction);
    routes.service(corrections::approve_correction).service(corrections::reject_correction);
    routes.service(users::list_users).service(users::get_user).service(users::put_user).service(users::delete_user);
    routes.service(positions::list_positions).service(positions::get_position);
    routes.service(positions::put_position).service(positions::delete_position);
    routes.service(spaces::list_spaces).service(spaces::delete_space);
    routes.service(spaces::get_space).service(spaces::put_space);
    routes
        .service(departments::list_departments)
        .service(departments::get_department)
        .service(departments::put_department)
        .service(departments::delete_department);
    routes.service(statuses::list_statuses).service(statuses::get_status);
    routes.service(statuses::put_status).service(statuses::delete_status);
    routes.service(events::events).service(alerts::list_alerts).service(alerts::get_alert);
    routes.service(alerts::put_alert).service(alerts::delete_alert);
    routes.service(health::healthz).service(health::readyz).service(health::metrics).service(health::describe);
    routes.service(keys::list_keys).service(keys::create_key).service(keys::revoke_key).service(audit::audit);
    routes.service(login::list_logins).service(login::start_login).service(login::finish_login);
    routes.service(node::node);
}

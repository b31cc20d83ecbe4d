//! The routes. Each is served and documented by being listed here.

mod control;
mod departments;
mod health;
mod heartbeat;
mod history;
mod online;
mod reports;
mod spaces;
mod statuses;
mod stream;

use utoipa_actix_web::service_config::ServiceConfig;

pub fn all(routes: &mut ServiceConfig<'_>) {
    routes
        .service(heartbeat::heartbeat)
        .service(heartbeat::leave)
        .service(stream::stream)
        .service(super::socket::socket);
    routes.service(online::online).service(online::counts).service(online::available).service(online::rooms);
    routes.service(online::presence).service(online::me);
    routes.service(control::set_status).service(control::disconnect).service(control::broadcast);
    routes.service(history::sessions).service(history::periods).service(history::spans);
    routes.service(reports::daily);
    routes.service(spaces::get_space).service(spaces::put_space);
    routes
        .service(departments::list_departments)
        .service(departments::get_department)
        .service(departments::put_department);
    routes.service(statuses::list_statuses).service(statuses::get_status);
    routes.service(statuses::put_status).service(statuses::delete_status);
    routes.service(health::healthz).service(health::readyz).service(health::metrics).service(super::openapi::describe);
}

//! Signing in through an identity provider, as the console does.

use actix_web::{
    get, post,
    web::{Data, Json},
};

use crate::{
    api::{extract::Body, problem::Result},
    services::{List, LoggedIn, LoginChoice, LoginFinish, LoginStart, LoginStarted, Sender, Services},
};

/// List the providers that one can sign in with
#[utoipa::path(tag = "Identity", security(()), responses((status = OK, body = List<LoginChoice>)))]
#[get("/v1/login")]
pub async fn list_logins(services: Data<Services>) -> Json<List<LoginChoice>> {
    Json(List { items: services.login.choices(), next: None })
}

/// Begin to sign in
#[utoipa::path(tag = "Identity", security(()), request_body = LoginStart, responses((status = OK, body = LoginStarted)))]
#[post("/v1/login/start")]
pub async fn start_login(services: Data<Services>, sender: Sender, body: Body) -> Result<Json<LoginStarted>> {
    Ok(Json(services.login.start(sender.peer.ip, body.strict(&[])).await?))
}

/// Finish signing in, on any node
#[utoipa::path(tag = "Identity", security(()), request_body = LoginFinish, responses((status = OK, body = LoggedIn)))]
#[post("/v1/login/finish")]
pub async fn finish_login(services: Data<Services>, sender: Sender, body: Body) -> Result<Json<LoggedIn>> {
    Ok(Json(services.login.finish(sender.peer.ip, body.strict(&[])).await?))
}

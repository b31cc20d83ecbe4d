//! `rollcall token`: signs a token for a user with the configured secret. It needs no running server.

use std::time::Duration;

use humantime_serde::re::humantime::parse_duration;
use serde_json::json;

use super::output::print;
use crate::{
    auth,
    directory::{DepartmentId, PositionId, Role, SpaceId, UserId},
    settings::{SecretName, Settings},
};

#[derive(clap::Args)]
pub struct Arguments {
    user: UserId,
    /// The name that others see
    #[arg(long)]
    name: Option<String>,
    #[arg(long)]
    department: Option<DepartmentId>,
    /// Further departments that a supervisor oversees, comma-separated
    #[arg(long, value_delimiter = ',')]
    departments: Option<Vec<DepartmentId>>,
    #[arg(long)]
    position: Option<PositionId>,
    /// [default: member]
    #[arg(long)]
    role: Option<Role>,
    /// [default: default]
    #[arg(long)]
    space: Option<SpaceId>,
    /// Rooms to grant, comma-separated: names, or prefixes that end in *
    #[arg(long, value_delimiter = ',')]
    rooms: Option<Vec<String>>,
    /// How long the token lasts
    #[arg(long, default_value = "12h", value_parser = parse_duration)]
    ttl: Duration,
}

pub fn run(mut settings: Settings, arguments: Arguments) -> anyhow::Result<()> {
    settings.find_secret(SecretName::TokenSecret)?;
    let Arguments { user, name, department, departments, position, role, space, rooms, ttl } = arguments;
    let claims = json!({
        "sub": user, "name": name, "department": department, "position": position,
        "departments": departments, "role": role, "space": space, "rooms": rooms,
    });
    print(auth::sign(&settings.auth, serde_json::from_value(claims)?, ttl)?)
}

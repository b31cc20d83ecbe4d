//! `rollcall demo`: runs an ordinary server in a temporary folder, with a made-up company that uses it through the
//! public API.

mod agent;
mod chats;
mod company;
mod past_visits;
mod rota;
mod shop;

use std::{convert::Infallible, future::pending, path::Path, rc::Rc, time::Duration};

use anyhow::Context;
use jiff::{Timestamp, ToSpan, tz::TimeZone};
use reqwest::Method;
use serde_json::{Value, json};

use self::{
    company::{DEPARTMENTS, POSITIONS, Person},
    rota::Rota,
};
use super::{
    client::{Client, Target, local_url},
    output::print,
    serve,
};
use crate::{app::Node, auth, history::Archive, settings::Settings};

/// Longer than anyone leaves a demo running. A long life is safe, because the signing secret is deleted when the demo
/// stops.
const TOKEN_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(clap::Args)]
pub struct Arguments {
    /// The port on 127.0.0.1; 0 takes any that is free
    #[arg(long, default_value_t = 7655)]
    port: u16,
}

pub async fn run(Arguments { port }: Arguments) -> anyhow::Result<()> {
    let folder = tempfile::Builder::new().prefix("rollcall-demo-").tempdir()?;
    let mut settings = settings(folder.path(), port)?;
    serve::start_log(&settings.log)?;
    let stop = serve::stop_signal()?;
    let listener = serve::listen(&settings).context("choose another port with --port")?;
    settings.server.listen = listener.local_addr()?;
    let node = Node::start(settings.clone()).await?;
    node.visitors.sites.write(&past_visits::changes(&settings, node.clock.now())?).await?;
    tokio::select! {
        served = node.serve(listener, stop) => served,
        Err(error) = populate(settings) => Err(error),
    }
}

/// The demo's settings. The user's settings file and environment are ignored, because either could point to a real
/// database.
fn settings(folder: &Path, port: u16) -> anyhow::Result<Settings> {
    let mut settings = Settings::load(None, [])?;
    settings.server.data_dir = folder.into();
    settings.server.listen = ([127, 0, 0, 1], port).into();
    settings.presence.timezone =
        Some(TimeZone::system()).filter(|zone| zone.iana_name().is_some()).unwrap_or(TimeZone::UTC);
    settings.presence.idle_after = agent::IDLE_AFTER;
    settings.log.level = "warn".into();
    settings.ensure_secrets()?;
    Ok(settings)
}

/// Imports the company, starts its simulated employees and shop visitors, and prints the sign-in links. Returns only on
/// an error.
async fn populate(settings: Settings) -> anyhow::Result<Infallible> {
    let people = company::people();
    let client = Rc::new(Client::new(settings.clone(), Target::default())?);
    load(&client, &people, &settings.presence.timezone).await?;

    let sign = |claims: Value| auth::sign(&settings.auth, serde_json::from_value(claims)?, TOKEN_LIFE);
    for person in people.iter().filter(|person| person.on_shift) {
        let agent = agent::work(settings.server.listen, sign(json!({"sub": person.id}))?, person.clone());
        actix::spawn(agent);
    }
    for seed in 0..shop::SHOPPERS {
        actix::spawn(shop::browse(client.clone(), seed));
    }

    for seed in 0..chats::CUSTOMERS {
        actix::spawn(chats::ask_for_help(client.clone(), seed));
    }

    correct_hours(&client, &people, &settings.presence.timezone, sign).await?;
    for (id, rule) in company::alerts() {
        client.send(client.request(Method::PUT, &format!("/v1/alerts/{id}")).json(&rule)).await?;
    }

    let url = local_url(settings.server.listen);
    let link =
        |user: &str, role: &str| anyhow::Ok(format!("{url}/#/?token={}", sign(json!({"sub": user, "role": role}))?));
    print(format!(
        "This is {}. The company, its people, their hours and its shop's visitors are simulated.\n\n\
         Open the console as an admin:\n{}\n\nAs the supervisor of Support:\n{}\n\nAs a wallboard:\n{}\n\n\
         As the payroll clerk, who reads everything and changes nothing:\n{}\n\n\
         Ctrl-C stops the demo and deletes its data.",
        company::NAME,
        link(&people[0].id, "admin")?,
        link(&people[1].id, "supervisor")?,
        link("wall", "viewer")?,
        link("payroll", "auditor")?,
    ))?;
    pending().await
}

async fn load(client: &Client, people: &[Person], zone: &TimeZone) -> anyhow::Result<()> {
    let space = (
        "spaces/default".to_owned(),
        json!({"name": company::NAME, "visitors": {"enabled": true}, "capacity": {"chat": 3}}),
    );
    let departments =
        DEPARTMENTS.map(|(id, name, parent)| (format!("departments/{id}"), json!({"name": name, "parent": parent})));
    let positions = POSITIONS.map(|(id, name)| (format!("positions/{id}"), json!({"name": name})));
    for (path, body) in [space].into_iter().chain(departments).chain(positions) {
        client.send(client.request(Method::PUT, &format!("/v1/{path}")).json(&body)).await?;
    }
    for (name, scope) in [("Payroll export", "history:read"), ("Chat router", "assignments")] {
        client.send(client.request(Method::POST, "/v1/keys").json(&json!({"name": name, "scopes": [scope]}))).await?;
    }
    let Rota { shifts, sessions } = Rota::of(people, Timestamp::now(), zone)?;
    for (kind, rows) in [("users", company::directory(people)), ("sessions", sessions), ("shifts", shifts)] {
        let request = client.request(Method::POST, &format!("/v1/import/{kind}"));
        client.send(request.header("content-type", "text/csv").body(rows)).await?;
    }
    Ok(())
}

/// Makes an approved credit, an approved void and two requests, and locks the month before last.
async fn correct_hours(
    client: &Client,
    people: &[Person],
    zone: &TimeZone,
    sign: impl Fn(Value) -> anyhow::Result<String>,
) -> anyhow::Result<()> {
    let today = Timestamp::now().to_zoned_datetime(zone.clone()).date();
    let corrections = [
        (1, 7, "credit", "Training before the shift", false),
        (2, 13, "void", "Left the tab open during a dentist's appointment", false),
        (1, 18, "credit", "Finished a call on the desk phone", true),
        (3, 8, "credit", "My laptop would not start", true),
    ];
    for ((days_ago, hour, action, reason, is_own), person) in corrections.into_iter().zip(&people[4..]) {
        let at = |hour| {
            today
                .saturating_sub(days_ago.days())
                .at(hour, 0, 0, 0)
                .to_zoned_datetime(zone.clone())
                .map(|it| it.timestamp())
        };
        let body =
            json!({"user": person.id, "from": at(hour)?, "to": at(hour + 1)?, "action": action, "reason": reason});
        let request = match is_own {
            true => {
                client.public_request(Method::POST, "/v1/corrections").bearer_auth(sign(json!({"sub": person.id}))?)
            }
            false => client.request(Method::POST, "/v1/corrections"),
        };
        client.send(request.json(&body)).await?;
    }
    let locked_through = today.saturating_sub(2.months()).last_of_month();
    client
        .send(client.request(Method::PUT, "/v1/spaces/default").json(&json!({"locked_through": locked_through})))
        .await?;
    Ok(())
}

use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};
use sea_orm::ConnectionTrait;

use super::company;
use crate::{
    services::{certificates::Certificates, database::Database, mail::MailServer, redis::Redis},
    support::*,
};

/// A zone in which it is about noon, so that no midnight passes during a test, and today's date there.
fn zone_at_noon() -> (String, Date) {
    let now = Timestamp::now();
    let zone = format!("Etc/GMT{:+}", now.to_zoned_datetime(TimeZone::UTC).hour() - 12);
    let today = now.in_tz(&zone).unwrap().date();
    (zone, today)
}

fn daily(to: Value) -> Value {
    json!({"report": "summary", "query": {"group_by": "user", "durations": "hours"}, "every": "day", "at": "07:00", "to": to})
}

async fn run(server: &Server, id: &str) -> Value {
    server.ok("POST", &format!("/v1/schedules/{id}/run"), None).await
}

#[tokio::test]
async fn a_report_is_mailed_over_tls_and_retried_only_for_those_who_lack_it() {
    let Some(certificates) = Certificates::make() else { return };
    let Some(mail) = MailServer::start(Some(&certificates)) else { return };
    let ((zone, today), url) = (zone_at_noon(), mail.url("smtps"));
    let mut server = Server::new(&[
        ("mail.url", &url),
        ("mail.from", "Rollcall <reports@example.com>"),
        ("presence.timezone", &zone),
    ]);
    server.environment.insert("SSL_CERT_FILE".into(), certificates.file("ca.pem").into());
    server.launch().await;
    let yesterday = today - 1.day();
    server
        .load(&[format!("zoë,{yesterday} 09:00,{yesterday} 16:30"), format!("zoë,{today} 01:00,{today} 02:00")])
        .await;
    server.put("/v1/spaces/default", json!({"name": "Café\r\nBcc: spy@example.com"})).await;
    let saved = server
        .put(
            "/v1/schedules/hours",
            daily(json!({"emails": [" lead@example.com", "pay@example.com", "Lead@example.com"]})),
        )
        .await;
    let tomorrow_at_seven = (today + 1.day()).at(7, 0, 0, 0).in_tz(&zone).unwrap().timestamp();
    assert_eq!((time_ms(&saved["next_at"]), &saved["last"]), (tomorrow_at_seven.as_millisecond(), &Value::Null));

    mail.set_refused("pay@example.com", true);
    let failed = run(&server, "hours").await;
    let error = failed["last"]["error"].as_str().unwrap();
    assert!(
        error.starts_with("pay@example.com") && error.contains("mailbox busy") && failed["retry_at"].is_string(),
        "{failed}"
    );
    server.stop("KILL").await;
    mail.set_refused("pay@example.com", false);
    server.launch().await;
    until("it is sent", async || server.get("/v1/schedules/hours").await["last"]["ok"] == true).await;

    let messages = mail.messages();
    assert_eq!(
        fields(&messages, "recipients signed_in bcc"),
        json!([[["lead@example.com"], true, null], [["pay@example.com"], true, null]])
    );
    assert_eq!(messages[1]["subject"], format!("Café  Bcc: spy@example.com: hours, {yesterday}"));
    assert_eq!(messages[1]["file"], format!("rollcall-summary-{yesterday}.csv"));
    let download =
        server.call("GET", "/v1/reports/summary?range=yesterday&durations=hours&format=csv", Some(API_KEY), None).await;
    let download = String::from_utf8(download.bytes).unwrap();
    assert!(download.contains("zoë,,1,1,7.5,7.5,") && messages[1]["content"] == download, "{download}");
    assert!(!server.log().contains("ss/word") && !server.printed(&["config"]).await.contains("ss%2Fword"));
}

#[tokio::test]
async fn each_due_time_is_sent_once_by_a_cluster_even_if_it_was_down_then() {
    let Some(((redis, database), mail)) = Redis::start().zip(Database::postgres()).zip(MailServer::start(None)) else {
        return;
    };
    let ((zone, today), receiver) = (zone_at_noon(), Receiver::start(500).await);
    let shared = [
        ("redis.url", &*redis.url()),
        ("redis.lease", "2s"),
        ("database.url", &database.fresh_url()),
        ("mail.url", &mail.url("smtp")),
        ("mail.from", "reports@example.com"),
        ("presence.timezone", &zone),
    ];
    let (mut first, mut second) = (company(&shared).await, Server::new(&shared));
    let to = json!({"emails": ["lead@example.com"], "webhook": receiver.url});
    first.put("/v1/schedules/kept", merged(daily(to), json!({"report": "shifts", "format": "json"}))).await;
    first.stop("TERM").await;
    // As if it had been made two days ago.
    let backdate = format!(
        "UPDATE schedules SET wake_at = 0, progress = REPLACE(progress, '{}', '{}')",
        today + 1.day(),
        today - 1.day()
    );
    first.database().await.execute_unprepared(&backdate).await.unwrap();
    tokio::join!(first.launch(), second.launch());

    receiver.at_least(3).await;
    receiver.answer(200);
    until("all is sent", async || {
        let schedule = second.get("/v1/schedules/kept").await;
        schedule["last"]["ok"] == true && schedule["retry_at"].is_null()
    })
    .await;
    let files = [2, 1].map(|days| [format!("rollcall-shifts-{}.json", today - days.days())]);
    assert_eq!(fields(&mail.messages(), "file"), json!(files));
    let requests = receiver.deliveries();
    let ids = std::collections::BTreeSet::from_iter(requests.iter().map(|request| &request.headers["webhook-id"]));
    let taken = Vec::from_iter(requests.iter().filter(|request| request.status == 200).map(|request| &request.event));
    assert_eq!((ids.len(), json!(taken)), (2, json!([{"adherence": []}, {"adherence": []}])));
}

#[tokio::test]
async fn only_the_operator_can_point_a_schedule_at_a_private_address() {
    let (named, other) = (Receiver::start(204).await, Receiver::start(204).await);
    let mut server = Server::new(&[]);
    let hook = format!(
        "[[webhooks]]\nname = 'payroll'\nurl = {:?}\nevents = ['user.erased']\nsecret = 'whsec_dGVzdC13ZWJob29rLWtleS0wMTIzNDU2Nzg5'",
        named.url
    );
    std::fs::write(server.folder().join("rollcall.toml"), hook).unwrap();
    server.launch().await;
    let admin = token("root", json!({"role": "admin"}));
    let put = async |id: &str, body: Value| {
        server.call("PUT", &format!("/v1/schedules/{id}"), Some(&admin), Some(body)).await
    };

    assert_eq!(put("own", daily(json!({"webhook": other.url}))).await.json["field"], "to.webhook");
    server.put("/v1/schedules/own", daily(json!({"webhook": other.url}))).await;
    assert_eq!(put("own", json!({"at": "08:00"})).await.status, 200);
    assert_eq!(put("own", json!({"to": {"webhook": format!("{}/more", other.url)}})).await.status, 422);
    assert_eq!(
        put("signed", merged(daily(json!({"webhook": "payroll"})), json!({"report": "assignments", "every": "week"})))
            .await
            .status,
        200
    );
    for (id, receiver, is_signed) in [("own", &other, false), ("signed", &named, true)] {
        assert_eq!(run(&server, id).await["last"]["ok"], true);
        let [request] = &receiver.deliveries()[..] else { panic!("not one request") };
        assert!(
            request.body.starts_with("\u{feff}key,name,") && request.headers["content-type"].starts_with("text/csv")
        );
        assert_eq!(request.headers.contains_key("webhook-signature"), is_signed);
    }
    assert!(!server.get("/v1/audit?action=schedule").await.to_string().contains("/hook"));

    for (change, field) in [
        (json!({"to": {"emails": ["lead@example.com"]}}), "to.emails"),
        (json!({"to": {"emails": ["lead@example.com, pay@example.com"]}}), "to.emails[0]"),
        (json!({"to": {"webhook": "crm"}}), "to.webhook"),
        (json!({"to": {}}), "to"),
        (json!({"at": "7 am"}), "at"),
        (json!({"query": {"from": "2026-03-01"}}), "query.from"),
        (json!({"query": "group_by=team"}), "query.group_by"),
    ] {
        let answer = put("own", change).await;
        assert_eq!((answer.status, &answer.json["field"]), (422, &json!(field)), "{}", answer.json);
    }
}

#[tokio::test]
async fn mail_settings_that_cannot_work_or_would_leak_are_refused() {
    for (url, from, cause) in [
        ("smtp://ada:secret@mail.invalid", "a@example.com", "unencrypted"),
        ("https://mail.invalid", "a@example.com", "smtps://"),
        ("smtps://mail.invalid", "Reports", "mail.from"),
    ] {
        let said = Server::new(&[("mail.url", url), ("mail.from", from)]).complaint(&["config"]).await;
        assert!(said.contains(cause) && !said.contains("secret"), "{said}");
    }
}

use std::{io::Write, process::Command};

use super::{HOOK_SECRET, VISIT, feed, hooked, metrics, types};
use crate::{services, support::*};

async fn start(hooks: &[(&Receiver, &str)]) -> Server {
    let mut server = hooked(Server::new(&[]), hooks);
    server.launch().await;
    server
}

#[tokio::test]
async fn each_endpoint_gets_its_events_in_order_whatever_the_others_do() {
    let [all, some, hung, moved] = [200, 204, Receiver::HANG, 307].map(Receiver::start);
    let (all, some, hung, moved) = tokio::join!(all, some, hung, moved);
    let server = start(&[
        (&hung, "name = 'hung'\ntimeout = '1h'"),
        (&moved, "name = 'moved'"),
        (&all, ""),
        (&some, "events = ['user.offline']\nspaces = ['other']"),
    ])
    .await;
    server.connect("ada").await.bye().await;
    let mut events = feed(&server, "", 4).await;
    server.hello(&token("bob", json!({"space": "other"})), json!({})).await.bye().await;
    events.extend(feed(&server, "space=other", 4).await);

    assert_eq!(Vec::from_iter(all.at_least(8).await.into_iter().map(|delivery| delivery.event)), events);
    assert_eq!(Vec::from_iter(some.at_least(1).await.into_iter().map(|delivery| delivery.event)), events[7..]);
    assert_eq!(hung.at_least(1).await.len(), 1);
    assert!(moved.at_least(2).await.iter().all(|tried| tried.target == "/hook" && tried.event == events[0]));
    let text = metrics(&server).await;
    assert!(text.contains("rollcall_webhook_failing{webhook=\"moved\"} 1"), "{text}");
    assert!(text.contains("rollcall_webhook_outcomes_total{webhook=\"moved\",outcome=\"failed\"}"), "{text}");
    assert!(server.log().contains("307") && !server.log().contains("/hook"), "{}", server.log());
}

#[tokio::test]
async fn an_endpoint_keeps_its_place_over_restarts_and_a_new_one_starts_at_the_end() {
    let (old, new) = (Receiver::start(200).await, Receiver::start(200).await);
    let mut server = start(&[(&old, "")]).await;
    server.connect("ada").await.bye().await;
    old.at_least(4).await;
    old.answer(500);
    server.connect("bob").await.bye().await;
    old.at_least(6).await;
    server.stop("KILL").await;

    old.answer(200);
    let mut server = hooked(server, &[(&old, ""), (&new, "")]);
    server.launch().await;
    until("the rest arrives", async || old.taken().len() == 8).await;
    assert!(server.stop("TERM").await.success());
    server.launch().await;
    server.connect("eve").await.bye().await;
    until("both have it all", async || (old.taken().len(), new.taken().len()) == (12, 4)).await;
    let events = feed(&server, "", 12).await;
    assert_eq!((old.taken(), new.taken()), (events.clone(), events[8..].to_vec()));
    assert_eq!(old.deliveries().iter().filter(|delivery| delivery.status == 200).count(), 12);
}

#[tokio::test]
async fn an_event_that_always_times_out_is_given_up_for_the_next() {
    let hung = Receiver::start(Receiver::HANG).await;
    let server = start(&[(&hung, "name = 'hung'\ntimeout = '500ms'\nretry_for = '1s'")]).await;
    server.connect("ada").await.bye().await;
    let tried = Vec::from_iter(hung.at_least(3).await.into_iter().map(|delivery| delivery.event));
    assert_eq!(types(&tried)[..3], [VISIT[0], VISIT[0], VISIT[1]]);
    assert!(metrics(&server).await.contains("{webhook=\"hung\",outcome=\"abandoned\"}"));
}

#[tokio::test]
async fn the_standard_library_accepts_a_signature_for_each_secret_and_no_other() {
    let Some(mut python) = services::python("standardwebhooks") else { return };
    let (receiver, second) = (Receiver::start(200).await, "whsec_c2Vjb25kLXNlY3JldC0wMTIzNDU2Nzg5YQ==");
    let server = start(&[(&receiver, &format!("secret = [{HOOK_SECRET:?}, {second:?}]"))]).await;
    server.connect("阿达").await.bye().await;
    let delivery = &receiver.at_least(1).await[0];
    let script = "
import json, sys, standardwebhooks as hooks
for secret in sys.argv[3:]:
    try: print(hooks.Webhook(secret).verify(sys.argv[1], json.loads(sys.argv[2]))['id'])
    except hooks.WebhookVerificationError: print('refused')";
    python.args(["-c", script, &delivery.body, &json!(delivery.headers).to_string()]);
    let said = services::output(python.args([HOOK_SECRET, second, "whsec_YW5vdGhlci1zZWNyZXQtMDEyMzQ1Njc4OQ=="]));
    let id = delivery.headers["webhook-id"].as_str();
    assert_eq!(Vec::from_iter(said.lines()), [id, id, "refused"]);
}

#[tokio::test]
async fn promtool_reads_the_metrics() {
    let Some(promtool) = services::installed("promtool") else { return };
    let failing = Receiver::start(500).await;
    let server = start(&[(&failing, "")]).await;
    server.connect("ada").await.bye().await;
    failing.at_least(2).await;
    let _odd = server.hello(&token("bo", json!({"space": "a\"b\\c\nd"})), json!({})).await;
    // `check metrics` knows only the older text format. This command parses OpenMetrics, given a time on each sample.
    let mut file = tempfile::NamedTempFile::new().unwrap();
    for line in metrics(&server).await.lines() {
        writeln!(file, "{line}{}", if line.starts_with('#') { "" } else { " 1700000000" }).unwrap();
    }
    let mut import = Command::new(promtool);
    import.args(["tsdb", "create-blocks-from", "openmetrics"]).arg(file.path()).arg(server.folder().join("blocks"));
    assert_eq!(services::output(&mut import).lines().count(), 2, "a heading and one block");
}

#[tokio::test]
async fn bad_settings_name_their_cause_and_good_ones_are_printed_without_the_secret() {
    let receiver = Receiver::start(200).await;
    let config = async |hooks: &[(&Receiver, &str)]| hooked(Server::new(&[]), hooks).run(&["config"]).await;
    for (more, cause) in [
        ("secret = 'whsec_not base64!'", "webhooks.secret"),
        ("secret = []", "webhooks.secret"),
        ("events = ['user.left']", "user.left"),
        ("name = 'a\"b'", "webhooks.name"),
        ("event = []", "event"),
    ] {
        let refusal = String::from_utf8(config(&[(&receiver, more)]).await.stderr).unwrap();
        assert!(refusal.contains(cause), "{more}: {refusal}");
    }
    let printed = String::from_utf8(config(&[(&receiver, "")]).await.stdout).unwrap();
    assert!(printed.contains("url = \"http://127.0.0.1:") && !printed.contains(&HOOK_SECRET[6..]), "{printed}");
}

#[tokio::test]
async fn an_endpoint_that_is_gone_gets_nothing_until_a_restart_and_a_pause_is_heeded() {
    let (gone, busy) = (Receiver::start(410).await, Receiver::start(429).await);
    let mut server = start(&[(&gone, ""), (&busy, "")]).await;
    server.connect("ada").await.bye().await;
    let sent_at = busy.at_least(2).await.into_iter().map(|tried| tried.headers["webhook-timestamp"].parse().unwrap());
    let [first, second, ..] = Vec::<i64>::from_iter(sent_at)[..] else { unreachable!() };
    assert!(second - first >= 3 && gone.deliveries().len() == 1, "{first} {second} {:?}", gone.deliveries());
    assert!(server.log().contains("410 Gone"));

    gone.answer(200);
    assert!(server.stop("TERM").await.success());
    server.launch().await;
    until("nothing was skipped", async || gone.taken().len() == 4).await;
}

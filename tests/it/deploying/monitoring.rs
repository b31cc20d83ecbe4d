//! The Prometheus rules and the Grafana dashboard in deploy/.

use std::{collections::BTreeSet, fs, process::Command};

use crate::{services, support::*};

fn read(file: &str) -> String {
    fs::read_to_string(services::in_repository("deploy").join(file)).unwrap()
}

/// Each query of the dashboard, with its legend.
fn dashboard_queries() -> Vec<(String, String)> {
    let dashboard: Value = serde_json::from_str(&read("grafana-dashboard.json")).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().filter_map(|panel| panel["targets"].as_array());
    let text = |target: &Value, field: &str| target[field].as_str().unwrap().to_owned();
    targets.flatten().map(|target| (text(target, "expr"), text(target, "legendFormat"))).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// The words that follow `opening`, up to the next `)` or `}`.
fn words_after<'a>(text: &'a str, opening: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(opening).skip(1).flat_map(|rest| words(rest.split([')', '}']).next().unwrap()))
}

#[test]
fn each_alert_fires_when_it_should() {
    let Some(promtool) = services::installed("promtool") else { return };
    let run = |arguments: &[&str]| {
        services::output(Command::new(&promtool).args(arguments).current_dir(services::in_repository("deploy")))
    };
    run(&["check", "rules", "--lint-fatal", "prometheus-rules.yml"]);
    run(&["test", "rules", "prometheus-rules.test.yml"]);
    let (rules, tests) = (read("prometheus-rules.yml"), read("prometheus-rules.test.yml"));
    let manual = fs::read_to_string(services::in_repository("docs/monitoring.md")).unwrap();
    for alert in rules.lines().filter_map(|line| line.trim().strip_prefix("- alert: ")) {
        assert!(words(&tests).any(|word| word == alert), "{alert} has no test");
        assert!(manual.contains(&format!("`{alert}`")), "{alert} is not in the manual");
    }
}

#[test]
fn the_dashboards_queries_are_valid() {
    let Some(promtool) = services::installed("promtool") else { return };
    let rule = |(index, (query, _)): (usize, (String, String))| json!({"record": format!("query_{index}"), "expr": query.replace("$__rate_interval", "1m")});
    let rules = Vec::from_iter(dashboard_queries().into_iter().enumerate().map(rule));
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, json!({"groups": [{"name": "dashboard", "rules": rules}]}).to_string()).unwrap();
    let said = services::output(Command::new(promtool).args(["check", "rules"]).arg(file.path()));
    assert!(rules.len() > 10 && said.contains(&format!("{} rules found", rules.len())), "{said}");
}

#[tokio::test]
async fn every_metric_and_label_that_they_name_is_exposed() {
    // A metric with labels appears with its first sample, so this causes a refusal, a close and a failed webhook.
    let (mut server, failing) = (Server::new(&[("limits.connections", "1")]), Receiver::start(500).await);
    let webhook = format!("[[webhooks]]\nurl = {:?}\nsecret = 'whsec_dGVzdC13ZWJob29rLWtleS0wMTIz'", failing.url);
    fs::write(server.folder().join("rollcall.toml"), webhook).unwrap();
    server.launch().await;
    let ada = server.connect("ada").await;
    assert_eq!(server.call("GET", "/v1/stream", Some(API_KEY), None).await.status, 429);
    ada.bye().await;
    until("the close is counted", async || server.metric(r#"closes_total{code="1000"}"#).await == 1).await;
    failing.at_least(2).await;
    let exposed = String::from_utf8(server.call("GET", "/metrics", Some(API_KEY), None).await.bytes).unwrap();

    let mut uses = Vec::from_iter(dashboard_queries().into_iter().map(|(query, legend)| format!("{query} {legend}")));
    uses.extend(read("prometheus-rules.yml").split("- alert: ").skip(1).map(String::from));
    for text in &uses {
        // Prometheus adds these, and the template's own words are no labels.
        let mut known =
            BTreeSet::from(["job", "instance", "labels", "value", "humanizePercentage", "humanizeDuration"]);
        for metric in words(text).filter(|word| word.starts_with("rollcall_")) {
            let mut samples = exposed.lines().filter_map(|line| line.strip_prefix(metric));
            let sample = samples.find(|rest| rest.starts_with([' ', '{'])).unwrap_or_else(|| panic!("no {metric}"));
            known.extend(sample.split('=').rev().skip(1).filter_map(|before| words(before).last()));
        }
        let selected = text.split('=').zip(text.split('=').skip(1));
        let selected =
            selected.filter(|(_, after)| after.starts_with(['"', '~'])).filter_map(|(name, _)| words(name).last());
        for label in words_after(text, " by (").chain(words_after(text, "{{")).chain(selected) {
            assert!(known.contains(label), "no metric has the label {label} in: {text}");
        }
    }
}

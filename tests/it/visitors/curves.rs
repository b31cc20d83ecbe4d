//! Concurrency curves.

use jiff::{Timestamp, ToSpan};

use super::*;

async fn import(server: &Server, rows: &str) {
    let request = server.request("POST", "/v1/import/sessions").bearer_auth(API_KEY);
    assert_eq!(Answer::to(request.body(format!("user,start,end\n{rows}"))).await.status, 200);
}

#[tokio::test]
async fn the_day_that_berlin_turns_its_clocks_back_has_25_hours() {
    let server = Server::start(&[("presence.timezone", "Europe/Berlin")]).await;
    import(&server, "ada,2025-10-26T00:30:00Z,2025-10-26T01:15:00Z\nbo,2025-10-26T01:00:00Z,2025-10-26T01:30:00Z")
        .await;
    let hours = server.items("/v1/concurrency?step=1h&limit=7&from=2025-10-26&to=2025-10-26").await;
    assert_eq!(hours.len(), 25);
    assert!(hours.windows(2).all(|pair| time_ms(&pair[1]["at"]) - time_ms(&pair[0]["at"]) == 3_600_000));
    assert_eq!(
        (column(&hours[1..5], "peak"), column(&hours[1..5], "average")),
        (json!([0, 1, 2, 0]), json!([0.0, 0.5, 0.75, 0.0]))
    );
    assert_eq!((&hours[3]["peak_at"], &hours[3]["provisional"]), (&json!("2025-10-26T01:00:00.000Z"), &json!(false)));
    assert_eq!(server.call("GET", "/v1/concurrency?step=1s&from=2025-10-26", Some(API_KEY), None).await.status, 400);
}

#[tokio::test]
async fn an_open_period_is_provisional_and_a_department_has_its_own_curve() {
    let server = Server::start(&[]).await;
    let support = token("ada", json!({"department": "support"}));
    let _tabs =
        [server.hello(&support, json!({})).await, server.hello(&support, json!({})).await, server.connect("bo").await];
    for (query, peak) in
        [("kind=users", 2), ("kind=sessions", 3), ("department=support", 1), ("kind=sessions&user=ada", 2)]
    {
        until(query, async || {
            let last = server.items(&format!("/v1/concurrency?step=1d&{query}")).await.pop().unwrap();
            last["peak"] == peak && last["provisional"] == true
        })
        .await;
    }
}

#[tokio::test]
async fn stored_curves_follow_imports_and_erasures_and_outlive_retention() {
    let mut server = Server::start(&[]).await;
    let day = (Timestamp::now() - (20 * 24).hours()).strftime("%F").to_string();
    let shift = |user| format!("{user},{day} 09:00,{day} 17:00\n");
    let peak = async |server: &Server, kind| {
        server.items(&format!("/v1/concurrency?kind={kind}&step=1d&from={day}&to={day}")).await[0].clone()
    };
    // Days are stored, and retention runs, at each start.
    let restart = async |server: &mut Server| {
        server.stop("TERM").await;
        server.launch().await;
    };
    import(&server, &["ada", "bo"].map(shift).concat()).await;
    restart(&mut server).await;
    assert_eq!(peak(&server, "users").await["peak"], 2);
    import(&server, &["cy", "di"].map(shift).concat()).await;
    assert_eq!(peak(&server, "users").await["peak"], 4);
    restart(&mut server).await;
    server.ok("DELETE", "/v1/users/bo?erase=true", None).await;
    assert_eq!(peak(&server, "sessions").await["peak"], 3);

    server.settings.extend(["retention.sessions", "retention.spans"].map(|key| (key.to_owned(), "5d".to_owned())));
    restart(&mut server).await;
    until("the periods expire", async || server.items(&format!("/v1/periods?{EVER}")).await.is_empty()).await;
    server.put("/v1/spaces/default", json!({"timezone": "Europe/Berlin"})).await;
    for kind in ["users", "sessions"] {
        let kept = peak(&server, kind).await;
        assert_eq!((&kept["peak"], &kept["peak_at"]), (&json!(3), &json!(format!("{day}T09:00:00.000Z"))));
    }
}

#[tokio::test]
async fn an_outage_is_provisional_while_its_sessions_may_still_return() {
    let brief = [("presence.heartbeat", "50ms"), ("presence.timeout", "400ms"), ("presence.http_timeout", "400ms")];
    let mut server = Server::start(&[
        ("presence.grace", "60s"),
        ("presence.restart_window", "1h"),
        ("database.url", "sqlite:data/rollcall.db"),
    ])
    .await;
    let _tab = server.connect("ada").await;
    server.written().await;
    server.stop("KILL").await;
    // As if the outage had been longer than any timeout and grace.
    let long_ago = now_ms() - 100_000;
    let records = "SELECT json_extract(record, '$.period.started_at') FROM users";
    server.execute(&format!("UPDATE users SET record = replace(record, ({records}), {long_ago})")).await;
    server
        .execute(&format!("UPDATE nodes SET alive_at = {long_ago}; UPDATE periods SET started_at = {long_ago}"))
        .await;
    server.settings.extend(brief.map(|(key, value)| (key.into(), value.into())));
    server.launch().await;
    let buckets = server
        .items(&format!("/v1/concurrency?step=1s&from={}&to={}", stamp(long_ago + 1000), stamp(long_ago + 3000)))
        .await;
    assert!(buckets.len() > 1 && buckets.iter().all(|bucket| bucket["peak"] == 1 && bucket["provisional"] == true));
    assert_eq!(server.get("/v1/concurrency?from=9999-12-31&to=9999-12-31").await["items"], json!([]));
}

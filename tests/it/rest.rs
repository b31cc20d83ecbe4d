//! What all routes share: ids, paging, ranges, errors, CORS and proxies.

use crate::support::*;

#[tokio::test]
async fn an_id_in_a_path_or_query_is_exactly_what_was_written() {
    let server = Server::start(&[]).await;
    let ids =
        ["7", "007", "+7", "-0", "Ann", "ann", "ann ", "a/b", "a%2Fb", "a?b#c&d=e", "auth0|1", "张三", "' OR 1=1 --"];
    for id in ids {
        let escaped: String = id.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let mut socket = server.connect(id).await;
        assert_eq!(server.presence(&escaped).await["user"], id);
        for kind in ["departments", "statuses", "spaces"] {
            assert_eq!(server.put(&format!("/v1/{kind}/{escaped}"), json!({})).await["id"], id);
        }
        server.ok("POST", &format!("/v1/users/{escaped}/disconnect"), None).await;
        assert_eq!(socket.expect("closed").await["code"], 4403);
        let [period] = &server.ended(&escaped).await[..] else { panic!("not one period for {id}") };
        assert_eq!(period["user"], id);
    }
}

#[tokio::test]
async fn small_pages_add_up_to_the_whole_list() {
    let server = Server::start(&[]).await;
    let mut staying = Vec::new();
    for user in ["e", "d", "c", "b", "a"] {
        let mut socket = server.connect(user).await;
        socket.ask(json!({"type": "status", "status": "busy"})).await;
        socket.bye().await;
        staying.push(server.connect(user).await);
    }
    server.written().await;
    let history = ["sessions", "periods", "spans"].map(|list| format!("/v1/{list}?{EVER}&"));
    for list in history.into_iter().chain(["/v1/online?".into(), "/v1/statuses?".into()]) {
        let places = async |limit| {
            let items = server.items(&format!("{list}limit={limit}")).await;
            Vec::from_iter(items.iter().map(|item| ["started_at", "id", "user"].map(|field| item[field].to_string())))
        };
        let whole = places(1000).await;
        assert!(whole.len() >= 5 && whole.is_sorted_by_key(|place| &place[0]), "{list}");
        assert_eq!(places(2).await, whole, "{list}");
    }
}

#[tokio::test]
async fn a_range_holds_what_overlaps_it() {
    let server = Server::start(&[("presence.timezone", "Pacific/Kiritimati")]).await;
    let (tab, connected) = (server.connect("ada").await, now_ms());
    until("time has passed", async || now_ms() > connected + 2).await;
    tab.bye().await;
    let period = &server.ended("ada").await[0];
    let (start, end) = (time_ms(&period["started_at"]), time_ms(&period["ended_at"]));
    let time = |ms| jiff::Timestamp::from_millisecond(ms).unwrap();
    let day = time(start).in_tz("Pacific/Kiritimati").unwrap().date();
    let between = |from, to| format!("from={}&to={}", time(from), time(to));
    let cases = [
        (between(start + 1, end - 1), true),
        (between(0, start), false),
        (between(0, start + 1), true),
        (between(end, end + 1), false),
        (format!("from={day}&to={day}"), true),
        (format!("from=2000-01-01&to={}", day.yesterday().unwrap()), false),
    ];
    for (range, held) in cases {
        for list in ["sessions", "periods", "spans"] {
            assert_eq!(!server.items(&format!("/v1/{list}?{range}")).await.is_empty(), held, "{list}?{range}");
        }
    }
}

#[tokio::test]
async fn a_bad_request_gets_a_problem_that_names_its_cause() {
    let server = Server::start(&[]).await;
    let (long, huge) = (format!("GET /v1/users/{}/presence", "a".repeat(129)), " ".repeat((256 << 10) + 1));
    let cases = [
        ("GET /v1/online?stat=idle", "", 400, "stat"),
        ("GET /v1/online?state=asleep", "", 400, "state"),
        ("GET /v1/online?limit=0", "", 400, "limit"),
        ("GET /v1/online?limit=1001", "", 400, "limit"),
        ("GET /v1/periods?after=nonsense", "", 400, "after"),
        ("GET /v1/periods?from=03/04/2025", "", 400, "from"),
        ("GET /v1/periods?from=2026-03-03&to=2026-03-02", "", 400, "from"),
        ("GET /v1/reports/daily?from=2026-03-02T09:00:00Z", "", 400, "dates"),
        ("GET /v1/stream?watch=everyone", "", 400, "watch"),
        ("GET /v1/users/a%00/presence", "", 400, "NUL"),
        (&long, "", 400, "128"),
        ("GET /v1/nothing", "", 404, "route"),
        ("GET /v1/departments/nothing", "", 404, "nothing"),
        ("DELETE /v1/online", "", 405, "GET"),
        ("PUT /v1/spaces/default", "{", 400, "JSON"),
        ("PUT /v1/spaces/default", r#"{"timezone": "Mars/Olympus"}"#, 422, "Mars/Olympus"),
        ("PUT /v1/departments/a", r#"{"parent": "a"}"#, 422, "itself"),
        ("PUT /v1/users/ada/status", r#"{"status": "napping"}"#, 422, "napping"),
        ("PUT /v1/spaces/default", &huge, 413, "bytes"),
    ];
    for (request, body, status, cause) in cases {
        let (method, path) = request.split_once(' ').unwrap();
        let answer = Answer::to(server.request(method, path).bearer_auth(API_KEY).body(body.to_owned())).await;
        assert_eq!(
            (answer.status, answer.headers["content-type"].to_str().unwrap()),
            (status, "application/problem+json"),
            "{request}"
        );
        assert!(answer.json["detail"].as_str().unwrap().contains(cause), "{request}: {}", answer.json);
    }
}

#[tokio::test]
async fn only_allowed_origins_get_cors_headers_and_on_errors_too() {
    let server = Server::start(&[("server.allowed_origins", "https://app.example")]).await;
    for (origin, allowed) in [("https://app.example", true), ("https://other.example", false)] {
        let preflight = server.request("OPTIONS", "/v1/heartbeat").header("access-control-request-method", "POST");
        let preflight = preflight.header("access-control-request-headers", "authorization");
        for request in [preflight, server.request("GET", "/v1/online"), server.request("GET", "/v1/online?unknown=1")] {
            let answer = Answer::to(request.header("origin", origin)).await;
            assert_eq!(answer.headers.get("access-control-allow-origin").is_some_and(|named| named == origin), allowed);
        }
    }
}

#[tokio::test]
async fn an_address_comes_only_from_trusted_proxies_and_is_private() {
    for (trusted, expected) in [("", "127.0.0.1"), ("127.0.0.1", "10.0.0.1"), ("127.0.0.1,10.0.0.0/8", "203.0.113.9")] {
        let server = Server::start(&[("server.trusted_proxies", trusted)]).await;
        let ada = token("ada", json!({"department": "support"}));
        let beat = server.request("POST", "/v1/heartbeat").bearer_auth(&ada).body("{}");
        Answer::to(beat.header("x-forwarded-for", "198.51.100.1, 203.0.113.9:4711, 10.0.0.1")).await;
        server.written().await;
        let supervisor = token("sue", json!({"role": "supervisor", "department": "support"}));
        for (reader, ip) in [(ada, json!(expected)), (supervisor, Value::Null)] {
            let sessions = server.call("GET", &format!("/v1/sessions?{EVER}"), Some(&reader), None).await.json;
            assert_eq!(sessions["items"][0].get("ip"), Some(&ip));
        }
    }
}

#[tokio::test]
async fn a_history_list_holds_only_what_its_caller_may_read() {
    let server = Server::start(&[]).await;
    for (user, department, iat) in [("ada", "support", 1), ("ada", "sales", 2), ("bob", "sales", 1)] {
        let tab = server.hello(&token(user, json!({"department": department, "iat": iat})), json!({})).await;
        let connected = now_ms();
        until("time has passed", async || now_ms() > connected + 1).await;
        tab.bye().await;
    }
    server.written().await;
    let supervisor = token("sue", json!({"role": "supervisor", "department": "support"}));
    for (reader, query, only) in
        [(supervisor, "user=ada&", ["ada", "support"]), (token("bob", json!({})), "", ["bob", "sales"])]
    {
        for list in ["sessions", "spans", "reports/daily"] {
            let answer = server.call("GET", &format!("/v1/{list}?{query}{EVER}"), Some(&reader), None).await.json;
            let rows = answer["items"].as_array().unwrap();
            assert!(!rows.is_empty() && rows.iter().all(|row| [&row["user"], &row["department"]] == only), "{answer}");
        }
    }
}

#[tokio::test]
async fn the_openapi_document_describes_ids_in_paths_and_exported_files() {
    let document = Server::start(&[]).await.get("/openapi.json").await;
    for (path, methods) in document["paths"].as_object().unwrap() {
        for operation in methods.as_object().unwrap().values() {
            let parameters = operation["parameters"].as_array().cloned().unwrap_or_default();
            let named = |name: &str| parameters.iter().filter(|parameter| parameter["name"] == name).count();
            assert_eq!(named("id"), path.matches("{id}").count(), "{path}");
            assert_eq!(
                parameters.iter().any(|it| it["name"] == "format" && it["schema"].to_string().contains(r#""csv""#)),
                operation["responses"]["200"]["content"]["text/csv"].is_object(),
                "{path}"
            );
        }
    }
}

#[tokio::test]
async fn the_metrics_count_requests_by_route_and_who_is_available() {
    let server = Server::start(&[]).await;
    let _sockets = [server.connect("ada").await, server.connect("bo").await];
    server.put("/v1/users/bo/status", json!({"status": "break"})).await;
    for path in ["/v1/users/one", "/v1/users/two", "/made/up"] {
        server.call("GET", path, Some(API_KEY), None).await;
    }
    for (name, value) in [
        (r#"online_users{space="default"}"#, 2),
        (r#"available_users{space="default"}"#, 1),
        (r#"http_requests_total{status="404",method="GET",route="/v1/users/{id}"}"#, 2),
        (r#"http_requests_total{status="404",method="GET",route="other"}"#, 1),
        (r#"http_request_seconds_count{method="PUT",route="/v1/users/{id}/status"}"#, 1),
    ] {
        assert_eq!(server.metric(name).await, value, "{name}");
    }
}

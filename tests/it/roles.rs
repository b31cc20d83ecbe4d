//! Every route and every frame, against every role and every scope of a key. A route without a row fails the first test.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::*;

/// `key` is the API key, and a scope stands for a key that has only that scope.
const ANYONE: &str = "nobody metrics guest member viewer auditor supervisor admin key \
    presence:read presence:write assignments history:read directory:write";
const SIGNED_IN: &str = "guest member viewer auditor supervisor admin key \
    presence:read presence:write assignments history:read directory:write";
const PRESENT: &str = "guest member supervisor admin";
const SEES_GRANTED_ROOM: &str = "guest member viewer auditor supervisor admin key presence:read";
const SEES_EVERY_ROOM: &str = "admin key presence:read";
const SEES_SPACE: &str = "member viewer auditor supervisor admin key presence:read";
const READS_SETTINGS: &str =
    "member viewer auditor supervisor admin key presence:read presence:write history:read directory:write";
const READS_DIRECTORY: &str = "member viewer auditor supervisor admin key history:read directory:write";
const EDITS_DIRECTORY: &str = "admin key directory:write";
const READS_OWN: &str = "member auditor supervisor admin key history:read";
const READS_JUNIORS: &str = "auditor supervisor admin key history:read";
const READS_EVERYONE: &str = "auditor admin key history:read";
const ACTS_ON_JUNIORS: &str = "supervisor admin key presence:write";
const ACTS_ON_EVERYONE: &str = "admin key presence:write";
const OVERSEES: &str = "supervisor admin key";
const CORRECTS: &str = "member supervisor admin key";
const READS_ASSIGNMENTS: &str = "member auditor supervisor admin key history:read assignments";
const ACTS_ON_ASSIGNMENTS: &str = "member supervisor admin key assignments";
const ADMINS: &str = "admin key";

/// A request, its body, its status for those who may make it, and who those are. Others get 403, and `nobody` and
/// the metrics key 401.
///
/// Rows run in order. `$` is the caller's role, which is also their user id. They are all in `support`, and have
/// the room `granted`. `junior` is in a department below theirs, and `stranger` in another.
#[rustfmt::skip]
const ROUTES: &[(&str, &str, u16, &str)] = &[
    ("GET /healthz", "", 200, ANYONE),
    ("HEAD /healthz", "", 200, ANYONE),
    ("GET /readyz", "", 200, ANYONE),
    ("GET /openapi.json", "", 200, ANYONE),
    ("GET /metrics", "", 200, "key metrics"),
    ("GET /v1/node", "", 200, "key"),
    ("GET /v1/me", "", 200, SIGNED_IN),

    ("GET /v1/socket", "", 426, ANYONE),
    ("POST /v1/heartbeat", "{}", 200, PRESENT),
    ("POST /v1/heartbeat", r#"{"rooms": {"other": null}}"#, 200, "admin"),
    ("POST /v1/leave", r#"{"session": "gone", "connection": "gone"}"#, 204, PRESENT),
    ("POST /v1/leave", "{}", 422, PRESENT),
    ("POST /v1/send", r#"{"connection": "gone", "room": "granted"}"#, 409, PRESENT),
    ("POST /v1/send", r#"{"connection": "gone", "room": "other"}"#, 409, "admin"),
    ("GET /v1/stream", "", 200, SEES_SPACE),
    ("GET /v1/stream?watch=room:granted", "", 200, SEES_GRANTED_ROOM),
    ("GET /v1/stream?watch=room:other&counts=true", "", 200, SEES_EVERY_ROOM),

    ("GET /v1/online", "", 200, SEES_SPACE),
    ("GET /v1/online?space=other", "", 200, "key"),
    ("GET /v1/online?room=granted", "", 200, SEES_GRANTED_ROOM),
    ("GET /v1/online?room=other", "", 200, SEES_EVERY_ROOM),
    ("GET /v1/counts", "", 200, SEES_SPACE),
    ("GET /v1/counts?room=granted&channel=chat", "", 200, SEES_SPACE),
    ("GET /v1/online?room=granted&skills=de", "", 200, SEES_SPACE),
    ("GET /v1/counts?room=other", "", 200, SEES_EVERY_ROOM),
    ("GET /v1/available", "", 200, SEES_SPACE),
    ("GET /v1/rooms", "", 200, SEES_GRANTED_ROOM),
    ("GET /v1/rooms?names=granted", "", 200, SEES_GRANTED_ROOM),
    ("GET /v1/rooms?names=other", "", 200, SEES_EVERY_ROOM),
    ("GET /v1/users/stranger/presence", "", 200, SEES_SPACE),

    ("PUT /v1/users/$/status", r#"{"status": "busy"}"#, 200, "member supervisor admin key presence:write"),
    ("PUT /v1/users/junior/status", r#"{"status": "busy"}"#, 200, ACTS_ON_JUNIORS),
    ("PUT /v1/users/stranger/status", r#"{"status": "busy"}"#, 200, ACTS_ON_EVERYONE),
    ("POST /v1/users/junior/disconnect", "", 204, ACTS_ON_JUNIORS),
    ("POST /v1/users/stranger/disconnect?revoke=true", "", 204, ACTS_ON_EVERYONE),
    ("POST /v1/notices", r#"{"scope": {"all": true}, "text": "Hello"}"#, 204, ACTS_ON_EVERYONE),
    ("POST /v1/notices", r#"{"scope": {"department": "tier-1"}, "text": "Hello"}"#, 204, ACTS_ON_JUNIORS),
    ("POST /v1/notices", r#"{"scope": {"department": "sales"}, "text": "Hello"}"#, 204, ACTS_ON_EVERYONE),
    ("POST /v1/notices", r#"{"scope": {"users": ["junior", "$"]}, "text": "Hello"}"#, 204, ACTS_ON_JUNIORS),
    ("POST /v1/notices", r#"{"scope": {"users": ["junior", "stranger"]}, "text": "Hello"}"#, 204, ACTS_ON_EVERYONE),
    ("POST /v1/notices", r#"{"scope": {"room": "granted"}, "text": "Hello"}"#, 204, ACTS_ON_EVERYONE),

    ("GET /v1/sessions?user=$", "", 200, READS_OWN),
    ("GET /v1/sessions?user=junior", "", 200, READS_JUNIORS),
    ("GET /v1/sessions?user=stranger", "", 200, READS_EVERYONE),
    ("GET /v1/periods", "", 200, READS_OWN),
    ("GET /v1/periods?user=stranger", "", 200, READS_EVERYONE),
    ("GET /v1/spans", "", 200, READS_OWN),
    ("GET /v1/spans?user=stranger", "", 200, READS_EVERYONE),
    ("GET /v1/reports/daily", "", 200, READS_OWN),
    ("GET /v1/reports/daily?user=stranger", "", 200, READS_EVERYONE),
    ("GET /v1/reports/summary?format=csv", "", 200, READS_OWN),
    ("GET /v1/reports/summary?user=junior", "", 200, READS_JUNIORS),
    ("GET /v1/reports/summary?user=stranger", "", 200, READS_EVERYONE),
    ("POST /v1/import/users", "id\nof-$", 200, EDITS_DIRECTORY),
    ("POST /v1/import/sessions", "user,start,end", 200, ADMINS),
    ("GET /v1/imports", "", 200, "auditor admin key"),
    ("DELETE /v1/imports/0", "", 404, ADMINS),

    ("POST /v1/corrections", r#"{"user": "$", "from": "2026-03-02T09:00Z", "to": "2026-03-02T09:00Z", "action": "void", "reason": "r"}"#, 422, CORRECTS),
    ("POST /v1/corrections", r#"{"user": "junior", "from": "2026-03-02T09:00Z", "to": "2026-03-02T10:00Z", "action": "void", "reason": "r"}"#, 201, OVERSEES),
    ("POST /v1/corrections", r#"{"user": "stranger", "from": "2026-03-02T09:00Z", "to": "2026-03-02T10:00Z", "action": "void", "reason": "r"}"#, 201, ADMINS),
    ("GET /v1/corrections", "", 200, READS_OWN),
    ("GET /v1/corrections?user=stranger", "", 200, READS_EVERYONE),
    ("GET /v1/corrections/unknown", "", 404, READS_OWN),
    ("POST /v1/corrections/unknown/approve", "", 404, CORRECTS),
    ("POST /v1/corrections/unknown/reject", "", 404, CORRECTS),
    ("DELETE /v1/corrections/unknown", "", 404, CORRECTS),

    ("POST /v1/assignments", r#"{"id": "a", "channel": "chat", "skills": ["none"]}"#, 409, "admin key assignments"),
    ("GET /v1/assignments", "", 200, READS_ASSIGNMENTS),
    ("GET /v1/assignments?user=stranger", "", 200, "auditor admin key history:read assignments"),
    ("GET /v1/assignments/unknown", "", 404, READS_ASSIGNMENTS),
    ("POST /v1/assignments/unknown/accept", "", 404, ACTS_ON_ASSIGNMENTS),
    ("POST /v1/assignments/unknown/decline", "", 404, ACTS_ON_ASSIGNMENTS),
    ("DELETE /v1/assignments/unknown", "", 404, ACTS_ON_ASSIGNMENTS),
    ("GET /v1/reports/assignments", "", 200, READS_OWN),
    ("GET /v1/reports/assignments?user=stranger", "", 200, READS_EVERYONE),
    ("PUT /v1/users/junior/sessions/phone", r#"{"ttl_seconds": 60}"#, 200, "key presence:write"),
    ("DELETE /v1/users/junior/sessions/phone", "", 204, "key presence:write"),

    ("PUT /v1/shifts/near", r#"{"user": "junior", "start": "2026-03-02T09:00Z", "end": "2026-03-02T17:00Z"}"#, 200, "supervisor admin key directory:write"),
    ("PUT /v1/shifts/far", r#"{"user": "stranger", "start": "2026-03-02T09:00Z", "end": "2026-03-02T17:00Z"}"#, 200, EDITS_DIRECTORY),
    ("PUT /v1/shifts/far", r#"{"user": "junior", "end": "2026-03-02T08:00Z"}"#, 422, EDITS_DIRECTORY),
    ("GET /v1/shifts", "", 200, "member auditor supervisor admin key history:read directory:write"),
    ("GET /v1/shifts?user=stranger", "", 200, "auditor admin key history:read directory:write"),
    ("GET /v1/shifts/near", "", 200, "auditor supervisor admin key history:read directory:write"),
    ("GET /v1/shifts/far", "", 200, "auditor admin key history:read directory:write"),
    ("DELETE /v1/shifts/unknown", "", 404, "supervisor admin key directory:write"),
    ("POST /v1/import/shifts", "user,start,end", 200, EDITS_DIRECTORY),
    ("GET /v1/roster", "", 200, SEES_SPACE),
    ("GET /v1/roster?adherent=false", "", 200, "auditor supervisor admin key presence:read"),
    ("GET /v1/reports/shifts", "", 200, READS_OWN),
    ("GET /v1/reports/shifts?user=stranger", "", 200, READS_EVERYONE),
    ("GET /v1/reports/staffing", "", 200, READS_OWN),
    ("GET /v1/reports/staffing?user=stranger", "", 200, READS_EVERYONE),
    ("PUT /v1/schedules/of-$", r#"{"report": "summary", "every": "month", "at": "07:00", "to": {"webhook": "https://reports.invalid/"}}"#, 200, ADMINS),
    ("GET /v1/schedules", "", 200, ADMINS),
    ("GET /v1/schedules/of-key", "", 200, ADMINS),
    ("DELETE /v1/schedules/of-$", "", 204, ADMINS),
    ("POST /v1/schedules/unknown/run", "", 404, ADMINS),

    ("GET /v1/users", "", 200, "member auditor supervisor admin key history:read directory:write"),
    ("GET /v1/users/junior", "", 200, "auditor supervisor admin key history:read directory:write"),
    ("GET /v1/users/stranger", "", 200, "auditor admin key history:read directory:write"),
    ("GET /v1/users/junior/export", "", 200, ADMINS),
    ("PUT /v1/users/of-$", "{}", 200, EDITS_DIRECTORY),
    ("DELETE /v1/users/of-$", "", 204, ADMINS),

    ("PUT /v1/spaces/default", r#"{"name": "Acme"}"#, 200, ADMINS),
    ("PUT /v1/spaces/other", "{}", 200, "key"),
    ("GET /v1/spaces/default", "", 200, READS_SETTINGS),
    ("GET /v1/spaces/other", "", 200, "key"),
    ("GET /v1/spaces", "", 200, READS_SETTINGS),
    ("DELETE /v1/spaces/other", "", 204, "key"),

    ("PUT /v1/spaces/shop", r#"{"visitors": {"enabled": true, "public_counts": true}}"#, 200, "key"),
    ("POST /v1/visit", r#"{"space": "shop", "url": "/"}"#, 200, ANYONE),
    ("POST /v1/visit/beat", r#"{"space": "shop", "visitor": "gone", "view": "gone"}"#, 200, ANYONE),
    ("POST /v1/visit/leave", r#"{"space": "shop", "visitor": "gone", "view": "gone"}"#, 204, ANYONE),
    ("GET /v1/visit/stream?space=shop", "", 200, ANYONE),
    ("GET /v1/visitors/now?space=shop", "", 200, "key"),
    ("GET /v1/visitors/now", "", 200, ADMINS),
    ("GET /v1/visitors/online", "", 200, ADMINS),
    ("GET /v1/visitors/visits", "", 200, ADMINS),
    ("GET /v1/visitors/views", "", 200, ADMINS),
    ("GET /v1/visitors/referrers", "", 200, ADMINS),
    ("GET /v1/visitors/pages", "", 200, ADMINS),
    ("GET /v1/visitors/summary", "", 200, ADMINS),
    ("GET /v1/visitors/daily", "", 200, ADMINS),
    ("GET /v1/concurrency", "", 200, READS_OWN),
    ("GET /v1/concurrency?user=stranger", "", 200, READS_EVERYONE),
    ("GET /v1/concurrency?kind=visitors", "", 200, ADMINS),

    ("GET /v1/departments", "", 200, READS_DIRECTORY),
    ("GET /v1/departments/support", "", 200, READS_DIRECTORY),
    ("PUT /v1/departments/of-$", "{}", 200, EDITS_DIRECTORY),
    ("DELETE /v1/departments/of-$", "", 204, EDITS_DIRECTORY),

    ("PUT /v1/positions/of-$", "{}", 200, EDITS_DIRECTORY),
    ("GET /v1/positions", "", 200, READS_DIRECTORY),
    ("GET /v1/positions/of-key", "", 200, READS_DIRECTORY),
    ("DELETE /v1/positions/of-$", "", 204, EDITS_DIRECTORY),

    ("GET /v1/statuses", "", 200, READS_SETTINGS),
    ("GET /v1/statuses/busy", "", 200, READS_SETTINGS),
    ("PUT /v1/statuses/of-$", "{}", 200, ADMINS),
    ("DELETE /v1/statuses/of-$", "", 204, ADMINS),

    ("GET /v1/events", "", 200, READS_ASSIGNMENTS),
    ("GET /v1/events?type=user.online&user=junior", "", 200, READS_JUNIORS),
    ("GET /v1/events?type=user.online&user=stranger", "", 200, READS_EVERYONE),
    ("PUT /v1/alerts/near", r#"{"kind": "coverage", "below": 1, "department": "tier-1"}"#, 200, ADMINS),
    ("PUT /v1/alerts/of-$", r#"{"kind": "coverage", "below": 1}"#, 200, ADMINS),
    ("GET /v1/alerts", "", 200, OVERSEES),
    ("GET /v1/alerts/near", "", 200, OVERSEES),
    ("GET /v1/alerts/of-key", "", 200, ADMINS),
    ("DELETE /v1/alerts/of-$", "", 204, ADMINS),

    ("GET /v1/keys", "", 200, ADMINS),
    ("POST /v1/keys", r#"{"name": "of $", "scopes": ["history:read"]}"#, 201, ADMINS),
    ("DELETE /v1/keys/unknown", "", 404, ADMINS),
    ("GET /v1/audit", "", 200, "auditor admin key"),
    ("GET /v1/login", "", 200, ANYONE),
    ("POST /v1/login/start", "{}", 422, ANYONE),
    ("POST /v1/login/finish", "{}", 422, ANYONE),
];

/// A frame, its answer for those who may send it, and who those are. Others get the error `forbidden`.
#[rustfmt::skip]
const FRAMES: &[(&str, &str, &str)] = &[
    (r#"{"type": "ping"}"#, "pong", SIGNED_IN),
    (r#"{"type": "activity"}"#, "ok", SIGNED_IN),
    (r#"{"type": "refresh"}"#, "refreshed", SIGNED_IN),
    (r#"{"type": "status", "status": "busy"}"#, "ok", "member supervisor admin"),
    (r#"{"type": "watch", "id": "w", "scope": {"all": true}}"#, "snapshot", SEES_SPACE),
    (r#"{"type": "watch", "id": "w", "scope": {"all": true}, "counts": true}"#, "counts", SEES_SPACE),
    (r#"{"type": "watch", "id": "w", "scope": {"users": ["stranger"]}}"#, "snapshot", SEES_SPACE),
    (r#"{"type": "watch", "id": "w", "scope": {"department": "sales"}}"#, "snapshot", SEES_SPACE),
    (r#"{"type": "watch", "id": "w", "scope": {"room": "granted"}}"#, "snapshot", SEES_GRANTED_ROOM),
    (r#"{"type": "watch", "id": "w", "scope": {"room": "other"}}"#, "snapshot", SEES_EVERY_ROOM),
    (r#"{"type": "unwatch", "id": "w"}"#, "ok", SIGNED_IN),
    (r#"{"type": "join", "room": "granted"}"#, "ok", PRESENT),
    (r#"{"type": "join", "room": "other"}"#, "ok", "admin"),
    (r#"{"type": "update", "room": "granted", "meta": {}}"#, "ok", PRESENT),
    (r#"{"type": "update", "room": "other", "meta": {}}"#, "ok", "admin"),
    (r#"{"type": "send", "room": "granted"}"#, "ok", PRESENT),
    (r#"{"type": "send", "room": "other"}"#, "ok", "admin"),
    (r#"{"type": "leave", "room": "granted"}"#, "ok", PRESENT),
];

/// A server, and the credential of everyone but `nobody`.
async fn start() -> (Server, BTreeMap<&'static str, String>) {
    let metrics_key = "a-key-for-the-metrics-alone-0123456789";
    let server = Server::start(&[("auth.metrics_key", metrics_key)]).await;
    let mut credentials = BTreeMap::from([("metrics", metrics_key.to_owned())]);
    for role in SIGNED_IN.split(' ') {
        let credential = match role {
            "key" => API_KEY.into(),
            _ if role.contains(':') || role == "assignments" => server.make_key(json!([role])).await.1,
            _ => token(role, json!({"role": role, "department": "support", "rooms": ["granted"]})),
        };
        credentials.insert(role, credential);
    }
    (server, credentials)
}

fn is_among(role: &str, roles: &str) -> bool {
    roles.split(' ').any(|listed| listed == role)
}

#[tokio::test]
async fn every_route_has_a_row() {
    let document = Server::start(&[]).await.get("/openapi.json").await;
    let has_row = |route: &String| {
        ROUTES.iter().any(|(request, ..)| {
            let (wanted, given) = (route.split('/'), request.split('?').next().unwrap().split('/'));
            wanted.clone().count() == given.clone().count()
                && wanted.zip(given).all(|(wanted, given)| wanted == given || wanted.starts_with('{'))
        })
    };
    let routes = document["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{} {path}", method.to_uppercase()))
    });
    let missing: Vec<String> = routes.filter(|route| !has_row(route)).collect();
    assert!(missing.is_empty(), "ROUTES has no row for {missing:?}");
}

#[tokio::test]
async fn each_route_admits_exactly_its_roles() {
    let (server, credentials) = start().await;
    server.put("/v1/departments/tier-1", json!({"parent": "support"})).await;
    for (user, department) in [("junior", "tier-1"), ("stranger", "sales")] {
        server.hello(&token(user, json!({"department": department})), json!({})).await.bye().await;
        server.ended(user).await;
    }
    let mut wrong = Vec::new();
    for (request, body, success, roles) in ROUTES {
        for role in ANYONE.split(' ') {
            let request = request.replace('$', role);
            let (method, path) = request.split_once(' ').unwrap();
            let call = server.request(method, path).body(body.replace('$', role));
            let call = credentials.get(role).into_iter().fold(call, |call, credential| call.bearer_auth(credential));
            let status = call.send().await.unwrap().status().as_u16();
            let refusal = if is_among(role, "nobody metrics") { 401 } else { 403 };
            let expected = if is_among(role, roles) { *success } else { refusal };
            if status != expected {
                wrong.push(format!("{request} as {role}: {status}, not {expected}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[tokio::test]
async fn each_frame_admits_exactly_its_roles() {
    let (server, credentials) = start().await;
    for role in SIGNED_IN.split(' ') {
        let credential = &credentials[role];
        let mut socket = server.hello(credential, json!({})).await;
        assert_eq!(socket.welcome["session"].is_string(), is_among(role, PRESENT), "{role}");
        for (frame, success, roles) in FRAMES {
            let answer = socket.ask(merged(frame.parse().unwrap(), json!({"token": credential}))).await;
            let expected = if is_among(role, roles) { success } else { "forbidden" };
            assert_eq!(answer.get("code").unwrap_or(&answer["type"]), expected, "{frame} as {role}");
        }
        socket.bye().await;
    }
}

/// The error for an unknown type lists those that the server knows.
#[tokio::test]
async fn every_frame_has_a_row() {
    let server = Server::start(&[]).await;
    let error = server.connect("ada").await.ask(json!({"type": "unknown"})).await;
    let known: BTreeSet<&str> = error["detail"].as_str().unwrap().split('`').skip(3).step_by(2).collect();
    let tried = FRAMES.iter().map(|(frame, ..)| frame.split('"').nth(3).unwrap());
    assert_eq!(known, tried.chain(["hello", "bye"]).collect());
}

//! The OpenAPI document is complete, and describes what the routes really answer.

use std::collections::BTreeSet;

use crate::support::*;

/// The schemas that a schema stands for, through references and combinations.
fn parts<'a>(document: &'a Value, schema: &'a Value) -> Vec<&'a Value> {
    if let Some(reference) = schema["$ref"].as_str() {
        return parts(document, document.pointer(&reference[1..]).expect(reference));
    }
    let combined = ["allOf", "oneOf"].into_iter().filter_map(|how| schema[how].as_array()).flatten();
    combined.flat_map(|part| parts(document, part)).chain([schema]).collect()
}

/// The paths of the fields in `value` that none of the schemas describes.
fn undescribed(document: &Value, schemas: &[&Value], value: &Value, path: &str) -> BTreeSet<String> {
    let schemas = Vec::from_iter(schemas.iter().flat_map(|schema| parts(document, schema)));
    let below = |pointer: &str, value: &Value, path: &str| match Vec::from_iter(
        schemas.iter().filter_map(|schema| schema.pointer(pointer)),
    ) {
        found if found.is_empty() => BTreeSet::from([path.to_owned()]),
        found => undescribed(document, &found, value, path),
    };
    match value {
        Value::Array(items) => items.iter().flat_map(|item| below("/items", item, path)).collect(),
        // An object without `properties` is a map, or free-form.
        Value::Object(fields) if schemas.iter().any(|schema| schema["properties"].is_object()) => fields
            .iter()
            .flat_map(|(name, field)| below(&format!("/properties/{name}"), field, &format!("{path}.{name}")))
            .collect(),
        _ => BTreeSet::new(),
    }
}

/// Each operation, after its method and path.
fn operations(document: &Value) -> Vec<(String, &Value)> {
    let paths = document["paths"].as_object().unwrap().iter();
    let methods = paths.flat_map(|(path, methods)| methods.as_object().unwrap().iter().map(move |it| (path, it)));
    methods.map(|(path, (method, operation))| (format!("{} {path}", method.to_uppercase()), operation)).collect()
}

/// Whether a generator can make more of it than "any JSON". A list must say what its items are.
fn is_typed(document: &Value, schema: &Value) -> bool {
    parts(document, schema).into_iter().any(|part| match part["type"].as_str() {
        Some("array") => is_typed(document, &part["items"]),
        Some("object") if part["properties"]["items"].is_object() => is_typed(document, &part["properties"]["items"]),
        Some("object") => part["properties"].as_object().is_some_and(|fields| !fields.is_empty()),
        kind => kind.is_some_and(|kind| kind != "null"),
    })
}

#[tokio::test]
async fn every_operation_has_its_own_id_which_reads_as_a_method() {
    const READING: [&str; 7] = ["get", "list", "report", "export", "watch", "open", "check"];
    let (document, mut ids) = (Server::start(&[]).await.get("/openapi.json").await, BTreeSet::new());
    for (route, operation) in operations(&document) {
        let id = operation["operationId"].as_str().unwrap();
        let advice = "rename its handler, or name it in src/api/operation_ids.rs";
        assert!(ids.insert(id), "{route} shares the id {id}; {advice}");
        let has_verb =
            id.split_once('_').is_some_and(|(verb, _)| READING.contains(&verb) || !route.starts_with("GET "));
        assert!(has_verb, "{route}: {id} must be a verb and a noun, for a GET one of {READING:?}; {advice}");
    }
}

#[tokio::test]
async fn every_answer_has_a_description_and_a_type() {
    let document = Server::start(&[]).await.get("/openapi.json").await;
    for (route, operation) in operations(&document) {
        let responses = operation["responses"].as_object().unwrap();
        assert!(responses.keys().any(|status| status.starts_with(['1', '2'])), "{route} has no `responses`");
        for (status, response) in responses {
            assert!(response["description"].as_str().is_some_and(|text| !text.is_empty()), "{route}");
            let bodies = Vec::from_iter(response["content"].as_object().into_iter().flatten());
            let has_json = bodies.iter().any(|(media_type, _)| media_type.ends_with("json"));
            assert_eq!(bodies.is_empty(), ["101", "204"].contains(&&**status), "{route}: {status} and its `body`");
            assert!(has_json || bodies.len() <= 1, "{route} exports a list that has no `body`");
            for (media_type, body) in bodies {
                assert!(is_typed(&document, &body["schema"]) || route == "GET /openapi.json", "{route}: {media_type}");
            }
        }
    }
}

/// A server that has a row in every list, and the socket that keeps its user online.
pub async fn server_with_rows() -> (Server, Socket) {
    let mut server = Server::new(&[]);
    let provider = "[[auth.providers]]\nissuer = 'http://127.0.0.1:1/'\naudience = 'a'\nlogin = { client_id = 'a' }";
    std::fs::write(server.folder().join("rollcall.toml"), provider).unwrap();
    server.launch().await;
    server.put("/v1/spaces/default", json!({"visitors": {"enabled": true}})).await;
    server.make_key(json!(["history:read"])).await;
    let hours = json!([{"from": "09:00", "to": "17:00"}]);
    server.put("/v1/alerts/cover", json!({"kind": "coverage", "below": 1, "hours": hours})).await;
    let visit = json!({"space": "default", "url": "https://shop.example/", "referrer": "https://search.example/"});
    let visited = server.request("POST", "/v1/visit").header("user-agent", "Mozilla/5.0 Firefox/140.0").json(&visit);
    assert_eq!(Answer::to(visited).await.status, 200);
    let claims = json!({"department": "support", "position": "lead", "rooms": ["r"]});
    let mut ada = server.hello(&token("ada", claims), json!({})).await;
    ada.ask(json!({"type": "join", "room": "r"})).await;
    let (from, to) = (stamp(now_ms() - 2000), stamp(now_ms() - 1000));
    let correction = json!({"user": "ada", "action": "credit", "from": from, "to": to, "reason": "Late"});
    server.ok("POST", "/v1/corrections", Some(correction)).await;
    server.upload("users", "id\nbob").await;
    server.assign("chat", json!({})).await;
    let (start, end) = (stamp(now_ms() - 3_600_000), stamp(now_ms() + 3_600_000));
    let activities = json!([{"status": "break", "start": stamp(now_ms()), "end": end}]);
    server.put("/v1/shifts/early", json!({"user": "ada", "start": start, "end": end, "activities": activities})).await;
    let to = json!({"webhook": "http://127.0.0.1:1/"});
    server.put("/v1/schedules/hours", json!({"report": "summary", "every": "day", "at": "08:00", "to": to})).await;
    server.written().await;
    (server, ada)
}

/// Two types with one name would share one schema, and the fields of one of them would be missing.
#[tokio::test]
async fn every_field_of_every_list_is_described() {
    let (server, _ada) = server_with_rows().await;
    let document = server.get("/openapi.json").await;
    for (path, methods) in document["paths"].as_object().unwrap().iter().filter(|(path, _)| !path.contains('{')) {
        let Some(schema) = methods.pointer("/get/responses/200/content/application~1json/schema") else { continue };
        let is_ranged = methods["get"]["parameters"].to_string().contains(r#""name":"from""#);
        let yesterday = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24);
        let query = if is_ranged { format!("?from={}", yesterday.strftime("%F")) } else { String::new() };
        let with_rows =
            async || Some(server.get(&format!("{path}{query}")).await).filter(|list| list["items"] != json!([]));
        let answer = until_some(&format!("{path} has rows"), with_rows).await;
        assert_eq!(undescribed(&document, &[schema], &answer, path), BTreeSet::new());
    }
    let export = server.get("/v1/users/ada/export?format=json").await;
    assert_eq!(
        undescribed(&document, &[&document["components"]["schemas"]["UserExport"]], &export, ""),
        BTreeSet::new()
    );
}

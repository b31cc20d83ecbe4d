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

#[tokio::test]
async fn every_response_has_a_description_and_every_operation_its_own_id() {
    let (document, mut ids) = (Server::start(&[]).await.get("/openapi.json").await, BTreeSet::new());
    for (path, methods) in document["paths"].as_object().unwrap() {
        for operation in methods.as_object().unwrap().values() {
            assert!(ids.insert(operation["operationId"].as_str().unwrap()), "{path}");
            for response in operation["responses"].as_object().unwrap().values() {
                assert!(response["description"].as_str().is_some_and(|text| !text.is_empty()), "{path}");
            }
        }
    }
}

/// Two types with one name would share one schema, and the fields of one of them would be missing.
#[tokio::test]
async fn every_field_of_every_list_is_described() {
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
}

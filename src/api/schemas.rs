//! Rewrites the schemas that utoipa derives into plain forms, from which generators make usable clients.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

const REFERENCE: &str = "#/components/schemas/";

type Schemas = Map<String, Value>;

pub fn simplify(document: &mut Value) {
    let Value::Object(mut schemas) = document["components"]["schemas"].take() else { return };
    let derived = schemas.clone();
    for (name, schema) in &mut schemas {
        // utoipa copies a list's item into it, which would give one thing two types.
        if let Some(item) = name.strip_prefix("List_").filter(|item| derived.contains_key(*item)) {
            schema["properties"]["items"]["items"] = json!({"$ref": format!("{REFERENCE}{item}")});
        }
        each_object(schema, &mut |schema| {
            merge_parts(schema, &derived);
            open_free_form(schema);
            // In an edit, a field that is left out keeps its value. A default would make generators send or demand it.
            schema.retain(|keyword, value| keyword != "default" || !value.is_null());
        });
    }
    each_object(&mut document["paths"], &mut |object| {
        describe_files(object);
        open_free_form(object);
    });
    document["components"]["schemas"] = only_used(&mut document["paths"], schemas).into();
}

/// Visits an object before those inside it.
fn each_object(value: &mut Value, visit: &mut impl FnMut(&mut Map<String, Value>)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| each_object(item, visit)),
        Value::Object(object) => {
            visit(object);
            object.values_mut().for_each(|inner| each_object(inner, visit));
        }
        _ => {}
    }
}

/// `#[serde(flatten)]` becomes `allOf`. Generators drop the parts that are alternatives, or else the whole schema.
fn merge_parts(schema: &mut Map<String, Value>, schemas: &Schemas) {
    if let Some(parts) = schema.remove("allOf") {
        let Fields { properties, required } = Fields::of(&json!({"allOf": parts}), schemas);
        schema.insert("type".into(), "object".into());
        schema.insert("properties".into(), properties.into());
        schema.insert("required".into(), Value::from_iter(required));
    }
}

/// Generators for TypeScript take an object without properties for one that must be empty.
fn open_free_form(schema: &mut Map<String, Value>) {
    let is_object = schema.get("type").is_some_and(|kind| kind == "object" || *kind == json!(["object", "null"]));
    if is_object && !schema.contains_key("properties") {
        schema.entry("additionalProperties").or_insert(true.into());
    }
}

/// A body without a schema is a file.
fn describe_files(body: &mut Map<String, Value>) {
    let content = body.get_mut("content").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, file) in content.filter(|(media_type, body)| !media_type.ends_with("json") && **body == json!({})) {
        file["schema"] = json!({"type": "string", "format": "binary"});
    }
}

/// Leaves out the parts that have been merged into other schemas.
fn only_used(paths: &mut Value, mut schemas: Schemas) -> Schemas {
    let (mut wanted, mut used) = (references(paths), Schemas::new());
    while let Some(name) = wanted.pop() {
        if let Some(mut schema) = schemas.remove(&name) {
            wanted.extend(references(&mut schema));
            used.insert(name, schema);
        }
    }
    used
}

fn references(value: &mut Value) -> Vec<String> {
    let mut names = Vec::new();
    each_object(value, &mut |object| names.extend(object.get("$ref").and_then(name_in).map(String::from)));
    names
}

fn name_in(reference: &Value) -> Option<&str> {
    reference.as_str()?.strip_prefix(REFERENCE)
}

/// All that an object may have, through references, parts and alternatives.
#[derive(Default)]
struct Fields {
    properties: Map<String, Value>,
    required: BTreeSet<String>,
}

impl Fields {
    fn of(schema: &Value, schemas: &Schemas) -> Self {
        if let Some(named) = name_in(&schema["$ref"]).and_then(|name| schemas.get(name)) {
            return Self::of(named, schemas);
        }
        let listed = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let inner = |keyword| listed(keyword).map(|part| Self::of(part, schemas));
        let own = Self {
            properties: schema["properties"].as_object().cloned().unwrap_or_default(),
            required: listed("required").filter_map(Value::as_str).map(String::from).collect(),
        };
        inner("allOf").chain(inner("oneOf").reduce(Self::or)).fold(own, Self::and)
    }

    /// Where both have a field, the later one describes it.
    fn and(mut self, other: Self) -> Self {
        self.properties.extend(other.properties);
        self.required.extend(other.required);
        self
    }

    /// Only what both require stays required. Their tag, such as an alert's `kind`, gets the values of both.
    fn or(mut self, other: Self) -> Self {
        self.required.retain(|name| other.required.contains(name));
        for (name, mut property) in other.properties {
            let earlier = self.properties.get(&name).and_then(|earlier| earlier["enum"].as_array());
            if let (Some(earlier), Some(Value::Array(values))) = (earlier, property.get_mut("enum")) {
                values.retain(|value| !earlier.contains(value));
                values.splice(..0, earlier.iter().cloned());
            }
            self.properties.insert(name, property);
        }
        self
    }
}

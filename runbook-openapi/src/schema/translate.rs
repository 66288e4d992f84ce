//! From a schema of any version of OpenAPI to JSON Schema 2020-12.
//!
//! The result has the keys of the original, so that a place in it leads back to the document.
//! A keyword whose value makes no sense, such as `required: true`, is left out.

use serde_json::{Map, Value, json};

use crate::files::{Flaw, Node, Place, keys_of};
use crate::shape::{Shape, Type, is_nullable};

/// Our keyword. Its value is an index into [`Translation::nested`].
pub(super) const NESTED: &str = "x-nested";
/// Our wrapper around a schema that also takes null.
pub(super) const UNLESS_NULL: &str = "else";

/// The formats that are checked. Others are read in too many ways.
const FORMATS: [&str; 7] = ["date-time", "date", "uuid", "email", "uri", "ipv4", "ipv6"];
const COUNTS: [&str; 8] = [
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
    "minContains",
    "maxContains",
];
/// The commonest of the keywords that check nothing.
const ANNOTATIONS: [&str; 3] = ["description", "example", "title"];
/// A schema of a nested value that has one of these is compiled by itself.
const STRUCTURE: [&str; 7] = ["$ref", "$dynamicRef", "properties", "allOf", "anyOf", "oneOf", "if"];

/// Which way a value travels. A request needs no `readOnly` property, and a reply has no
/// `writeOnly` one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Request,
    Reply,
}

pub(super) struct Translation {
    pub(super) schema: Value,
    /// Where it is from, and then where each of its `$defs` is, which count from 1.
    pub(super) sources: Vec<Place>,
    pub(super) nested: Vec<Place>,
}

struct Translator<'f> {
    direction: Direction,
    is_json_schema: bool,
    /// The properties that do not travel in this direction. One part of an `allOf` may require
    /// what another part marks.
    one_way: Vec<&'f str>,
    sources: Vec<Node<'f>>,
    nested: Vec<Place>,
}

pub(super) fn translate(schema: &Node<'_>, direction: Direction) -> Result<Translation, Flaw> {
    let mark = if direction == Direction::Request { "readOnly" } else { "writeOnly" };
    let one_way = Shape::of(schema).marked_properties(mark);
    let mut translator = Translator {
        direction,
        is_json_schema: schema.files().is_json_schema(),
        one_way: one_way.into_iter().map(|(name, _)| name).collect(),
        sources: vec![schema.clone()],
        nested: Vec::new(),
    };
    let mut defs = Map::new();
    while let Some(source) = translator.sources.get(defs.len()).cloned() {
        defs.insert(defs.len().to_string(), translator.schema(&source)?);
    }
    let mut whole = defs.remove("0").unwrap_or_default();
    if !defs.is_empty() {
        whole["$defs"] = defs.into();
    }
    Ok(Translation {
        schema: whole,
        sources: translator.sources.into_iter().map(|source| source.place).collect(),
        nested: translator.nested,
    })
}

impl<'f> Translator<'f> {
    fn schema(&mut self, schema: &Node<'f>) -> Result<Value, Flaw> {
        let Some(keywords) = schema.value.as_object() else {
            return Ok((*schema.value != false).into());
        };
        let mut out = Map::new();
        if let Some(target) = schema.target()? {
            out.insert("$ref".into(), self.reference(target));
        }
        // Before 3.1, what stands beside a `$ref` does not count.
        if out.is_empty() || self.is_json_schema {
            for (key, value) in keywords {
                if holds_as_it_is(key, value) {
                    out.insert(key.clone(), value.clone());
                } else if let Some(value) = self.keyword(key, schema)? {
                    out.insert(key.clone(), value);
                }
            }
            move_exclusive_bounds(schema, &mut out);
            self.discriminate(schema, &mut out);
        }
        if is_nullable(schema) {
            let mut wrapper = json!({ "if": { "type": "null" } });
            wrapper[UNLESS_NULL] = out.into();
            return Ok(wrapper);
        }
        Ok(out.into())
    }

    fn reference(&mut self, target: Node<'f>) -> Value {
        let known = self.sources.iter().position(|source| source.place == target.place);
        let index = known.unwrap_or_else(|| {
            self.sources.push(target);
            self.sources.len() - 1
        });
        if index == 0 { "#".into() } else { format!("#/$defs/{index}").into() }
    }

    /// The schema of a value inside the one at hand.
    fn inner(&mut self, schema: &Node<'f>) -> Result<Value, Flaw> {
        let has_structure = STRUCTURE.iter().any(|key| schema.value.get(key).is_some());
        if !has_structure && !schema.value["required"].is_array() {
            return self.schema(schema);
        }
        self.nested.push(schema.place.clone());
        Ok(json!({ NESTED: self.nested.len() - 1 }))
    }

    fn keyword(&mut self, key: &str, schema: &Node<'f>) -> Result<Option<Value>, Flaw> {
        if ANNOTATIONS.contains(&key) {
            return Ok(None);
        }
        let node = schema.get(key);
        let is_schema = node.value.is_object() || node.value.is_boolean();
        let has_items = node.value.as_array().is_some_and(|items| !items.is_empty());
        Ok(Some(match key {
            "type" => return Ok(types(node.value)),
            "enum" if has_items => listed_values(schema),
            "required" if has_items => {
                let mut names: Vec<_> =
                    node.items().iter().filter_map(|it| it.value.as_str()).collect();
                names.retain(|name| !self.one_way.contains(name));
                names.sort_unstable();
                names.dedup();
                names.into()
            }
            "allOf" | "anyOf" | "oneOf" if has_items => {
                node.items().iter().map(|item| self.schema(item)).collect::<Result<_, _>>()?
            }
            "prefixItems" if has_items => {
                node.items().iter().map(|item| self.inner(item)).collect::<Result<_, _>>()?
            }
            "not" | "if" | "then" | "else" if is_schema => self.schema(&node)?,
            "items"
            | "contains"
            | "additionalProperties"
            | "propertyNames"
            | "unevaluatedItems"
            | "unevaluatedProperties"
                if is_schema =>
            {
                self.inner(&node)?
            }
            "properties" | "patternProperties" | "dependentSchemas" => {
                let mut map = Map::new();
                for (name, entry) in node.entries() {
                    let is_secret =
                        self.direction == Direction::Reply && self.one_way.contains(&name);
                    let entry = match key {
                        "dependentSchemas" => self.schema(&entry)?,
                        "properties" if is_secret => false.into(),
                        _ => self.inner(&entry)?,
                    };
                    map.insert(name.to_owned(), entry);
                }
                map.into()
            }
            _ => return Ok(None),
        }))
    }

    /// With a `discriminator`, the value names its choice, and may well fit the others too. Each
    /// other choice is made to refuse that name, which also shows a failure in the right choice.
    fn discriminate(&mut self, schema: &Node<'f>, out: &mut Map<String, Value>) {
        let discriminator = &schema.value["discriminator"];
        let Some(property) = discriminator["propertyName"].as_str() else { return };
        let key = if out.contains_key("oneOf") { "oneOf" } else { "anyOf" };
        let names: Vec<_> = schema.get(key).items().iter().map(|it| names_of(it, schema)).collect();
        let Some(Value::Array(choices)) = out.get_mut(key) else { return };
        for (choice, own) in choices.iter_mut().zip(&names) {
            let others: Vec<_> =
                names.iter().flatten().filter(|name| !own.contains(name)).collect();
            if let Some(choice) = choice.as_object_mut().filter(|_| !own.is_empty())
                && !others.is_empty()
            {
                let properties = choice.entry("properties").or_insert(json!({}));
                properties[property] = json!({ "not": { "enum": others } });
            }
        }
    }
}

/// What the discriminator of `schema` calls one of its choices.
fn names_of(choice: &Node<'_>, schema: &Node<'_>) -> Vec<String> {
    let Ok(Some(target)) = choice.target() else { return Vec::new() };
    let own = keys_of(&target.place.pointer).last().map(String::from);
    let mut names = Vec::new();
    for (name, mapped) in schema.get("discriminator").get("mapping").entries() {
        let Some(reference) = mapped.value.as_str() else { continue };
        let found = schema.files().follow(&mapped.place, reference);
        if own.as_deref() == Some(reference) || found.is_ok_and(|it| it.place == target.place) {
            names.push(name.to_owned());
        }
    }
    if names.is_empty() { own.into_iter().collect() } else { names }
}

fn holds_as_it_is(key: &str, value: &Value) -> bool {
    match key {
        "const" => true,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "multipleOf" => value.as_f64().is_some_and(|step| step > 0.0),
        "pattern" => value.is_string(),
        "format" => FORMATS.iter().any(|format| value == format),
        "uniqueItems" => value.is_boolean(),
        "dependentRequired" => value.is_object(),
        _ => COUNTS.contains(&key) && value.is_u64(),
    }
}

/// `None` if one is unknown to JSON Schema, as `file` is.
fn types(stated: &Value) -> Option<Value> {
    let mut names = Vec::new();
    for name in stated.as_array().map_or(std::slice::from_ref(stated), Vec::as_slice) {
        // YAML reads a bare `null` in a list of types as no text.
        let name = if name.is_null() && stated.is_array() { "null" } else { name.as_str()? };
        Type::named(name)?;
        if !names.contains(&name) {
            names.push(name);
        }
    }
    (!names.is_empty()).then(|| names.into())
}

/// YAML reads `enum: [1, true]` as a number and a boolean, also where the type is `string`.
fn listed_values(schema: &Node<'_>) -> Value {
    let is_text = schema.text("type") == Some("string");
    let listed = schema.value["enum"].as_array().into_iter().flatten();
    let as_meant = |value: &Value| match value {
        Value::Bool(_) | Value::Number(_) if is_text => value.to_string().into(),
        _ => value.clone(),
    };
    listed.map(as_meant).collect()
}

/// Before 3.1, `exclusiveMinimum: true` changes the meaning of `minimum`.
fn move_exclusive_bounds(schema: &Node<'_>, out: &mut Map<String, Value>) {
    for (exclusive, plain) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if schema.is_true(exclusive)
            && let Some(bound) = out.remove(plain)
        {
            out.insert(exclusive.into(), bound);
        }
    }
}

//! What a schema says in all, read across its `$ref`, `allOf`, `anyOf` and `oneOf`.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use crate::files::{Node, Place};

/// A type of JSON Schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Type {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

impl Type {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "null" => Self::Null,
            "boolean" => Self::Boolean,
            "integer" => Self::Integer,
            "number" => Self::Number,
            "string" => Self::String,
            "array" => Self::Array,
            "object" => Self::Object,
            _ => return None,
        })
    }

    /// The narrowest type of `value`.
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.is_f64() => Self::Number,
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }
}

/// The schemas that speak of one value, the nearest first.
#[derive(Default)]
pub(crate) struct Shape<'f> {
    /// These all hold.
    certain: Vec<Node<'f>>,
    /// These are choices.
    possible: Vec<Node<'f>>,
}

impl<'f> Shape<'f> {
    pub(crate) fn of(schema: &Node<'f>) -> Self {
        Self::of_all(vec![schema.clone()])
    }

    fn of_all(schemas: Vec<Node<'f>>) -> Self {
        let mut seen = HashSet::new();
        let certain = closure(schemas, &["allOf"], &mut seen);
        let choices =
            certain.iter().flat_map(|it| ["anyOf", "oneOf"].map(|key| it.get(key).items()));
        let possible =
            closure(choices.flatten().collect(), &["allOf", "anyOf", "oneOf"], &mut seen);
        Self { certain, possible }
    }

    pub(crate) fn parts(&self) -> impl Iterator<Item = &Node<'f>> {
        self.certain.iter().chain(&self.possible)
    }

    /// The nearest value of a keyword.
    pub(crate) fn keyword(&self, key: &str) -> Option<&'f Value> {
        self.parts().find_map(|part| part.value.get(key))
    }

    /// Where it says `readOnly` or `writeOnly`. Choices count, as in `anyOf: [Secret, null]`.
    pub(crate) fn marked(&self, key: &str) -> Option<Place> {
        self.parts().find(|part| part.is_true(key)).map(|part| part.place.join(key))
    }

    /// Those that it allows. Empty if it does not say.
    pub(crate) fn types(&self) -> Vec<Type> {
        let mut types = Vec::new();
        for part in self.parts() {
            let stated = &part.value["type"];
            let names = stated.as_array().into_iter().flatten().chain([stated]);
            let mut own: Vec<_> = names.filter_map(Value::as_str).filter_map(Type::named).collect();
            if own.is_empty() {
                let listed = part.value["enum"].as_array().into_iter().flatten();
                own.extend(listed.chain(part.value.get("const")).map(Type::of));
                own.extend(part.value.get("properties").map(|_| Type::Object));
            }
            for one in own {
                if !types.contains(&one) {
                    types.push(one);
                }
            }
        }
        if !types.is_empty() && !types.contains(&Type::Null) && self.parts().any(is_nullable) {
            types.push(Type::Null);
        }
        types
    }

    pub(crate) fn properties(&self) -> BTreeMap<&'f str, Self> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (name, schema) in self.parts().flat_map(|part| part.get("properties").entries()) {
            by_name.entry(name).or_default().push(schema);
        }
        by_name.into_iter().map(|(name, schemas)| (name, Self::of_all(schemas))).collect()
    }

    /// The properties that say `readOnly` or `writeOnly`, each with where.
    pub(crate) fn marked_properties(&self, key: &str) -> Vec<(&'f str, Place)> {
        let mut marked = Vec::new();
        for part in self.parts() {
            for (name, schema) in part.value["properties"].as_object().into_iter().flatten() {
                // Most properties are plain, and need no closer look.
                let mut keywords = schema.as_object().into_iter().flat_map(|map| map.keys());
                if keywords.any(|it| it == key || it.starts_with('$') || it.ends_with("Of"))
                    && let Some(place) = Self::of(&part.get("properties").get(name)).marked(key)
                {
                    marked.push((name.as_str(), place));
                }
            }
        }
        marked
    }

    pub(crate) fn has_property(&self, name: &str) -> bool {
        self.parts().any(|part| part.value["properties"].get(name).is_some())
    }

    /// Whether the property is required, whatever the choices. With `by_first_choice`, also if the
    /// first choice requires it.
    pub(crate) fn requires(&self, name: &str, by_first_choice: bool) -> bool {
        let first = self.possible.first().filter(|_| by_first_choice).map(Self::of);
        self.certain.iter().chain(first.iter().flat_map(|it| &it.certain)).any(|part| {
            part.value["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name))
        })
    }

    pub(crate) fn items(&self) -> Self {
        Self::of_all(self.parts().map(|part| part.get("items")).filter(Node::exists).collect())
    }
}

pub(crate) fn is_nullable(schema: &Node<'_>) -> bool {
    schema.is_true("nullable") || schema.is_true("x-nullable")
}

/// `start`, and all that its references and its lists under `keys` lead to.
fn closure<'f>(start: Vec<Node<'f>>, keys: &[&str], seen: &mut HashSet<Place>) -> Vec<Node<'f>> {
    let (mut found, mut waiting) = (Vec::new(), start);
    waiting.reverse();
    while let Some(schema) = waiting.pop() {
        if !seen.insert(schema.place.clone()) {
            continue;
        }
        for key in keys.iter().filter(|key| schema.value.get(key).is_some()) {
            waiting.extend(schema.get(key).items().into_iter().rev());
        }
        waiting.extend(schema.target().ok().flatten());
        found.push(schema);
    }
    found
}

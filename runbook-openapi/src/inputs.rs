//! What an operation takes, for a caller that makes up requests.

use serde_json::Value;

use crate::Operation;
use crate::messages::{Body, Location};
use crate::samples::{examples, samples};
use crate::shape::{Shape, Type};

/// A parameter of an operation or of its path.
#[derive(Debug, Clone)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Where it is sent.
    pub location: Location,
    /// Whether a request must have it.
    pub is_required: bool,
    /// The types that it may have. Empty if the document does not say.
    pub types: Vec<Type>,
    /// Some values that its schema accepts.
    pub valid_values: Vec<Value>,
}

/// A property at the top of a body.
#[derive(Debug, Clone)]
pub struct Property {
    /// Its key.
    pub name: String,
    /// Whether the body must have it.
    pub is_required: bool,
    /// Whether only the server sets it.
    pub is_read_only: bool,
    /// The types that it may have. Empty if the document does not say.
    pub types: Vec<Type>,
    /// Some values that its schema accepts, the document's own first. None is null.
    pub valid_values: Vec<Value>,
}

impl Property {
    /// A valid value that is not `current`.
    pub fn other_than(&self, current: &Value) -> Option<&Value> {
        let is_same = |value: &Value| {
            value == current || value.as_f64().is_some_and(|it| Some(it) == current.as_f64())
        };
        self.valid_values.iter().find(|value| !is_same(value))
    }
}

impl<'d> Operation<'d> {
    /// Its own, and those of its path.
    pub fn parameters(self) -> Vec<Parameter> {
        let mut parameters = Vec::new();
        for field in &self.messages().parameters {
            let shape = field.schema.as_ref().map(|schema| schema.shape(&self.document.files));
            let shape = shape.unwrap_or_default();
            parameters.push(Parameter {
                name: field.name.clone(),
                location: field.location,
                is_required: field.is_required,
                types: shape.types(),
                valid_values: self.outline(shape).valid_values(),
            });
        }
        parameters
    }

    /// The content type of its request's body: JSON if that is among them, or else the first.
    pub fn body_type(self) -> Option<&'d str> {
        let range = self.messages().body.as_ref()?.main_media()?.range.as_str();
        Some(if range == "*/*" { "application/json" } else { range })
    }

    /// The properties at the top of its request's body.
    pub fn body_properties(self) -> Vec<Property> {
        self.properties(self.messages().body.as_ref())
    }

    /// The `readOnly` properties at the top of its request's body, and of the record in its 2xx replies.
    /// One
    /// that the request's schema has as writable is left out.
    pub fn read_only_properties(self) -> Vec<Property> {
        let mut properties = self.body_properties();
        for (status, response) in &self.messages().responses {
            let Some(response) = response.as_ref().ok().filter(|_| status.starts_with('2')) else {
                continue;
            };
            for property in self.record_properties(response.body.as_ref()) {
                if properties.iter().all(|earlier| earlier.name != property.name) {
                    properties.push(property);
                }
            }
        }
        properties.retain(|property| property.is_read_only);
        properties
    }

    /// A body that its schema accepts: an example of the document, or else one that is made up
    /// from the required properties. `None` if it takes no body, or none that was tried is valid.
    pub fn example_body(self) -> Option<Value> {
        let files = &self.document.files;
        let media = self.messages().body.as_ref()?.main_media()?;
        let mut bodies = examples(&files.at(media.place.clone()));
        bodies.extend(media.schema.iter().flat_map(|schema| samples(&schema.shape(files))));
        let is_valid = |body: &Value| media.schema.as_ref().is_none_or(|it| it.accepts(body));
        bodies.into_iter().find(|body| !body.is_null() && is_valid(body))
    }

    fn properties(self, body: Option<&Body>) -> Vec<Property> {
        let Some(schema) = body.and_then(Body::main_schema) else { return Vec::new() };
        self.properties_of(&schema.shape(&self.document.files))
    }

    /// The same, but inside a wrapper such as `{ "data": … }`.
    fn record_properties(self, body: Option<&Body>) -> Vec<Property> {
        let Some(schema) = body.and_then(Body::main_schema) else { return Vec::new() };
        let shape = schema.shape(&self.document.files);
        let members: Vec<_> = shape.properties().into_iter().collect();
        let wrapped = members.iter().find(|(name, inner)| {
            (*name == "data" || members.len() == 1)
                && inner.properties().into_iter().next().is_some()
        });
        self.properties_of(wrapped.map_or(&shape, |(_, inner)| inner))
    }

    fn properties_of(self, shape: &Shape<'_>) -> Vec<Property> {
        let mut properties = Vec::new();
        for (name, property) in shape.properties() {
            properties.push(Property {
                name: name.to_owned(),
                is_required: shape.requires(name, false),
                is_read_only: property.marked("readOnly").is_some(),
                types: property.types(),
                valid_values: self.outline(property).valid_values(),
            });
        }
        properties
    }
}

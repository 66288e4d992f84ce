//! A schema, one level at a time, for a caller that writes requests.

use serde_json::Value;

use crate::messages::Location;
use crate::samples::{examples, samples};
use crate::schema::Direction;
use crate::shape::{Shape, Type};
use crate::{Document, Operation};

/// What the document says of one value.
pub struct Outline<'d> {
    document: &'d Document,
    shape: Shape<'d>,
    /// Those of the parameter or the body that it is the schema of.
    examples: Vec<Value>,
}

/// A property of an object, or a parameter.
pub struct Member<'d> {
    /// Its key.
    pub name: &'d str,
    /// Whether it must be there.
    pub is_required: bool,
    /// Its value.
    pub outline: Outline<'d>,
}

impl<'d> Operation<'d> {
    pub(crate) fn outline(self, shape: Shape<'d>) -> Outline<'d> {
        Outline { document: self.document, shape, examples: Vec::new() }
    }

    /// Its parameters that are sent at `location`.
    pub fn parameters_in(self, location: Location) -> Vec<Member<'d>> {
        let files = &self.document.files;
        let mut members = Vec::new();
        for field in self.messages().parameters.iter().filter(|field| field.location == location) {
            let shape = field.schema.as_ref().map(|schema| schema.shape(files)).unwrap_or_default();
            let outline = Outline {
                examples: examples(&files.at(field.place.clone())),
                ..self.outline(shape)
            };
            members.push(Member { name: &field.name, is_required: field.is_required, outline });
        }
        members
    }

    /// The body of its request, in the content type of [`Operation::body_type`].
    pub fn request_body(self) -> Option<Outline<'d>> {
        let (files, media) = (&self.document.files, self.messages().body.as_ref()?.main_media()?);
        let shape = media.schema.as_ref().map(|schema| schema.shape(files)).unwrap_or_default();
        Some(Outline { examples: examples(&files.at(media.place.clone())), ..self.outline(shape) })
    }

    /// The body of its first 2xx reply that has a schema.
    pub fn reply_body(self) -> Option<Outline<'d>> {
        let mut successes =
            self.messages().responses.iter().filter(|(status, _)| status.starts_with('2'));
        let schema = successes
            .find_map(|(_, response)| response.as_ref().ok()?.body.as_ref()?.main_schema())?;
        Some(self.outline(schema.shape(&self.document.files)))
    }
}

impl<'d> Outline<'d> {
    fn inner(&self, shape: Shape<'d>) -> Self {
        Self { document: self.document, shape, examples: Vec::new() }
    }

    /// Its first type beside `null`, if the document gives one.
    pub fn main_type(&self) -> Option<Type> {
        self.shape.types().into_iter().find(|one| *one != Type::Null)
    }

    /// Its `format`, or nothing.
    pub fn format(&self) -> &'d str {
        self.shape.keyword("format").and_then(Value::as_str).unwrap_or_default()
    }

    /// Whether it is one of a list of values.
    pub fn is_choice(&self) -> bool {
        self.shape.keyword("enum").or(self.shape.keyword("const")).is_some()
    }

    /// Whether only the server sets it.
    pub fn is_read_only(&self) -> bool {
        self.shape.marked("readOnly").is_some()
    }

    /// Its properties, by name. Of a `oneOf`, those of the first choice count as required.
    pub fn members(&self) -> Vec<Member<'d>> {
        let mut members = Vec::new();
        for (name, shape) in self.shape.properties() {
            members.push(Member {
                name,
                is_required: self.shape.requires(name, true),
                outline: self.inner(shape),
            });
        }
        members
    }

    /// An item, if it is an array.
    pub fn item(&self) -> Self {
        self.inner(self.shape.items())
    }

    /// Whether its schema accepts `value`. With no schema, it accepts all.
    pub fn accepts(&self, value: &Value) -> bool {
        let schema = self.shape.parts().next();
        schema.is_none_or(|schema| {
            self.document.schemas.get(schema, Direction::Request).accepts(value)
        })
    }

    /// The document's own example or default.
    pub fn example(&self) -> Option<&Value> {
        let listed = self.shape.keyword("examples").and_then(|list| list.get(0));
        let of_schema = [self.shape.keyword("example"), listed, self.shape.keyword("default")];
        self.examples.iter().chain(of_schema.into_iter().flatten()).find(|value| !value.is_null())
    }

    /// Some values that its schema accepts, the document's own first. None is null.
    pub fn valid_values(&self) -> Vec<Value> {
        let mut values = Vec::new();
        for value in
            samples(&self.shape).into_iter().filter(|_| self.shape.parts().next().is_some())
        {
            if !values.contains(&value) && self.accepts(&value) {
                values.push(value);
            }
        }
        values
    }
}

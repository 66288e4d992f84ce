//! What one operation takes and gives, in one form for 2.0 and 3.x.

use std::sync::Arc;

use crate::files::{Flaw, Node, Place};
use crate::schema::{Direction, Schema, Schemas};
use crate::shape::{Shape, Type};

/// Where a parameter is sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Location {
    /// In a `{parameter}` of the path.
    Path,
    /// In the query.
    Query,
    /// As a header.
    Header,
    /// In the `Cookie` header.
    Cookie,
    /// In a form that is the body. Only 2.0 has such parameters.
    Form,
}

pub(crate) struct Messages {
    pub(crate) parameters: Vec<Field>,
    pub(crate) body: Option<Body>,
    /// What keeps a part of the request from being checked.
    pub(crate) request_flaws: Vec<Flaw>,
    /// By status, range or `default`.
    pub(crate) responses: Vec<(String, Result<Response, Flaw>)>,
    pub(crate) responses_place: Place,
    /// The `writeOnly` properties at the top of the request's body.
    pub(crate) write_only: Vec<(String, Place)>,
}

/// A value that is sent as text: a parameter, a reply's header, or a field of a form.
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) location: Location,
    pub(crate) place: Place,
    pub(crate) is_required: bool,
    pub(crate) may_be_empty: bool,
    pub(crate) schema: Option<Arc<Schema>>,
    pub(crate) spelling: Spelling,
}

/// How a value is written as text.
pub(crate) enum Spelling {
    Single,
    Json,
    /// With no separator, the name is repeated for each item.
    List {
        separator: Option<char>,
    },
    /// Such as an object that is spread over several names. It is not checked.
    Other,
}

pub(crate) struct Body {
    pub(crate) place: Place,
    pub(crate) is_required: bool,
    pub(crate) media: Vec<Media>,
}

pub(crate) struct Media {
    /// In small letters and without parameters, such as `application/json` or `image/*`.
    pub(crate) range: String,
    pub(crate) place: Place,
    pub(crate) schema: Option<Arc<Schema>>,
    /// For each line of a body of JSON lines.
    pub(crate) item_schema: Option<Arc<Schema>>,
}

pub(crate) struct Response {
    pub(crate) headers: Vec<Field>,
    pub(crate) body: Option<Body>,
}

/// A content type in small letters, and without its parameters.
pub(crate) fn essence(content_type: &str) -> String {
    content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub(crate) fn is_json(essence: &str) -> bool {
    essence.ends_with("/json") || essence.ends_with("+json")
}

/// Reads either the request or the replies of an operation.
struct MessageReader<'a> {
    operation: &'a Node<'a>,
    schemas: &'a Arc<Schemas>,
    direction: Direction,
}

impl Messages {
    pub(crate) fn read(operation: &Node<'_>, shared: &Node<'_>, schemas: &Arc<Schemas>) -> Self {
        let responses = operation.get("responses");
        let mut messages = Self {
            parameters: Vec::new(),
            body: None,
            request_flaws: Vec::new(),
            responses: Vec::new(),
            responses_place: responses.place.clone(),
            write_only: Vec::new(),
        };
        let reader = MessageReader { operation, schemas, direction: Direction::Request };
        for parameter in shared.items().iter().chain(&operation.get("parameters").items()) {
            match parameter.resolved() {
                Ok(parameter) => messages.add_parameter(&parameter, &reader),
                Err(flaw) => messages.request_flaws.push(flaw),
            }
        }
        match operation.get("requestBody").resolved() {
            Ok(body) if body.exists() => messages.body = reader.body(&body),
            Ok(_) => {}
            Err(flaw) => messages.request_flaws.push(flaw),
        }
        if let Some(schema) = messages.body.as_ref().and_then(Body::main_schema) {
            for (name, place) in schema.shape(operation.files()).marked_properties("writeOnly") {
                messages.write_only.push((name.to_owned(), place));
            }
        }

        let reader = MessageReader { direction: Direction::Reply, ..reader };
        match responses.resolved() {
            Ok(responses) => {
                for (key, response) in responses.entries() {
                    if !key.starts_with("x-") {
                        messages.responses.push((key.to_owned(), reader.response(&response)));
                    }
                }
            }
            Err(flaw) => messages.responses.push(("default".into(), Err(flaw))),
        }
        messages
    }

    /// It takes the place of an earlier one with its name.
    fn add_parameter(&mut self, parameter: &Node<'_>, reader: &MessageReader<'_>) {
        let location = match parameter.text("in") {
            Some("path") => Location::Path,
            Some("query") => Location::Query,
            Some("header") => Location::Header,
            Some("cookie") => Location::Cookie,
            Some("formData") => Location::Form,
            Some("body") => return self.body = reader.body(parameter),
            _ => return,
        };
        let Some(name) = parameter.text("name") else { return };
        // OpenAPI says to ignore these.
        let is_reserved = |it: &&str| it.eq_ignore_ascii_case(name);
        if location == Location::Header
            && ["accept", "content-type", "authorization"].iter().any(is_reserved)
        {
            return;
        }
        self.parameters.retain(|earlier| earlier.name != name || earlier.location != location);
        self.parameters.push(reader.field(name, location, parameter));
    }

    /// The status itself wins over its range, and that over `default`.
    pub(crate) fn response(&self, status: u16) -> Option<&Result<Response, Flaw>> {
        let keys = [status.to_string(), format!("{}XX", status / 100), "default".into()];
        let find = |key: &String| self.responses.iter().find(|it| it.0.eq_ignore_ascii_case(key));
        keys.iter().find_map(find).map(|(_, response)| response)
    }
}

impl Body {
    /// The entry for a content type. The type itself wins over a range.
    pub(crate) fn media_for(&self, essence: &str) -> Option<&Media> {
        let family = format!("{}/*", essence.split('/').next().unwrap_or_default());
        let find = |range: &str| self.media.iter().find(|media| media.range == range);
        let with_suffix = || find(&format!("{family}+{}", essence.rsplit_once('+')?.1));
        find(essence).or_else(with_suffix).or_else(|| find(&family)).or_else(|| find("*/*"))
    }

    /// The entry for JSON, or else the first.
    pub(crate) fn main_media(&self) -> Option<&Media> {
        let json = || self.media.iter().find(|media| is_json(&media.range));
        self.media_for("application/json").or_else(json).or(self.media.first())
    }

    pub(crate) fn main_schema(&self) -> Option<&Arc<Schema>> {
        self.main_media()?.schema.as_ref()
    }
}

impl MessageReader<'_> {
    fn schema(&self, node: &Node<'_>) -> Option<Arc<Schema>> {
        node.exists().then(|| self.schemas.get(node, self.direction))
    }

    fn response(&self, response: &Node<'_>) -> Result<Response, Flaw> {
        let response = response.resolved()?;
        let mut headers = Vec::new();
        for (name, header) in response.get("headers").entries() {
            if !name.eq_ignore_ascii_case("content-type") {
                headers.push(self.field(name, Location::Header, &header.resolved()?));
            }
        }
        Ok(Response { headers, body: self.body(&response) })
    }

    /// `None` if `owner` describes none.
    fn body(&self, owner: &Node<'_>) -> Option<Body> {
        let mut place = owner.place.join("content");
        let mut media = Vec::new();
        for (range, entry) in owner.get("content").entries() {
            let entry = entry.resolved().unwrap_or(entry);
            // A reference that leads nowhere stays, so that a check reports it.
            let schema =
                if entry.text("$ref").is_some() { entry.clone() } else { entry.get("schema") };
            media.push(Media {
                range: essence(range),
                schema: self.schema(&schema),
                item_schema: self.schema(&entry.get("itemSchema")),
                place: entry.place,
            });
        }
        if let Some(schema) = self.schema(&owner.get("schema")) {
            let key = if self.direction == Direction::Request { "consumes" } else { "produces" };
            let own = Some(self.operation.get(key)).filter(Node::exists);
            let types = own.unwrap_or_else(|| owner.files().root().get(key));
            let mut ranges: Vec<_> =
                types.items().iter().filter_map(|it| it.value.as_str()).collect();
            place = types.place;
            if ranges.is_empty() {
                (ranges, place) = (vec!["*/*"], owner.place.join("schema"));
            }
            for range in ranges {
                let (place, schema) = (owner.place.clone(), Some(schema.clone()));
                media.push(Media { range: essence(range), place, schema, item_schema: None });
            }
        }
        (!media.is_empty()).then(|| Body { place, is_required: owner.is_true("required"), media })
    }

    fn field(&self, name: &str, location: Location, node: &Node<'_>) -> Field {
        let (schema, spelling) = match node.get("content").entries().first() {
            Some((range, entry)) if is_json(&essence(range)) => {
                (entry.get("schema"), Spelling::Json)
            }
            Some((_, entry)) => (entry.get("schema"), Spelling::Single),
            None => {
                // In 2.0 a parameter is its own schema.
                let is_own = node.value["schema"].is_null();
                let schema = if is_own { node.clone() } else { node.get("schema") };
                let spelling = spelling(node, location, &Shape::of(&schema).types(), is_own);
                (schema, spelling)
            }
        };
        Field {
            name: name.to_owned(),
            location,
            place: node.place.clone(),
            is_required: node.is_true("required"),
            may_be_empty: node.is_true("allowEmptyValue"),
            schema: self.schema(&schema),
            spelling,
        }
    }
}

fn spelling(field: &Node<'_>, location: Location, types: &[Type], is_swagger: bool) -> Spelling {
    let style = field.text("style").or(field.text("collectionFormat"));
    if types.contains(&Type::Object) || matches!(style, Some("deepObject" | "label" | "matrix")) {
        return Spelling::Other;
    }
    if !types.contains(&Type::Array) {
        return Spelling::Single;
    }
    let can_repeat = matches!(location, Location::Query | Location::Cookie | Location::Form);
    let repeats = match field.value["explode"].as_bool() {
        Some(explode) => explode,
        None if is_swagger => style == Some("multi"),
        None => matches!(style, None | Some("form" | "cookie")),
    };
    let separator = match style {
        _ if can_repeat && repeats => None,
        Some("spaceDelimited" | "ssv") => Some(' '),
        Some("pipeDelimited" | "pipes") => Some('|'),
        Some("tsv") => Some('\t'),
        _ => Some(','),
    };
    Spelling::List { separator }
}

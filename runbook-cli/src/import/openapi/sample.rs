//! The values that a draft sends. They follow the document's examples and schemas, and hold
//! `<unique>` where two passes would otherwise collide.

use runbook_core::json::Node;
use runbook_core::secrets::{Secrets, is_secret_name};
use runbook_format::template::Template;
use runbook_format::varying::{is_id_key, last_word};
use runbook_format::write::Json;
use runbook_openapi::{Member, Outline, Type};
use serde_json::{Value, json};

use super::api::wrapper;
use crate::import::text::slug;

/// Required properties may go in a circle.
const MAX_DEPTH: usize = 6;
const MAX_VALUES: usize = 300;

/// Has the length and the letters of a real `<unique>`, for the schema to judge.
const SOME_UNIQUE: &str = "k7wq2mzx4bd9";

/// What a request does to its record.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Makes the record that the steps work on.
    Existing,
    /// Makes another, or does anything else.
    New,
    /// Changes the existing one. What may identify it stays.
    Change,
    /// The same where its path has only ids, so that its name may change too.
    Rename,
    /// Changes the account that sends it.
    ChangeAccount,
}

pub(super) struct Sampler<'a> {
    noun: &'a str,
    purpose: Purpose,
    /// Gives the value for a key that names another record.
    refer: &'a mut dyn FnMut(&str) -> Option<Template>,
    values_left: usize,
    /// Whether it had to give a value to an e-mail address, a password or a user name.
    pub(super) has_credentials: bool,
}

fn is_credential(key: &str) -> bool {
    is_secret_name(key)
        || ["email", "username", "login"]
            .iter()
            .any(|word| key.to_lowercase().replace('_', "").contains(word))
}

/// Such a value often must be unique, or becomes part of the record's URL.
fn identifies(key: &str) -> bool {
    is_credential(key)
        || is_id_key(key)
        || ["name", "title", "slug", "key", "code", "label", "sku", "handle"]
            .contains(&last_word(key).as_str())
}

fn is_free_text(member: &Member<'_>) -> bool {
    let outline = &member.outline;
    outline.main_type() == Some(Type::String)
        && outline.format().is_empty()
        && !(outline.is_choice()
            || outline.is_read_only()
            || is_id_key(member.name)
            || is_credential(member.name))
}

impl<'a> Sampler<'a> {
    pub(super) fn new(
        noun: &'a str,
        purpose: Purpose,
        refer: &'a mut dyn FnMut(&str) -> Option<Template>,
    ) -> Self {
        Self { noun, purpose, refer, values_left: MAX_VALUES, has_credentials: false }
    }

    /// The value under `key`, which is empty for a whole body.
    pub(super) fn value(&mut self, key: &str, outline: &Outline<'_>) -> Json {
        self.at(key, outline, None, 0)
    }

    fn at(
        &mut self,
        key: &str,
        outline: &Outline<'_>,
        example: Option<&Value>,
        depth: usize,
    ) -> Json {
        let example = example.or(outline.example()).filter(|value| !has_a_secret(key, value));
        self.values_left = self.values_left.saturating_sub(1);
        let has_room = depth < MAX_DEPTH && self.values_left > 0;
        match outline.main_type().or(example.map(Type::of)) {
            Some(Type::Object) if has_room => self.object(key, outline, example, depth),
            None if key.is_empty() => self.object(key, outline, example, depth),
            Some(Type::Object) => Json::Object(Vec::new()),
            Some(Type::Array) if has_room => {
                let example = example.and_then(|list| list.get(0));
                Json::Array(vec![self.at(key, &outline.item(), example, depth + 1)])
            }
            Some(Type::Array) => Json::Array(Vec::new()),
            kind => {
                let may_be_an_id =
                    is_id_key(key) || kind == Some(Type::Integer) || outline.format() == "uuid";
                let reference = if may_be_an_id { (self.refer)(key) } else { None };
                let is_text = matches!(kind, None | Some(Type::String)) && !outline.is_choice();
                match reference.or_else(|| is_text.then(|| self.text(key, outline, example))?) {
                    Some(template) => Json::template(&template),
                    None => {
                        let example = example.filter(|value| outline.accepts(value)).cloned();
                        as_written(
                            &example
                                .or(outline.valid_values().into_iter().next())
                                .unwrap_or(json!("sample")),
                        )
                    }
                }
            }
        }
    }

    fn object(
        &mut self,
        key: &str,
        outline: &Outline<'_>,
        example: Option<&Value>,
        depth: usize,
    ) -> Json {
        let members = outline.members();
        let of_example = |member: &Member<'_>| {
            example.and_then(|it| it.get(member.name)).filter(|it| !it.is_null())
        };
        let changes = !matches!(self.purpose, Purpose::Existing | Purpose::New);
        let mut sent: Vec<_> =
            members.iter().filter(|member| !member.outline.is_read_only()).collect();
        // An example's ids are of records that this app does not have.
        sent.retain(|it| {
            it.is_required
                // Few documents say that a new user needs these.
                || !changes && ["username", "email", "password"].contains(&it.name) && members.iter().any(|other| other.name == "password")
                || of_example(it).is_some()
                    && !is_id_key(it.name)
                    && !(changes && identifies(it.name))
        });
        let is_record =
            key.is_empty() || depth == 1 && (key == "data" || slug(key) == slug(self.noun));
        if let Some(wrapper) =
            wrapper(&members, self.noun).filter(|_| key.is_empty() && sent.is_empty())
        {
            sent.push(wrapper);
        } else if is_record || sent.is_empty() {
            sent.extend(extra_text(&members, &sent, changes));
        }

        let mut object = Vec::new();
        for member in sent {
            self.has_credentials |= is_credential(member.name);
            let value = self.at(member.name, &member.outline, of_example(member), depth + 1);
            object.push((Template::literal(member.name), value));
        }
        match example {
            Some(example @ Value::Object(_)) if members.is_empty() => as_written(example),
            // An object of any keys.
            _ if object.is_empty()
                && is_record
                && outline.accepts(&json!({ "description": "a" })) =>
            {
                Json::nested(
                    &["description".into()],
                    Json::template(&self.own_text("description")[0]),
                )
            }
            _ => Json::Object(object),
        }
    }

    /// `None` if only the document's own values fit.
    fn text(&self, key: &str, outline: &Outline<'_>, example: Option<&Value>) -> Option<Template> {
        let (word, age) =
            (last_word(key), if self.purpose == Purpose::New { "new" } else { "old" });
        let is_later =
            ["end", "until", "due", "expir"].iter().any(|it| key.to_lowercase().contains(it));
        let days = if is_later { 31 } else { 30 };
        let email = format!("{age}-{}-<unique>@example.com", slug(self.noun));
        let candidates = match outline.format() {
            "date-time" => return Some(Template::new(&format!("<now + {days} days>"))),
            "date" => return Some(Template::new(&format!("<today + {days} days>"))),
            "uuid" => {
                return Some(Template::new(&format!(
                    "<new uuid for {age} {} {}>",
                    self.noun,
                    slug(key)
                )));
            }
            "email" => vec![Template::new(&email)],
            "" if word == "email" => vec![Template::new(&email)],
            // A bare `key` names its record, and so must differ between two of them.
            "" | "password"
                if is_secret_name(key) && key != "key" || outline.format() == "password" =>
            {
                vec![Template::new("Pw1-<unique>")]
            }
            "" if example.is_some_and(|it| outline.accepts(it)) && !identifies(key) => return None,
            "uri" | "url" => vec![Template::new("https://example.com/<unique>")],
            "" if ["url", "uri", "link", "website", "homepage"].contains(&word.as_str()) => {
                vec![Template::new("https://example.com/<unique>")]
            }
            "" => self.own_text(key),
            _ => return None,
        };
        let filled = |template: &Template| {
            template.fill(|_| Ok::<_, ()>(SOME_UNIQUE.into())).unwrap_or_default()
        };
        candidates.into_iter().find(|template| outline.accepts(&json!(filled(template))))
    }

    /// The most readable first, and then ones that fit narrower rules.
    pub(super) fn own_text(&self, key: &str) -> Vec<Template> {
        let start = match self.purpose {
            Purpose::New => "new",
            Purpose::Rename if !is_credential(key) && !is_id_key(key) => "changed",
            Purpose::Change | Purpose::ChangeAccount if !identifies(key) => "changed",
            _ => "old",
        };
        let what = if identifies(key) || key.is_empty() { slug(self.noun) } else { slug(key) };
        let mut texts = vec![
            format!("{start}-{what}-<unique>"),
            format!("{start}-<unique>"),
            format!("{}<unique>", &start[..1]),
        ];
        // Many apps allow only letters and digits there, and few documents say so.
        if is_credential(key) {
            texts.drain(..2);
            texts.insert(0, format!("{start}<unique>"));
        }
        texts.iter().map(|text| Template::new(text)).collect()
    }
}

/// The optional text to add to `sent`: one that names a new record, or one for a change to change.
fn extra_text<'m, 'd>(
    members: &'m [Member<'d>],
    sent: &[&Member<'d>],
    changes: bool,
) -> Option<&'m Member<'d>> {
    const LIKELY: [&str; 9] =
        ["title", "name", "description", "body", "text", "content", "note", "comment", "bio"];
    let serves =
        |member: &Member<'_>| is_free_text(member) && (!changes || !identifies(member.name));
    if sent.iter().any(|member| serves(member)) || !changes && !sent.is_empty() {
        return None;
    }
    let named = |name: &&str| members.iter().find(|member| member.name.eq_ignore_ascii_case(name));
    let mut likely = LIKELY.iter().filter_map(named).filter(|member| is_free_text(member));
    // With nothing else to change, the name is sent.
    likely
        .clone()
        .find(|member| serves(member))
        .or_else(|| likely.next().filter(|_| sent.is_empty()))
}

/// An example may be a real password or token.
fn has_a_secret(key: &str, example: &Value) -> bool {
    let (secrets, text) = (Secrets::default(), json!({ key: example }).to_string());
    let is_leaf = !example.is_object() && !example.is_array();
    is_leaf && secrets.find_and_mask(&text) != text
}

/// A value of the document, less any secret in it.
fn as_written(value: &Value) -> Json {
    let text = value.to_string();
    let Ok(node) = Node::parse(&text) else { return Json::Written("null".into()) };
    let secrets = Secrets::default();
    secrets.find_in_json(node);
    Json::of(node, &mut |_, value| {
        (secrets.mask(value.raw()) != value.raw())
            .then(|| Json::template(&Template::new("Pw1-<unique>")))
    })
}

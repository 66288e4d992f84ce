//! `harness.openapi`: the API's OpenAPI document, and where it is known to be wrong.

use runbook_core::document::Field;

/// `harness.openapi`.
#[derive(Debug, Clone)]
pub struct OpenApi {
    /// A file from the project's root or, with a leading `/`, a path on the app.
    pub document: String,
    /// The places where a mismatch fails no cell.
    pub known_wrong: Vec<KnownWrong>,
}

/// An entry of `harness.openapi.knownWrong`.
#[derive(Debug, Clone)]
pub struct KnownWrong {
    /// As the config spells it.
    pub key: String,
    /// What the key names.
    pub place: WrongPlace,
    /// Why the project lives with it.
    pub reason: String,
}

/// A part of the document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WrongPlace {
    /// As in a `$ref`, such as `#/components/schemas/Order/properties/total`.
    Reference(String),
    /// Such as `GET /orders/{id} 404`.
    Operation {
        /// In capitals.
        method: String,
        /// As the document spells it.
        path: String,
        /// With none, its request and all its replies.
        message: Option<Message>,
    },
}

/// One half of an exchange.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Message {
    /// The request.
    Request,
    /// The reply with this status.
    Reply(u16),
}

pub(super) fn read(field: &Field<'_>) -> Option<OpenApi> {
    if !field.is_map() {
        return Some(OpenApi { document: document(field)?, known_wrong: Vec::new() });
    }
    field.only(&["document", "knownWrong"]);
    let known_wrong = field.get("knownWrong").entries().iter().filter_map(known_wrong).collect();
    Some(OpenApi { document: document(&field.require("document"))?, known_wrong })
}

fn document(field: &Field<'_>) -> Option<String> {
    let text = field.text()?.trim();
    if text.is_empty() || text.contains("://") || text.starts_with("//") {
        field.problem(
            "must be a file, such as `openapi.yaml`, or a path on the app, such as `/openapi.json`",
        );
        return None;
    }
    Some(text.to_owned())
}

fn known_wrong(entry: &Field<'_>) -> Option<KnownWrong> {
    let Some(place) = wrong_place(entry.key().trim()) else {
        entry.problem("must name a place, as `GET /orders/{id} 404`, `POST /orders request` and `#/components/schemas/Order` do");
        return None;
    };
    let reason = entry.as_text().unwrap_or_default().trim();
    if reason.is_empty() {
        entry.problem("must give the reason, as text");
    }
    Some(KnownWrong { key: entry.key().to_owned(), place, reason: reason.to_owned() })
}

fn wrong_place(key: &str) -> Option<WrongPlace> {
    let words: Vec<_> = key.split_whitespace().collect();
    let (method, path, message) = match words[..] {
        [method, path] if path.starts_with('/') => (method, path, None),
        [method, path, last] if path.starts_with('/') => (method, path, Some(message(last)?)),
        _ => return key.contains('#').then(|| WrongPlace::Reference(key.to_owned())),
    };
    Some(WrongPlace::Operation { method: method.to_uppercase(), path: path.to_owned(), message })
}

fn message(word: &str) -> Option<Message> {
    if word.eq_ignore_ascii_case("request") {
        return Some(Message::Request);
    }
    word.parse().ok().filter(|status| (100..600).contains(status)).map(Message::Reply)
}

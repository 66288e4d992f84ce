//! Finds credentials by the name that they stand under.
//!
//! The rule is narrower than [`is_sensitive`](crate::secrets::is_sensitive). That one guards what is
//! only shown; a stored value is read back, and `tokens` is what a language model counts in.

use super::map_text;
use crate::json::{Json, Node, Shape};
use crate::secrets::Secrets;

/// A secret, and where it was found.
pub struct Credential {
    /// A variable's name, or a path such as `input/login/password`.
    pub place: String,
    /// The secret.
    pub value: String,
}

/// The credentials of a value. Their places start with `name`.
pub fn credentials_in(name: &str, node: Node<'_>) -> Vec<Credential> {
    let mut found = Vec::new();
    search(name, "", node, &mut found);
    found
}

/// The variables that hold one. Short values are left out: they are mostly switches.
pub fn credentials_in_environment() -> Vec<Credential> {
    let credential = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        let (place, value) = (name.into_string().ok()?, value.into_string().ok()?);
        let is_key = ["_KEY", "_PASS", "_PWD"].iter().any(|end| place.ends_with(end));
        let value = secret_of(if is_key { "secret" } else { &place }, value.trim())?;
        (value.len() >= 8).then(|| Credential { value: value.to_owned(), place })
    };
    std::env::vars_os().filter_map(credential).collect()
}

/// A copy that is still JSON, with every secret masked.
pub fn masked(node: Node<'_>, secrets: &Secrets) -> Json {
    map_text(node, &|text| secrets.mask(text))
}

fn search(place: &str, key: &str, node: Node<'_>, found: &mut Vec<Credential>) {
    match node.shape() {
        Shape::Array(items) => {
            for (index, item) in items.into_iter().enumerate() {
                search(&format!("{place}/{index}"), key, item, found);
            }
        }
        Shape::Object(members) => {
            for (key, value) in members {
                search(&format!("{place}/{}", key.text()), &key.text(), value, found);
            }
        }
        // A model's tool call holds its arguments so.
        Shape::String(text) if text.starts_with(['{', '[']) && Node::parse(&text).is_ok() => {
            Node::parse(&text).into_iter().for_each(|inner| search(place, key, inner, found));
        }
        Shape::Number(_) if node.raw().len() < 4 || key.to_lowercase().ends_with("token") => {}
        Shape::String(_) | Shape::Number(_) => {
            let value = secret_of(key, node.text().trim()).map(str::to_owned);
            found.extend(value.map(|value| Credential { place: place.to_owned(), value }));
        }
        Shape::Null | Shape::Bool(_) => {}
    }
}

/// The part of `value` that is secret.
fn secret_of<'v>(key: &str, value: &'v str) -> Option<&'v str> {
    const ENDINGS: [&str; 13] = [
        "token",
        "secret",
        "secrets",
        "password",
        "passwords",
        "passwd",
        "passphrase",
        "authorization",
        "apikey",
        "accesskey",
        "secretkey",
        "privatekey",
        "cookie",
    ];
    let key = key.to_ascii_lowercase().replace(['_', '-', ' '], "");
    let is_word =
        key == "token" && value.len() < 16 && !value.contains(|c: char| c.is_ascii_digit());
    let bearer = value.strip_prefix("Bearer ").filter(|token| !token.contains(' '));
    let whole = (ENDINGS.iter().any(|end| key.ends_with(end)) && !is_word).then_some(value);
    bearer.or(whole).or_else(|| url_password(value)).filter(|secret| !secret.is_empty())
}

fn url_password(text: &str) -> Option<&str> {
    let authority = text.split_once("://")?.1.split(['/', ' ', '\n']).next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

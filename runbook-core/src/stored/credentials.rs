//! Finds credentials by the name that they stand under.

use super::map_text;
use crate::json::{Json, Node, Shape, split_strings};
use crate::secrets::Secrets;
use crate::secrets::names::is_credential;

/// A secret, and where it was found.
pub struct Credential {
    /// A variable's name, or a path such as `input/login/password`.
    pub place: String,
    /// The secret.
    pub value: String,
}

impl Secrets {
    /// Hides the credentials of a value from now on, and gives them. Their places start with `name`.
    pub fn hide_in(&self, name: &str, node: Node<'_>) -> Vec<Credential> {
        let mut found = Vec::new();
        search(name, "", node, &mut found);
        found.iter().for_each(|credential| self.add(&credential.value));
        found
    }

    /// The same for the variables of the environment. Short values are left out: they are mostly switches.
    pub fn hide_environment(&self) -> Vec<Credential> {
        let mut found = Vec::new();
        for (name, value) in std::env::vars_os() {
            let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
            // `SORT_KEY` is none, so there the value must look like one.
            let is_password =
                name.ends_with("_PASS") || name.ends_with("_PWD") && !value.starts_with('/');
            let key = if is_password {
                "password"
            } else if name.ends_with("_KEY") && !is_credential(name) {
                "token"
            } else {
                name
            };
            note(
                name,
                secrets_of(key, value.trim()).into_iter().filter(|own| own.len() >= 8),
                &mut found,
            );
        }
        found.iter().for_each(|credential| self.add(&credential.value));
        found
    }

    /// Like [`Secrets::mask`], and first looks for credentials in the text, which may be an error's.
    pub fn scrub(&self, text: &str) -> String {
        in_text(text).for_each(|secret| self.add(secret));
        let pieces: Vec<&str> = split_strings(text).collect();
        for member in pieces.windows(3).filter(|member| member[1].trim() == ":") {
            secrets_of(member[0].trim_matches('"'), member[2].trim_matches('"'))
                .iter()
                .for_each(|own| self.add(own));
        }
        self.mask(text)
    }

    /// A copy that is still JSON, with every secret masked.
    pub fn mask_json(&self, node: Node<'_>) -> Json {
        map_text(node, &|text| self.mask(text))
    }
}

fn note<'v>(place: &str, secrets: impl IntoIterator<Item = &'v str>, found: &mut Vec<Credential>) {
    for (nth, secret) in secrets.into_iter().enumerate() {
        let place = if nth == 0 { place.to_owned() } else { format!("{place}#{nth}") };
        found.push(Credential { place, value: secret.to_owned() });
    }
}

fn search(place: &str, key: &str, node: Node<'_>, found: &mut Vec<Credential>) {
    match node.shape() {
        Shape::Array(items) => {
            // A header is often a pair of name and value.
            let name = items.first().and_then(|first| first.as_str()).filter(|name| {
                items.len() == 2 && name.contains('-') || name.eq_ignore_ascii_case("authorization")
            });
            for (index, item) in items.into_iter().enumerate() {
                let key =
                    name.as_deref().filter(|name| index == 1 && is_credential(name)).unwrap_or(key);
                search(&format!("{place}/{index}"), key, item, found);
            }
        }
        Shape::Object(members) => {
            let holds_secrets = matches!(&*key.to_ascii_lowercase(), "secrets" | "passwords");
            for (own, value) in members {
                let own = own.text();
                search(
                    &format!("{place}/{own}"),
                    if holds_secrets { key } else { &own },
                    value,
                    found,
                );
            }
        }
        // A model's tool call holds its arguments so.
        Shape::String(text)
            if text.starts_with(['{', '['])
                && !is_credential(key)
                && Node::parse(&text).is_ok() =>
        {
            Node::parse(&text).into_iter().for_each(|inner| search(place, key, inner, found));
        }
        Shape::Number(_) if node.raw().len() < 4 || key.to_lowercase().ends_with("token") => {}
        Shape::String(_) | Shape::Number(_) => {
            note(place, secrets_of(key, node.text().trim()), found)
        }
        Shape::Null | Shape::Bool(_) => {}
    }
}

/// As against a word or a number.
fn looks_random(value: &str) -> bool {
    let has = |kind: fn(&char) -> bool| value.chars().any(|c| kind(&c));
    value.len() >= 16
        || value.len() >= 6 && has(char::is_ascii_digit) && has(char::is_ascii_alphabetic)
}

/// The parts of `value` that are secret.
fn secrets_of<'v>(key: &str, value: &'v str) -> Vec<&'v str> {
    let is_whole = is_credential(key)
        && !value.is_empty()
        && (!key.eq_ignore_ascii_case("token") || looks_random(value));
    match value.split_once(' ') {
        Some((scheme, token)) if is_whole && scheme.eq_ignore_ascii_case("bearer") => vec![token],
        _ if is_whole => vec![value],
        _ => in_text(value).collect(),
    }
}

/// Bearer tokens, the passwords of URLs, and values such as that of `?api_key=`.
fn in_text(text: &str) -> impl Iterator<Item = &str> {
    let words = || {
        text.split(|c: char| c.is_whitespace() || "\"'<>,;()\\".contains(c))
            .filter(|word| !word.is_empty())
    };
    let bearers = words()
        .zip(words().skip(1))
        .filter(|(before, token)| before.eq_ignore_ascii_case("bearer") && looks_random(token));
    let passwords = text.split("://").skip(1).filter_map(|rest| {
        let authority = rest.split(|c: char| c.is_whitespace() || "/\"".contains(c)).next()?;
        Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
    });
    let pairs =
        words().flat_map(|word| word.split(['?', '&'])).filter_map(|pair| pair.split_once('='));
    let values = pairs.filter(|(key, value)| {
        is_credential(key) && value.len() >= 4 && (*key != "token" || looks_random(value))
    });
    let all = bearers
        .chain(values)
        .map(|(_, secret)| secret.trim_end_matches(['.', '?', '!', ':']))
        .chain(passwords);
    all.filter(|secret| !secret.is_empty())
}

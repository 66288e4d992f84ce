//! The variables that a runner captures, as parts of its key.
//!
//! `unit!` calls `(&&&Probe(&variable)).fingerprint()`. Method lookup takes the first of the three
//! traits here that fits the variable's type, so no type is a build error.

use std::sync::Arc;

use runbook_core::json::Json;
use runbook_core::secrets::Secrets;
use runbook_core::stored::{Digest, canonical};
use serde::Serialize;

use crate::json::{in_any_order, json_of};

/// One captured variable.
#[derive(Clone)]
pub struct Captured {
    /// With any fields, as in `settings.limit`.
    pub name: &'static str,
    /// Whether the caller of the function around the `unit!` can choose it. Else the code decides it.
    pub is_chosen: bool,
    /// What is known of its value.
    pub fingerprint: Fingerprint,
}

impl Captured {
    pub(crate) fn text(&self) -> Option<&str> {
        match &self.fingerprint {
            Fingerprint::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Whether it can change an output. `irrelevant` are the names that the user has ruled out.
    pub(crate) fn is_relevant(&self, irrelevant: &[String]) -> bool {
        let is_named =
            |name: &String| self.name == name || self.name.split('.').next() == Some(name);
        !self.is_credential() && !irrelevant.iter().any(is_named)
    }

    /// An API key says who pays, and not what the answer is. CI has none, or an empty one.
    fn is_credential(&self) -> bool {
        let is_secret = |text: &str| {
            let named = Json::of(std::collections::BTreeMap::from([(self.name, text)]));
            named.is_ok_and(|json| {
                !Secrets::default().credentials_in_json("", json.node()).is_empty()
            })
        };
        (self.name.ends_with("key") || self.name.ends_with("token"))
            && self.text().map_or(self.fingerprint == Fingerprint::Absent, |text| {
                text.is_empty() || is_secret(text)
            })
    }
}

/// What the variables add to a key.
pub(crate) fn digest_of(captured: &[Captured], irrelevant: &[String]) -> Option<Digest> {
    let mut parts = Vec::new();
    for variable in captured.iter().filter(|variable| variable.is_relevant(irrelevant)) {
        match &variable.fingerprint {
            Fingerprint::Known(digest) => parts.push(format!("{}={digest}", variable.name)),
            Fingerprint::Text(text) => parts.push(format!("{}:{text}", variable.name)),
            Fingerprint::Absent | Fingerprint::Shared | Fingerprint::Unknown => {}
        }
    }
    (!parts.is_empty()).then(|| Digest::of(parts))
}

/// What is known of a captured value.
#[derive(Clone, PartialEq)]
pub enum Fingerprint {
    /// The digest of the value.
    Known(Digest),
    /// A text, which may be a credential or name a file.
    Text(String),
    /// `None`.
    Absent,
    /// State that changes as the program runs, such as a counter. Like a service, it is no part of a key.
    Shared,
    /// It has no JSON form.
    Unknown,
}

/// A captured variable, whose type chooses how it is read.
pub struct Probe<'v, T: ?Sized>(pub &'v T);

/// For a unit, and for a value behind an `Arc`.
pub trait OfHandle {
    /// What is known of the value.
    fn fingerprint(&self) -> Fingerprint;
}

/// For a serde type.
pub trait OfJson {
    /// What is known of the value.
    fn fingerprint(&self) -> Fingerprint;
}

/// For any other type.
pub trait OfAny {
    /// What is known of the value.
    fn fingerprint(&self) -> Fingerprint;
}

impl<T: Serialize + ?Sized> OfHandle for &&Probe<'_, Arc<T>> {
    fn fingerprint(&self) -> Fingerprint {
        of_json(&**self.0)
    }
}

impl<T: Serialize + ?Sized> OfJson for &Probe<'_, T> {
    fn fingerprint(&self) -> Fingerprint {
        of_json(self.0)
    }
}

impl<T: ?Sized> OfAny for Probe<'_, T> {
    fn fingerprint(&self) -> Fingerprint {
        if is_shared::<T>() { Fingerprint::Shared } else { Fingerprint::Unknown }
    }
}

fn of_json<T: Serialize + ?Sized>(value: &T) -> Fingerprint {
    if is_shared::<T>() {
        return Fingerprint::Shared;
    }
    let Ok(json) = json_of(&value, "variable") else { return Fingerprint::Unknown };
    if let Ok(text) = json.to::<Option<String>>() {
        return text.map_or(Fingerprint::Absent, Fingerprint::Text);
    }
    let write =
        if std::any::type_name::<T>().contains("HashSet<") { in_any_order } else { canonical };
    Fingerprint::Known(Digest::of([write(json.node())]))
}

fn is_shared<T: ?Sized>() -> bool {
    let name = std::any::type_name::<T>();
    ["::Mutex<", "::RwLock<", "::atomic::", "::mpsc::"].iter().any(|part| name.contains(part))
}

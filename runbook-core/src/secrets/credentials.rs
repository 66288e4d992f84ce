//! Secrets with the place that each came from, so that a file can name the place instead.

use super::set::Secrets;
use super::{in_json, named, variables};
use crate::json::Node;

/// A secret, and where it was found.
pub struct Credential {
    /// A variable's name, or a path such as `input/login/password`. Further secrets of the same
    /// string end in `#1`, `#2` and so on.
    pub place: String,
    /// The secret.
    pub value: String,
}

impl Secrets {
    /// Like [`Secrets::find_in_json`], and lists what it found. Each place starts with `root`.
    pub fn credentials_in_json(&self, root: &str, document: Node<'_>) -> Vec<Credential> {
        let mut list = CredentialList::default();
        in_json::search(document, &mut |path, secret| list.push(&format!("{root}{path}"), secret));
        list.hide_in(self)
    }

    /// Hides and lists the secrets of this process's environment. Only names and shapes count:
    /// most of it was not set by the user, and its hashes and host names must stay readable.
    pub fn credentials_in_environment(&self) -> Vec<Credential> {
        let mut list = CredentialList::default();
        for (name, value) in std::env::vars_os() {
            let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
            variables::search_inherited(name, value, &mut |secret| list.push(name, secret));
        }
        list.hide_in(self)
    }
}

/// Numbers the secrets of one place, which arrive one after another.
#[derive(Default)]
struct CredentialList {
    credentials: Vec<Credential>,
    last_place: String,
    count_at_place: usize,
}

impl CredentialList {
    fn push(&mut self, place: &str, secret: &str) {
        if named::is_placeholder(secret) {
            return;
        }
        if place != self.last_place {
            place.clone_into(&mut self.last_place);
            self.count_at_place = 0;
        }
        let place = match self.count_at_place {
            0 => place.to_owned(),
            number => format!("{place}#{number}"),
        };
        self.count_at_place += 1;
        self.credentials.push(Credential { place, value: secret.to_owned() });
    }

    fn hide_in(self, secrets: &Secrets) -> Vec<Credential> {
        for credential in &self.credentials {
            secrets.add(&credential.value);
        }
        self.credentials
    }
}

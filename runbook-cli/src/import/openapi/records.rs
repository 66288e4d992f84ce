//! The records that one flow builds, and the names that their ids get.

use runbook_format::template::Template;
use runbook_format::write::{Http, Json};

use crate::import::text::{free_name, words};

/// Which of a resource's two records is meant.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Age {
    /// Preconditions make it, so that each role can be tried on it.
    Existing,
    /// A step makes it.
    New,
}

#[derive(Clone)]
pub(super) struct Record {
    pub(super) resource: usize,
    pub(super) age: Age,
    /// The request that makes it.
    pub(super) request: Http,
    /// Its id, where the request chooses that.
    pub(super) chosen_id: Option<Template>,
    /// The keys down to a value of the reply, and the name that captures it.
    captures: Vec<(Vec<String>, String)>,
}

/// In the order that they must be made.
#[derive(Clone, Default)]
pub(super) struct Records(pub(super) Vec<Record>);

impl Record {
    pub(super) fn new(
        resource: usize,
        age: Age,
        request: Http,
        chosen_id: Option<Template>,
    ) -> Self {
        Self { resource, age, request, chosen_id, captures: Vec::new() }
    }

    /// The `json` block that captures its ids, if any is needed.
    pub(super) fn block(&self) -> Option<Json> {
        let places = self.captures.iter().map(|(keys, name)| (keys.as_slice(), name.as_str()));
        Json::capturing(places)
    }
}

impl Records {
    pub(super) fn find(&self, resource: usize, age: Age) -> Option<usize> {
        self.0.iter().position(|record| record.resource == resource && record.age == age)
    }

    /// The name for the value under `keys` in the reply that makes the record at `index`.
    pub(super) fn capture(&mut self, index: usize, noun: &str, keys: Vec<String>) -> Template {
        let known = self.0[index].captures.iter().find(|(other, _)| *other == keys);
        let name = match known {
            Some((_, name)) => name.clone(),
            None => {
                let key = words(keys.last().map_or("", String::as_str), "id");
                let age = if self.0[index].age == Age::New { "new " } else { "" };
                let noun = if key.starts_with(noun) { String::new() } else { format!("{noun} ") };
                let taken = self
                    .0
                    .iter()
                    .flat_map(|record| &record.captures)
                    .map(|(_, name)| name.as_str());
                let name = free_name(&format!("{age}{noun}{key}"), taken);
                self.0[index].captures.push((keys, name.clone()));
                name
            }
        };
        Template::new(&format!("<{name}>"))
    }
}

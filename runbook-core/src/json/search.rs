//! Searches a JSON value at every depth.

use std::collections::HashSet;

use super::node::{Node, Shape};
use super::path::{Child, Location};

impl<'a> Node<'a> {
    /// The first answer of `look`, which is asked about this value and then each one inside it, and
    /// the location of the value that gave it.
    pub fn find_map<T>(
        self,
        look: &mut impl FnMut(Node<'a>, &Shape<'a>) -> Option<T>,
    ) -> Option<(Location, T)> {
        let shape = self.shape();
        if let Some(answer) = look(self, &shape) {
            return Some((Location::default(), answer));
        }
        let (child, (mut location, answer)) = match shape {
            Shape::Array(items) => items
                .into_iter()
                .enumerate()
                .find_map(|(index, item)| Some((Child::Item(index), item.find_map(look)?)))?,
            Shape::Object(members) => members.into_iter().find_map(|(key, value)| {
                let found = value.find_map(look)?;
                Some((Child::Key(key.text().into_owned()), found))
            })?,
            _ => return None,
        };
        location.0.insert(0, child);
        Some((location, answer))
    }

    /// Whether it is an array or an object.
    pub fn is_container(self) -> bool {
        self.raw().starts_with(['[', '{'])
    }

    /// The first key that an object in this value has twice.
    pub fn repeated_key(self) -> Option<Location> {
        let (object, key) = self.find_map(&mut |_, shape| {
            let Shape::Object(members) = shape else { return None };
            let mut seen = HashSet::new();
            members.iter().map(|(key, _)| key.text()).find(|key| !seen.insert(key.clone()))
        })?;
        Some(object.join(Child::Key(key.into_owned())))
    }
}

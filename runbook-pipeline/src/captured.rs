//! The variables that a runner captures, as parts of its key.
//!
//! `unit!` calls `(&&&Probe(&variable)).fingerprint()`. Method lookup takes the first of the three
//! traits here that fits the variable's type, so no type is a build error.

use std::sync::Arc;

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

/// What is known of a captured value.
#[derive(Clone, Copy, PartialEq)]
pub enum Fingerprint {
    /// The digest of the value.
    Known(Digest),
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
    let write =
        if std::any::type_name::<T>().contains("HashSet<") { in_any_order } else { canonical };
    Fingerprint::Known(Digest::of([write(json.node())]))
}

fn is_shared<T: ?Sized>() -> bool {
    let name = std::any::type_name::<T>();
    ["::Mutex<", "::RwLock<", "::atomic::", "::mpsc::"].iter().any(|part| name.contains(part))
}

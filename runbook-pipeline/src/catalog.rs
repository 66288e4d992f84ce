//! The units that can be reached by name: those that `unit!` found, and those that a pipeline lists.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use runbook_core::json::Json;
use runbook_core::{lock, spelling};

use crate::cache::CurrentUnits;
use crate::erased::ErasedUnit;
use crate::error::panicked;
use crate::identity::Identity;
use crate::scope::{CallByName, CallScope};
use crate::site::Site;
use crate::{Check, Error, ErrorKind};

/// One `unit!` in the program.
pub struct FoundUnit {
    pub(crate) site: Site,
    /// The function around it, if that makes a unit. Otherwise empty.
    constructor: &'static [fn() -> ErasedUnit],
}

inventory::collect!(FoundUnit);

impl FoundUnit {
    /// `constructor` has one function, or none.
    pub const fn new(site: Site, constructor: &'static [fn() -> ErasedUnit]) -> Self {
        Self { site, constructor }
    }

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        inventory::iter::<Self>.into_iter()
    }

    pub(crate) fn exists(name: &str) -> bool {
        Self::all().any(|found| found.site.name == name)
    }

    /// Calls the function around it. The error is that function's panic.
    pub(crate) fn build(&self) -> Result<Option<ErasedUnit>, String> {
        let Some(constructor) = self.constructor.first() else { return Ok(None) };
        let unit =
            std::panic::catch_unwind(constructor).map_err(|panic| panicked(&*panic).to_string())?;
        // A function may hold other units than the one that it returns.
        if unit.0.file_digest() == Some(self.site.file_digest) { Ok(Some(unit)) } else { Ok(None) }
    }
}

/// A unit and its identity, which takes hashing to learn.
struct BuiltUnit {
    unit: ErasedUnit,
    identity: Option<Identity>,
}

/// Builds each unit once in a run, and only when it is asked for.
pub(crate) struct Catalog {
    listed: Vec<ErasedUnit>,
    built: Mutex<HashMap<String, Arc<[BuiltUnit]>>>,
}

impl Catalog {
    pub(crate) fn new(listed: Vec<ErasedUnit>) -> Self {
        Self { listed, built: Mutex::default() }
    }

    fn named(&self, name: &str) -> Arc<[BuiltUnit]> {
        lock(&self.built).entry(name.to_owned()).or_insert_with(|| self.build(name)).clone()
    }

    /// A listed unit hides the found ones of its name.
    fn build(&self, name: &str) -> Arc<[BuiltUnit]> {
        let mut units: Vec<_> =
            self.listed.iter().filter(|unit| unit.0.name() == name).cloned().collect();
        if units.is_empty() {
            for found in FoundUnit::all().filter(|found| found.site.name == name) {
                if let Ok(Some(unit)) = found.build() {
                    units.push(unit);
                }
            }
        }
        units.into_iter().map(|unit| BuiltUnit { identity: unit.0.identity(), unit }).collect()
    }

    fn with_identity(&self, identity: &Identity) -> Option<ErasedUnit> {
        let named = self.named(&identity.unit);
        let built = named.iter().find(|built| built.identity.as_ref() == Some(identity))?;
        Some(built.unit.clone())
    }

    fn only_one_named(&self, name: &str) -> Result<ErasedUnit, Error> {
        let why = match &*self.named(name) {
            [built] => return Ok(built.unit.clone()),
            [] if FoundUnit::exists(name) => {
                format!("`{name}` is not made by a `fn() -> Unit`; list it with `Pipeline::unit`")
            }
            [] => unknown_name(name),
            _ => format!("several units are named `{name}`; list one with `Pipeline::unit`"),
        };
        Err(ErrorKind::Usage.because(why))
    }
}

impl CallByName for Catalog {
    fn call<'a>(
        &'a self,
        caller: &'a CallScope,
        name: &'a str,
        input: Json,
    ) -> BoxFuture<'a, Result<Json, Error>> {
        Box::pin(async move { self.only_one_named(name)?.0.call(caller, input).await })
    }
}

impl CurrentUnits for Catalog {
    fn has(&self, identity: &Identity) -> bool {
        self.with_identity(identity).is_some()
    }

    fn has_source(&self, identity: &Identity) -> bool {
        FoundUnit::all()
            .any(|found| found.site.name == identity.unit && found.site.source() == identity.source)
    }

    fn site_of_version_1(&self, identity: &Identity) -> Option<Site> {
        FoundUnit::all().map(|found| found.site).find(|site| site.file_digest == identity.source)
    }

    fn with_captures(&self, identity: Identity) -> Identity {
        let named = self.named(&identity.unit);
        let mut current = named.iter().filter_map(|built| built.identity.clone());
        let same = current.find(|other| Identity { captured: None, ..other.clone() } == identity);
        same.unwrap_or(identity)
    }

    fn recheck<'a>(
        &'a self,
        identity: &'a Identity,
        output: &'a Json,
    ) -> BoxFuture<'a, Option<Vec<Check>>> {
        Box::pin(async move { self.with_identity(identity)?.0.recheck(output).await })
    }
}

/// The message for a name that no `unit!` has.
pub(crate) fn unknown_name(name: &str) -> String {
    let names: BTreeSet<_> = FoundUnit::all().map(|found| found.site.name).collect();
    format!("no unit is named `{name}`; {}", spelling::suggest(name, names))
}

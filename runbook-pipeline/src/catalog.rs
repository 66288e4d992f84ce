//! The units that can be reached by name: those that `unit!` found, and those that a pipeline lists.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use runbook_core::json::Json;
use runbook_core::{lock, spelling};

use crate::cache::Identity;
use crate::execute::{self};
use crate::pipeline::Settings;
use crate::scope::Scope;
use crate::{Case, Check, Config, Data, Error, ErrorKind, Pipeline, Unit};

/// One `unit!` in the program.
pub struct Site {
    pub(crate) name: &'static str,
    pub(crate) source: &'static str,
    /// The function around it, if that makes a unit.
    make: &'static [fn() -> Erased],
}

inventory::collect!(Site);

impl Site {
    /// It is called in a constant, so a bad name fails the build.
    pub const fn new(
        name: &'static str,
        source: &'static str,
        make: &'static [fn() -> Erased],
    ) -> Self {
        assert!(is_file_name(name), "a name has 1 to 64 letters, digits, `-`, `_` and inner `.`");
        Self { name, source, make }
    }

    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        inventory::iter::<Self>.into_iter()
    }

    /// A function may hold other units than the one that it returns. The error is its panic.
    pub(crate) fn unit(&self) -> Result<Option<Erased>, String> {
        let unit = self.make.first().map(std::panic::catch_unwind).transpose();
        let unit = unit.map_err(|panic| crate::error::panicked(&*panic).to_string())?;
        Ok(unit.filter(|unit| unit.0.source() == Some(self.source)))
    }
}

/// Whether it is safe as a name of a file or a folder.
pub(crate) const fn is_file_name(name: &str) -> bool {
    let (bytes, mut at) = (name.as_bytes(), 0);
    while at < bytes.len() {
        let is_inner = at > 0 && at + 1 < bytes.len();
        if !(bytes[at].is_ascii_alphanumeric()
            || matches!(bytes[at], b'-' | b'_')
            || bytes[at] == b'.' && is_inner)
        {
            return false;
        }
        at += 1;
    }
    matches!(bytes.len(), 1..=64)
}

/// A unit that takes and gives JSON.
#[derive(Clone)]
pub struct Erased(pub(crate) Arc<dyn AnyUnit>);

/// Hides the types of `unit`.
pub fn erase<I: Data, O: Data, C: Config>(unit: Unit<I, O, C>) -> Erased {
    Erased(Arc::new(unit))
}

pub(crate) trait AnyUnit: Send + Sync {
    fn name(&self) -> &str;
    fn source(&self) -> Option<&'static str>;
    fn identity(&self) -> Option<Identity>;
    fn call<'a>(&'a self, caller: &'a Scope, input: Json) -> BoxFuture<'a, Result<Json, Error>>;
    /// What today's checks find in a recorded output. `None` unless they all pass.
    fn recheck<'a>(&'a self, output: &'a Json) -> BoxFuture<'a, Option<Vec<Check>>>;
    fn cases(&self, settings: &Settings) -> Vec<Case>;
}

impl<I: Data, O: Data, C: Config> AnyUnit for Unit<I, O, C> {
    fn name(&self) -> &str {
        &self.name
    }

    fn source(&self) -> Option<&'static str> {
        self.source
    }

    fn identity(&self) -> Option<Identity> {
        self.maker().ok().map(|maker| maker.identity)
    }

    fn call<'a>(&'a self, caller: &'a Scope, input: Json) -> BoxFuture<'a, Result<Json, Error>> {
        Box::pin(async move {
            let input = input.to().map_err(|why| {
                ErrorKind::InvalidInput
                    .because(format_args!("`{}` takes another input: {why}", self.name))
            });
            let output = execute::call(caller, self, input?).await?;
            crate::json::json_of(&output, "output")
        })
    }

    fn recheck<'a>(&'a self, output: &'a Json) -> BoxFuture<'a, Option<Vec<Check>>> {
        Box::pin(async {
            let checks = self.judge(&crate::json::read_back(output)?).await.ok()?;
            checks.iter().all(|check| check.passed).then_some(checks)
        })
    }

    fn cases(&self, settings: &Settings) -> Vec<Case> {
        Pipeline::with(self.clone(), settings.without_hooks()).own_cases()
    }
}

/// A unit and its identity, which takes hashing to learn.
pub(crate) type Known = (Erased, Option<Identity>);

/// Builds each unit once in a run, and only when it is asked for.
pub(crate) struct Catalog {
    listed: Vec<Erased>,
    built: Mutex<HashMap<String, Arc<[Known]>>>,
}

impl Catalog {
    pub(crate) fn new(listed: Vec<Erased>) -> Self {
        Self { listed, built: Mutex::default() }
    }

    /// A listed unit hides the found ones of its name.
    pub(crate) fn named(&self, name: &str) -> Arc<[Known]> {
        let build = || {
            let mut units: Vec<_> =
                self.listed.iter().filter(|unit| unit.0.name() == name).cloned().collect();
            if units.is_empty() {
                units.extend(
                    Site::all()
                        .filter(|site| site.name == name)
                        .filter_map(|site| site.unit().ok()?),
                );
            }
            units.into_iter().map(|unit| (unit.clone(), unit.0.identity())).collect()
        };
        lock(&self.built).entry(name.to_owned()).or_insert_with(build).clone()
    }

    pub(crate) fn with_identity(&self, identity: &Identity) -> Option<Erased> {
        let named = self.named(&identity.unit);
        named.iter().find(|known| known.1.as_ref() == Some(identity)).map(|known| known.0.clone())
    }

    pub(crate) fn one(&self, name: &str) -> Result<Erased, Error> {
        let why = match &*self.named(name) {
            [(unit, _)] => return Ok(unit.clone()),
            [] if Site::all().any(|site| site.name == name) => {
                format!("`{name}` is not made by a `fn() -> Unit`; list it with `Pipeline::unit`")
            }
            [] => unknown(name),
            _ => format!("several units are named `{name}`; list one with `Pipeline::unit`"),
        };
        Err(ErrorKind::Usage.because(why))
    }
}

pub(crate) fn unknown(name: &str) -> String {
    let names: std::collections::BTreeSet<_> = Site::all().map(|site| site.name).collect();
    format!("no unit is named `{name}`; {}", spelling::suggest(name, names))
}

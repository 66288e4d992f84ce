//! What a unit is made of.

use std::panic::Location;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use runbook_core::json::Json;
use runbook_core::stored::Digest;

use crate::cache::CachePolicy;
use crate::captured::{Captured, Fingerprint, OfHandle, Probe, digest_of};
use crate::identity::{Identity, UnitInfo};
use crate::site::Site;
use crate::{Check, Config, Ctx, Data, Error, ErrorKind, Kind, Part, Result};

/// Makes a [`Unit`] from an async closure or function that takes the input and a `&`[`Ctx`].
///
/// | Form | |
/// |---|---|
/// | `unit!("name", runner)` | The name has letters, digits, `-`, `_` and `.` |
/// | `unit!("name", config, runner)` | The runner takes a `&Ctx<Config>` |
/// | `unit!(runner)` | It is named after its file |
///
/// The key of a recording has the runner's code, the code and the files that this reaches, and the
/// variables that it captures. Comments and layout do not count.
///
/// Write it inside a function with no arguments that returns `Unit<…>`. Such a unit is *found*: its
/// cases are tests, and it can be called by name. List any other with
/// [`Pipeline::unit`](crate::Pipeline::unit).
#[macro_export]
macro_rules! unit {
    ($name:literal, $runner:expr $(,)?) => {
        $crate::unit!($name, (), $runner)
    };
    ($name:literal, $config:expr, $runner:expr $(,)?) => {
        $crate::Unit::__at($crate::__private::locate!({ $crate::__site! [$name] } $runner), $config, $runner)
    };
    ($runner:expr $(,)?) => {
        $crate::Unit::__at($crate::__private::locate!({ $crate::__site! [] } $runner), (), $runner)
    };
    ($($other:tt)*) => {
        ::core::compile_error!("write `unit!(\"name\", async |input: Input, cx: &Ctx| …)`, with the name as a literal")
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __site {
    ([] $file:literal $($rest:tt)*) => {
        $crate::__site!([$file] $file $($rest)*)
    };
    (
        [$name:literal] $file:literal [$($fact:expr),*]
        [$($label:literal $is_chosen:literal $variable:expr;)*] $($function:ident)?
    ) => {{
        const SITE: $crate::__private::Site = $crate::__private::Site::new($name, $($fact),*);
        $crate::__private::inventory::submit! {
            $crate::__private::FoundUnit::new(SITE, &[$(|| $crate::__private::erase($function()))?])
        }
        #[allow(unused_imports)]
        use $crate::__private::{OfAny as _, OfHandle as _, OfJson as _};
        (SITE, ::std::vec![$($crate::__private::Captured {
            name: $label,
            is_chosen: $is_chosen,
            fingerprint: (&&&$crate::__private::Probe(&$variable)).fingerprint(),
        }),*])
    }};
}

/// An async closure or function whose future is `Send`. It is cloned for each call.
///
/// The trait exists because `AsyncFnOnce` cannot require that its future is `Send`.
pub trait Runner<'a, I, O, C: 'a>:
    FnOnce(I, &'a Ctx<C>) -> Self::Future + Clone + Send + Sync + 'static
{
    /// What a call gives.
    type Future: Future<Output = Result<O>> + Send + 'a;
}

impl<'a, I, O, C: 'a, F, Fut> Runner<'a, I, O, C> for F
where
    F: FnOnce(I, &'a Ctx<C>) -> Fut + Clone + Send + Sync + 'static,
    Fut: Future<Output = Result<O>> + Send + 'a,
{
    type Future = Fut;
}

type BoxedRunner<I, O, C> = dyn for<'a> Fn(I, &'a Ctx<C>) -> BoxFuture<'a, Result<O>> + Send + Sync;
type Validate<T> = dyn Fn(&T) -> Result + Send + Sync;
pub(crate) type Checks<O> = dyn Fn(&O) -> BoxFuture<'static, Vec<Check>> + Send + Sync;
type Similarity<O> = dyn Fn(&O, &O) -> f64 + Send + Sync;

/// One typed step of a pipeline, from [`unit!`]: input `I`, output `O` and config `C`.
#[must_use]
pub struct Unit<I, O, C = ()> {
    pub(crate) name: Arc<str>,
    /// `None` for a pipeline's own closure, whose file is not known.
    pub(crate) site: Option<Site>,
    captured: Vec<Captured>,
    /// The variables and skipped fields that do not change its output.
    irrelevant: Vec<String>,
    pub(crate) kind: Kind,
    pub(crate) config: Arc<C>,
    pub(crate) runner: Arc<BoxedRunner<I, O, C>>,
    deterministic: Option<bool>,
    version: Option<String>,
    types: Option<Digest>,
    more_sources: Vec<Digest>,
    input_validators: Vec<Arc<Validate<I>>>,
    output_validators: Vec<Arc<Validate<O>>>,
    pub(crate) checks: Vec<Arc<Checks<O>>>,
    pub(crate) cases: Vec<Arc<UnitCase<I, O>>>,
    pub(crate) case_files: Vec<CaseFile>,
    pub(crate) outlier_threshold: f64,
    pub(crate) similarity: Option<Arc<Similarity<O>>>,
}

/// A case, before it is tied to a way of running it.
pub(crate) struct UnitCase<I, O> {
    pub(crate) name: String,
    /// Tells apart two cases of one name.
    pub(crate) location: &'static Location<'static>,
    pub(crate) input: Box<dyn Fn() -> I + Send + Sync>,
    pub(crate) expectation: Option<Arc<Checks<O>>>,
}

/// What [`Unit::cases_from`] was given.
#[derive(Clone)]
pub(crate) struct CaseFile {
    pub(crate) path: PathBuf,
    pub(crate) pass_rate: f64,
    pub(crate) location: &'static Location<'static>,
}

impl<I: Data, O: Data, C: Config> Unit<I, O, C> {
    /// What [`unit!`] calls.
    #[doc(hidden)]
    pub fn __at<F>((site, mut captured): (Site, Vec<Captured>), config: C, runner: F) -> Self
    where
        F: AsyncFnOnce(I, &Ctx<C>) -> Result<O> + for<'a> Runner<'a, I, O, C>,
    {
        let types = type_arguments(std::any::type_name::<F>());
        // A closure with no size holds nothing that could change its output.
        if size_of::<F>() == 0 {
            captured.retain(|it| it.name != "captures");
        }
        Self {
            site: Some(site),
            captured,
            types,
            ..Self::without_source(site.name, config, runner)
        }
    }

    pub(crate) fn without_source(
        name: &str,
        config: C,
        runner: impl for<'a> Runner<'a, I, O, C>,
    ) -> Self {
        Self {
            name: name.into(),
            site: None,
            captured: Vec::new(),
            irrelevant: Vec::new(),
            case_files: Vec::new(),
            kind: Kind::default(),
            config: Arc::new(config),
            runner: Arc::new(move |input, cx| Box::pin(runner.clone()(input, cx))),
            deterministic: None,
            version: None,
            types: None,
            more_sources: Vec::new(),
            input_validators: Vec::new(),
            output_validators: Vec::new(),
            checks: Vec::new(),
            cases: Vec::new(),
            outlier_threshold: 0.6,
            similarity: None,
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it does: [`Kind::Derive`] unless set.
    pub fn kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    /// Replaces the config that it was made with.
    pub fn config(self, config: C) -> Self {
        Self { config: Arc::new(config), ..self }
    }

    /// With `true`, its output is recorded whatever its kind. With `false` it always runs, in CI too.
    pub fn deterministic(self, deterministic: bool) -> Self {
        Self { deterministic: Some(deterministic), ..self }
    }

    /// Whether its output is recorded: as it says, else unless it is [`Kind::Llm`].
    pub fn is_deterministic(&self) -> bool {
        self.deterministic.unwrap_or(self.kind != Kind::Llm)
    }

    /// Part of the key, for what changes outside the program: a service's release, say.
    pub fn version(self, version: impl ToString) -> Self {
        Self { version: Some(version.to_string()), ..self }
    }

    /// Says that a captured variable, or a field that serde skips, does not change its output: an
    /// HTTP client, say, or the address of a server.
    pub fn independent_of(mut self, name: &str) -> Self {
        self.irrelevant.push(name.to_owned());
        self
    }

    /// One more text for the key, such as a prompt that is loaded from a database.
    pub fn source(mut self, text: &str) -> Self {
        self.more_sources.push(Digest::of_text(text));
        self
    }

    /// Refuses an input before the unit runs or replays.
    pub fn validate_input(
        mut self,
        validate: impl Fn(&I) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.input_validators.push(Arc::new(validate));
        self
    }

    /// Refuses an output before the checks see it. The caller may handle that, and try again.
    pub fn validate_output(
        mut self,
        validate: impl Fn(&O) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.output_validators.push(Arc::new(validate));
        self
    }

    /// What every output must satisfy, replayed or not. A failure fails the whole run.
    pub fn check(self, name: &str, holds: impl Fn(&O) -> bool + Send + Sync + 'static) -> Self {
        let name = name.to_owned();
        self.checks(move |output| [Check::new(&name, holds(output))])
    }

    /// Like [`Unit::check`], for [`Check`]s with a reason or with offending items.
    pub fn checks<All: IntoIterator<Item = Check>>(
        mut self,
        checks: impl Fn(&O) -> All + Send + Sync + 'static,
    ) -> Self {
        self.checks.push(boxed_checks(checks));
        self
    }

    /// Like [`Unit::checks`], for checks that wait for something.
    pub fn checks_async<Fut>(mut self, checks: impl Fn(O) -> Fut + Send + Sync + 'static) -> Self
    where
        O: Clone,
        Fut: Future<Output: IntoIterator<Item = Check>> + Send + 'static,
    {
        self.checks.push(Arc::new(move |output| {
            let checks = checks(output.clone());
            Box::pin(async { checks.await.into_iter().collect() })
        }));
        self
    }

    /// A test: with this input the unit succeeds, and passes its checks.
    #[track_caller]
    pub fn case(self, name: &str, input: I) -> Self
    where
        I: Clone,
    {
        self.add_case(name, input, None)
    }

    /// Like [`Unit::case`], and the output is `expected`.
    #[track_caller]
    pub fn case_gives(self, name: &str, input: I, expected: O) -> Self
    where
        I: Clone,
        O: PartialEq,
    {
        let expectation = move |output: &O| {
            let check = Check::new("the output is as expected", *output == expected);
            if check.passed {
                return [check];
            }
            let wanted =
                Json::of(&expected).map_or_else(|why| why.message, |json| format!("{json:?}"));
            [check.reason(format!("expected {wanted}")).offending([output])]
        };
        self.add_case(name, input, Some(boxed_checks(expectation)))
    }

    /// One test of all the cases in a JSONL file, which passes if at least the share `pass_rate`
    /// of them does. Each line has an `input`, and may have a `name` and the `expected` output.
    ///
    /// A relative path starts where that of the recordings does.
    #[track_caller]
    pub fn cases_from(mut self, path: impl Into<PathBuf>, pass_rate: f64) -> Self {
        self.case_files.push(CaseFile {
            path: path.into(),
            pass_rate,
            location: Location::caller(),
        });
        self
    }

    #[track_caller]
    fn add_case(mut self, name: &str, input: I, expectation: Option<Arc<Checks<O>>>) -> Self
    where
        I: Clone,
    {
        let input = Box::new(move || input.clone());
        self.cases.push(Arc::new(UnitCase {
            name: name.to_owned(),
            location: Location::caller(),
            input,
            expectation,
        }));
        self
    }

    /// In [`Unit::stability`], an output is an outlier below this mean similarity: 0.6 unless set.
    pub fn outlier_threshold(self, threshold: f64) -> Self {
        Self { outlier_threshold: threshold, ..self }
    }

    /// How alike two outputs are, from 0 to 1. Unless set, their JSON is compared part by part.
    pub fn similarity(self, measure: impl Fn(&O, &O) -> f64 + Send + Sync + 'static) -> Self {
        Self { similarity: Some(Arc::new(measure)), ..self }
    }

    pub(crate) fn info(&self) -> Result<UnitInfo, Error> {
        let config = crate::json::json_of(&*self.config, "config")?;
        let source = self.site.map(|site| site.source()).unwrap_or_default();
        let version = self.version.as_deref();
        let identity = Identity::new(&self.name, &source, &config, version, &self.more_sources);
        let captured = digest_of(&self.captured, &self.irrelevant);
        let relevant = || self.captured.iter().filter(|it| it.is_relevant(&self.irrelevant));
        let unseen = relevant().find(|it| it.is_chosen && it.fingerprint == Fingerprint::Unknown);
        Ok(UnitInfo {
            identity: Identity { types: self.types, captured, ..identity },
            config: Some(config),
            site: self.site,
            unseen: unseen.filter(|_| version.is_none()).map(|it| it.name),
            captured_texts: relevant().filter_map(Captured::text).map(String::from).collect(),
            irrelevant: self.irrelevant.clone(),
        })
    }

    /// What the cache does about a call of it.
    pub(crate) fn policy(&self) -> CachePolicy {
        if self.site.is_some() && self.is_deterministic() {
            return CachePolicy::Recorded;
        }
        self.policy_under_test()
    }

    /// Its own output is not replayed in one of its cases, so that the case tests today's code.
    pub(crate) fn policy_under_test(&self) -> CachePolicy {
        if self.site.is_none() {
            CachePolicy::Live
        } else if self.deterministic == Some(false) {
            CachePolicy::Volatile
        } else if self.kind == Kind::Llm {
            CachePolicy::Costly
        } else {
            CachePolicy::Live
        }
    }

    /// What it stands as at the root of a trajectory.
    pub(crate) fn root_part(&self) -> Part {
        if self.site.is_some() { Part::Unit(self.kind) } else { Part::Pipeline }
    }

    pub(crate) fn check_input(&self, input: &I) -> Result<(), Error> {
        validate(&self.input_validators, input, ErrorKind::InvalidInput, "input")
    }

    /// Runs the validators, and then gives what the checks find.
    pub(crate) async fn check_output(&self, output: &O) -> Result<Vec<Check>, Error> {
        validate(&self.output_validators, output, ErrorKind::InvalidOutput, "output")?;
        let mut found = Vec::new();
        for checks in &self.checks {
            found.extend(checks(output).await);
        }
        Ok(found)
    }
}

/// Its config is left out: a recording lists each call with its own.
impl<I, O, C> OfHandle for &&Probe<'_, Unit<I, O, C>> {
    fn fingerprint(&self) -> Fingerprint {
        let Unit { name, site, captured, irrelevant, .. } = self.0;
        let code = site.map_or("", |site| site.code);
        let captured = digest_of(captured, irrelevant).map(|it| it.to_string()).unwrap_or_default();
        Fingerprint::Known(Digest::of([&**name, code, &captured]))
    }
}

/// The digest of the type arguments in a runner's type name. It tells apart the instances of a generic
/// function, which share a source. Paths are left out, since they differ between compilers.
fn type_arguments(runner: &str) -> Option<Digest> {
    let arguments = &runner[runner.find('<')?..runner.rfind('>')?];
    let pieces = arguments.split_inclusive(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
    Some(Digest::of(pieces.filter_map(|path| path.rsplit("::").next())))
}

fn boxed_checks<O, All: IntoIterator<Item = Check>>(
    checks: impl Fn(&O) -> All + Send + Sync + 'static,
) -> Arc<Checks<O>> {
    Arc::new(move |output| Box::pin(std::future::ready(checks(output).into_iter().collect())))
}

fn validate<T>(
    validators: &[Arc<Validate<T>>],
    value: &T,
    kind: ErrorKind,
    what: &str,
) -> Result<(), Error> {
    for validator in validators {
        if let Err(why) = validator(value) {
            return Err(kind.because(format_args!("the {what} is invalid: {}", kind.wrap(why))));
        }
    }
    Ok(())
}

impl<I, O, C> Clone for Unit<I, O, C> {
    fn clone(&self) -> Self {
        Self {
            name: self.name.clone(),
            captured: self.captured.clone(),
            irrelevant: self.irrelevant.clone(),
            case_files: self.case_files.clone(),
            config: self.config.clone(),
            runner: self.runner.clone(),
            version: self.version.clone(),
            more_sources: self.more_sources.clone(),
            input_validators: self.input_validators.clone(),
            output_validators: self.output_validators.clone(),
            checks: self.checks.clone(),
            cases: self.cases.clone(),
            similarity: self.similarity.clone(),
            ..*self
        }
    }
}

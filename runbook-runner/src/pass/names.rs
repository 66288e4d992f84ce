//! The values of a pass's `<names>`, and which step sees each.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use reqwest::Url;
use runbook_core::json::Json;
use runbook_core::lock;
use runbook_core::secrets::is_secret_name;
use runbook_core::spelling::near_miss;
use runbook_format::pattern::{BUILT_IN_NAMES, is_built_in};
use runbook_format::template::is_plain_text;
use runbook_format::{Case, Role, is_variable_name};

use super::context::{PassContext, Phase};
use super::generated::GeneratedValues;
use super::transcript::{Origin, Transcript};
use super::{account_names, files};
use crate::auth::Profiles;
use crate::error::ErrorKind;
use crate::http::Values;
use crate::{Error, Result};

#[derive(Clone)]
pub(super) struct Binding {
    pub(super) value: Json,
    origin: Origin,
    /// The URL of the request whose reply gave the value.
    from_url: Option<Arc<Url>>,
}

/// Names, and the values that they took from one reply.
pub(crate) type Captures = Vec<(String, Json)>;

/// The bindings that [`PassNames::shadow`] has replaced.
pub(crate) struct Shadowed(Vec<(String, Option<Binding>)>);

/// The names as the current step, or Preconditions or Cleanup, sees them.
pub(crate) struct PassNames {
    pub(super) context: Arc<PassContext>,
    transcript: Arc<Transcript>,
    generated: Arc<GeneratedValues>,
    profiles: Arc<Profiles>,
    bindings: Mutex<BTreeMap<String, Binding>>,
    /// Of the tries of a repeated write that failed, but may have made something.
    leftovers: Mutex<Vec<Captures>>,
}

impl PassNames {
    pub(super) fn new(
        context: Arc<PassContext>,
        transcript: Arc<Transcript>,
        generated: Arc<GeneratedValues>,
        profiles: Arc<Profiles>,
    ) -> Self {
        Self {
            context,
            transcript,
            generated,
            profiles,
            bindings: Mutex::default(),
            leftovers: Mutex::default(),
        }
    }

    /// `None` if the name is not bound here, and an error if its variable is not set.
    pub(super) fn find(&self, name: &str) -> Option<Result<Binding>> {
        let context = &self.context;
        let built_in = |text: &str| {
            Some(Ok(Binding { value: text.into(), origin: Origin::BuiltIn, from_url: None }))
        };
        match name {
            "role" => return built_in(context.role().map_or("anonymous", Role::as_str)),
            "case" => return built_in(context.plan.data_case.as_ref().map(Case::as_str)?),
            "unique" => return built_in(&context.unique),
            _ => {}
        }
        if let Some(binding) = lock(&self.bindings).get(name) {
            return self.sees(binding).then(|| Ok(binding.clone()));
        }
        if let Some(given) = context.environment.values.get(name) {
            if given.is_secret_once_read
                && let Ok(value) = &given.value
            {
                context.environment.secrets.add(&value.text());
            }
            let origin = Origin::Given(given.source);
            return Some(given.value.clone().map(|value| Binding {
                value,
                origin,
                from_url: None,
            }));
        }
        // These come after the user's own values, which may have had such a name before we did.
        if let Some(value) = self.generated.get(name) {
            return value.map_or_else(|error| Some(Err(error)), |text| built_in(&text));
        }
        if let Some(value) = account_names::value(name, context, &self.profiles) {
            let origin = Origin::Given("from the sign-up");
            return Some(value.map(|value| Binding { value, origin, from_url: None }));
        }
        match name.strip_suffix(" url")? {
            "base" => built_in(context.base_url().ok()?.as_str()),
            upstream => built_in(context.upstreams.get()?.url(upstream)?),
        }
    }

    /// What a step captured is seen only by that step, its descendants and Cleanup.
    fn sees(&self, binding: &Binding) -> bool {
        match (self.context.step_index(), binding.origin) {
            (Some(here), Origin::Step(captor)) => {
                here == captor || self.context.runbook.tree.descends(here, captor)
            }
            _ => true,
        }
    }

    pub(crate) fn is_bound(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Whether an unbound `<name>` inside a longer text is a name, and not markup or a generic type.
    pub(super) fn is_meant_as_name(&self, name: &str) -> bool {
        let mut texts = self.context.runbook.source.texts();
        self.is_surely_a_name(name) || !texts.all(|text| is_plain_text(name, text))
    }

    fn is_surely_a_name(&self, name: &str) -> bool {
        self.context.script.names.is_captured(name) || self.near_miss(name).is_some()
    }

    /// Whether `<name>` is filled in for a function, which may have its own use for a `<word>`.
    pub(crate) fn is_filled_for_function(&self, name: &str) -> bool {
        self.is_bound(name) || self.is_surely_a_name(name)
    }

    /// The values that replies and functions have given to names.
    pub(crate) fn bound(&self) -> Captures {
        lock(&self.bindings).iter().map(|(name, it)| (name.clone(), it.value.clone())).collect()
    }

    /// Whether `name` took a value other than `value` from a reply.
    pub(crate) fn has_captured_other(&self, name: &str, value: &Json) -> bool {
        lock(&self.bindings).get(name).is_some_and(|binding| {
            matches!(binding.origin, Origin::Preconditions | Origin::Step(_))
                && binding.value != *value
        })
    }

    pub(crate) fn leave_for_cleanup(&self, captures: Captures) {
        let mut leftovers = lock(&self.leftovers);
        if !captures.is_empty() && !leftovers.contains(&captures) {
            leftovers.push(captures);
        }
    }

    /// The captures of failed tries, but for those that the names hold anyway.
    pub(crate) fn take_leftovers(&self) -> Vec<Captures> {
        let (mut leftovers, bindings) =
            (std::mem::take(&mut *lock(&self.leftovers)), lock(&self.bindings));
        for captures in &mut leftovers {
            captures.retain(|(name, value)| {
                bindings.get(name).is_none_or(|bound| bound.value != *value)
            });
        }
        leftovers
    }

    /// Gives names other values, until [`PassNames::restore`].
    pub(crate) fn shadow(&self, captures: Captures, origin: Origin) -> Shadowed {
        let (mut bindings, mut shadowed) = (lock(&self.bindings), Vec::new());
        for (name, value) in captures {
            let old = bindings.insert(name.clone(), Binding { value, origin, from_url: None });
            shadowed.push((name, old));
        }
        Shadowed(shadowed)
    }

    pub(crate) fn restore(&self, shadowed: Shadowed) {
        let mut bindings = lock(&self.bindings);
        for (name, old) in shadowed.0 {
            match old {
                Some(binding) => bindings.insert(name, binding),
                None => bindings.remove(&name),
            };
        }
    }

    /// Unbinds what the current step has captured, but for the names that are `kept`.
    pub(crate) fn take_captures(&self, kept: impl Fn(&str) -> bool) -> Captures {
        let here = self.context.step_index();
        let mut captures = Vec::new();
        lock(&self.bindings).retain(|name, binding| {
            let is_taken =
                matches!(binding.origin, Origin::Step(step) if Some(step) == here) && !kept(name);
            if is_taken {
                captures.push((name.clone(), binding.value.clone()));
            }
            !is_taken
        });
        captures
    }

    pub(crate) fn bind(&self, name: &str, value: Json) -> Result {
        self.insert(name, Binding { value, origin: Origin::Code, from_url: None })
    }

    pub(super) fn capture(&self, name: &str, value: Json, from_url: Option<Arc<Url>>) -> Result {
        let origin = match self.context.phase() {
            Phase::Preconditions => Origin::Preconditions,
            Phase::Step(cell) => Origin::Step(cell.step),
            Phase::Cleanup => Origin::Cleanup,
        };
        self.insert(name, Binding { value, origin, from_url })
    }

    fn insert(&self, name: &str, binding: Binding) -> Result {
        if is_built_in(name) {
            return Err(Error::blocked("that name is built in"));
        }
        self.hide_if_secret(name, &binding.value);
        lock(&self.bindings).insert(name.to_owned(), binding);
        Ok(())
    }

    pub(crate) fn hide_if_secret(&self, name: &str, value: &Json) {
        let secrets = &self.context.environment.secrets;
        if is_secret_name(name) {
            secrets.add_json(value.node());
        }
        secrets.find_in_json(value.node());
    }

    /// The step of this pass that runs before the current one, and could capture `name`.
    pub(super) fn earlier_captor(&self, name: &str) -> Option<usize> {
        let context = &self.context;
        let (here, tree) = (context.step_index()?, &context.runbook.tree);
        let mut captors = context.script.names.captured_by(name).to_vec();
        captors.retain(|&step| {
            step != here && context.plan.cell(step).is_some() && !tree.descends(step, here)
        });
        if captors.is_empty() || context.is_isolated {
            return None;
        }
        let mut earlier = tree.order().iter().copied().take_while(|&step| step != here);
        earlier.find(|step| captors.contains(step))
    }

    /// Why `name` has no value.
    pub(super) fn unbound(&self, name: &str) -> Error {
        let runbook = &self.context.runbook;
        let error = |message: String| Error::new(ErrorKind::Unbound(name.to_owned()), message);
        if let Some((here, captor)) = self.context.step_index().zip(self.earlier_captor(name)) {
            let id = &runbook.steps[captor].id.value;
            let script = &self.context.script.steps[captor];
            if script.rows().is_some() && !script.is_captured_by_given(name) {
                return error(format!("`<{name}>` has a different value in each row of {id}")).help(
                    "only that row and Cleanup see it; check it in a read-back there, or choose another name",
                );
            }
            if runbook.tree.descends(here, captor) {
                return error(format!(
                    "`<{name}>` has no value: {id} did not capture it in this pass"
                ));
            }
            return error(format!(
                "`<{name}>` is captured by {id}, which is not a parent of this step"
            ))
            .help(format!("add {id} to `Parents:`, or choose another name"));
        }
        if name == "case" {
            return error("`<case>` has no value: the runbook has no cases".into());
        }
        let error = error(format!("`<{name}>` has no value{}", self.did_you_mean(name)));
        if runbook_format::is_variable_name(name) {
            let file = &self.context.environment.project.config.secrets_file;
            return error.help(format!(
                "put `{name}=…` in {file}, or pass `--var`; to read it from the environment, add \
                 `\"{name}\": {{ \"env\": \"{name}\" }}` to `harness.values`"
            ));
        }
        error.help(
            "capture it in a `json` block of Preconditions or of a parent step, or bind it in code; write a plain `<` as \\u003c, or in a URL or a form as %3C",
        )
    }

    /// A name with a value, seen from here or not, that `name` could be a typo of.
    pub(crate) fn near_miss(&self, name: &str) -> Option<String> {
        let bindings = lock(&self.bindings);
        let has_case = self.context.plan.data_case.is_some();
        let built_in = BUILT_IN_NAMES.into_iter().filter(|name| has_case || *name != "case");
        let given = self.context.environment.values.names();
        let known = bindings.keys().map(String::as_str).chain(given).chain(built_in);
        near_miss(name, known.filter(|known| *known != name)).map(String::from)
    }

    /// The name with a value here that `name` is too close to, for it to be a new one.
    pub(super) fn likely_meant(&self, name: &str) -> Option<String> {
        let without_digits =
            |name: &str| name.replace(|c: char| c.is_ascii_digit() || " _-#".contains(c), "");
        let differs_in_digits = |other: &str| {
            [name, other].iter().any(|it| it.contains(|c: char| c.is_ascii_digit()))
                && without_digits(name) == without_digits(other)
        };
        let bindings = lock(&self.bindings);
        let seen = bindings
            .iter()
            .filter(|(_, binding)| self.sees(binding))
            .map(|(name, _)| name.as_str());
        // A dotenv file is the app's too. Its `PORT` must not rule out a capture of `<post>`.
        let given = self.context.environment.values.names();
        let given = given.filter(|other| {
            !is_variable_name(other) || other.eq_ignore_ascii_case(name) && name.contains('_')
        });
        near_miss(
            name,
            seen.chain(given)
                .chain(["unique", "base url"])
                .filter(|other| !differs_in_digits(other)),
        )
        .map(String::from)
    }

    pub(super) fn did_you_mean(&self, name: &str) -> String {
        let in_runbook = self.context.script.names.all().filter(|other| *other != name);
        let meant = self.near_miss(name).or_else(|| near_miss(name, in_runbook).map(String::from));
        meant.map(|meant| format!("; did you mean `<{meant}>`?")).unwrap_or_default()
    }
}

impl Values for PassNames {
    fn value(&self, name: &str) -> Result<Json> {
        let binding = self.find(name).unwrap_or_else(|| Err(self.unbound(name)))?;
        self.transcript.note_name(name, &binding.value, binding.origin);
        Ok(binding.value)
    }

    fn scalar(&self, name: &str) -> Result<String> {
        let value = self.value(name)?;
        // `GET /orders/null` gives the 404 that a step may well expect.
        if value.node().raw().starts_with(['n', '[', '{']) {
            let shown = self.context.environment.secrets.excerpt(&value.text(), 100);
            return Err(Error::failed(format!(
                "`<{name}>` is {shown}, where a string, a number or a boolean is needed"
            )));
        }
        Ok(value.text().into_owned())
    }

    fn within_text(&self, name: &str) -> Result<Option<String>> {
        if self.find(name).is_none() && !self.is_meant_as_name(name) {
            return Ok(None);
        }
        Ok(Some(self.value(name)?.text().into_owned()))
    }

    fn source_url(&self, name: &str) -> Option<Arc<Url>> {
        self.find(name)?.ok()?.from_url
    }

    fn file(&self, path: &str) -> Result<Vec<u8>> {
        files::read(&self.context, path)
    }
}

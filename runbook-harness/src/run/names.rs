//! The values of a pass's `<names>`: who sees them, and who may capture them.

use std::path::Path;

use runbook_core::keywords::Keyword;
use runbook_core::secrets::{Secrets, is_secret_name};
use runbook_core::spelling::near_miss;
use runbook_format::script::{BUILT_IN, Template, Type, is_built_in};
use runbook_format::{Case, Role};

use super::Session;
use super::session::Memory;
use crate::error::Kind;
use crate::{Error, Json, Result};

const MAX_UPLOAD_BYTES: u64 = 64 << 20;

/// A value that a pass has given a name.
pub(super) struct Binding {
    value: Json,
    /// The step that captured it. Only its descendants and Cleanup see it then.
    step: Option<usize>,
    origin: &'static str,
}

/// The names as the current step, or Preconditions or Cleanup, sees them.
pub(crate) struct Names<'s> {
    pub(super) session: &'s Session,
    pub(super) memory: &'s mut Memory,
}

/// Refuses a name that already means something.
pub(super) fn reserved(name: &str) -> Result {
    if is_built_in(name) {
        return Err(Error::blocked("that name is built in"));
    }
    Ok(())
}

impl Names<'_> {
    pub(crate) fn secrets(&self) -> &Secrets {
        &self.session.run.secrets
    }

    pub(crate) fn excerpt(&self, text: &str, limit: usize) -> String {
        self.session.run.secrets.excerpt(text, limit)
    }

    /// The place of the `#[placeholder]` of this name.
    pub(crate) fn own_type(&self, name: &str) -> Option<usize> {
        self.session.entry.module.placeholders.iter().position(|(own, _)| *own == name)
    }

    fn step(&self) -> Option<usize> {
        self.memory.cell.map(|cell| cell.step)
    }

    fn sees(&self, binding: &Binding) -> bool {
        let tree = &self.session.entry.runbook.tree;
        self.step()
            .zip(binding.step)
            .is_none_or(|(here, there)| here == there || tree.descends(here, there))
    }

    fn find(&mut self, name: &str) -> Option<Result<(Json, &'static str, Option<usize>)>> {
        let built_in = match name {
            "role" => Some(self.session.role_in(self.step()).map_or("anonymous", Role::as_str)),
            "case" => self.session.pass().data_case.as_ref().map(Case::as_str),
            "unique" => Some(&*self.session.unique),
            _ => None,
        };
        if let Some(text) = built_in {
            return Some(Ok((text.into(), "built in", None)));
        }
        if let Some(binding) = self.memory.bindings.get(name) {
            return self
                .sees(binding)
                .then(|| Ok((binding.value.clone(), binding.origin, binding.step)));
        }
        let Some(outside) = self.session.run.values.get(name) else {
            let base = self.session.base_url().ok().filter(|_| name == "base url")?;
            return Some(Ok((base.as_str().into(), "built in", None)));
        };
        if let (Ok(value), true) = (&outside.value, outside.secret) {
            self.session.run.secrets.add(&value.text());
        }
        Some(outside.value.clone().map(|value| (value, outside.origin, None)))
    }

    pub(super) fn has(&mut self, name: &str) -> bool {
        self.own_type(name).is_some() || self.find(name).is_some()
    }

    /// The value of a name that must have one.
    pub(crate) fn value(&mut self, name: &str) -> Result<Json> {
        let (value, origin, step) = self.find(name).unwrap_or_else(|| Err(self.unbound(name)))?;
        if !self.memory.trail.names.iter().any(|used| used.name == name) {
            self.memory.trail.names.push(super::trail::Used {
                name: name.to_owned(),
                value: value.clone(),
                origin,
                step,
            });
        }
        Ok(value)
    }

    /// The value as the text of a URL, a header or a key.
    pub(crate) fn scalar(&mut self, name: &str) -> Result<String> {
        let value = self.value(name)?;
        // `GET /orders/null` gives the 404 that a step may well expect.
        if value.node().raw().starts_with(['n', '[', '{']) {
            let shown = self.excerpt(&value.text(), 100);
            return Err(Error::failed(format!(
                "`<{name}>` is {shown}, where a string, a number or a boolean is needed"
            )));
        }
        Ok(value.text().into_owned())
    }

    /// A text in which every name must have a value.
    pub(crate) fn fill(&mut self, template: &Template) -> Result<String> {
        template.fill(|name| self.scalar(name))
    }

    /// A text in which what is no name stays as it is.
    pub(crate) fn fill_text(
        &mut self,
        template: &Template,
        escape: fn(&str) -> String,
    ) -> Result<String> {
        template.fill(|name| {
            Ok(self.within_text(name)?.map_or(format!("<{name}>"), |value| escape(&value)))
        })
    }

    /// The value of a name inside a longer text, or `None` where it is text itself, as `<b>` is.
    pub(crate) fn within_text(&mut self, name: &str) -> Result<Option<String>> {
        if self.find(name).is_some()
            || self.session.script().could_capture(name)
            || self.near_miss(name).is_some()
        {
            return self.value(name).map(|value| Some(value.text().into_owned()));
        }
        Ok(None)
    }

    pub(crate) fn bind(&mut self, name: &str, value: Json) -> Result {
        self.insert(name, Binding { value, step: None, origin: "bound by code" })
    }

    pub(super) fn capture(&mut self, name: &str, value: Json) -> Result {
        let origin = match self.step() {
            Some(_) => "captured by",
            None if self.memory.cleaning_up => "captured in Cleanup",
            None => "captured in Preconditions",
        };
        self.insert(name, Binding { value, step: self.step(), origin })
    }

    fn insert(&mut self, name: &str, binding: Binding) -> Result {
        reserved(name)?;
        if is_secret_name(name) {
            self.session.run.secrets.add_json(binding.value.node());
        }
        self.session.run.secrets.find_in_json(binding.value.node());
        self.memory.bindings.insert(name.to_owned(), binding);
        Ok(())
    }

    /// Whether a name that has no value may take one here. With free captures, a typo matches
    /// anything and stays green.
    pub(super) fn may_capture(&self, name: &str) -> Result {
        let entry = &self.session.entry;
        let own_types = entry.module.placeholders.iter().map(|(name, _)| *name);
        let short = [("int", "integer"), ("bool", "boolean"), ("str", "string")]
            .into_iter()
            .find(|own| own.0 == name);
        if let Some(meant) =
            short.map(|own| own.1).or(near_miss(name, Type::WORDS.iter().copied().chain(own_types)))
        {
            let message = format!(
                "`<{name}>` is too close to a type to be captured; did you mean `<{meant}>`?"
            );
            return Err(
                Error::blocked(message).help("spell the type exactly, or choose another name")
            );
        }
        let Some(cell) = self.memory.cell.filter(|_| name != "case") else {
            return reserved(name).map_err(|_| self.unbound(name));
        };
        if self.earlier_captor(name).is_some() {
            return Err(self.unbound(name));
        }
        let script = self.session.script();
        let read_again = script.steps[cell.step].expectation(cell).mentions(name) > 1
            || script.cleanup_reads(name)
            || !entry.scheduling.isolated
                && script.descendant_reads(&entry.runbook, cell.step, name);
        if read_again {
            return Ok(());
        }
        let message = format!(
            "`<{name}>` has no value, and nothing reads it again, so it would match anything"
        );
        Err(Error::blocked(message + &self.did_you_mean(name))
            .help("write `<any>` or another type, or read the name in a child step or in Cleanup"))
    }

    /// The same for the common block, where the role's own replaces it. It checks nothing then,
    /// so it needs no reader.
    pub(super) fn may_inherit(&self, name: &str) -> bool {
        reserved(name).is_ok() && self.earlier_captor(name).is_none()
    }

    /// The step of this pass that runs before the current one, and could capture `name`.
    fn earlier_captor(&self, name: &str) -> Option<usize> {
        let (entry, here) = (&self.session.entry, self.step()?);
        let tree = &entry.runbook.tree;
        let in_pass = |step: &&usize| **step != here && self.session.pass().cell(**step).is_some();
        let others: Vec<_> = self
            .session
            .script()
            .captors(name)
            .iter()
            .filter(in_pass)
            .filter(|&&step| !tree.descends(step, here))
            .collect();
        if others.is_empty() || entry.scheduling.isolated {
            return None;
        }
        tree.order()
            .iter()
            .take_while(|&&step| step != here)
            .find(|step| others.contains(step))
            .copied()
    }

    fn unbound(&self, name: &str) -> Error {
        let runbook = &self.session.entry.runbook;
        let error = |message: String| Error::new(Kind::Unbound(name.to_owned()), message);
        match self.step().zip(self.earlier_captor(name)) {
            Some((here, captor)) => {
                let id = &runbook.steps[captor].id.value;
                if runbook.tree.descends(here, captor) {
                    return error(format!("`<{name}>` has no value: {id} did not capture it in this pass"));
                }
                error(format!("`<{name}>` is captured by {id}, which is no parent of this step"))
                    .help(format!("add {id} to `Parents:`, or choose another name"))
            }
            None if name == "case" => error("`<case>` has no value: the runbook has no cases".into()),
            None => error(format!("`<{name}>` has no value{}", self.did_you_mean(name))).help(
                "capture it in a `json` block of Preconditions or of a parent step, or bind it in code; write a plain `<` as \\u003c, or in a URL as %3C",
            ),
        }
    }

    /// Every name that has a value, seen from here or not.
    fn known(&self) -> impl Iterator<Item = &str> {
        let given = self.memory.bindings.keys().chain(self.session.run.values.keys());
        let has_case = self.session.pass().data_case.is_some();
        given
            .map(String::as_str)
            .chain(BUILT_IN.into_iter().filter(move |name| has_case || *name != "case"))
    }

    pub(super) fn near_miss(&self, name: &str) -> Option<&str> {
        near_miss(name, self.known().filter(|known| *known != name))
    }

    fn did_you_mean(&self, name: &str) -> String {
        let in_text =
            || near_miss(name, self.session.script().names().filter(|other| *other != name));
        self.near_miss(name)
            .or_else(in_text)
            .map(|meant| format!("; did you mean `<{meant}>`?"))
            .unwrap_or_default()
    }

    /// The content of a file of the project, by its path from the runbook's folder.
    pub(crate) fn upload(&self, path: &str) -> Result<Vec<u8>> {
        let root = &self.session.run.project.root;
        let folder =
            Path::new(&self.session.entry.runbook.source.path).parent().unwrap_or(Path::new(""));
        let read = || {
            let file = root.join(folder).join(path).canonicalize()?;
            if !file.starts_with(root.canonicalize()?) {
                return Err(std::io::Error::other("it is outside the project"));
            }
            if file.metadata()?.len() > MAX_UPLOAD_BYTES {
                return Err(std::io::Error::other(format!(
                    "it is larger than the limit of {} MiB",
                    MAX_UPLOAD_BYTES >> 20
                )));
            }
            std::fs::read(file)
        };
        read().map_err(|error| {
            Error::blocked(format!("cannot upload {}: {error}", folder.join(path).display()))
        })
    }
}

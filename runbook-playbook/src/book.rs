//! A playbook with its code.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use runbook_core::files;
use runbook_core::json::Json;
use runbook_core::spelling::suggest;
use serde::Serialize;

use crate::playbook::{Access, Status};
use crate::tool::Action;
use crate::{Agent, Error, Finding, Plan, Playbook, Read, Result, Tool, Write};

/// An async closure or function that takes a `&`[`Read`] or a `&`[`Write`], and whose future is `Send`.
/// It is cloned for each call.
///
/// Rust has no shorter way to ask that of a future that borrows its argument.
pub trait Handler<'a, S: 'a, T>:
    FnOnce(&'a S) -> Self::Future + Clone + Send + Sync + 'static
{
    /// What a call gives.
    type Future: Future<Output = Result<T>> + Send + 'a;
}

impl<'a, S: 'a, T, F, Fut> Handler<'a, S, T> for F
where
    F: FnOnce(&'a S) -> Fut + Clone + Send + Sync + 'static,
    Fut: Future<Output = Result<T>> + Send + 'a,
{
    type Future = Fut;
}

pub(crate) type Code<S> = Arc<dyn for<'a> Fn(&'a S) -> BoxFuture<'a, Result<Json>> + Send + Sync>;

#[derive(Clone)]
pub(crate) enum StepCode {
    Read(Code<Read>),
    Write(Code<Write>),
}

/// Takes the code of a playbook's steps, its context builders and its tools.
#[must_use]
pub struct Builder {
    parts: Parts,
    /// What was given twice.
    repeats: Vec<String>,
}

pub(crate) struct Parts {
    pub(crate) agent: Agent,
    pub(crate) playbook: Playbook,
    /// `None` for a candidate, saved or not.
    pub(crate) file: Option<PathBuf>,
    pub(crate) steps: BTreeMap<String, StepCode>,
    pub(crate) contexts: BTreeMap<String, Code<Read>>,
    pub(crate) tools: BTreeMap<String, Tool>,
}

/// A playbook whose code matches its YAML. It can make any number of plans.
#[derive(Clone)]
pub struct Book(pub(crate) Arc<Parts>);

fn erase<S: Sync + 'static, T: Serialize>(handler: impl for<'a> Handler<'a, S, T>) -> Code<S> {
    Arc::new(move |step| {
        let output = handler.clone()(step);
        Box::pin(async { Ok(Json::of(output.await?)?) })
    })
}

impl Builder {
    pub(crate) fn new(agent: Agent, playbook: Playbook, file: Option<PathBuf>) -> Self {
        let (steps, contexts, tools) = Default::default();
        Self { parts: Parts { agent, playbook, file, steps, contexts, tools }, repeats: Vec::new() }
    }

    /// What the YAML says, as for choosing the code of a candidate's steps.
    pub fn playbook(&self) -> &Playbook {
        &self.parts.playbook
    }

    /// The code of a read step. What it returns is the step's output.
    ///
    /// A step that waits for no write is run again to see that nothing has changed since the approval.
    /// So its output must not hold the time, or anything else that differs by itself.
    pub fn read<T: Serialize, F>(self, step_id: &str, handler: F) -> Self
    where
        F: AsyncFnOnce(&Read) -> Result<T> + for<'a> Handler<'a, Read, T>,
    {
        self.step(step_id, StepCode::Read(erase(handler)))
    }

    /// The code of a write step or of a rollback.
    pub fn write<T: Serialize, F>(self, step_id: &str, handler: F) -> Self
    where
        F: AsyncFnOnce(&Write) -> Result<T> + for<'a> Handler<'a, Write, T>,
    {
        self.step(step_id, StepCode::Write(erase(handler)))
    }

    /// One of the `declared_context_builders`. They run first, and are part of the before-state.
    pub fn context<T: Serialize, F>(mut self, name: &str, builder: F) -> Self
    where
        F: AsyncFnOnce(&Read) -> Result<T> + for<'a> Handler<'a, Read, T>,
    {
        let old = self.parts.contexts.insert(name.to_owned(), erase(builder));
        self.repeats.extend(old.map(|_| format!("the context builder `{name}` was given twice")));
        self
    }

    /// A tool of one of the allowed classes.
    pub fn tool(mut self, tool: Tool) -> Self {
        let old = self.parts.tools.insert(tool.name.clone(), tool);
        self.repeats.extend(old.map(|old| format!("two tools are named `{}`", old.name)));
        self
    }

    fn step(mut self, step_id: &str, code: StepCode) -> Self {
        let old = self.parts.steps.insert(step_id.to_owned(), code);
        self.repeats.extend(old.map(|_| format!("the step `{step_id}` was given code twice")));
        self
    }

    /// Refuses a deprecated playbook, and code that does not match the YAML, naming every mismatch.
    pub fn build(self) -> Result<Book, Error> {
        let Self { parts, repeats: mut faults } = self;
        let id = &parts.playbook.playbook_id;
        if parts.playbook.status == Status::Deprecated {
            return Err(Error::Refused(format!("{id} is deprecated, and does not run")));
        }
        faults.extend(
            parts
                .step_faults()
                .into_iter()
                .chain(parts.context_faults())
                .chain(parts.tool_faults()),
        );
        if faults.is_empty() {
            return Ok(Book(Arc::new(parts)));
        }
        Err(Error::Refused(format!("the code does not match {id}:\n- {}", faults.join("\n- "))))
    }
}

impl Parts {
    fn step_faults(&self) -> Vec<String> {
        let mut faults = Vec::new();
        for step in &self.playbook.steps {
            let (id, access, class) = (&step.step_id, step.access, &step.tool_class);
            match (self.steps.get(id), access) {
                (Some(StepCode::Read(_)), Access::Read)
                | (Some(StepCode::Write(_)), Access::Write) => {}
                _ => faults.push(format!("the step `{id}` needs `.{access}(\"{id}\", …)`")),
            }
            if !self.tools.values().any(|tool| tool.class == *class) {
                faults.push(format!("the step `{id}` needs a tool of the class `{class}`"));
            }
        }
        let ids = || self.playbook.steps.iter().map(|step| step.step_id.as_str());
        let strays = self.steps.keys().filter(|id| self.playbook.place(id).is_none());
        faults.extend(strays.map(|id| format!("there is no step `{id}`; {}", suggest(id, ids()))));
        faults
    }

    fn context_faults(&self) -> impl Iterator<Item = String> {
        let declared = &self.playbook.context.declared_context_builders;
        let missing = declared.iter().filter(|name| !self.contexts.contains_key(*name));
        let strays = self.contexts.keys().filter(|name| !declared.contains(name));
        let missing = missing
            .map(|name| format!("the context builder `{name}` needs `.context(\"{name}\", …)`"));
        missing.chain(
            strays.map(|name| format!("`{name}` is not among the `declared_context_builders`")),
        )
    }

    fn tool_faults(&self) -> impl Iterator<Item = String> {
        self.tools.values().filter_map(|Tool { class, name, access, action, .. }| match action {
            _ if !self.playbook.tool_classes(*access).contains(class) => Some(format!(
                "the tool `{name}` is a {access} tool, and `{class}` is no allowed class of those"
            )),
            Action::Command(command) => {
                command.fault().map(|fault| format!("the tool `{name}` {fault}"))
            }
            Action::Function(_) => None,
        })
    }

    /// The name of a YAML file that is no longer what was loaded.
    pub(crate) fn changed_file(&self) -> Option<String> {
        let agent = (&self.agent.path, &self.agent.source.text);
        let mut files = self.file.iter().map(|file| (file, &self.playbook.yaml)).chain([agent]);
        let changed = files.find(|(file, loaded)| files::read(file).ok().as_ref() != Some(loaded));
        changed.map(|(file, _)| file.display().to_string()).or_else(|| {
            let is_there = || {
                self.agent
                    .registry()
                    .list()
                    .is_ok_and(|all| all.iter().any(|own| own.yaml == self.playbook.yaml))
            };
            (self.file.is_none() && !self.playbook.is_candidate && !is_there())
                .then(|| "the registry".into())
        })
    }
}

impl Book {
    /// What the YAML says.
    pub fn playbook(&self) -> &Playbook {
        &self.0.playbook
    }

    /// Builds the context and runs the read steps that wait for no write. That gives the before-state.
    ///
    /// `targets` are the identifiers of what is to be changed, as the approver will see them.
    pub async fn plan(
        &self,
        targets: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Plan, Error> {
        Plan::make(self.0.clone(), targets.into_iter().map(Into::into).collect(), None).await
    }

    /// Like [`Book::plan`], for the resources of a finding that meets the trigger conditions.
    pub async fn plan_for(&self, finding: &Finding) -> Result<Plan, Error> {
        if !self.playbook().is_for(finding) {
            let (id, Finding { category, severity, .. }) = (&self.playbook().playbook_id, finding);
            return Err(Error::Refused(format!(
                "{id} is not for a {severity} finding of `{category}`"
            )));
        }
        Plan::make(self.0.clone(), finding.resources.clone(), Some(finding.clone())).await
    }

    /// Registers a candidate, so that [`Agent::playbook`] has it from now on.
    pub fn save(&self) -> Result<(), Error> {
        if !self.playbook().is_candidate {
            return Err(Error::Refused(
                "only a candidate is saved; `Agent::register` takes the others".into(),
            ));
        }
        self.0.agent.registry().save(&self.0.agent, self.playbook())
    }
}

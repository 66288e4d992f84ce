//! Gives a playbook its code, and holds that code against the YAML.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use runbook_core::files;
use runbook_core::spelling::suggest;
use serde::Serialize;

use crate::playbook::{Access, Status};
use crate::run::{Definition, Handlers, StepCode, boxed, code_of};
use crate::tool::Action;
use crate::verify::Runbook;
use crate::{Agent, Book, Error, Handler, Playbook, Read, Result, Tool, Write};

/// Takes the code of a playbook's steps, its context builders and its tools.
#[must_use]
pub struct Builder {
    definition: Definition,
    handlers: Handlers,
    /// What `build` will refuse.
    faults: Vec<String>,
}

impl Agent {
    /// Starts to give code to one of its playbooks, or to a candidate that it has saved.
    pub fn playbook(&self, id: &str) -> Result<Builder, Error> {
        if let Some((file, playbook)) = self.owned.iter().find(|(_, known)| known.playbook_id == id)
        {
            return Ok(Builder::new(self.clone(), playbook.clone(), Some(file.clone())));
        }
        let saved = self.saved()?;
        match saved.iter().find(|known| known.playbook_id == id) {
            Some(playbook) => Ok(Builder::new(self.clone(), playbook.clone(), None)),
            None => {
                let help = suggest(
                    id,
                    self.playbooks().chain(&saved).map(|known| known.playbook_id.as_str()),
                );
                Err(Error::Refused(format!("{} has no playbook `{id}`; {help}", self.source.path)))
            }
        }
    }

    /// Like [`Agent::playbook`], for the text of a generated `playbook.yaml`. The approver is shown all of
    /// it. It is registered only by [`Book::save`].
    pub fn candidate(&self, yaml: &str) -> Result<Builder, Error> {
        if !self.settings.can_generate_candidate {
            return Err(Error::Refused(format!(
                "{} does not have `can_generate_candidate: true`",
                self.source.path
            )));
        }
        if yaml.len() as u64 > files::MAX_TEXT_BYTES {
            return Err(Error::Refused(format!(
                "the candidate is larger than {} MiB",
                files::MAX_TEXT_BYTES >> 20
            )));
        }
        let playbook = self.parse("the candidate", yaml)?;
        let id = &playbook.playbook_id;
        // Its read steps run before anyone has seen it.
        if !playbook.tools.is_empty() {
            return Err(Error::Refused(
                "a candidate cannot declare `tools`; it calls those of your program".into(),
            ));
        }
        if self.playbooks().any(|known| known.playbook_id == *id)
            || self.registry().list()?.iter().any(|known| known.playbook_id == *id)
        {
            return Err(Error::Refused(format!(
                "a candidate cannot take the id of the playbook `{id}`"
            )));
        }
        Ok(Builder::new(self.clone(), Playbook { is_candidate: true, ..playbook }, None))
    }
}

impl Builder {
    fn new(agent: Agent, playbook: Playbook, file: Option<PathBuf>) -> Self {
        let definition =
            Definition { agent, playbook, file, tools: BTreeMap::new(), runbooks: BTreeMap::new() };
        let mut builder = Self { definition, handlers: Handlers::default(), faults: Vec::new() };
        for declared in builder.playbook().tools.clone() {
            let tool = Tool::read_command(&declared.class, &declared.name, declared.command);
            builder = builder.tool(Tool {
                access: declared.access,
                gives_secret: declared.gives_secret,
                ..tool
            });
        }
        for (index, step) in builder.playbook().steps.clone().iter().enumerate() {
            if let Some(code) = code_of(index, step) {
                builder = builder.step(&step.step_id, code);
            }
        }
        builder
    }

    /// What the YAML says, as for choosing the code of a candidate's steps.
    pub fn playbook(&self) -> &Playbook {
        &self.definition.playbook
    }

    /// The code of a read step. What it returns is the step's output.
    ///
    /// A step that waits for no write is run again to see that nothing has changed since the approval.
    /// So its output must not hold the time, or anything else that differs by itself.
    pub fn read<T: Serialize, F>(self, step_id: &str, handler: F) -> Self
    where
        F: AsyncFnOnce(&Read) -> Result<T> + for<'a> Handler<'a, Read, T>,
    {
        self.step(step_id, StepCode::Read(boxed(handler)))
    }

    /// The code of a write step or of a rollback.
    pub fn write<T: Serialize, F>(self, step_id: &str, handler: F) -> Self
    where
        F: AsyncFnOnce(&Write) -> Result<T> + for<'a> Handler<'a, Write, T>,
    {
        self.step(step_id, StepCode::Write(boxed(handler)))
    }

    /// One of the `declared_context_builders`. They run first, and are part of the before-state.
    pub fn context<T: Serialize, F>(mut self, name: &str, builder: F) -> Self
    where
        F: AsyncFnOnce(&Read) -> Result<T> + for<'a> Handler<'a, Read, T>,
    {
        if self.handlers.contexts.insert(name.to_owned(), boxed(builder)).is_some() {
            self.faults.push(format!("the context builder `{name}` was given twice"));
        }
        self
    }

    /// A tool of one of the allowed classes.
    pub fn tool(mut self, tool: Tool) -> Self {
        if let Some(old) = self.definition.tools.insert(tool.name.clone(), tool) {
            self.faults.push(format!("two tools are named `{}`", old.name));
        }
        self
    }

    fn step(mut self, step_id: &str, code: StepCode) -> Self {
        if self.handlers.steps.insert(step_id.to_owned(), code).is_some() {
            self.faults.push(format!("the step `{step_id}` was given code twice"));
        }
        self
    }

    /// Refuses a deprecated playbook, and code that does not match the YAML, naming every mismatch.
    pub fn build(mut self) -> Result<Book, Error> {
        let id = self.playbook().playbook_id.clone();
        if self.playbook().status == Status::Deprecated {
            return Err(Error::Refused(format!("{id} is deprecated, and does not run")));
        }
        self.load_runbooks();
        self.check_steps();
        self.check_contexts();
        self.check_tools();
        if !self.faults.is_empty() {
            let faults = self.faults.join("\n- ");
            return Err(Error::Refused(format!("the code does not match {id}:\n- {faults}")));
        }
        Ok(Book { definition: Arc::new(self.definition), handlers: Arc::new(self.handlers) })
    }

    fn load_runbooks(&mut self) {
        let Definition { agent, playbook, runbooks, .. } = &mut self.definition;
        for (index, step) in
            playbook.steps.iter().enumerate().filter(|(_, step)| step.verify.is_some())
        {
            match Runbook::of(step, &agent.folder) {
                Ok(runbook) => _ = runbooks.insert(index, Arc::new(runbook)),
                Err(why) => self.faults.push(why),
            }
        }
    }

    fn check_steps(&mut self) {
        let Definition { playbook, tools, .. } = &self.definition;
        for step in &playbook.steps {
            let (id, access, class) = (&step.step_id, step.access, &step.tool_class);
            match (self.handlers.steps.get(id), access) {
                (Some(StepCode::Read(_)), Access::Read)
                | (Some(StepCode::Write(_)), Access::Write) => {}
                _ => self.faults.push(format!(
                    "the step `{id}` needs `.{access}(\"{id}\", …)`, or a `tool` in the YAML"
                )),
            }
            if step.verify.is_none() && !tools.values().any(|tool| tool.class == *class) {
                self.faults.push(format!("the step `{id}` needs a tool of the class `{class}`"));
            }
        }
        for id in self.handlers.steps.keys().filter(|id| playbook.step_index(id).is_none()) {
            let help = suggest(id, playbook.steps.iter().map(|step| step.step_id.as_str()));
            self.faults.push(format!("there is no step `{id}`; {help}"));
        }
    }

    fn check_contexts(&mut self) {
        let declared = &self.definition.playbook.context.declared_context_builders;
        let given = &self.handlers.contexts;
        for name in declared.iter().filter(|name| !given.contains_key(*name)) {
            self.faults
                .push(format!("the context builder `{name}` needs `.context(\"{name}\", …)`"));
        }
        for name in given.keys().filter(|name| !declared.contains(name)) {
            self.faults.push(format!("`{name}` is not among the `declared_context_builders`"));
        }
    }

    fn check_tools(&mut self) {
        for Tool { class, name, access, action, .. } in self.definition.tools.values() {
            if !self.definition.playbook.tool_classes(*access).contains(class) {
                self.faults.push(format!(
                    "the tool `{name}` is a {access} tool, but the playbook's `tool_access` does \
                     not allow the class `{class}` for {access} tools"
                ));
            } else if let Action::Command(command) = action
                && let Some(fault) = command.fault()
            {
                self.faults.push(format!("the tool `{name}` {fault}"));
            }
        }
    }
}

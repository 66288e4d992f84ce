//! What the code of a step gets, and the one way to a tool.

use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock};

use runbook_core::diagnostic::with_causes;
use runbook_core::json::Json;
use runbook_core::lock;
use runbook_core::spelling::suggest;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::masking::masked;
use super::state::{Results, Run, StepResult};
use crate::command::{Filled, Finished, is_effect_unknown};
use crate::evidence::{Ending, Phase};
use crate::journal::Event;
use crate::playbook::{Access, Step};
use crate::tool::Action;
use crate::{Command, Error, Result, Tool};

/// What a read step or a context builder gets. It reaches only the tools that read.
pub struct Read {
    pub(super) run: Arc<Run>,
    pub(super) phase: Phase,
    pub(super) name: String,
    /// `None` for a context builder.
    pub(super) index: Option<usize>,
    /// The results that it may read.
    pub(super) seen: Results,
    /// A call that was not allowed fails the step, even if its code carries on.
    pub(super) refusal: OnceLock<String>,
    /// Each call that has succeeded, with its output and its standard error.
    pub(super) outputs: Mutex<Vec<(usize, StepResult, String)>>,
}

/// What a write step gets: all of [`Read`], and the write tools of its class.
pub struct Write(pub(super) Read);

impl Read {
    /// The identifiers that the run is about.
    pub fn targets(&self) -> &[String] {
        &self.run.targets
    }

    /// The output of a step that it depends on, or after the approval of any in the before-state.
    /// It is an error if that step failed or was skipped.
    pub fn output<T: DeserializeOwned>(&self, step_id: &str) -> Result<T, Error> {
        let result = self
            .run
            .definition
            .playbook
            .step_index(step_id)
            .and_then(|index| self.seen.steps.get(&index));
        output_of(
            step_id,
            result.ok_or("is not a step that this one depends on; add it to `depends_on`"),
        )
    }

    /// What a context builder gave.
    pub fn context<T: DeserializeOwned>(&self, name: &str) -> Result<T, Error> {
        output_of(name, self.seen.contexts.get(name).ok_or("is not a context that has been built"))
    }

    /// Calls a read tool. A read step has those of its class, and other code has all.
    pub async fn read<T: DeserializeOwned>(
        &self,
        tool: &str,
        arguments: impl Serialize,
    ) -> Result<T, Error> {
        self.call(Access::Read, tool, arguments).await
    }

    /// Masks `secret` in all that the run shows or records from now on, and in what the tools of this
    /// step have returned.
    pub fn secret(&self, secret: &str) {
        self.run.secrets.add(secret);
    }

    fn step(&self) -> Option<&Step> {
        self.index.map(|index| &self.run.definition.playbook.steps[index])
    }

    fn permit(&self, access: Access, name: &str) -> Result<&Tool, String> {
        let (playbook, tools) = (&self.run.definition.playbook, &self.run.definition.tools);
        if playbook.prohibits(name) {
            return Err(format!("`{name}` is a prohibited action"));
        }
        let tool = tools.get(name).ok_or_else(|| {
            format!(
                "there is no tool `{name}`; {}",
                suggest(name, tools.keys().map(String::as_str))
            )
        })?;
        if tool.access != access {
            return Err(format!("`{name}` is a {} tool, not a {access} tool", tool.access));
        }
        if playbook.prohibits(&tool.class) {
            return Err(format!("`{}` is a prohibited action", tool.class));
        }
        if let Some(step) = self.step()
            && step.access == access
            && step.tool_class != tool.class
        {
            return Err(format!(
                "`{name}` is of the class `{}`, and this step has `{}`",
                tool.class, step.tool_class
            ));
        }
        match self.refusal.get() {
            Some(earlier) => Err(earlier.clone()),
            None => Ok(tool),
        }
    }

    fn refuse(&self, tool: &str, why: String) -> Error {
        let why = self.run.secrets.mask(&why);
        let noted = self.run.journal.write(Event::Refused {
            step: self.name.clone(),
            tool: tool.to_owned(),
            why: why.clone(),
        });
        self.refusal.get_or_init(|| why.clone());
        noted.map_or_else(Error::Io, |()| Error::Tool(why))
    }

    /// Gives its result, and its standard error.
    async fn run_program(&self, command: &Command, filled: &Filled) -> Result<(Json, String)> {
        let Finished { mut stdout, stderr } = filled.run(&self.run.secrets).await?;
        if !command.is_exact && stdout.ends_with('\n') {
            stdout.pop();
        } else if !command.is_exact {
            *lock(&self.run.unterminated).entry(self.name.clone()).or_default() += 1;
        }
        Ok((stdout.as_str().into(), stderr))
    }

    /// Journals that the call has ended. Its output waits for the end of the step.
    fn note_return(
        &self,
        call: usize,
        tool: &Tool,
        result: Result<(Json, String)>,
    ) -> Result<StepResult, Error> {
        let (result, ending) = match result {
            Ok((output, stderr)) => {
                if tool.gives_secret {
                    self.run.secrets.add_json(output.node());
                }
                let result = StepResult::Succeeded(output.into());
                lock(&self.outputs).push((call, result.clone(), stderr));
                let ending = Ending { output: None, masked: false, ..self.run.ending(&result) };
                (result, ending)
            }
            Err(error) => {
                let why = with_causes(&*error);
                let effect_unknown = tool.access == Access::Write && is_effect_unknown(&why);
                let result = StepResult::Failed(why);
                let ending = Ending { effect_unknown, ..self.run.ending(&result) };
                (result, ending)
            }
        };
        self.run.journal.write(Event::Returned { call, ending })?;
        Ok(result)
    }

    pub(super) fn call<T: DeserializeOwned>(
        &self,
        access: Access,
        name: &str,
        arguments: impl Serialize,
    ) -> impl Future<Output = Result<T, Error>> {
        let arguments = Json::of(arguments);
        async move {
            let tool = self.permit(access, name).map_err(|why| self.refuse(name, why))?;
            let arguments = arguments.map_err(|why| {
                self.refuse(name, format!("the arguments of `{name}` are not JSON: {why}"))
            })?;
            let shown = self.run.shown(&arguments);
            let filled = match &tool.action {
                Action::Command(command) => Some(
                    command
                        .fill(&arguments)
                        .map_err(|why| self.refuse(name, format!("`{name}`: {why}")))?,
                ),
                Action::Function(_) => None,
            };
            let (command, stdin) =
                filled.as_ref().map(|it| masked(it, &self.run.secrets)).unwrap_or_default();
            // If this is not on disk, the call is not made.
            let call = self.run.journal.begin_call(|call| Event::Call {
                call,
                phase: self.phase,
                step: self.name.clone(),
                tool: name.to_owned(),
                access,
                arguments: shown,
                command,
                stdin,
            })?;
            let result = match (&tool.action, filled) {
                (Action::Function(function), _) => {
                    function(arguments).await.map(|output| (output, String::new()))
                }
                (Action::Command(command), Some(filled)) => {
                    self.run_program(command, &filled).await
                }
                (Action::Command(_), None) => Err("it has no program".into()),
            };
            let result = self.note_return(call, tool, result)?;
            match result {
                StepResult::Succeeded(output) => {
                    output.to().map_err(|why| format!("`{name}` gives another result: {why}"))
                }
                StepResult::Failed(why) | StepResult::Skipped(why) => {
                    Err(format!("`{name}`: {why}"))
                }
            }
            .map_err(|why| Error::Tool(self.run.secrets.mask(&why)))
        }
    }
}

/// Only now are all the secrets known that the step declares, however it has ended.
impl Drop for Read {
    fn drop(&mut self) {
        for (call, result, stderr) in lock(&self.outputs).drain(..) {
            let stderr = self.run.secrets.find_and_mask(&stderr);
            // A journal that has failed once fails again when the step's end is written.
            let _ = self.run.journal.write(Event::Output {
                call,
                ending: self.run.ending(&result),
                stderr,
            });
        }
    }
}

fn output_of<T: DeserializeOwned>(
    name: &str,
    result: Result<&StepResult, &str>,
) -> Result<T, Error> {
    let output = result.map_err(String::from).and_then(|result| match result {
        StepResult::Succeeded(output) => {
            output.to().map_err(|why| format!("gave another output: {why}"))
        }
        StepResult::Failed(_) | StepResult::Skipped(_) => {
            Err("has no output, since it did not succeed".into())
        }
    });
    output.map_err(|why| Error::Tool(format!("`{name}` {why}")))
}

impl Write {
    /// Calls a write tool of the step's class. The call is in the journal before it is made.
    pub async fn write<T: DeserializeOwned>(
        &self,
        tool: &str,
        arguments: impl Serialize,
    ) -> Result<T, Error> {
        self.0.call(Access::Write, tool, arguments).await
    }
}

impl Deref for Write {
    type Target = Read;

    fn deref(&self) -> &Read {
        &self.0
    }
}

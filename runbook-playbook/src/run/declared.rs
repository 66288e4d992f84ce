//! The steps that the YAML states in full: a tool with its arguments, or a runbook.

use std::collections::BTreeMap;
use std::sync::Arc;

use runbook_core::json::Json;
use serde::{Deserialize, Serialize};

use super::masking::masked;
use super::state::{Results, Run, StepResult};
use super::{Read, StepCode, Write};
use crate::Result;
use crate::command::{Piece, pieces};
use crate::evidence::{Phase, Verification, command_text};
use crate::journal::Event;
use crate::playbook::{Access, Step, TARGET};
use crate::tool::Action;

/// The output of a step that runs for each target is a list of these. As a key, a target named
/// `secrets` would have its output masked.
#[derive(Serialize, Deserialize)]
struct TargetOutput {
    target: String,
    output: String,
}

/// One call that a step makes.
struct PlannedCall<'r> {
    target: Option<&'r str>,
    arguments: BTreeMap<&'r str, String>,
}

/// `None` for a step that needs the user's code.
pub(crate) fn code_of(index: usize, step: &Step) -> Option<StepCode> {
    if step.verify.is_some() {
        return Some(StepCode::Read(Arc::new(move |step| Box::pin(verify(step, index)))));
    }
    step.tool.as_ref()?;
    Some(match step.access {
        Access::Read => StepCode::Read(Arc::new(move |step| Box::pin(call_tool(step, index)))),
        Access::Write => {
            StepCode::Write(Arc::new(move |step: &Write| Box::pin(call_tool(step, index))))
        }
    })
}

async fn verify(step: &Read, index: usize) -> Result<Json> {
    let Verification { runbook, failure, cells, .. } = step.run.verify(index, step.phase).await?;
    match failure {
        Some(why) => Err(format!("the runbook {runbook} did not pass: {why}").into()),
        None => Ok(format!("{runbook} passed, with {} cells", cells.len()).as_str().into()),
    }
}

async fn call_tool(context: &Read, index: usize) -> Result<Json> {
    let step = &context.run.definition.playbook.steps[index];
    let tool = step.tool.as_deref().unwrap_or_default();
    let mut outputs = Vec::new();
    for PlannedCall { target, arguments } in context.run.calls_of(index, &context.seen)? {
        if step.makes_a_change() && context.run.is_interrupted() {
            return Err("it was interrupted".into());
        }
        let output: String = context.call(step.access, tool, arguments).await?;
        let Some(target) = target else { return Ok(output.as_str().into()) };
        outputs.push(TargetOutput { target: target.to_owned(), output });
    }
    Ok(Json::of(outputs)?)
}

impl Run {
    /// Runs the step's runbook, and journals its cells.
    pub(super) async fn verify(&self, index: usize, phase: Phase) -> std::io::Result<Verification> {
        let (step, runbook) =
            (&self.definition.playbook.steps[index], self.definition.runbooks[&index].clone());
        let (mut cells, failure) = tokio::task::spawn_blocking(move || runbook.run()).await?;
        for cell in &mut cells {
            cell.seen = self.secrets.mask(&cell.seen);
        }
        let verification = Verification {
            phase,
            step: step.step_id.clone(),
            runbook: step.verify.clone().unwrap_or_default(),
            failure: failure.map(|why| self.secrets.mask(&why)),
            cells,
        };
        self.journal.write(Event::Verified(verification.clone()))?;
        Ok(verification)
    }

    /// Each command that the step will run, as the approver sees it. None if its code is the user's.
    pub(super) fn commands_of(
        &self,
        index: usize,
        before: &Results,
    ) -> Result<Vec<String>, String> {
        let step = &self.definition.playbook.steps[index];
        let Some(Action::Command(command)) = self.tool_of(step) else { return Ok(Vec::new()) };
        let refuse = |why: String| format!("`{}` could not run: {why}", step.step_id);
        let mut commands = Vec::new();
        for call in self.calls_of(index, before).map_err(refuse)? {
            let arguments = Json::of(call.arguments).map_err(|why| refuse(why.message))?;
            super::masking::find_in_json(&arguments, &self.secrets);
            let (words, input) = masked(&command.fill(&arguments).map_err(refuse)?, &self.secrets);
            commands.push(command_text(&words, &input));
        }
        Ok(commands)
    }

    fn tool_of(&self, step: &Step) -> Option<&Action> {
        Some(&self.definition.tools.get(step.tool.as_ref()?)?.action)
    }

    fn calls_of(&self, index: usize, results: &Results) -> Result<Vec<PlannedCall<'_>>, String> {
        let playbook = &self.definition.playbook;
        let step = &playbook.steps[index];
        let input_name = match self.tool_of(step) {
            Some(Action::Command(command)) => command.input_name.as_ref(),
            _ => None,
        };
        let mut calls = vec![PlannedCall { target: None, arguments: BTreeMap::new() }];
        if playbook.is_for_each_target(index) {
            if self.targets.is_empty() {
                return Err("it needs a target".into());
            }
            let targets = self.targets.iter().map(|target| Some(target.as_str()));
            calls =
                targets.map(|target| PlannedCall { target, arguments: BTreeMap::new() }).collect();
        }
        for (name, template) in &step.arguments {
            for piece in pieces(template) {
                let values = match piece {
                    Piece::Text(text) => vec![text.to_owned()],
                    Piece::Name(TARGET) => self.targets.clone(),
                    Piece::Name(step_id) => {
                        self.outputs_of(step_id, results, input_name == Some(name))?
                    }
                };
                // One value serves every call.
                for (call, value) in calls.iter_mut().zip(values.iter().cycle()) {
                    call.arguments.entry(name).or_default().push_str(value);
                }
            }
        }
        Ok(calls)
    }

    /// A step's one output, or that for each target. Unless `is_exact`, less the last line break.
    fn outputs_of(
        &self,
        step_id: &str,
        results: &Results,
        is_exact: bool,
    ) -> Result<Vec<String>, String> {
        let index = self.definition.playbook.step_index(step_id);
        let json = match index.and_then(|index| results.steps.get(&index)) {
            Some(StepResult::Succeeded(json)) => json,
            Some(StepResult::Failed(why) | StepResult::Skipped(why)) => {
                return Err(format!("`{step_id}` has no output: {why}"));
            }
            None => return Err(format!("`{step_id}` has no output")),
        };
        let mut outputs = match json.to::<Vec<TargetOutput>>() {
            Ok(all) => all.into_iter().map(|each| each.output).collect(),
            Err(_) => vec![json.text().into_owned()],
        };
        for output in outputs.iter_mut().filter(|output| !is_exact && output.ends_with('\n')) {
            output.pop();
        }
        Ok(outputs)
    }
}

//! `--waive`: the steps whose result is ignored.

use std::collections::BTreeMap;
use std::str::FromStr;

use runbook_core::spelling::suggest;
use runbook_core::text::on_one_line;
use runbook_format::{Checked, Error, RunbookFile, RunbookId, StepId};
use runbook_runner::Module;

use crate::exit::Result;

/// One `--waive`: `shop.pay:S03,S04=the sandbox is down`.
#[derive(Clone)]
pub(super) struct Waiver {
    pub(super) written: String,
    /// It may be left out in a run of one runbook.
    runbook: Option<RunbookId>,
    steps: Vec<StepId>,
    reason: String,
}

impl FromStr for Waiver {
    type Err = &'static str;

    fn from_str(written: &str) -> std::result::Result<Self, Self::Err> {
        let (place, reason) = written.split_once('=').unwrap_or((written, ""));
        let (runbook, listed) = match place.split_once(':') {
            // A test's name has two colons.
            Some((id, steps)) => (Some(RunbookId::new(id.trim())), steps.trim_start_matches(':')),
            None => (None, place),
        };
        let mut steps = Vec::new();
        for step in listed.split(',') {
            match StepId::strip(step.trim()) {
                Some((step, "")) => steps.push(step),
                _ => return Err("it must look like 'shop.pay:S03=the sandbox is down'"),
            }
        }
        if reason.trim().is_empty() {
            return Err("a waiver needs its reason, as in 'shop.pay:S03=the sandbox is down'");
        }
        Ok(Self { written: written.into(), runbook, steps, reason: on_one_line(reason.trim()) })
    }
}

impl Waiver {
    pub(super) fn is_for(&self, id: &RunbookId) -> bool {
        self.runbook.as_ref().is_none_or(|runbook| runbook == id)
    }
}

/// The waivers of a run, by runbook.
#[derive(Default)]
pub(super) struct Waivers<'w>(BTreeMap<RunbookId, Vec<&'w Waiver>>);

impl<'w> Waivers<'w> {
    /// Fails unless each is for one of the `chosen` runbooks.
    pub(super) fn new(waivers: &'w [Waiver], chosen: &[RunbookFile]) -> Result<Self> {
        let mut all = Self::default();
        for waiver in waivers {
            let id = match (&waiver.runbook, chosen) {
                (None, [only]) => &only.id,
                (None, _) => {
                    return Err(Error::new(format!(
                        "--waive: the run has {} runbooks, so say which is meant: --waive 'ID:{}'",
                        chosen.len(),
                        waiver.written
                    )));
                }
                (Some(id), _) if chosen.iter().any(|file| file.id == *id) => id,
                (Some(id), _) => {
                    let help = suggest(id.as_str(), chosen.iter().map(|file| file.id.as_str()));
                    return Err(Error::new(format!("--waive: the run has no `{id}`; {help}")));
                }
            };
            all.0.entry(id.clone()).or_default().push(waiver);
        }
        Ok(all)
    }

    /// A module with the waivers of this runbook. Fails on a step that the runbook lacks.
    pub(super) fn module_for(&self, checked: &Checked) -> Result<Module> {
        let (runbook, mut module) = (&checked.runbook, Module::default());
        for waiver in self.0.get(&runbook.id).into_iter().flatten() {
            for step in &waiver.steps {
                // The steps of an invalid runbook are not known, and it fails in any case.
                if checked.problems.is_empty() && runbook.step_index(step).is_none() {
                    let ids = runbook.steps.iter().map(|step| step.id.value.as_str());
                    let (id, help) = (&runbook.id, suggest(step.as_str(), ids));
                    return Err(Error::new(format!("--waive: {id} has no step {step}; {help}")));
                }
                module.waive(step.clone(), &waiver.reason);
            }
        }
        Ok(module)
    }
}

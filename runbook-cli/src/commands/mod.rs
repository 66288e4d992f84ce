//! One module for each command, with its arguments.

pub(crate) mod accept;
pub(crate) mod check;
pub(crate) mod coverage;
pub(crate) mod diff;
pub(crate) mod edit;
pub(crate) mod import;
pub(crate) mod init;
pub(crate) mod junit;
pub(crate) mod list;
pub(crate) mod mutate;
pub(crate) mod new;
pub(crate) mod passes;
pub(crate) mod phrases;
pub(crate) mod pipeline;
pub(crate) mod playbook;
pub(crate) mod probe;
pub(crate) mod record;
pub(crate) mod report;
pub(crate) mod run;
pub(crate) mod scaffold;
pub(crate) mod status;

use runbook_core::diagnostic::Diagnostic;
use runbook_format::script::{Code, Script};
use runbook_format::{Cell, Checked, Project, Runbook};
use serde_json::{Value, json};

use crate::exit::Result;
use crate::output;

/// The one runbook that an id or a path names. `None` if it is invalid, which is then reported.
fn valid_runbook(project: &Project, id: &str) -> Result<Option<Runbook>> {
    match project.read(&project.one(id)?).valid() {
        Ok(runbook) => Ok(Some(runbook)),
        Err(problems) => {
            output::error(problems);
            Ok(None)
        }
    }
}

/// A cell as JSON, with `more` keys.
fn cell_json(cell: &Cell, more: Value) -> Value {
    let mut all = json!({ "step": cell.step, "role": cell.pass.role, "case": cell.pass.case, "viewport": cell.pass.viewport });
    if let (Some(all), Value::Object(more)) = (all.as_object_mut(), more) {
        all.extend(more);
    }
    all
}

fn text_or_empty(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

fn status_of(checked: &Checked) -> &'static str {
    if checked.problems.is_empty() { checked.runbook.front.status.as_str() } else { "invalid" }
}

/// The parts of the runbook that cannot be checked without functions or rewording.
fn blockers_of(runbook: &Runbook) -> Vec<Diagnostic> {
    let script = Script::new(runbook, &Code::default());
    script.faults(|_| false).into_iter().map(|fault| fault.diagnostic.clone()).collect()
}

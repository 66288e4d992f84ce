use runbook_format::Plan;
use serde_json::json;

use super::{cell_json, valid_runbook};
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output::{self, BOLD};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The runbook's id or path
    id: String,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let project = global.project()?;
    let Some(runbook) = valid_runbook(&project, &arguments.id)? else { return Ok(Exit::Findings) };
    let plan = Plan::new(&project, &runbook);
    if global.json {
        let cells = plan.cells().map(|(pass, cell)| {
            let more = json!({
                "dataCase": pass.data_case,
                "outcome": cell.outcome,
                "notApplicable": cell.closed_by.is_some() && !pass.no_account,
                "noAccount": pass.no_account,
                "test": pass.has_test(cell).then(|| pass.key.test_name(&runbook.steps[cell.step])),
            });
            cell_json(&pass.cell_key(&runbook, cell.step), more)
        });
        output::json(&json!({ "id": runbook.id, "cells": cells.collect::<Vec<_>>() }));
        return Ok(Exit::Success);
    }
    for pass in &plan.passes {
        let once = pass.data_case.as_ref().filter(|_| pass.data_case != pass.key.case);
        say!(
            "{BOLD}{}{}{BOLD:#}{}",
            runbook.id,
            pass.key.suffix(),
            once.map(|case| format!(" (once, with the data of {case})")).unwrap_or_default()
        );
        for cell in pass.cells() {
            let step = &runbook.steps[cell.step];
            let gets = pass
                .gate(&runbook, cell, false, |_| None)
                .map_or(cell.outcome.as_str(), |gate| gate.state().as_str());
            say!("  {gets:<15} {} {}", step.id.value, step.title);
        }
    }
    Ok(Exit::Success)
}

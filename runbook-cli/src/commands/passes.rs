//! `passes`: the cells of a runbook, with their test names.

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
        let once = match &pass.data_case {
            Some(case) if pass.data_case != pass.key.case => {
                format!(" (once, with the data of {case})")
            }
            _ => String::new(),
        };
        say!("{BOLD}{}{}{BOLD:#}{once}", runbook.id, pass.key.suffix());
        for cell in pass.cells() {
            let step = &runbook.steps[cell.step];
            let outcome = match pass.gate(&runbook, cell, false, |_| None) {
                Some(gate) => gate.state().as_str(),
                None => cell.outcome.as_str(),
            };
            say!("  {outcome:<15} {} {}", step.id.value, step.title);
        }
    }
    Ok(Exit::Success)
}

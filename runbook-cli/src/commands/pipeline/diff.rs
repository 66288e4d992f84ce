//! `pipeline diff`: what differs between two runs, case by case.

use std::collections::BTreeSet;

use runbook_core::diagnostic::printable;
use serde::Serialize;
use serde_json::json;

use super::stored::{CaseRun, PipelineRun, money};
use crate::exit::Exit;
use crate::global::Global;
use crate::output::{self, count};

/// What is compared of a case.
#[derive(PartialEq, Serialize)]
struct Summary<'r> {
    state: &'r str,
    output: Option<&'r str>,
    /// Of an output that was cut.
    digest: Option<&'r str>,
    cost: f64,
}

impl<'r> Summary<'r> {
    fn of(case: &'r CaseRun) -> Self {
        let call = case.trajectory.as_ref();
        Self {
            state: case.state,
            output: call.and_then(|call| call.output.as_deref()),
            digest: call.and_then(|call| call.output_digest.as_deref()),
            cost: case.cost,
        }
    }
}

/// Like `diff`, it exits with 1 if they differ.
pub(super) fn run(global: &Global, old: &PipelineRun, new: &PipelineRun) -> Exit {
    let sides = [old.by_name(), new.by_name()];
    let names: BTreeSet<&str> = sides.iter().flat_map(|side| side.keys().copied()).collect();
    let mut changes = Vec::new();
    for name in &names {
        let [old, new] = sides.each_ref().map(|side| side.get(name).map(|case| Summary::of(case)));
        if old != new {
            changes.push((name, old, new));
        }
    }
    let [old_cost, new_cost] = [old, new].map(|run| run.total(|case| case.cost));
    if global.json {
        let cases =
            changes.iter().map(|(name, old, new)| json!({ "name": name, "old": old, "new": new }));
        output::json(
            &json!({ "changed": Vec::from_iter(cases), "cost": { "old": old_cost, "new": new_cost } }),
        );
    } else {
        for (name, old, new) in &changes {
            say!("{}", printable(&format!("{name}{}", describe(old.as_ref(), new.as_ref()))));
        }
        let (changed, all) = (changes.len(), count(names.len(), "case"));
        say!("{changed} of {all} changed; cost {} → {}", money(old_cost), money(new_cost));
    }
    Exit::from_success(changes.is_empty())
}

fn describe(old: Option<&Summary<'_>>, new: Option<&Summary<'_>>) -> String {
    let (Some(old), Some(new)) = (old, new) else {
        return format!("\n  only in the {} run", if old.is_some() { "old" } else { "new" });
    };
    let mut text = String::new();
    if old.state != new.state {
        text += &format!("\n  {} → {}", old.state, new.state);
    }
    if old.output != new.output {
        let [old, new] = [old, new].map(|side| side.output.unwrap_or("no output"));
        text += &format!("\n  - {old}\n  + {new}");
    } else if old.digest != new.digest {
        text += "\n  the output differs after its first 2,000 bytes";
    }
    if old.cost != new.cost {
        text += &format!("\n  cost {} → {}", money(old.cost), money(new.cost));
    }
    text
}

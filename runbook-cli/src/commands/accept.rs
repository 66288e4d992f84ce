//! `accept`: makes the steps that failed in the newest run state what was seen.

use std::io::{IsTerminal, Write};

use runbook_core::diagnostic::printable;
use runbook_format::edit::{Change, outdating};
use runbook_format::script::{Code, Script};
use runbook_format::{Error, Project, Runbook};
use runbook_runner::results::{RunbookResult, Subject};
use serde_json::json;

use crate::accept::{Proposal, Review, review};
use crate::exit::{Exit, Result};
use crate::global::Global;
use crate::output::{self, BOLD, RED, YELLOW, count};
use crate::{changes, runs};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Ids, globs such as 'billing.*', or paths [default: all of the newest run]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Make every change. Without this, a terminal asks about each, and elsewhere only the diff is shown
    #[arg(long)]
    write: bool,
}

/// What happens to the next change.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Show,
    Ask,
    Accept,
    Skip,
}

pub(crate) fn run(global: &Global, arguments: Arguments) -> Result {
    let project = global.project()?;
    let (mut reviews, all_are_current) = reviews(&project, &arguments.ids)?;
    let is_at_a_terminal = std::io::stdin().is_terminal() && std::io::stdout().is_terminal();
    let mut mode = match arguments.write {
        true => Mode::Accept,
        false if is_at_a_terminal && !global.json => Mode::Ask,
        false => Mode::Show,
    };
    let writes = mode != Mode::Show;
    let mut change = Change::default();
    for (runbook, review) in &mut reviews {
        let mut edits = Vec::new();
        for proposal in std::mem::take(&mut review.proposals) {
            if global.json || decide(runbook, &proposal, &mut mode)? {
                edits.extend(proposal.edits.iter().cloned());
                review.proposals.push(proposal);
            }
        }
        if !edits.is_empty() {
            edits.extend(outdating(runbook)?);
            change.edit_runbook(runbook, edits);
        }
    }
    if writes {
        write(&project, &change)?;
    }
    if global.json {
        print_json(&reviews, &change, writes);
    } else {
        print_summary(&reviews, writes);
    }
    Ok(Exit::from_success(
        all_are_current && reviews.iter().all(|(_, review)| review.refusals.is_empty()),
    ))
}

/// Also says whether the run is of today's text of each.
fn reviews(project: &Project, ids: &[String]) -> Result<(Vec<(Runbook, Review)>, bool)> {
    let results = RunbookResult::merge(runs::read(project, &[])?);
    if results.is_empty() {
        return Err(Error::new(
            "there is no run to accept; start one with `runbook run` or `cargo test`",
        ));
    }
    let (mut reviews, mut all_are_current, mut has_writers) = (Vec::new(), true, None);
    let files = project.select(ids)?;
    if !files.iter().any(|file| results.contains_key(&file.id)) {
        return Err(Error::new("the newest run has none of these runbooks; run them first"));
    }
    for file in files {
        let Some(result) = results.get(&file.id).filter(|it| it.subject == Subject::Runbook) else {
            continue;
        };
        if result.problems.is_none() && !result.cells.iter().any(|cell| cell.state.is_bad()) {
            continue;
        }
        match project.read(&file).valid() {
            Ok(runbook) if runbook.digest() == result.digest => {
                let has_writers = *has_writers.get_or_insert_with(|| any_runbook_writes(project));
                let review = review(project, &runbook, result, has_writers);
                reviews.push((runbook, review));
            }
            outcome => {
                let why = if outcome.is_ok() {
                    "has changed since it ran; run it again"
                } else {
                    "is invalid; see `runbook check`"
                };
                output::warning(format_args!("{} {why}", file.id));
                all_are_current = false;
            }
        }
    }
    Ok((reviews, all_are_current))
}

fn any_runbook_writes(project: &Project) -> bool {
    let signs_up = project
        .config
        .harness
        .sign_in
        .values()
        .any(|it| it.as_login().is_some_and(|login| login.sign_up.is_some()));
    signs_up
        || project.files().unwrap_or_default().iter().any(|file| {
            let Ok(runbook) = project.read(file).valid() else { return false };
            let script = Script::new(&runbook, &Code::default());
            // A function or a page may write anything.
            let mut steps =
                script.steps.iter().map(|step| step.as_api().and_then(|api| api.request.as_ref()));
            let given = script.steps.iter().flat_map(|step| step.given_requests());
            script.lacks_code()
                || steps.any(|request| request.is_none_or(|it| !it.method.is_safe()))
                || script
                    .preconditions
                    .iter()
                    .chain(given)
                    .any(|setup| !setup.request.method.is_safe())
        })
}

fn heading(runbook: &Runbook, step: usize) -> String {
    let step = &runbook.steps[step];
    printable(&format!("{}::{} {}", runbook.id, step.id.value, step.title))
}

/// Shows the change, and says whether to take it.
fn decide(runbook: &Runbook, proposal: &Proposal, mode: &mut Mode) -> Result<bool> {
    if *mode == Mode::Skip {
        return Ok(false);
    }
    say!("{BOLD}{}{BOLD:#}", heading(runbook, proposal.step));
    if *mode != Mode::Accept {
        let mut change = Change::default();
        change.edit_runbook(runbook, proposal.edits.clone());
        change.files.iter().for_each(changes::print_diff);
    }
    for caution in &proposal.cautions {
        say!("  {YELLOW}check this{YELLOW:#}: {}", printable(caution));
    }
    while *mode == Mode::Ask {
        let _ =
            write!(std::io::stdout(), "Accept this change? [y]es, [n]o, [a]ll the rest, [q]uit: ");
        let _ = std::io::stdout().flush();
        let mut answer = String::new();
        let has_ended = std::io::stdin().read_line(&mut answer)? == 0;
        say!("");
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            "a" | "all" => *mode = Mode::Accept,
            "q" | "quit" => *mode = Mode::Skip,
            _ if has_ended => *mode = Mode::Skip,
            _ => {}
        }
    }
    if *mode == Mode::Show {
        say!("");
    }
    Ok(*mode != Mode::Skip)
}

/// A review at a terminal takes a while, and someone may save a runbook meanwhile.
fn write(project: &Project, change: &Change) -> Result<()> {
    let _lock = project.lock()?;
    for file in &change.files {
        if runbook_core::files::read(&project.root.join(&file.path))? != file.before {
            return Err(Error::new(format!(
                "nothing was written: {} has changed meanwhile; run it again",
                file.path
            )));
        }
    }
    Ok(change.write(project)?)
}

fn print_summary(reviews: &[(Runbook, Review)], was_written: bool) {
    let (mut accepted, mut refused, mut unseen) = (0, 0, 0);
    for (runbook, review) in reviews {
        for (&step, why) in &review.refusals {
            let (path, line) =
                (&runbook.source.path, runbook.source.line(runbook.steps[step].id.span));
            say!(
                "\n{RED}not accepted{RED:#}: {} ({path}:{line})\n  {}",
                heading(runbook, step),
                printable(why)
            );
        }
        accepted += review.proposals.len();
        refused += review.refusals.len();
        unseen += review.unseen;
    }
    let steps = count(accepted, "step");
    let mut parts = vec![match (accepted, was_written) {
        (0, _) => "nothing to accept".to_owned(),
        (_, true) => format!("changed {steps}; run again to see them pass"),
        (_, false) => format!("{steps} to change; add --write, or run this at a terminal"),
    }];
    if refused > 0 {
        parts.push(format!("{} left for you", count(refused, "step")));
    }
    if unseen > 0 {
        parts.push(format!("{} blocked, and may need a change too", count(unseen, "cell")));
    }
    say!("\n{}", parts.join("\n"));
}

fn print_json(reviews: &[(Runbook, Review)], change: &Change, was_written: bool) {
    let (mut accepted, mut refused) = (Vec::new(), Vec::new());
    for (runbook, review) in reviews {
        let (id, step) = (&runbook.id, |index: usize| &runbook.steps[index].id.value);
        for proposal in &review.proposals {
            accepted.push(json!({ "runbook": id, "step": step(proposal.step), "cautions": proposal.cautions }));
        }
        for (&index, why) in &review.refusals {
            refused.push(json!({ "runbook": id, "step": step(index), "reason": why }));
        }
    }
    let files = changes::files_as_json(change);
    output::json(
        &json!({ "written": was_written, "files": files, "accepted": accepted, "refused": refused }),
    );
}

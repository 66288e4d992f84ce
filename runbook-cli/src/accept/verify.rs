//! Holds the stored replies against the edited text, so that no accepted change fails on them.

use runbook_format::edit::Change;
use runbook_format::script::{Code, Script};
use runbook_format::{Plan, Project, Runbook};

use super::evidence::{Evidence, all_checks, position};
use super::guard::BY_HAND;
use super::matching::differences;
use super::proposal::{Attempt, Proposal, Review};

pub(super) fn drop_what_would_not_pass(
    project: &Project,
    runbook: &Runbook,
    all: &[Evidence<'_>],
    review: &mut Review,
) {
    if review.proposals.is_empty() {
        return;
    }
    let known_faults = faults(&Script::new(runbook, &Code::default()));
    let verifier = Verifier { project, runbook, all, known_faults };
    let proposals = std::mem::take(&mut review.proposals);
    verifier.sort_out(proposals, review);
}

struct Verifier<'a> {
    project: &'a Project,
    runbook: &'a Runbook,
    all: &'a [Evidence<'a>],
    /// Without the runbook's functions, each of their claims is one.
    known_faults: Vec<String>,
}

fn faults(script: &Script) -> Vec<String> {
    script.faults(|_| false).iter().map(|fault| fault.diagnostic.message.clone()).collect()
}

impl Verifier<'_> {
    /// Each try reads the whole runbook, so it tries all at once, and then halves.
    fn sort_out(&self, mut proposals: Vec<Proposal>, review: &mut Review) {
        match self.check(&review.proposals, &proposals) {
            Ok(()) => review.proposals.extend(proposals),
            Err(why) if proposals.len() == 1 => {
                drop(review.refusals.insert(proposals[0].step, why))
            }
            Err(_) => {
                let second_half = proposals.split_off(proposals.len() / 2);
                self.sort_out(proposals, review);
                self.sort_out(second_half, review);
            }
        }
    }

    fn check(&self, taken: &[Proposal], new: &[Proposal]) -> Attempt<()> {
        let mut change = Change::default();
        change.edit_runbook(
            self.runbook,
            taken.iter().chain(new).flat_map(|it| it.edits.clone()).collect(),
        );
        let text =
            change.files.pop().map_or_else(|| self.runbook.source.text.clone(), |file| file.after);
        let checked = self.project.check(&self.project.file_for(&self.runbook.id), text);
        let invalid =
            |message: &String| format!("the change would break the runbook ({message}); {BY_HAND}");
        if let Some(problem) = checked.problems.first() {
            return Err(invalid(&problem.message));
        }
        let (plan, script) = (
            Plan::new(self.project, &checked.runbook),
            Script::new(&checked.runbook, &Code::default()),
        );
        if let Some(fault) = faults(&script).iter().find(|fault| !self.known_faults.contains(fault))
        {
            return Err(invalid(fault));
        }
        for seen in new.iter().flat_map(|proposal| &self.all[proposal.step].seen) {
            let pass = plan.passes.iter().find(|pass| pass.key == seen.pass.key);
            let cell = pass.and_then(|pass| pass.cell(seen.cell.step));
            let Some((api, cell)) = script.steps[seen.cell.step].as_api().zip(cell) else {
                continue;
            };
            let Some(&checks) = all_checks(api, cell).get(position(seen.observation)) else {
                continue;
            };
            let still_fails = |why: &str| {
                Err(format!("{}, the step would still fail ({why}); {BY_HAND}", seen.who()))
            };
            if !checks.status.is_some_and(|status| status.value.allows(seen.status())) {
                return still_fails(&format!("the status is {}", seen.status()));
            }
            let is_of_a_function = seen.checks.body.is_some() && seen.block().is_none();
            let Some(block) = checks.body.as_ref().filter(|_| !is_of_a_function) else { continue };
            let Some(sample) = seen.sample() else { return still_fails("the body is not JSON") };
            if let Some(difference) = differences(block, sample).first() {
                return still_fails(&difference.describe(str::to_owned));
            }
        }
        Ok(())
    }
}

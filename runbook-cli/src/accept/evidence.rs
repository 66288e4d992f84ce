//! What a run has shown of each step.

use std::collections::HashMap;

use runbook_core::diagnostic::Span;
use runbook_format::pattern::Pattern;
use runbook_format::phrases::api::Checks;
use runbook_format::request::Body;
use runbook_format::script::{ApiStep, Script};
use runbook_format::syntax::Step;
use runbook_format::{Outcome, Plan, PlannedCell, PlannedPass, Role, Runbook, State};
use runbook_runner::results::{CellResult, Observation, RunbookResult};

use crate::describe::{Describer, Sample, Trust};

/// The cells of one step.
pub(super) struct Evidence<'a> {
    pub(super) runbook: &'a Runbook,
    pub(super) index: usize,
    pub(super) step: &'a Step,
    /// `None` for a ui step.
    pub(super) api: Option<&'a ApiStep>,
    /// Those that failed on a reply.
    pub(super) seen: Vec<Seen<'a>>,
    /// Those that failed otherwise, each with why.
    pub(super) failed: Vec<(&'a PlannedPass, &'a str)>,
    /// How many were blocked.
    pub(super) unseen: usize,
    /// Those that a filter has left out of the run.
    pub(super) not_run: Vec<(&'a PlannedPass, PlannedCell)>,
    passed: Vec<PlannedCell>,
    plan: &'a Plan,
    script: &'a Script,
    has_writers: bool,
    /// The text of all the runbook's request bodies.
    sent: &'a str,
}

/// A cell that failed on a reply.
pub(super) struct Seen<'a> {
    pub(super) pass: &'a PlannedPass,
    pub(super) cell: PlannedCell,
    pub(super) observation: &'a Observation,
    /// What that reply was held against.
    pub(super) checks: &'a Checks,
    result: &'a CellResult,
}

/// The checks of a cell's own request, and then those of its read-backs.
pub(super) fn all_checks(api: &ApiStep, cell: PlannedCell) -> Vec<&Checks> {
    let expected = api.expected.of(cell);
    [&expected.checks].into_iter().chain(expected.read_backs().map(|it| &it.checks)).collect()
}

/// The index in [`all_checks`].
pub(super) fn position(observation: &Observation) -> usize {
    observation.read_back.map_or(0, |index| index + 1)
}

/// The bodies of all requests, as they are written.
pub(super) fn sent_by(script: &Script) -> String {
    let given = script.steps.iter().flat_map(|step| step.given_requests());
    let setup = script.preconditions.iter().chain(given).map(|setup| &setup.request);
    let own = script.steps.iter().filter_map(|step| step.as_api()?.request.as_ref());
    let mut sent = String::new();
    for body in setup.chain(own).filter_map(|request| request.body.as_ref()) {
        if let Body::Written(text) | Body::GraphQl { variables: Some(text), .. } = &body.value {
            sent += text;
            sent.push('\n');
        }
    }
    sent
}

/// Such as `as viewer in foreign`.
pub(super) fn who(pass: &PlannedPass) -> String {
    let suffix = pass.key.suffix();
    if suffix.is_empty() { "in this run".into() } else { suffix.trim_start().to_owned() }
}

impl<'a> Evidence<'a> {
    /// In file order.
    pub(super) fn of_each_step(
        runbook: &'a Runbook,
        plan: &'a Plan,
        script: &'a Script,
        result: &'a RunbookResult,
        has_writers: bool,
        sent: &'a str,
    ) -> Vec<Self> {
        let mut all = Vec::new();
        for (index, step) in runbook.steps.iter().enumerate() {
            let (api, seen, failed, passed) =
                (script.steps[index].as_api(), Vec::new(), Vec::new(), Vec::new());
            all.push(Self {
                runbook,
                index,
                step,
                api,
                seen,
                failed,
                unseen: 0,
                not_run: Vec::new(),
                passed,
                plan,
                script,
                has_writers,
                sent,
            });
        }
        let results = result.failed_ancestors.iter().chain(&result.cells);
        let results: HashMap<_, _> = results.map(|cell| (cell.cell(), cell)).collect();
        for (pass, cell) in plan.cells() {
            if let Some(result) = results.get(&pass.cell_key(runbook, cell.step)) {
                all[cell.step].add(pass, cell, result);
            } else if pass.has_test(cell) {
                all[cell.step].not_run.push((pass, cell));
            }
        }
        all
    }

    fn add(&mut self, pass: &'a PlannedPass, cell: PlannedCell, result: &'a CellResult) {
        let observation = result.observation.as_deref().filter(|_| result.state != State::Waived);
        // Of a table, only the first row that fails is kept.
        let api = self.api.filter(|api| api.rows.is_none());
        if let Some((observation, api)) = observation.zip(api)
            && let Some(checks) = all_checks(api, cell).get(position(observation))
        {
            self.seen.push(Seen { pass, cell, observation, checks, result });
        } else if result.state == State::Failed {
            self.failed.push((pass, result.seen.lines().next().unwrap_or_default()));
        } else if result.state == State::Passed {
            self.passed.push(cell);
        } else if result.state.is_bad() && pass.has_test(cell) {
            // Below a `?` that was refused, a cell is about to be not applicable.
            let is_open = |api: &ApiStep| api.expected.common().checks.open_status.is_some();
            self.unseen +=
                usize::from(result.state == State::Blocked || !self.parents().any(is_open));
        }
    }

    /// Whether some reply has passed the part of the text at `span`, as `part_of` finds it, or
    /// might have if it had run.
    pub(super) fn has_passed(&self, span: Span, part_of: fn(&Checks) -> Option<Span>) -> bool {
        let Some(api) = self.api else { return false };
        let not_run = self.not_run.iter().map(|(_, cell)| cell);
        let whole = self.passed.iter().chain(not_run).map(|&cell| (cell, usize::MAX));
        let in_part = self.seen.iter().map(|seen| (seen.cell, position(seen.observation)));
        whole.chain(in_part).any(|(cell, count)| {
            all_checks(api, cell)
                .into_iter()
                .take(count)
                .any(|checks| part_of(checks) == Some(span))
        })
    }

    /// How many passes of `role` run the step with no role line, whether or not they ran.
    pub(super) fn passes_of(&self, role: &Role) -> usize {
        let has_cell =
            |pass: &&PlannedPass| pass.cell(self.index).is_some_and(|cell| cell.line.is_none());
        self.plan
            .passes
            .iter()
            .filter(|pass| pass.key.role.as_ref() == Some(role))
            .filter(has_cell)
            .count()
    }

    /// The last write that `pass` sends up to this step, if the runbook expects that to be refused.
    pub(super) fn refused_write_in(&self, pass: &PlannedPass) -> Option<&'a Step> {
        let mut last = None;
        for cell in pass.in_run_order(self.runbook).filter(|&cell| pass.has_test(cell)) {
            if let Some(api) = self.script.steps[cell.step].as_api()
                && api.request.as_ref().is_some_and(|request| !request.method.is_safe())
            {
                let status = api.expected.of(cell).checks.status;
                let is_refused = cell.outcome == Outcome::Denied
                    || status.is_some_and(|it| it.value.all(|one| one.as_u16() >= 400));
                last = is_refused.then(|| &self.runbook.steps[cell.step]);
            }
            if cell.step == self.index {
                break;
            }
        }
        last
    }

    /// Whether a parent of the step sends a `DELETE`, so that an error is what it is there to see.
    pub(super) fn follows_a_delete(&self) -> bool {
        self.parents().any(|api| api.request.as_ref().is_some_and(|it| it.method == "DELETE"))
    }

    fn parents(&self) -> impl Iterator<Item = &'a ApiStep> + use<'a> {
        let script = self.script;
        self.runbook
            .tree
            .parents(self.index)
            .iter()
            .filter_map(|&parent| script.steps[parent].as_api())
    }

    /// For a block that is written anew.
    pub(super) fn describer(&self, replies: &[&Seen<'_>]) -> Describer<'a> {
        let is_shared = self.has_writers && replies.iter().any(|seen| seen.observation.is_shared);
        self.describer_with(if is_shared { Trust::Shared } else { Trust::Own })
    }

    pub(super) fn describer_with(&self, trust: Trust) -> Describer<'a> {
        let request = self.api.and_then(|api| api.request.as_ref());
        let path = request.map(|it| &it.target.value);
        let ends_in_a_name = path.is_some_and(|path| path.to_string().ends_with('>'));
        let subject = path.filter(|_| ends_in_a_name).and_then(|path| path.names().last());
        Describer::new(trust, self.sent, subject)
    }
}

impl<'a> Seen<'a> {
    pub(super) fn who(&self) -> String {
        who(self.pass)
    }

    pub(super) fn status(&self) -> u16 {
        self.observation.status
    }

    pub(super) fn has_other_status(&self) -> bool {
        self.checks.status.is_some_and(|status| !status.value.allows(self.status()))
    }

    /// The `json` block of the reply. One that a function takes is none.
    pub(super) fn block(&self) -> Option<&'a Pattern> {
        self.checks
            .body
            .as_ref()
            .filter(|block| Some(block.span.start) == self.observation.block_at)
    }

    /// `None` unless the body is JSON.
    pub(super) fn sample(&self) -> Option<Sample<'a>> {
        Some(Sample { node: self.observation.body.node()?, names: &self.observation.names })
    }

    pub(super) fn has_a_failed_phrase(&self) -> bool {
        let is_in_a_phrase =
            |at: &usize| self.checks.phrases.iter().any(|it| it.span.range().contains(at));
        self.observation.failed_at.iter().any(is_in_a_phrase)
    }

    pub(super) fn first_difference(&self) -> &str {
        self.result.seen.lines().next().unwrap_or_default()
    }
}

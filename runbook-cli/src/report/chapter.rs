//! One runbook in the report: its tree, its grid and its cells.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use chrono::{DateTime, Local};
use maud::{Markup, html};
use runbook_format::{
    Cell, Checked, Error, Plan, PlannedPass, Project, RunResult, Runbook, RunbookId, State,
};
use runbook_runner::results::{CellResult, RunbookResult};

use super::filter::Filter;
use super::images::Images;
use super::state::mark;
use super::{pipeline, trace, tree};

/// A runbook, with the state of each of its cells.
pub(crate) struct Chapter {
    pub(super) runbook: Runbook,
    /// Of its project.
    pub(super) root: PathBuf,
    plan: Plan,
    /// `None` if nothing has run.
    pub(super) result: Option<RunResult>,
    pub(super) is_stale: bool,
    /// Whether its states are of this run, and not of `last_run`.
    pub(super) has_run: bool,
    cells: HashMap<Cell, CellResult>,
    /// The cells whose state is about another text than today's.
    outdated: HashSet<Cell>,
    /// Where the states come from.
    origin: String,
    problems: Vec<String>,
    /// The prose of Preconditions and Cleanup that the run took on trust.
    assumed: Vec<String>,
}

impl Chapter {
    /// With no result of the run, it shows what `last_run` has.
    pub(crate) fn new(project: &Project, checked: Checked, ran: Option<RunbookResult>) -> Self {
        let Checked { runbook, problems, .. } = checked;
        let is_valid = problems.is_empty();
        let mut chapter = Self {
            plan: if is_valid { Plan::new(project, &runbook) } else { Plan { passes: Vec::new() } },
            root: project.root.clone(),
            result: None,
            has_run: false,
            is_stale: is_valid && runbook.is_stale(project, Local::now().date_naive()),
            cells: HashMap::new(),
            outdated: HashSet::new(),
            origin: "has not run".into(),
            problems: Vec::new(),
            assumed: Vec::new(),
            runbook,
        };
        if !is_valid {
            chapter.origin = "is invalid".into();
            chapter.problems.push(Error::in_file(&chapter.runbook.source, &problems).to_string());
        } else if let Some(ran) = ran
            && !ran.cells.is_empty()
        {
            chapter.take_run(ran);
        } else {
            chapter.take_last_run();
        }
        if !chapter.cells.is_empty() || !is_valid {
            let mut states: Vec<_> = chapter.states().collect();
            if !chapter.problems.is_empty() {
                states.push(Some(State::Failed));
            }
            chapter.result = Some(RunResult::of(states));
        } else {
            // The plugin's one-line `last_run` has no cells.
            chapter.result = chapter.runbook.front.last_run.as_ref().and_then(|last| last.result);
        }
        chapter
    }

    /// Under an id that tells it from the runbooks of other projects.
    pub(crate) fn shown_as(mut self, id: &str) -> Self {
        self.runbook.id = RunbookId::new(id);
        self
    }

    fn take_run(&mut self, mut ran: RunbookResult) {
        let time = DateTime::parse_from_rfc3339(&ran.time)
            .map(|time| time.format("%F %R %:z").to_string());
        self.origin = format!("ran {}", time.unwrap_or_default());
        if ran.digest == self.runbook.digest() {
            ran.complete(&self.runbook, &self.plan);
        } else {
            self.origin += ", and its text has changed since";
            self.outdated = ran.cells.iter().map(CellResult::cell).collect();
        }
        // One that has just run, and was never recorded, has nothing that could be too old.
        self.is_stale &= self.runbook.front.last_run.is_some();
        self.has_run = true;
        self.problems = ran.cleanup_failures;
        if ran.interrupted {
            self.problems.push("The run was interrupted.".into());
        }
        self.assumed = ran.assumed;
        self.cells = ran.cells.into_iter().map(|cell| (cell.cell(), cell)).collect();
    }

    fn take_last_run(&mut self) {
        let Some(last) = &self.runbook.front.last_run else { return };
        self.origin = format!(
            "last_run of {}",
            last.date.as_ref().map(ToString::to_string).unwrap_or_default()
        );
        if last.cleanup_failed() {
            self.problems.push("Cleanup failed.".into());
        }
        for proof in &last.cells {
            let Some(step) = self.runbook.step_index(&proof.cell.step) else { continue };
            self.cells.insert(
                proof.cell.clone(),
                CellResult::new(&self.runbook.steps[step], &proof.cell.pass, proof.state),
            );
            if proof.outdated {
                self.outdated.insert(proof.cell.clone());
            }
        }
    }

    pub(super) fn outdated(&self) -> usize {
        self.outdated.len()
    }

    fn cell(&self, pass: &PlannedPass, step: usize) -> Option<&CellResult> {
        self.cells.get(&pass.cell_key(&self.runbook, step))
    }

    /// Of every cell of the plan. One that has not run has none.
    pub(super) fn states(&self) -> impl Iterator<Item = Option<State>> {
        self.plan.cells().map(|(pass, cell)| self.cell(pass, cell.step).map(|result| result.state))
    }

    pub(super) fn badges(&self) -> Markup {
        html! {
            @let word = self.result.map_or("not run", RunResult::as_str);
            span class={ "badge " (word) } { (word) }
            @if self.is_stale { " " span.badge.aged { "stale" } }
            @if self.outdated() > 0 { " " span.badge.aged { (self.outdated()) " outdated" } }
            @if self.findings() > 0 { " " span.badge.aged { (self.findings()) " unlike the design" } }
        }
    }

    /// A step's worst state, where one that ran counts for more than one that had nothing to do.
    fn state_of(&self, step: usize) -> Option<State> {
        let passes = self.plan.passes.iter().filter(|pass| pass.cell(step).is_some());
        let states: Vec<_> =
            passes.map(|pass| self.cell(pass, step).map(|result| result.state)).collect();
        let order = [
            Some(State::Failed),
            Some(State::Blocked),
            Some(State::BlockedByParent),
            None,
            Some(State::Passed),
        ];
        order.into_iter().find(|state| states.contains(state)).or(states.first().copied()).flatten()
    }

    pub(super) fn render(&self, number: usize, roles: &Filter<'_>, images: &Images<'_>) -> Markup {
        let Runbook { id, front, steps, .. } = &self.runbook;
        let class = |pass: &PlannedPass| {
            pass.key.role.as_ref().map(|role| format!("pass {}", roles.class(role.as_str())))
        };
        let anchor = |pass: usize, step: usize| format!("r{number}-{pass}-{step}");
        let has_details = |cell: &CellResult| {
            cell.screenshot.is_some()
                || cell.trace.is_some()
                || !cell.trajectories.is_empty()
                || [&cell.detail, &cell.evidence, &cell.log].iter().any(|text| !text.is_empty())
        };
        html! {
            h2 { a href={ "#r" (number) } { (front.title) } " " (self.badges()) }
            p.about { code { (id) } " · " (front.surface) " · " (front.status) " · " (self.origin) }
            @for problem in &self.problems { pre { (problem) } }
            @if !self.plan.passes.is_empty() && !steps.is_empty() {
                div.scroll { (tree::draw(&self.runbook, |step| self.state_of(step))) }
                div.scroll tabindex="0" { table {
                    tr {
                        th { "Step" }
                        @for pass in &self.plan.passes { th scope="col" class=[class(pass)] { (pass.key.label().replace('@', " @").replace('/', " / ")) } }
                    }
                    @for (index, step) in steps.iter().enumerate() {
                        tr {
                            th scope="row" { b { (step.id.value) } " " (step.title) }
                            @for (column, pass) in self.plan.passes.iter().enumerate() {
                                td class=[class(pass)] {
                                    @match self.cell(pass, index) {
                                        _ if pass.cell(index).is_none() => {}
                                        Some(cell) if has_details(cell) => a href={ "#" (anchor(column, index)) } { (mark(Some(cell.state))) },
                                        Some(cell) => span title=(cell.seen) { (mark(Some(cell.state))) },
                                        None => (mark(None)),
                                    }
                                    @if self.outdated.contains(&pass.cell_key(&self.runbook, index)) { " " span.badge.aged { "outdated" } }
                                }
                            }
                        }
                    }
                } }
            }
            @if !self.assumed.is_empty() {
                h3 { "Assumed" }
                ul { @for line in &self.assumed { li { (line) } } }
            }
            @for (column, pass) in self.plan.passes.iter().enumerate() {
                // When Preconditions fail, every cell of the pass says the same.
                @let shown = pass.cells().filter_map(|cell| Some((cell.step, self.cell(pass, cell.step)?))).filter(|(_, result)| has_details(result));
                @for (nth, (step, cell)) in shown.enumerate() {
                    @let is_open = cell.state.is_bad() && (nth == 0 || !cell.pass_blocked);
                    article id=(anchor(column, step)) class={ (class(pass).unwrap_or_default()) @if !is_open { " folded" } } {
                        h3 { (mark(Some(cell.state))) " " (cell.test) }
                        @let texts = if cell.detail.is_empty() { vec![&cell.evidence, &cell.log] } else { vec![&cell.detail] };
                        @for text in texts.into_iter().filter(|text| !text.is_empty()) { pre tabindex="0" { (text) } }
                        (pipeline::trajectories(cell))
                        (trace::render(cell, self.runbook.design(step, pass.key.viewport.as_ref().map(|it| it.as_str())), images))
                        a.back href={ "#r" (number) } { "Back to the grid" }
                    }
                }
            }
        }
    }

    /// Whether it has nothing that needs a look.
    pub(super) fn is_folded(&self) -> bool {
        self.result == Some(RunResult::Passed) && self.findings() == 0
    }

    /// The screens that differ from their design.
    fn findings(&self) -> usize {
        self.cells
            .values()
            .filter(|cell| cell.design.as_ref().is_some_and(|it| it.picture.is_some()))
            .count()
    }
}

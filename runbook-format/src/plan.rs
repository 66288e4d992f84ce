//! A runbook's passes and cells, their test names, and the parent rules.

use std::collections::BTreeSet;

use runbook_core::diagnostic::Spanned;

use crate::syntax::{Audience, RoleLine, Step};
use crate::{Case, Cell, Outcome, PassKey, Project, Role, Runbook, State, Surface};

/// Every pass of a runbook: by role, then case, then viewport.
#[derive(Debug, Clone)]
pub struct Plan {
    /// The passes, in that order.
    pub passes: Vec<PlannedPass>,
}

/// One run through a runbook's steps, as one role, in one case and at one viewport.
#[derive(Debug, Clone)]
pub struct PlannedPass {
    /// Its role, case and viewport.
    pub key: PassKey,
    /// The case whose data the pass builds.
    pub data_case: Option<Case>,
    /// The role cannot sign in to the ui.
    pub no_account: bool,
    /// By step, in file order. `None` where the step leaves this pass out.
    cells: Vec<Option<PlannedCell>>,
}

/// What a step asks of one pass.
#[derive(Debug, Clone, Copy)]
pub struct PlannedCell {
    /// The step's index in the runbook.
    pub step: usize,
    /// The index of the step's role line that applies.
    pub line: Option<usize>,
    /// What the role gets from the step.
    pub outcome: Outcome,
    /// The ancestor whose outcome leaves this step nothing to do.
    pub closed_by: Option<usize>,
}

/// Why a cell's own result does not count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    /// The role cannot sign in to the ui.
    NoAccount,
    /// A person chose to leave the step out.
    Waived,
    /// The index of the parent that did not pass.
    BlockedBy(usize),
    /// The index of the ancestor that closed the branch.
    ClosedBy(usize),
}

impl Gate {
    /// Whether the gate still decides when Preconditions fail. Only a waiver does; every other cell
    /// of that pass is blocked.
    pub fn holds_in_blocked_pass(self) -> bool {
        self == Self::Waived
    }

    /// The state that the cell gets.
    pub fn state(self) -> State {
        match self {
            Self::NoAccount => State::NoAccount,
            Self::Waived => State::Waived,
            Self::BlockedBy(_) => State::BlockedByParent,
            Self::ClosedBy(_) => State::NotApplicable,
        }
    }
}

impl Plan {
    /// Plans a runbook that has no problems.
    pub fn new(project: &Project, runbook: &Runbook) -> Self {
        fn or_none<T: Clone>(all: &[T]) -> Vec<Option<T>> {
            if all.is_empty() { vec![None] } else { all.iter().cloned().map(Some).collect() }
        }
        let front = &runbook.front;
        let per_case = roles_per_case(project, runbook);
        let mut passes = Vec::new();
        for role in or_none(&front.roles) {
            let no_account = role.as_ref().is_some_and(|role| {
                front.surface == Surface::Ui
                    && !role.is_anonymous()
                    && !project.config.accounts.contains_key(role)
            });
            let once = role.as_ref().is_none_or(|role| !per_case.contains(role));
            let mut data_cases = or_none(&front.cases);
            if once {
                data_cases.truncate(1);
            }
            for data_case in data_cases {
                let case = data_case.clone().map(|case| if once { Case::once() } else { case });
                for viewport in or_none(&front.viewports) {
                    let key = PassKey { role: role.clone(), case: case.clone(), viewport };
                    let cells = cells(runbook, &key);
                    passes.push(PlannedPass {
                        key,
                        data_case: data_case.clone(),
                        no_account,
                        cells,
                    });
                }
            }
        }
        Self { passes }
    }

    /// Has the roles that run once build the data of `case`, instead of the first.
    pub fn run_once_in(&mut self, case: &Case) {
        for pass in &mut self.passes {
            if pass.key.case.as_ref().is_some_and(Case::is_once) {
                pass.data_case = Some(case.clone());
            }
        }
    }

    /// Every cell, pass by pass, with the steps in file order.
    pub fn cells(&self) -> impl Iterator<Item = (&PlannedPass, PlannedCell)> {
        self.passes.iter().flat_map(|pass| pass.cells().map(move |cell| (pass, cell)))
    }
}

/// The roles that run once for each case.
fn roles_per_case<'a>(project: &'a Project, runbook: &'a Runbook) -> BTreeSet<&'a Role> {
    let front = &runbook.front;
    let Some(registry) = project.registry.as_ref().filter(|_| !front.cases.is_empty()) else {
        return BTreeSet::new();
    };
    if runbook.steps.iter().any(|step| !step.cases.is_empty()) {
        return front.roles.iter().collect();
    }
    let lines = runbook.steps.iter().flat_map(|step| &step.role_lines);
    let mut roles = registry.varying(&runbook.permission_key(), &front.cases);
    roles.extend(lines.filter(|line| !line.cases.is_empty()).map(|line| &line.role.value));
    roles
}

fn cells(runbook: &Runbook, key: &PassKey) -> Vec<Option<PlannedCell>> {
    let mut cells: Vec<Option<PlannedCell>> = vec![None; runbook.steps.len()];
    for &index in runbook.tree.order() {
        let step = &runbook.steps[index];
        if !runs_in(step, key) {
            continue;
        }
        let line = role_line_for(step, key);
        let mut parents = runbook.tree.parents(index).iter().filter_map(|&parent| cells[parent]);
        cells[index] = Some(PlannedCell {
            step: index,
            line,
            outcome: line.map_or(Outcome::Allowed, |line| step.role_lines[line].outcome.value),
            closed_by: parents.find_map(|parent| match parent.closed_by {
                None if parent.outcome.closes_branch() => Some(parent.step),
                ancestor => ancestor,
            }),
        });
    }
    cells
}

fn runs_in(step: &Step, pass: &PassKey) -> bool {
    fn allows<T: PartialEq>(limit: &[Spanned<T>], value: &Option<T>) -> bool {
        limit.is_empty() || limit.iter().any(|item| Some(&item.value) == value.as_ref())
    }
    allows(&step.roles, &pass.role)
        && allows(&step.cases, &pass.case)
        && allows(&step.viewports, &pass.viewport)
}

/// The index of the role line for a pass. A line for one role wins over a group's. After that, one
/// that names the case wins, and then a list of roles over `everyone`.
fn role_line_for(step: &Step, pass: &PassKey) -> Option<usize> {
    let is_for_role = |line: &RoleLine| Some(&line.role.value) == pass.role.as_ref();
    let names_case =
        |line: &RoleLine| line.cases.iter().any(|case| Some(&case.value) == pass.case.as_ref());
    let applies =
        |line: &RoleLine| is_for_role(line) && (line.cases.is_empty() || names_case(line));
    let rank = |line: &RoleLine| {
        (line.audience != Audience::OneRole, line.cases.is_empty(), line.audience)
    };
    let lines = step.role_lines.iter().enumerate().filter(|(_, line)| applies(line));
    lines.min_by_key(|(_, line)| rank(line)).map(|(index, _)| index)
}

impl PlannedPass {
    /// The cell of the step with this index, if the pass has one.
    pub fn cell(&self, step: usize) -> Option<PlannedCell> {
        self.cells[step]
    }

    /// The cells in file order.
    pub fn cells(&self) -> impl Iterator<Item = PlannedCell> {
        self.cells.iter().flatten().copied()
    }

    /// The cells in file order, but parents first.
    pub fn in_run_order(&self, runbook: &Runbook) -> impl Iterator<Item = PlannedCell> {
        runbook.tree.order().iter().filter_map(|&step| self.cells[step])
    }

    /// The name under which the cell of this step is recorded.
    pub fn cell_key(&self, runbook: &Runbook, step: usize) -> Cell {
        Cell { step: runbook.steps[step].id.value.clone(), pass: self.key.clone() }
    }

    /// Whether the cell has something to run.
    pub fn has_test(&self, cell: PlannedCell) -> bool {
        !self.no_account && cell.closed_by.is_none()
    }

    /// The first rule that decides a cell's state. With none, its own result does.
    ///
    /// A closed branch stays closed when the step that closes it is waived.
    pub fn gate(
        &self,
        runbook: &Runbook,
        cell: PlannedCell,
        waived: bool,
        state_of: impl Fn(usize) -> Option<State>,
    ) -> Option<Gate> {
        let mut parents = runbook.tree.parents(cell.step).iter().copied();
        if self.no_account {
            Some(Gate::NoAccount)
        } else if waived {
            Some(Gate::Waived)
        } else if let Some(bad) =
            parents.find(|&parent| state_of(parent).is_some_and(State::is_bad))
        {
            Some(Gate::BlockedBy(bad))
        } else {
            cell.closed_by.map(Gate::ClosedBy)
        }
    }

    /// Why a cell has the state that `gate` gives it.
    pub fn reason(&self, runbook: &Runbook, gate: Gate) -> String {
        let role = self.key.role.as_ref().map_or("the role", Role::as_str);
        match gate {
            Gate::NoAccount => format!("{role} has no account"),
            Gate::Waived => "waived".into(),
            Gate::BlockedBy(step) => format!("{} did not pass", runbook.steps[step].id.value),
            Gate::ClosedBy(step) => {
                let outcome = self.cells[step].map_or(Outcome::Denied, |cell| cell.outcome);
                format!("{} is {outcome} for {role}", runbook.steps[step].id.value)
            }
        }
    }
}

impl PassKey {
    /// `S01 <title> as <role> in <case> @ <viewport>`, less the parts that do not apply.
    pub fn test_name(&self, step: &Step) -> String {
        let space = if step.title.is_empty() { "" } else { " " };
        [step.id.value.as_str(), space, &step.title, &self.suffix()].concat()
    }
}

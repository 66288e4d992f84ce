//! A runbook's passes and cells, their test names, and the parent rules.

use std::collections::BTreeSet;
use std::fmt;

use crate::syntax::Step;
use crate::{Case, Outcome, Project, Role, Runbook, State, StepId, Surface, Viewport};

/// What tells one pass of a runbook from another. A part is `None` where it does not apply.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PassKey {
    pub role: Option<Role>,
    /// [`Case::once`] for a role that runs once.
    pub case: Option<Case>,
    pub viewport: Option<Viewport>,
}

/// One step in one pass.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell {
    pub step: StepId,
    pub pass: PassKey,
}

/// Every pass of a runbook: by role, then case, then viewport.
#[derive(Debug, Clone)]
pub struct Plan {
    pub passes: Vec<Pass>,
}

/// One run through the tree.
#[derive(Debug, Clone)]
pub struct Pass {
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
    /// The step's place in the file.
    pub step: usize,
    /// The place of the role line that applies, among the step's.
    pub line: Option<usize>,
    pub outcome: Outcome,
    /// The ancestor whose outcome leaves this step nothing to do.
    pub closed_by: Option<usize>,
}

/// Why a cell's own result does not count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    NoAccount,
    Waived,
    /// The place of the parent that did not pass.
    BlockedBy(usize),
    /// The place of the ancestor that closed the branch.
    ClosedBy(usize),
}

impl Gate {
    /// Preconditions that fail block every cell of their pass, whatever its gate, but for a waived one.
    pub fn holds_in_blocked_pass(self) -> bool {
        self == Self::Waived
    }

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
            for data_case in
                or_none(&front.cases).into_iter().take(if once { 1 } else { usize::MAX })
            {
                let case = data_case.clone().map(|case| if once { Case::once() } else { case });
                for viewport in or_none(&front.viewports) {
                    let key = PassKey { role: role.clone(), case: case.clone(), viewport };
                    let cells = cells(runbook, &key);
                    passes.push(Pass { key, data_case: data_case.clone(), no_account, cells });
                }
            }
        }
        Self { passes }
    }

    /// Has the roles that run once build the data of `case`, instead of the first.
    pub fn run_once_in(&mut self, case: &Case) {
        let once =
            self.passes.iter_mut().filter(|pass| pass.key.case.as_ref().is_some_and(Case::is_once));
        once.for_each(|pass| pass.data_case = Some(case.clone()));
    }

    /// Every cell, pass by pass, with the steps in file order.
    pub fn cells(&self) -> impl Iterator<Item = (&Pass, PlannedCell)> {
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
        if !step.runs_in(key) {
            continue;
        }
        let line = step.line_for(key);
        let mut parents = runbook.tree.parents(index).iter().filter_map(|&parent| cells[parent]);
        cells[index] = Some(PlannedCell {
            step: index,
            line,
            outcome: line.map_or(Outcome::Allowed, |line| step.role_lines[line].outcome.value),
            closed_by: parents.find_map(|parent| {
                parent.closed_by.or(parent.outcome.closes_branch().then_some(parent.step))
            }),
        });
    }
    cells
}

impl Pass {
    /// The cell of the step at this place in the file, if the pass has one.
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

    /// The end of a test's name, from the space before `as`.
    pub fn suffix(&self) -> String {
        let mut suffix = String::new();
        let case = self.case.as_ref().filter(|case| !case.is_once());
        suffix.extend(self.role.iter().flat_map(|role| [" as ", role.as_str()]));
        suffix.extend(case.iter().flat_map(|case| [" in ", case.as_str()]));
        suffix.extend(self.viewport.iter().flat_map(|viewport| [" @ ", viewport.as_str()]));
        suffix
    }

    /// For the head of a column: as `Display`, less the case of a role that runs once.
    pub fn label(&self) -> String {
        self.to_string().replace("/*", "")
    }

    /// Reads what `Display` writes.
    pub fn parse(key: &str) -> Self {
        let (rest, viewport) = key.split_once('@').unwrap_or((key, ""));
        let (role, case) = rest.split_once('/').unwrap_or((rest, ""));
        let [role, case, viewport] =
            [role, case, viewport].map(|part| Some(part.trim()).filter(|part| !part.is_empty()));
        Self {
            role: role.map(Role::new),
            case: case.map(Case::new),
            viewport: viewport.map(Viewport::new),
        }
    }
}

/// `role/case@viewport`, as in `last_run`.
impl fmt::Display for PassKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.role.iter().try_for_each(|role| write!(f, "{role}"))?;
        self.case.iter().try_for_each(|case| write!(f, "/{case}"))?;
        self.viewport.iter().try_for_each(|viewport| write!(f, "@{viewport}"))
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.step, self.pass.suffix())
    }
}

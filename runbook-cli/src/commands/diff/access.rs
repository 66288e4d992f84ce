//! What a runbook says of who may do what, from its plan and its script.

use std::collections::BTreeMap;
use std::fmt;

use runbook_core::text::on_one_line;
use runbook_format::phrases::Statuses;
use runbook_format::script::{Code, Script, StepScript};
use runbook_format::syntax::{Part, Step};
use runbook_format::{Case, Outcome, Plan, PlannedCell, Project, Role, Runbook, StepId};

/// One step, for each role and case.
pub(super) struct StepAccess {
    pub(super) id: StepId,
    pub(super) title: String,
    /// The request line, or the `Page:` of a ui step, less any query.
    pub(super) request: Option<String>,
    /// A role that runs once has an entry for each case.
    pub(super) cells: BTreeMap<(Role, Option<Case>), Access>,
}

/// What a step says of one role in one case.
#[derive(Clone, PartialEq)]
pub(super) enum Access {
    /// The outcome of an ancestor leaves the step nothing to do.
    NotApplicable,
    Stated {
        outcome: Outcome,
        /// A table may give several.
        statuses: Vec<Statuses>,
        /// The text of a `partial` line, which says how much the role gets.
        limits: String,
    },
}

/// How much a role gets, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Refused,
    ReadOnly,
    Partial,
    Full,
}

impl Access {
    /// `None` if nothing is checked.
    pub(super) fn level(&self) -> Option<Level> {
        let Self::Stated { outcome, statuses, .. } = self else { return None };
        // With role tracking off, only the status tells a denial.
        let refuses = |it: &Statuses| it.all(|status| matches!(status.as_u16(), 401 | 403 | 404));
        if !statuses.is_empty() && statuses.iter().all(refuses) {
            return Some(Level::Refused);
        }
        Some(match outcome {
            Outcome::Denied | Outcome::Hidden => Level::Refused,
            Outcome::ReadOnly => Level::ReadOnly,
            Outcome::Partial => Level::Partial,
            Outcome::Allowed => Level::Full,
        })
    }

    pub(super) fn outcome(&self) -> &'static str {
        match self {
            Self::NotApplicable => "not-applicable",
            Self::Stated { outcome, .. } => outcome.as_str(),
        }
    }

    pub(super) fn status(&self) -> Option<String> {
        let Self::Stated { statuses, .. } = self else { return None };
        let all: Vec<_> = statuses.iter().map(ToString::to_string).collect();
        (!all.is_empty()).then(|| all.join(", "))
    }

    fn of(step: &Step, script: &StepScript, cell: PlannedCell) -> Self {
        if cell.closed_by.is_some() {
            return Self::NotApplicable;
        }
        let mut statuses = Vec::new();
        if let Some(api) = script.as_api() {
            for row in 0..script.rows().map_or(1, |table| table.rows.len()) {
                let status = api.for_row(row).expected.of(cell).checks.status;
                statuses.extend(status.map(|it| it.value).filter(|it| !statuses.contains(it)));
            }
        }
        statuses.sort_by_cached_key(ToString::to_string);
        let line = cell.line.filter(|_| cell.outcome == Outcome::Partial);
        let parts = line.iter().flat_map(|&line| &step.role_lines[line].parts);
        let texts = parts.map(|part| match part {
            Part::Prose(text) => text.as_str(),
            Part::Block(block) => block.content.as_str(),
        });
        let limits = texts.flat_map(str::split_whitespace).collect();
        Self::Stated { outcome: cell.outcome, statuses, limits }
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.outcome())?;
        self.status().map_or(Ok(()), |status| write!(f, " {status}"))
    }
}

impl StepAccess {
    /// Those of a valid runbook, in file order.
    pub(super) fn all_of(project: &Project, runbook: &Runbook) -> Vec<Self> {
        let script = Script::new(runbook, &Code::default());
        let pairs = runbook.steps.iter().zip(&script.steps);
        let mut steps: Vec<_> = pairs.map(|(step, script)| Self::new(step, script)).collect();
        for (pass, cell) in Plan::new(project, runbook).cells() {
            let (step, script) = (&runbook.steps[cell.step], &script.steps[cell.step]);
            let role = pass.key.role.as_ref().or(script.account.as_ref());
            let role = role.cloned().unwrap_or_else(Role::anonymous);
            let cases = match &pass.key.case {
                Some(case) if case.is_once() => runbook.front.cases.iter().map(Some).collect(),
                case => vec![case.as_ref()],
            };
            let access = Access::of(step, script, cell);
            for case in cases {
                let entry = steps[cell.step].cells.entry((role.clone(), case.cloned()));
                // Of several viewports, one that reaches the step counts.
                let known = entry.or_insert(Access::NotApplicable);
                if *known == Access::NotApplicable {
                    known.clone_from(&access);
                }
            }
        }
        steps
    }

    fn new(step: &Step, script: &StepScript) -> Self {
        let request = match script.as_api().and_then(|api| api.request.as_ref()) {
            Some(request) => {
                let service = request.service.as_ref().map(|name| format!("<{name}>"));
                let (method, target) = (&request.method, &request.target.value);
                Some(format!("{method} {}{target}", service.unwrap_or_default()))
            }
            None => step.page.as_ref().map(|page| page.value.clone()),
        };
        Self {
            id: step.id.value.clone(),
            title: on_one_line(&step.title),
            request: request.map(|line| line.split('?').next().unwrap_or_default().to_owned()),
            cells: BTreeMap::new(),
        }
    }

    /// The request, whatever its names are called.
    pub(super) fn operation(&self) -> Option<String> {
        let pieces = self.request.as_ref()?.split('<');
        let texts = pieces.map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
        Some(texts.collect::<Vec<_>>().join("<>"))
    }

    /// What holds in a runbook with no cases holds in each case that it gets later, or had before.
    pub(super) fn get(&self, role: &Role, case: &Option<Case>) -> Option<&Access> {
        let of_case = self.cells.get(&(role.clone(), case.clone()));
        of_case.or_else(|| self.cells.get(&(role.clone(), None)))
    }
}

//! One step of a script, of either surface.

use runbook_core::diagnostic::Span;

use super::api::ApiStep;
use super::claims::{ByRole, Remarks};
use super::code::QuoteFinder;
use super::fault::Fault;
use super::labels;
use super::ui::UiStep;
use crate::{PlannedCell, Role, Runbook, Surface};

/// One step, ready to run.
#[derive(Debug, Clone)]
pub struct StepScript {
    /// What it sends, does and checks.
    pub kind: StepKind,
    /// Who signs the request, where that is not the pass's role.
    pub account: Option<Role>,
    /// The index in [`Code::by_hand`](super::Code::by_hand), if a function runs the step.
    pub by_hand: Option<usize>,
    /// On the step as a whole. Its faults block every role.
    pub(super) remarks: Remarks,
    pub(super) role_remarks: ByRole<Remarks>,
}

/// A step of one surface or the other.
#[derive(Debug, Clone)]
pub enum StepKind {
    /// It sends a request.
    Api(Box<ApiStep>),
    /// It drives the browser.
    Ui(UiStep),
}

impl StepScript {
    pub(super) fn read(
        runbook: &Runbook,
        index: usize,
        by_hand: Option<usize>,
        quotes: &mut QuoteFinder<'_>,
    ) -> Self {
        let step = &runbook.steps[index];
        let (kind, mut remarks, mut role_remarks) = match runbook.front.surface {
            Surface::Api => {
                let (api, remarks, role_remarks) = ApiStep::read(step, &runbook.upstreams, quotes);
                (StepKind::Api(Box::new(api)), remarks, role_remarks)
            }
            Surface::Ui => {
                let (ui, remarks, role_remarks) = UiStep::read(runbook, index, quotes);
                (StepKind::Ui(ui), remarks, role_remarks)
            }
        };
        let api = if let StepKind::Api(api) = &kind { Some(&**api) } else { None };
        remarks.faults.extend(labels::faults(runbook, step, api));
        for of_role in role_remarks.iter_mut() {
            of_role.refuse_braced_names(&runbook.source.text);
        }
        // Such a line is common text, so it would otherwise block only the roles that are allowed.
        for fault in &role_remarks.common.faults {
            remarks.faults.extend(fault.as_role_line(runbook));
        }
        if by_hand.is_some() {
            // The function stands for all of the prose. A block that is not JSON stays a fault, in
            // case the function asks for it to be checked.
            remarks.faults.clear();
            for of_role in role_remarks.iter_mut() {
                of_role.faults.retain(|fault| fault.remedy.is_none());
            }
        }
        let account = step.account.as_ref().map(|account| account.value.clone());
        Self { kind, account, by_hand, remarks, role_remarks }
    }

    /// The step, if it is of an api runbook.
    pub fn as_api(&self) -> Option<&ApiStep> {
        match &self.kind {
            StepKind::Api(api) => Some(api),
            StepKind::Ui(_) => None,
        }
    }

    /// The step, if it is of a ui runbook.
    pub fn as_ui(&self) -> Option<&UiStep> {
        match &self.kind {
            StepKind::Api(_) => None,
            StepKind::Ui(ui) => Some(ui),
        }
    }

    /// What keeps one cell from being checked in full.
    pub fn faults_of(&self, cell: PlannedCell) -> Vec<&Fault> {
        if self.by_hand.is_some() {
            return Vec::new();
        }
        self.remarks.faults.iter().chain(self.expectation_faults(cell)).collect()
    }

    /// What is wrong with the blocks and phrases that one cell expects.
    pub fn expectation_faults(&self, cell: PlannedCell) -> &[Fault] {
        &self.role_remarks.of(cell).faults
    }

    /// How often `name` stands in what one cell expects.
    pub fn times_mentioned(&self, cell: PlannedCell, name: &str) -> usize {
        self.role_remarks.of(cell).mentions.iter().filter(|mention| *mention == name).count()
    }

    pub(super) fn all_remarks(&self) -> impl Iterator<Item = &Remarks> {
        [&self.remarks].into_iter().chain(self.role_remarks.iter())
    }

    pub(super) fn capturable(&self) -> Vec<(&str, Span)> {
        match &self.kind {
            StepKind::Api(api) => api.capturable(),
            StepKind::Ui(ui) => ui.capturable(),
        }
    }
}

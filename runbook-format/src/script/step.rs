//! One step of a script, of either surface.

use runbook_core::diagnostic::Span;

use super::api::ApiStep;
use super::claims::{ByRole, Remarks};
use super::code::QuoteFinder;
use super::fault::Fault;
use super::given::{self, Given};
use super::labels;
use super::rows::{self, Rows};
use super::setup::SetupRequest;
use super::ui::UiStep;
use crate::request::Request;
use crate::{PlannedCell, Role, Runbook, Surface};

/// One step, ready to run.
#[derive(Debug, Clone)]
pub struct StepScript {
    /// What it sends, does and checks.
    pub kind: StepKind,
    /// What runs first, and only once.
    pub given: Vec<Given>,
    /// Who signs the request, where that is not the pass's role.
    pub account: Option<Role>,
    /// The index in [`Code::by_hand`](super::Code::by_hand), if a function runs the step.
    pub by_hand: Option<usize>,
    /// On the step as a whole. Its faults block every role.
    pub(super) remarks: Remarks,
    pub(super) role_remarks: ByRole<Remarks>,
    /// On the requests of `given` and on the table, which run also where a function runs the step.
    pub(super) setup_remarks: Remarks,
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
        let mut setup_remarks = Remarks::default();
        let (mut given, mut before) = given::read(runbook, step, quotes, &mut setup_remarks);
        setup_remarks.mentions.extend(given.iter().flat_map(Given::names).map(String::from));
        let (kind, mut remarks, mut role_remarks) = match runbook.front.surface {
            Surface::Api => {
                let rows = rows::take(&mut before, &mut setup_remarks);
                let (mut api, remarks, role_remarks) =
                    ApiStep::read(step, &before, rows, &runbook.upstreams, quotes);
                given::move_claims(step, api.rows.is_some(), &mut api.before, &mut given);
                (StepKind::Api(Box::new(api)), remarks, role_remarks)
            }
            Surface::Ui => {
                let (ui, remarks, role_remarks) = UiStep::read(runbook, index, &before, quotes);
                (StepKind::Ui(ui), remarks, role_remarks)
            }
        };
        let api = if let StepKind::Api(api) = &kind { Some(&**api) } else { None };
        remarks.faults.extend(labels::faults(runbook, step, api));
        for of_role in role_remarks.iter_mut() {
            of_role.refuse_braced_names(&runbook.source);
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
        let mut script =
            Self { kind, given, account, by_hand, remarks, role_remarks, setup_remarks };
        script.check_columns(step.id.span);
        script
    }

    /// Holds the columns of the table against the text that reads them.
    fn check_columns(&mut self, id: Span) {
        let StepKind::Api(api) = &mut self.kind else { return };
        let faults = &mut self.setup_remarks;
        if self.by_hand.is_some() && api.has_status_column() {
            let help =
                "write the status after `Expected:`, or start with words that the function checks";
            faults.fault(
                id,
                "a step that a function runs cannot take its status from a column",
                help,
            );
        }
        let Some(rows) = &mut api.rows else { return };
        let remarks = self.role_remarks.iter().chain([&self.remarks]);
        let mentions: Vec<_> = remarks.flat_map(|remarks| &remarks.mentions).collect();
        rows.spell_as(&mentions);
        if self.by_hand.is_none() {
            rows.refuse_unread(&mentions, faults);
        }
        for given in &self.given {
            if let Some(name) = given.names().into_iter().find(|name| rows.has_column(name)) {
                let message = format!(
                    "this runs once, before all rows, so it cannot read the column `{name}`"
                );
                let help = "choose another name; a function's claim runs for each row if it comes after \
                     every `Given:`, in a paragraph of its own";
                faults.fault(given.span(), message, help);
            }
        }
    }

    /// The table of `For each row:`.
    pub fn rows(&self) -> Option<&Rows> {
        self.as_api()?.rows.as_ref()
    }

    /// The `http` blocks of its `Given:` lines.
    pub fn given_requests(&self) -> impl Iterator<Item = &SetupRequest> {
        self.given.iter().filter_map(|given| match given {
            Given::Request(setup) => Some(&**setup),
            Given::Claim(_) => None,
        })
    }

    /// The requests of its `Given:` lines and, in an api step, its own and those of its read-backs.
    pub(super) fn api_requests(&self) -> Vec<&Request> {
        let mut requests = Vec::from_iter(self.given_requests().map(|setup| &setup.request));
        if let Some(api) = self.as_api() {
            requests.extend(&api.request);
            let read_backs = api.expected.iter().flat_map(|expected| expected.read_backs());
            requests.extend(read_backs.map(|read_back| &read_back.request));
        }
        requests
    }

    /// Whether the block of a `Given:` could capture `name`.
    pub fn is_captured_by_given(&self, name: &str) -> bool {
        self.given.iter().flat_map(Given::capturable).any(|(it, _)| it == name)
    }

    /// How often `name` stands in the step, for any role.
    pub fn times_mentioned_at_all(&self, name: &str) -> usize {
        self.all_remarks().flat_map(|remarks| &remarks.mentions).filter(|it| *it == name).count()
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
        let mut faults = Vec::from_iter(&self.setup_remarks.faults);
        if self.by_hand.is_none() {
            faults.extend(self.remarks.faults.iter().chain(self.expectation_faults(cell)));
        }
        faults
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
        [&self.setup_remarks, &self.remarks].into_iter().chain(self.role_remarks.iter())
    }

    pub(super) fn capturable(&self) -> Vec<(&str, Span)> {
        let mut names = match &self.kind {
            StepKind::Api(api) => api.capturable(),
            StepKind::Ui(ui) => ui.capturable(),
        };
        names.extend(self.given.iter().flat_map(Given::capturable));
        names.retain(|(name, _)| !self.rows().is_some_and(|rows| rows.has_column(name)));
        names
    }
}

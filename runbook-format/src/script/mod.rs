//! What a runbook sends, does and checks.
//!
//! A [`Script`] is a runbook read together with the [`Code`] that goes with it. Every sentence of
//! a step ends up as a built-in check, a call of a function, a note or a [`Fault`].

mod api;
mod claims;
mod code;
mod credentials;
mod draft;
mod endpoint;
mod expectation;
mod fault;
#[cfg(feature = "command")]
mod files;
mod given;
mod idle;
mod labels;
mod misspelt_absence;
mod name_uses;
mod outbound;
mod page_phrases;
mod paragraph;
mod prose;
mod quote;
mod references;
mod request_text;
mod response_text;
mod role_block;
mod rows;
mod sections;
mod setup;
mod setup_account;
mod setup_calls;
mod setup_checks;
mod setup_prose;
mod step;
mod table;
mod ui;
mod unread;
mod writes;

pub use api::ApiStep;
pub use claims::{ByRole, Covered, CoveredBlock, ReadBack};
pub use code::{BlockAs, Code, Covers};
use code::{QuoteFinder, QuotedBy};
#[cfg(feature = "command")]
pub(crate) use credentials::is_of_the_role;
pub use expectation::{Expectation, FollowUp};
use fault::PassFault;
pub use fault::{Fault, Remedy};
pub use given::{Given, Preparation};
use http::Method;
use http::header::AUTHORIZATION;
pub use name_uses::NameUses;
pub use outbound::{CallClaim, Stub};
pub use page_phrases::PagePhrase;
pub use quote::Quote;
pub use rows::{Row, RowCell, RowValue, Rows};
use sections::Sent;
pub use setup::SetupRequest;
pub use setup_calls::SetupCalls;
pub(crate) use setup_checks::SetupChecks;
pub use step::{StepKind, StepScript};
pub use ui::{UiClaim, UiStep};

use crate::request::Request;
use crate::{PlannedCell, PlannedPass, Runbook, Surface};

/// A runbook, ready to run.
#[derive(Debug, Clone)]
pub struct Script {
    /// The `http` blocks of Preconditions.
    pub preconditions: Vec<SetupRequest>,
    /// What Preconditions say of the upstreams.
    pub setup_calls: Vec<SetupCalls>,
    /// In file order.
    pub steps: Vec<StepScript>,
    /// The `http` blocks of Cleanup.
    pub cleanup: Vec<SetupRequest>,
    /// Where each `<name>` is captured and read.
    pub names: NameUses,
    /// The indexes in [`Code::covers`] of the functions whose text stands nowhere.
    pub unmatched_covers: Vec<usize>,
    /// The same for [`Code::notes`].
    pub unmatched_notes: Vec<usize>,
    pass_faults: Vec<PassFault>,
}

impl Script {
    /// Reads every sentence and block of `runbook`.
    pub fn new(runbook: &Runbook, code: &Code) -> Self {
        let mut quotes = QuoteFinder::new(code);
        let mut steps = Vec::with_capacity(runbook.steps.len());
        for (index, step) in runbook.steps.iter().enumerate() {
            let by_hand = code.by_hand.iter().position(|id| *id == step.id.value);
            steps.push(if by_hand.is_some() && runbook.front.surface == Surface::Ui {
                StepScript::read(runbook, index, by_hand, &mut quotes.notes_only())
            } else {
                StepScript::read(runbook, index, by_hand, &mut quotes)
            });
        }
        let (mut unmatched_covers, mut unmatched_notes) = (Vec::new(), Vec::new());
        for unmatched in quotes.never_found() {
            match unmatched {
                QuotedBy::Function { index, .. } => unmatched_covers.push(index),
                QuotedBy::Note { index } => unmatched_notes.push(index),
            }
        }

        let mut faults: Vec<_> = runbook.strays.iter().map(|&at| Fault::stray(at).into()).collect();
        let (setup_calls, bullets) = setup_calls::read(runbook, code, &mut faults);
        let preconditions = setup::read(&bullets, runbook, &mut faults);
        let cleanup = setup::read(&runbook.cleanup, runbook, &mut faults);
        let names = NameUses::new(runbook, code, &steps, &preconditions, &cleanup);
        let sent = Sent { preconditions: &preconditions, steps: &steps, cleanup: &cleanup };
        faults.extend(sections::faults(runbook, &bullets, code, &sent));
        if !code.has_preconditions {
            faults.extend(setup::unbuilt_cases(runbook, &preconditions, &setup_calls));
        }
        faults.extend(idle::refuse(runbook, &mut steps));
        let given = steps.iter().flat_map(StepScript::given_requests);
        let all_setup: Vec<_> = preconditions.iter().chain(given).cloned().collect();
        for setup in preconditions.iter().chain(&cleanup) {
            faults.extend(references::of_setup(setup, runbook).into_iter().map(PassFault::from));
        }
        for step in &mut steps {
            references::refuse_in_step(step, runbook);
        }
        for ((step, reach), script) in
            runbook.steps.iter().zip(&runbook.reach.steps).zip(&mut steps)
        {
            let StepKind::Api(api) = &mut script.kind else { continue };
            api.shared_headers = credentials::shared_headers(
                step,
                api,
                reach,
                &names,
                &all_setup,
                code.has_preconditions,
            );
            let authorization =
                api.shared_headers.iter().find(|header| header.value == AUTHORIZATION);
            script.remarks.faults.extend(authorization.map(Fault::borrowed_credentials));
        }
        Self {
            preconditions,
            setup_calls,
            steps,
            cleanup,
            names,
            unmatched_covers,
            unmatched_notes,
            pass_faults: faults,
        }
    }

    /// Every fault once, in file order, but for those of the `waived` steps.
    pub fn faults(&self, waived: impl Fn(usize) -> bool) -> Vec<&Fault> {
        let mut all = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            if waived(index) {
                continue;
            }
            match step.by_hand {
                Some(_) => all.extend(&step.setup_remarks.faults),
                None => all.extend(step.all_remarks().flat_map(|remarks| &remarks.faults)),
            }
        }
        all.extend(self.pass_faults.iter().map(|of_pass| &of_pass.fault));
        all.sort_by_key(|fault| (fault.diagnostic.span, fault.remedy.is_some()));
        all.dedup_by_key(|fault| fault.diagnostic.span);
        all
    }

    /// Whether it has a stub, or says what the app sends.
    pub fn mentions_an_upstream(&self) -> bool {
        let mentions = |step: &ApiStep| {
            !step.stubs.is_empty() || step.expected.iter().any(|it| it.calls().next().is_some())
        };
        !self.setup_calls.is_empty()
            || self.steps.iter().filter_map(StepScript::as_api).any(mentions)
    }

    /// Whether the cell, if it passes, has had a 2xx for a `GET` of its request's target: in a
    /// read-back, or as the last set-up request that goes there.
    pub fn reads_its_target(&self, pass: &PlannedPass, cell: PlannedCell) -> bool {
        let step = &self.steps[cell.step];
        let Some(ApiStep { request: Some(request), expected, .. }) = step.as_api() else {
            return false;
        };
        let goes_there = |other: &Request| other.target.value == request.target.value;
        for ReadBack { request: other, checks, .. } in expected.of(cell).read_backs() {
            if checks.expects_success() && other.method == Method::GET && goes_there(other) {
                return true;
            }
        }
        let setup = self.preconditions.iter().chain(step.given_requests());
        let of_pass = setup.filter(|it| it.case.is_none() || it.case == pass.data_case);
        let last = of_pass.filter(|it| goes_there(&it.request)).last();
        last.is_some_and(|it| it.request.method == Method::GET)
    }

    /// Whether a function would mend any of its faults.
    pub fn lacks_code(&self) -> bool {
        self.faults(|_| false).iter().any(|fault| fault.remedy.is_some())
    }

    /// What keeps a whole pass from running.
    pub fn faults_of(&self, pass: &PlannedPass) -> impl Iterator<Item = &Fault> {
        let applies = |fault: &&PassFault| fault.passes.include(pass);
        self.pass_faults.iter().filter(applies).map(|of_pass| &of_pass.fault)
    }
}

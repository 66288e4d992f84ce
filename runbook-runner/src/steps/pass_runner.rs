//! From Preconditions to Cleanup: the steps of one pass, or one step of an isolated runbook.

use std::sync::Arc;
use std::time::Instant;

use runbook_core::diagnostic::Span;
use runbook_format::script::{SetupRequest, StepKind};
use runbook_format::{Outcome, PlannedCell};

use super::outbound::Outbound;
use super::setup::MayBeGone;
use super::{api, denial, given, rows, setup};
use crate::browser::{Chromium, PassBrowser};
use crate::error::{ErrorKind, refuse_faults};
use crate::explain::Failure;
use crate::pass::{Captures, Origin, PassContext, PassState, Phase, UserThread};
use crate::user_code::UserCode;
use crate::{Error, Harness, Module, Result};

pub(crate) struct PassRunner {
    pub(crate) pass: Arc<PassState>,
    pub(crate) browser: Arc<PassBrowser>,
    pub(super) code: UserCode,
    progress: Progress,
    /// The step whose `Given:` has run last.
    given_step: Option<usize>,
    /// Whether a probe's write may have gone through, so that no further step can run.
    pub(crate) is_spoiled: bool,
    /// Whether it is a probe's, which need not run the steps that Cleanup undoes.
    pub(crate) is_cut_short: bool,
    /// `None` until Cleanup has run.
    cleanup_failures: Option<Vec<Failure>>,
    /// The names of each row that may have made something, for Cleanup.
    made_by_rows: Vec<Captures>,
}

/// How far opening came, which says what Cleanup may find.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Progress {
    NoApp,
    /// Preconditions may have made some of their data.
    AppIsUp,
    /// `#[preconditions]` has returned the state that `#[cleanup]` may take.
    FunctionRan,
    DataIsBuilt,
}

impl PassRunner {
    pub(crate) fn new(
        context: PassContext,
        module: Arc<Module>,
        harness: Arc<Harness>,
        chromium: Arc<Chromium>,
    ) -> Self {
        let pass = Arc::new(PassState::new(context));
        let browser = Arc::new(PassBrowser::new(pass.clone(), chromium));
        let code = UserCode::new(pass.clone(), browser.clone(), module, harness);
        Self {
            pass,
            browser,
            code,
            progress: Progress::NoApp,
            given_step: None,
            is_spoiled: false,
            is_cut_short: false,
            cleanup_failures: None,
            made_by_rows: Vec::new(),
        }
    }

    /// Starts the app and runs Preconditions.
    pub(crate) async fn open(&mut self) -> Result {
        let pass = self.pass.clone();
        refuse_faults(pass.context.script.faults_of(&pass.context.plan))?;
        Box::pin(Outbound::open(&pass)).await?;
        let result = self.start_and_build().await;
        match Outbound::of(&pass) {
            Some(outbound) => Box::pin(outbound.end_preconditions(result, &mut self.code)).await,
            None => result,
        }
    }

    async fn start_and_build(&mut self) -> Result {
        let context = self.pass.context.clone();
        let mut mock_url = None;
        if context.is_ui() {
            mock_url = Box::pin(self.browser.prepare()).await?;
        }
        if context.environment.app.is_in_process() {
            let started = self.code.start_app(mock_url).await;
            started.map_err(|error| error.within("the app did not start"))?;
        }
        if let Some(contract) = &context.environment.contract
            && let Ok(base) = context.base_url()
        {
            Box::pin(contract.load(&context.environment.app, base)).await?;
        }
        self.progress = Progress::AppIsUp;
        self.pass.accounts.sign_up_named().await?;
        self.preconditions().await.map_err(|error| error.within("Preconditions"))
    }

    /// The function comes first, as the blocks may read its names.
    async fn preconditions(&mut self) -> Result {
        self.code.preconditions().await?;
        self.progress = Progress::FunctionRan;
        for request in &self.pass.context.script.preconditions {
            Outbound::refresh_stubs(&self.pass);
            setup::send(request, MayBeGone::Never, &self.pass, &mut self.code).await?;
        }
        self.progress = Progress::DataIsBuilt;
        self.pass.breaches.add_to(Ok(()), Span::default())
    }

    /// Runs the step's `Given:`, unless a probe has had it run already.
    pub(crate) async fn given(&mut self, step: usize) -> Result {
        let all = &self.pass.context.script.steps[step].given;
        if all.is_empty() || self.given_step.replace(step) == Some(step) {
            return Ok(());
        }
        match Box::pin(given::run(all, &self.pass, &mut self.code)).await {
            Ok(()) => Ok(()),
            failed => end_step(failed, &self.pass).await,
        }
    }

    pub(crate) async fn step(&mut self, cell: PlannedCell) -> Result {
        self.given(cell.step).await?;
        let Self { pass, browser, code, made_by_rows, .. } = self;
        let step = &pass.context.script.steps[cell.step];
        let Some(table) = step.rows() else {
            return end_step(run_step(cell, None, pass, browser, code).await, pass).await;
        };
        // A login is a write too, and must not count as that of the first row.
        let caller = pass.context.caller();
        if code.sign_in(&caller).await.is_ok() {
            pass.accounts.credentials(&caller).await.ok();
        }
        let run_row =
            async |row| end_step(run_step(cell, Some(row), pass, browser, code).await, pass).await;
        Box::pin(rows::run(table, pass, made_by_rows, run_row)).await
    }

    /// Runs the Cleanup blocks, `#[cleanup]` and what was deferred. No failure skips what follows.
    pub(crate) async fn remove_data(&mut self) {
        if self.cleanup_failures.is_some() {
            return;
        }
        let pass = self.pass.clone();
        let mut failures = Vec::new();
        let mut start = Instant::now();
        if let Some(outbound) = Outbound::of(&pass)
            && let Err(error) = outbound.begin_cleanup().await
        {
            failures.push(Failure::new(error, &pass));
        }
        let mut note = |result: Result| {
            failures.extend(result.err().map(|error| cleanup_failure(error, &pass, start)));
            start = Instant::now();
        };
        pass.enter(Phase::Cleanup);
        if self.progress >= Progress::AppIsUp && !pass.context.environment.app.was_never_up() {
            let is_built = self.progress == Progress::DataIsBuilt;
            let may_be_gone = match is_built {
                _ if self.is_cut_short => MayBeGone::OrNeverDone,
                true => MayBeGone::IfDeletedOrNeverMade,
                false => MayBeGone::Always,
            };
            // What rows and earlier tries of a repeated write made goes first, while its parents
            // still exist.
            let blocks = &pass.context.script.cleanup;
            let tries = pass.names.take_leftovers().into_iter();
            let rows = std::mem::take(&mut self.made_by_rows).into_iter();
            let tries = tries.map(|captures| (captures, Origin::FailedTry, MayBeGone::Always));
            for (captures, origin, may_be_gone) in
                tries.chain(rows.map(|it| (it, Origin::Row, may_be_gone)))
            {
                let reads_one = |request: &&SetupRequest| {
                    captures.iter().any(|it| request.names.contains(&it.0))
                };
                let requests: Vec<_> = blocks.iter().filter(reads_one).collect();
                let shadowed = pass.names.shadow(captures, origin);
                for request in requests {
                    note(self.clean_up(request, may_be_gone).await);
                }
                pass.names.restore(shadowed);
            }
            for request in blocks {
                note(self.clean_up(request, may_be_gone).await);
            }
        }
        pass.transcript.start_anew();
        if self.progress >= Progress::AppIsUp {
            note(self.code.cleanup().await.or_else(|error| self.unless_never_made(error)));
        }
        pass.transcript.start_anew();
        while let Some(undone) = self.code.undo_next().await {
            note(undone);
            pass.transcript.start_anew();
        }
        note(pass.breaches.add_to(Ok(()), Span::default()));
        if self.code.lost_a_thread() {
            let why =
                "what a function that hung had deferred, or kept in its state, was not cleaned up";
            note(Err(Error::failed(why)));
        }
        self.cleanup_failures = Some(failures);
    }

    /// Cleans up, and stops the pass's app. Gives all that failed in either.
    pub(crate) async fn close(mut self) -> Vec<Failure> {
        self.remove_data().await;
        let (pass, start) = (self.pass.clone(), Instant::now());
        let mut failures = self.cleanup_failures.take().unwrap_or_default();
        self.browser.close().await;
        // The app may call out as it stops, so its mocks stop after it.
        for error in self.code.stop_app().await {
            failures.push(cleanup_failure(error, &pass, start));
        }
        if let Some(outbound) = Outbound::of(&pass)
            && let Err(error) = outbound.end_cleanup(&self.code).await
        {
            failures.push(Failure::new(error, &pass));
        }
        failures
    }

    async fn clean_up(&mut self, request: &SetupRequest, may_be_gone: MayBeGone) -> Result {
        let sent = setup::send(request, may_be_gone, &self.pass, &mut self.code).await;
        sent.or_else(|error| self.unless_never_made(error))
    }

    /// There is nothing to remove where the name, or the state, was never there. But a near miss
    /// of a name that has a value is a typo, which would leave data behind in every run.
    fn unless_never_made(&self, error: Error) -> Result {
        let was_never_made = match &error.kind {
            ErrorKind::Unbound(name) => {
                self.pass.context.script.names.gets_a_value(name)
                    || self.pass.names.near_miss(name).is_none()
            }
            ErrorKind::NoState => self.progress < Progress::FunctionRan,
            ErrorKind::Failed | ErrorKind::Blocked => false,
        };
        if was_never_made { Ok(()) } else { Err(error) }
    }
}

fn cleanup_failure(error: Error, pass: &PassState, start: Instant) -> Failure {
    Failure::new(error.within("Cleanup"), pass).with_app_lines(pass, start)
}

/// `row` is the index of the row whose turn it is, in a step that has a table.
#[cfg_attr(not(feature = "ui"), allow(unused_variables))]
async fn run_step(
    cell: PlannedCell,
    row: Option<usize>,
    pass: &PassState,
    browser: &Arc<PassBrowser>,
    code: &mut UserCode,
) -> Result {
    let step = &pass.context.script.steps[cell.step];
    pass.earlier_replies.forget().await;
    match (&step.kind, step.by_hand) {
        (StepKind::Api(step), Some(function)) => {
            api::run_by_hand(function, step, cell, pass, code).await?
        }
        (StepKind::Api(step), None) => {
            let of_row = row.map(|row| Box::new(step.for_row(row)));
            api::run(of_row.as_deref().map_or(step, |it| it), cell, pass, code).await?
        }
        #[cfg(feature = "ui")]
        (StepKind::Ui(step), by_hand) => {
            Box::pin(super::ui::run(step, by_hand, cell, browser, code)).await?;
        }
        #[cfg(not(feature = "ui"))]
        (StepKind::Ui(_), _) => return Err(crate::browser::absent()),
    }
    let is_by_hand = step.by_hand.is_some() && step.as_api().is_some();
    denial::require_signed_in(is_by_hand && cell.outcome == Outcome::Denied, pass).await
}

/// Adds the verdicts on the OpenAPI document and on the app's outbound calls to `result`.
async fn end_step(result: Result, pass: &PassState) -> Result {
    let request = pass.context.api_step().and_then(|step| step.request.as_ref());
    let result = pass.breaches.add_to(result, request.map(|it| it.target.span).unwrap_or_default());
    match Outbound::of(pass) {
        Some(outbound) => Box::pin(outbound.end_step(result)).await,
        None => result,
    }
}

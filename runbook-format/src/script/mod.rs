//! What a runbook sends, does and checks.
//!
//! A [`Script`] is a runbook read together with the [`Code`] that goes with it. Every sentence of
//! a step ends up as a built-in check, a call of a function, a note or a [`Fault`].

mod claims;
mod errand;
mod expectation;
mod fault;
mod pattern;
mod phrases;
mod prose;
mod quote;
mod reading;
mod request;
mod statuses;
mod template;
pub mod ui;

use std::collections::{HashMap, HashSet};

use claims::Reader;
pub use errand::Errand;
pub use expectation::{Checks, Covered, Effect, Expectation, ReadBack, Rule, Subject, Test};
pub use fault::{Fault, Remedy};
pub use pattern::{Key, Path, Pattern, Shape, Type};
pub use quote::Quote;
use reading::Place;
pub use request::{Body, Request};
use runbook_core::diagnostic::{Diagnostic, Spanned};
pub use statuses::Statuses;
pub use template::{BUILT_IN, Piece, Template, is_built_in};

use crate::syntax::{Part, Step};
use crate::{
    Case, Outcome, PlannedCell, PlannedPass, Role, Runbook, StepId, Surface, Text, UpstreamMode,
};

/// What the functions and the attribute of a runbook's module say. The default is no code.
#[derive(Debug, Clone, Default)]
pub struct Code {
    pub covers: Vec<Covers>,
    /// Text that is no claim.
    pub notes: Vec<Quote>,
    /// The steps that a function runs.
    pub by_hand: Vec<StepId>,
    pub has_preconditions: bool,
    pub has_cleanup: bool,
}

/// The text that one function checks.
#[derive(Debug, Clone)]
pub struct Covers {
    pub quote: Quote,
    /// Whether the function also takes the code block that follows the text.
    pub takes_block: bool,
}

/// A runbook, ready to run.
#[derive(Debug, Clone)]
pub struct Script {
    pub preconditions: Vec<Errand>,
    /// In file order.
    pub steps: Vec<StepScript>,
    pub cleanup: Vec<Errand>,
    /// The places in [`Code::covers`] of the functions whose text stands nowhere.
    pub unmatched_covers: Vec<usize>,
    /// The same for [`Code::notes`].
    pub unmatched_notes: Vec<usize>,
    /// What blocks whole passes: those of one case, or all.
    faults: Vec<(Option<Case>, Fault)>,
    names: HashMap<String, Uses>,
}

/// One step, ready to run.
#[derive(Debug, Clone)]
pub struct StepScript {
    /// Who signs the request, where that is not the pass's role.
    pub account: Option<Role>,
    /// The claims above `Expected:`, which in a ui step are its Actions.
    pub before: Vec<Effect>,
    /// `Page:`.
    pub page: Option<Spanned<Template>>,
    pub request: Option<Request>,
    common: Expectation,
    by_line: Vec<Expectation>,
    /// What blocks the step for every role.
    faults: Vec<Fault>,
    /// The place in [`Code::by_hand`], if a function runs the step.
    pub by_hand: Option<usize>,
}

/// Where a `<name>` stands.
#[derive(Debug, Clone, Default)]
struct Uses {
    in_steps: Vec<usize>,
    /// The steps with an expectation that could capture it.
    captors: Vec<usize>,
    in_cleanup: bool,
}

impl Script {
    pub fn new(runbook: &Runbook, code: &Code) -> Self {
        let mut reader = Reader::new(code, runbook.front.surface);
        let mut names: HashMap<String, Uses> = HashMap::new();
        let mut steps = Vec::with_capacity(runbook.steps.len());
        for (index, step) in runbook.steps.iter().enumerate() {
            let by_hand = code.by_hand.iter().position(|id| *id == step.id.value);
            let (mut script, mentions) = match by_hand {
                Some(_) => StepScript::new(runbook, step, &mut reader.with_notes_only()),
                None => StepScript::new(runbook, step, &mut reader),
            };
            if by_hand.is_some() {
                script.by_hand = by_hand;
                script.drop_claims();
            }
            for name in mentions {
                names.entry(name).or_default().in_steps.push(index);
            }
            let expectations = script.by_line.iter().chain([&script.common]);
            for name in expectations.flat_map(Expectation::capturable).collect::<HashSet<_>>() {
                names.entry(name.to_owned()).or_default().captors.push(index);
            }
            steps.push(script);
        }

        let mut faults: Vec<_> =
            runbook.strays.iter().map(|&at| (None, Fault::stray(at))).collect();
        let preconditions = errand::read(&runbook.preconditions, runbook, &mut faults);
        let cleanup = errand::read(&runbook.cleanup, runbook, &mut faults);
        if !code.has_preconditions {
            faults.extend(errand::unbuilt_cases(runbook, &preconditions));
            faults.extend(errand::unsent(
                &runbook.preconditions,
                &preconditions,
                Remedy::Preconditions,
            ));
        }
        if !code.has_cleanup && !code.has_preconditions {
            faults.extend(errand::unsent(&runbook.cleanup, &cleanup, Remedy::Cleanup));
        }
        for name in errand::mentions(&runbook.cleanup, code.has_cleanup) {
            names.entry(name.to_owned()).or_default().in_cleanup = true;
        }
        let (unmatched_covers, unmatched_notes) = reader.unmatched();
        let mut script = Self {
            preconditions,
            steps,
            cleanup,
            unmatched_covers,
            unmatched_notes,
            faults,
            names,
        };
        if !code.has_preconditions {
            (0..runbook.steps.len())
                .for_each(|step| script.refuse_borrowed_credentials(runbook, step));
        }
        script
    }

    /// A test named `as anonymous` that gets in with someone's token would prove the opposite.
    fn refuse_borrowed_credentials(&mut self, runbook: &Runbook, place: usize) {
        let (step, script) = (&runbook.steps[place], &self.steps[place]);
        let mut headers = script.request.iter().flat_map(|request| &request.headers);
        let Some((_, Spanned { value, span })) =
            headers.find(|header| header.0 == http::header::AUTHORIZATION)
        else {
            return;
        };
        let is_for_all =
            step.roles.is_empty() && step.role_lines.is_empty() && runbook.front.roles.len() > 1;
        let is_own = value.names().any(|name| name == "role" || self.could_capture(name));
        if is_for_all
            && !is_own
            && script
                .common
                .checks
                .status
                .is_some_and(|status| status.value.all(|one| one.is_success()))
        {
            let problem = Diagnostic::new(
                *span,
                "every role would send these credentials in place of its own",
            )
            .help("remove the header, or limit the step with `Roles:`");
            self.steps[place].faults.push(problem.into());
        }
    }

    /// Every fault once, in file order, but for those of the `waived` steps.
    pub fn faults(&self, waived: impl Fn(usize) -> bool) -> Vec<&Fault> {
        let steps = self
            .steps
            .iter()
            .enumerate()
            .filter(|(index, step)| !waived(*index) && step.by_hand.is_none());
        let of_steps = steps.flat_map(|(_, step)| {
            let expectations = step.by_line.iter().chain([&step.common]);
            step.faults.iter().chain(expectations.flat_map(|expectation| &expectation.faults))
        });
        let mut all: Vec<&Fault> = of_steps.chain(self.faults.iter().map(|f| &f.1)).collect();
        all.sort_by_key(|fault| (fault.diagnostic.span, fault.remedy.is_some()));
        all.dedup_by_key(|fault| fault.diagnostic.span);
        all
    }

    /// Whether a function would mend any of its faults.
    pub fn lacks_code(&self) -> bool {
        self.faults(|_| false).iter().any(|fault| fault.remedy.is_some())
    }

    /// What keeps a whole pass from running.
    pub fn faults_of(&self, pass: &PlannedPass) -> impl Iterator<Item = &Fault> {
        let applies = |case: &Option<Case>| case.is_none() || *case == pass.data_case;
        self.faults.iter().filter(move |(case, _)| applies(case)).map(|(_, fault)| fault)
    }

    /// The steps that could capture `name`, in file order.
    pub fn captors(&self, name: &str) -> &[usize] {
        self.names.get(name).map_or(&[], |uses| &uses.captors)
    }

    /// Whether Cleanup reads `name`.
    pub fn cleanup_reads(&self, name: &str) -> bool {
        self.names.get(name).is_some_and(|uses| uses.in_cleanup)
    }

    /// Whether a descendant of `step` reads `name`.
    pub fn descendant_reads(&self, runbook: &Runbook, step: usize, name: &str) -> bool {
        let readers = self.names.get(name).map_or(&[][..], |uses| &uses.in_steps);
        readers.iter().any(|&reader| runbook.tree.descends(reader, step))
    }

    /// The names that Cleanup reads, and that no block captures.
    pub fn uncaptured_in_cleanup(&self) -> impl Iterator<Item = &str> {
        let names =
            self.names.iter().filter(|(name, uses)| uses.in_cleanup && !self.could_capture(name));
        names.map(|(name, _)| name.as_str())
    }

    /// Whether some block captures `name`, in one pass or another.
    pub fn could_capture(&self, name: &str) -> bool {
        let mut in_errands =
            self.preconditions.iter().chain(&self.cleanup).flat_map(|errand| errand.checks.names());
        !self.captors(name).is_empty() || in_errands.any(|(own, _)| own == name)
    }

    /// Every name that some step or Cleanup mentions.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.keys().map(String::as_str)
    }
}

impl StepScript {
    /// What the step expects in one cell.
    pub fn expectation(&self, cell: PlannedCell) -> &Expectation {
        cell.line.map_or(&self.common, |line| &self.by_line[line])
    }

    /// What keeps one cell from being checked in full.
    pub fn faults_of(&self, cell: PlannedCell) -> impl Iterator<Item = &Fault> {
        self.faults.iter().chain(&self.expectation(cell).faults).filter(|_| self.by_hand.is_none())
    }

    /// Also gives every name that the step mentions outside its notes.
    fn new(runbook: &Runbook, step: &Step, reader: &mut Reader<'_>) -> (Self, HashSet<String>) {
        let before = reader.read(&step.before, Place::Before);
        let common = reader.read(&step.expected, Place::Expected);
        let lines: Vec<_> =
            step.role_lines.iter().map(|l| reader.read(&l.parts, Place::RoleLine)).collect();
        let readings = lines.iter().chain([&before, &common]);
        let mut mentions: HashSet<String> =
            readings.flat_map(|r| r.mentions.iter().chain(&r.body_mentions)).cloned().collect();
        let page = step.page.as_ref().map(|page| Spanned::new(ui::route(&page.value), page.span));
        mentions.extend(page.iter().flat_map(|page| {
            template::names(&page.value.to_string()).map(String::from).collect::<Vec<_>>()
        }));

        let by_line = step.role_lines.iter().zip(lines);
        let mut script = Self {
            account: step.account.as_ref().map(|account| account.value.clone()),
            by_line: by_line
                .map(|(line, own)| Expectation::of_role(line, own, &common, &before))
                .collect(),
            common: Expectation::common(common, &before),
            before: before.effects,
            page,
            request: before.request,
            faults: before.faults,
            by_hand: None,
        };
        if runbook.front.surface == Surface::Ui {
            script.check_ui(runbook, step);
        } else if !before.has_request_block {
            script.faults.push(Fault::by_hand(step, "has no `http` block to send"));
        } else if script.common.checks.status.is_none() {
            script.faults.push(Fault::by_hand(step, "has no status right after `Expected:`"));
        }
        script.faults.extend(account_against_roles(runbook, step));
        // Such a line is common text, so it would otherwise block only the roles that are allowed.
        script
            .faults
            .extend(script.common.faults.iter().filter_map(|fault| fault.as_role_line(runbook)));
        (script, mentions)
    }

    /// A ui step has no status to fall back on, so each role that runs it needs a check.
    fn check_ui(&mut self, runbook: &Runbook, step: &Step) {
        let is_live = runbook.front.upstream == UpstreamMode::Live;
        let lines = step.role_lines.iter().map(|line| (line.outcome.value, line.outcome.span));
        let common = (Outcome::Allowed, step.expected_label.unwrap_or(step.id.span));
        for (expectation, (outcome, span)) in
            self.by_line.iter_mut().zip(lines).chain([(&mut self.common, common)])
        {
            let checks =
                expectation.effects.iter().any(|effect| !matches!(effect, Effect::Action(_)));
            if !checks && outcome != Outcome::Denied && expectation.faults.is_empty() {
                let problem =
                    Diagnostic::new(span, format!("{} has nothing to check here", step.id.value));
                expectation
                    .faults
                    .push(problem.help("say what the page shows, or what does not appear").into());
            }
        }
        let effects = self
            .by_line
            .iter()
            .chain([&self.common])
            .flat_map(|own| &own.effects)
            .chain(&self.before);
        for effect in effects.filter(|_| is_live) {
            if let Effect::Sight(Spanned {
                value: ui::Sight::Sends(..) | ui::Sight::SendsNo(_),
                span,
            }) = effect
            {
                let problem =
                    Diagnostic::new(*span, "only the mock of a mocked runbook sees what is sent");
                self.faults.push(
                    problem.help("set `upstream: mocked`, or check what the page shows").into(),
                );
            }
        }
        if let Some(page) = step.page.as_ref().filter(|page| !page.value.starts_with('/')) {
            self.faults
                .push(Diagnostic::new(page.span, "a page is a path, which starts with `/`").into());
        }
    }

    /// A function stands for all of the prose. A block that is not JSON stays a fault of the
    /// expectation, in case that function asks for it to be checked.
    fn drop_claims(&mut self) {
        self.faults.clear();
        for expectation in self.by_line.iter_mut().chain([&mut self.common]) {
            expectation.faults.retain(|fault| fault.remedy.is_none());
        }
    }
}

/// A test named `as viewer` that signs in as admin would prove nothing about viewer.
fn account_against_roles(runbook: &Runbook, step: &Step) -> Option<Fault> {
    let Spanned { value: account, span } = step.account.as_ref()?;
    let runs = |role: &&Role| step.roles.is_empty() || step.roles.iter().any(|r| r.value == **role);
    let other = runbook.front.roles.iter().filter(runs).find(|role| *role != account)?;
    let message =
        format!("{} runs as {other}, but `As:` would sign it in as {account}", step.id.value);
    let help = format!("replace it with `Roles: {account}`, or with role lines");
    (!runbook.front.is_migrating()).then(|| Diagnostic::new(*span, message).help(help).into())
}

/// The Actions and checks in a text that a function wrote. Fails on anything else in it.
pub fn ui_effects(text: &str) -> Result<Vec<Effect>, String> {
    let mut prose = Text::default();
    text.lines().for_each(|line| prose.push_prose(line, 0));
    let reading =
        Reader::new(&Code::default(), Surface::Ui).read(&[Part::Prose(prose)], Place::Before);
    match reading.faults.into_iter().next() {
        Some(Fault { remedy: Some(Remedy::Covers(rest)), .. }) => {
            Err(format!("this is no built-in phrase: {rest}"))
        }
        Some(fault) => Err(fault.diagnostic.message),
        None => Ok(reading.effects),
    }
}

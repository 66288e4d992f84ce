//! A ui step: its page, its Actions, and what each role must see.

use std::time::Duration;

use runbook_core::diagnostic::{Diagnostic, Span, Spanned};

use super::claims::{ByRole, ClaimList, Covered, ReadBack, Remarks};
use super::code::QuoteFinder;
use super::fault::{Fault, Zone};
use super::paragraph::{self, Collector};
use crate::foreign_syntax::{refuse_double_braces, refuse_words_after};
use crate::pattern::{Modifier, Pattern};
use crate::phrases::api::ApiPhrase;
use crate::phrases::ui::{Action, UiCheck, UiPhrase, route};
use crate::phrases::{Cursor, LeadIn, flow};
use crate::request::Request;
use crate::syntax::{Block, Part, Step};
use crate::template::Template;
use crate::{Outcome, Runbook, Surface, UpstreamMode};

/// What a ui step does and checks.
#[derive(Debug, Clone)]
pub struct UiStep {
    /// `Page:`.
    pub page: Option<Spanned<Template>>,
    /// What stands above `Expected:`.
    pub actions: Vec<UiClaim>,
    /// What each role must see.
    pub expected: ByRole<Vec<UiClaim>>,
}

/// One sentence of a ui step.
#[derive(Debug, Clone)]
pub enum UiClaim {
    /// Something that the user does.
    Action(Spanned<Action>),
    /// Something that the user sees.
    Check(Spanned<UiCheck>),
    /// A request to the API.
    ReadBack(Box<ReadBack>),
    /// A function.
    Covered(Covered),
    /// A pause before the next one.
    Wait(Spanned<Duration>),
}

impl From<ReadBack> for UiClaim {
    fn from(read_back: ReadBack) -> Self {
        Self::ReadBack(Box::new(read_back))
    }
}

impl UiClaim {
    /// The request that it sends, or says that the page sends.
    pub(super) fn request(&self) -> Option<&Request> {
        match self {
            Self::ReadBack(read_back) => Some(&read_back.request),
            Self::Check(Spanned { value: UiCheck::Sends { request, .. }, .. }) => Some(request),
            _ => None,
        }
    }
}

impl UiStep {
    /// Also gives the remarks on the whole step, and those on each role's text. `before` is the
    /// text above `Expected:`, less each `Given:` that has a request.
    pub(super) fn read(
        runbook: &Runbook,
        index: usize,
        before: &[Part],
        quotes: &mut QuoteFinder<'_>,
    ) -> (Self, Remarks, ByRole<Remarks>) {
        let step = &runbook.steps[index];
        let (actions, mut step_remarks) = read_claims(before, Zone::Before, quotes);
        let (common, common_remarks) = read_claims(&step.expected, Zone::Expected, quotes);
        let (mut expected, mut remarks) = (ByRole::new(common), ByRole::new(common_remarks));
        for line in &step.role_lines {
            let (mut claims, mut line_remarks) = read_claims(&line.parts, Zone::RoleLine, quotes);
            if !line.outcome.value.closes_branch() {
                claims.splice(..0, expected.common.iter().cloned());
                line_remarks.extend(&remarks.common);
            }
            // With no text, `denied` is a 401, a 403 or the page to sign in.
            if line.outcome.value != Outcome::Denied {
                require_a_check(&claims, step, line.outcome.span, &mut line_remarks);
            }
            expected.lines.push(claims);
            remarks.lines.push(line_remarks);
        }
        if runbook.reach.steps.get(index).is_none_or(|reach| reach.lets_someone_in) {
            let label = step.expected_label.unwrap_or(step.id.span);
            require_a_check(&expected.common, step, label, &mut remarks.common);
        }

        let page = step.page.as_ref().map(|page| Spanned::new(route(&page.value), page.span));
        let script = Self { page, actions, expected };
        if runbook.front.upstream == UpstreamMode::Live {
            script.refuse_checks_of_the_mock(&mut step_remarks);
        }
        if let Some(page) = &script.page {
            step_remarks.mentions.extend(page.value.names().map(String::from));
            if !page.value.to_string().starts_with('/') {
                let problem = Diagnostic::new(
                    page.span,
                    "`Page:` takes a path that starts with `/`, as in `Page: /invoices`",
                );
                step_remarks.faults.push(problem.into());
            }
            let route = page.value.with_names_as("_");
            step_remarks.fault_if(refuse_words_after(
                route.split(['?', '#']).next().unwrap_or_default(),
                page.span,
            ));
        }
        (script, step_remarks, remarks)
    }

    fn refuse_checks_of_the_mock(&self, remarks: &mut Remarks) {
        for claim in self.expected.iter().flatten().chain(&self.actions) {
            if let UiClaim::Check(check) = claim
                && matches!(check.value, UiCheck::Sends { .. } | UiCheck::SendsNo(_))
            {
                let message = "what the page sends can be checked only in a mocked runbook";
                let help = "set `upstream: mocked`, or check what the page shows";
                remarks.fault(check.span, message, help);
            }
        }
    }

    /// The names that some role's checks could capture.
    pub(super) fn capturable(&self) -> Vec<(&str, Span)> {
        let mut names = Vec::new();
        for claim in self.actions.iter().chain(self.expected.iter().flatten()) {
            match claim {
                UiClaim::Covered(claim) => names.extend(claim.capturable()),
                UiClaim::ReadBack(read_back) => names.extend(read_back.checks.capturable()),
                UiClaim::Check(Spanned {
                    value: UiCheck::Sends { body: Some(body), .. }, ..
                }) => {
                    names.extend(body.capturable());
                }
                _ => {}
            }
        }
        names
    }
}

/// A ui step has no status to fall back on, so each role that runs it needs a check.
fn require_a_check(claims: &[UiClaim], step: &Step, span: Span, remarks: &mut Remarks) {
    let only_acts =
        claims.iter().all(|claim| matches!(claim, UiClaim::Action(_) | UiClaim::Wait(_)));
    if only_acts && remarks.faults.is_empty() {
        let message = format!("{} has nothing to check here", step.id.value);
        remarks.fault(span, message, "say what the page shows, or what does not appear");
    }
}

pub(super) fn read_claims(
    parts: &[Part],
    zone: Zone,
    quotes: &mut QuoteFinder<'_>,
) -> (Vec<UiClaim>, Remarks) {
    let has_read_back = parts.iter().any(|part| {
        matches!(part, Part::Prose(text) if text.as_str().to_ascii_lowercase().contains("read-back"))
    });
    let mut text =
        UiText { zone, has_read_back, list: ClaimList::new(), remarks: Remarks::default() };
    paragraph::read(parts, quotes, &mut text);
    text.list.close_read_back(&mut text.remarks);
    if let Some(UiClaim::Wait(time)) = text.list.claims.last() {
        text.remarks.idle_wait(time.span);
    }
    (text.list.claims, text.remarks)
}

/// The phrases that make sense in a ui step.
enum Phrase {
    /// About the reply to a read-back, with its text as written.
    Api(Box<ApiPhrase>, String),
    Ui(Box<UiPhrase>),
    Wait(Duration),
}

/// What stands in one zone of a ui step.
struct UiText {
    zone: Zone,
    /// Without one, "The list is empty" speaks of the page, and is no api phrase.
    has_read_back: bool,
    list: ClaimList<UiClaim>,
    remarks: Remarks,
}

impl UiText {
    fn read_reply_phrase(&self, cursor: &mut Cursor<'_>) -> Option<Phrase> {
        if !self.has_read_back {
            return None;
        }
        let start = cursor.rest;
        match ApiPhrase::read(cursor)? {
            ApiPhrase::ReadBack(_) | ApiPhrase::LeadIn(_) => None,
            phrase => {
                Some(Phrase::Api(Box::new(phrase), start[..start.len() - cursor.rest.len()].into()))
            }
        }
    }

    fn add_reply_phrase(&mut self, phrase: ApiPhrase, written: &str, span: Span) {
        self.remarks.fault_if(refuse_double_braces(written, |_| span));
        match self.list.read_back() {
            Some(response) => response.add_phrase(phrase, span),
            None => {
                self.remarks.faults.push(Fault::unchecked(written, span, self.zone, Surface::Ui))
            }
        }
    }

    /// The confirmation is that of the last Action.
    fn plan_dismissal(&mut self, span: Span) {
        let claims = &mut self.list.claims;
        match claims
            .iter()
            .rposition(|claim| matches!(claim, UiClaim::Action(_) | UiClaim::Covered(_)))
        {
            Some(last) => {
                claims.insert(last, UiClaim::Action(Spanned::new(Action::PlanDismissal, span)))
            }
            None => {
                let help = "put it after the Action that asks, as in `Click \"Delete\" and dismiss the confirmation`";
                self.remarks.fault(span, "no Action before this asks for a confirmation", help);
            }
        }
    }

    /// The block belongs to the open read-back, or else to a `The page sends…` just before it.
    /// Otherwise it stays, and is reported as unchecked.
    fn add_lead_in(&mut self, lead_in: LeadIn, span: Span, next_block: &mut Option<&Block>) {
        if let Some(response) = self.list.read_back() {
            if let Some(block) = response.add_lead_in(lead_in, span, next_block) {
                self.remarks.mention(block.content.as_str());
            }
            return;
        }
        let Some(UiClaim::Check(last)) = self.list.claims.last_mut() else { return };
        let UiCheck::Sends { body: body @ None, .. } = &mut last.value else { return };
        let Some(block) = next_block.take_if(|_| !matches!(lead_in, LeadIn::BodyIs)) else {
            return;
        };
        self.remarks.mention(block.content.as_str());
        match Pattern::from_block(block) {
            Ok(mut pattern) => {
                if matches!(lead_in, LeadIn::WithExactly) {
                    pattern.modify(&Modifier::NoOtherKeys(None));
                }
                self.remarks.fault_if(pattern.refuse_empty_objects());
                *body = Some(pattern);
            }
            Err(problem) => self.remarks.faults.push(problem.into()),
        }
    }
}

impl Collector for UiText {
    type Phrase = Phrase;
    const SURFACE: Surface = Surface::Ui;

    fn zone(&self) -> Zone {
        self.zone
    }

    fn remarks(&mut self) -> &mut Remarks {
        &mut self.remarks
    }

    fn read_phrase(&self, cursor: &mut Cursor<'_>, block: Option<&Block>) -> Option<Phrase> {
        // An Action waits for its control by itself.
        if self.zone != Zone::Before
            && let Some(time) = cursor.attempt(flow::wait)
        {
            return Some(Phrase::Wait(time));
        }
        let Some(phrase) = cursor.attempt(UiPhrase::read) else {
            return self.read_reply_phrase(cursor);
        };
        match phrase {
            UiPhrase::ReadBack(_) | UiPhrase::LeadIn(_) if self.zone == Zone::Before => None,
            // After `Expected:`, these words claim that the app does not reload, which nothing checks.
            UiPhrase::Action(Action::Stay) if self.zone != Zone::Before => None,
            UiPhrase::LeadIn(lead_in) if !lead_in.fits(block) => None,
            phrase => Some(Phrase::Ui(Box::new(phrase))),
        }
    }

    fn add_phrase(&mut self, phrase: Phrase, span: Span, next_block: &mut Option<&Block>) {
        let phrase = match phrase {
            Phrase::Api(phrase, written) => return self.add_reply_phrase(*phrase, &written, span),
            Phrase::Ui(phrase) => *phrase,
            Phrase::Wait(time) => {
                return self.list.claims.push(UiClaim::Wait(Spanned::new(time, span)));
            }
        };
        match phrase {
            UiPhrase::Action(action) => {
                if matches!(action, Action::Dismiss) {
                    self.plan_dismissal(span);
                }
                self.list.claims.push(UiClaim::Action(Spanned::new(action, span)));
            }
            UiPhrase::Check(check) => {
                self.list.close_read_back(&mut self.remarks);
                self.list.claims.push(UiClaim::Check(Spanned::new(check, span)));
            }
            UiPhrase::ReadBack(phrase) => self.list.open_read_back(phrase, span, &mut self.remarks),
            UiPhrase::LeadIn(lead_in) => self.add_lead_in(lead_in, span, next_block),
        }
    }

    fn add_covered(&mut self, covered: Covered) {
        self.list.claims.push(UiClaim::Covered(covered));
    }

    fn add_block(&mut self, block: &Block) {
        self.remarks.mention(block.content.as_str());
        match self.list.read_back() {
            Some(response) if response.wants(block) => {
                self.remarks.fault_if(response.add_block(block));
            }
            _ if self.zone == Zone::Before => self.remarks.unsent_block(block),
            _ => self.remarks.unchecked_block(block),
        }
    }
}

//! An api step: its request, and what each role must get.

use std::time::Duration;

use http::{HeaderName, StatusCode};
use runbook_core::diagnostic::{Span, Spanned};

use super::claims::{ByRole, ClaimList, Covered, ReadBack, Remarks};
use super::code::QuoteFinder;
use super::draft::ResponseDraft;
use super::fault::{Fault, Zone};
use super::outbound::{CallClaim, Stub};
use super::paragraph::{self, Collector};
use super::role_block;
use crate::pattern::Modifier;
use crate::phrases::api::{ApiPhrase, Checks, follow_redirects};
use crate::phrases::{Cursor, SendsPhrase, Statuses, StubPhrase};
use crate::request::{Redirects, Request, without_comments};
use crate::syntax::{Block, Part, RoleLine, Step};
use crate::template::names;
use crate::{Outcome, Surface};

/// What an api step sends and checks.
#[derive(Debug, Clone)]
pub struct ApiStep {
    /// The claims above `Expected:`. Their functions run first, and may change the request.
    pub before: Vec<Covered>,
    /// How the upstreams answer during the step.
    pub stubs: Vec<Stub>,
    /// `None` if the step has no `http` block that can be sent.
    pub request: Option<Request>,
    /// What each role must get.
    pub expected: ByRole<Expectation>,
    /// The request's headers that have one value for several roles, of which some are to get in.
    pub shared_headers: Vec<Spanned<HeaderName>>,
}

/// Everything that is checked in one cell of an api step.
#[derive(Debug, Clone)]
pub struct Expectation {
    /// What the response must be.
    pub checks: Checks,
    /// What runs after the response has passed, in order.
    pub follow_ups: Vec<FollowUp>,
}

/// A claim about something other than the response.
#[derive(Debug, Clone)]
pub enum FollowUp {
    /// A further request.
    ReadBack(Box<ReadBack>),
    /// What the app sends to an upstream.
    Call(Box<CallClaim>),
    /// A function.
    Covered(Covered),
}

impl From<ReadBack> for FollowUp {
    fn from(read_back: ReadBack) -> Self {
        Self::ReadBack(Box::new(read_back))
    }
}

impl FollowUp {
    pub(super) fn span(&self) -> Span {
        match self {
            Self::ReadBack(read_back) => read_back.request.target.span,
            Self::Call(claim) => claim.span,
            Self::Covered(claim) => claim.span,
        }
    }

    fn as_call(&self) -> Option<&CallClaim> {
        match self {
            Self::Call(claim) => Some(claim),
            Self::ReadBack(_) | Self::Covered(_) => None,
        }
    }
}

impl Expectation {
    /// The read-backs among the follow-ups.
    pub fn read_backs(&self) -> impl Iterator<Item = &ReadBack> {
        self.follow_ups.iter().filter_map(|follow_up| match follow_up {
            FollowUp::ReadBack(read_back) => Some(&**read_back),
            FollowUp::Call(_) | FollowUp::Covered(_) => None,
        })
    }

    /// The `The app sends …` among the follow-ups.
    pub fn calls(&self) -> impl Iterator<Item = &CallClaim> {
        self.follow_ups.iter().filter_map(FollowUp::as_call)
    }
}

impl ApiStep {
    /// Also gives the remarks on the whole step, and those on each role's text.
    pub(super) fn read(
        step: &Step,
        upstreams: &[String],
        quotes: &mut QuoteFinder<'_>,
    ) -> (Self, Remarks, ByRole<Remarks>) {
        let mut request = RequestText { upstreams, ..RequestText::default() };
        paragraph::read(&step.before, quotes, &mut request);
        let common = ResponseText::read(&step.expected, Zone::Expected, upstreams, quotes);

        let (expectation, common_remarks) = common.clone().finish(request.repeat);
        let (mut expected, mut remarks) = (ByRole::new(expectation), ByRole::new(common_remarks));
        for line in &step.role_lines {
            let mut text = ResponseText::read(&line.parts, Zone::RoleLine, upstreams, quotes);
            if line.outcome.value.closes_branch() {
                text.imply_refusal(line);
            } else {
                text.inherit(&common, line.outcome.value);
            }
            let (expectation, line_remarks) = text.finish(request.repeat);
            expected.lines.push(expectation);
            remarks.lines.push(line_remarks);
        }

        if !request.has_block {
            request.remarks.faults.push(Fault::by_hand(step, "has no `http` block to send"));
        } else if expected.common.checks.status.is_none() {
            let fault = Fault::by_hand(step, "has no status right after `Expected:`");
            request.remarks.faults.push(fault);
        }
        let script = Self {
            before: request.before,
            stubs: request.stubs,
            request: request.request.map(|sent| Request { redirects: request.redirects, ..sent }),
            expected,
            shared_headers: Vec::new(),
        };
        (script, request.remarks, remarks)
    }

    /// The names that some role's checks could capture.
    pub(super) fn capturable(&self) -> Vec<(&str, Span)> {
        let mut names: Vec<_> = self.before.iter().flat_map(Covered::capturable).collect();
        for expectation in self.expected.iter() {
            names.extend(expectation.checks.capturable());
            for follow_up in &expectation.follow_ups {
                names.extend(match follow_up {
                    FollowUp::ReadBack(read_back) => read_back.checks.capturable(),
                    FollowUp::Covered(claim) => claim.capturable(),
                    FollowUp::Call(call) => call.checks.capturable(),
                });
            }
        }
        names
    }
}

/// What stands above `Expected:`.
#[derive(Default)]
struct RequestText<'a> {
    upstreams: &'a [String],
    before: Vec<Covered>,
    stubs: Vec<Stub>,
    request: Option<Request>,
    /// Also true when the `http` block cannot be read.
    has_block: bool,
    redirects: Redirects,
    repeat: Option<Duration>,
    remarks: Remarks,
}

/// The phrases that make sense above `Expected:`.
enum RequestPhrase {
    Repeat(Duration),
    Stub(Box<StubPhrase>),
    Redirects(Redirects),
}

impl Collector for RequestText<'_> {
    type Phrase = RequestPhrase;
    const SURFACE: Surface = Surface::Api;

    fn zone(&self) -> Zone {
        Zone::Before
    }

    fn upstreams(&self) -> &[String] {
        self.upstreams
    }

    fn remarks(&mut self) -> &mut Remarks {
        &mut self.remarks
    }

    fn read_phrase(&self, cursor: &mut Cursor<'_>, block: Option<&Block>) -> Option<RequestPhrase> {
        if let Some(stub) = cursor.attempt(|cursor| StubPhrase::read(cursor, block)) {
            return Some(RequestPhrase::Stub(Box::new(stub)));
        }
        if let Some(redirects) = cursor.attempt(follow_redirects) {
            return Some(RequestPhrase::Redirects(redirects));
        }
        match ApiPhrase::read(cursor)? {
            ApiPhrase::Repeat(limit) => Some(RequestPhrase::Repeat(limit)),
            _ => None,
        }
    }

    fn add_phrase(&mut self, phrase: RequestPhrase, span: Span, next_block: &mut Option<&Block>) {
        match phrase {
            RequestPhrase::Repeat(limit) => self.repeat = Some(limit),
            RequestPhrase::Redirects(redirects) => self.redirects = redirects,
            RequestPhrase::Stub(phrase) => {
                let stub = Stub::new(*phrase, span, next_block, self.upstreams, &mut self.remarks);
                self.stubs.extend(stub);
            }
        }
    }

    fn add_covered(&mut self, covered: Covered) {
        self.before.push(covered);
    }

    fn add_block(&mut self, block: &Block) {
        self.remarks.mention(without_comments(block.content.as_str()));
        if let Some(request) = &mut self.request {
            match request.extend(block) {
                Ok(true) => {}
                Ok(false) => self.remarks.unsent_block(block),
                Err(problem) => self.remarks.faults.push(problem.into()),
            }
        } else if block.language == "http" {
            self.has_block = true;
            match Request::from_block(block) {
                Ok(request) => self.request = Some(request),
                Err(problem) => self.remarks.faults.push(problem.into()),
            }
        } else {
            self.remarks.unsent_block(block);
        }
    }
}

/// What stands under `Expected:`, or on one role line.
#[derive(Clone)]
struct ResponseText<'a> {
    zone: Zone,
    upstreams: &'a [String],
    response: ResponseDraft,
    follow_ups: ClaimList<FollowUp>,
    open_call: Option<OpenCall>,
    remarks: Remarks,
    /// The names in the response's block. They are kept apart, as a role's block may replace it.
    block_mentions: Vec<String>,
}

/// A `The app sends …`, while phrases and a block may still follow it.
#[derive(Clone)]
struct OpenCall {
    /// Its index among the follow-ups. `None` if the sentence has a fault.
    index: Option<usize>,
    call: ResponseDraft,
}

/// The phrases that make sense under `Expected:`.
enum ResponsePhrase {
    Api(ApiPhrase),
    Sends(SendsPhrase),
}

impl<'a> ResponseText<'a> {
    fn read(
        parts: &[Part],
        zone: Zone,
        upstreams: &'a [String],
        quotes: &mut QuoteFinder<'_>,
    ) -> Self {
        let mut text = Self {
            zone,
            upstreams,
            response: ResponseDraft::default(),
            follow_ups: ClaimList::new(),
            open_call: None,
            remarks: Remarks::default(),
            block_mentions: Vec::new(),
        };
        paragraph::read(parts, quotes, &mut text);
        text.follow_ups.close_read_back(&mut text.remarks);
        text.close_call();
        text
    }

    /// A phrase or a block speaks of the nearest response or call above it.
    fn nearest(&mut self) -> &mut ResponseDraft {
        match &mut self.open_call {
            Some(open) => &mut open.call,
            None => self.follow_ups.read_back().unwrap_or(&mut self.response),
        }
    }

    fn add_call(&mut self, phrase: SendsPhrase, span: Span) {
        let names_a_call = phrase.request.is_some();
        let claim = CallClaim::new(phrase, span, self.upstreams, &mut self.remarks);
        if names_a_call {
            self.follow_ups.close_read_back(&mut self.remarks);
            self.close_call();
            let index = claim.is_some().then_some(self.follow_ups.claims.len());
            self.open_call = Some(OpenCall { index, call: ResponseDraft::default() });
        }
        if let Some(claim) = claim {
            self.follow_ups.claims.push(FollowUp::Call(Box::new(claim)));
        }
    }

    fn close_call(&mut self) {
        if let Some(OpenCall { index: Some(index), call }) = self.open_call.take()
            && let FollowUp::Call(claim) = &mut self.follow_ups.claims[index]
        {
            claim.describe(call, &mut self.remarks);
        }
    }

    /// With no status written, a refusal is 403, or 401 for a denial of `anonymous`.
    fn imply_refusal(&mut self, line: &RoleLine) {
        let usual = match line.outcome.value {
            Outcome::Denied if line.role.value.is_anonymous() => StatusCode::UNAUTHORIZED,
            _ => StatusCode::FORBIDDEN,
        };
        let status = Spanned::new(Statuses::one(usual), line.outcome.span);
        self.response.checks.status.get_or_insert(status);
    }

    /// Adds the common text to that of a role which is let in.
    fn inherit(&mut self, common: &Self, outcome: Outcome) {
        self.remarks.extend(&common.remarks);
        let shared = common.response.clone().with_modifiers(&mut self.remarks.faults);
        let replaces_body = self.response.states_body();
        let must_differ_by_block = outcome == Outcome::Partial
            && self.response.checks.phrases.is_empty()
            && self.follow_ups.claims.is_empty()
            && !self
                .response
                .modifiers
                .iter()
                .any(|it| matches!(it.value, Modifier::NoOtherKeys(_)));
        let checks = &mut self.response.checks;
        checks.status = checks.status.or(shared.status);
        checks.repeat = checks.repeat.or(shared.repeat);
        checks.phrases.splice(..0, shared.phrases);
        if replaces_body {
            // The common phrases apply to the role's block too, where it has what they name.
            if let Some(body) = &mut checks.body {
                for modifier in &common.response.modifiers {
                    if !matches!(modifier.value, Modifier::OtherItems(_)) {
                        body.modify(&modifier.value);
                    }
                }
                if let Some(common_body) = &shared.body {
                    let mut loose = body.clone();
                    role_block::inherit_other_items(&mut loose, common_body);
                    if !must_differ_by_block || !role_block::accepts(&loose, common_body) {
                        *body = loose;
                    }
                }
            }
            checks.replaced_body = shared.body;
        } else {
            checks.body = shared.body;
            self.response.has_block = common.response.has_block;
            self.block_mentions.clone_from(&common.block_mentions);
        }
        let mut inherited = common.follow_ups.claims.clone();
        for claim in self.follow_ups.claims.iter().filter_map(FollowUp::as_call) {
            inherited.retain(|other| !other.as_call().is_some_and(|other| claim.replaces(other)));
        }
        self.follow_ups.claims.splice(..0, inherited);
    }

    /// `repeat` is what the text above `Expected:` asks for.
    fn finish(mut self, repeat: Option<Duration>) -> (Expectation, Remarks) {
        let mut checks = self.response.finish(&mut self.remarks.faults);
        checks.repeat = checks.repeat.or(repeat);
        self.remarks.mentions.extend(self.block_mentions);
        (Expectation { checks, follow_ups: self.follow_ups.claims }, self.remarks)
    }
}

impl Collector for ResponseText<'_> {
    type Phrase = ResponsePhrase;
    const SURFACE: Surface = Surface::Api;

    fn zone(&self) -> Zone {
        self.zone
    }

    fn upstreams(&self) -> &[String] {
        self.upstreams
    }

    fn remarks(&mut self) -> &mut Remarks {
        &mut self.remarks
    }

    fn status(&mut self) -> Option<&mut Option<Spanned<Statuses>>> {
        Some(&mut self.response.checks.status)
    }

    fn read_phrase(
        &self,
        cursor: &mut Cursor<'_>,
        block: Option<&Block>,
    ) -> Option<ResponsePhrase> {
        if let Some(phrase) = cursor.attempt(SendsPhrase::read) {
            return Some(ResponsePhrase::Sends(phrase));
        }
        match ApiPhrase::read(cursor)? {
            ApiPhrase::LeadIn(lead_in) if !lead_in.fits(block) => None,
            phrase => Some(ResponsePhrase::Api(phrase)),
        }
    }

    fn add_phrase(&mut self, phrase: ResponsePhrase, span: Span, next_block: &mut Option<&Block>) {
        let phrase = match phrase {
            ResponsePhrase::Api(phrase) => phrase,
            ResponsePhrase::Sends(phrase) => return self.add_call(phrase, span),
        };
        match phrase {
            ApiPhrase::Check(check) => {
                self.nearest().checks.phrases.push(Spanned::new(check, span));
            }
            ApiPhrase::Modifier(modifier) => {
                self.nearest().modifiers.push(Spanned::new(modifier, span));
            }
            ApiPhrase::Repeat(limit) => self.nearest().checks.repeat = Some(limit),
            ApiPhrase::ReadBack(phrase) => {
                self.close_call();
                self.follow_ups.open_read_back(phrase, span, &mut self.remarks);
            }
            ApiPhrase::LeadIn(lead_in) => {
                if let Some(block) = self.nearest().add_lead_in(lead_in, span, next_block) {
                    self.remarks.mention(block.content.as_str());
                }
            }
        }
    }

    fn add_covered(&mut self, covered: Covered) {
        self.follow_ups.claims.push(FollowUp::Covered(covered));
    }

    fn add_block(&mut self, block: &Block) {
        let is_wanted = self.nearest().wants(block);
        if is_wanted && self.follow_ups.read_back().is_none() && self.open_call.is_none() {
            self.block_mentions.extend(names(block.content.as_str()).map(String::from));
        } else {
            self.remarks.mention(block.content.as_str());
        }
        if is_wanted {
            let added = self.nearest().add_block(block);
            self.remarks.fault_if(added);
        } else {
            self.remarks.unchecked_block(block);
        }
    }
}

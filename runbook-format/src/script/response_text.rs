//! Reads what an api step says under `Expected:`, or on one role line.

use std::time::Duration;

use http::StatusCode;
use runbook_core::diagnostic::{Span, Spanned};

use super::claims::{ClaimList, Covered, Remarks};
use super::code::QuoteFinder;
use super::draft::ResponseDraft;
use super::expectation::{Expectation, FollowUp};
use super::fault::Zone;
use super::outbound::CallClaim;
use super::paragraph::{self, Collector};
use super::role_block;
use super::rows::Rows;
use crate::pattern::Modifier;
use crate::phrases::api::ApiPhrase;
use crate::phrases::{Cursor, SendsPhrase, Statuses, flow};
use crate::syntax::{Block, Part, RoleLine};
use crate::template::names;
use crate::{Outcome, Surface};

/// What stands under `Expected:`, or on one role line.
#[derive(Clone)]
pub(super) struct ResponseText<'a> {
    zone: Zone,
    upstreams: &'a [String],
    rows: Option<&'a Rows>,
    status_column: Option<usize>,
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
pub(super) enum ResponsePhrase {
    Api(ApiPhrase),
    Sends(SendsPhrase),
    Wait(Duration),
}

impl<'a> ResponseText<'a> {
    pub(super) fn read(
        parts: &[Part],
        zone: Zone,
        rows: Option<&'a Rows>,
        upstreams: &'a [String],
        quotes: &mut QuoteFinder<'_>,
    ) -> Self {
        let mut text = Self {
            zone,
            upstreams,
            rows,
            status_column: None,
            response: ResponseDraft::default(),
            follow_ups: ClaimList::new(),
            open_call: None,
            remarks: Remarks::default(),
            block_mentions: Vec::new(),
        };
        paragraph::read(parts, quotes, &mut text);
        text.follow_ups.close_read_back(&mut text.remarks);
        text.close_call();
        if let Some(FollowUp::Wait(time)) = text.follow_ups.claims.last() {
            text.remarks.idle_wait(time.span);
        }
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
    pub(super) fn imply_refusal(&mut self, line: &RoleLine) {
        let usual = match line.outcome.value {
            Outcome::Denied if line.role.value.is_anonymous() => StatusCode::UNAUTHORIZED,
            _ => StatusCode::FORBIDDEN,
        };
        let status = Spanned::new(Statuses::one(usual), line.outcome.span);
        self.response.checks.status.get_or_insert(status);
    }

    /// Adds the common text to that of a role which is let in.
    pub(super) fn inherit(&mut self, common: &Self, outcome: Outcome) {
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
        if checks.status.is_none() {
            (checks.status, self.status_column) = (shared.status, common.status_column);
            checks.open_status = shared.open_status;
        }
        checks.repeat = checks.repeat.or(shared.repeat);
        checks.is_read_by_code |= shared.is_read_by_code;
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
    pub(super) fn finish(mut self, repeat: Option<Duration>) -> (Expectation, Remarks) {
        let mut checks = self.response.finish(&mut self.remarks.faults);
        checks.repeat = checks.repeat.or(repeat);
        self.remarks.mentions.extend(self.block_mentions);
        let (follow_ups, status_column) = (self.follow_ups.claims, self.status_column);
        (Expectation { checks, follow_ups, status_column }, self.remarks)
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

    fn open_status(&mut self) -> Option<&mut Option<Span>> {
        (self.zone == Zone::Expected).then_some(&mut self.response.checks.open_status)
    }

    fn read_status(&mut self, cursor: &mut Cursor<'_>) -> Option<Statuses> {
        let of_column = cursor.attempt(|cursor| self.rows?.read_status(cursor, &mut self.remarks));
        let Some((column, status)) = of_column else { return Statuses::read(cursor) };
        self.status_column = Some(column);
        Some(status)
    }

    fn read_phrase(
        &self,
        cursor: &mut Cursor<'_>,
        block: Option<&Block>,
    ) -> Option<ResponsePhrase> {
        if let Some(phrase) = cursor.attempt(SendsPhrase::read) {
            return Some(ResponsePhrase::Sends(phrase));
        }
        if let Some(time) = cursor.attempt(flow::wait) {
            return Some(ResponsePhrase::Wait(time));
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
            ResponsePhrase::Wait(time) => {
                return self.follow_ups.claims.push(FollowUp::Wait(Spanned::new(time, span)));
            }
        };
        match phrase {
            ApiPhrase::Check(_) | ApiPhrase::Modifier(_) | ApiPhrase::Repeat(_) => {
                self.nearest().add_phrase(phrase, span);
            }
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
        self.response.checks.is_read_by_code = true;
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

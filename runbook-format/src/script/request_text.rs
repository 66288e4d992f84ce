//! Reads what an api step says above `Expected:`.

use std::time::Duration;

use runbook_core::diagnostic::{Span, Spanned};

use super::claims::{Covered, Remarks};
use super::fault::Zone;
use super::given::Preparation;
use super::outbound::Stub;
use super::paragraph::Collector;
use crate::Surface;
use crate::phrases::api::{ApiPhrase, follow_redirects};
use crate::phrases::{Cursor, StubPhrase, flow};
use crate::request::{Redirects, Request, without_comments};
use crate::syntax::Block;

/// What stands above `Expected:`.
#[derive(Default)]
pub(super) struct RequestText<'a> {
    pub(super) upstreams: &'a [String],
    pub(super) before: Vec<Preparation>,
    pub(super) stubs: Vec<Stub>,
    pub(super) request: Option<Request>,
    /// Also true when the `http` block cannot be read.
    pub(super) has_block: bool,
    pub(super) redirects: Redirects,
    pub(super) repeat: Option<Duration>,
    pub(super) remarks: Remarks,
}

/// The phrases that make sense above `Expected:`.
pub(super) enum RequestPhrase {
    Repeat(Duration),
    Stub(Box<StubPhrase>),
    Wait(Duration),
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
        if let Some(time) = cursor.attempt(flow::wait) {
            return Some(RequestPhrase::Wait(time));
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
            RequestPhrase::Wait(time) => {
                self.before.push(Preparation::Wait(Spanned::new(time, span)))
            }
            RequestPhrase::Redirects(redirects) => self.redirects = redirects,
            RequestPhrase::Stub(phrase) => {
                let stub = Stub::new(*phrase, span, next_block, self.upstreams, &mut self.remarks);
                self.stubs.extend(stub);
            }
        }
    }

    fn add_covered(&mut self, covered: Covered) {
        self.before.push(Preparation::Covered(covered));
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

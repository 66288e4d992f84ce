//! The bullets of Preconditions that speak of an upstream. Every word of these is accounted for.

use runbook_core::diagnostic::Span;

use super::claims::{Covered, Remarks};
use super::code::{Code, QuoteFinder};
use super::fault::{PassFault, Zone};
use super::outbound::{CallClaim, Stub};
use super::paragraph::{self, Collector};
use crate::phrases::{Cursor, SendsPhrase, StubPhrase, skip_outbound_phrase};
use crate::syntax::{Block, Bullet, Part};
use crate::words::suggest;
use crate::{Case, Runbook, Surface};

/// What one bullet of Preconditions says of the upstreams.
#[derive(Debug, Clone, Default)]
pub struct SetupCalls {
    /// With none, it holds in every pass.
    pub case: Option<Case>,
    /// They answer for the whole pass.
    pub stubs: Vec<Stub>,
    /// The calls that Preconditions must have caused before the first step starts.
    pub claims: Vec<CallClaim>,
}

struct BulletText<'a> {
    upstreams: &'a [String],
    calls: SetupCalls,
    remarks: Remarks,
}

enum Phrase {
    Stub(StubPhrase),
    Sends(SendsPhrase),
}

/// Also gives the bullets of Preconditions, of which those that were read here are empty.
pub(super) fn read(
    runbook: &Runbook,
    code: &Code,
    faults: &mut Vec<PassFault>,
) -> (Vec<SetupCalls>, Vec<Bullet>) {
    let (mut all, mut bullets) = (Vec::new(), runbook.preconditions.clone());
    // In a project with no upstreams, the function stands for such a sentence.
    if code.has_preconditions && runbook.upstreams.is_empty() {
        return (all, bullets);
    }
    let mut outer_cases = Vec::new();
    for bullet in &mut bullets {
        outer_cases.truncate(bullet.depth);
        let case = bullet.case.clone().or(outer_cases.last().cloned().flatten());
        outer_cases.push(case.clone());
        if !speaks_of_an_upstream(bullet) {
            continue;
        }
        let (calls, remarks) = Default::default();
        let mut text = BulletText { upstreams: &runbook.upstreams, calls, remarks };
        let parts = std::mem::take(&mut bullet.parts);
        paragraph::read(&parts, &mut QuoteFinder::new(&Code::default()), &mut text);
        let cases = &runbook.front.cases;
        if let Some(case) = case.as_ref().filter(|case| !cases.contains(&case.value)) {
            let message = format!("\"{}\" is not one of the runbook's cases", case.value);
            text.remarks.fault(case.span, message, &suggest(&case.value, cases));
        }
        for mut fault in text.remarks.faults {
            if fault.remedy.take().is_some() {
                let help = "a bullet about an upstream holds only stubs and `The app sends …`; give this a bullet of its own";
                fault.diagnostic.help = Some(help.into());
            }
            faults.push(fault.into());
        }
        all.push(SetupCalls { case: case.map(|case| case.value), ..text.calls });
    }
    (all, bullets)
}

fn speaks_of_an_upstream(bullet: &Bullet) -> bool {
    let Some(Part::Prose(text)) = bullet.parts.first() else { return false };
    let mut cursor = Cursor::new(text, text.as_str());
    cursor.words("Given:");
    skip_outbound_phrase(&mut cursor).is_some()
}

impl Collector for BulletText<'_> {
    type Phrase = Phrase;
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

    fn read_phrase(&self, cursor: &mut Cursor<'_>, block: Option<&Block>) -> Option<Phrase> {
        let stub = cursor.attempt(|cursor| StubPhrase::read(cursor, block)).map(Phrase::Stub);
        stub.or_else(|| SendsPhrase::read(cursor).map(Phrase::Sends))
    }

    fn add_phrase(&mut self, phrase: Phrase, span: Span, next_block: &mut Option<&Block>) {
        let Self { upstreams, calls, remarks } = self;
        match phrase {
            Phrase::Stub(phrase) => {
                calls.stubs.extend(Stub::new(phrase, span, next_block, upstreams, remarks));
            }
            Phrase::Sends(phrase) => {
                calls.claims.extend(CallClaim::new(phrase, span, upstreams, remarks));
            }
        }
    }

    /// No function's quote is looked for here.
    fn add_covered(&mut self, _: Covered) {}

    fn add_block(&mut self, block: &Block) {
        let help = "here a block can only be the `json` body of a stub; give a request a bullet of its own";
        self.remarks.fault(block.fence, "nothing sends or checks this block", help);
    }
}

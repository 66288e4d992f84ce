//! A paragraph of checks below a request of Preconditions, Cleanup or a `Given:`.

use runbook_core::diagnostic::{Span, Spanned};

use super::claims::{Covered, Remarks};
use super::code::{Code, QuoteFinder};
use super::fault::{Fault, Zone};
use super::paragraph::{self, Collector};
use crate::phrases::Cursor;
use crate::phrases::api::{ApiPhrase, Check, Checks};
use crate::syntax::{Block, Part};
use crate::{Runbook, Surface};

#[derive(Default)]
pub(crate) struct SetupChecks {
    checks: Checks,
    remarks: Remarks,
}

impl SetupChecks {
    /// `None` unless `part` is a paragraph of built-in checks and nothing else. Other prose is free.
    pub(crate) fn read(part: &Part) -> Option<Self> {
        let (mut found, code) = (Self::default(), Code::default());
        paragraph::read(std::slice::from_ref(part), &mut QuoteFinder::new(&code), &mut found);
        let has_other_words = found.remarks.faults.iter().any(|fault| fault.remedy.is_some());
        (!has_other_words && !found.checks.phrases.is_empty()).then_some(found)
    }

    /// Adds them to the `checks` of their request, and gives what is wrong with them.
    pub(super) fn add_to(mut self, checks: &mut Checks, runbook: &Runbook) -> Vec<Fault> {
        self.remarks.refuse_braced_names(&runbook.source);
        self.remarks.faults.extend(self.checks.mistakes().into_iter().map(Fault::from));
        checks.phrases.append(&mut self.checks.phrases);
        self.remarks.faults
    }
}

impl Collector for SetupChecks {
    type Phrase = Check;
    const SURFACE: Surface = Surface::Api;

    fn zone(&self) -> Zone {
        Zone::Expected
    }

    fn remarks(&mut self) -> &mut Remarks {
        &mut self.remarks
    }

    fn read_phrase(&self, cursor: &mut Cursor<'_>, _: Option<&Block>) -> Option<Check> {
        match ApiPhrase::read(cursor)? {
            // It leads into a block of its own.
            ApiPhrase::Check(Check::FirstEvents(_)) => None,
            ApiPhrase::Check(check) => Some(check),
            _ => None,
        }
    }

    fn add_phrase(&mut self, check: Check, span: Span, _: &mut Option<&Block>) {
        self.checks.phrases.push(Spanned::new(check, span));
    }

    /// No function's quote is looked for here.
    fn add_covered(&mut self, _: Covered) {}

    /// A block is no paragraph, and has no checks.
    fn add_block(&mut self, _: &Block) {}
}

//! An api step: its request, and what each role must get.

use std::borrow::Cow;

use http::HeaderName;
use runbook_core::diagnostic::{Span, Spanned};

use super::claims::{ByRole, Remarks};
use super::code::QuoteFinder;
use super::expectation::{Expectation, FollowUp};
use super::fault::{Fault, Zone};
use super::given::Preparation;
use super::outbound::Stub;
use super::paragraph;
use super::request_text::RequestText;
use super::response_text::ResponseText;
use super::rows::Rows;
use crate::request::Request;
use crate::syntax::{Part, Step};

/// What an api step sends and checks.
#[derive(Debug, Clone)]
pub struct ApiStep {
    /// The table of `For each row:`.
    pub rows: Option<Rows>,
    /// The claims above `Expected:`. Their functions run first, and may change the request.
    pub before: Vec<Preparation>,
    /// How the upstreams answer during the step.
    pub stubs: Vec<Stub>,
    /// `None` if the step has no `http` block that can be sent.
    pub request: Option<Request>,
    /// What each role must get.
    pub expected: ByRole<Expectation>,
    /// The request's headers that have one value for several roles, of which some are to get in.
    pub shared_headers: Vec<Spanned<HeaderName>>,
}

impl ApiStep {
    /// Also gives the remarks on the whole step, and those on each role's text. `before` is the
    /// text above `Expected:`, less the table and each `Given:` that has a request.
    pub(super) fn read(
        step: &Step,
        before: &[Part],
        rows: Option<Rows>,
        upstreams: &[String],
        quotes: &mut QuoteFinder<'_>,
    ) -> (Self, Remarks, ByRole<Remarks>) {
        let mut request = RequestText { upstreams, ..RequestText::default() };
        paragraph::read(before, quotes, &mut request);
        let common =
            ResponseText::read(&step.expected, Zone::Expected, rows.as_ref(), upstreams, quotes);

        let (expectation, common_remarks) = common.clone().finish(request.repeat);
        let (mut expected, mut remarks) = (ByRole::new(expectation), ByRole::new(common_remarks));
        for line in &step.role_lines {
            let mut text =
                ResponseText::read(&line.parts, Zone::RoleLine, rows.as_ref(), upstreams, quotes);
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
        } else if expected.common.checks.status.is_none()
            && expected.common.checks.open_status.is_none()
        {
            let fault = Fault::by_hand(step, "has no status right after `Expected:`");
            request.remarks.faults.push(fault);
        }
        let script = Self {
            rows,
            before: request.before,
            stubs: request.stubs,
            request: request.request.map(|sent| Request { redirects: request.redirects, ..sent }),
            expected,
            shared_headers: Vec::new(),
        };
        (script, request.remarks, remarks)
    }

    /// The step with the statuses that the row at this index gives.
    pub fn for_row(&self, row: usize) -> Cow<'_, Self> {
        let Some(rows) = self.rows.as_ref().filter(|_| self.has_status_column()) else {
            return Cow::Borrowed(self);
        };
        let mut expected = self.expected.clone();
        for Expectation { checks, status_column, .. } in expected.iter_mut() {
            let of_row = status_column.and_then(|column| rows.rows[row].cells[column].status);
            if let (Some(status), Some(of_row)) = (&mut checks.status, of_row) {
                status.value = of_row;
            }
        }
        Cow::Owned(Self {
            rows: None,
            before: self.before.clone(),
            stubs: self.stubs.clone(),
            request: self.request.clone(),
            expected,
            shared_headers: self.shared_headers.clone(),
        })
    }

    pub(super) fn has_status_column(&self) -> bool {
        self.expected.iter().any(|expected| expected.status_column.is_some())
    }

    /// The names that some role's checks could capture.
    pub(super) fn capturable(&self) -> Vec<(&str, Span)> {
        let mut names: Vec<_> = self.before.iter().flat_map(Preparation::capturable).collect();
        for expectation in self.expected.iter() {
            names.extend(expectation.checks.capturable());
            for follow_up in &expectation.follow_ups {
                names.extend(match follow_up {
                    FollowUp::ReadBack(read_back) => read_back.checks.capturable(),
                    FollowUp::Covered(claim) => claim.capturable(),
                    FollowUp::Call(call) => call.checks.capturable(),
                    FollowUp::Wait(_) => Vec::new(),
                });
            }
        }
        names
    }
}

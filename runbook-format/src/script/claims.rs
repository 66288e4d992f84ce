//! The claims that api steps and ui steps share, and what gathers them.

use std::sync::Arc;
use std::time::Duration;

use runbook_core::diagnostic::{Diagnostic, Source, Span, Spanned};

use super::draft::ResponseDraft;
use super::fault::Fault;
use crate::pattern::BUILT_IN_NAMES;
use crate::phrases::ReadBackPhrase;
use crate::phrases::api::Checks;
use crate::request::Request;
use crate::syntax::Block;
use crate::template::{Template, names};
use crate::{PlannedCell, Role, is_variable_name};

/// A further request, and what it must get.
#[derive(Debug, Clone)]
pub struct ReadBack {
    /// It has no headers and no body.
    pub request: Request,
    /// With none, whoever signed the step's request.
    pub account: Option<Role>,
    /// What its response must be.
    pub checks: Checks,
    /// For `is unchanged`: it is also sent before the step's request, and must get the same body.
    pub must_be_unchanged: bool,
}

/// A claim that a function checks.
#[derive(Debug, Clone)]
pub struct Covered {
    /// The function's index in [`Code::covers`](super::Code::covers).
    pub function: usize,
    /// One for each `{param}`.
    pub values: Vec<Template>,
    /// The code block after the claim, if the function takes it.
    pub block: Option<CoveredBlock>,
    /// For how long the function is called again while it fails.
    pub within: Option<Duration>,
    /// Where the claim stands.
    pub span: Span,
}

/// The code block after a claim, in the form that the claim's function takes.
#[derive(Debug, Clone)]
pub enum CoveredBlock {
    /// A block in any language but JSON.
    Text(String),
    /// A `json` block, in which a name is filled in as a JSON value.
    JsonText(String),
    /// A `json` block that the function holds a value against.
    Pattern(Arc<Checks>),
}

impl Covered {
    /// The names that its block could capture.
    pub(super) fn capturable(&self) -> Vec<(&str, Span)> {
        match &self.block {
            Some(CoveredBlock::Pattern(checks)) => checks.capturable(),
            _ => Vec::new(),
        }
    }
}

/// One value for a step's common text, and one for each of its role lines.
#[derive(Debug, Clone)]
pub struct ByRole<T> {
    pub(super) common: T,
    pub(super) lines: Vec<T>,
}

impl<T> ByRole<T> {
    pub(super) fn new(common: T) -> Self {
        Self { common, lines: Vec::new() }
    }

    /// The one for a role with no line of its own.
    pub fn common(&self) -> &T {
        &self.common
    }

    /// The one that applies in `cell`.
    pub fn of(&self, cell: PlannedCell) -> &T {
        cell.line.map_or(&self.common, |line| &self.lines[line])
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &T> {
        self.lines.iter().chain([&self.common])
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.lines.iter_mut().chain([&mut self.common])
    }
}

/// What reading some text turned up, apart from its claims.
#[derive(Debug, Clone, Default)]
pub(super) struct Remarks {
    pub(super) faults: Vec<Fault>,
    /// Each `<name>`, as often as it stands.
    pub(super) mentions: Vec<String>,
    /// The `id` of each `{id}` in a value that a reply must not have.
    pub(super) braced: Vec<Spanned<String>>,
}

impl Remarks {
    pub(super) fn fault(&mut self, span: Span, message: impl Into<String>, help: &str) {
        self.faults.push(Diagnostic::new(span, message).help(help).into());
    }

    pub(super) fn fault_if(&mut self, result: Result<(), Diagnostic>) {
        if let Err(problem) = result {
            self.faults.push(problem.into());
        }
    }

    /// The value, or else `None` and a fault.
    pub(super) fn accept<T>(&mut self, result: Result<T, Diagnostic>) -> Option<T> {
        result.map_err(|problem| self.faults.push(problem.into())).ok()
    }

    pub(super) fn mention(&mut self, text: &str) {
        self.mentions.extend(names(text).map(String::from));
    }

    pub(super) fn extend(&mut self, other: &Self) {
        self.faults.extend_from_slice(&other.faults);
        self.mentions.extend_from_slice(&other.mentions);
        self.braced.extend_from_slice(&other.braced);
    }

    /// Refuses each such `{id}` that was meant as a name of the runbook `source`, or as a variable.
    pub(super) fn refuse_braced_names(&mut self, source: &Source) {
        for Spanned { value: name, span } in std::mem::take(&mut self.braced) {
            if is_variable_name(&name)
                || BUILT_IN_NAMES.contains(&name.as_str())
                || source.contains(&format!("<{name}>"))
            {
                let help = format!("write a name as `<{name}>`, and a plain `{{` as \\u007b");
                self.fault(
                    span,
                    format!("`{{{name}}}` is not a placeholder, and would be read literally"),
                    &help,
                );
            }
        }
    }

    /// For a `Wait` that is the last of its claims.
    pub(super) fn idle_wait(&mut self, span: Span) {
        let help = "under `Expected:`, a wait must be followed by a `Read-back:` or a claim that a \
             function checks; to wait before the request, put it above `Expected:`";
        self.fault(span, "nothing follows this wait", help);
    }

    pub(super) fn unsent_block(&mut self, block: &Block) {
        let help = "a step sends a single block, marked `http`; put the request body in that block, \
             after an empty line";
        self.fault(block.fence, "nothing sends this block", help);
    }

    pub(super) fn unchecked_block(&mut self, block: &Block) {
        let help = "a response has one block marked `json`; a `#[covers]` function for \
                    the text above can take another as `block: &str`";
        self.fault(block.fence, "nothing checks this block", help);
    }
}

/// Claims in the order written. The phrases and the block after a read-back speak of it, so it
/// stays open until the next one.
#[derive(Clone)]
pub(super) struct ClaimList<C> {
    pub(super) claims: Vec<C>,
    open: Option<OpenReadBack>,
}

#[derive(Clone)]
struct OpenReadBack {
    /// Its index among the claims.
    index: usize,
    request: Request,
    account: Option<Role>,
    response: ResponseDraft,
}

impl<C: From<ReadBack>> ClaimList<C> {
    pub(super) fn new() -> Self {
        Self { claims: Vec::new(), open: None }
    }

    /// What is said so far of the open read-back's response.
    pub(super) fn read_back(&mut self) -> Option<&mut ResponseDraft> {
        self.open.as_mut().map(|open| &mut open.response)
    }

    pub(super) fn open_read_back(
        &mut self,
        phrase: ReadBackPhrase,
        span: Span,
        remarks: &mut Remarks,
    ) {
        let request = match phrase.request {
            Ok(request) => request,
            Err(problem) => return remarks.faults.push(problem.into()),
        };
        self.close_read_back(remarks);
        let mut response = ResponseDraft::default();
        response.checks.status = phrase.status.map(|status| Spanned::new(status, span));
        response.checks.repeat = phrase.within;
        let (index, account) = (self.claims.len(), phrase.account);
        self.open = Some(OpenReadBack { index, request, account, response });
    }

    pub(super) fn close_read_back(&mut self, remarks: &mut Remarks) {
        if let Some(OpenReadBack { index, request, account, response }) = self.open.take() {
            let checks = response.finish(&mut remarks.faults);
            let must_be_unchanged = checks.status.is_none();
            self.claims
                .insert(index, ReadBack { request, account, checks, must_be_unchanged }.into());
        }
    }
}

//! Why part of a valid runbook cannot be checked, and the code that would check it.

use runbook_core::diagnostic::{Diagnostic, Span};

use super::prose::says_something;
use super::unread::role_line;
use crate::phrases::api::nearest;
use crate::phrases::flow;
use crate::request::Request;
use crate::syntax::Step;
use crate::text::{bare, strip_any_case};
use crate::{Case, PlannedPass, Role, Runbook, StepId, Surface};

/// A build error under `cargo test`. With no code to add, it blocks the cells that it touches.
#[derive(Debug, Clone)]
pub struct Fault {
    /// What is wrong, where, and what to write instead.
    pub diagnostic: Diagnostic,
    /// `None` if only an edit of the runbook mends it.
    pub remedy: Option<Remedy>,
}

/// A fault outside the steps, which blocks whole passes.
#[derive(Debug, Clone)]
pub(super) struct PassFault {
    pub(super) passes: Passes,
    pub(super) fault: Fault,
}

/// The passes that a [`PassFault`] blocks.
#[derive(Debug, Clone)]
pub(super) enum Passes {
    All,
    OfCase(Case),
    /// Those that have a cell of the step at this index.
    WithStep(usize),
}

impl Passes {
    pub(super) fn include(&self, pass: &PlannedPass) -> bool {
        match self {
            Self::All => true,
            Self::OfCase(case) => pass.data_case.as_ref() == Some(case),
            Self::WithStep(step) => pass.cell(*step).is_some(),
        }
    }
}

/// Where in a step some text stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Zone {
    /// Above `Expected:`.
    Before,
    /// Under `Expected:`, for all roles.
    Expected,
    RoleLine,
}

/// The function that would mend a [`Fault`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remedy {
    /// `#[covers]`, with the claim's text.
    Covers(String),
    /// `#[step]`.
    Step(StepId),
    /// `#[preconditions]`.
    Preconditions,
    /// `#[cleanup]`.
    Cleanup,
}

impl From<Fault> for PassFault {
    fn from(fault: Fault) -> Self {
        Self { passes: Passes::All, fault }
    }
}

impl From<Diagnostic> for Fault {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, remedy: None }
    }
}

impl Fault {
    pub(super) fn unchecked(claim: &str, span: Span, zone: Zone, surface: Surface) -> Self {
        let mut to_cover = claim;
        if let Some((_, rest)) = flow::strip(claim, flow::within).filter(|_| zone != Zone::Before) {
            to_cover = rest.trim();
        }
        if !says_something(to_cover) {
            let help = "`Within` must be followed by a `Read-back:` or a claim that a function checks; \
                 to send the step's request again, write \"Repeat the request for up to 5 \
                 seconds.\"";
            return Diagnostic::new(span, "there is nothing here to retry").help(help).into();
        }
        let help = if flow::strip(claim, flow::for_each_row).is_some() {
            "put `For each row:` and its table above `Request:`, in an api step".into()
        } else if flow::strip(claim, |cursor| flow::include(cursor).map(drop)).is_some() {
            "`Include` works only as a bullet of Preconditions or Cleanup; move it there".into()
        } else if zone == Zone::Before && Request::from_line(bare(claim), span).is_ok() {
            "put the request in a block marked `http`".into()
        } else if zone == Zone::Before && strip_any_case(claim, "expect").is_some() {
            "the label is `Expected:` alone, as in `Expected: 200.`".into()
        } else if zone != Zone::Before && is_further_status(claim) {
            "the statuses of one step must be of the same class, as in `200, 201 or 204`; give \
             each outcome a step or a role line"
                .into()
        } else if role_line(claim).is_some() {
            format!(
                "a role line is a bullet under `Expected:`, as in `- {claim}`, and needs `roles.enabled` in the config"
            )
        } else if zone == Zone::Before && !claim.contains('"') {
            // This text sets the step up. To call it a note would leave that undone.
            "do it in a function, or in Preconditions; if it only comments, start it with `Note:`"
                .into()
        } else {
            let example = nearest(claim).filter(|_| surface == Surface::Api);
            let example = example.map(|it| format!(", such as \"{it}\"")).unwrap_or_default();
            format!(
                "reword it as a built-in phrase{example}, start it with `Note:`, or check it with a Rust function"
            )
        };
        Self {
            diagnostic: Diagnostic::new(span, format!("nothing checks this claim: {claim}"))
                .help(help),
            remedy: Some(Remedy::Covers(to_cover.to_owned())),
        }
    }

    /// For the sentence that leads into a block. The block does not check what it says.
    pub(super) fn caption(claim: &str, span: Span, zone: Zone) -> Self {
        let mut fault = Self::unchecked(claim, span, zone, Surface::Api);
        fault.diagnostic.help = Some(
            "only `with`, `with exactly` and `with this body` can introduce a block; reword this \
             as a built-in phrase, start it with `Note:`, or check it with a function"
                .into(),
        );
        fault
    }

    pub(super) fn by_hand(step: &Step, why: &str) -> Self {
        let id = &step.id.value;
        let help = "give it an `http` block under `Request:` and a line such as `Expected: 200.`, or run it with a function";
        Self {
            diagnostic: Diagnostic::new(step.id.span, format!("{id} {why}")).help(help),
            remedy: Some(Remedy::Step(id.clone())),
        }
    }

    /// The better message for a claim such as `viewer: deny`, which a note would only hide.
    pub(super) fn as_role_line(&self, runbook: &Runbook) -> Option<Self> {
        let Some(Remedy::Covers(claim)) = &self.remedy else { return None };
        let role = Role::new(claim.split_once(':')?.0.split([' ', ',']).next()?);
        let mut numbers = claim.split(|c: char| !c.is_ascii_digit());
        let usual = if role.is_anonymous() { "401" } else { "403" };
        let status =
            numbers.find(|number| number.len() == 3 && number.starts_with('4')).unwrap_or(usual);
        let help = format!(
            "write one bullet for each role, as `- {role}: denied. {status}.`; the outcomes are allowed, denied, partial and, for ui, hidden and read-only"
        );
        let problem =
            Diagnostic::new(self.diagnostic.span, "this looks like a role line, but is malformed")
                .help(help);
        runbook.front.roles.contains(&role).then(|| problem.into())
    }

    pub(super) fn stray(span: Span) -> Self {
        Diagnostic::new(span, "this text is outside any step, so nothing would check it")
            .help("a step runs from `### S01. <title>` to the next heading")
            .into()
    }
}

/// What is left of `200 or 404`.
fn is_further_status(claim: &str) -> bool {
    let status = strip_any_case(claim, "or ").unwrap_or_default().trim_end_matches('.');
    status.len() == 3 && status.starts_with(|c: char| c.is_ascii_digit())
}

impl Remedy {
    /// The function, ready to paste into the runbook's module. It fails until it is written.
    pub fn function(&self, name: &str) -> String {
        let (attribute, parameter) = match self {
            Self::Covers(claim) => {
                let quoted = claim.replace('{', "{{").replace('}', "}}");
                (format!("covers({quoted:?})"), "&Pass")
            }
            Self::Step(id) => (format!("step({id})"), "&mut Pass"),
            Self::Preconditions => ("preconditions".into(), "&mut Pass"),
            Self::Cleanup => ("cleanup".into(), "&mut Pass"),
        };
        format!(
            "#[{attribute}]\nasync fn {name}(pass: {parameter}) -> Result {{\n    todo!(\"as {{}}\", pass.role())\n}}"
        )
    }

    /// The same for two remedies that one function serves.
    pub fn key(&self) -> String {
        let Self::Covers(claim) = self else { return self.name() };
        let mut characters = claim.trim_end_matches(['.', '。']).chars();
        characters.next().into_iter().flat_map(char::to_lowercase).chain(characters).collect()
    }

    /// A name for the function.
    pub fn name(&self) -> String {
        match self {
            Self::Covers(claim) => {
                let claim = claim.to_ascii_lowercase().replace(['-', '\''], "");
                let words = claim.split(|c: char| !c.is_ascii_alphanumeric());
                let words = words.filter(|word| !matches!(*word, "" | "a" | "an" | "the"));
                ["check"].into_iter().chain(words.take(5)).collect::<Vec<_>>().join("_")
            }
            Self::Step(id) => id.as_str().to_ascii_lowercase(),
            Self::Preconditions => "build_data".into(),
            Self::Cleanup => "remove_data".into(),
        }
    }
}

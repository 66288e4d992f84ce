//! Why part of a valid runbook cannot be checked, and the code that would check it.

use runbook_core::diagnostic::{Diagnostic, Span};

use super::Request;
use super::reading::Place;
use crate::syntax::Step;
use crate::text::bare;
use crate::{Role, Runbook, StepId};

/// A build error under `cargo test`. With no code to add, it blocks the cells that it touches.
#[derive(Debug, Clone)]
pub struct Fault {
    pub diagnostic: Diagnostic,
    pub remedy: Option<Remedy>,
}

/// The function that would mend a [`Fault`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remedy {
    /// With the claim's text.
    Covers(String),
    Step(StepId),
    Preconditions,
    Cleanup,
}

impl From<Diagnostic> for Fault {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, remedy: None }
    }
}

impl Fault {
    pub(super) fn unchecked(claim: &str, span: Span, place: Place) -> Self {
        let has = |word| claim.to_lowercase().contains(word);
        let example = match () {
            () if has("header") || has("content-type") => {
                ", such as \"The `Name` header is `value`.\""
            }
            () if has("body") => ", such as \"The body contains `text`.\"",
            () => "",
        };
        // To make a note of what sets the step up would leave that undone.
        let help = match place {
Place::Before if Request::from_line(bare(claim), span).is_ok() => "put the request in a block marked `http`".into(),
            Place::Before if !has("\"") => "do it in a function, or in Preconditions; if it only comments, start it with `Note:`".into(),
            _ => format!("reword it as a built-in phrase{example}, start it with `Note:` (or quote it in `notes = […]`), or check it with a function"),
        };
        Self {
            diagnostic: Diagnostic::new(span, format!("nothing checks this claim: {claim}"))
                .help(help),
            remedy: Some(Remedy::Covers(claim.to_owned())),
        }
    }

    pub(super) fn by_hand(step: &Step, why: &str) -> Self {
        let id = &step.id.value;
        let help =
            "give it an `http` block under `Request:` and a status, or run it with a function";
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
        let status =
            numbers.find(|number| number.len() == 3 && number.starts_with('4')).unwrap_or("403");
        let help = format!(
            "write one bullet for each role, as `- {role}: denied. {status}.`; the outcomes are allowed, denied, partial and, for ui, hidden and read-only"
        );
        let problem =
            Diagnostic::new(self.diagnostic.span, "this is not quite a role line").help(help);
        runbook.front.roles.contains(&role).then(|| problem.into())
    }

    pub(super) fn stray(span: Span) -> Self {
        Diagnostic::new(span, "this belongs to no step, so nothing would check it")
            .help("a step runs from `### S01. <title>` to the next heading")
            .into()
    }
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

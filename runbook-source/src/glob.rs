//! `runbooks!(…)`.

use proc_macro2::{Span, TokenStream};
use runbook_format::script::{Code, Covers, Script};
use runbook_format::{Project, RunbookId};
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Error, LitStr, Token};

use crate::validate::{self, Verdict};

/// The arguments of `runbooks!`.
pub struct Glob {
    /// As written, with any `!`.
    pub globs: Vec<String>,
    /// Where the first stands.
    pub span: Span,
}

impl Glob {
    /// Fails unless `input` is a list of globs that could take a runbook.
    pub fn parse(input: TokenStream) -> syn::Result<Self> {
        let written = Punctuated::<LitStr, Token![,]>::parse_terminated.parse2(input);
        let written = written.map_err(|error| {
            Error::new(error.span(), "expected a glob of ids, as in `runbooks!(\"billing.*\")`")
        })?;
        let span = written.first().map_or(Span::call_site(), LitStr::span);
        let globs: Vec<String> = written.iter().map(LitStr::value).collect();
        if !globs.is_empty() && globs.iter().all(|glob| glob.starts_with('!')) {
            let message =
                "these patterns only exclude, and so would test nothing; put `\"*\"` first";
            return Err(Error::new(span, message));
        }
        Ok(Self { globs, span })
    }

    /// Each runbook that it takes. A verdict counts only if the runbook has no module of its own.
    pub fn verdicts(&self, project: &Project, shared: &[Covers]) -> syn::Result<Vec<Verdict>> {
        let Self { globs, span } = self;
        // A `!` glob must match a runbook too, or it would silently outlive a rename.
        let named: Vec<String> =
            globs.iter().map(|glob| glob.trim_start_matches('!').to_owned()).collect();
        let selected = project.select(&named).map_err(|error| Error::new(*span, error))?;
        let is_left_out = |id: &RunbookId| !id.is_taken_by(&[&globs[..], &["*".into()]].concat());
        let code = Code { covers: shared.to_vec(), ..Code::default() };
        let mut verdicts = Vec::new();
        for file in selected {
            if globs.is_empty() || is_left_out(&file.id) {
                continue;
            }
            let checked = project.read(&file);
            let is_named = globs.iter().any(|glob| glob == file.id.as_str());
            if checked.problems.is_empty() && !checked.runbook.runs_unasked() && !is_named {
                continue;
            }
            let faults = validate::faults(&checked, &Script::new(&checked.runbook, &code), &[]);
            verdicts.push(Verdict { file, checked, faults });
        }
        if verdicts.is_empty() && named == *globs {
            let message = "no draft or active runbook matches, so this would test nothing";
            return Err(Error::new(*span, message));
        }
        Ok(verdicts)
    }
}

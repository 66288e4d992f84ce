//! The arguments of `#[runbook(…)]`.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Ident, LitStr, Token, bracketed, parenthesized};

/// The arguments of `#[runbook(…)]`.
pub struct Arguments {
    /// The runbook's id.
    pub id: LitStr,
    /// `notes = […]`.
    pub notes: Vec<LitStr>,
    /// `waive(…)`.
    pub waivers: Vec<Waiver>,
    /// `isolated`.
    pub isolated: bool,
}

/// One of `waive(…)`.
pub struct Waiver {
    /// The step's id.
    pub step: Ident,
    /// Why its result is ignored.
    pub reason: LitStr,
}

impl Parse for Arguments {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let expected = "expected the runbook's id, as in `#[runbook(\"billing.issue-invoice\")]`";
        let id = input.parse().map_err(|error| syn::Error::new(error.span(), expected))?;
        let mut arguments = Self { id, notes: Vec::new(), waivers: Vec::new(), isolated: false };
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let key: Ident = input.parse()?;
            let content;
            if key == "notes" {
                input.parse::<Token![=]>()?;
                bracketed!(content in input);
                arguments
                    .notes
                    .extend(Punctuated::<LitStr, Token![,]>::parse_terminated(&content)?);
            } else if key == "isolated" {
                arguments.isolated = true;
            } else if key == "waive" {
                parenthesized!(content in input);
                arguments
                    .waivers
                    .extend(Punctuated::<Waiver, Token![,]>::parse_terminated(&content)?);
            } else {
                return Err(syn::Error::new(
                    key.span(),
                    "expected `notes = [\"…\"]`, `waive(S03 = \"reason\")` or `isolated`",
                ));
            }
        }
        Ok(arguments)
    }
}

impl Parse for Waiver {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let step: Ident = input.parse()?;
        let reason = input.parse::<Token![=]>().and_then(|_| input.parse::<LitStr>()).ok();
        match reason {
            Some(reason) if !reason.value().trim().is_empty() => Ok(Self { step, reason }),
            _ => {
                let message = format!("a waiver needs its reason: `{step} = \"why\"`");
                Err(syn::Error::new(step.span(), message))
            }
        }
    }
}

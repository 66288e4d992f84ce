//! Built-in ui phrases in a text that a function wrote, outside any runbook.

use super::code::{Code, QuoteFinder};
use super::fault::{Fault, Remedy, Zone};
use super::ui::{UiClaim, read_claims};
use crate::phrases::ui::{Action, UiCheck};
use crate::syntax::Part;
use crate::text::Text;

/// What a page can do by itself, with no runbook around it.
#[derive(Debug, Clone)]
pub enum PagePhrase {
    /// Something that the user does.
    Action(Action),
    /// Something that the user sees.
    Check(UiCheck),
}

impl PagePhrase {
    /// The Actions and checks in `text`. Fails on anything else in it.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, String> {
        let mut prose = Text::default();
        for line in text.lines() {
            prose.push_prose(line, 0);
        }
        let no_code = Code::default();
        let (claims, remarks) =
            read_claims(&[Part::Prose(prose)], Zone::Before, &mut QuoteFinder::new(&no_code));
        match remarks.faults.into_iter().next() {
            Some(Fault { remedy: Some(Remedy::Covers(rest)), .. }) => {
                return Err(format!("this is not a built-in phrase: {rest}"));
            }
            Some(fault) => return Err(fault.diagnostic.message),
            None => {}
        }
        let phrases = claims.into_iter().map(|claim| match claim {
            UiClaim::Action(action) => Ok(Self::Action(action.value)),
            UiClaim::Check(check) => Ok(Self::Check(check.value)),
            _ => Err("only actions and checks can run on a page; write this phrase in the runbook"
                .to_owned()),
        });
        phrases.collect()
    }
}

//! Prose that describes set-up is free, but for a check, a status or a request that nothing runs.

use runbook_core::diagnostic::Diagnostic;

use super::endpoint::Endpoint;
use super::prose::Prose;
use super::unread::{find_check, stated_statuses};
use crate::Runbook;
use crate::text::Text;

/// What to write instead, which depends on where the prose stands.
#[derive(Clone, Copy)]
pub(super) struct Help {
    for_request: &'static str,
    for_check: &'static str,
}

/// In Preconditions or Cleanup.
pub(super) const IN_SETUP: Help = Help {
    for_request: "put it in an `http` block, send it in a function, or start the bullet with `Note:`",
    for_check: "here a request must get a 2xx; put other checks of its response in a paragraph of their own, indented below its block in the same bullet, or start this with `Note:`",
};

/// In a `Given:` that has an `http` block.
pub(super) const IN_GIVEN: Help = Help {
    for_request: "give it a `Given:` and an `http` block of its own",
    for_check: "this request must get a 2xx; put any other check, a stub or a wait in a paragraph of its own, below the block",
};

const MOVE_IT: &str =
    "move it into a step, or under Goal, Not covered or Notes; or start this with `Note:`";

/// In a section that runs nothing.
pub(super) const ELSEWHERE: Help = Help { for_request: MOVE_IT, for_check: MOVE_IT };

pub(super) fn problems(
    text: &Text,
    runbook: &Runbook,
    help: Help,
    is_sent: impl Fn(&Endpoint<'_>) -> bool,
) -> Vec<Diagnostic> {
    let prose = Prose::new(text.as_str()).text;
    let mut problems = Vec::new();
    for named in Endpoint::all_in(prose).into_iter().filter(|named| !is_sent(named)) {
        problems.push(
            Diagnostic::new(text.span_of(named.written), "nothing sends this request")
                .help(help.for_request),
        );
    }
    // A table in a section is reference, as of roles or of seeded data.
    let check = find_check(text, 0..prose.len(), runbook.front.surface, &runbook.upstreams)
        .filter(|found| found.kind != "table");
    let status = stated_statuses(prose).first().map(|(_, written)| text.span_of(written));
    if let Some(span) = check.map(|found| text.span_at(found.range)).or(status) {
        problems.push(Diagnostic::new(span, "nothing checks this").help(help.for_check));
    }
    problems
}

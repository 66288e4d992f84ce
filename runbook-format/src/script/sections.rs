//! The prose outside the steps is free, but for a check, a status or a request that nothing runs.

use runbook_core::diagnostic::Diagnostic;

use super::code::Code;
use super::endpoint::Endpoint;
use super::fault::{Fault, PassFault, Remedy};
use super::prose::Prose;
use super::setup::SetupRequest;
use super::step::{StepKind, StepScript};
use super::ui::UiClaim;
use super::unread::{find_check, stated_statuses};
use crate::Runbook;
use crate::request::Request;
use crate::syntax::{Bullet, Part};
use crate::text::Text;

/// The requests of a runbook, by section.
pub(super) struct Sent<'a> {
    pub(super) preconditions: &'a [SetupRequest],
    pub(super) steps: &'a [StepScript],
    pub(super) cleanup: &'a [SetupRequest],
}

/// `preconditions` are the bullets of that section, less the text about upstreams.
pub(super) fn faults(
    runbook: &Runbook,
    preconditions: &[Bullet],
    code: &Code,
    sent: &Sent<'_>,
) -> Vec<PassFault> {
    let mut faults = Vec::new();
    let mut check =
        |texts: Vec<&Text>, section_sends: Option<&[SetupRequest]>, remedy: Option<Remedy>| {
            for text in texts {
                // A section that is to make or remove data must send its writes itself.
                let is_sent = |named: &Endpoint<'_>| match section_sends {
                    Some(requests) if !named.only_reads() => {
                        requests.iter().any(|it| named.fits(&it.request))
                    }
                    _ => sent.all().into_iter().any(|request| named.fits(request)),
                };
                for diagnostic in problems(text, runbook, remedy.is_some(), is_sent) {
                    faults.push(Fault { diagnostic, remedy: remedy.clone() }.into());
                }
            }
        };
    if !code.has_preconditions {
        check(prose_of(preconditions), Some(sent.preconditions), Some(Remedy::Preconditions));
    }
    // `#[preconditions]` may defer what Cleanup says.
    if !code.has_cleanup && !code.has_preconditions {
        check(prose_of(&runbook.cleanup), Some(sent.cleanup), Some(Remedy::Cleanup));
    }
    check(runbook.other_prose.iter().collect(), None, None);
    faults
}

fn prose_of(bullets: &[Bullet]) -> Vec<&Text> {
    let mut texts = Vec::new();
    for part in bullets.iter().flat_map(|bullet| &bullet.parts) {
        if let Part::Prose(text) = part {
            texts.push(text);
        }
    }
    texts
}

fn problems(
    text: &Text,
    runbook: &Runbook,
    is_setup: bool,
    is_sent: impl Fn(&Endpoint<'_>) -> bool,
) -> Vec<Diagnostic> {
    let prose = Prose::new(text.as_str()).text;
    let (for_request, for_check) = if is_setup {
        (
            "put it in an `http` block, send it in a function, or start the bullet with `Note:`",
            "here a request must get a 2xx, and a `json` block checks its body; make it a step, or start this with `Note:`",
        )
    } else {
        let help =
            "move it into a step, or under Goal, Not covered or Notes; or start this with `Note:`";
        (help, help)
    };
    let mut problems = Vec::new();
    for named in Endpoint::all_in(prose).into_iter().filter(|named| !is_sent(named)) {
        problems.push(
            Diagnostic::new(text.span_of(named.written), "nothing sends this request")
                .help(for_request),
        );
    }
    // A table in a section is reference, as of roles or of seeded data.
    let check = find_check(text, 0..prose.len(), runbook.front.surface, &runbook.upstreams)
        .filter(|found| found.kind != "table");
    let status = stated_statuses(prose).first().map(|(_, written)| text.span_of(written));
    if let Some(span) = check.map(|found| text.span_at(found.range)).or(status) {
        problems.push(Diagnostic::new(span, "nothing checks this").help(for_check));
    }
    problems
}

impl Sent<'_> {
    fn all(&self) -> Vec<&Request> {
        let setup = self.preconditions.iter().chain(self.cleanup);
        let mut requests: Vec<_> = setup.map(|setup| &setup.request).collect();
        for step in self.steps {
            match &step.kind {
                StepKind::Api(api) => {
                    requests.extend(&api.request);
                    let read_backs = api.expected.iter().flat_map(|expected| expected.read_backs());
                    requests.extend(read_backs.map(|read_back| &read_back.request));
                }
                StepKind::Ui(ui) => {
                    requests.extend(ui.expected.iter().flatten().filter_map(UiClaim::request))
                }
            }
        }
        requests
    }
}

//! The prose outside the steps is free, but for a check, a status or a request that nothing runs.

use super::code::Code;
use super::endpoint::Endpoint;
use super::fault::{Fault, PassFault, Remedy};
use super::setup::SetupRequest;
use super::setup_checks::SetupChecks;
use super::setup_prose::{ELSEWHERE, IN_SETUP, problems};
use super::step::{StepKind, StepScript};
use super::ui::UiClaim;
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
                let help = if remedy.is_some() { IN_SETUP } else { ELSEWHERE };
                for diagnostic in problems(text, runbook, help, is_sent) {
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

/// The paragraphs that nothing runs.
fn prose_of(bullets: &[Bullet]) -> Vec<&Text> {
    let mut texts = Vec::new();
    for bullet in bullets.iter().filter(|bullet| !bullet.is_include) {
        let mut is_below_a_request = false;
        for part in &bullet.parts {
            match part {
                Part::Block(block) => is_below_a_request |= block.language == "http",
                Part::Prose(_) if is_below_a_request && SetupChecks::read(part).is_some() => {}
                Part::Prose(text) => texts.push(text),
            }
        }
    }
    texts
}

impl Sent<'_> {
    fn all(&self) -> Vec<&Request> {
        let setup = self.preconditions.iter().chain(self.cleanup);
        let mut requests: Vec<_> = setup.map(|setup| &setup.request).collect();
        for step in self.steps {
            requests.extend(step.api_requests());
            if let StepKind::Ui(ui) = &step.kind {
                requests.extend(ui.expected.iter().flatten().filter_map(UiClaim::request));
            }
        }
        requests
    }
}

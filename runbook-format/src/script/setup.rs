//! The `http` blocks of Preconditions and Cleanup. The prose around them is no claim, but for
//! a paragraph of checks below a request.

use runbook_core::diagnostic::Diagnostic;

use super::fault::{Fault, PassFault, Passes, Remedy};
use super::setup_account::{StandingAccount, account};
use super::setup_calls::SetupCalls;
use super::setup_checks::SetupChecks;
use crate::pattern::Pattern;
use crate::phrases::api::Checks;
use crate::request::{Request, is_request_line, without_comments};
use crate::syntax::{Block, Bullet, Part};
use crate::template::names;
use crate::text::is_note;
use crate::words::suggest;
use crate::{Case, Role, Runbook};

/// A request that builds or removes data.
#[derive(Debug, Clone)]
pub struct SetupRequest {
    /// With none, the pass's role.
    pub account: Option<Role>,
    /// With none, it is sent in every pass.
    pub case: Option<Case>,
    /// Its `http` block.
    pub request: Request,
    /// A 2xx, and any `json` block and checks below it.
    pub checks: Checks,
    /// The names in its `http` block.
    pub names: Vec<String>,
}

/// What a bullet says of itself, and hands down to the bullets inside it.
#[derive(Clone)]
struct Inherited {
    account: Result<Option<Role>, Diagnostic>,
    case: Option<Case>,
}

pub(super) fn read(
    bullets: &[Bullet],
    runbook: &Runbook,
    faults: &mut Vec<PassFault>,
) -> Vec<SetupRequest> {
    let mut requests: Vec<SetupRequest> = Vec::new();
    let mut outer: Vec<Inherited> = Vec::new();
    // One for the section, and one for each open `Include`: `As: admin` ends with its file.
    let mut files = vec![StandingAccount::at_depth(0)];
    for (index, bullet) in bullets.iter().enumerate() {
        outer.truncate(bullet.depth);
        files.retain(|file| file.depth <= bullet.depth);
        let mut inherited =
            outer.last().cloned().unwrap_or(Inherited { account: Ok(None), case: None });
        if let Some(standing) = files.last_mut().filter(|file| file.depth == bullet.depth) {
            standing.advance(bullet, bullets.get(index + 1), runbook);
            if let Some(account) = standing.account() {
                inherited.account = account.map(Some);
            }
        }
        if bullet.is_include {
            files.push(StandingAccount::at_depth(bullet.depth + 1));
        }
        if let Some(case) = &bullet.case {
            inherited.case = Some(case.value.clone());
        }
        let earlier = requests.len();
        for part in &bullet.parts {
            if let Some(last) = requests[earlier..].last_mut()
                && let Some(checks) = SetupChecks::read(part)
            {
                let wrong = checks.add_to(&mut last.checks, runbook);
                faults.extend(wrong.into_iter().map(PassFault::from));
                faults.extend(outside_its_bullet(part, bullet, runbook).map(PassFault::from));
                continue;
            }
            let added = match part {
                Part::Prose(text) => {
                    if let Some(account) = account(text, runbook) {
                        inherited.account = account.map(Some);
                    }
                    Ok(())
                }
                Part::Block(block) => add_block(block, &inherited, &mut requests, earlier),
            };
            if let Err(problem) = added {
                faults.push(Fault::from(problem).into());
            }
        }
        outer.push(inherited);
    }
    faults.extend(unknown_cases(bullets, runbook, &requests));
    requests
}

/// Text below a nested bullet is read as that bullet's, though its indent may show it as the outer one's.
fn outside_its_bullet(part: &Part, bullet: &Bullet, runbook: &Runbook) -> Option<Fault> {
    let Part::Prose(text) = part else { return None };
    let indent = |span| {
        let (file, span) = runbook.source.locate(span);
        let lines = &file.text[span.lines_in(&file.text).range()];
        lines.len() - lines.trim_start().len()
    };
    let is_outside = bullet.depth > 0 && (1..=indent(bullet.span)).contains(&indent(text.span()));
    is_outside.then(|| {
        Diagnostic::new(text.span(), "it is not clear which request this checks")
            .help("put it right below its request, and indent it as that request is")
            .into()
    })
}

/// The first `earlier` requests are of other bullets.
fn add_block(
    block: &Block,
    inherited: &Inherited,
    requests: &mut Vec<SetupRequest>,
    earlier: usize,
) -> Result<(), Diagnostic> {
    let unchecked =
        |help| Err(Diagnostic::new(block.fence, "nothing checks this block").help(help));
    if block.language == "http" {
        requests.push(SetupRequest {
            account: inherited.account.clone()?,
            case: inherited.case.clone(),
            request: Request::from_block(block)?,
            checks: Checks::default(),
            names: names(block.content.as_str()).map(String::from).collect(),
        });
        return Ok(());
    }
    let is_json = block.language == "json";
    if is_request_line(without_comments(block.content.as_str()).lines().next().unwrap_or_default())
    {
        return Err(Diagnostic::new(block.fence, "nothing sends this block").help("mark it `http`"));
    }
    let is_in_this_bullet = requests.len() > earlier;
    let Some(last) = requests.last_mut() else { return Ok(()) };
    if !is_in_this_bullet {
        // Any other block that follows no request in its bullet only shows something.
        if is_json && last.checks.body.is_none() {
            return unchecked(
                "put it in the bullet of its request, or mark it `text` if it only shows something",
            );
        }
    } else if !last.request.extend(block)? {
        if !is_json || last.checks.body.is_some() {
            return unchecked("an `http` block may be followed by one block marked `json`");
        }
        let body = Pattern::from_block(block)?;
        body.refuse_empty_objects()?;
        last.checks.body = Some(body);
    }
    Ok(())
}

fn unknown_cases(
    bullets: &[Bullet],
    runbook: &Runbook,
    requests: &[SetupRequest],
) -> Vec<PassFault> {
    let cases = &runbook.front.cases;
    let mut faults = Vec::new();
    for case in bullets.iter().filter_map(|bullet| bullet.case.as_ref()) {
        if !cases.contains(&case.value) && is_built(&case.value, requests) {
            let message = format!(
                "\"{}\" is not one of the runbook's cases, so its block is never sent",
                case.value
            );
            let problem = Diagnostic::new(case.span, message).help(suggest(&case.value, cases));
            faults.push(Fault::from(problem).into());
        }
    }
    faults
}

fn is_built(case: &Case, requests: &[SetupRequest]) -> bool {
    requests.iter().any(|request| request.case.as_ref() == Some(case))
}

/// The cases whose data nothing builds: their passes would all prove the same thing.
pub(super) fn unbuilt_cases(
    runbook: &Runbook,
    requests: &[SetupRequest],
    calls: &[SetupCalls],
) -> Vec<PassFault> {
    let mut faults = Vec::new();
    for bullet in &runbook.preconditions {
        let Some(case) = &bullet.case else { continue };
        let is_noted =
            matches!(bullet.parts.first(), Some(Part::Prose(text)) if is_note(text.as_str()));
        if runbook.front.cases.contains(&case.value)
            && !is_noted
            && !is_built(&case.value, requests)
            && !calls.iter().any(|it| it.case.as_ref() == Some(&case.value) && !it.stubs.is_empty())
        {
            let message = format!("nothing builds the data of the case {}", case.value);
            let help = "put an `http` block under it, start its text with `Note:`, or build it in a function";
            let diagnostic = Diagnostic::new(case.span, message).help(help);
            let fault = Fault { diagnostic, remedy: Some(Remedy::Preconditions) };
            faults.push(PassFault { passes: Passes::OfCase(case.value.clone()), fault });
        }
    }
    faults
}

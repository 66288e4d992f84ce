//! The `http` blocks of Preconditions and Cleanup. The prose around them is no claim.

use runbook_core::diagnostic::Diagnostic;

use super::phrases::{Cursor, Phrase};
use super::prose::Prose;
use super::template::names;
use super::{Checks, Fault, Pattern, Remedy, Request};
use crate::syntax::{Block, Bullet, Part};
use crate::text::{Text, bare, code_span, is_note, strip_any_case};
use crate::words::suggest;
use crate::{Case, Role, Runbook, Surface};

/// A request that builds or removes data.
#[derive(Debug, Clone)]
pub struct Errand {
    /// With none, the pass's role.
    pub account: Option<Role>,
    /// With none, it is sent in every pass.
    pub case: Option<Case>,
    pub request: Request,
    pub checks: Checks,
}

/// What a bullet says of itself and of the bullets inside it.
#[derive(Clone)]
struct Scope {
    account: Result<Option<Role>, Diagnostic>,
    case: Option<Case>,
}

pub(super) fn read(
    bullets: &[Bullet],
    runbook: &Runbook,
    faults: &mut Vec<(Option<Case>, Fault)>,
) -> Vec<Errand> {
    let mut errands: Vec<Errand> = Vec::new();
    let mut scopes: Vec<Scope> = Vec::new();
    let mut case_spans = Vec::new();
    for bullet in bullets {
        scopes.truncate(bullet.depth);
        let mut scope = scopes.last().cloned().unwrap_or(Scope { account: Ok(None), case: None });
        if let Some(case) = &bullet.case {
            scope.case = Some(case.value.clone());
            case_spans.push(case);
        }
        let first = errands.len();
        for part in &bullet.parts {
            let added = match part {
                Part::Prose(text) => {
                    scope.account =
                        account(text, runbook).map_or(scope.account, |account| account.map(Some));
                    if errands.len() > first { unchecked_reply(text) } else { Ok(()) }
                }
                Part::Block(block) if block.language == "http" => {
                    errand(block, &scope).map(|e| errands.push(e))
                }
                Part::Block(block)
                    if block.language == "json"
                        && errands.len() == first
                        && errands.last().is_some_and(|last| last.checks.body.is_none()) =>
                {
                    let help = "put it in the bullet of its request, or mark it `text` if it only shows something";
                    Err(Diagnostic::new(block.fence, "nothing checks this block").help(help))
                }
                Part::Block(block) => extend(errands[first..].last_mut(), block),
            };
            faults.extend(added.err().map(|problem| (None, problem.into())));
        }
        scopes.push(scope);
    }
    let cases = &runbook.front.cases;
    for line in case_spans.into_iter().filter(|line| !cases.contains(&line.value)) {
        if errands.iter().any(|errand| errand.case.as_ref() == Some(&line.value)) {
            let message = format!(
                "\"{}\" is not one of the runbook's cases, so its block is never sent",
                line.value
            );
            faults.push((
                None,
                Diagnostic::new(line.span, message).help(suggest(&line.value, cases)).into(),
            ));
        }
    }
    errands
}

fn errand(block: &Block, scope: &Scope) -> Result<Errand, Diagnostic> {
    Ok(Errand {
        account: scope.account.clone()?,
        case: scope.case.clone(),
        request: Request::from_block(block)?,
        checks: Checks::default(),
    })
}

/// Prose after a request that says what the reply is, as a step's would.
fn unchecked_reply(text: &Text) -> Result<(), Diagnostic> {
    let prose = Prose::new(text.as_str());
    let stated = prose.starts_from(0).find_map(|start| {
        let mut cursor = Cursor::new(text, &prose.text[start..]);
        let is_status =
            cursor.attempt(|own| own.words("returns").and_then(|()| own.status())).is_some();
        (is_status || matches!(cursor.phrase(Surface::Api)?, Phrase::Rule(_)))
            .then(|| start..prose.text.len() - cursor.rest.len())
    });
    let help = "here a request must get a 2xx, and a `json` block checks its body; make it a step, or start this with `Note:`";
    stated.map_or(Ok(()), |range| {
        Err(Diagnostic::new(text.span_at(range), "nothing checks this").help(help))
    })
}

/// Requests that change something, but stand in the prose of a section that sends no such request.
pub(super) fn unsent(
    bullets: &[Bullet],
    errands: &[Errand],
    remedy: Remedy,
) -> Vec<(Option<Case>, Fault)> {
    let texts = bullets.iter().flat_map(|bullet| &bullet.parts).filter_map(|part| match part {
        Part::Prose(text) => Some(text),
        Part::Block(_) => None,
    });
    let is_unsent = |code: &&str| {
        code.split_once(" /").is_some_and(|(method, _)| {
            ["POST", "PUT", "PATCH", "DELETE"].contains(&method)
                && errands.iter().all(|errand| errand.request.method != method)
        })
    };
    let spans = texts.flat_map(|text| {
        Prose::new(text.as_str())
            .text
            .split('`')
            .skip(1)
            .step_by(2)
            .filter(is_unsent)
            .map(|code| text.span_of(code))
    });
    let help = "put it in an `http` block, send it in a function, or start the bullet with `Note:`";
    let fault = |span| Fault {
        diagnostic: Diagnostic::new(span, "nothing sends this request").help(help),
        remedy: Some(remedy.clone()),
    };
    spans.map(|span| (None, fault(span))).collect()
}

/// A block that follows no request in its bullet only shows something, unless it is a request.
fn extend(errand: Option<&mut Errand>, block: &Block) -> Result<(), Diagnostic> {
    let first_line = block.content.as_str().trim_start().lines().next().unwrap_or_default();
    let request = Request::from_line(first_line, block.fence);
    if request.is_ok_and(|request| first_line.starts_with(request.method.as_str())) {
        return Err(Diagnostic::new(block.fence, "nothing sends this block").help("mark it `http`"));
    }
    let Some(errand) = errand else { return Ok(()) };
    if errand.request.extend(block)? {
        return Ok(());
    }
    if block.language != "json" || errand.checks.body.is_some() {
        let help = "an `http` block may be followed by one block marked `json`";
        return Err(Diagnostic::new(block.fence, "nothing checks this block").help(help));
    }
    errand.checks.body = Some(Pattern::from_block(block)?);
    Ok(())
}

/// The account of a paragraph that starts with `As admin,`. One named further on is not obeyed, so
/// it is refused: the request would go out as someone else.
fn account(text: &Text, runbook: &Runbook) -> Option<Result<Role, Diagnostic>> {
    let unclear = |name: &str| {
        let problem =
            Diagnostic::new(text.span_of(name), "it is not clear which account sends this");
        Err(problem.help("start the bullet with `As admin, …`: the account's name, and a comma"))
    };
    let Some(rest) = strip_any_case(text.as_str(), "as ") else {
        let words: Vec<&str> = text.as_str().split([' ', ',', ':', '.', '(', ')']).collect();
        let is_role = |word: &str| {
            [&runbook.front.roles, &runbook.front.accounts]
                .iter()
                .any(|all| all.contains(&Role::new(bare(word))))
        };
        let signed = words.windows(4).find(|own| {
            own[1..3] == ["in", "as"]
                && own[3].len() > 1
                && !["the", "an", "its", "each"].contains(&own[3])
        });
        let named = words.windows(2).find(|pair| pair[0] == "as" && is_role(pair[1]));
        return named.or(signed).and_then(|words| words.last()).map(|name| unclear(name));
    };
    let name = code_span(rest)
        .map_or_else(|| rest.split([',', ':', '.']).next().unwrap_or(rest), |code| code.0);
    Some(if bare(name).contains(' ') || bare(name).is_empty() {
        unclear(name)
    } else {
        Ok(Role::new(bare(name)))
    })
}

/// The cases whose data nothing builds: their passes would all prove the same thing.
pub(super) fn unbuilt_cases(runbook: &Runbook, errands: &[Errand]) -> Vec<(Option<Case>, Fault)> {
    let unbuilt = runbook.preconditions.iter().filter_map(|bullet| {
        let case = bullet.case.as_ref().filter(|case| runbook.front.cases.contains(&case.value))?;
        let is_note =
            matches!(bullet.parts.first(), Some(Part::Prose(text)) if is_note(text.as_str()));
        let built = errands.iter().any(|errand| errand.case.as_ref() == Some(&case.value));
        let diagnostic = Diagnostic::new(
            case.span,
            format!("nothing builds the data of the case {}", case.value),
        )
        .help(
            "put an `http` block under it, start its text with `Note:`, or build it in a function",
        );
        let fault = Fault { diagnostic, remedy: Some(Remedy::Preconditions) };
        (!is_note && !built).then(|| (Some(case.value.clone()), fault))
    });
    unbuilt.collect()
}

/// The names that Cleanup reads: in its blocks and, if a function does what it says, its prose.
pub(super) fn mentions(bullets: &[Bullet], has_function: bool) -> impl Iterator<Item = &str> {
    let texts = bullets.iter().flat_map(move |bullet| {
        let sends =
            bullet.parts.iter().any(|part| matches!(part, Part::Block(b) if b.language == "http"));
        bullet.parts.iter().filter_map(move |part| match part {
            Part::Block(block) => (sends || has_function).then_some(&block.content),
            Part::Prose(text) => has_function.then_some(text),
        })
    });
    texts.flat_map(|text| names(text.as_str()))
}

//! What a denial needs beside its status, before it proves that the role is kept out.

use runbook_core::json::{Node, Shape};
use runbook_format::pattern::{Pattern, PatternKind};
use runbook_format::phrases::api::Checks;
use runbook_format::script::{ApiStep, Fault};
use runbook_format::{Outcome, PlannedCell};

use super::echo;
use crate::error::refuse_faults;
use crate::pass::{Control, PassState, Refusal, UserThread};
use crate::user_code::UserCode;
use crate::{Error, Request, Response, Result};

/// Whether [`before_request`] has anything to do.
pub(super) fn needs_a_look(step: &ApiStep, pass: &PassState) -> bool {
    !step.shared_headers.is_empty()
        || pass.context.environment.project.config.harness.whoami.is_some()
}

/// Before a step's request: refuses a header that would take the place of the role's credentials,
/// and asks `harness.whoami` while the account is surely still signed in.
pub(super) async fn before_request(
    step: &ApiStep,
    request: &Request,
    pass: &PassState,
    code: &mut UserCode,
) -> Result {
    code.sign_in(&request.account).await?;
    let credentials = pass.accounts.credentials(&request.account).await?;
    let sign_ins = pass.context.environment.credentials.values().flatten();
    for header in &step.shared_headers {
        let name = header.value.as_str();
        if credentials.is_proven_by(name) || sign_ins.clone().any(|other| other.is_proven_by(name))
        {
            return refuse_faults([&Fault::borrowed_credentials(header)]);
        }
    }
    if let Some(control) = Control::of(pass, &request.account) {
        control.ask_early(|| needs_a_control(pass)).await;
    }
    Ok(())
}

/// Whether any cell of the pass will need a control.
fn needs_a_control(pass: &PassState) -> bool {
    pass.context.plan.cells().any(|cell| {
        let step = pass.context.script.steps[cell.step].as_api();
        let status = step.and_then(|step| step.expected.of(cell).checks.status);
        matches!(cell.outcome, Outcome::Denied | Outcome::Partial)
            || status.is_some_and(|status| status.value.allows(401) || status.value.allows(403))
    })
}

/// Fails if the refusal's body holds what a role that is let in gets.
pub(super) async fn refuse_leak(
    step: &ApiStep,
    request: &Request,
    response: &Response,
    pass: &PassState,
    code: &mut UserCode,
) -> Result {
    let common = &step.expected.common().checks;
    let lets_in = common.status.is_some_and(|status| status.value.all(|one| one.is_success()));
    let (Some(block), Ok(body)) = (common.body.as_ref().filter(|_| lets_in), response.node())
    else {
        return Ok(());
    };
    let block = block.loosened();
    if !states_a_value(&block, pass) || echo::only_repeats(&block, request, &pass.names) {
        return Ok(());
    }
    let (span, checks) = (block.span, Checks { body: Some(block), ..Checks::default() });
    let mut places = vec![body];
    while let Some(place) = places.pop() {
        if code.checker(pass).fits(&checks, place).await? {
            return Err(Error::failed("the refusal contains the data that an allowed role gets")
                .help("the app refuses the request, but sends the data all the same")
                .at(span));
        }
        places.extend(children(place).into_iter().filter(|child| child.is_container()));
    }
    Ok(())
}

/// A type, `null` or an empty list says nothing about any record.
fn states_a_value(block: &Pattern, pass: &PassState) -> bool {
    let mut states = false;
    block.walk(&mut |pattern| {
        states |= match &pattern.kind {
            PatternKind::Literal(value) => value.node().raw() != "null",
            PatternKind::Text(text) => text.as_text() != Some(""),
            PatternKind::Name(name) => pass.names.is_bound(name),
            PatternKind::Type(_)
            | PatternKind::OneOf(_)
            | PatternKind::Array(_)
            | PatternKind::Object(_) => false,
        };
    });
    states
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    match node.shape() {
        Shape::Array(items) => items,
        Shape::Object(members) => members.into_iter().map(|(_, value)| value).collect(),
        _ => Vec::new(),
    }
}

/// After a denied cell's own checks have passed. `request` is as it was before it was signed.
pub(super) async fn require_controls(
    step: &ApiStep,
    cell: PlannedCell,
    refusal: Refusal,
    pass: &PassState,
    code: &mut UserCode,
) -> Result {
    let Refusal { request, status } = &refusal;
    let reach = &pass.context.runbook.reach.steps[cell.step];
    // Each pass has its own `<unique>`, so what another role finds there says nothing of this one.
    let is_own_data =
        !code.module.code.has_preconditions && pass.was_kept_from_making(&request.url);
    // Under `Expected: 403`, a role with no line of its own finds nothing either.
    let common = step.expected.common().checks.status.and_then(|status| status.value.only());
    let refuses_all = common.is_some_and(|status| matches!(status.as_u16(), 401 | 403))
        && pass.context.runbook.steps[cell.step]
            .role_lines
            .iter()
            .all(|it| it.outcome.value.closes_branch());
    let other_role_finds_it = reach.lets_someone_in && !refuses_all && !is_own_data;
    if *status == 404 && !other_role_finds_it && !pass.history.has_seen_exist(&request.url) {
        let path = request.url.path();
        let help = if is_own_data {
            "each role runs on its own, without the steps of other roles; create the record in \
             Preconditions, in a bullet that starts with `As admin,`"
                .into()
        } else {
            format!(
                "add a role that is allowed, or have one read it: `GET {path}` in Preconditions, or in a read-back on this line"
            )
        };
        return Err(Error::blocked(format!(
            "nothing shows that {path} exists, so its 404 proves no denial"
        ))
        .help(help));
    }
    // With a header of its own in place of the account's, the request was not the account's.
    let credentials = pass.accounts.credentials(&request.account).await?;
    let is_overridden = request.headers.keys().any(|name| credentials.has_header(name.as_str()));
    let Some(control) = Control::of(pass, &request.account).filter(|_| !is_overridden) else {
        return Ok(());
    };
    // Some APIs, as with GraphQL, answer everyone with 200. Then only the body tells who asked.
    if (200..300).contains(status) && control.is_open().await {
        let stranger = pass.accounts.send_as_stranger(request.clone()).await?;
        let checks = &step.expected.of(cell).checks;
        if stranger.is_success() && !code.checker(pass).would_pass(checks, &stranger).await? {
            control.note_signed_in().await;
        }
    }
    control.require(&refusal).await
}

/// For each 401 and 403 of the cell, and for the refusal in a denied step that a function ran.
pub(super) async fn require_signed_in(is_denied_by_hand: bool, pass: &PassState) -> Result {
    for refusal in pass.history.take_refusals() {
        let role = &refusal.request.account;
        if (matches!(refusal.status, 401 | 403)
            || is_denied_by_hand && *role == pass.context.caller())
            && let Some(control) = Control::of(pass, role)
        {
            // Boxed, so that the future of every other step stays small.
            Box::pin(control.require(&refusal)).await?;
        }
    }
    Ok(())
}

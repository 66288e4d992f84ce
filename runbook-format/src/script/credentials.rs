//! A test named `as viewer` that gets in with someone else's credentials proves the opposite.

use http::{HeaderName, StatusCode};
use runbook_core::diagnostic::{Diagnostic, Spanned};

use super::api::ApiStep;
use super::expectation::Expectation;
use super::fault::Fault;
use super::name_uses::NameUses;
use super::setup::SetupRequest;
use crate::request::Body;
use crate::syntax::{Step, StepReach};
use crate::template;

/// The headers of the step that have one value for several roles, of which some are to get in.
/// Any that holds credentials is a fault. `names_vary` says that code may bind a name by role.
pub(super) fn shared_headers(
    step: &Step,
    api: &ApiStep,
    reach: &StepReach,
    names: &NameUses,
    preconditions: &[SetupRequest],
    names_vary: bool,
) -> Vec<Spanned<HeaderName>> {
    let is_refusal = |expected: &Expectation| {
        let is_auth = |status| matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        expected.checks.status.is_none_or(|status| status.value.all(is_auth))
    };
    let mut someone_gets_in = reach.common_alone && !is_refusal(&api.expected.common);
    for (index, line) in step.role_lines.iter().enumerate() {
        someone_gets_in |= reach.lines[index]
            && !line.outcome.value.closes_branch()
            && !is_refusal(&api.expected.lines[index]);
    }
    if !reach.has_several_roles || !someone_gets_in {
        return Vec::new();
    }
    let differs_by_role = |name: &str| {
        names_vary
            || is_of_the_role(name)
            || names.is_captured(name) && !is_of_one_account(name, preconditions)
    };
    let mut shared = Vec::new();
    for (header, value) in api.request.iter().flat_map(|request| &request.headers) {
        if !value.value.names().any(differs_by_role) {
            shared.push(Spanned::new(header.clone(), value.span));
        }
    }
    shared
}

/// `<role>`, or a value of the role's sign-up, such as `<my email>`.
pub(crate) fn is_of_the_role(name: &str) -> bool {
    name == "role" || name.starts_with("my ")
}

/// Whether Preconditions capture `name` with a request that is the same for every role.
fn is_of_one_account(name: &str, preconditions: &[SetupRequest]) -> bool {
    let is_the_same = |setup: &SetupRequest| {
        let request = &setup.request;
        let body = match request.body.as_ref().map(|body| &body.value) {
            Some(Body::Written(text) | Body::GraphQl { variables: Some(text), .. }) => text,
            _ => "",
        };
        let is_captured = |name| preconditions.iter().any(|other| captures(other, name));
        let mut used = request.target.value.names().chain(template::names(body));
        setup.account.is_some() && !used.any(|name| is_of_the_role(name) || is_captured(name))
    };
    preconditions.iter().any(|setup| captures(setup, name) && is_the_same(setup))
}

fn captures(setup: &SetupRequest, name: &str) -> bool {
    setup.checks.capturable().iter().any(|(captured, _)| *captured == name)
}

impl Fault {
    /// For one of [`ApiStep::shared_headers`] that takes the place of an account's credentials.
    pub fn borrowed_credentials(header: &Spanned<HeaderName>) -> Self {
        let message = "every role would send these credentials in place of its own";
        let help = "remove the header, or limit the step to one role with `Roles:`";
        Diagnostic::new(header.span, message).help(help).into()
    }
}

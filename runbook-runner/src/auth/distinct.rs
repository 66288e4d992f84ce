//! Two roles that sign in alike are one account, and each one's cells would prove nothing of the other.

use std::collections::HashMap;

use runbook_format::config::{LoginBody, SignIn};
use runbook_format::template::Template;
use runbook_format::{Project, Role};

use super::from_variables;
use crate::variables::Variables;

pub(crate) fn same_credentials(first: &Role, second: &Role) -> String {
    format!("{first} and {second} sign in with the same credentials, so one of them is not tested")
}

/// Refuses a config in which two roles of `roles.json` sign in alike.
pub(crate) fn refuse_shared_sign_ins(
    project: &Project,
    variables: &Variables,
) -> Result<(), String> {
    let Some(registry) = &project.registry else { return Ok(()) };
    let mut owners = HashMap::new();
    for (role, sign_in) in &project.config.harness.sign_in {
        if registry.roles().contains(role)
            && let Some(fingerprint) = fingerprint(sign_in, variables)
            && let Some(first) = owners.insert(fingerprint, role)
        {
            let help = "give each role an account of its own; check `harness.signIn` and the variables that it names";
            return Err(format!("{}\nhelp: {help}", same_credentials(first, role)));
        }
    }
    Ok(())
}

/// `None` while a variable is not set.
fn fingerprint(sign_in: &SignIn, variables: &Variables) -> Option<String> {
    let SignIn::Login(login) = sign_in else {
        return from_variables(sign_in, variables).ok()??.fingerprint();
    };
    let body = match &login.body {
        Some(LoginBody::Json(body)) => body.node().compact(),
        Some(LoginBody::Form(fields)) => format!("{fields:?}"),
        None => String::new(),
    };
    // `<cookie …>` and `<field …>` come from the page, and say nothing of who signs in.
    let value =
        |name: &str| if name.contains(' ') { Ok(String::new()) } else { variables.require(name) };
    Some(format!("{} {} {}", login.method, login.target, Template::new(&body).fill(value).ok()?))
}

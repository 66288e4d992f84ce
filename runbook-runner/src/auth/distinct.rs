//! Two roles that sign in alike are one account, and each one's cells would prove nothing of the other.

use std::collections::HashMap;

use runbook_format::config::{Login, LoginBody, SignIn, SignInRequest};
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
    let mut roles: Vec<_> = registry.roles().iter().collect();
    roles.sort();
    let mut owners = HashMap::new();
    for role in roles {
        if let Some((key, sign_in)) = project.config.harness.sign_in_of(role)
            && let Some(fingerprint) = fingerprint(sign_in, role, variables)
            && let Some(first) = owners.insert(fingerprint, role)
        {
            let help = if key == role {
                "give each role an account of its own; check `harness.signIn` and the variables that it names"
            } else {
                "give each role an account of its own; in the entry \"*\" of `harness.signIn`, put `<account>` into the user's name"
            };
            return Err(format!("{}\nhelp: {help}", same_credentials(first, role)));
        }
    }
    Ok(())
}

/// `None` while a variable is not set.
fn fingerprint(sign_in: &SignIn, role: &Role, variables: &Variables) -> Option<String> {
    match sign_in.as_login() {
        Some(login) => login_fingerprint(login, role, variables),
        None => from_variables(sign_in, variables).ok()??.fingerprint(),
    }
}

/// The same for two roles that would send the same login.
pub(crate) fn login_fingerprint(
    login: &Login,
    role: &Role,
    variables: &Variables,
) -> Option<String> {
    let mut text = written(&login.request);
    // A fresh user is whatever its sign-up makes it.
    if let Some(sign_up) = login.sign_up.as_ref().filter(|_| text.contains("<unique>")) {
        text += &written(&sign_up.request);
    }
    let value = |name: &str| match name {
        "account" => Ok(role.to_string()),
        // `<cookie …>` and `<field …>` come from the page, and say nothing of who signs in.
        _ if name == "unique" || name.contains(' ') => Ok(String::new()),
        _ => variables.require(name),
    };
    Template::new(&text).fill(value).ok()
}

/// All of the request as one text, with each variable as a `<name>`.
fn written(request: &SignInRequest) -> String {
    let mut text = format!("{} {:?} {}", request.method, request.target.base, request.target.path);
    if let Some(basic) = &request.basic {
        text += &format!(" <{}>:<{}>", basic.user_env, basic.password_env);
    }
    for (name, value) in &request.headers {
        text += &format!(" {name}: {value}");
    }
    match &request.body {
        Some(LoginBody::Json(body)) => text + &body.node().compact(),
        Some(LoginBody::Form(fields)) => format!("{text} {fields:?}"),
        None => text,
    }
}

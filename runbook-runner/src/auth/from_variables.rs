//! The sign-ins of the config that need no request.

use runbook_format::config::{Basic, SignIn};

use super::Credentials;
use crate::Result;
use crate::variables::Variables;

/// `None` for a login.
pub(crate) fn from_variables(
    sign_in: &SignIn,
    variables: &Variables,
) -> Result<Option<Credentials>> {
    let (credentials, names, for_curl) = match sign_in {
        SignIn::Login(_) => return Ok(None),
        SignIn::Bearer { token_env } => (
            Credentials::bearer(variables.require_secret(token_env, "bearerEnv")?.trim()),
            vec![token_env.as_str()],
            format!("-H \"authorization: Bearer ${token_env}\""),
        ),
        SignIn::Header { name, value_env } => (
            Credentials::header(
                name.as_str(),
                variables.require_secret(value_env, "valueEnv")?.trim(),
            ),
            vec![name.as_str(), value_env],
            format!("-H \"{name}: ${value_env}\""),
        ),
        SignIn::Basic(names @ Basic { user_env, password_env }) => (
            basic(names, variables)?,
            vec![user_env.as_str(), password_env],
            format!("-u \"${user_env}:${password_env}\""),
        ),
    };
    let is_safe_in_a_shell =
        names.concat().chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    Ok(Some(if is_safe_in_a_shell { credentials.with_curl(for_curl) } else { credentials }))
}

pub(super) fn basic(names: &Basic, variables: &Variables) -> Result<Credentials> {
    let user = variables.require(&names.user_env)?;
    Ok(Credentials::basic(user, variables.require_secret(&names.password_env, "passwordEnv")?))
}

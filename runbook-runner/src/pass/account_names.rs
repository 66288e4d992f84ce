//! `<email of viewer>` and `<my email>`: what an account has signed up with.

use std::collections::BTreeSet;

use runbook_core::json::Json;
use runbook_format::Role;
use runbook_format::config::{SignIn, SignUp};
use runbook_format::script::StepScript;
use runbook_format::template::Template;

use super::context::PassContext;
use crate::auth::{Profiles, sign_up};
use crate::{Error, Result};

/// Whose value a name means.
enum Owner {
    /// The account of the step, and elsewhere the pass's role.
    Caller,
    Account(Role),
}

/// `None` if `name` is no such name.
pub(super) fn value(
    name: &str,
    context: &PassContext,
    profiles: &Profiles,
) -> Option<Result<Json>> {
    let (field, owner) = parse(name, context)?;
    let account = match owner {
        Owner::Caller => context.caller(),
        Owner::Account(account) => account,
    };
    let value = profiles.get(&account).and_then(|profile| profile.values.get(field).cloned());
    Some(value.ok_or_else(|| {
        Error::blocked(format!("`<{name}>` has no value: no sign-up gave {account} a `{field}`"))
    }))
}

/// The accounts that must sign up before the pass starts, since it names their values.
pub(super) fn named_accounts(context: &PassContext) -> BTreeSet<Role> {
    let mut accounts = BTreeSet::new();
    if sign_ups(context).next().is_none() {
        return accounts;
    }
    let script = &context.script;
    let text = Template::new(&context.runbook.source.text);
    let setup = script.preconditions.iter().chain(&script.cleanup);
    let in_setup = setup.flat_map(|setup| [setup.request.names(), setup.checks.names()].concat());
    for name in text.names().chain(in_setup).chain(script.names.all()).collect::<BTreeSet<_>>() {
        match parse(name, context) {
            Some((_, Owner::Account(account))) => accounts.extend([account]),
            Some((_, Owner::Caller)) => {
                let steps = script.names.mentioned_by(name).iter();
                accounts.extend(steps.filter_map(|&step| script.steps[step].account.clone()));
                accounts.extend(context.plan.key.role.clone());
            }
            None => {}
        }
    }
    accounts.retain(|account| sign_up_of(account, context).is_some());
    accounts
}

/// The field and its owner. Only a field that a sign-up has counts, and only an account that the
/// project knows, so that `<id of order>` stays free to capture.
fn parse<'n>(name: &'n str, context: &PassContext) -> Option<(&'n str, Owner)> {
    if let Some(field) = name.strip_prefix("my ") {
        let is_field = sign_ups(context).any(|sign_up| sign_up::gives(sign_up, field));
        return is_field.then_some((field, Owner::Caller));
    }
    let (field, account) = name.rsplit_once(" of ")?;
    let account = Role::new(account);
    let is_field = sign_up::gives(sign_up_of(&account, context)?, field);
    (is_field && is_known(&account, context)).then_some((field, Owner::Account(account)))
}

fn is_known(account: &Role, context: &PassContext) -> bool {
    let (runbook, script) = (&context.runbook, &context.script);
    let given = script.steps.iter().flat_map(StepScript::given_requests);
    let of_setup = script.preconditions.iter().chain(given).map(|setup| &setup.account);
    let mut senders = script.steps.iter().map(|step| &step.account).chain(of_setup).flatten();
    runbook.project_accounts.contains(account)
        || runbook.front.accounts.contains(account)
        || senders.any(|sender| sender == account)
}

fn sign_up_of<'c>(account: &Role, context: &'c PassContext) -> Option<&'c SignUp> {
    let (_, sign_in) = context.environment.project.config.harness.sign_in_of(account)?;
    sign_in.as_login()?.sign_up.as_ref()
}

fn sign_ups(context: &PassContext) -> impl Iterator<Item = &SignUp> {
    let sign_ins = context.environment.project.config.harness.sign_in.values();
    sign_ins.filter_map(SignIn::as_login).filter_map(|login| login.sign_up.as_ref())
}

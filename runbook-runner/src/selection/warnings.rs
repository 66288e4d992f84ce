//! What to say about a runbook before it runs.

use std::collections::BTreeSet;

use runbook_format::config::SignIn;
use runbook_format::generated::Generated;
use runbook_format::pattern::is_built_in;
use runbook_format::syntax::{Bullet, Part};

use super::loaded::LoadedRunbook;
use crate::Harness;
use crate::environment::Environment;

pub(crate) fn warnings_before_run(
    loaded: &LoadedRunbook,
    environment: &Environment,
    harness: &Harness,
) -> Vec<String> {
    let runbook = &loaded.runbook;
    let (id, source) = (&runbook.id, &runbook.source);
    let mut warnings = Vec::new();
    for warning in &loaded.warnings {
        let (line, help) = (source.line(warning.span), warning.help.as_deref().unwrap_or_default());
        let (file, _) = source.locate(warning.span);
        warnings.push(format!("{}:{line}: {}; {help}", file.path, warning.message));
    }
    if !runbook.front.review.is_empty() {
        let reasons: Vec<_> =
            runbook.front.review.iter().map(|mark| mark.reason.as_str()).collect();
        warnings
            .push(format!("{id} is in review ({}), so its text may be wrong", reasons.join(", ")));
    }
    warnings.extend(roles_with_no_account(loaded));
    // A function may do what the prose says, and may bind any name.
    if loaded.module.has_functions() {
        return warnings;
    }
    for (name, bullets) in
        [("Preconditions", &runbook.preconditions), ("Cleanup", &runbook.cleanup)]
    {
        if !has_blocks(bullets) && says_something(bullets) {
            warnings.push(format!("{id}: {name} has only prose, so Runbook sends nothing for it; add an `http` block or a function, or start the prose with `Note:`"));
        }
    }
    let sign_ins = environment.project.config.harness.sign_in.values();
    let has_sign_up = sign_ins.filter_map(SignIn::as_login).any(|login| login.sign_up.is_some());
    let may_bind_names =
        has_sign_up || harness.sign_in.is_some() || loaded.module.has_shared_functions();
    if !may_bind_names && has_blocks(&runbook.cleanup) {
        warnings.extend(cleanup_never_sent(loaded, environment));
    }
    warnings
}

fn roles_with_no_account(loaded: &LoadedRunbook) -> Vec<String> {
    let left_out = loaded.plan.passes.iter().filter(|pass| pass.no_account);
    let roles: BTreeSet<_> = left_out.filter_map(|pass| pass.key.role.as_ref()).collect();
    let (id, why) = (&loaded.runbook.id, "`accounts` in the config does not list it");
    roles.iter().map(|role| format!("{id}: nothing is proven for {role}: {why}")).collect()
}

fn cleanup_never_sent(loaded: &LoadedRunbook, environment: &Environment) -> Vec<String> {
    let (script, id) = (loaded.read_script(), &loaded.runbook.id);
    let targets = script.cleanup.iter().map(|setup| &setup.request.target.value);
    let names: BTreeSet<&str> = targets.flat_map(|target| target.names()).collect();
    let mut warnings = Vec::new();
    for name in names {
        if !script.names.gets_a_value(name)
            && !is_built_in(name)
            && Generated::parse(name).is_none()
            && environment.values.get(name).is_none()
        {
            warnings.push(format!(
                "{id}: nothing gives `<{name}>` a value, so its block in Cleanup is never sent"
            ));
        }
    }
    warnings
}

fn has_blocks(bullets: &[Bullet]) -> bool {
    bullets.iter().flat_map(|bullet| &bullet.parts).any(|part| matches!(part, Part::Block(_)))
}

/// Whether a section says that something is so, or is done.
fn says_something(bullets: &[Bullet]) -> bool {
    for part in bullets
        .iter()
        .filter(|bullet| !bullet.heads_cases && !bullet.is_include)
        .flat_map(|bullet| &bullet.parts)
    {
        let Part::Prose(text) = part else { continue };
        let first = text.as_str().split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
        if first
            .is_some_and(|word| !["no", "none", "nothing", "note"].contains(&&*word.to_lowercase()))
        {
            return true;
        }
    }
    false
}

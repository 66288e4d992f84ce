//! A role's line that rules out `cots`, where the common block has `cost`, passes while `cost` leaks.

use std::collections::BTreeSet;

use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::spelling::near_miss;

use crate::pattern::{Pattern, PatternKind};
use crate::phrases::api::{Checks, Predicate, Query};
use crate::template::Template;

/// Refuses a key that `own` rules out, if it is close to a `common` key of which `own` says nothing.
pub(super) fn refuse(own: &Checks, common: &Checks) -> Result<(), Diagnostic> {
    let (Some(own_block), Some(common_block)) = (&own.body, &common.body) else { return Ok(()) };
    let ruled_out = ruled_out(own, own_block);
    let (own_keys, common_keys) = (keys(own_block), keys(common_block));
    let mut unmentioned = &common_keys - &own_keys;
    for (key, _) in &ruled_out {
        unmentioned.remove(key);
    }
    // The common phrases hold for every role, so they do not say what this one is kept from.
    let is_common = |span: Span| common.phrases.iter().any(|phrase| phrase.span == span);
    for (key, span) in ruled_out {
        if !common_keys.contains(key)
            && !is_common(span)
            && let Some(meant) = near_miss(key, unmentioned.iter().copied())
        {
            let message = format!("this rules out `{key}`, but the full response has `{meant}`");
            let help = format!(
                "did you mean `{meant}`? If the role may see it, put `{meant}` in the role's block too"
            );
            return Err(Diagnostic::new(span, message).help(help));
        }
    }
    Ok(())
}

/// The keys that the block or a phrase says are not there.
fn ruled_out<'c>(checks: &'c Checks, block: &'c Pattern) -> Vec<(&'c str, Span)> {
    let mut found: Vec<(&Template, Span)> = Vec::new();
    for (key, value) in members(block) {
        if value.is_absent() {
            found.push((key, value.span));
        }
    }
    for phrase in &checks.phrases {
        let key = match phrase.value.subject() {
            Some((_, Predicate::HasNoKey(key))) => Some(&key.name),
            Some((Query::Path(path), Predicate::DoesNotExist(()))) => path.last_key(),
            _ => None,
        };
        found.extend(key.map(|key| (key, phrase.span)));
    }
    found.into_iter().filter_map(|(key, span)| Some((key.as_text()?, span))).collect()
}

fn keys(block: &Pattern) -> BTreeSet<&str> {
    members(block).into_iter().filter_map(|(key, _)| key.as_text()).collect()
}

/// At every depth.
fn members(block: &Pattern) -> Vec<&(Template, Pattern)> {
    let mut all = Vec::new();
    block.walk(&mut |pattern| {
        if let PatternKind::Object(object) = &pattern.kind {
            all.extend(&object.members);
        }
    });
    all
}

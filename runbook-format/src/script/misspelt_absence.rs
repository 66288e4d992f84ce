//! A role's line that rules out `cots`, where the common block has `cost`, passes while `cost` leaks.

use std::collections::HashSet;

use runbook_core::diagnostic::{Diagnostic, Span};

use crate::pattern::{Pattern, PatternKind};
use crate::phrases::api::{Checks, Predicate, Query};

/// A key of a block.
struct Member<'p> {
    /// The keys that lead to its object. All the items of an array have the same.
    parent: Vec<&'p str>,
    key: &'p str,
    value: &'p Pattern,
}

/// A key that must not be there.
struct RuledOut<'p> {
    /// `None` for a phrase, which is held against the keys at every depth.
    parent: Option<&'p [&'p str]>,
    key: &'p str,
    span: Span,
}

/// Refuses a key that `own` rules out, if it is a slip for a `common` key of which `own` says nothing.
pub(super) fn refuse(own: &Checks, common: &Checks) -> Result<(), Diagnostic> {
    let (Some(own_block), Some(common_block)) = (&own.body, &common.body) else { return Ok(()) };
    // A line with no block of its own has the common one, which the role must then get whole.
    if own_block.span == common_block.span {
        return Ok(());
    }
    let (own_members, common_members) =
        (distinct_members(own_block), distinct_members(common_block));
    let all = ruled_out(own, common, &own_members);
    let is_mentioned = |member: &Member<'_>| {
        own_members.iter().any(|it| it.key == member.key && it.parent == member.parent)
            || all.iter().any(|it| it.parent.is_none() && it.key == member.key)
    };
    for RuledOut { parent, key, span } in &all {
        let mut beside = common_members.iter().filter(|it| parent.is_none_or(|of| of == it.parent));
        if beside.clone().any(|member| member.key == *key) {
            continue;
        }
        if let Some(Member { key: meant, .. }) =
            beside.find(|member| is_slip(key, member.key) && !is_mentioned(member))
        {
            let message = format!("this rules out `{key}`, but the full response has `{meant}`");
            let help = format!(
                "did you mean `{meant}`? If the role may see it, put `{meant}` in the role's block too"
            );
            return Err(Diagnostic::new(*span, message).help(help));
        }
    }
    Ok(())
}

fn ruled_out<'p>(own: &'p Checks, common: &Checks, members: &'p [Member<'p>]) -> Vec<RuledOut<'p>> {
    let mut all = Vec::new();
    for Member { parent, key, value } in members.iter().filter(|it| it.value.is_absent()) {
        all.push(RuledOut { parent: Some(parent), key, span: value.span });
    }
    // The common phrases come first. They hold for every role, so they keep this one from nothing.
    for phrase in own.phrases.iter().skip(common.phrases.len()) {
        let key = match phrase.value.subject() {
            Some((_, Predicate::HasNoKey(key))) => Some(&key.name),
            Some((Query::Path(path), Predicate::DoesNotExist(()))) => path.last_key(),
            _ => None,
        };
        if let Some(key) = key.and_then(|key| key.as_text()) {
            all.push(RuledOut { parent: None, key, span: phrase.span });
        }
    }
    all
}

/// The items of a long array repeat the same few.
fn distinct_members(block: &Pattern) -> Vec<Member<'_>> {
    let mut seen = HashSet::new();
    let mut all = members(block, &[]);
    all.retain(|it| seen.insert((it.parent.clone(), it.key, it.value.is_absent())));
    all
}

/// At every depth.
fn members<'p>(pattern: &'p Pattern, parent: &[&'p str]) -> Vec<Member<'p>> {
    let mut all = Vec::new();
    match &pattern.kind {
        PatternKind::Array(array) => {
            for item in &array.items {
                all.extend(members(item, parent));
            }
        }
        PatternKind::Object(object) => {
            for (key, value) in &object.members {
                let Some(key) = key.as_text() else { continue };
                all.push(Member { parent: parent.to_vec(), key, value });
                all.extend(members(value, &[parent, &[key]].concat()));
            }
        }
        _ => {}
    }
    all
}

/// Two swapped letters, one inner letter more or less, or another style, as in `unitCost` for
/// `unit_cost`. Other small differences, as in `post` and `cost` or `notes` and `note`, are two keys.
fn is_slip(written: &str, meant: &str) -> bool {
    let letters = |key: &str| -> Vec<char> {
        key.to_lowercase().chars().filter(|c| !matches!(c, '_' | '-')).collect()
    };
    let (written, meant) = (letters(written), letters(meant));
    let same = written.iter().zip(&meant).take_while(|(one, other)| one == other).count();
    match (&written[same..], &meant[same..]) {
        ([], []) => true,
        ([a, b, rest @ ..], [c, d, other @ ..]) if a == d && b == c && rest == other => true,
        ([_, rest @ ..], other) | (other, [_, rest @ ..]) if rest == other => {
            same > 0 && !rest.is_empty()
        }
        _ => false,
    }
}

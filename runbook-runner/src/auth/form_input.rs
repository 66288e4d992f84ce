//! The hidden fields of a login page.

use runbook_core::escapes::decode_entities;

/// A token in a form is plain enough that this needs no HTML parser.
pub(super) fn input_value(page: &str, name: &str) -> Option<String> {
    let mut inputs = page.split("<input").skip(1).filter_map(|rest| rest.split('>').next());
    let input = inputs.find(|tag| attribute(tag, "name=") == Some(name))?;
    attribute(input, "value=").map(decode_entities)
}

fn attribute<'t>(tag: &'t str, key: &str) -> Option<&'t str> {
    let (at, _) =
        tag.match_indices(key).find(|(at, _)| tag[..*at].ends_with(char::is_whitespace))?;
    let rest = &tag[at + key.len()..];
    match rest.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(&rest[..1]).next(),
        None => rest.split_whitespace().next(),
    }
}

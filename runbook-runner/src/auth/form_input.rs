//! The fields of a login page.

use runbook_core::escapes::decode_entities;

/// A token in a form is plain enough that this needs no HTML parser.
pub(super) fn input_value(page: &str, name: &str) -> Option<String> {
    attribute(input(page, name)?, "value=").map(decode_entities)
}

/// Whether `page` asks for the password that is among the `fields`.
pub(super) fn is_the_form(page: &str, fields: &[(String, String)]) -> bool {
    let mut inputs = fields.iter().filter_map(|(name, _)| input(page, name));
    inputs.any(|input| attribute(input, "type=") == Some("password"))
}

fn input<'t>(page: &'t str, name: &str) -> Option<&'t str> {
    let mut inputs = page.split("<input").skip(1).filter_map(|rest| rest.split('>').next());
    inputs.find(|tag| attribute(tag, "name=") == Some(name))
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

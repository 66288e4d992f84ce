//! A refusal may repeat what it was asked for. That gives nothing away.

use std::collections::HashSet;

use percent_encoding::percent_decode_str;
use runbook_core::json::Node;
use runbook_format::pattern::{Pattern, PatternKind};

use crate::Request;
use crate::http::Values;

/// Whether `block` expects nothing but values that `request` holds.
pub(super) fn only_repeats(block: &Pattern, request: &Request, names: &dyn Values) -> bool {
    let sent = values_of(request);
    let mut repeats = true;
    block.walk(&mut |pattern| {
        repeats = repeats
            && match &pattern.kind {
                PatternKind::Literal(value) => sent.contains(&*value.text()),
                PatternKind::Text(text) => names.fill(text).is_ok_and(|it| sent.contains(&it)),
                PatternKind::Name(name) => names.scalar(name).is_ok_and(|it| sent.contains(&it)),
                PatternKind::Type(_) | PatternKind::OneOf(_) => false,
                PatternKind::Array(_) | PatternKind::Object(_) => true,
            };
    });
    repeats
}

/// Those of its path, its query and its JSON body.
fn values_of(request: &Request) -> HashSet<String> {
    let mut values = HashSet::from([request.url.path().to_owned()]);
    for segment in request.url.path().split('/') {
        values.insert(percent_decode_str(segment).decode_utf8_lossy().into_owned());
    }
    values.extend(request.url.query_pairs().map(|(_, value)| value.into_owned()));
    if let Ok(body) = Node::parse(&String::from_utf8_lossy(request.body())) {
        body.find_map::<()>(&mut |node, _| {
            if !node.is_container() {
                values.insert(node.text().into_owned());
            }
            None
        });
    }
    values
}

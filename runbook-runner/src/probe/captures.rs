//! Writes what a response's checks capture, and leaves out the rest of what they say.

use runbook_core::diagnostic::Source;
use runbook_format::pattern::{ArrayPattern, Pattern, PatternKind, Type};
use runbook_format::phrases::api::Checks;
use runbook_format::write::{Json, code_span, fenced};

/// A `json` block with only the places where `checks` capture one of `names`, and then each
/// sentence that captures one. `checks` stand in `source`.
pub(super) fn written(checks: Option<&Checks>, names: &[&str], source: &Source) -> String {
    let Some(checks) = checks else { return String::new() };
    let mut writer = Writer { names, sentences: String::new() };
    let block = checks.body.as_ref().and_then(|block| writer.pruned(block, &[]));
    for phrase in &checks.phrases {
        if phrase.value.capturable().iter().any(|(name, _)| names.contains(name)) {
            let (file, span) = source.locate(phrase.span);
            let lines: Vec<_> = file.text[span.range()]
                .lines()
                .map(|line| line.trim_start_matches([' ', '\t', '>']).trim_end())
                .collect();
            writer.sentences += &format!("{}.\n\n", lines.join(" "));
        }
    }
    block.map(|json| fenced("json", &json.to_string())).unwrap_or_default() + &writer.sentences
}

struct Writer<'a> {
    names: &'a [&'a str],
    sentences: String,
}

impl Writer<'_> {
    /// The part of `pattern` that leads to a name. `path` is its place in the body.
    fn pruned(&mut self, pattern: &Pattern, path: &[String]) -> Option<Json> {
        let below = |step: String| [path, &[step]].concat();
        match &pattern.kind {
            PatternKind::Name(name) if self.names.contains(&name.as_str()) => {
                Some(Json::name(name))
            }
            PatternKind::Object(object) => {
                let mut members = Vec::new();
                for (key, value) in &object.members {
                    let value = self.pruned(value, &below(key.to_string()));
                    members.extend(value.map(|value| (key.clone(), value)));
                }
                (!members.is_empty()).then_some(Json::Object(members))
            }
            PatternKind::Array(array) if array.any_order || array.other_items => {
                self.search(array, path);
                None
            }
            PatternKind::Array(array) => {
                let mut items = Vec::new();
                for (index, item) in array.items.iter().enumerate() {
                    items.push(self.pruned(item, &below(index.to_string())));
                }
                let has_a_name = items.iter().any(Option::is_some);
                let shown = items.into_iter().map(|it| it.unwrap_or_else(|| Json::name(Type::Any)));
                has_a_name.then(|| Json::Array(shown.collect()))
            }
            _ => None,
        }
    }

    /// An item with no fixed place is found by all that it says.
    fn search(&mut self, array: &ArrayPattern, path: &[String]) {
        let list = if path.is_empty() { "the body".into() } else { code_span(&path.join(".")) };
        for item in &array.items {
            if item.capturable().iter().any(|(name, _)| self.names.contains(name)) {
                let item = code_span(&whole(item).on_one_line());
                self.sentences += &format!("Some item of {list} is {item}.\n\n");
            }
        }
    }
}

fn whole(pattern: &Pattern) -> Json {
    match &pattern.kind {
        PatternKind::Literal(value) => Json::Written(value.node().raw().into()),
        PatternKind::Text(text) => Json::template(text),
        PatternKind::Type(kind) => Json::name(kind),
        PatternKind::Name(name) => Json::name(name),
        PatternKind::OneOf(_) => Json::name(Type::Any),
        PatternKind::Array(array) if array.any_order || array.other_items => {
            Json::name(Type::Array)
        }
        PatternKind::Array(array) => Json::Array(array.items.iter().map(whole).collect()),
        PatternKind::Object(object) => {
            Json::Object(object.members.iter().map(|(key, it)| (key.clone(), whole(it))).collect())
        }
    }
}

//! The config that `init` writes or edits.

use runbook_core::diagnostic::Span;
use runbook_core::json::{self, Node};
use runbook_core::stored::pretty;

/// The text of a first config. An in-process app has no `base_url`.
pub(super) fn new_text(base_url: Option<&str>, in_crate: bool) -> String {
    let text = format!(
        r#"{{ "version": 1, "stack": "backend", "tests": {{ "api": {} }} }}"#,
        api_settings(base_url, in_crate)
    );
    Node::parse(&text).map(pretty).unwrap_or_default() + "\n"
}

fn api_settings(base_url: Option<&str>, in_crate: bool) -> String {
    let command = if in_crate {
        "RUNBOOKS_JUNIT={junit} cargo test --test runbooks -- {files}"
    } else {
        "runbook run {files} --junit {junit}"
    };
    let base_url = base_url.map(|url| format!(r#", "baseUrl": {}"#, json::quote(url)));
    let base_url = base_url.unwrap_or_default();
    format!(
        r#"{{ "tech": "rust", "framework": "runbook", "dir": "tests", "command": "{command}"{base_url} }}"#
    )
}

/// Sets `tests.api.baseUrl`, or `app.baseUrl` where there is no API, and changes no other byte. What is
/// wrong with the text is left for the config's reader to say.
pub(super) fn with_base_url(text: &str, base_url: &str, in_crate: bool) -> String {
    let Ok(top) = Node::parse(text.trim_start_matches('\u{feff}')) else { return text.to_owned() };
    let (url, api) = (json::quote(base_url), api_settings(Some(base_url), in_crate));
    let has_api =
        top.get("stack").is_some_and(|stack| !stack.text().eq_ignore_ascii_case("frontend"));
    // Each key down to the URL, with the value that it gets if it is missing.
    let keys = if has_api {
        vec![("tests", format!(r#"{{ "api": {api} }}"#)), ("api", api), ("baseUrl", url.clone())]
    } else {
        vec![("app", format!(r#"{{ "baseUrl": {url} }}"#)), ("baseUrl", url.clone())]
    };
    let (mut node, mut edited) = (top, text.to_owned());
    for (key, value) in keys {
        let Some(inner) = node.get(key) else {
            let Some(members) = node.raw().strip_prefix('{') else { return edited };
            let indent = &members[..members.len() - members.trim_start().len()];
            let comma = if members.trim_start().starts_with('}') { "" } else { "," };
            edited.insert_str(
                Span::of(members, text).start,
                &format!("{indent}\"{key}\": {value}{comma}"),
            );
            return edited;
        };
        node = inner;
    }
    edited.replace_range(Span::of(node.raw(), text).range(), &url);
    edited
}

//! Commands that a user can paste into a shell.

use runbook_core::json::Node;
use runbook_core::secrets::{MASK, Secrets};

use crate::pass::KeptExchange;

/// A longer body is left for the user to put into a file.
const MAX_INLINE_BYTES: usize = 1500;

/// Where the credentials came from variables, the line reads them, and runs as it stands.
pub(crate) fn curl(exchange: &KeptExchange, secrets: &Secrets) -> String {
    let request = &exchange.request;
    let from_variables = exchange.credentials.as_ref().filter(|used| used.for_curl.is_some());
    let mut words = vec!["curl".to_owned(), "-ig".into()];
    match request.method() {
        "GET" if request.body.is_none() => {}
        "HEAD" => words.push("-I".into()),
        method => words.extend(["-X".into(), method.into()]),
    }
    words.push(secrets.mask(request.url()));
    for (name, value) in &request.headers {
        if from_variables.is_some_and(|credentials| credentials.has_header(name.as_str())) {
            continue;
        }
        let value = if name == "cookie" {
            MASK.into()
        } else {
            secrets.mask(&String::from_utf8_lossy(value.as_bytes()))
        };
        words.extend(["-H".into(), format!("{name}: {value}")]);
    }
    match on_one_line(request.body()) {
        _ if request.body().is_empty() => {}
        Some(body) => words.extend(["--data-raw".into(), secrets.mask(&body)]),
        None => words.extend(["--data-binary".into(), "@body".into()]),
    }
    match from_variables.and_then(|credentials| credentials.for_curl.as_ref()) {
        Some(arguments) => format!("{} {arguments}", command_line(&words)),
        None => command_line(&words),
    }
}

fn on_one_line(body: &[u8]) -> Option<String> {
    let text = str::from_utf8(body).ok().filter(|text| text.len() <= MAX_INLINE_BYTES)?;
    match Node::parse(text) {
        Ok(json) => Some(json.compact()),
        Err(_) => (!text.contains(['\r', '\n'])).then(|| text.to_owned()),
    }
}

/// Words as a POSIX shell reads them back.
pub(crate) fn command_line(words: &[String]) -> String {
    let quote = |word: &String| {
        let is_plain = !word.is_empty()
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@".contains(c));
        if is_plain { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

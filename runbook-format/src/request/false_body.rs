//! Text under a request's headers that was not meant to be sent as it stands.

use runbook_core::diagnostic::{Diagnostic, Span};

use super::head::{header_line, is_request_line};
use crate::template::is_json_with_names;

const SEND_IT_ANYWAY: &str = "if this is the body, give the request its `Content-Type`";

/// `span_of` gives the place of a slice of `body`.
pub(super) fn refuse(
    body: &str,
    content_type: Option<&str>,
    span_of: impl Fn(&str) -> Span,
) -> Result<(), Diagnostic> {
    let refuse = |line: &str, message: &str, help: &str| {
        Err(Diagnostic::new(span_of(line), message).help(format!("{help}; {SEND_IT_ANYWAY}")))
    };
    for line in structured_part(body, content_type).lines().map(str::trim) {
        if starts_another_request(line) {
            return refuse(line, "this looks like a second request", "a block holds one request");
        }
        if starts_checks(line) {
            let message =
                "this looks like a response or another tool's check, and would be sent as the body";
            return refuse(line, message, "put the status and the checks after `Expected:`");
        }
    }
    if content_type.is_some() {
        return Ok(());
    }
    let first = body.trim_start().lines().next().unwrap_or_default();
    if first.contains(": ")
        && first.starts_with(char::is_uppercase)
        && header_line(first, span_of(first)).is_ok()
    {
        let message =
            "this looks like a header, but comes after the empty line that starts the body";
        return refuse(first, message, "a block holds one request");
    }
    // The app would answer 400 for the syntax, whatever the step is meant to prove.
    if first.starts_with(['{', '[']) && !is_json_with_names(body) {
        let help =
            "correct it; to send broken JSON on purpose, add `Content-Type: application/json`";
        let message = "this body starts like JSON, but is not JSON";
        return Err(Diagnostic::new(span_of(first), message).help(help));
    }
    Ok(())
}

/// The part of `body` that cannot hold free text. A batch or a document may well hold requests.
fn structured_part<'b>(body: &'b str, content_type: Option<&str>) -> &'b str {
    let Some(content_type) = content_type else { return body };
    let media_type = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    if media_type.ends_with("json") || media_type.ends_with("urlencoded") {
        body
    } else if media_type.ends_with("xml") {
        body.rsplit_once("</").map_or(body, |(_, after)| after)
    } else {
        ""
    }
}

fn starts_another_request(line: &str) -> bool {
    let has_full_url = line.split_once(' ').is_some_and(|(method, target)| {
        method.bytes().all(|byte| byte.is_ascii_uppercase())
            && (target.starts_with("http://") || target.starts_with("https://"))
    });
    line.starts_with("###") || is_request_line(line) || has_full_url
}

/// A status line, a section of Hurl, or a response handler of JetBrains' client.
fn starts_checks(line: &str) -> bool {
    let mut words = line.split_whitespace();
    let is_status_line = words.next().is_some_and(|it| it == "HTTP" || it.starts_with("HTTP/"))
        && words.next().is_some_and(|it| it == "*" || it.parse::<http::StatusCode>().is_ok());
    is_status_line
        || matches!(line, "[Asserts]" | "[Captures]")
        || line
            .strip_prefix('>')
            .is_some_and(|rest| rest.trim_start().starts_with("{%") || rest.ends_with(".js"))
}

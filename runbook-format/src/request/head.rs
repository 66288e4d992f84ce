//! The lines of an `http` block above its body.

use http::{HeaderName, Method, header};
use runbook_core::diagnostic::{Diagnostic, Span, Spanned};

use crate::foreign_syntax::refuse_shell_variables;
use crate::template::{Template, strip_service};

/// `METHOD /path`.
pub(super) struct RequestLine {
    pub(super) method: Method,
    pub(super) service: Option<String>,
    pub(super) target: Template,
}

impl RequestLine {
    pub(super) fn read(line: &str, span: Span) -> Result<Self, Diagnostic> {
        let refuse = |message: &str, help: &str| Err(Diagnostic::new(span, message).help(help));
        let (method, target) = line.trim().split_once(char::is_whitespace).unwrap_or_default();
        let letters = method.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'-');
        let Some(method) = method.to_ascii_uppercase().parse().ok().filter(|_| letters) else {
            return refuse(
                "this is not a request line",
                "write a method and a path: `GET /invoices`",
            );
        };
        let written = without_version(target);
        let (service, written) = match strip_service(written) {
            Some((name, path)) => (Some(name.to_owned()), path),
            None => (None, written),
        };
        let target = Template::new(written);
        if !written.starts_with('/') && target.as_name().is_none() {
            let help =
                "the base URL goes in front of it; set that in the config or RUNBOOKS_BASE_URL";
            return refuse("the request's path must start with `/`, or be a single `<name>`", help);
        }
        if written.contains("{{") {
            return refuse(
                "`{{…}}` is not a placeholder, and would be sent literally",
                "write a name as `<name>`, and a plain `{` as %7B",
            );
        }
        Ok(Self { method, service, target })
    }
}

/// Whether `line` is a request line, with its method in capitals.
pub(crate) fn is_request_line(line: &str) -> bool {
    RequestLine::read(line, Span::default())
        .is_ok_and(|read| line.starts_with(read.method.as_str()))
}

/// A block's text from its request line on. A line above that which starts with `#` is a comment.
pub(crate) fn without_comments(block: &str) -> &str {
    let mut rest = block.trim_start();
    while rest.starts_with('#') {
        rest = split_line(rest).1.trim_start();
    }
    rest
}

/// The first line, trimmed, and what follows it.
pub(super) fn split_line(text: &str) -> (&str, &str) {
    let (line, after) = text.split_once('\n').unwrap_or((text, &text[text.len()..]));
    (line.trim(), after)
}

fn without_version(line: &str) -> &str {
    let version = line.rsplit_once(' ').filter(|(_, last)| last.starts_with("HTTP/"));
    version.map_or(line, |(before, _)| before).trim()
}

/// Appends a line that starts with `?` or `&` to the request line.
pub(super) fn continue_target(
    request_line: &mut String,
    line: &str,
    span: Span,
) -> Result<(), Diagnostic> {
    let (message, help) = match (request_line.contains('?'), line.starts_with('?')) {
        (true, true) => ("the URL has a query already", "start this line with `&`"),
        (false, false) => ("this would become part of the path", "start the query with `?`"),
        _ => {
            *request_line = [without_version(request_line), line].concat();
            return Ok(());
        }
    };
    Err(Diagnostic::new(span, message).help(help))
}

pub(super) fn header_line(
    line: &str,
    span: Span,
) -> Result<(HeaderName, Spanned<Template>), Diagnostic> {
    // `#` may be part of a header's name, so `#Accept: …` would be sent.
    if line.starts_with('#') {
        return Err(Diagnostic::new(span, "a comment is not allowed among the headers")
            .help("move it above the request line"));
    }
    let parts =
        line.split_once(':').and_then(|(name, value)| Some((name.trim().parse().ok()?, value)));
    match parts {
        Some((name, _)) if name == header::CONTENT_LENGTH || name == header::TRANSFER_ENCODING => {
            Err(Diagnostic::new(span, "this header is set automatically from the body")
                .help("remove it"))
        }
        Some((name, value)) => {
            refuse_shell_variables(value, span)?;
            Ok((name, Spanned::new(Template::with_escapes(value.trim()), span)))
        }
        None => Err(Diagnostic::new(span, "this is not a header")
            .help("write `Name: value`, and leave an empty line before the body")),
    }
}

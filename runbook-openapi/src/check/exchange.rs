//! The rules for a whole request, and for a whole reply.

use super::body::{self, FORM};
use super::fields;
use crate::Operation;
use crate::messages::{Body, Location, essence};
use crate::problem::{Problem, ProblemKind};

/// A request as it was sent.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    /// The whole path of its URL.
    pub path: &'a str,
    /// Its query, without the `?`.
    pub query: &'a str,
    /// Their names may be in any letter case.
    pub headers: &'a [(&'a str, &'a [u8])],
    /// Empty if it has none.
    pub body: &'a [u8],
}

/// A reply as it came.
#[derive(Clone, Copy, Default)]
pub struct Reply<'a> {
    /// Its status code.
    pub status: u16,
    /// Their names may be in any letter case.
    pub headers: &'a [(&'a str, &'a [u8])],
    /// With any content coding undone. Text is in UTF-8.
    pub body: &'a [u8],
}

fn header_values(headers: &[(&str, &[u8])], name: &str) -> Vec<String> {
    let named = headers.iter().filter(|header| header.0.eq_ignore_ascii_case(name));
    named.map(|header| String::from_utf8_lossy(header.1).into_owned()).collect()
}

fn content_type(headers: &[(&str, &[u8])]) -> Option<String> {
    header_values(headers, "content-type").first().map(|value| essence(value))
}

impl Operation<'_> {
    /// Holds a reply against the operation: its status, headers, content type and body.
    pub fn check_reply(self, reply: &Reply<'_>) -> Vec<Problem> {
        let messages = self.messages();
        let response = match messages.response(reply.status) {
            Some(Ok(response)) => response,
            Some(Err(flaw)) => return vec![Problem::of_flaw("the reply", flaw)],
            // From 3.1 on, an operation need not describe its replies.
            None if messages.responses.is_empty() => return Vec::new(),
            None => {
                let listed: Vec<_> = messages.responses.iter().map(|it| it.0.as_str()).collect();
                let complaint = format!("expected {}", listed.join(" or "));
                let place = &messages.responses_place;
                let problem = Problem::new(ProblemKind::Status, "the status", complaint, place);
                return vec![problem.got(reply.status)];
            }
        };
        let (files, mut problems) = (&self.document.files, Vec::new());
        for header in &response.headers {
            let values = header_values(reply.headers, &header.name);
            problems.extend(fields::check(header, &values, files));
        }
        if self.method() == "HEAD" || matches!(reply.status, 100..200 | 204 | 205 | 304) {
            return problems;
        }
        let content_type = content_type(reply.headers);
        if let Some(body) = &response.body {
            problems.extend(body::check(body, content_type.as_deref(), reply.body, files));
        }
        if (200..300).contains(&reply.status) {
            problems.extend(self.returned_secrets(response.body.as_ref(), reply.body));
        }
        problems
    }

    /// A `writeOnly` property of the request must not come back either, where the reply has a
    /// schema of its own that does not mention it.
    fn returned_secrets(self, described: Option<&Body>, body: &[u8]) -> Vec<Problem> {
        let (write_only, mut problems) = (&self.messages().write_only, Vec::new());
        if write_only.is_empty() {
            return problems;
        }
        let Ok(body) = body::parse(body) else { return problems };
        for (name, place) in write_only {
            let Some(value) = body.get(name) else { continue };
            let schema = described.and_then(Body::main_schema);
            if !schema.is_some_and(|it| it.shape(&self.document.files).has_property(name)) {
                problems.push(Problem::write_only(format!("the body's `{name}`"), value, place));
            }
        }
        problems
    }

    /// Holds a request against the operation: its parameters, content type and body. It may have
    /// parameters that the document lacks, and `readOnly` properties.
    pub fn check_request(self, request: &Request<'_>) -> Vec<Problem> {
        let (messages, files) = (self.messages(), &self.document.files);
        let flaws = messages.request_flaws.iter();
        let mut problems: Vec<_> =
            flaws.map(|flaw| Problem::of_flaw("the request", flaw)).collect();
        let content_type = content_type(request.headers);
        let path_values = self.path_values(request.path);
        for field in &messages.parameters {
            let name = &field.name;
            let values = match field.location {
                Location::Path => match path_values.iter().find(|it| it.name == *name) {
                    Some(found) => vec![found.value.clone()],
                    None => continue,
                },
                Location::Query => fields::form_values(request.query.as_bytes(), name),
                Location::Header => header_values(request.headers, name),
                Location::Cookie => cookie_values(request.headers, name),
                Location::Form if content_type.as_ref().is_none_or(|it| it == FORM) => {
                    fields::form_values(request.body, name)
                }
                Location::Form => continue,
            };
            problems.extend(fields::check(field, &values, files));
        }
        if let Some(body) = &messages.body
            && (body.is_required || !request.body.is_empty())
        {
            problems.extend(body::check(body, content_type.as_deref(), request.body, files));
        }
        problems
    }
}

fn cookie_values(headers: &[(&str, &[u8])], name: &str) -> Vec<String> {
    let line = header_values(headers, "cookie").join(";");
    let cookies = line.split(';').filter_map(|cookie| cookie.trim().split_once('='));
    cookies.filter(|cookie| cookie.0 == name).map(|cookie| cookie.1.to_owned()).collect()
}

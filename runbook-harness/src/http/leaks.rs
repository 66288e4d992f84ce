//! Finds the secrets that a request or a response carries, so that they can be masked.

use percent_encoding::percent_decode_str;
use reqwest::header::{COOKIE, HeaderMap, SET_COOKIE};
use runbook_core::json::Node;
use runbook_core::secrets::{SHORT, Secrets, is_sensitive};

use super::{Request, Response};

pub(crate) fn find_in_request(request: &Request, secrets: &Secrets) {
    find_in_text(request.url.query().unwrap_or_default(), secrets);
    in_headers(&request.headers, secrets);
    find_in_text(&String::from_utf8_lossy(request.body()), secrets);
}

pub(crate) fn find_in_response(response: &Response, secrets: &Secrets) {
    in_headers(&response.0.headers, secrets);
    find_in_text(String::from_utf8_lossy(response.bytes()).trim_start_matches('\u{feff}'), secrets);
}

fn in_headers(headers: &HeaderMap, secrets: &Secrets) {
    for (name, value) in headers {
        let value = String::from_utf8_lossy(value.as_bytes());
        if name == COOKIE || name == SET_COOKIE {
            // What follows the first pair of a `Set-Cookie` are its attributes.
            let pairs = value.split(';').take(if name == COOKIE { usize::MAX } else { 1 });
            for (name, value) in pairs.filter_map(|pair| pair.split_once('=')) {
                // To mask `lang=en` or `v=1` wherever it stands would garble the output.
                if value.len() >= SHORT || is_sensitive(name) {
                    add_decoded(value.trim().trim_matches('"'), secrets);
                }
            }
        } else if name.as_str().ends_with("authorization") {
            secrets
                .add(value.split_once(' ').map_or(&*value, |(_scheme, credentials)| credentials));
        } else if is_sensitive(name.as_str()) {
            secrets.add(&value);
        } else if value.contains('=') {
            find_in_text(&value, secrets);
        }
    }
}

/// Under a JSON key, and as `key=value` in a form, a query or a link.
pub(crate) fn find_in_text(text: &str, secrets: &Secrets) {
    if !is_sensitive(text) {
        return;
    }
    match Node::parse(text) {
        Ok(document) => {
            secrets.find_in(document);
            document
                .get("query")
                .and_then(Node::as_str)
                .inspect(|query| in_broken_text(query, secrets));
        }
        Err(_) => in_broken_text(text, secrets),
    }
    for (key, value) in text
        .split(|c: char| c.is_whitespace() || "&?#\"'<>;\\".contains(c))
        .filter_map(|pair| pair.split_once('='))
    {
        if is_sensitive(key) {
            add_decoded(value, secrets);
        }
    }
}

/// JSON that is cut short or has text after it, XML, and the fields of a multipart body.
fn in_broken_text(text: &str, secrets: &Secrets) {
    let parts: Vec<&str> = runbook_core::json::split_strings(text).collect();
    for window in
        parts.windows(3).filter(|window| window[1].trim() == ":" && is_sensitive(window[0]))
    {
        secrets.add(window[2].trim_matches('"'));
    }
    // `password: "…"` in GraphQL or YAML, and `name="csrf_token" value="…"` in a page.
    for (at, mark) in text.match_indices(": ").chain(text.match_indices("\" value=")) {
        let key = text[..at]
            .rsplit(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
            .next()
            .unwrap_or_default();
        if is_sensitive(key) {
            let rest = &text[at + mark.len()..];
            let value = rest
                .strip_prefix('"')
                .map_or(rest.split_whitespace().next(), |quoted| quoted.split('"').next());
            secrets.add(value.filter(|value| value.len() >= SHORT).unwrap_or_default());
        }
    }
    for (tag, content) in text.split('<').filter_map(|element| element.split_once('>')) {
        if !tag.starts_with('/') && is_sensitive(tag.split(' ').next().unwrap_or_default()) {
            secrets.add(content);
        }
    }
    for (head, content) in
        text.split("form-data; name=").skip(1).filter_map(|part| part.split_once("\r\n\r\n"))
    {
        if is_sensitive(head) {
            secrets.add(content.lines().next().unwrap_or_default());
        }
    }
}

fn add_decoded(value: &str, secrets: &Secrets) {
    secrets.add(value);
    secrets.add(&percent_decode_str(value).decode_utf8_lossy());
    secrets.add(&percent_decode_str(&value.replace('+', " ")).decode_utf8_lossy());
}

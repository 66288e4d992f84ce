//! Finds the secrets that a request or a response carries, so that they can be masked.

use reqwest::header::HeaderMap;
use runbook_core::secrets::Secrets;

use super::{Request, Response};

pub(crate) fn find_in_request(request: &Request, secrets: &Secrets) {
    secrets.find_in_text(request.url.as_str());
    find_in_headers(&request.headers, secrets);
    secrets.find_in_text(&String::from_utf8_lossy(request.body()));
}

pub(crate) fn find_in_response(response: &Response, secrets: &Secrets) {
    find_in_headers(&response.0.headers, secrets);
    secrets.find_in_text(&String::from_utf8_lossy(response.bytes()));
}

fn find_in_headers(headers: &HeaderMap, secrets: &Secrets) {
    for (name, value) in headers {
        secrets.find_in_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
    }
}

//! From an `http` block to a request.

use reqwest::header::CONTENT_TYPE;
use runbook_format::{Role, request};

use super::request::header_value;
use super::{BaseUrl, Request, Services, Values, body};
use crate::Result;

/// `written`, with its names filled in, ready for `account` to sign.
pub(crate) fn fill_request(
    written: &request::Request,
    account: Role,
    app: &BaseUrl,
    services: &Services,
    values: &dyn Values,
) -> Result<Request> {
    let target = &written.target;
    let url = match &written.service {
        Some(name) => services.base_url(name).and_then(|base| base.fill(&target.value, values)),
        None => app
            .fill(&target.value, values)
            .or_else(|error| services.link(&target.value, values).ok_or(error)),
    };
    let url = url.map_err(|error| error.at(target.span))?;
    let mut request = Request::new(account, written.method.clone(), url);
    request.redirects = written.redirects;
    for (name, value) in &written.headers {
        let filled = values.fill(&value.value).and_then(|text| header_value(name.as_str(), &text));
        request.headers.append(name, filled.map_err(|error| error.at(value.span))?);
    }
    if let Some(written) = &written.body {
        let content_type = request.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let filled = body::fill(&written.value, content_type, values)
            .map_err(|error| error.at(written.span))?;
        if let Some(content_type) = filled.content_type {
            request.set_header(CONTENT_TYPE.as_str(), &content_type)?;
        }
        request.set_body(filled.bytes);
    }
    Ok(request)
}

//! Fills in a request's body. Each value is escaped for its place, and the rest stays as written.

use runbook_core::json::{self, Node};
use runbook_format::request::Body;
use runbook_format::template::Template;

use super::json_text::fill_json;
use super::target::percent_encode;
use super::{Values, multipart};
use crate::Result;

pub(super) struct Filled {
    pub(super) bytes: Vec<u8>,
    /// The content type to send, where it is not the one written.
    pub(super) content_type: Option<String>,
}

pub(super) fn fill(body: &Body, content_type: Option<&str>, values: &dyn Values) -> Result<Filled> {
    let content_type = content_type.map(str::to_ascii_lowercase);
    let text = match (body, content_type.as_deref()) {
        (Body::File(path), written) => {
            let is_json = written.is_none() && path.to_ascii_lowercase().ends_with(".json");
            let content_type = is_json.then(|| "application/json".into());
            return Ok(Filled { bytes: values.file(path)?, content_type });
        }
        (Body::GraphQl { query, variables }, _) => graphql(query, variables.as_deref(), values)?,
        (Body::Written(text), None) if text.trim_start().starts_with(['{', '[', '"']) => {
            fill_json(text, values)?
        }
        (Body::Written(text), None) => fill_text(text, values, str::to_owned)?,
        (Body::Written(text), Some(content_type)) => {
            let media_type = content_type.split(';').next().unwrap_or_default().trim();
            if media_type == "multipart/form-data" && !content_type.contains("boundary=") {
                let (bytes, content_type) = multipart::fill(text, values)?;
                return Ok(Filled { bytes, content_type: Some(content_type) });
            }
            fill_as(media_type, text, values)?
        }
    };
    let is_json = content_type.is_none()
        && (text.trim_start().starts_with(['{', '[']) || Node::parse(&text).is_ok());
    Ok(Filled { bytes: text.into(), content_type: is_json.then(|| "application/json".into()) })
}

fn fill_as(media_type: &str, text: &str, values: &dyn Values) -> Result<String> {
    if media_type == "application/x-www-form-urlencoded" {
        fill_form(text, values)
    } else if media_type.starts_with("multipart/") {
        fill_text(&text.replace('\n', "\r\n"), values, str::to_owned)
    } else if media_type.ends_with("json") || media_type.ends_with("graphql") {
        fill_json(text, values)
    } else if media_type.ends_with("xml") || media_type.ends_with("html") {
        fill_text(text, values, escape_markup)
    } else {
        fill_text(text, values, str::to_owned)
    }
}

fn fill_text(text: &str, values: &dyn Values, escape: fn(&str) -> String) -> Result<String> {
    values.fill_text(&Template::with_escapes(text), escape)
}

fn graphql(query: &str, variables: Option<&str>, values: &dyn Values) -> Result<String> {
    let query = json::quote(&fill_json(query, values)?);
    Ok(match variables {
        Some(text) => format!("{{\"query\":{query},\"variables\":{}}}", fill_json(text, values)?),
        None => format!("{{\"query\":{query}}}"),
    })
}

fn fill_form(text: &str, values: &dyn Values) -> Result<String> {
    // As in JSON, a name that is a field's whole value must be bound.
    for (_, value) in text.split(['&', '\n']).filter_map(|pair| pair.split_once('=')) {
        if let Some(name) = Template::new(value).as_name() {
            values.value(name)?;
        }
    }
    fill_text(text, values, percent_encode)
}

fn escape_markup(value: &str) -> String {
    let text = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('"', "&quot;").replace('\'', "&#39;")
}

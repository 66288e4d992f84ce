//! Fills in a request's body. Each value is escaped for its place, and the rest stays as written.

use runbook_core::json::{self, Node};
use runbook_format::request::Body;
use runbook_format::template::Template;

use super::Values;
use super::target::percent_encode;
use crate::unique::unique_text;
use crate::{Error, Result};

pub(super) struct Filled {
    pub(super) bytes: Vec<u8>,
    /// The content type to send, where it is not the one written.
    pub(super) content_type: Option<String>,
}

pub(super) fn fill(body: &Body, content_type: Option<&str>, values: &dyn Values) -> Result<Filled> {
    let content_type = content_type.map(str::to_ascii_lowercase);
    let text = match (body, content_type.as_deref()) {
        (Body::GraphQl { query, variables }, _) => graphql(query, variables.as_deref(), values)?,
        (Body::Written(text), None) if text.trim_start().starts_with(['{', '[', '"']) => {
            fill_json(text, values)?
        }
        (Body::Written(text), None) => fill_text(text, values, str::to_owned)?,
        (Body::Written(text), Some(content_type)) => {
            let media_type = content_type.split(';').next().unwrap_or_default().trim();
            if media_type == "multipart/form-data" && !content_type.contains("boundary=") {
                return multipart(text, values);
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

/// The text need not be valid JSON: a step may send a broken body on purpose.
pub(crate) fn fill_json(text: &str, values: &dyn Values) -> Result<String> {
    let as_json = |name: &str| values.value(name).map(|value| value.node().compact());
    let mut filled = String::with_capacity(text.len());
    let mut parts = json::split_strings(text).peekable();
    while let Some(part) = parts.next() {
        if !part.contains('<') {
            filled += part;
        } else if !part.starts_with('"') {
            filled += &Template::new(part).fill(as_json)?;
        } else if let Some(name) = Template::from_json_string(part).as_name() {
            let is_key = parts.peek().is_some_and(|next| next.trim_start().starts_with(':'));
            filled += &if is_key { json::quote(&values.scalar(name)?) } else { as_json(name)? };
        } else {
            filled += &values.fill_text(&Template::new(part), escape_in_json_string)?;
        }
    }
    Ok(filled)
}

fn escape_in_json_string(value: &str) -> String {
    let quoted = json::quote(value);
    quoted[1..quoted.len() - 1].to_owned()
}

fn escape_markup(value: &str) -> String {
    let text = value.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace('"', "&quot;").replace('\'', "&#39;")
}

/// One field on each line, as curl's `-F` takes them: `title=Q3`, `scan=@_files/q3.pdf;type=…`.
fn multipart(text: &str, values: &dyn Values) -> Result<Filled> {
    let boundary = format!("runbook-{}", unique_text());
    let mut bytes = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let Some((field, value)) = line.split_once('=') else {
            let help = "write `name=value` or `name=@file` on each line, or give the content type a boundary";
            return Err(
                Error::blocked(format!("\"{line}\" is no field of a multipart body")).help(help)
            );
        };
        let name = escape_in_disposition(field.trim());
        let mut head = format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
        // Only what is written names a file, never a value that is filled in.
        let content = if let Some(file) = value.strip_prefix('@') {
            file_field(file, &mut head, values)?
        } else if let Some(name) = Template::new(value).as_name() {
            values.scalar(name)?.into()
        } else {
            fill_text(value, values, str::to_owned)?.into()
        };
        bytes.extend([head.as_bytes(), b"\r\n\r\n", &content, b"\r\n"].concat());
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    Ok(Filled { bytes, content_type: Some(format!("multipart/form-data; boundary={boundary}")) })
}

/// Reads `q3.pdf;type=…;filename=…`, completes the field's `head`, and gives the file's content.
fn file_field(written: &str, head: &mut String, values: &dyn Values) -> Result<Vec<u8>> {
    let mut options = written.split(';').map(str::trim);
    let path = options.next().unwrap_or_default();
    let mut file_name = path.rsplit('/').next().unwrap_or(path).to_owned();
    let mut media_type = "application/octet-stream";
    for option in options {
        match option.split_once('=') {
            Some(("type", given)) => media_type = given,
            Some(("filename", given)) => file_name = values.fill(&Template::new(given))?,
            _ => {
                return Err(Error::blocked(format!(
                    "\"{option}\" is not `type=…` or `filename=…`"
                )));
            }
        }
    }
    let file_name = escape_in_disposition(&file_name);
    *head += &format!("; filename=\"{file_name}\"\r\nContent-Type: {media_type}");
    values.file(path)
}

fn escape_in_disposition(text: &str) -> String {
    text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A")
}

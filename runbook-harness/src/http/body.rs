//! Fills in a request's body. Each value is escaped for its place, and the rest stays as written.

use runbook_core::json::{self, Node};
use runbook_format::script::{Body, Template};

use super::target::percent_encode;
use crate::process::unique_text;
use crate::run::Names;
use crate::{Error, Result};

pub(super) struct Filled {
    pub(super) bytes: Vec<u8>,
    /// The content type to send, where it is not the one written.
    pub(super) content_type: Option<String>,
}

pub(super) fn fill(
    body: &Body,
    content_type: Option<&str>,
    names: &mut Names<'_>,
) -> Result<Filled> {
    let media_type = content_type.map(str::to_ascii_lowercase);
    let text = match (body, media_type.as_deref()) {
        (Body::GraphQl { query, variables }, _) => {
            let query = json::quote(&fill_json(query, names)?);
            let variables = variables.as_deref().map(|text| fill_json(text, names)).transpose()?;
            let variables =
                variables.map(|text| format!(",\"variables\":{text}")).unwrap_or_default();
            format!("{{\"query\":{query}{variables}}}")
        }
        (Body::Written(text), None) if text.trim_start().starts_with(['{', '[', '"']) => {
            fill_json(text, names)?
        }
        (Body::Written(text), None) => fill_text(text, names, str::to_owned)?,
        (Body::Written(text), Some(kind)) => {
            match kind.split(';').next().unwrap_or_default().trim() {
                "multipart/form-data" if !kind.contains("boundary=") => {
                    return multipart(text, names);
                }
                "application/x-www-form-urlencoded" => {
                    // As in JSON, a name that is a whole value must have one.
                    for (_, value) in
                        text.split(['&', '\n']).filter_map(|pair| pair.split_once('='))
                    {
                        Template::new(value).as_name().map(|name| names.value(name)).transpose()?;
                    }
                    fill_text(text, names, |v| percent_encode(v).collect())?
                }
                kind if kind.starts_with("multipart/") => {
                    fill_text(&text.replace('\n', "\r\n"), names, str::to_owned)?
                }
                kind if kind.ends_with("json") || kind.ends_with("graphql") => {
                    fill_json(text, names)?
                }
                kind if kind.ends_with("xml") || kind.ends_with("html") => {
                    fill_text(text, names, escape_markup)?
                }
                _ => fill_text(text, names, str::to_owned)?,
            }
        }
    };
    // Also for broken JSON, so that the server says what is wrong with it.
    let is_json = content_type.is_none()
        && (text.trim_start().starts_with(['{', '[']) || Node::parse(&text).is_ok());
    Ok(Filled { bytes: text.into(), content_type: is_json.then(|| "application/json".into()) })
}

fn fill_text(text: &str, names: &mut Names<'_>, escape: fn(&str) -> String) -> Result<String> {
    names.fill_text(&Template::new(text), escape)
}

/// The text need not be valid JSON: a step may send a broken body on purpose.
fn fill_json(text: &str, names: &mut Names<'_>) -> Result<String> {
    let mut filled = String::with_capacity(text.len());
    let mut parts = json::split_strings(text).peekable();
    while let Some(part) = parts.next() {
        if !part.contains('<') {
            filled.push_str(part);
        } else if !part.starts_with('"') {
            filled += &Template::new(part)
                .fill(|name| names.value(name).map(|value| value.node().compact()))?;
        } else if let Some(name) = Template::from_json_string(part).as_name() {
            let is_key = parts.peek().is_some_and(|next| next.trim_start().starts_with(':'));
            filled += &if is_key {
                json::quote(&names.scalar(name)?)
            } else {
                names.value(name)?.node().compact()
            };
        } else {
            filled += &fill_text(part, names, |value| {
                let quoted = json::quote(value);
                quoted[1..quoted.len() - 1].to_owned()
            })?;
        }
    }
    Ok(filled)
}

fn escape_markup(value: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    entities.iter().fold(value.to_owned(), |text, (mark, entity)| text.replace(*mark, entity))
}

/// One field on each line, as curl's `-F` takes them: `title=Q3`, `scan=@_files/q3.pdf;type=…`.
fn multipart(text: &str, names: &mut Names<'_>) -> Result<Filled> {
    let boundary = format!("runbook-{}", unique_text());
    let quote = |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut bytes = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let Some((field, value)) = line.split_once('=') else {
            let help = "write `name=value` or `name=@file` on each line, or give the content type a boundary";
            return Err(
                Error::blocked(format!("\"{line}\" is no field of a multipart body")).help(help)
            );
        };
        let mut head = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"{}\"",
            quote(field.trim())
        );
        // Only what is written names a file, never a value that is filled in.
        let content = if let Some(file) = value.strip_prefix('@') {
            let mut options = file.split(';').map(str::trim);
            let path = options.next().unwrap_or_default();
            let mut file_name = path.rsplit('/').next().unwrap_or(path).to_owned();
            let mut media_type = "application/octet-stream";
            for option in options {
                match option.split_once('=') {
                    Some(("type", given)) => media_type = given,
                    Some(("filename", given)) => file_name = names.fill(&Template::new(given))?,
                    _ => {
                        return Err(Error::blocked(format!(
                            "\"{option}\" is not `type=…` or `filename=…`"
                        )));
                    }
                }
            }
            head += &format!("; filename=\"{}\"\r\nContent-Type: {media_type}", quote(&file_name));
            names.upload(path)?
        } else if let Some(name) = Template::new(value).as_name() {
            names.scalar(name)?.into()
        } else {
            fill_text(value, names, str::to_owned)?.into()
        };
        bytes.extend([head.as_bytes(), b"\r\n\r\n", &content, b"\r\n"].concat());
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    Ok(Filled { bytes, content_type: Some(format!("multipart/form-data; boundary={boundary}")) })
}

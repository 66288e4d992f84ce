//! A `multipart/form-data` body, from one field on each line.

use runbook_format::template::Template;

use super::Values;
use super::json_text::fill_json;
use crate::unique::unique_text;
use crate::{Error, Result};

/// One field on each line, as curl's `-F` takes them: `title=Q3`, `scan=@_files/q3.pdf;type=…`.
/// Gives the body, and its content type.
pub(super) fn fill(text: &str, values: &dyn Values) -> Result<(Vec<u8>, String)> {
    let boundary = format!("runbook-{}", unique_text());
    let mut bytes = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let Some((field, value)) = line.split_once('=') else {
            let help = "write `name=value` or `name=@file` on each line, or give the content type a boundary";
            return Err(
                Error::blocked(format!("\"{line}\" is not a field of a multipart body")).help(help)
            );
        };
        let name = escape_in_disposition(field.trim());
        let mut head = format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
        // Only what is written names a file, never a value that is filled in.
        let content = match value.strip_prefix('@') {
            Some(file) => file_field(file, &mut head, values)?,
            None => text_field(value, &mut head, values)?.into(),
        };
        bytes.extend([head.as_bytes(), b"\r\n\r\n", &content, b"\r\n"].concat());
    }
    bytes.extend(format!("--{boundary}--\r\n").bytes());
    Ok((bytes, format!("multipart/form-data; boundary={boundary}")))
}

/// Reads `{"a":1};type=application/json`, completes the field's `head`, and gives its content.
fn text_field(written: &str, head: &mut String, values: &dyn Values) -> Result<String> {
    let typed = written.rsplit_once(";type=").filter(|(_, media_type)| media_type.contains('/'));
    let (text, media_type) = typed.unwrap_or((written, ""));
    if !media_type.is_empty() {
        *head += &format!("\r\nContent-Type: {}", media_type.trim());
    }
    if media_type.split(';').next().is_some_and(|essence| essence.trim().ends_with("json")) {
        return fill_json(text, values);
    }
    match Template::new(text).as_name() {
        Some(name) => values.scalar(name),
        None => values.fill_text(&Template::with_escapes(text), str::to_owned),
    }
}

/// Reads `q3.pdf;type=…;filename=…`, completes the field's `head`, and gives the file's content.
fn file_field(written: &str, head: &mut String, values: &dyn Values) -> Result<Vec<u8>> {
    let mut options = written.split(';').map(str::trim);
    let path = options.next().unwrap_or_default();
    let mut file_name = path.rsplit('/').next().unwrap_or(path).to_owned();
    let mut media_type = None;
    for option in options {
        match option.split_once('=') {
            Some(("type", given)) => media_type = Some(given),
            Some(("filename", given)) => file_name = values.fill(&Template::new(given))?,
            _ => {
                return Err(Error::blocked(format!(
                    "\"{option}\" is not `type=…` or `filename=…`"
                )));
            }
        }
    }
    let media_type = media_type
        .or_else(|| type_by_extension(&file_name))
        .or_else(|| type_by_extension(path))
        .unwrap_or("application/octet-stream");
    let file_name = escape_in_disposition(&file_name);
    *head += &format!("; filename=\"{file_name}\"\r\nContent-Type: {media_type}");
    values.file(path)
}

/// The few that curl knows, so that an upload goes out as its `-F` would send it.
fn type_by_extension(file_name: &str) -> Option<&'static str> {
    Some(match file_name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "gif" => "image/gif",
        "jpg" | "jpeg" => "image/jpeg",
        "png" => "image/png",
        "svg" => "image/svg+xml",
        "txt" => "text/plain",
        "htm" | "html" => "text/html",
        "pdf" => "application/pdf",
        "xml" => "application/xml",
        _ => return None,
    })
}

fn escape_in_disposition(text: &str) -> String {
    text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A")
}

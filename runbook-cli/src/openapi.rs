//! The operations of an OpenAPI 2 or 3 document, in JSON or YAML.

use std::path::Path;

use runbook_core::files;
use runbook_format::coverage::{Coverage, Operation};
use runbook_format::{Error, Project};
use serde_json::Value;

const METHODS: [&str; 9] =
    ["get", "head", "query", "post", "put", "patch", "delete", "options", "trace"];
const MAX_BYTES: u64 = 64 << 20;

/// The grid of the operations in `file`, to which no runbook has been added yet.
pub(crate) fn empty_coverage(project: &Project, file: &Path) -> Result<Coverage, Error> {
    let refuse = |why: &dyn std::fmt::Display| Error::new(format!("{}: {why}", file.display()));
    let text = files::read_at_most(file, MAX_BYTES)?;
    let text = text.trim_start_matches('\u{feff}');
    let document: Value = if text.trim_start().starts_with('{') {
        serde_json::from_str(text).map_err(|error| refuse(&error))?
    } else {
        // One error response is often shared by hundreds of operations.
        let options = serde_saphyr::options! { budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false } };
        serde_saphyr::from_str_with_options(text, options).map_err(|error| refuse(&error))?
    };
    let mut operations = Vec::new();
    for (path, item) in document["paths"].as_object().into_iter().flatten() {
        if !path.starts_with('/') {
            continue;
        }
        let mut shared = item;
        if let Some(reference) = item["$ref"].as_str() {
            shared = resolve(&document, reference).ok_or_else(|| {
                refuse(&format_args!(
                    "{path} is at {reference}; bundle the document into one file first"
                ))
            })?;
        }
        for method in METHODS {
            if item.get(method).is_some() || shared.get(method).is_some() {
                operations.push(Operation { method: method.to_uppercase(), path: path.clone() });
            }
        }
    }
    if operations.is_empty() {
        return Err(refuse(&"it has no operation under `paths`"));
    }
    let servers = document["servers"].as_array().into_iter().flatten();
    let mut prefixes: Vec<String> = servers.filter_map(server_path).collect();
    if let Some(base_path) = document["basePath"].as_str() {
        prefixes.push(base_path.trim_end_matches('/').into());
    }
    Ok(Coverage::new(project, operations, prefixes))
}

/// What a `$ref` points at, unless that is in another file or is a `$ref` itself.
fn resolve<'d>(document: &'d Value, reference: &str) -> Option<&'d Value> {
    let pointer = reference.strip_prefix('#')?.replace("%7B", "{").replace("%7D", "}");
    document.pointer(&pointer).filter(|item| item.get("$ref").is_none())
}

fn server_path(server: &Value) -> Option<String> {
    let mut url = server["url"].as_str()?.to_owned();
    for (name, variable) in server["variables"].as_object().into_iter().flatten() {
        url = url.replace(&format!("{{{name}}}"), variable["default"].as_str().unwrap_or_default());
    }
    let after_scheme = url.split_once("//").map_or(url.as_str(), |(_, rest)| rest);
    Some(after_scheme[after_scheme.find('/')?..].trim_end_matches('/').to_owned())
}

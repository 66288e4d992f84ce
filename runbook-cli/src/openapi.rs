//! The operations of an OpenAPI 2 or 3 document, in JSON or YAML.

use std::path::Path;

use runbook_core::files;
use runbook_format::Error;
use runbook_format::coverage::Operation;
use serde_json::Value;

const METHODS: [&str; 9] =
    ["get", "head", "query", "post", "put", "patch", "delete", "options", "trace"];
const MAX_BYTES: u64 = 64 << 20;

/// The operations by path, and the paths of the servers.
pub(crate) fn read(file: &Path) -> Result<(Vec<Operation>, Vec<String>), Error> {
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
    for (path, item) in document["paths"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(path, _)| path.starts_with('/'))
    {
        let shared = item["$ref"].as_str().map(|reference| {
            let found = reference.strip_prefix('#').and_then(|pointer| {
                document.pointer(&pointer.replace("%7B", "{").replace("%7D", "}"))
            });
            found.filter(|item| item.get("$ref").is_none()).ok_or_else(|| {
                refuse(&format_args!(
                    "{path} is at {reference}; bundle the document into one file first"
                ))
            })
        });
        let shared = shared.transpose()?.unwrap_or(item);
        let methods =
            METHODS.iter().filter(|method| item.get(method).or(shared.get(method)).is_some());
        operations.extend(
            methods.map(|method| Operation { method: method.to_uppercase(), path: path.clone() }),
        );
    }
    if operations.is_empty() {
        return Err(refuse(&"it has no operation under `paths`"));
    }
    let servers = document["servers"].as_array().into_iter().flatten().filter_map(server_path);
    Ok((
        operations,
        servers
            .chain(document["basePath"].as_str().map(|path| path.trim_end_matches('/').into()))
            .collect(),
    ))
}

fn server_path(server: &Value) -> Option<String> {
    let mut url = server["url"].as_str()?.to_owned();
    for (name, variable) in server["variables"].as_object().into_iter().flatten() {
        url = url.replace(&format!("{{{name}}}"), variable["default"].as_str().unwrap_or_default());
    }
    let after_scheme = url.split_once("//").map_or(url.as_str(), |(_, rest)| rest);
    Some(after_scheme[after_scheme.find('/')?..].trim_end_matches('/').to_owned())
}

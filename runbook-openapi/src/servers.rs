//! The paths of a document's servers, which stand before those of its operations.

use serde_json::Value;

/// Variables with many values could else multiply without end.
const MAX_URLS: usize = 64;

/// The paths of a `servers` list, each with no slash at its end. `None` if it lists none.
pub(crate) fn paths_of(servers: &Value) -> Option<Vec<String>> {
    let servers = servers.as_array().filter(|servers| !servers.is_empty())?;
    Some(servers.iter().flat_map(urls_of).map(|url| path_of(&url)).collect())
}

/// With each value that its variables may have.
fn urls_of(server: &Value) -> Vec<String> {
    let mut urls: Vec<String> = server["url"].as_str().map(String::from).into_iter().collect();
    for (name, variable) in server["variables"].as_object().into_iter().flatten() {
        let hole = format!("{{{name}}}");
        let values = [&variable["default"]].into_iter();
        let mut filled = Vec::new();
        for value in values.chain(variable["enum"].as_array().into_iter().flatten()) {
            let value = value.as_str().map_or_else(|| value.to_string(), String::from);
            for url in urls.iter().map(|url| url.replace(&hole, &value)) {
                if filled.len() < MAX_URLS && !filled.contains(&url) {
                    filled.push(url);
                }
            }
        }
        urls = filled;
    }
    urls
}

/// A relative URL is taken from the root, since a file does not say where it is served.
pub(crate) fn path_of(url: &str) -> String {
    let path = match url.split_once("//") {
        Some((_, rest)) => rest.split_once('/').map_or("", |(_, path)| path),
        None => url,
    };
    let segments = path.split('/').filter(|segment| !matches!(*segment, "" | "." | ".."));
    segments.map(|segment| format!("/{segment}")).collect()
}

//! Shows a message to the secret detector.

use reqwest::header::HeaderMap;
use runbook_core::secrets::Secrets;

/// Adds the secrets of a request or a response to `secrets`.
pub(crate) fn find_secrets(secrets: &Secrets, headers: &HeaderMap, body: &[u8]) {
    for (name, value) in headers {
        secrets.find_in_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
    }
    secrets.find_in_text(&String::from_utf8_lossy(body));
}

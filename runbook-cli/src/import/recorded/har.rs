//! Reads a HAR file, as a browser's developer tools save it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use url::Url;

use super::exchange::{Exchange, Payload, Reply, header, method};
use crate::import::text::encode_value;

#[derive(Deserialize)]
struct Har {
    log: Log,
}

#[derive(Deserialize)]
struct Log {
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(default)]
    started_date_time: String,
    request: Request,
    response: Option<Response>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    method: String,
    url: String,
    #[serde(default)]
    headers: Vec<Pair>,
    post_data: Option<Content>,
}

#[derive(Deserialize)]
struct Response {
    /// 0 or -1 if none came.
    #[serde(default)]
    status: i32,
    #[serde(default)]
    headers: Vec<Pair>,
    content: Option<Content>,
}

#[derive(Deserialize, Default)]
#[serde(rename_all = "camelCase", default)]
struct Content {
    mime_type: Option<String>,
    text: Option<String>,
    encoding: Option<String>,
    params: Vec<Pair>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pair {
    name: String,
    #[serde(default)]
    value: String,
    file_name: Option<String>,
}

/// The exchanges in the order that they started, less what a page only needs to be drawn.
pub(super) fn read(text: &str, name: &str) -> Result<Vec<Exchange>, String> {
    let har: Har = serde_json::from_str(text).map_err(|error| {
        // Its message may quote a value of the file, which may be a secret.
        let what = match error.to_string().split(" at line ").next() {
            Some(what)
                if error.is_syntax() || error.is_eof() || what.starts_with("missing field") =>
            {
                what.to_owned()
            }
            _ => "a value has the wrong type".into(),
        };
        format!("{name}:{}:{}: this is not a HAR file: {what}", error.line(), error.column())
    })?;
    let mut entries = har.log.entries;
    entries.sort_by_cached_key(|entry| {
        chrono::DateTime::parse_from_rfc3339(&entry.started_date_time).ok()
    });
    Ok(entries.into_iter().filter_map(exchange).filter(|it| !is_decoration(it)).collect())
}

fn exchange(Entry { request, response, .. }: Entry) -> Option<Exchange> {
    let url = Url::parse(&request.url).ok().filter(|url| url.scheme().starts_with("http"))?;
    let mut headers = in_small_letters(request.headers);
    let sent = request.post_data.unwrap_or_default();
    if let Some(content_type) = sent
        .mime_type
        .as_ref()
        .filter(|it| !it.is_empty() && header(&headers, "content-type").is_none())
    {
        headers.push(("content-type".into(), content_type.clone()));
    }
    let is_multipart =
        header(&headers, "content-type").is_some_and(|it| it.starts_with("multipart/"));
    let fields = sent.params.iter().map(|field| (field.name.clone(), field.value.clone()));
    let body = match sent.text.filter(|text| !text.is_empty()) {
        _ if is_multipart
            && (sent.params.is_empty()
                || sent
                    .params
                    .iter()
                    .any(|it| it.file_name.is_some() || it.value == "(binary)")) =>
        {
            Payload::File
        }
        _ if is_multipart => Payload::Fields(fields.collect()),
        Some(_) if sent.encoding.is_some() => Payload::File,
        Some(text) => Payload::Text(text),
        None if sent.params.is_empty() => Payload::None,
        None => {
            let pairs = fields
                .map(|(name, value)| format!("{}={}", encode_value(&name), encode_value(&value)));
            Payload::Text(pairs.collect::<Vec<_>>().join("&"))
        }
    };
    Some(Exchange {
        method: method(&request.method)?,
        url,
        headers,
        body,
        follows_redirects: false,
        reply: response.and_then(reply),
    })
}

fn reply(response: Response) -> Option<Reply> {
    let status =
        u16::try_from(response.status).ok().filter(|status| (100..600).contains(status))?;
    let (content, mut headers) =
        (response.content.unwrap_or_default(), in_small_letters(response.headers));
    headers.extend(content.mime_type.map(|it| ("content-type".to_owned(), it)));
    let mut body = content.text.unwrap_or_default();
    if content.encoding.as_deref() == Some("base64") {
        body = BASE64_STANDARD
            .decode(body)
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok())
            .unwrap_or_default();
    }
    Some(Reply { status, headers, body })
}

fn in_small_letters(headers: Vec<Pair>) -> Vec<(String, String)> {
    headers.into_iter().map(|pair| (pair.name.to_lowercase(), pair.value)).collect()
}

/// Styles, scripts, pictures and fonts, a browser's own preflight, and a WebSocket.
fn is_decoration(exchange: &Exchange) -> bool {
    const TYPES: [&str; 7] =
        ["image/", "font", "audio/", "video/", "text/css", "script", "application/wasm"];
    const ENDINGS: [&str; 11] =
        ["css", "js", "mjs", "map", "ico", "png", "jpg", "svg", "woff", "woff2", "webmanifest"];
    let content_type = exchange
        .reply
        .as_ref()
        .and_then(|reply| header(&reply.headers, "content-type"))
        .unwrap_or_default();
    let ending = exchange.url.path().rsplit_once('.').map_or("", |(_, ending)| ending);
    let has = |name| header(&exchange.headers, name).is_some();
    exchange.method == "GET"
        && (TYPES.iter().any(|it| content_type.contains(it))
            || ENDINGS.contains(&ending)
            || has("upgrade"))
        || exchange.method == "OPTIONS" && has("access-control-request-method")
}

//! The `http` block of a request that was sent. Ids become the names that capture them, and no
//! secret is written.

use std::collections::BTreeMap;

use percent_encoding::percent_decode_str;
use runbook_core::json::Node;
use runbook_format::is_variable_name;
use runbook_format::request::Body;
use runbook_format::template::Template;
use runbook_format::write::{Http, Json, escape_in_header, escape_text};

use super::exchange::{Exchange, Payload, VARIABLE_MARK, header};
use super::secrets::RecordedSecrets;
use super::sources::Sources;
use crate::import::text::{encode_path, encode_value, first_free, slug};

/// A browser or the runner adds these, or they would be wrong in another run.
const DROPPED_HEADERS: &str = "host connection keep-alive content-length transfer-encoding te upgrade-insecure-requests \
    accept-encoding accept-language user-agent referer origin cookie cache-control pragma priority dnt expect \
    if-none-match if-modified-since traceparent tracestate baggage sentry-trace x-request-id x-correlation-id \
    postman-token proxy-authorization proxy-connection";

/// The most that the body of a step may have.
const MAX_BODY_BYTES: usize = 64 << 10;

pub(super) struct Writer<'e> {
    pub(super) sources: Sources<'e>,
    pub(super) secrets: &'e RecordedSecrets,
    /// The variable of the dotenv file that has each value.
    pub(super) known_variables: BTreeMap<String, String>,
    /// The variables that the user has to set, each with its value here.
    pub(super) new_variables: BTreeMap<String, String>,
    /// Whether a request had credentials that no reply gave, so that an account must sign it.
    pub(super) needs_an_account: bool,
    /// The headers with which the project's accounts sign.
    pub(super) signing_headers: Vec<String>,
}

impl Writer<'_> {
    /// `path` is what follows the base URL.
    pub(super) fn http(&mut self, exchange: &Exchange, path: &str) -> Result<Http, &'static str> {
        let mut request = Http { method: exchange.method.clone(), ..Http::default() };
        let content_type = header(&exchange.headers, "content-type").unwrap_or_default();
        let mut is_plain_json = false;
        let text = match &exchange.body {
            Payload::None => None,
            Payload::File => return Err("it sends a file, which a recording does not hold"),
            Payload::Text(text) if text.len() > MAX_BODY_BYTES => {
                return Err("its body is too long for a step; send it from a file");
            }
            Payload::Text(text) => Some(match Node::parse(text) {
                Ok(node) if text.trim_start().starts_with(['{', '[']) => {
                    is_plain_json = content_type.starts_with("application/json");
                    self.json(node).to_string()
                }
                _ if exchange.is_form() => self.form(text),
                _ if text.contains(|c: char| c.is_control() && !"\n\r\t".contains(c)) => {
                    return Err("its body is not text");
                }
                _ => self.value("", &text.replace("\r\n", "\n")).written(escape_text),
            }),
            Payload::Fields(fields) => {
                if fields.iter().any(|(name, value)| {
                    name.contains(['\n', '\r', '='])
                        || value.contains(['\n', '\r'])
                        || value.starts_with('@')
                }) {
                    return Err("a field of its form does not fit on a line");
                }
                request.headers.push(("Content-Type".into(), "multipart/form-data".into()));
                let lines = fields.iter().map(|(name, value)| {
                    format!(
                        "{}={}",
                        escape_text(name),
                        self.value(name, value).written(escape_text)
                    )
                });
                Some(lines.collect::<Vec<_>>().join("\n"))
            }
        };
        request.target = self.target(path, exchange.url.query());
        let keeps_content_type = text.is_some() && !is_plain_json && request.headers.is_empty();
        for (name, value) in
            exchange.headers.iter().filter(|(name, _)| name != "content-type" || keeps_content_type)
        {
            request
                .headers
                .extend(self.header(name, value).map(|value| (capitalized(name), value)));
        }
        request.body = text.map(Body::Written);
        Ok(request)
    }

    fn target(&mut self, path: &str, query: Option<&str>) -> String {
        let (mut target, mut before) = (String::new(), String::new());
        for segment in path.split('/').skip(1) {
            let value = percent_decode_str(segment).decode_utf8_lossy();
            let template = match self.sources.name_for(&before, &value, true) {
                Some(name) => Template::new(&format!("<{name}>")),
                None => self.without_secrets("", &value),
            };
            target += &if template.as_text().is_some() {
                encode_path(&format!("/{segment}"))
            } else {
                format!("/{}", template.written(encode_value))
            };
            before = value.into_owned();
        }
        match query.filter(|query| !query.is_empty()) {
            Some(query) => format!("{target}?{}", self.form(query)),
            None => target,
        }
    }

    fn form(&mut self, text: &str) -> String {
        let mut pairs = Vec::new();
        for pair in text.split('&') {
            for (name, value) in form_urlencoded::parse(pair.as_bytes()) {
                let written = self.without_secrets("", &name).written(encode_value);
                pairs.push(match pair.contains('=') {
                    true => {
                        format!("{written}={}", self.value(&name, &value).written(encode_value))
                    }
                    false => written,
                });
            }
        }
        pairs.join("&")
    }

    fn json(&mut self, node: Node<'_>) -> Json {
        Json::of(node, &mut |key, value| {
            let template = self.value(key, &value.text());
            template.as_text().is_none().then(|| Json::template(&template))
        })
    }

    /// `None` for one that a step does not state.
    fn header(&mut self, name: &str, value: &str) -> Option<String> {
        let is_token =
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_default = name == "accept" && value.contains("*/*");
        if !is_token
            || is_default
            || name.starts_with("sec-")
            || DROPPED_HEADERS.split(' ').any(|it| it == name)
        {
            return None;
        }
        let value = value.replace(char::is_control, " ");
        let signs = name == "authorization" || self.signing_headers.iter().any(|it| it == name);
        if !signs {
            return Some(self.value(name, &value).written(escape_in_header));
        }
        let (scheme, token) = value.split_once(' ').unwrap_or(("", &value));
        // A page sends these while no one is signed in.
        if ["", "undefined", "null"].contains(&token.trim()) || token.eq_ignore_ascii_case("bearer")
        {
            return None;
        }
        let captured = self.sources.name_for("token", token, false);
        self.needs_an_account |= captured.is_none();
        captured
            .map(|name| format!("{} <{name}>", escape_in_header(scheme)).trim_start().to_owned())
    }

    fn value(&mut self, key: &str, value: &str) -> Template {
        match self.sources.name_for(key, value, false) {
            Some(name) => Template::new(&format!("<{name}>")),
            None => self.without_secrets(key, value),
        }
    }

    /// `value` with a variable in the place of each secret, and of each variable of the shell.
    fn without_secrets(&mut self, key: &str, value: &str) -> Template {
        self.secrets.consider(key, value);
        let mut template = Template::literal(value);
        if value.contains(VARIABLE_MARK) {
            for name in value.split(VARIABLE_MARK).skip(1).step_by(2) {
                template =
                    template.with_name_for(&format!("{VARIABLE_MARK}{name}{VARIABLE_MARK}"), name);
                if self.known_variables.values().all(|known| known != name) {
                    self.new_variables.entry(name.to_owned()).or_default();
                }
            }
            // The rest of it may hold a secret too.
            let rest = template.fill(|_| Ok::<_, ()>(" ".into())).unwrap_or_default();
            if self.secrets.found.mask(&rest) == rest {
                return template;
            }
        }
        let masked = self.secrets.found.mask(value);
        if masked == value {
            return template;
        }
        // What stands before the first secret and after the last one stays.
        let start = masked
            .split("***")
            .next()
            .filter(|it| value.starts_with(it) && !it.contains(VARIABLE_MARK))
            .unwrap_or_default();
        let end = masked
            .rsplit("***")
            .next()
            .filter(|it| value[start.len()..].ends_with(it) && !it.contains(VARIABLE_MARK))
            .unwrap_or_default();
        let secret = &value[start.len()..value.len() - end.len()];
        template = Template::literal(value);
        template.with_name_for(secret, &self.variable_for(key, secret))
    }

    fn variable_for(&mut self, key: &str, secret: &str) -> String {
        let new =
            self.new_variables.iter().find(|(_, value)| *value == secret).map(|(name, _)| name);
        if let Some(name) = self.known_variables.get(secret).or(new) {
            return name.clone();
        }
        let named = slug(key).replace('-', "_").to_uppercase();
        let wanted = if is_variable_name(&named) { named } else { "SECRET".into() };
        let is_free = |name: &str| {
            !self.new_variables.contains_key(name)
                && self.known_variables.values().all(|it| it != name)
        };
        let name = first_free(&wanted, "_", is_free);
        self.new_variables.insert(name.clone(), secret.to_owned());
        name
    }
}

/// `x-csrf-token` gives `X-Csrf-Token`.
fn capitalized(name: &str) -> String {
    let words = name.split('-').map(|word| match word.split_at_checked(1) {
        Some((first, rest)) => first.to_uppercase() + rest,
        None => String::new(),
    });
    words.collect::<Vec<_>>().join("-")
}

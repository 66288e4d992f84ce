//! Reads curl commands.

use url::Url;

use super::exchange::{Exchange, Payload, VARIABLE_MARK, header, method};
use super::shell;
use crate::import::text::encode_value;

/// These change nothing of the request that a step would state.
const IGNORED: &str = "s silent S show-error v verbose i include k insecure g globoff f fail fail-with-body \
    compressed N no-buffer O remote-name # progress-bar no-progress-meter 4 6 http1.1 http2 path-as-is basic";
const IGNORED_WITH_VALUE: &str = "o output w write-out m max-time connect-timeout retry A user-agent e referer \
    c cookie-jar D dump-header x proxy cacert E cert key resolve max-redirs";
const WITH_VALUE: &str = "X request H header d data data-raw data-binary data-ascii data-urlencode json F form \
    form-string u user b cookie oauth2-bearer url url-query T upload-file";

#[derive(Default)]
struct Options {
    method: Option<String>,
    url: Option<String>,
    headers: Vec<(String, String)>,
    data: Vec<String>,
    query: Vec<String>,
    fields: Vec<(String, String)>,
    has_file: bool,
    is_json: bool,
    puts_data_in_query: bool,
    follows_redirects: bool,
}

fn is_among(option: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == option)
}

/// Whether some line of `text` starts a curl command.
pub(super) fn has_a_command(text: &str) -> bool {
    text.lines().any(|line| {
        line.trim_start_matches(['$', ' ', '\t']).split_whitespace().next().is_some_and(is_curl)
    })
}

fn is_curl(word: &str) -> bool {
    ["curl", "curl.exe"].iter().any(|name| name.eq_ignore_ascii_case(word))
}

/// One exchange for each curl command. Other commands, such as the `jq` after a pipe, are passed over.
pub(super) fn read(text: &str, name: &str) -> Result<Vec<Exchange>, String> {
    let mut exchanges = Vec::new();
    for command in shell::commands(text).map_err(|(line, why)| format!("{name}:{line}: {why}"))? {
        let mut words = command.words.into_iter().skip_while(|word| word == "$");
        let at_line = |why| format!("{name}:{}: {why}", command.line);
        match words.next() {
            Some(first) if is_curl(&first) => {
                exchanges.push(options(words).and_then(Options::exchange).map_err(at_line)?)
            }
            Some(first) if first.starts_with('-') => {
                return Err(at_line(
                    "these options belong to no command; end the line above with `\\`".into(),
                ));
            }
            _ => {}
        }
    }
    Ok(exchanges)
}

fn options(mut words: impl Iterator<Item = String>) -> Result<Options, String> {
    let mut options = Options::default();
    while let Some(word) = words.next() {
        let mut rest = match word.strip_prefix('-') {
            Some(rest) if !rest.is_empty() => rest,
            // The `2` of `2>/dev/null`.
            _ if word == "2" => continue,
            _ => {
                options.set("url", word)?;
                continue;
            }
        };
        while !rest.is_empty() {
            let (option, after) = match rest.strip_prefix('-') {
                Some(long) => long.split_once('=').unwrap_or((long, "")),
                None => rest.split_at_checked(1).unwrap_or((rest, "")),
            };
            rest = after;
            if is_among(option, WITH_VALUE) || is_among(option, IGNORED_WITH_VALUE) {
                let joined = Some(std::mem::take(&mut rest).to_owned()).filter(|it| !it.is_empty());
                let value = joined
                    .or_else(|| words.next())
                    .ok_or_else(|| format!("the option `{option}` has no value"))?;
                options.set(option, value)?;
            } else {
                options.switch(option)?;
            }
        }
    }
    Ok(options)
}

impl Options {
    fn switch(&mut self, option: &str) -> Result<(), String> {
        match option {
            "G" | "get" => self.puts_data_in_query = true,
            "I" | "head" => self.method = Some("HEAD".into()),
            "L" | "location" => self.follows_redirects = true,
            _ if is_among(option, IGNORED) => {}
            _ => {
                return Err(format!(
                    "the option `{}` of curl is not known here; remove it",
                    option.chars().take(30).collect::<String>()
                ));
            }
        }
        Ok(())
    }

    fn set(&mut self, option: &str, value: String) -> Result<(), String> {
        match option {
            "X" | "request" => self.method = Some(method(&value).ok_or("the word after -X is not an HTTP method")?),
            "url" if self.url.is_some() => return Err("the command has two URLs; give each a command, and put an option's value in quotes".into()),
            "url" => self.url = Some(value),
            "H" | "header" => {
                let (name, value) = value.split_once(':').ok_or("a header must be written as `Name: value`")?;
                self.headers.push((name.trim().to_lowercase(), value.trim().to_owned()));
            }
            "data-raw" => self.data.push(value),
            "d" | "data" | "data-binary" | "data-ascii" | "json" => {
                self.has_file |= value.starts_with('@');
                self.is_json |= option == "json";
                self.data.push(value);
            }
            "data-urlencode" | "url-query" => {
                let pair = match value.split_once('=') {
                    Some((name, value)) => format!("{name}={}", encode_value(value)),
                    None => encode_value(&value),
                };
                if option == "url-query" { &mut self.query } else { &mut self.data }.push(pair);
            }
            "F" | "form" | "form-string" => {
                let (name, value) = value.split_once('=').ok_or("a field must be written as `name=value`")?;
                self.has_file |= option != "form-string" && value.starts_with(['@', '<']);
                self.fields.push((name.into(), value.into()));
            }
            "T" | "upload-file" => self.has_file = true,
            "u" | "user" => self.headers.push(("authorization".into(), "Basic of-the-user".into())),
            "oauth2-bearer" => self.headers.push(("authorization".into(), format!("Bearer {value}"))),
            "b" | "cookie" if value.contains('=') => self.headers.push(("cookie".into(), value)),
            _ => {}
        }
        Ok(())
    }

    fn exchange(mut self) -> Result<Exchange, String> {
        let mut url = self.url.ok_or("the command has no URL")?;
        // `$BASE_URL/orders` is a path of the app.
        if let Some((_, path)) =
            url.strip_prefix(VARIABLE_MARK).and_then(|it| it.split_once(VARIABLE_MARK))
        {
            url = format!("http://{BASE_URL_HOST}{path}");
        } else if !url.contains("://") {
            url.insert_str(0, "http://");
        }
        let mut url = Url::parse(&url)
            .ok()
            .filter(|url| url.scheme().starts_with("http"))
            .ok_or("the command's URL is not an http or https one")?;
        if self.puts_data_in_query {
            self.query.append(&mut self.data);
        }
        if !self.query.is_empty() {
            let all: Vec<_> =
                url.query().into_iter().chain(self.query.iter().map(String::as_str)).collect();
            url.set_query(Some(&all.join("&")));
        }
        if url.password().is_some() {
            self.headers.push(("authorization".into(), "Basic of-the-user".into()));
        }
        if !self.data.is_empty() && header(&self.headers, "content-type").is_none() {
            let content_type =
                if self.is_json { "application/json" } else { "application/x-www-form-urlencoded" };
            self.headers.push(("content-type".into(), content_type.into()));
        }
        let body = if self.has_file {
            Payload::File
        } else if !self.fields.is_empty() {
            Payload::Fields(self.fields)
        } else if !self.data.is_empty() {
            Payload::Text(self.data.join(if self.is_json { "" } else { "&" }))
        } else {
            Payload::None
        };
        let method = self
            .method
            .unwrap_or(if matches!(body, Payload::None) { "GET" } else { "POST" }.into());
        Ok(Exchange {
            method,
            url,
            headers: self.headers,
            body,
            follows_redirects: self.follows_redirects,
            reply: None,
        })
    }
}

/// Stands for a variable that a URL starts with. The path after it follows the base URL.
pub(super) const BASE_URL_HOST: &str = "base-url.invalid";

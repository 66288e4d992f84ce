//! What a step has sent and seen, and how a failure shows that.

use runbook_core::diagnostic::printable;
use runbook_core::json::Node;
use runbook_core::secrets::{MASK, Secrets};
use runbook_format::Runbook;

use crate::results::Trajectory;
use crate::{Credentials, Json, Request, Response};

const BODY_BYTES: usize = 1500;

/// What the current step has done, for its failure to show.
#[derive(Default)]
pub(crate) struct Trail {
    pub(crate) exchanges: Vec<Exchange>,
    pub(crate) names: Vec<Used>,
    pub(crate) log: Vec<String>,
    pub(crate) trajectories: Vec<Trajectory>,
    pub(crate) screen: Option<Screen>,
}

/// A page as a step left it.
#[cfg_attr(not(feature = "ui"), allow(dead_code))]
pub(crate) struct Screen {
    pub(crate) url: String,
    pub(crate) console: Vec<String>,
    /// From the project's root.
    pub(crate) screenshot: Option<String>,
}

impl Trail {
    /// Labelled rows, each after a line break.
    pub(crate) fn render(
        &self,
        runbook: &Runbook,
        secrets: &Secrets,
        more: &[(&str, String)],
    ) -> String {
        let mut text = String::new();
        let mut rows = Vec::new();
        for Exchange { request, response, .. } in &self.exchanges {
            let line = secrets.mask(&format!("{} {}", request.method, request.url));
            rows.push((
                "request",
                format!("{line} as {}\n{}", request.account, body(request.body(), secrets)),
            ));
            rows.extend(response.iter().map(|response| {
                (
                    "response",
                    format!(
                        "{} in {:.0?}\n{}",
                        response.0.status,
                        response.elapsed(),
                        body(response.bytes(), secrets)
                    ),
                )
            }));
        }
        let names = self.names.iter().map(|used| {
            let step = used
                .step
                .map(|step| format!(" {}", runbook.steps[step].id.value))
                .unwrap_or_default();
            format!(
                "<{}> = {} ({}{step})",
                used.name,
                secrets.excerpt(&used.value.node().compact(), 200),
                used.origin
            )
        });
        rows.push(("names", names.collect::<Vec<_>>().join("\n")));
        if let Some(screen) = &self.screen {
            rows.push(("page", secrets.mask(&screen.url)));
            rows.push(("console", secrets.excerpt(&screen.console.join("\n"), BODY_BYTES)));
            rows.extend(screen.screenshot.clone().map(|file| ("picture", file)));
        }
        rows.extend(self.trajectories.iter().map(|own| ("calls", secrets.mask(&own.drawing))));
        rows.push(("log", secrets.mask(&self.log.join("\n"))));
        rows.extend(self.exchanges.last().map(|exchange| ("curl", curl(exchange, secrets))));
        for (label, value) in rows.iter().chain(more).filter(|(_, value)| !value.is_empty()) {
            text += &format!("\n{label:<9}{}", value.trim_end().replace('\n', "\n         "));
        }
        printable(&text)
    }

    /// Forgets all but the log and the trajectories.
    pub(super) fn restart(&mut self) {
        self.exchanges.clear();
        self.names.clear();
        self.screen = None;
    }
}

pub(crate) struct Exchange {
    /// As it was sent.
    pub(crate) request: Request,
    /// Curl's arguments for the credentials, and the header that they stand for.
    pub(crate) signed_with: Option<Credentials>,
    pub(crate) response: Option<Response>,
}

pub(crate) struct Used {
    pub(crate) name: String,
    pub(crate) value: Json,
    pub(crate) origin: &'static str,
    pub(crate) step: Option<usize>,
}

fn body(bytes: &[u8], secrets: &Secrets) -> String {
    match str::from_utf8(bytes) {
        Ok(text) => secrets.excerpt(
            &Node::parse(text).map_or_else(|_| text.to_owned(), Node::compact),
            BODY_BYTES,
        ),
        Err(_) => format!("({} bytes that are not UTF-8)", bytes.len()),
    }
}

/// Where the credentials came from variables, the line reads them, and runs as it stands.
fn curl(Exchange { request, signed_with, .. }: &Exchange, secrets: &Secrets) -> String {
    let mut words = vec!["curl".to_owned(), "-ig".into()];
    match request.method() {
        "GET" if request.body.is_none() => {}
        "HEAD" => words.push("-I".into()),
        method => words.extend(["-X".into(), method.into()]),
    }
    words.push(secrets.mask(request.url()));
    let from_variables =
        |name: &str| signed_with.as_ref().is_some_and(|credentials| credentials.has_header(name));
    for (name, value) in request.headers.iter().filter(|(name, _)| !from_variables(name.as_str())) {
        let value = if name == "cookie" {
            MASK.into()
        } else {
            secrets.mask(&String::from_utf8_lossy(value.as_bytes()))
        };
        words.extend(["-H".into(), format!("{name}: {value}")]);
    }
    match str::from_utf8(request.body()) {
        Ok("") => {}
        Ok(text)
            if text.len() <= BODY_BYTES
                && (Node::parse(text).is_ok() || !text.contains(['\r', '\n'])) =>
        {
            words.extend(["--data-raw".into(), body(request.body(), secrets)]);
        }
        _ => words.extend(["--data-binary".into(), "@body".into()]),
    }
    let credentials = signed_with.iter().filter_map(|credentials| credentials.for_curl.clone());
    [command_line(&words)].into_iter().chain(credentials).collect::<Vec<_>>().join(" ")
}

/// Words as a POSIX shell reads them back.
pub(crate) fn command_line(words: &[String]) -> String {
    let quote = |word: &String| {
        let plain = !word.is_empty()
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@".contains(c));
        if plain { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

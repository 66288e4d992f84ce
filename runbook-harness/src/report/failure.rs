//! A failure in words: the Markdown line, the exchange, the names, and how to see it again.

use runbook_core::diagnostic::{Diagnostic, Source, Span, printable};
use runbook_core::json::Node;
use runbook_core::secrets::{MASK, Secrets};
use runbook_format::{Runbook, State};

use crate::Error;
use crate::error::Kind;
use crate::http::find_in_text;
use crate::run::{Exchange, Session, Trail};

/// Past this many differences, each gets one line and no caret.
const WITH_CARET: usize = 5;
const BODY_BYTES: usize = 1500;
const MESSAGE_BYTES: usize = 8000;

pub(crate) struct Failure {
    error: Error,
    pub(crate) trail: Trail,
}

impl Failure {
    /// Takes the session's trail along.
    pub(crate) fn new(session: &Session, error: Error) -> Self {
        // The lines that are shown may hold a password that was never sent.
        let text = &session.entry.runbook.source.text;
        for finding in &error.findings {
            find_in_text(&text[lines_at(text, finding.span).range()], &session.run.secrets);
        }
        let trail = &mut session.memory().trail;
        let (log, trajectories) = (trail.log.clone(), trail.trajectories.clone());
        Self {
            error,
            trail: std::mem::replace(trail, Trail { log, trajectories, ..Trail::default() }),
        }
    }

    pub(crate) fn state(&self) -> State {
        self.error.state()
    }

    /// Every difference, one on each line.
    pub(crate) fn seen(&self, secrets: &Secrets) -> String {
        let lines = self
            .error
            .findings
            .iter()
            .map(|finding| secrets.excerpt(&finding.message, MESSAGE_BYTES));
        printable(&lines.collect::<Vec<_>>().join("\n"))
    }

    /// `more` are labelled lines for the end, which hold no secret.
    pub(crate) fn render(
        &self,
        runbook: &Runbook,
        secrets: &Secrets,
        more: &[(&str, String)],
    ) -> String {
        let findings = self.error.findings.iter().enumerate();
        let mut text: String = findings
            .map(|(index, finding)| self.finding(&runbook.source, finding, index, secrets))
            .collect();
        text.truncate(text.trim_end().len());
        text.push('\n');

        text += &self.trail.render(runbook, secrets, more);
        printable(text.trim_end())
    }

    fn finding(
        &self,
        source: &Source,
        finding: &Diagnostic,
        index: usize,
        secrets: &Secrets,
    ) -> String {
        let message = secrets.excerpt(&finding.message, MESSAGE_BYTES);
        if finding.span == Span::default() {
            let help =
                finding.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
            return format!("{message}{help}\n");
        }
        if index >= WITH_CARET {
            return format!("{message} (line {})\n", source.line(finding.span));
        }
        let mut span = finding.span;
        if let Kind::Unbound(name) = &self.error.kind
            && let Some(at) =
                source.text.get(span.range()).and_then(|text| text.find(&format!("<{name}>")))
        {
            span = Span::new(span.start + at, span.start + at + name.len() + 2);
        }
        // The renderer cuts long lines, and so could cut a secret that the file holds.
        let mut masked = Source::new(&source.path, source.text.as_str());
        let Span { start: from, end: to } = lines_at(&source.text, span);
        let lines = secrets.mask(&source.text[from..to]);
        if lines != source.text[from..to] {
            span = Span::new(from, from + lines.trim_end().len());
            masked.text.replace_range(from..to, &lines);
        }
        masked.render(&Diagnostic { message, span, help: finding.help.clone() }) + "\n\n"
    }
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
}

fn lines_at(text: &str, span: Span) -> Span {
    let start = text[..span.start].rfind('\n').map_or(0, |at| at + 1);
    Span::new(start, text[span.end..].find('\n').map_or(text.len(), |at| span.end + at))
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

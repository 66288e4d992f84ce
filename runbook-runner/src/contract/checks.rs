//! The document of a run, and the check of one exchange against it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::Url;
use reqwest::header::HeaderMap;
use runbook_core::diagnostic::{Diagnostic, Span};
use runbook_core::secrets::Secrets;
use runbook_format::config::Message;
use runbook_format::{Error, Project};
use runbook_openapi::{self as openapi, Document, Operation, Problem};
use tokio::sync::OnceCell;

use super::breach::Breach;
use super::fetch;
use super::known_wrong::Exception;
use crate::app::App;
use crate::http::BaseUrl;
use crate::{Request, Response, Settings};

/// What `harness.openapi` says that the app does.
pub(crate) struct Contract {
    /// As the config spells it.
    source: String,
    /// `None` if the app serves the document.
    file: Option<PathBuf>,
    /// From the start if it is a file, and else once the app is up.
    document: OnceCell<Arc<Document>>,
    exceptions: Vec<Exception>,
    has_met_an_operation: AtomicBool,
    has_met_another_request: AtomicBool,
}

impl Contract {
    /// `None` if the config names no document.
    pub(crate) fn of(project: &Project, settings: &Settings) -> Result<Option<Self>, Error> {
        let Some(config) = &project.config.harness.openapi else { return Ok(None) };
        let source = config.document.clone();
        let is_a_file = !source.starts_with('/') || Path::new(&source).is_file();
        let file = is_a_file.then(|| project.root.join(&source));
        let mut document = None;
        // Most of nextest's processes take their result from another, and never need it.
        if let Some(file) = file.as_ref().filter(|_| settings.nextest.is_none()) {
            let read = Document::read(file, &source);
            let read = read.map_err(|error| Error::new(format!("`harness.openapi`: {error}")))?;
            document = Some(Arc::new(read));
        }
        Ok(Some(Self {
            source,
            file,
            document: OnceCell::new_with(document),
            exceptions: config.known_wrong.iter().cloned().map(Exception::new).collect(),
            has_met_an_operation: AtomicBool::new(false),
            has_met_another_request: AtomicBool::new(false),
        }))
    }

    /// Gets the document from its file or from the app at `base`, unless it is here already.
    pub(crate) async fn load(&self, app: &App, base: &BaseUrl) -> crate::Result {
        let fetch = async || match &self.file {
            Some(file) => Document::read(file, &self.source)
                .map(Arc::new)
                .map_err(|error| crate::Error::failed(error.to_string())),
            None => fetch::from_app(&app.client, base, &self.source).await.map(Arc::new),
        };
        let loaded = self.document.get_or_try_init(fetch).await;
        loaded.map(drop).map_err(|error| error.within("`harness.openapi`").into_blocked())
    }

    /// It is there once a pass has opened.
    pub(crate) fn document(&self) -> Option<&Arc<Document>> {
        self.document.get()
    }

    /// `None` also for a URL that is not the app's.
    pub(crate) fn operation(
        &self,
        base: &BaseUrl,
        method: &str,
        url: &Url,
    ) -> Option<Operation<'_>> {
        let document = self.document().filter(|_| base.is_origin_of(url))?;
        document.find(method, url.path(), base.url().path())
    }

    /// How an exchange differs from the document, less what is known to be wrong. The request counts
    /// if it was meant to succeed or, where nothing says, if it did.
    pub(crate) fn check(
        &self,
        base: &BaseUrl,
        request: &Request,
        response: &Response,
    ) -> Vec<Breach> {
        let Some(operation) = self.operation(base, request.method(), &request.url) else {
            self.has_met_another_request
                .fetch_or(base.is_origin_of(&request.url), Ordering::Relaxed);
            return Vec::new();
        };
        self.has_met_an_operation.store(true, Ordering::Relaxed);
        // To many apps, a path with a slash more or less is another one.
        if request.url.path().ends_with('/') != operation.path().ends_with('/')
            && matches!(response.status(), 301 | 307 | 308 | 404)
        {
            return Vec::new();
        }
        let mut breaches = Vec::new();
        if request.is_meant_to_succeed.unwrap_or(response.is_success()) {
            let problems = operation.check_request(&openapi::Request {
                path: request.url.path(),
                query: request.url.query().unwrap_or_default(),
                headers: &pairs(&request.headers),
                body: request.body(),
            });
            breaches = self.unexcused(operation, Message::Request, problems);
        }
        breaches.extend(self.check_reply(operation, response));
        breaches
    }

    /// How a reply differs from the document, less what is known to be wrong.
    pub(crate) fn check_reply(&self, operation: Operation<'_>, response: &Response) -> Vec<Breach> {
        let (status, headers) = (response.status(), &pairs(response.headers()));
        let body = response.text().map_or(response.bytes(), str::as_bytes);
        let problems = operation.check_reply(&openapi::Reply { status, headers, body });
        self.unexcused(operation, Message::Reply(status), problems)
    }

    fn unexcused(
        &self,
        operation: Operation<'_>,
        message: Message,
        problems: Vec<Problem>,
    ) -> Vec<Breach> {
        let mut breaches = Vec::new();
        let Some(document) = self.document() else { return breaches };
        for problem in problems {
            // Each entry is asked, so that each learns that it was needed.
            let excuses = |it: &&Exception| it.excuses(document, operation, message, &problem);
            if self.exceptions.iter().filter(excuses).count() == 0 {
                breaches.push(Breach { operation: operation.to_string(), message, problem });
            }
        }
        breaches
    }

    /// In words, each at its place in the runbook.
    pub(crate) fn explain(
        &self,
        breaches: &[(Breach, Span)],
        secrets: &Secrets,
    ) -> Vec<Diagnostic> {
        let Some(document) = self.document() else { return Vec::new() };
        breaches.iter().map(|(breach, span)| breach.diagnostic(*span, document, secrets)).collect()
    }

    /// What a user should know after a run. A whole run is one in which every cell ran and passed.
    pub(crate) fn warnings(&self, was_whole_run: bool) -> Vec<String> {
        let Some(document) = self.document() else { return Vec::new() };
        let exceptions = self.exceptions.iter();
        exceptions.filter_map(|it| it.warning(document, was_whole_run)).collect()
    }

    /// After a whole run. One in which the document checked nothing must not pass as if it had.
    pub(crate) fn require_an_operation(&self) -> Result<(), Error> {
        if self.has_met_an_operation.load(Ordering::Relaxed)
            || !self.has_met_another_request.load(Ordering::Relaxed)
        {
            return Ok(());
        }
        Err(Error::new(format!(
            "no request was an operation of {}, so none was checked against it\n\
             help: compare its `servers` and `paths` with the base URL, or add a step that sends one",
            self.source
        )))
    }
}

fn pairs(headers: &HeaderMap) -> Vec<(&str, &[u8])> {
    headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())).collect()
}

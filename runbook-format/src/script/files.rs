//! The files that a script sends, or compares a reply with.

use http::header::CONTENT_TYPE;

use super::Script;
use super::claims::ReadBack;
use super::step::{StepKind, StepScript};
use super::ui::UiClaim;
use crate::phrases::api::{Check, Checks};
use crate::phrases::ui::Action;
use crate::request::{Body, Request};
use crate::template::Template;

/// The files of a [`Script`], as they are written.
#[derive(Default)]
pub(crate) struct NamedFiles<'s> {
    /// Those of requests and checks.
    pub(crate) attached: Vec<&'s str>,
    /// Those of `Upload`, which may hold names.
    pub(crate) uploaded: Vec<&'s Template>,
}

impl Script {
    pub(crate) fn files(&self) -> NamedFiles<'_> {
        let mut files = NamedFiles::default();
        let given = self.steps.iter().flat_map(StepScript::given_requests);
        for setup in self.preconditions.iter().chain(&self.cleanup).chain(given) {
            files.add_request(&setup.request);
            files.add_checks(&setup.checks);
        }
        for step in &self.steps {
            files.add_step(step);
        }
        files
    }
}

impl<'s> NamedFiles<'s> {
    fn add_step(&mut self, step: &'s StepScript) {
        match &step.kind {
            StepKind::Api(api) => {
                if let Some(request) = &api.request {
                    self.add_request(request);
                }
                for expected in api.expected.iter() {
                    self.add_checks(&expected.checks);
                    for ReadBack { checks, .. } in expected.read_backs() {
                        self.add_checks(checks);
                    }
                    for call in expected.calls() {
                        self.add_checks(&call.checks);
                    }
                }
            }
            StepKind::Ui(ui) => {
                for claim in ui.actions.iter().chain(ui.expected.iter().flatten()) {
                    if let UiClaim::ReadBack(read_back) = claim {
                        self.add_checks(&read_back.checks);
                    } else if let UiClaim::Action(action) = claim
                        && let Action::Upload { file, .. } = &action.value
                    {
                        self.uploaded.push(file);
                    }
                }
            }
        }
    }

    fn add_request(&mut self, request: &'s Request) {
        let is_multipart = request.headers.iter().any(|(name, value)| {
            name == CONTENT_TYPE && value.value.to_string().to_lowercase().contains("multipart/")
        });
        match request.body.as_ref().map(|body| &body.value) {
            Some(Body::File(path)) => self.attached.push(path),
            Some(Body::Written(fields)) if is_multipart => {
                self.attached.extend(fields.lines().filter_map(file_of_field));
            }
            _ => {}
        }
    }

    fn add_checks(&mut self, checks: &'s Checks) {
        for phrase in &checks.phrases {
            if let Check::BodyIsFile(file) = &phrase.value {
                self.attached.push(&file.path);
            }
        }
    }
}

/// The path in `scan=@_files/q3.pdf;type=application/pdf`.
fn file_of_field(line: &str) -> Option<&str> {
    let (_, value) = line.split_once('=')?;
    value.strip_prefix('@')?.split(';').next().map(str::trim)
}

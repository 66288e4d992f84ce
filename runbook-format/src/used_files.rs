//! The files that a run reads beside the runbooks, so that a change of one can be traced to them.

use std::collections::BTreeSet;

use crate::script::{Code, Script};
use crate::template::{Piece, Template};
use crate::{CONFIG_PATH, Checked, Project, Runbook, UpstreamMode};

impl Project {
    /// The files that hold for every runbook, from the root. The dotenv file is not among them.
    pub fn settings_files(&self) -> Vec<String> {
        let harness = &self.config.harness;
        let mut paths = vec![CONFIG_PATH.to_owned()];
        paths.extend(self.registry_path());
        let document = harness.openapi.as_ref().map(|openapi| openapi.document.clone());
        // With a slash in front, the app serves it.
        paths.extend(document.filter(|path| !path.starts_with('/')));
        paths.extend(harness.wire.ca_file.clone());
        if let Some(certificate) = &harness.wire.client_certificate {
            paths.extend([certificate.cert_file.clone(), certificate.key_file.clone()]);
        }
        paths
    }

    /// What a runbook includes, sends or compares with, from the root. A folder stands for all that
    /// is in it. Some of them may not exist. Of an invalid runbook, only the includes are known.
    pub fn files_used_by(&self, checked: &Checked) -> BTreeSet<String> {
        let runbook = &checked.runbook;
        let mut paths: Vec<_> =
            runbook.source.included().iter().map(|file| file.path.clone()).collect();
        if checked.problems.is_empty() {
            paths.extend(self.files_of_steps(runbook));
        }
        paths.iter().map(|path| normalize_path(path)).collect()
    }

    fn files_of_steps(&self, runbook: &Runbook) -> Vec<String> {
        let folder = parent(&runbook.source.path);
        let script = Script::new(runbook, &Code::default());
        let named = script.files();
        let mut paths: Vec<_> =
            named.attached.iter().map(|path| format!("{folder}/{path}")).collect();
        for path in named.uploaded.into_iter().map(known_part) {
            paths.extend([folder, parent(CONFIG_PATH)].map(|start| format!("{start}/{path}")));
        }
        let designs = runbook.front.design.iter().map(|(_, reference)| reference);
        paths.extend(designs.filter(|reference| !reference.contains("://")).cloned());
        if runbook.front.upstream == UpstreamMode::Mocked {
            paths.extend(self.config.upstream.as_ref().map(|it| it.fixtures_of(&runbook.id)));
        }
        paths
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The path or, where only a run can fill its names in, the folder that stands before them.
fn known_part(path: &Template) -> &str {
    match (path.as_text(), path.pieces().next()) {
        (Some(whole), _) => whole,
        (None, Some(Piece::Text(start))) if start.contains('/') => parent(start),
        (None, _) => "_files",
    }
}

/// A relative path with single forward slashes, no `.`, and `..` only at its start.
pub fn normalize_path(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split(['/', '\\']) {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    segments.join("/")
}

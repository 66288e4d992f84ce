//! The keys that only a ui runbook has.

use runbook_core::diagnostic::Spanned;

use super::read::Reader;
use crate::words::{is_kebab_case, suggest};
use crate::yaml::{Entry, Node, Value};
use crate::{RunbookId, Surface, UpstreamMode, Viewport};

impl<'a> Reader<'a> {
    pub(super) fn viewports(&mut self) {
        let known = &self.project.config.viewports;
        if self.ui_only("viewports").is_none() {
            return;
        }
        for Spanned { value, span } in self.names("viewports") {
            let viewport = Viewport::new(value);
            if !known.contains_key(&viewport) {
                let message = format!("viewport \"{value}\" is not in the config's viewports");
                self.found.problem(span, message, suggest(&viewport, known.keys()));
            } else if !self.front.viewports.contains(&viewport) {
                self.front.viewports.push(viewport);
            }
        }
    }

    pub(super) fn design(&mut self) {
        let Some(node) = self.ui_only("design") else { return };
        let span = self.key_span("design");
        if !self.project.config.has_design {
            self.found.problem(
                span,
                "design needs `design` in the config",
                "add it there, or remove it here",
            );
        }
        let help = "write one `<screen>: <link or file>` on each line under `design:`";
        let Some(entries) = node.entries() else {
            return self.found.problem(node.span, "design must be a map", help);
        };
        for Entry { key, key_span, node } in entries {
            let (name, viewport) =
                key.split_once('.').map_or((&**key, None), |(n, v)| (n, Some(v)));
            if !is_kebab_case(name) {
                let message = format!("design: the name \"{key}\" is not kebab-case");
                self.found.problem(*key_span, message, "use only a-z, 0-9 and `-`");
            } else if let Some(viewport) = viewport.map(Viewport::new)
                && !self.front.viewports.contains(&viewport)
            {
                let message =
                    format!("design: \"{key}\" names a viewport that the runbook does not run");
                self.found.problem(*key_span, message, suggest(&viewport, &self.front.viewports));
            }
            match node.text() {
                Some(reference) => self.front.design.push((key.clone(), reference.into())),
                None => self.found.problem(
                    *key_span,
                    format!("design: \"{key}\" has no reference"),
                    help,
                ),
            }
        }
    }

    pub(super) fn upstream(&mut self, id: &RunbookId) {
        let upstream = self.project.config.upstream.as_ref();
        if self.ui_only("calls").is_some() {
            if upstream.is_none() {
                let help = "add it there, or list the endpoints under `covers.entries`";
                self.found.problem(
                    self.key_span("calls"),
                    "calls needs `upstream` in the config",
                    help,
                );
            }
            self.strings(self.top, "calls");
        }
        let written = self.ui_only("upstream").and_then(|_| self.keyword("upstream"));
        let usual =
            upstream.filter(|_| self.front.surface == Surface::Ui).map(|config| config.mode);
        self.front.upstream = written.or(usual).unwrap_or(UpstreamMode::Live);
        if self.front.upstream == UpstreamMode::Live {
            return;
        }
        let span = self.key_span("upstream");
        match upstream.filter(|upstream| upstream.url_env.is_some()) {
            Some(upstream) => {
                let folder = upstream.fixtures_of(id);
                if !self.project.root.join(&folder).is_dir() {
                    let help = format!("put one JSON file for each call in {folder}");
                    self.found.warn(span, "the runbook is mocked, but has no fixtures", help);
                }
            }
            None => {
                let help = "name there the variable from which the app reads the API's URL";
                self.found.problem(
                    span,
                    "a mocked runbook needs `upstream.urlEnv` in the config",
                    help,
                );
            }
        }
    }

    /// The value of a key that only a ui runbook may fill.
    fn ui_only(&mut self, key: &str) -> Option<&'a Node> {
        let node = self.top.get(key).filter(|node| match &node.value {
            Value::List(items) => !items.is_empty(),
            Value::Map(entries) => !entries.is_empty(),
            _ => true,
        })?;
        if self.front.surface == Surface::Api {
            let message = format!("{key} is for ui runbooks only");
            self.found.problem(self.key_span(key), message, "remove it");
            return None;
        }
        Some(node)
    }
}

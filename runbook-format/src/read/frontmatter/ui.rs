//! The keys that only a ui runbook has.

use runbook_core::diagnostic::Spanned;
use runbook_core::document::{Field, Value};

use super::keys::FrontmatterReader;
use crate::words::{is_kebab_case, suggest};
use crate::{Surface, UpstreamMode, Viewport};

impl<'a> FrontmatterReader<'a> {
    pub(super) fn viewports(&mut self) {
        let known = &self.project.config.viewports;
        let Some(list) = self.ui_only("viewports") else { return };
        for Spanned { value, span } in self.names(&list) {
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
        let Some(design) = self.ui_only("design") else { return };
        if !self.project.config.has_design {
            let help = "add it there, or remove it here";
            self.found.problem(design.key_span(), "design needs `design` in the config", help);
        }
        let help = "write one `<screen>: <link or file>` on each line under `design:`";
        if !design.is_map() {
            return self.found.problem(design.span(), "design must be a map", help);
        }
        for entry in design.entries() {
            let (key, span) = (entry.key(), entry.key_span());
            let (name, viewport) = match key.split_once('.') {
                Some((name, viewport)) => (name, Some(Viewport::new(viewport))),
                None => (key, None),
            };
            if !is_kebab_case(name) {
                let message = format!("design: the name \"{key}\" is not kebab-case");
                self.found.problem(span, message, "use only a-z, 0-9 and `-`");
            } else if let Some(viewport) = viewport
                && !self.front.viewports.contains(&viewport)
            {
                let message =
                    format!("design: \"{key}\" names a viewport that the runbook does not run");
                self.found.problem(span, message, suggest(&viewport, &self.front.viewports));
            }
            match entry.as_text() {
                Some(reference) => self.front.design.push((key.into(), reference.into())),
                None => {
                    self.found.problem(span, format!("design: \"{key}\" has no reference"), help)
                }
            }
        }
    }

    pub(super) fn upstream(&mut self) {
        let upstream = self.project.config.upstream.as_ref();
        if let Some(calls) = self.ui_only("calls") {
            if upstream.is_none() {
                let help = "add it there, or list the endpoints under `covers.entries`";
                self.found.problem(calls.key_span(), "calls needs `upstream` in the config", help);
            }
            self.strings(&self.top, "calls");
        }
        let written = self.ui_only("upstream").and_then(|field| self.keyword(&field));
        let of_config =
            upstream.filter(|_| self.front.surface == Surface::Ui).map(|config| config.mode);
        self.front.upstream = written.or(of_config).unwrap_or(UpstreamMode::Live);
        if self.front.upstream == UpstreamMode::Live {
            return;
        }
        let span = self.top.get("upstream").key_span();
        match upstream.filter(|upstream| upstream.url_env.is_some()) {
            Some(upstream) => {
                let folder = upstream.fixtures_of(self.id);
                if !self.project.root.join(&folder).is_dir() {
                    let help = format!("put one JSON file for each call in {folder}");
                    self.found.warn(span, "the runbook is mocked, but has no fixtures", help);
                }
            }
            None => {
                let help =
                    "set it to the environment variable from which the app reads the API's URL";
                self.found.problem(
                    span,
                    "a mocked runbook needs `upstream.urlEnv` in the config",
                    help,
                );
            }
        }
    }

    /// The value of a key that only a ui runbook may fill.
    fn ui_only(&self, key: &str) -> Option<Field<'a>> {
        let field = self.top.get(key);
        let is_empty = match field.value()? {
            Value::List(items) => items.is_empty(),
            Value::Map(entries) => entries.is_empty(),
            _ => false,
        };
        if is_empty {
            return None;
        }
        if self.front.surface == Surface::Api {
            let message = format!("{key} is for ui runbooks only");
            self.found.problem(field.key_span(), message, "remove it");
            return None;
        }
        Some(field)
    }
}

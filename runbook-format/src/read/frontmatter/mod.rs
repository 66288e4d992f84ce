//! From the YAML at the top of a runbook to its [`Frontmatter`].

mod keys;
mod last_run;
mod review;
mod ui;

use keys::FrontmatterReader;
use runbook_core::diagnostic::Span;
use runbook_core::document::Field;

use crate::findings::Findings;
use crate::syntax::{Frontmatter, FrontmatterSpans};
use crate::yaml::Header;
use crate::{Project, RunbookId};

pub(super) fn read(
    project: &Project,
    id: &RunbookId,
    header: &Header<'_>,
    found: &Findings,
) -> Frontmatter {
    let source = header.document.source;
    let top = Field::top(&header.document, &found.problems);
    let (status, last_run) = (top.get("status"), top.get("last_run"));
    let first_key = top.span().start;
    let line_start = source.text[..first_key].rfind('\n').map_or(first_key, |at| at + 1);
    let spans = FrontmatterSpans {
        open: header.document.opening,
        close: header.close,
        margin: Span::new(line_start, first_key),
        status: status.is_set().then(|| status.span()),
        status_entry: status.entry_span(),
        last_run_entry: last_run.entry_span(),
        cases_entry: top.get("cases").entry_span(),
        cases: Vec::new(),
    };
    let front = Frontmatter {
        review: review::read(&top.get("review"), project.config.tracks_roles, found),
        last_run: last_run::read(&last_run, found),
        spans,
        ..Frontmatter::default()
    };
    let mut reader = FrontmatterReader { project, id, source, top, found, front };
    reader.check_keys();
    reader.check_identity();
    reader.labels();
    reader.surface();
    reader.roles();
    reader.cases();
    reader.viewports();
    reader.design();
    reader.upstream();
    reader.front
}

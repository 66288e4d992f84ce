//! The keys at the top of a runbook.

mod read;
mod ui;

use runbook_core::diagnostic::{Span, Spanned};

use super::{Reason, Review};
use crate::record::LastRun;
use crate::{Case, Role, Status, Surface, UpstreamMode, Viewport};

/// A runbook's frontmatter, with `all` and the defaults worked out.
#[derive(Debug, Clone)]
pub struct Frontmatter {
    pub title: String,
    pub surface: Surface,
    pub feature: Option<String>,
    pub tags: Vec<String>,
    /// The roles that run the runbook. Empty with role tracking off.
    pub roles: Vec<Role>,
    /// With role tracking off: the accounts that the steps sign in as.
    pub accounts: Vec<Role>,
    /// The name of the runbook's context.
    pub context: Option<String>,
    pub cases: Vec<Case>,
    pub review: Vec<Review>,
    pub viewports: Vec<Viewport>,
    /// A screen's name, or `<name>.<viewport>`, and its design.
    pub design: Vec<(String, String)>,
    pub upstream: UpstreamMode,
    pub scripts: Vec<String>,
    pub status: Status,
    pub last_run: Option<LastRun>,
    pub(crate) places: Places,
}

/// Where the things stand that we edit or point at.
#[derive(Debug, Clone, Default)]
pub(crate) struct Places {
    pub(crate) open: Span,
    pub(crate) close: Span,
    /// The spaces before the first key.
    pub(crate) margin: Span,
    pub(crate) status: Option<Span>,
    pub(crate) status_entry: Option<Span>,
    pub(crate) last_run_entry: Option<Span>,
    pub(crate) cases_entry: Option<Span>,
    /// The cases as listed. Empty for `all`.
    pub(crate) cases: Vec<Spanned<Case>>,
}

impl Default for Frontmatter {
    fn default() -> Self {
        Self {
            title: String::new(),
            surface: Surface::Ui,
            feature: None,
            tags: Vec::new(),
            roles: Vec::new(),
            accounts: Vec::new(),
            context: None,
            cases: Vec::new(),
            review: Vec::new(),
            viewports: Vec::new(),
            design: Vec::new(),
            upstream: UpstreamMode::Live,
            scripts: Vec::new(),
            status: Status::Draft,
            last_run: None,
            places: Places::default(),
        }
    }
}

impl Frontmatter {
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|own| own.eq_ignore_ascii_case(tag))
    }

    /// Whether `As:` still stands in for role lines.
    pub(crate) fn is_migrating(&self) -> bool {
        self.review.iter().any(|mark| mark.reason == Reason::RolesEnabled)
    }
}

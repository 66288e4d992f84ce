//! The keys at the top of a runbook.

use runbook_core::diagnostic::{Span, Spanned};

use super::last_run::LastRun;
use crate::{Case, Role, Status, Surface, UpstreamMode, Viewport};

/// A runbook's frontmatter, with `all` and the defaults worked out.
#[derive(Debug, Clone)]
pub struct Frontmatter {
    /// What the user gets from the flow.
    pub title: String,
    /// Where it is proven.
    pub surface: Surface,
    /// The second half of the runbook's permission key.
    pub feature: Option<String>,
    /// Labels to select it by.
    pub tags: Vec<String>,
    /// The roles that run the runbook. Empty with role tracking off.
    pub roles: Vec<Role>,
    /// With role tracking off: the accounts that the steps sign in as.
    pub accounts: Vec<Role>,
    /// The name of the runbook's context.
    pub context: Option<String>,
    /// The cases of that context that it runs in.
    pub cases: Vec<Case>,
    /// Why its text may be wrong after a change of roles.
    pub review: Vec<Review>,
    /// The screen sizes that it runs at.
    pub viewports: Vec<Viewport>,
    /// A screen's name, or `<name>.<viewport>`, and its design.
    pub design: Vec<(String, String)>,
    /// Whether the upstream API is real or mocked.
    pub upstream: UpstreamMode,
    /// The specs, tickets and code that it came from.
    pub sources: Vec<String>,
    /// The test files that prove it.
    pub scripts: Vec<String>,
    /// How far it has come.
    pub status: Status,
    /// The recorded results.
    pub last_run: Option<LastRun>,
    pub(crate) spans: FrontmatterSpans,
}

/// The parts of the frontmatter that we edit or point at. An entry is a key with its value.
#[derive(Debug, Clone, Default)]
pub(crate) struct FrontmatterSpans {
    /// The first `---`.
    pub(crate) open: Span,
    /// The line of the second `---`.
    pub(crate) close: Span,
    /// The spaces before the first key.
    pub(crate) margin: Span,
    /// The value of `status`.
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
            sources: Vec::new(),
            scripts: Vec::new(),
            status: Status::Draft,
            last_run: None,
            spans: FrontmatterSpans::default(),
        }
    }
}

impl Frontmatter {
    /// Whether it has `tag`, in any letter case.
    pub fn has_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|written| written.eq_ignore_ascii_case(tag))
    }

    /// Whether role tracking was just turned on, so that steps may still use `As:`.
    pub(crate) fn is_migrating(&self) -> bool {
        self.review.iter().any(|mark| mark.reason == Reason::RolesEnabled)
    }
}

runbook_core::keywords! {
    /// Why a runbook is in review.
    pub Reason {
        /// Role tracking was turned on.
        RolesEnabled = "roles-enabled",
        /// A role's permissions changed.
        RolePermissions = "role-permissions",
        /// A role was added.
        RoleCreated = "role-created",
        /// A role was removed.
        RoleDeleted = "role-deleted",
        /// A context was added.
        ContextCreated = "context-created",
        /// A case was added.
        CaseCreated = "case-created",
    }
}

/// One entry of `review`.
#[derive(Debug, Clone)]
pub struct Review {
    /// What changed.
    pub reason: Reason,
    /// The case that the entry names.
    pub case: Option<Spanned<Case>>,
}

//! What stands below the frontmatter: steps, and the bullets of Preconditions and Cleanup.

use runbook_core::diagnostic::{Span, Spanned};

use crate::{Case, Outcome, Role, StepId, Text, Viewport};

/// A step as its file states it.
#[derive(Debug, Clone)]
pub struct Step {
    /// The id in its heading.
    pub id: Spanned<StepId>,
    /// The rest of its heading.
    pub title: String,
    /// `Parents:`.
    pub parents: Vec<Spanned<StepId>>,
    /// `Roles:`. Empty if it runs for every role of the runbook.
    pub roles: Vec<Spanned<Role>>,
    /// `Cases:`. Empty if it runs in every case of the runbook.
    pub cases: Vec<Spanned<Case>>,
    /// `Viewports:`. Empty if it runs at every viewport of the runbook.
    pub viewports: Vec<Spanned<Viewport>>,
    /// `As:`.
    pub account: Option<Spanned<Role>>,
    /// `Requirement:`.
    pub requirement: Option<Spanned<String>>,
    /// `Endpoint:`.
    pub endpoint: Option<Spanned<String>>,
    /// `Page:`.
    pub page: Option<Spanned<String>>,
    /// `Design:`.
    pub design: Option<Spanned<String>>,
    /// What stands above `Expected:`: the request or the Actions, and any other text.
    pub before: Vec<Part>,
    /// What all roles have in common.
    pub expected: Vec<Part>,
    /// The label `Request:` or `Actions:`.
    pub request_label: Option<Span>,
    /// The label `Expected:`.
    pub expected_label: Option<Span>,
    /// What differs for single roles.
    pub role_lines: Vec<RoleLine>,
    /// The whole `Cases:` line.
    pub(crate) cases_line: Option<Span>,
}

/// `- <role> in <cases>: <outcome>. <text>`. A line for a group gives one of these for each role.
#[derive(Debug, Clone)]
pub struct RoleLine {
    /// The role that it is for.
    pub role: Spanned<Role>,
    /// Whom the line names.
    pub audience: Audience,
    /// The cases after `in`. Empty if it is for every case that the step runs.
    pub cases: Vec<Spanned<Case>>,
    /// What the role gets.
    pub outcome: Spanned<Outcome>,
    /// What follows the keyword.
    pub parts: Vec<Part>,
    /// From its marker to the end of its text and blocks.
    pub span: Span,
}

/// Whom a role line names, from the narrowest to the widest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Audience {
    /// `viewer`.
    OneRole,
    /// `editor, viewer`.
    SeveralRoles,
    /// `everyone`.
    Everyone,
}

/// A list item with its code blocks, or a paragraph outside any list.
#[derive(Debug, Clone)]
pub struct Bullet {
    /// Its text and code blocks. Under `Cases:`, they start after the case's name.
    pub parts: Vec<Part>,
    /// How many bullets it stands inside.
    pub depth: usize,
    /// Whether it has a list's marker. If not, it is a paragraph.
    pub is_item: bool,
    /// Whether this is the `Cases:` line itself.
    pub heads_cases: bool,
    /// Whether this is an `Include`. The bullets of its file follow, as bullets inside it.
    pub is_include: bool,
    /// The case, if this is its line under `Cases:`.
    pub case: Option<Spanned<Case>>,
    /// From its marker to its last line, less the bullets inside it.
    pub span: Span,
}

/// A piece of a step or of a bullet.
#[derive(Debug, Clone)]
pub enum Part {
    /// A paragraph or a list item.
    Prose(Text),
    /// A code block.
    Block(Block),
}

/// A fenced code block.
#[derive(Debug, Clone)]
pub struct Block {
    /// The word after the fence, in lower case.
    pub language: String,
    /// The lines less the fence's indent, joined by `\n`, with none at the end.
    pub content: Text,
    /// Any words after the language that are no attributes, as `title="a"` is one.
    pub caption: Option<Span>,
    /// The opening fence.
    pub fence: Span,
    /// From the opening fence to the closing one.
    pub whole: Span,
}

/// The roles, cases or viewports of a step: its `limit` if it has one, else those of the runbook.
pub(crate) fn limited_to<'a, T>(limit: &'a [Spanned<T>], of_runbook: &'a [T]) -> Vec<&'a T> {
    if limit.is_empty() {
        of_runbook.iter().collect()
    } else {
        limit.iter().map(|item| &item.value).collect()
    }
}

//! A role line, for one role or for a group.

use runbook_core::diagnostic::{Span, Spanned};

use super::labels::list;
use super::markdown::Line;
use crate::syntax::{Audience, Part, RoleLine, limited_to};
use crate::text::{bare, strip_any_case};
use crate::words::Keyword;
use crate::{Case, Outcome, Role};

/// `- editor, viewer in foreign: denied. 404.`
pub(super) struct WrittenRoleLine {
    /// Never empty.
    pub(super) roles: Vec<Spanned<Role>>,
    cases: Vec<Spanned<Case>>,
    pub(super) outcome: Spanned<Outcome>,
    pub(super) parts: Vec<Part>,
    pub(super) span: Span,
}

impl WrittenRoleLine {
    /// `- drafts and notes: hidden` names no role, so it is a claim.
    pub(super) fn may_be_for(&self, of_runbook: &[Role]) -> bool {
        self.roles.len() == 1 || self.roles.iter().any(|role| of_runbook.contains(&role.value))
    }

    pub(super) fn is_for_a_group(&self, of_runbook: &[Role]) -> bool {
        self.audience(of_runbook) != Audience::OneRole
    }

    fn audience(&self, of_runbook: &[Role]) -> Audience {
        match &self.roles[..] {
            // A project may have a role of that name.
            [only] if only.value.as_str() == "everyone" && !of_runbook.contains(&only.value) => {
                Audience::Everyone
            }
            [_] => Audience::OneRole,
            _ => Audience::SeveralRoles,
        }
    }

    /// `limit` is the step's `Roles:`.
    pub(super) fn for_each_role(
        self,
        limit: &[Spanned<Role>],
        of_runbook: &[Role],
    ) -> Vec<RoleLine> {
        let audience = self.audience(of_runbook);
        let Self { mut roles, cases, outcome, parts, span } = self;
        if audience == Audience::Everyone {
            let word = roles[0].span;
            let all = limited_to(limit, of_runbook).into_iter();
            roles = all.map(|role| Spanned::new(role.clone(), word)).collect();
        }
        let line = |role| RoleLine {
            role,
            audience,
            cases: cases.clone(),
            outcome,
            parts: parts.clone(),
            span,
        };
        roles.into_iter().map(line).collect()
    }
}

pub(super) fn read(line: &Line<'_>) -> Option<WrittenRoleLine> {
    let (head, tail) = line.item()?.split_once(':')?;
    let (roles, rest) = roles(line, bare(head))?;
    let cases = match rest {
        "" => Vec::new(),
        rest => {
            list(line, strip_any_case(rest, "in")?.strip_prefix(char::is_whitespace)?, Case::new)
        }
    };
    let tail = tail.trim_start_matches(|c: char| c.is_whitespace() || "*_`".contains(c));
    let (word, rest) = Outcome::WORDS.iter().find_map(|word| {
        let rest = strip_any_case(tail, word)?;
        (!rest.starts_with(|c: char| c.is_alphanumeric() || c == '-')).then_some((*word, rest))
    })?;
    let mut parts = Vec::new();
    line.add_to(
        &mut parts,
        rest.trim_start_matches(['*', '_', '`']).trim_start_matches(['.', ',', ':', ';']),
        false,
    );
    let outcome = Spanned::new(word.parse().ok()?, line.span_of(&tail[..word.len()]));
    Some(WrittenRoleLine { roles, cases, outcome, parts, span: line.span() })
}

/// The roles that `head` starts with, as in `admin, editor and viewer`, and what follows them.
fn roles<'l>(line: &Line<'_>, mut head: &'l str) -> Option<(Vec<Spanned<Role>>, &'l str)> {
    let mut roles = Vec::new();
    loop {
        let end = head.find(|c: char| c == ',' || c.is_whitespace()).unwrap_or(head.len());
        let (name, rest) = (bare(&head[..end]), head[end..].trim_start());
        if name.eq_ignore_ascii_case("note") {
            return None;
        }
        roles.push(Spanned::new(Role::new(name), line.span_of(name)));
        let after_comma = rest.strip_prefix(',').map(str::trim_start);
        match strip_any_case(after_comma.unwrap_or(rest), "and ").or(after_comma) {
            Some(more) => head = more.trim_start(),
            None => return Some((roles, rest)),
        }
    }
}

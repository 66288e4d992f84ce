//! Which account sends a request of Preconditions or Cleanup.

use runbook_core::diagnostic::Diagnostic;

use crate::syntax::{Bullet, Part};
use crate::text::{Text, bare, code_span, is_note, strip_any_case};
use crate::{Role, Runbook};

/// An account, or why it is not clear.
type Named = Result<Role, Diagnostic>;

/// The account of a line that has no request of its own, and so speaks of what follows it.
#[derive(Default)]
pub(super) struct StandingAccount {
    /// That of the outermost bullets of its section, or of its included file.
    pub(super) depth: usize,
    /// Of `As: admin`, which holds until the next such line.
    of_section: Option<Named>,
    /// Of `As admin:`, which holds to the end of the list under it.
    of_list: Option<Named>,
    is_in_list: bool,
}

impl StandingAccount {
    pub(super) fn at_depth(depth: usize) -> Self {
        Self { depth, ..Self::default() }
    }

    /// Moves on to `bullet`, which is one of the outermost.
    pub(super) fn advance(&mut self, bullet: &Bullet, next: Option<&Bullet>, runbook: &Runbook) {
        let is_in_list = bullet.is_item || bullet.heads_cases;
        if self.is_in_list && !is_in_list {
            self.of_list = None;
        }
        self.is_in_list = is_in_list;
        let [Part::Prose(text)] = &bullet.parts[..] else { return };
        if next.is_some_and(|next| next.depth > self.depth) || is_note(text.as_str()) {
            return;
        }
        if strip_any_case(text.as_str(), "as:").is_some() {
            (self.of_section, self.of_list) = (account(text, runbook), None);
            return;
        }
        // "As admin, the shop exists." describes something, and leads into nothing.
        let words = words(text.as_str());
        let leads_in = text.as_str().ends_with(':') || words.len() == 2;
        if leads_in
            && words.iter().any(|word| is_account(word, runbook))
            && let Some(named) = account(text, runbook)
        {
            self.of_list = Some(named);
        }
    }

    pub(super) fn account(&self) -> Option<Named> {
        self.of_list.as_ref().or(self.of_section.as_ref()).cloned()
    }
}

/// The account of a paragraph that starts with `As admin,` or `As: admin`. One named further on is
/// not obeyed, so it is refused: the request would go out as someone else.
pub(super) fn account(text: &Text, runbook: &Runbook) -> Option<Named> {
    let unclear = |name: &str| {
        let problem =
            Diagnostic::new(text.span_of(name), "it is not clear which account sends this");
        Err(problem.help("start the bullet with `As admin, …`: the account's name, and a comma"))
    };
    let Some(rest) = ["as ", "as:"].iter().find_map(|start| strip_any_case(text.as_str(), start))
    else {
        return account_named_later(text.as_str(), runbook).map(unclear);
    };
    let name = match code_span(rest.trim_start()) {
        Some((name, _)) => name,
        None => rest.split([',', ':', '.']).next().unwrap_or(rest),
    };
    if bare(name).contains(' ') || bare(name).is_empty() {
        return Some(unclear(name));
    }
    Some(Ok(Role::new(bare(name))))
}

/// The `admin` of "… as admin" where that is an account, or of "signed in as admin".
fn account_named_later<'t>(text: &'t str, runbook: &Runbook) -> Option<&'t str> {
    let words = words(text);
    for pair in words.windows(2) {
        if pair[0].eq_ignore_ascii_case("as") && is_account(pair[1], runbook) {
            return Some(pair[1]);
        }
    }
    for four in words.windows(4) {
        if let [_, "in", "as", name] = four
            && name.len() > 1
            && !["the", "an", "its", "each"].contains(name)
        {
            return Some(name);
        }
    }
    None
}

fn words(text: &str) -> Vec<&str> {
    text.split([' ', ',', ':', '.', '(', ')']).filter(|word| !word.is_empty()).collect()
}

fn is_account(word: &str, runbook: &Runbook) -> bool {
    let role = Role::new(bare(word));
    [&runbook.front.roles, &runbook.front.accounts, &runbook.project_accounts]
        .iter()
        .any(|accounts| accounts.contains(&role))
}

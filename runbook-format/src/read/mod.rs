//! From the text of a runbook to its [`syntax`](crate::syntax) model.

mod body;
mod frontmatter;
mod include;
mod labels;
mod markdown;
mod role_line;
mod section;
mod step;
mod tree;

use runbook_core::diagnostic::Diagnostic;

pub(crate) use self::include::ReadFile;
use crate::config::EVERY_ACCOUNT;
use crate::findings::Findings;
use crate::{Project, Runbook, yaml};

/// Fills an empty runbook from its source. Fails if the frontmatter cannot be parsed, since the
/// body cannot be understood without it.
pub(crate) fn fill(
    project: &Project,
    runbook: &mut Runbook,
    read_file: ReadFile<'_>,
    found: &Findings,
) -> Result<(), Diagnostic> {
    let header = yaml::frontmatter(&runbook.source)?;
    runbook.front = frontmatter::read(project, &runbook.id, &header, found);
    runbook.upstreams = project.config.harness.upstreams.keys().cloned().collect();
    runbook.services = project.config.harness.services.keys().cloned().collect();
    runbook.project_root.clone_from(&project.root);
    let roles = project.registry.iter().flat_map(|registry| registry.roles());
    let accounts = project.config.harness.sign_in.keys().chain(project.config.accounts.keys());
    let accounts = accounts.filter(|account| account.as_str() != EVERY_ACCOUNT);
    runbook.project_accounts = roles.chain(accounts).cloned().collect();
    body::read(project, runbook, found);
    include::expand(runbook, &project.config.runbooks_folder, read_file, found);
    runbook.tree = tree::build(runbook, found);
    Ok(())
}
